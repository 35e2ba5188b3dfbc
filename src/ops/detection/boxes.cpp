// The ops of object detectors that make, decode and sort boxes. As in Paddle, none has a gradient.
#include "ops/detection/boxes.h"

#include <algorithm>
#include <cmath>
#include <memory>

#include "ops/ordering.h"

namespace piragua {
namespace {

Value table_of(const std::vector<double>& numbers, const Shape& shape, DType dtype) {
  std::string bytes(numbers.size() * size_of(dtype), '\0');
  for (std::size_t at = 0; at < numbers.size(); ++at) {
    Scalar(numbers[at]).converted(dtype).store(dtype, &bytes[at * size_of(dtype)]);
  }
  return emit("assign_value", {Bytes{std::make_shared<const std::string>(std::move(bytes))}, shape, dtype});
}

/// Two numbers of the last axis: x, then y.
Value pair_at(Value boxes, int start) { return slice_axis(boxes, boxes.rank() - 1, start, 2); }
Value joined(Value first, Value second) { return concatenate({first, second}, first.rank() - 1); }

/// Each cell's column and row, as [rows, columns, 2].
Value cells_of(const Size& rows, const Size& columns, DType dtype) {
  return joined(iota({rows, columns, 1}, 1, dtype), iota({rows, columns, 1}, 0, dtype));
}

/// The width and height of each box around a cell, in Paddle's order.
std::vector<double> prior_sides(const Call& op) {
  const std::vector<double> smallest = floats_argument(op, "min_sizes"), largest = floats_argument(op, "max_sizes");
  require(!smallest.empty(), "'min_sizes' must not be empty");
  require(largest.empty() || largest.size() == smallest.size(), "there are {} min_sizes but {} max_sizes",
          smallest.size(), largest.size());
  std::vector<double> ratios{1}, sides;
  for (const double ratio : floats_argument(op, "aspect_ratios")) {
    require(ratio > 0, "aspect ratios must be positive, but one is {}", ratio);
    if (std::any_of(ratios.begin(), ratios.end(), [&](double known) { return std::abs(known - ratio) < 1e-6; }))
      continue;
    ratios.push_back(ratio);
    if (op.flag("flip")) ratios.push_back(1 / ratio);
  }
  const std::size_t ratios_before_large = op.flag("min_max_aspect_ratios_order") ? 1 : ratios.size();
  for (std::size_t size = 0; size < smallest.size(); ++size) {
    const double side = smallest[size];
    require(side > 0, "min_sizes must be positive, but one is {}", side);
    require(largest.empty() || largest[size] > side, "each max_size must be greater than its min_size, {}", side);
    for (std::size_t at = 0; at < ratios.size(); ++at) {
      sides.insert(sides.end(), {side * std::sqrt(ratios[at]), side / std::sqrt(ratios[at])});
      if (!largest.empty() && at + 1 == ratios_before_large)
        sides.insert(sides.end(), 2, std::sqrt(side * largest[size]));
    }
  }
  return sides;
}

Results prior_box(const Call& op) {
  require_rank(require_float(op[0]), 4, "input");
  require_rank(op[1], 4, "image");
  const DType dtype = op[0].dtype();
  const std::vector<double> sides = prior_sides(op), variances = floats_argument(op, "variances");
  require(variances.size() == 4, "there must be four variances, not {}", variances.size());
  const Size &rows = op[0].dim(2), &columns = op[0].dim(3), count = std::ssize(sides) / 2;
  const Value extent = cast(sizes_value({op[1].dim(3), op[1].dim(2)}), dtype);
  const Value step = op.number("step_w") == 0 || op.number("step_h") == 0
                         ? extent / cast(sizes_value({columns, rows}), dtype)
                         : table_of({op.number("step_w"), op.number("step_h")}, {2}, dtype);
  const Value centre = insert_axis((cells_of(rows, columns, dtype) + op.number("offset")) * step, 2);
  const Value reach = table_of(sides, {count, 2}, dtype) * 0.5;
  const Value boxes = joined((centre - reach) / extent, (centre + reach) / extent);
  return {op.flag("clip") ? minimum(maximum(boxes, 0), 1) : boxes,
          broadcast_to(table_of(variances, {4}, dtype), boxes.shape())};
}

/// The channels are each anchor's overlap, if `iou_aware`, then each anchor's box, confidence and classes.
Results yolo_box(const Call& op) {
  const Value x = detach(require_float(op[0]));
  require_rank(x, 4, "x");
  const Ints anchors = op.ints("anchors");
  const std::int64_t classes = op.integer("class_num"), count = std::ssize(anchors) / 2;
  require(count > 0 && anchors.size() % 2 == 0, "'anchors' must hold widths and heights in pairs");
  require(classes > 0 && op.integer("downsample_ratio") > 0, "class_num and downsample_ratio must be positive");
  const std::int64_t overlaps = op.flag("iou_aware") ? count : 0;
  const Size &images = x.dim(0), &rows = x.dim(2), &columns = x.dim(3), channels = Size(classes + 5) * count;
  require_equal(x.dim(1), channels + overlaps, "the channels of 'x' must suit the anchors and classes");
  require_same_shape(op[1].shape(), {images, 2}, "'img_size' must hold a height and a width for each image");

  // Axes from here on: image, anchor, row, column, number.
  const DType dtype = x.dtype();
  const Value numbers =
      move_axis(reshape(slice_axis(x, 1, overlaps, channels), {images, count, classes + 5, rows, columns}), 2, 4);
  Value confidence = sigmoid(slice_axis(numbers, 4, 4, 1));
  if (overlaps > 0) {
    const double share = op.number("iou_aware_factor");
    require(share >= 0 && share <= 1, "iou_aware_factor must be between 0 and 1, but it is {}", share);
    confidence = pow(confidence, 1 - share) * pow(sigmoid(insert_axis(slice_axis(x, 1, 0, count), 4)), share);
  }
  const Value extent = reshape(flip(cast(detach(op[1]), dtype), {1}), {images, 1, 1, 1, 2});
  const Value cell = extent / cast(sizes_value({columns, rows}), dtype);
  const double stretch = op.number("scale_x_y");
  const Value centre =
      (cells_of(rows, columns, dtype) + sigmoid(pair_at(numbers, 0)) * stretch - (stretch - 1) / 2) * cell;
  const Value reach = exp(pair_at(numbers, 2)) * table_of({anchors.begin(), anchors.end()}, {count, 1, 1, 2}, dtype) *
                      cell / (2 * op.number("downsample_ratio"));
  const Value boxes = op.flag("clip_bbox") ? joined(maximum(centre - reach, 0), minimum(centre + reach, extent - 1))
                                           : joined(centre - reach, centre + reach);
  const Value scores = confidence * sigmoid(slice_axis(numbers, 4, 5, classes));
  const Value is_weak = confidence < op.number("conf_thresh");
  return {reshape(where(is_weak, 0, boxes), {images, rows * columns * count, 4}),
          reshape(where(is_weak, 0, scores), {images, rows * columns * count, classes})};
}

Results box_coder(const Call& op) {
  const std::string& kind = op.text("code_type");
  const bool encodes = kind == "encode_center_size";
  require(encodes || kind == "decode_center_size",
          "code_type must be 'encode_center_size' or 'decode_center_size', not '{}'", kind);
  const std::int64_t axis = op.integer("axis");
  require(axis == 0 || axis == 1, "axis must be 0 or 1, but it is {}", axis);
  const Value targets = boxes_of(op.tensor("target_box"), encodes ? 2 : 3, "target_box");
  const DType dtype = targets.dtype();
  const int new_axis = encodes ? 0 : static_cast<int>(axis);
  const Value priors = insert_axis(cast(boxes_of(op[0], 2, "prior_box"), dtype), new_axis);
  if (!encodes) require_equal(targets.dim(1 - new_axis), op[0].dim(0), "there must be a target for each prior box");

  std::vector<double> listed = floats_argument(op, "variance");
  const Value given = op.tensor("prior_box_var");
  require(listed.empty() || (!given && listed.size() == 4), "the variances must be a tensor or four numbers");
  if (given) require_same_shape(given.shape(), op[0].shape(), "there must be four variances for each prior box");
  listed.resize(4, 1);
  const Value variances = given ? insert_axis(cast(detach(given), dtype), new_axis) : table_of(listed, {4}, dtype);

  const int pixel = op.flag("box_normalized") ? 0 : 1;
  const Value side = pair_at(priors, 2) - pair_at(priors, 0) + pixel, centre = pair_at(priors, 0) + side * 0.5;
  if (encodes) {
    const Value low = insert_axis(pair_at(targets, 0), 1), high = insert_axis(pair_at(targets, 2), 1);
    return joined(((low + high) * 0.5 - centre) / side, log(abs((high - low + pixel) / side))) / variances;
  }
  const Value moves = targets * variances;
  const Value moved = pair_at(moves, 0) * side + centre, reach = exp(pair_at(moves, 2)) * side * 0.5;
  return joined(moved - reach, moved + reach - pixel);
}

/// Gives each level's boxes, then each level's count for each image, then where each box is among the levels' boxes.
Results distribute_fpn_proposals(const Call& op) {
  constexpr std::int64_t kMostLevels = 100;
  const Value boxes = boxes_of(op[0], 2, "fpn_rois"), counts = op[1];
  require_rank(counts, 1, "rois_num");
  require(!is_inexact(counts.dtype()), "'rois_num' must hold integers");
  const std::int64_t lowest = op.integer("min_level"), highest = op.integer("max_level");
  require(lowest >= 0 && lowest <= highest && highest - lowest < kMostLevels,
          "the levels must be from 1 to {} in number, but they run from {} to {}", kMostLevels, lowest, highest);
  require(op.integer("refer_scale") > 0, "refer_scale must be positive, but it is {}", op.integer("refer_scale"));

  const Size& total = boxes.dim(0);
  const auto side = [&](int axis) {
    return reshape(slice_axis(boxes, 1, axis + 2, 1) - slice_axis(boxes, 1, axis, 1), {total});
  };
  const int pixel = op.flag("pixel_offset") ? 1 : 0;
  const Value area = where((side(0) >= 0) & (side(1) >= 0), (side(0) + pixel) * (side(1) + pixel), 0);
  const Value exact = floor(emit("log2", {sqrt(area) / op.number("refer_scale") + 1e-6}) + op.number("refer_level"));
  const Value levels =
      cast(where(exact > Scalar(lowest), minimum(exact, Scalar(highest)), Scalar(lowest)), DType::kInt64);
  const Value images = repeated_positions(counts, total);
  Values results, level_counts;
  for (std::int64_t level = lowest; level <= highest; ++level) {
    const Value is_here = equal(levels, Scalar(level)), positions = true_positions(is_here);
    results.push_back(gather(boxes, {insert_axis(positions, 1)}, Ints{-1, 1}, {positions.dim(0), 4}));
    level_counts.push_back(scatter(constant(0, DType::kInt32, counts.shape()), cast(is_here, DType::kInt32), {images},
                                   Ints{-1}, Combine::kSum));
  }
  results.insert(results.end(), level_counts.begin(), level_counts.end());
  results.push_back(insert_axis(cast(sorted_positions(sorted_positions(levels, total), total), DType::kInt32), 1));
  return results;
}

const OpFamily kFamily({
    {.name = "prior_box",
     .signature = "Tensor input, Tensor image, bytes min_sizes, bytes max_sizes = none, bytes aspect_ratios = none, "
                  "bytes variances = none, bool flip = true, bool clip = true, float step_w = 0.0, float step_h = 0.0, "
                  "float offset = 0.5, bool min_max_aspect_ratios_order = false",
     .decompose = prior_box},
    {.name = "yolo_box",
     .signature = "Tensor x, Tensor img_size, ints anchors = [], int class_num = 1, float conf_thresh = 0.01, "
                  "int downsample_ratio = 32, bool clip_bbox = true, float scale_x_y = 1.0, bool iou_aware = false, "
                  "float iou_aware_factor = 0.5",
     .decompose = yolo_box},
    {.name = "box_coder",
     .signature = R"(Tensor prior_box, Tensor prior_box_var = none, Tensor target_box, )"
                  R"(str code_type = "encode_center_size", bool box_normalized = true, int axis = 0, )"
                  "bytes variance = none",
     .decompose = box_coder},
    {.name = "distribute_fpn_proposals",
     .signature = "Tensor fpn_rois, Tensor rois_num, int min_level, int max_level, int refer_level, int refer_scale, "
                  "bool pixel_offset = true",
     .decompose = distribute_fpn_proposals},
});

}  // namespace
}  // namespace piragua
