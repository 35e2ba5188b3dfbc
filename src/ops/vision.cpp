// The ops of object detectors: suppressing boxes, pooling over boxes, and convolution with learned offsets.
#include <array>
#include <cmath>
#include <cstring>

#include "ops/host_floats.h"
#include "ops/ordering.h"
#include "ops/spatial.h"

namespace piragua {
namespace {

void require_boxes(Value boxes) {
  require_rank(require_float(boxes), 2, "boxes");
  require_equal(boxes.dim(1), 4, "each box must be four numbers: x1, y1, x2, y2");
}

struct Box {
  double left, top, right, bottom;
  double area() const { return (right - left) * (bottom - top); }
};

void mark_kept_boxes(HostCall& call) {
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
      return shared / (box.area() + other.area() - shared) > threshold;
    });
    call.results[0].data[at] = is_kept ? 1 : 0;
    if (is_kept) kept.push_back(at);
  }
}

/// The positions of the boxes that no earlier kept box of their group overlaps by more than the threshold.
Results nms(const Call& op) {
  const Value boxes = op[0];
  require_boxes(boxes);
  const Shape count{boxes.dim(0)};
  const Value groups = op.has("groups") ? op.tensor("groups") : constant(0, DType::kInt64, count);
  require_same_shape(groups.shape(), count, "there must be one category for each box");
  return true_positions(emit(
      "prim.kept_boxes", {cast(detach(boxes), DType::kFloat64), cast(groups, DType::kInt64), op.number("threshold")}));
}

/// A box along one axis: where it starts, the length of each of its bins, and the samples taken in each.
struct Bins {
  double start, length, samples;
};

struct Tap {
  std::int64_t at;
  double weight;
};

/// For each bin of a box along one axis, the weights that give the mean of its interpolated samples.
std::vector<std::vector<Tap>> taps_of(const Bins& bins, std::int64_t count, std::int64_t extent) {
  std::vector<std::vector<Tap>> all(count);
  const double step = bins.length / bins.samples, end = static_cast<double>(extent);
  for (std::int64_t bin = 0; bin < count && bins.samples >= 1 && extent > 0; ++bin) {
    std::vector<Tap>& taps = all[bin];
    const auto add = [&](std::int64_t at, double share) {
      const auto same = std::find_if(taps.rbegin(), taps.rend(), [&](const Tap& tap) { return tap.at <= at; });
      (same != taps.rend() && same->at == at ? *same : taps.emplace_back(Tap{at, 0})).weight += share / bins.samples;
    };
    const double origin = bins.start + static_cast<double>(bin) * bins.length;
    // Only the samples near the image are visited, so that a huge box costs no more than the image.
    double first = 0, visits = bins.samples;
    if (step > 0) {
      first = std::max(std::floor((-1 - origin) / step) - 1, 0.0);
      visits = std::clamp(bins.samples - first, 0.0, (end + 1) / step + 4);
    }
    for (std::int64_t i = 0; i < static_cast<std::int64_t>(visits); ++i) {
      const double position = origin + (first + static_cast<double>(i) + 0.5) * step;
      if (!(position >= -1 && position <= end)) continue;
      const double inside = std::clamp(position, 0.0, end - 1), share = inside - std::floor(inside);
      add(static_cast<std::int64_t>(inside), 1 - share);
      if (share > 0) add(static_cast<std::int64_t>(inside) + 1, share);
    }
  }
  return all;
}

void add_float(const HostValue& tensor, std::int64_t at, double value) {
  if (tensor.type->dtype == DType::kFloat32) {
    reinterpret_cast<float*>(tensor.data)[at] += static_cast<float>(value);
  } else {
    reinterpret_cast<double*>(tensor.data)[at] += value;
  }
}

