// The ops of object detectors that choose among overlapping boxes.
#include <cmath>
#include <limits>

#include "ops/detection/boxes.h"
#include "ops/host_floats.h"
#include "ops/ordering.h"

namespace piragua {
namespace {

struct Box {
  double left, top, right, bottom;

  /// `pixel` is 1 where a box includes its last pixel, and else 0.
  double area(double pixel) const {
    return right < left || bottom < top ? 0 : (right - left + pixel) * (bottom - top + pixel);
  }
};

struct Candidate {
  Box box;
  double score;
  std::int64_t label, position;
};
using Candidates = std::vector<Candidate>;

double overlap(const Box& a, const Box& b, double pixel) {
  if (b.left > a.right || b.right < a.left || b.top > a.bottom || b.bottom < a.top) return 0;
  const double shared = (std::min(a.right, b.right) - std::max(a.left, b.left) + pixel) *
                        (std::min(a.bottom, b.bottom) - std::max(a.top, b.top) + pixel);
  return shared / (a.area(pixel) + b.area(pixel) - shared);
}

Box box_at(const HostValue& boxes, std::int64_t at) {
  return {float_at(boxes, 4 * at), float_at(boxes, 4 * at + 1), float_at(boxes, 4 * at + 2),
          float_at(boxes, 4 * at + 3)};
}

/// Thresholds are float32 in Paddle, so a score of 0.3 is not above a threshold of 0.3.
float threshold_of(const HostCall& call, std::string_view name) { return static_cast<float>(call.op.number(name)); }

void write_row(const HostValue& rows, std::int64_t row, std::initializer_list<double> numbers) {
  std::int64_t at = row * std::ssize(numbers);
  for (const double number : numbers) {
    if (rows.type->dtype == DType::kFloat32) {
      reinterpret_cast<float*>(rows.data)[at++] = static_cast<float>(number);
    } else {
      reinterpret_cast<double*>(rows.data)[at++] = number;
    }
  }
}

void write_integer(const HostValue& tensor, std::int64_t at, std::int64_t number) {
  reinterpret_cast<std::int32_t*>(tensor.data)[at] = static_cast<std::int32_t>(number);
}

/// Best first, and at most `most` unless that is negative.
void keep_best(Candidates& all, std::int64_t most) {
  std::stable_sort(all.begin(), all.end(), [](const Candidate& a, const Candidate& b) { return a.score > b.score; });
  if (most >= 0 && most < std::ssize(all)) all.resize(most);
}

/// Those that no earlier kept one overlaps too much. While the threshold is above a half, each scales it by `eta`.
Candidates suppressed(const Candidates& sorted, float threshold, float eta, double pixel, std::int64_t most = -1) {
  Candidates kept;
  for (const Candidate& candidate : sorted) {
    if (std::ssize(kept) == most) break;
    const bool is_clear = std::all_of(kept.begin(), kept.end(), [&](const Candidate& earlier) {
      return static_cast<float>(overlap(candidate.box, earlier.box, pixel)) <= threshold;
    });
    if (!is_clear) continue;
    kept.push_back(candidate);
    if (eta < 1 && threshold > 0.5) threshold *= eta;
  }
  return kept;
}

/// Each score falls by the box's overlap with a better one, less so where that one is itself covered.
Candidates decayed(const Candidates& sorted, const HostCall& call, double pixel) {
  const bool is_gaussian = call.op.flag("use_gaussian");
  const double sigma = call.op.number("gaussian_sigma"), lowest = threshold_of(call, "post_threshold");
  std::vector<double> covered(sorted.size());
  Candidates kept;
  for (std::size_t at = 0; at < sorted.size(); ++at) {
    double factor = 1;
    for (std::size_t better = 0; better < at; ++better) {
      const double shared = overlap(sorted[at].box, sorted[better].box, pixel), cover = covered[better];
      covered[at] = std::max(covered[at], shared);
      factor = std::min(factor,
                        is_gaussian ? std::exp((cover * cover - shared * shared) * sigma) : (1 - shared) / (1 - cover));
    }
    if (sorted[at].score * factor > lowest) kept.emplace_back(sorted[at]).score *= factor;
  }
  return kept;
}

/// Scores are [image, class, box] over shared boxes, or [box, class] with a box for each class.
void select_detections(HostCall& call) {
  const HostValue &boxes = call.operands[0], &scores = call.operands[1];
  const bool shares_boxes = scores.type->shape.size() == 3, decays = call.op.flag("decays");
  const auto* const counts = reinterpret_cast<const std::int64_t*>(call.operands[2].data);
  const std::int64_t images = call.size(call.operands[2], 0), classes = call.size(scores, 1);
  const std::int64_t total = call.size(scores, 0) * (shares_boxes ? call.size(scores, 2) : 1);
  const std::int64_t most = call.op.integer("keep_top_k"), background = call.op.integer("background_label");
  const double pixel = call.op.flag("normalized") ? 0 : 1, lowest = threshold_of(call, "score_threshold");
  std::int64_t first = 0, row = 0;
  for (std::int64_t image = 0; image < images; first += counts[image++]) {
    const std::int64_t count = counts[image];
    require(count >= 0 && count <= total - first, "'rois_num' must add up to the number of boxes, {}", total);
    Candidates kept, found;
    for (std::int64_t label = 0; label < classes; ++label) {
      if (label == background) continue;
      found.clear();
      for (std::int64_t at = 0; at < count; ++at) {
        const std::int64_t position = shares_boxes ? first + at : (first + at) * classes + label;
        const double score = float_at(scores, shares_boxes ? first * classes + label * count + at : position);
        if (score > lowest) found.push_back({box_at(boxes, position), score, label, position});
      }
      keep_best(found, call.op.integer("nms_top_k"));
      found = decays ? decayed(found, call, pixel)
                     : suppressed(found, threshold_of(call, "nms_threshold"), threshold_of(call, "nms_eta"), pixel);
      kept.insert(kept.end(), found.begin(), found.end());
    }
    keep_best(kept, most);
    if (!decays) {
      std::stable_sort(kept.begin(), kept.end(), [&](const Candidate& a, const Candidate& b) {
        return a.label != b.label ? a.label < b.label : !shares_boxes && a.position < b.position;
      });
    }
    for (const auto& [box, score, label, position] : kept) {
      write_row(call.results[0], row, {static_cast<double>(label), score, box.left, box.top, box.right, box.bottom});
      write_integer(call.results[1], row++, position);
    }
    write_integer(call.results[2], image, std::ssize(kept));
  }
  require(first == total, "'rois_num' must add up to the number of boxes, {}", total);
}

/// The best anchors of one image, moved by their deltas and clipped, without those that became too small.
Candidates proposals_of(const HostCall& call, std::int64_t image, double pixel) {
  const HostValue &scores = call.operands[0], &deltas = call.operands[1];
  const std::int64_t kinds = call.size(scores, 1), cells = call.size(scores, 2) * call.size(scores, 3);
  // Anchors are ordered by cell, and scores by kind.
  const auto plane_of = [&](std::int64_t anchor) { return image * kinds + anchor % kinds; };
  std::vector<std::pair<double, std::int64_t>> order(kinds * cells);
  for (std::int64_t anchor = 0; anchor < std::ssize(order); ++anchor) {
    const double score = float_at(scores, plane_of(anchor) * cells + anchor / kinds);
    order[anchor] = {std::isnan(score) ? std::numeric_limits<double>::infinity() : -score, anchor};
  }
  if (const std::int64_t most = call.op.integer("pre_nms_top_n"); most > 0 && most < std::ssize(order)) {
    std::nth_element(order.begin(), order.begin() + most, order.end());
    order.resize(most);
  }
  std::sort(order.begin(), order.end());

  const double height = float_at(call.operands[2], 2 * image), width = float_at(call.operands[2], 2 * image + 1);
  const double shortest = std::max(call.op.number("min_size"), 1.0), most_growth = std::log(1000.0 / 16);
  Candidates found;
  for (const auto& entry : order) {
    const std::int64_t anchor = entry.second;
    const auto move = [&](int number) {
      return float_at(deltas, (4 * plane_of(anchor) + number) * cells + anchor / kinds) *
             float_at(call.operands[4], 4 * anchor + number);
    };
    const auto span = [&](int axis, double low, double high, double extent) {
      const double side = high - low + pixel, centre = low + side / 2 + move(axis) * side;
      const double reach = std::exp(std::min(move(axis + 2), most_growth)) * side / 2;
      const auto clipped = [&](double edge) { return std::max(std::min(edge, extent - pixel), 0.0); };
      return std::pair(clipped(centre - reach), clipped(centre + reach - pixel));
    };
    const Box prior = box_at(call.operands[3], anchor);
    const auto [left, right] = span(0, prior.left, prior.right, width);
    const auto [top, bottom] = span(1, prior.top, prior.bottom, height);
    if (right - left + pixel >= shortest && bottom - top + pixel >= shortest) {
      found.push_back({{left, top, right, bottom}, -entry.first, 0, anchor});
    }
  }
  return found;
}

void select_proposals(HostCall& call) {
  const double pixel = call.op.flag("pixel_offset") ? 1 : 0;
  const float threshold = threshold_of(call, "nms_thresh");
  const std::int64_t most = call.op.integer("post_nms_top_n");
  for (std::int64_t image = 0, row = 0; image < call.size(call.operands[0], 0); ++image) {
    Candidates kept = proposals_of(call, image, pixel);
    if (threshold > 0) kept = suppressed(kept, threshold, threshold_of(call, "eta"), pixel, most > 0 ? most : -1);
    // As in Paddle, later layers never get an image without a box.
    if (kept.empty()) kept.emplace_back();
    for (const auto& [box, score, label, position] : kept) {
      write_row(call.results[0], row, {box.left, box.top, box.right, box.bottom});
      write_row(call.results[1], row++, {score});
    }
    write_integer(call.results[2], image, std::ssize(kept));
  }
}

/// Unlike the other ops here, Paddle's `nms` gives a box that is inside out a signed area.
void mark_kept_boxes(HostCall& call) {
  const auto area = [](const Box& box) { return (box.right - box.left) * (box.bottom - box.top); };
  const auto* const boxes = reinterpret_cast<const Box*>(call.operands[0].data);
  const auto* const groups = reinterpret_cast<const std::int64_t*>(call.operands[1].data);
  const double threshold = call.op.number("threshold");
  Ints kept;
  for (std::int64_t at = 0; at < call.results[0].bytes; ++at) {
    const Box& box = boxes[at];
    const bool is_kept = std::none_of(kept.begin(), kept.end(), [&](std::int64_t earlier) {
      if (groups[earlier] != groups[at]) return false;
      const Box& other = boxes[earlier];
      const double shared = std::max(std::min(box.right, other.right) - std::max(box.left, other.left), 0.0) *
                            std::max(std::min(box.bottom, other.bottom) - std::max(box.top, other.top), 0.0);
      return shared / (area(box) + area(other) - shared) > threshold;
    });
    call.results[0].data[at] = is_kept ? 1 : 0;
    if (is_kept) kept.push_back(at);
  }
}

/// The positions of the boxes that no earlier kept box of their group overlaps by more than the threshold.
Results nms(const Call& op) {
  const Value boxes = boxes_of(op[0], 2, "boxes");
  const Shape count{boxes.dim(0)};
  const Value groups = op.has("groups") ? op.tensor("groups") : constant(0, DType::kInt64, count);
  require_same_shape(groups.shape(), count, "there must be one category for each box");
  return true_positions(
      emit("prim.kept_boxes", {cast(boxes, DType::kFloat64), cast(groups, DType::kInt64), op.number("threshold")}));
}

/// An external op fills the start of two tables that have room for the most that it could keep, and counts the rows of
/// each image. This cuts off the rest.
Results filled_rows(const Values& roomy) {
  const Size total = total_of(roomy[2]);
  return {slice_axis(roomy[0], 0, 0, total), slice_axis(roomy[1], 0, 0, total), roomy[2]};
}

/// `method` holds the arguments from `decays` on.
Results detections(const Call& op, Value counts, const std::vector<Argument>& method) {
  const Value boxes = boxes_of(op[0], 3, "bboxes"), scores = cast(detach(require_float(op[1])), boxes.dtype());
  if (scores.rank() == 3) {
    require_same_shape({scores.dim(0), scores.dim(2)}, {boxes.dim(0), boxes.dim(1)},
                       "'scores' must be [images, classes, boxes] for boxes of [images, boxes, 4]");
    counts = broadcast_to(size_value(boxes.dim(1)), {boxes.dim(0)});
  } else {
    require(scores.rank() == 2 && counts, "'scores' must have three axes, or two along with 'rois_num'");
    require_same_shape(scores.shape(), {boxes.dim(0), boxes.dim(1)}, "there must be one score for each box");
    require_rank(counts, 1, "rois_num");
    require(!is_inexact(counts.dtype()), "'rois_num' must hold integers");
  }
  const std::int64_t most = op.integer("keep_top_k");
  const Size room = most < 0 ? scores.numel() : min(scores.numel(), counts.dim(0) * most);
  std::vector<Argument> arguments{boxes,
                                  scores,
                                  cast(counts, DType::kInt64),
                                  Shape{room},
                                  op.number("score_threshold"),
                                  op.integer("nms_top_k"),
                                  most,
                                  op.integer("background_label"),
                                  op.flag("normalized")};
  arguments.insert(arguments.end(), method.begin(), method.end());
  return filled_rows(emit_all("prim.select_detections", arguments));
}

Results generate_proposals(const Call& op) {
  const Value scores = detach(require_float(op[0]));
  require_rank(scores, 4, "scores");
  const Size &images = scores.dim(0), anchors = scores.dim(1) * scores.dim(2) * scores.dim(3);
  require_same_shape(op[1].shape(), {images, scores.dim(1) * 4, scores.dim(2), scores.dim(3)},
                     "'bbox_deltas' must hold four numbers for each score");
  require_same_shape(op[2].shape(), {images, 2}, "'im_shape' must hold a height and a width for each image");
  require_equal(op[3].numel(), anchors * 4, "there must be an anchor of four numbers for each score of an image");
  require_equal(op[4].numel(), anchors * 4, "there must be four variances for each anchor");
  const std::int64_t before = op.integer("pre_nms_top_n"), after = op.integer("post_nms_top_n");
  Size room = before > 0 ? min(anchors, before) : anchors;
  if (after > 0 && static_cast<float>(op.number("nms_thresh")) > 0) room = min(room, after);
  const auto plain = [&](int operand) { return cast(detach(op[operand]), scores.dtype()); };
  return filled_rows(
      emit_all("prim.select_proposals",
               {scores, plain(1), plain(2), plain(3), plain(4), Shape{images * max(room, 1)}, before, after,
                op.number("nms_thresh"), op.number("min_size"), op.number("eta"), op.flag("pixel_offset")}));
}

const OpFamily kFamily({
    {.name = "nms", .signature = "Tensor x, float threshold = 1.0, Tensor groups = none", .decompose = nms},
    {.name = "prim.kept_boxes",
     .signature = "Tensor boxes, Tensor groups, float threshold",
     .infer = [](const Call& op) -> Types {
       return {{DType::kBool, op[1].shape()}};
     },
     .run = mark_kept_boxes},
    {.name = "multiclass_nms3",
     .signature = "Tensor bboxes, Tensor scores, Tensor rois_num = none, float score_threshold, int nms_top_k, "
                  "int keep_top_k, float nms_threshold = 0.3, bool normalized = true, float nms_eta = 1.0, "
                  "int background_label = 0",
     .decompose =
         [](const Call& op) {
           return detections(op, op.tensor("rois_num"), {false, op.number("nms_threshold"), op.number("nms_eta")});
         }},
    {.name = "matrix_nms",
     .signature = "Tensor bboxes, Tensor scores, float score_threshold, int nms_top_k, int keep_top_k, "
                  "float post_threshold = 0.0, bool use_gaussian = false, float gaussian_sigma = 2.0, "
                  "int background_label = 0, bool normalized = true",
     .decompose =
         [](const Call& op) {
           require_rank(op[1], 3, "scores");
           return detections(
               op, {},
               {true, 0.0, 1.0, op.number("post_threshold"), op.flag("use_gaussian"), op.number("gaussian_sigma")});
         }},
    {.name = "prim.select_detections",
     .signature = "Tensor boxes, Tensor scores, Tensor counts, sizes room, float score_threshold, int nms_top_k, "
                  "int keep_top_k, int background_label, bool normalized, bool decays, float nms_threshold, "
                  "float nms_eta, float post_threshold = 0.0, bool use_gaussian = false, float gaussian_sigma = 0.0",
     .infer = [](const Call& op) -> Types {
       const Size& room = op.sizes("room")[0];
       return {{op[0].dtype(), {room, 6}}, {DType::kInt32, {room, 1}}, {DType::kInt32, op[2].shape()}};
     },
     .run = select_detections},
    {.name = "generate_proposals",
     .signature = "Tensor scores, Tensor bbox_deltas, Tensor im_shape, Tensor anchors, Tensor variances, "
                  "int pre_nms_top_n, int post_nms_top_n, float nms_thresh, float min_size, float eta, "
                  "bool pixel_offset = true",
     .decompose = generate_proposals},
    {.name = "prim.select_proposals",
     .signature = "Tensor scores, Tensor deltas, Tensor extents, Tensor anchors, Tensor variances, sizes room, "
                  "int pre_nms_top_n, int post_nms_top_n, float nms_thresh, float min_size, float eta, "
                  "bool pixel_offset",
     .infer = [](const Call& op) -> Types {
       const Size& room = op.sizes("room")[0];
       return {{op[0].dtype(), {room, 4}}, {op[0].dtype(), {room, 1}}, {DType::kInt32, {op[0].dim(0)}}};
     },
     .run = select_proposals},
});

}  // namespace
}  // namespace piragua
