// Pooling: each window's taps are laid along two new last axes, which are then reduced.
#include "ops/spatial.h"

namespace piragua {
namespace {

/// The windows along one axis of a tensor.
struct Pooled {
  /// The tensor with that axis turned into positions, and the taps along a new last axis.
  Value taps;
  /// How many taps of each window count towards an average: 0-d, or one for each position.
  Value tap_counts;
};

Pooled sliding_windows(const Call& op, Value x, int axis, int spatial_axis, Scalar fill) {
  const std::int64_t size = positive_pair(op, "kernel_size")[spatial_axis];
  const std::int64_t stride = positive_pair(op, "strides")[spatial_axis];
  const bool rounds_up = op.flag("ceil_mode");
  require(!rounds_up || op.text("padding_algorithm") != "VALID", "ceil_mode does not go with 'VALID' padding");
  const Size& extent = x.dim(axis);
  const auto [low, high] = padding_along(op, spatial_axis, extent, size, stride);
  const Size slack = extent + low + high - size;
  // A window may be larger than the input by less than one stride.
  const bool overhangs = rounds_up || is_less(slack, 0);
  require_at_most(overhangs ? size - stride + 1 : size, extent + low + high, "the window must fit in the padded input");
  const Size count = max((overhangs ? ceil_div(slack, stride) : floor_div(slack, stride)) + 1, 0);
  if (!overhangs && low.is(0) && high.is(0)) return {windows(x, axis, count, size, stride), size_value(size)};

  Shape before(x.rank(), 0), after(x.rank(), 0);
  before[axis] = low;
  after[axis] = overhangs ? high + (count - 1) * stride - slack : high;
  const Value start = iota({count}, 0) * Scalar(stride) - size_value(low);
  const bool skips_padding = op.flag("exclusive");
  const Value end = minimum(start + Scalar(size), size_value(skips_padding ? extent : extent + high));
  return {windows(pad(x, before, after, fill), axis, count, size, stride),
          maximum(end - (skips_padding ? maximum(start, 0) : start), 0)};
}

/// Window i of `count` covers [floor(i * extent / count), ceil((i + 1) * extent / count)).
Pooled adaptive_windows(Value x, int axis, const Size& count, Scalar fill) {
  const Size& extent = x.dim(axis);
  require_at_most(1, extent, "the input must not be empty along a pooled axis");
  const Size size = floor_div(extent, count);
  Shape shape = x.shape();
  shape[axis] = count;
  if (is_equal(size * count, extent)) {
    shape.insert(shape.begin() + axis + 1, size);
    return {move_axis(reshape(x, shape), axis + 1, x.rank()), size_value(size)};
  }
  const Value total = size_value(extent), parts = size_value(count), position = iota({count}, 0);
  const Value start = position * total / parts, end = ((position + 1) * total + parts - 1) / parts;
  shape.push_back(size + 2);
  const int rank = x.rank() + 1;
  const Value source = along_axis(start, axis, rank) + iota({shape.back()}, 0);
  Ints axes = all_axes(x.rank());
  axes[axis] = -1;
  const Value taps = gather(x, {minimum(source, total - 1)}, axes, shape);
  return {where(source < along_axis(end, axis, rank), taps, fill), end - start};
}

/// With `adaptive`, `kernel_size` is the output's size, and -1 there keeps the input's.
Pooled windows_along(const Call& op, Value x, int axis, int spatial_axis, Scalar fill) {
  if (op.flag("global_pooling")) return adaptive_windows(x, axis, 1, fill);
  if (!op.flag("adaptive")) return sliding_windows(op, x, axis, spatial_axis, fill);
  const Ints counts = op.ints("kernel_size");
  require(counts.size() == 2 && (counts[spatial_axis] > 0 || counts[spatial_axis] == -1),
          "the output size must be two positive integers, but it is {}", to_string(counts));
  return adaptive_windows(x, axis, counts[spatial_axis] == -1 ? x.dim(axis) : counts[spatial_axis], fill);
}

/// The windows of an image: `taps` has 6 axes, and `tap_counts` broadcasts to the first 4.
Pooled windows_of(const Call& op, Value x, Scalar fill) {
  const int height = has_channels_last(op) ? 1 : 2;
  const auto placed = [](Value counts, int axis) { return counts.rank() == 0 ? counts : along_axis(counts, axis, 4); };
  const Pooled down = windows_along(op, x, height, 0, fill);
  const Pooled across = windows_along(op, down.taps, height + 1, 1, fill);
  return {across.taps, placed(down.tap_counts, height) * placed(across.tap_counts, height + 1)};
}

Ints tap_axes(Value taps) { return {taps.rank() - 2, taps.rank() - 1}; }

/// The least of `positions` among the taps that hold their window's maximum.
Value first_maximum(Value taps, Value maxima, Value positions, bool keepdim) {
  const Value is_maximum = equal(taps, reshape(maxima, collapse_axes(taps.shape(), tap_axes(taps)))) | is_nan(taps);
  return reduce(where(is_maximum, positions, highest_of(positions.dtype())), Combine::kMin, tap_axes(taps), keepdim);
}

/// Numbers the elements of x's last two axes, row by row.
Value plane_positions(Value x) {
  const Shape plane{x.dim(-2), x.dim(-1)};
  return iota(plane, 0, DType::kInt32) * size_value(plane[1], DType::kInt32) + iota(plane, 1, DType::kInt32);
}

Results window_max(const Call& op) {
  require(op[0].rank() >= 2, "'x' must have at least 2 axes, but it has {}", op[0].rank());
  return reduce(require_float(op[0]), Combine::kMax, tap_axes(op[0]));
}

Results window_max_vjp(const Backward& op) {
  const Value positions = plane_positions(op[0]);
  const Value first = first_maximum(op[0], op.y, positions, true);
  return where(equal(positions, first), reshape(op.g, first.shape()), 0);
}

Value pooled_image(const Call& op) {
  require_rank(op[0], 4, "x");
  return require_float(op[0]);
}

Results pool2d(const Call& op) {
  const Value x = pooled_image(op);
  const std::string& type = op.text("pooling_type");
  if (type == "max") {
    require(!op.has("divisor"), "max pooling takes no divisor");
    return emit("window_max", {windows_of(op, x, lowest_of(x.dtype())).taps});
  }
  require(type == "avg", "pooling_type must be 'max' or 'avg', but it is '{}'", type);
  const auto [taps, tap_counts] = windows_of(op, x, 0);
  const Value total = sum(taps, tap_axes(taps));
  if (!op.has("divisor")) return total / cast(tap_counts, x.dtype());
  require(op.number("divisor") > 0, "the divisor must be positive, but it is {}", op.number("divisor"));
  return total / op.number("divisor");
}

/// Also gives the position of each maximum in its own image plane.
Results max_pool2d_with_index(const Call& op) {
  const Value x = pooled_image(op);
  const Call pool =
      make_call("pool2d", {x, op.ints("kernel_size"), op.ints("strides"), op.ints("paddings"), op.flag("ceil_mode"),
                           true, "NCHW", "max", op.flag("global_pooling"), op.flag("adaptive")});
  const Value taps = windows_of(pool, x, lowest_of(x.dtype())).taps;
  const Value maxima = emit("window_max", {taps});
  const Value positions = reshape(plane_positions(x), {1, 1, x.dim(2), x.dim(3)});
  return {maxima, first_maximum(taps, maxima, windows_of(pool, positions, highest_of(DType::kInt32)).taps, false)};
}

const OpFamily kFamily({
    // The maximum over the last two axes. Its gradient goes to the first maximum alone.
    {.name = "window_max", .signature = "Tensor x", .decompose = window_max, .vjp = window_max_vjp},
    {.name = "pool2d",
     .signature = "Tensor x, ints kernel_size, ints strides = [1, 1], ints paddings = [0, 0], bool ceil_mode = false, "
                  R"(bool exclusive = true, str data_format = "NCHW", str pooling_type = "max", )"
                  R"(bool global_pooling = false, bool adaptive = false, str padding_algorithm = "EXPLICIT", )"
                  "float divisor = none",
     .decompose = pool2d},
    {.name = "max_pool2d_with_index",
     .signature = "Tensor x, ints kernel_size, ints strides = [1, 1], ints paddings = [0, 0], "
                  "bool global_pooling = false, bool adaptive = false, bool ceil_mode = false",
     .decompose = max_pool2d_with_index},
});

}  // namespace
}  // namespace piragua