/// From images to the means of the boxes' bins or, with `adjoint`, back. Each thread has its own channels.
void pool_boxes(HostCall& call) {
  const bool is_adjoint = call.op.flag("adjoint");
  const HostValue &source = call.operands[0], &result = call.results[0];
  if (result.bytes == 0) return;
  std::memset(result.data, 0, result.bytes);
  const auto size = [&](const HostValue& tensor, int axis) { return tensor.type->shape[axis].evaluate(call.symbols); };
  const HostValue &images = is_adjoint ? result : source, &pooled = is_adjoint ? source : result;
  const std::int64_t channels = size(images, 1), height = size(images, 2), width = size(images, 3);
  const std::int64_t boxes = size(pooled, 0), rows = size(pooled, 2), columns = size(pooled, 3);
  const auto* const bins = reinterpret_cast<const Bins*>(call.operands[1].data);
  const auto* const image_of = reinterpret_cast<const std::int64_t*>(call.operands[2].data);
  run_in_parts(static_cast<int>(std::min<std::int64_t>(channels, thread_count())), [&](int part, int parts) {
    for (std::int64_t box = 0; box < boxes; ++box) {
      const auto across = taps_of(bins[2 * box], columns, width), down = taps_of(bins[2 * box + 1], rows, height);
      for (std::int64_t channel = channels * part / parts; channel < channels * (part + 1) / parts; ++channel) {
        const std::int64_t plane = (image_of[box] * channels + channel) * height * width;
        std::int64_t bin = (box * channels + channel) * rows * columns;
        for (const std::vector<Tap>& ys : down) {
          for (const std::vector<Tap>& xs : across) {
            double mean = is_adjoint ? float_at(pooled, bin) : 0;
            for (const Tap& y : ys) {
              for (const Tap& x : xs) {
                const std::int64_t at = plane + y.at * width + x.at;
                if (is_adjoint) {
                  add_float(images, at, mean * y.weight * x.weight);
                } else {
                  mean += float_at(images, at) * y.weight * x.weight;
                }
              }
            }
            if (!is_adjoint) add_float(pooled, bin, mean);
            ++bin;
          }
        }
      }
    }
  });
}

Results roi_align(const Call& op) {
  constexpr std::int64_t kMostSamples = 1 << 10;
  const Value x = require_float(op[0]), counts = op.tensor("boxes_num");
  require_rank(x, 4, "x");
  require_boxes(op[1]);
  require(!is_inexact(counts.dtype()), "'boxes_num' must hold integers");
  require_same_shape(counts.shape(), {x.dim(0)}, "'boxes_num' must hold one count for each image");
  const std::int64_t rows = op.integer("pooled_height"), columns = op.integer("pooled_width");
  const std::int64_t ratio = op.integer("sampling_ratio");
  require(rows > 0 && columns > 0, "the output's size must be positive, but it is {} by {}", rows, columns);
  require(op.number("spatial_scale") > 0, "spatial_scale must be positive, but it is {}", op.number("spatial_scale"));
  require(ratio <= kMostSamples, "sampling_ratio must be at most {}, but it is {}", kMostSamples, ratio);

  const Value boxes = to_compute_dtype(detach(op[1])) * op.number("spatial_scale") - (op.flag("aligned") ? 0.5 : 0.0);
  const Value start = slice_axis(boxes, 1, 0, 2), side = slice_axis(boxes, 1, 2, 2) - start;
  const Value span = checked(side, is_finite(side), "the sides of the boxes must be finite");
  const Value length =
      (op.flag("aligned") ? span : maximum(span, 1)) / cast(sizes_value({columns, rows}), span.dtype());
  const Value samples = ratio > 0 ? constant(ratio, span.dtype(), span.shape()) : ceil(length);
  const Value bins = concatenate({insert_axis(start, 2), insert_axis(length, 2), insert_axis(samples, 2)}, 2);
  const Value pooled = emit("prim.pool_boxes",
                            {to_compute_dtype(x), cast(bins, DType::kFloat64), repeated_positions(counts, boxes.dim(0)),
                             Shape{boxes.dim(0), x.dim(1), rows, columns}, false});
  return cast(pooled, x.dtype());
}

/// One axis of bilinear sampling: the two elements around each position, and their weights, which are 0 outside.
struct Neighbours {
  std::array<Value, 2> index, weight;
};

Neighbours neighbours_of(Value position, const Size& extent) {
  const Value before = floor(detach(position)), share = position - before;
  Neighbours found;
  for (const int side : {0, 1}) {
    const Value at = before + side;
    // As in Paddle, a position of exactly -1, which padding and zero offsets give, has no slope.
    const Value fits = (position > -1) & (at >= 0) & (at < size_value(extent, at.dtype()));
    found.index[side] = cast(where(fits, at, 0), DType::kInt32);
    found.weight[side] = where(fits, side == 0 ? 1 - share : share, 0);
  }
  return found;
}

