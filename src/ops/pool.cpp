// Pooling: each window's taps are laid along new last axes, one for each spatial axis, which are then reduced.
#include <limits>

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
  const std::int64_t size = positive_per_axis(op, "kernel_size")[spatial_axis];
  const std::int64_t stride = positive_per_axis(op, "strides")[spatial_axis];
  const bool rounds_up = op.flag("ceil_mode");
  require(!rounds_up || op.text("padding_algorithm") != "VALID", "ceil_mode does not go with 'VALID' padding");
  const Size& extent = x.dim(axis);
  // Padding costs time and no memory, so nothing else would refuse an absurd window.
  constexpr std::int64_t kMostExcess = 1 << 16;
  if (size > kMostExcess) {
    require_at_most(size - kMostExcess, extent,
                    fmt::format("a window may exceed the input by {} at most", kMostExcess));
  }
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
  if (is_equal(size * count, extent)) {
    Shape shape = x.shape();
    shape[axis] = count;
    shape.insert(shape.begin() + axis + 1, size);
    return {move_axis(reshape(x, shape), axis + 1, x.rank()), size_value(size)};
  }
  const Value total = size_value(extent), parts = size_value(count), position = iota({count}, 0);
  const Value start = position * total / parts, end = ((position + 1) * total + parts - 1) / parts;
  return {ragged_windows(x, axis, start, end, size + 2, fill), end - start};
}

/// An entry of a parameter that holds the output's size, where -1 keeps the input's.
Size output_count(const Call& op, std::string_view name, int spatial_axis, const Size& extent) {
  const Shape& counts = op.sizes(name);
  require(std::ssize(counts) == spatial_rank(op), "the output size must hold {} integers, but it is {}",
          spatial_rank(op), describe(counts));
  if (counts[spatial_axis].is(-1)) return extent;
  require_at_most(1, counts[spatial_axis], "the output size must be positive");
  return max(counts[spatial_axis], 1);
}

/// With `adaptive`, `kernel_size` is the output's size, unless `output_size` gives one that may come from tensors.
Pooled windows_along(const Call& op, Value x, int axis, int spatial_axis, Scalar fill) {
  if (op.flag("global_pooling")) return adaptive_windows(x, axis, 1, fill);
  if (!op.flag("adaptive")) return sliding_windows(op, x, axis, spatial_axis, fill);
  const std::string_view name = op.has("output_size") ? "output_size" : "kernel_size";
  return adaptive_windows(x, axis, output_count(op, name, spatial_axis, x.dim(axis)), fill);
}

/// In (0, 1): `random_u`, or a draw if that is 0.
Value fractional_phase(const Call& op) {
  constexpr int kSteps = 1 << 22;
  const double given = op.number("random_u");
  require(given >= 0 && given < 1, "random_u must be in (0, 1), but it is {}", given);
  if (given > 0) return constant(given, DType::kFloat32);
  return (cast(random_bits(op.scalar("state", DType::kInt64), {}) & (kSteps - 1), DType::kFloat32) + 0.5) / kSteps;
}

/// Window i starts at floor((i + phase) * step) - floor(phase * step), in float32 as in Paddle. Without a kernel size
/// it ends where the next starts, and the phase is scaled so that the last window has a usual size too.
Pooled fractional_windows(const Call& op, Value x, int axis, int spatial_axis, Scalar fill) {
  const auto number = [](const Size& size) { return size_value(size, DType::kFloat32); };
  const Size &extent = x.dim(axis), count = output_count(op, "output_size", spatial_axis, extent);
  const bool is_disjoint = op.ints("kernel_size") == Ints(spatial_rank(op), 0);
  const std::int64_t size = is_disjoint ? 1 : positive_per_axis(op, "kernel_size")[spatial_axis];
  require_at_most(max(count, 1) + size - 1, extent,
                  "the input must have room for a window at each position of the output");
  const Size least = floor_div(extent, count);
  const Value step = is_disjoint ? number(extent) / number(count) : number(extent - size) / number(max(count - 1, 1));
  Value phase = fractional_phase(op);
  if (is_disjoint) {
    phase = phase * minimum(number(least + 2) / step - 1, number(extent + 1 - least) / step - number(count - 1));
  }
  const auto edge = [&](Value position) {
    return cast((position + phase) * step, DType::kInt64) - cast(phase * step, DType::kInt64);
  };
  const Value position = iota({count}, 0, DType::kFloat32), start = edge(position);
  const Value end = minimum(is_disjoint ? edge(position + 1) : start + Scalar(size), size_value(extent));
  return {ragged_windows(x, axis, start, end, is_disjoint ? least + 2 : size, fill), end - start};
}

using AxisWindows = Pooled (*)(const Call& op, Value x, int axis, int spatial_axis, Scalar fill);

/// The windows along every spatial axis, from `first` on. `tap_counts` broadcasts to the result.
Pooled windows_from(int first, AxisWindows along, const Call& op, Value x, Scalar fill) {
  Pooled all{x, {}};
  for (int axis = first; axis < first + spatial_rank(op); ++axis) {
    const auto [taps, counts] = along(op, all.taps, axis, axis - first, fill);
    const Value placed = counts.rank() == 0 ? counts : along_axis(counts, axis, x.rank());
    all = {taps, all.tap_counts ? all.tap_counts * placed : placed};
  }
  return all;
}