/// The channels of `offset` are (deformable group, tap, y then x), and those of `mask` (deformable group, tap).
Results deformable_conv(const Call& op) {
  const Value x = require_float(op[0]), filter = op[2];
  require_rank(x, 4, "x");
  require_rank(filter, 4, "filter");
  const std::int64_t groups = op.integer("groups"), fields = op.integer("deformable_groups");
  require(groups > 0 && fields > 0, "groups and deformable_groups must be positive, not {} and {}", groups, fields);
  const Size &batch = x.dim(0), &channels = x.dim(1), per_field = floor_div(channels, fields);
  const Size per_group = floor_div(filter.dim(0), groups), taps = filter.dim(2) * filter.dim(3);
  require_equal(filter.dim(1) * groups, channels, "the filter's channels times the groups must be the channels of 'x'");
  require_equal(per_group * groups, filter.dim(0), "the number of filters must be a multiple of the groups");
  require_equal(per_field * fields, channels, "the channels of 'x' must be a multiple of deformable_groups");

  // Axes from here on: image, deformable group, channel, tap down, tap across, row, column.
  const DType dtype = compute_dtype(x.dtype());
  const Ints strides = positive_per_axis(op, "strides"), dilations = positive_per_axis(op, "dilations");
  Shape placed{batch, fields, 1, filter.dim(2), filter.dim(3)};
  Values regular;
  for (const int axis : {0, 1}) {
    const Padding padding = explicit_padding(op, axis);
    const Size &extent = x.dim(axis + 2), &width = filter.dim(axis + 2);
    require_at_most(1, extent, "the input must not be empty along a spatial axis");
    const Size room = extent + padding.low + padding.high - (width - 1) * dilations[axis] - 1;
    placed.push_back(floor_div(checked_size(room, "the filter must fit in the padded input"), strides[axis]) + 1);
    regular.push_back(along_axis(iota({width}, 0, dtype) * Scalar(dilations[axis]), axis + 3, 7) +
                      along_axis(iota({placed.back()}, 0, dtype) * Scalar(strides[axis]), axis + 5, 7) -
                      size_value(padding.low, dtype));
  }
  const Size rows = placed[5], columns = placed[6];
  require_same_shape(op[1].shape(), {batch, taps * fields * 2, rows, columns},
                     "'offset' must hold two numbers for each deformable group and tap, at each place of the output");
  const Value offsets = reshape(cast(require_float(op[1]), dtype), {batch, taps * fields, 2, rows, columns});
  const auto along = [&](int axis) {
    return neighbours_of(regular[axis] + reshape(slice_axis(offsets, 2, axis, 1), placed), x.dim(axis + 2));
  };
  const Neighbours down = along(0), across = along(1);

  const Value images = reshape(cast(x, dtype), {batch, fields, per_field, x.dim(2), x.dim(3)});
  Shape shape = placed;
  shape[2] = per_field;
  const auto corner = [&](int i, int j) {
    return gather(images, {down.index[i], across.index[j]}, Ints{0, 1, 2, -1, -1}, shape) *
           (down.weight[i] * across.weight[j]);
  };
  Value patches = corner(0, 0) + corner(0, 1) + corner(1, 0) + corner(1, 1);
  if (const Value mask = op.tensor("mask")) {
    require_same_shape(mask.shape(), {batch, taps * fields, rows, columns},
                       "'mask' must hold a number for each deformable group and tap, at each place of the output");
    patches = patches * reshape(cast(require_float(mask), dtype), placed);
  }
  const Size depth = filter.dim(1) * taps;
  const Value product = contract(reshape(cast(require_float(filter), dtype), {groups, per_group, depth}), Ints{1, 2, 4},
                                 reshape(patches, {batch, groups, depth, rows * columns}), Ints{0, 1, 4, 3}, 4);
  return cast(reshape(product, {batch, filter.dim(0), rows, columns}), x.dtype());
}

const OpFamily kFamily({
    {.name = "nms", .signature = "Tensor x, float threshold = 1.0, Tensor groups = none", .decompose = nms},
    {.name = "prim.kept_boxes",
     .signature = "Tensor boxes, Tensor groups, float threshold",
     .infer = [](const Call& op) -> Types {
       return {{DType::kBool, op[1].shape()}};
     },
     .run = mark_kept_boxes},
    {.name = "roi_align",
     .signature = "Tensor x, Tensor boxes, Tensor boxes_num, int pooled_height = 1, int pooled_width = 1, "
                  "float spatial_scale = 1.0, int sampling_ratio = -1, bool aligned = false",
     .decompose = roi_align},
    {.name = "prim.pool_boxes",
     .signature = "Tensor x, Tensor bins, Tensor images, sizes shape, bool adjoint",
     .infer = [](const Call& op) -> Types {
       return {{op[0].dtype(), op.sizes("shape")}};
     },
     .vjp = [](const Backward& op) -> Results {
       return emit("prim.pool_boxes", {op.g, op[1], op[2], op[0].shape(), !op.flag("adjoint")});
     },
     .run = pool_boxes},
    {.name = "deformable_conv",
     .signature = "Tensor x, Tensor offset, Tensor filter, Tensor mask = none, ints strides = [1, 1], "
                  "ints paddings = [0, 0], ints dilations = [1, 1], int deformable_groups = 1, int groups = 1, "
                  "int im2col_step = 1",
     .decompose = deformable_conv},
});

}  // namespace
}  // namespace piragua