Pooled windows_of(const Call& op, Value x, Scalar fill) {
  return windows_from(has_channels_last(op) ? 1 : 2, windows_along, op, x, fill);
}

Ints last_axes(Value x, int count) {
  Ints axes = all_axes(x.rank());
  axes.erase(axes.begin(), axes.end() - count);
  return axes;
}

/// The least of `positions` among the taps that hold their window's maximum.
Value first_maximum(Value taps, const Ints& axes, Value maxima, Value positions, bool keepdim) {
  const Value is_maximum = equal(taps, reshape(maxima, collapse_axes(taps.shape(), axes))) | is_nan(taps);
  return reduce(where(is_maximum, positions, highest_of(positions.dtype())), Combine::kMin, axes, keepdim);
}

/// Numbers the elements of x's last `count` axes in row-major order.
Value flat_positions(Value x, int count) {
  const Shape shape(x.shape().end() - count, x.shape().end());
  Value positions = iota(shape, 0, DType::kInt32);
  for (int axis = 1; axis < count; ++axis) {
    positions = positions * size_value(shape[axis], DType::kInt32) + iota(shape, axis, DType::kInt32);
  }
  return positions;
}

Ints window_axes(const Call& op) {
  const std::int64_t count = op.integer("axes");
  require(count > 0 && count <= op[0].rank(), "'x' must have at least {} axes, but it has {}", count, op[0].rank());
  return last_axes(op[0], static_cast<int>(count));
}

Results window_max(const Call& op) { return reduce(require_float(op[0]), Combine::kMax, window_axes(op)); }

Results window_max_vjp(const Backward& op) {
  const Ints axes = window_axes(op);
  const Value positions = flat_positions(op[0], static_cast<int>(axes.size()));
  const Value first = first_maximum(op[0], axes, op.y, positions, true);
  return where(equal(positions, first), reshape(op.g, first.shape()), 0);
}

Value pooled_image(const Call& op) {
  require_rank(op[0], spatial_rank(op) + 2, "x");
  return require_float(op[0]);
}

Value max_pool(const Call& op, Value x) {
  return emit("window_max", {windows_of(op, x, lowest_of(x.dtype())).taps, spatial_rank(op)});
}

Results pool(const Call& op) {
  const Value x = pooled_image(op);
  const std::string& type = op.text("pooling_type");
  if (type == "max") {
    require(!op.has("divisor"), "max pooling takes no divisor");
    return max_pool(op, x);
  }
  require(type == "avg", "pooling_type must be 'max' or 'avg', but it is '{}'", type);
  const auto [taps, tap_counts] = windows_of(op, x, 0);
  const Value total = sum(taps, last_axes(taps, spatial_rank(op)));
  if (!op.has("divisor")) return total / cast(tap_counts, x.dtype());
  require(op.number("divisor") > 0, "the divisor must be positive, but it is {}", op.number("divisor"));
  return total / op.number("divisor");
}

/// The root of the sum of powers. As in Paddle, the powers keep their signs.
Results lp_pool(const Call& op) {
  const Value x = pooled_image(op);
  const double power = op.number("norm_type");
  require(power != 0, "norm_type must not be 0");
  if (power == std::numeric_limits<double>::infinity()) return max_pool(op, x);
  if (power == -std::numeric_limits<double>::infinity()) return -max_pool(op, -x);
  const Value taps = windows_of(op, pow(x, power), 0).taps, total = sum(taps, last_axes(taps, 2));
  if (power <= 1) return pow(total, 1 / power);
  // The root's slope is infinite at 0, and a window of zeros would get NaN for a gradient.
  const Value is_zero = equal(total, 0);
  return where(is_zero, 0, pow(where(is_zero, 1, total), 1 / power));
}

/// The maxima, and the position of each in its own flattened image: -1 for a window that holds only padding.
Results located_maxima(const Call& op, Value x, AxisWindows along) {
  const int rank = spatial_rank(op);
  const Scalar nowhere = highest_of(DType::kInt32);
  const Value taps = windows_from(2, along, op, x, lowest_of(x.dtype())).taps;
  const Value maxima = emit("window_max", {taps, rank});
  const Value positions = reshape(flat_positions(x, rank), collapse_axes(x.shape(), Ints{0, 1}));
  const Value first =
      first_maximum(taps, last_axes(taps, rank), maxima, windows_from(2, along, op, positions, nowhere).taps, false);
  return {maxima, where(equal(first, nowhere), -1, first)};
}

Results max_pool_with_index(const Call& op) {
  const Value x = pooled_image(op);
  const Call plain =
      make_call(spatial_rank(op) == 2 ? "pool2d" : "pool3d",
                {x, op.ints("kernel_size"), op.ints("strides"), op.ints("paddings"), op.flag("ceil_mode"), true, "NCHW",
                 "max", op.flag("global_pooling"), op.flag("adaptive"), op.text("padding_algorithm")});
  return located_maxima(plain, x, windows_along);
}

Results fractional_max_pool(const Call& op) { return located_maxima(op, pooled_image(op), fractional_windows); }

/// Puts each element at its index in an image of zeros. The other parameters are those of the pooling, and give the
/// size.
Results unpool(const Call& op) {
  const Value x = pooled_image(op);
  const int rank = spatial_rank(op);
  require(!has_channels_last(op), "the channels must come first");
  require_same_shape(op[1].shape(), x.shape(), "'indices' must have the shape of 'x'");
  const Shape& wanted = op.sizes("output_size");
  require(wanted.empty() || std::ssize(wanted) == rank, "'output_size' must hold {} numbers, but it is {}", rank,
          describe(wanted));
  Shape shape = x.shape();
  for (int axis = 0; axis < rank; ++axis) {
    const std::int64_t stride = positive_per_axis(op, "strides")[axis];
    const auto [low, high] = explicit_padding(op, axis);
    const Size usual = (x.dim(axis + 2) - 1) * stride + positive_per_axis(op, "ksize")[axis] - low - high;
    const Size size = wanted.empty() ? usual : wanted[axis];
    require_at_most(usual - stride + 1, size, "output_size is too small for the pooling to have given 'x'");
    require_at_most(size, usual + stride - 1, "output_size is too large for the pooling to have given 'x'");
    shape[axis + 2] = checked_size(size, "the output's size must not be negative");
  }
  const Value zeros = constant(0, x.dtype(), {x.dim(0), x.dim(1), count_along(shape, last_axes(x, rank))});
  return reshape(scatter(zeros, x, {op[1]}, Ints{0, 1, -1}, Combine::kReplace, ErrorKind::kValue), shape);
}

const OpFamily kFamily({
    // The maximum over the last `axes` axes. Its gradient goes to the first maximum alone.
    {.name = "window_max", .signature = "Tensor x, int axes = 2", .decompose = window_max, .vjp = window_max_vjp},
    {.name = "pool2d",
     .signature = "Tensor x, ints kernel_size, ints strides = [1, 1], ints paddings = [0, 0], bool ceil_mode = false, "
                  R"(bool exclusive = true, str data_format = "NCHW", str pooling_type = "max", )"
                  R"(bool global_pooling = false, bool adaptive = false, str padding_algorithm = "EXPLICIT", )"
                  "float divisor = none, sizes output_size = none",
     .decompose = pool},
    {.name = "pool3d",
     .signature = "Tensor x, ints kernel_size, ints strides = [1, 1, 1], ints paddings = [0, 0, 0], "
                  R"(bool ceil_mode = false, bool exclusive = true, str data_format = "NCDHW", )"
                  R"(str pooling_type = "max", bool global_pooling = false, bool adaptive = false, )"
                  R"(str padding_algorithm = "EXPLICIT", float divisor = none, sizes output_size = none)",
     .decompose = pool},
    {.name = "lp_pool2d",
     .signature = "Tensor x, ints kernel_size, ints strides = [1, 1], ints paddings = [0, 0], bool ceil_mode = false, "
                  R"(bool exclusive = true, str data_format = "NCHW", str pooling_type = "lp", )"
                  R"(bool global_pooling = false, bool adaptive = false, str padding_algorithm = "EXPLICIT", )"
                  "float norm_type = 2.0, sizes output_size = none",
     .decompose = lp_pool},
    {.name = "max_pool2d_with_index",
     .signature = "Tensor x, ints kernel_size, ints strides = [1, 1], ints paddings = [0, 0], "
                  "bool global_pooling = false, bool adaptive = false, bool ceil_mode = false, "
                  R"(str padding_algorithm = "EXPLICIT")",
     .decompose = max_pool_with_index},
    {.name = "max_pool3d_with_index",
     .signature = "Tensor x, ints kernel_size, ints strides = [1, 1, 1], ints paddings = [0, 0, 0], "
                  "bool global_pooling = false, bool adaptive = false, bool ceil_mode = false, "
                  R"(str padding_algorithm = "EXPLICIT")",
     .decompose = max_pool_with_index},
    {.name = "fractional_max_pool2d",
     .signature = "Tensor x, ints output_size, ints kernel_size = [0, 0], float random_u = 0.0, "
                  "bool return_mask = true, scalar state = none",
     .traits = kRandom,
     .decompose = fractional_max_pool},
    {.name = "fractional_max_pool3d",
     .signature = "Tensor x, ints output_size, ints kernel_size = [0, 0, 0], float random_u = 0.0, "
                  "bool return_mask = true, scalar state = none",
     .traits = kRandom,
     .decompose = fractional_max_pool},
    {.name = "unpool",
     .signature = "Tensor x, Tensor indices, ints ksize, ints strides, ints paddings, sizes output_size = [], "
                  R"(str data_format = "NCHW")",
     .decompose = unpool},
    {.name = "unpool3d",
     .signature = "Tensor x, Tensor indices, ints ksize, ints strides, ints paddings, sizes output_size = [], "
                  R"(str data_format = "NCDHW")",
     .decompose = unpool},
});

}  // namespace
}  // namespace piragua
