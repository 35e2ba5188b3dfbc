// Resizing an image, one axis at a time.
#include <algorithm>
#include <cmath>

#include "ops/spatial.h"

namespace piragua {
namespace {

Value clamp(Value x, const Operand& low, const Operand& high) { return minimum(maximum(x, low), high); }

/// Keys' cubic at distances up to 1, and from 1 to 2. `slope` is its slope at 1.
Value near_cubic(Value distance, double slope) {
  return (distance * (slope + 2) - (slope + 3)) * distance * distance + 1;
}
Value far_cubic(Value distance, double slope) { return (((distance - 5) * distance + 8) * distance - 4) * slope; }

/// The resizing of one axis.
struct Stretch {
  int axis = 0;
  Size from, to;
  /// The factor that gave the size: as a number or 0, and as a float64 value or null.
  double factor = 0;
  Value scale;

  /// How far apart neighbours of the result lie in the input.
  Value step(bool aligns_corners, DType dtype) const {
    if (aligns_corners) return size_value(from - 1, dtype) / size_value(max(to - 1, 1), dtype);
    return scale ? cast(1 / scale, dtype) : size_value(from, dtype) / size_value(to, dtype);
  }

  Value spread(Value per_position, Value x) const { return along_axis(per_position, axis, x.rank()); }

  /// x at whole `positions`, one for each position of the result. The edges stand in for what lies outside.
  Value read(Value x, Value positions) const {
    Shape shape = x.shape();
    shape[axis] = to;
    const Ints axes = axes_but(x.rank(), axis);
    return gather(x, {spread(clamp(cast(positions, DType::kInt64), 0, size_value(from - 1)), x)}, axes, shape);
  }
};

/// floor(extent * factor), with the product rounded to float64 first.
Size scaled_size(const Size& extent, double factor, Value scale) {
  constexpr std::int64_t kDenominator = 1 << 10;
  constexpr double kLargest = 0x1p40;
  if (factor > 0 && extent.is_constant()) {
    return static_cast<std::int64_t>(std::min(static_cast<double>(extent.constant()) * factor, kLargest));
  }
  // These products are exact, so the size is known before the program runs.
  if (const double numerator = factor * kDenominator; factor > 0 && numerator == std::floor(numerator)) {
    return floor_div(extent * static_cast<std::int64_t>(numerator), kDenominator);
  }
  return contents_of(cast(clamp(size_value(extent, DType::kFloat64) * scale, 0, kLargest), DType::kInt64))[0];
}

std::vector<double> scale_factors(const Call& op) {
  constexpr double kLargest = 1 << 20;
  std::vector<double> factors = floats_argument(op, "scale");
  for (const double factor : factors) {
    require(factor > 0 && factor <= kLargest, "a scale factor must be in (0, {}], but it is {}", kLargest, factor);
  }
  return factors;
}

/// The first that is given of `size_tensor`, `out_size`, `scale_tensor`, `scale` and the `out_` numbers sets the size.
Stretch stretch_along(const Call& op, int spatial_axis) {
  const Value x = op[0];
  const int rank = x.rank() - 2, axis = spatial_axis + (has_channels_last(op) ? 1 : 2);
  Stretch stretch{.axis = axis, .from = x.dim(axis)};
  require_at_most(1, stretch.from, "the input must not be empty along a resized axis");
  const Shape& sizes = op.sizes(op.sizes("size_tensor").empty() ? "out_size" : "size_tensor");
  const std::vector<double> factors = scale_factors(op);
  if (!sizes.empty()) {
    require(std::ssize(sizes) == rank, "the size must hold {} numbers, but it is {}", rank, describe(sizes));
    stretch.to = sizes[spatial_axis];
  } else if (const Value given = op.tensor("scale_tensor")) {
    const bool is_shared = is_equal(given.numel(), 1);
    if (!is_shared) require_equal(given.numel(), rank, "there must be one scale factor, or one for each spatial axis");
    const Value entry = slice_axis(reshape(detach(given), {given.numel()}), 0, is_shared ? 0 : spatial_axis, 1);
    stretch.scale = cast(reshape(entry, {}), DType::kFloat64);
  } else if (!factors.empty()) {
    require(std::ssize(factors) == rank, "there must be {} scale factors, but there are {}", rank, factors.size());
    stretch.factor = factors[spatial_axis];
    stretch.scale = constant(stretch.factor, DType::kFloat64);
  } else {
    stretch.to = op.integer(fmt::format("out_{}", "dhw"[3 - rank + spatial_axis]));
  }
  if (stretch.scale) stretch.to = scaled_size(stretch.from, stretch.factor, stretch.scale);
  require_at_most(1, stretch.to, "the output's size must be positive");
  stretch.to = max(stretch.to, 0);
  return stretch;
}

/// How many times each element is repeated, or 0 if that is not known to be one whole number.
std::int64_t repeat_count(const Stretch& stretch) {
  if (stretch.scale)
    return stretch.factor == std::floor(stretch.factor) ? static_cast<std::int64_t>(stretch.factor) : 0;
  // Between the levels of a feature pyramid the answer changes with the image, and each guard would double the
  // variants.
  const bool may_guard = stretch.from.as_atom() && stretch.from.as_atom()->kind == Atom::Kind::kSymbol;
  for (const std::int64_t usual : {2, 4, 8}) {
    const Size repeated = stretch.from * usual;
    if (may_guard ? is_equal(stretch.to, repeated) : stretch.to == repeated) return usual;
  }
  return 0;
}

/// Positions are found in float32 whatever the dtype, so that Paddle's elements are picked where rounding decides.
Value resize_nearest(const Call& op, Value x, const Stretch& stretch) {
  const bool aligns_corners = op.flag("align_corners");
  if (const std::int64_t repeats = aligns_corners ? 0 : repeat_count(stretch)) {
    const Value spaced = insert_axis(x, stretch.axis + 1);
    Shape repeated = spaced.shape(), merged = x.shape();
    repeated[stretch.axis + 1] = repeats;
    merged[stretch.axis] = stretch.to;
    return reshape(broadcast_to(spaced, repeated), merged);
  }
  const Value source = iota({stretch.to}, 0, DType::kFloat32) * stretch.step(aligns_corners, DType::kFloat32);
  return stretch.read(x, aligns_corners ? source + 0.5 : source);
}

/// Where each element of the result lies in x. With `by_centers`, the outer edges of the two line up.
Value source_positions(const Call& op, Value x, const Stretch& stretch, bool by_centers) {
  const bool aligns_corners = op.flag("align_corners");
  Value step = stretch.step(aligns_corners, x.dtype());
  // In images alone, Paddle reads a result of size 1 at the start of the axis and not in its middle.
  if (x.rank() == 4) step = where(size_value(stretch.to) > 1, step, 0);
  const Value position = iota({stretch.to}, 0, x.dtype());
  return by_centers && !aligns_corners ? (position + 0.5) * step - 0.5 : position * step;
}

Value resize_linear(const Call& op, Value x, const Stretch& stretch) {
  const Value source = maximum(source_positions(op, x, stretch, op.integer("align_mode") == 0), 0);
  const Value before = floor(source), share = source - before;
  return stretch.read(x, before) * stretch.spread(1 - share, x) +
         stretch.read(x, before + 1) * stretch.spread(share, x);
}

Value resize_cubic(const Call& op, Value x, const Stretch& stretch) {
  constexpr double kSlope = -0.75;
  const Value source = source_positions(op, x, stretch, true), before = floor(source), share = source - before;
  const auto term = [&](int offset, Value weight) {
    return stretch.read(x, before + offset) * stretch.spread(weight, x);
  };
  return term(-1, far_cubic(share + 1, kSlope)) + term(0, near_cubic(share, kSlope)) +
         term(1, near_cubic(1 - share, kSlope)) + term(2, far_cubic(2 - share, kSlope));
}

/// The filter widens as the axis shrinks, and its weights are scaled to sum to 1 within the image.
Value resize_antialiased(const Call& op, Value x, const Stretch& stretch) {
  constexpr double kSlope = -0.5;
  const bool is_cubic = op.text("interp_method") == "bicubic";
  const int radius = is_cubic ? 2 : 1;
  const Size most_taps = min(ceil_div(stretch.from * (2 * radius), max(stretch.to - 1, 1)) + 2 * radius, stretch.from);
  Value step = stretch.step(op.flag("align_corners"), x.dtype());
  if (op.flag("align_corners")) step = where(size_value(stretch.to) > 1, step, 0);
  const Value width = maximum(step, 1), center = (iota({stretch.to}, 0, x.dtype()) + 0.5) * step;
  const Value start = maximum(floor(center - width * radius + 0.5), 0);
  const Value end = minimum(floor(center + width * radius + 0.5), size_value(stretch.from, x.dtype()));

  const Value tap = insert_axis(start, 1) + iota({most_taps}, 0, x.dtype());
  const Value distance = abs(tap + 0.5 - insert_axis(center, 1)) / width;
  const Value filter =
      is_cubic ? where(distance < 1, near_cubic(distance, kSlope), far_cubic(distance, kSlope)) : 1 - distance;
  const Value weights = where(tap < insert_axis(end, 1), filter, 0);
  Shape placed(x.rank() + 1, 1);
  placed[stretch.axis] = stretch.to;
  placed.back() = most_taps;
  const Value taps =
      ragged_windows(x, stretch.axis, cast(start, DType::kInt64), cast(end, DType::kInt64), most_taps, 0);
  return sum(taps * reshape(weights / sum(weights, Ints{1}, true), placed), Ints{x.rank()});
}

Value resize(const Call& op, Value x, Value (*along)(const Call&, Value, const Stretch&)) {
  const std::int64_t align_mode = op.integer("align_mode");
  require(align_mode == 0 || align_mode == 1, "align_mode must be 0 or 1, but it is {}", align_mode);
  std::vector<Stretch> stretches;
  Size change = 0;
  // The innermost axis is the slowest to gather along, so it goes first, while an image that grows is still small.
  for (int axis = x.rank() - 3; axis >= 0; --axis) {
    const Stretch& stretch = stretches.emplace_back(stretch_along(op, axis));
    change = change + max(stretch.to - stretch.from, stretch.from - stretch.to);
  }
  // A factor that changes no size changes nothing, which may show only when the program runs.
  if (is_equal(change, 0)) return x;
  for (Stretch& stretch : stretches) {
    if (stretch.scale) stretch.scale = where(size_value(change) > 0, stretch.scale, 1);
    if (stretch.factor != 1 && (stretch.scale || stretch.to != stretch.from)) x = along(op, x, stretch);
  }
  return x;
}

/// Checks that the op's name, its `interp_method` and the rank of its operand agree.
void require_method(const Call& op, std::string_view method, int rank) {
  require(op.text("interp_method") == method, "interp_method must be '{}', not '{}'", method, op.text("interp_method"));
  require_rank(op[0], rank, "x");
}

Results nearest_interp(const Call& op) {
  require(op[0].rank() == 4 || op[0].rank() == 5, "'x' must be 4-d or 5-d, but it is {}-d", op[0].rank());
  require_method(op, "nearest", op[0].rank());
  return resize(op, op[0], resize_nearest);
}

Value linear_interp(const Call& op, std::string_view method, int rank) {
  require_method(op, method, rank);
  if (op[0].dtype() != DType::kUInt8) return resize(op, require_float(op[0]), resize_linear);
  // The result is truncated, and a rounding error must not take a whole step off a flat area.
  constexpr double kMargin = 0x1p-12;
  return cast(resize(op, cast(op[0], DType::kFloat32), resize_linear) + kMargin, DType::kUInt8);
}

Results bicubic_interp(const Call& op) {
  require_method(op, "bicubic", 4);
  return resize(op, require_float(op[0]), resize_cubic);
}

Results interp_antialias(const Call& op) {
  require_method(op, op.text("interp_method") == "bicubic" ? "bicubic" : "bilinear", 4);
  return resize(op, require_float(op[0]), resize_antialiased);
}

constexpr std::string_view kResizeSignature =
    R"(Tensor x, sizes out_size = [], sizes size_tensor = [], Tensor scale_tensor = none, str data_format = "NCHW", )"
    R"(int out_d = 0, int out_h = 0, int out_w = 0, bytes scale = none, str interp_method = "bilinear", )"
    "bool align_corners = true, int align_mode = 1";

const OpFamily kFamily({
    {.name = "nearest_interp", .signature = kResizeSignature, .decompose = nearest_interp},
    {.name = "linear_interp",
     .signature = kResizeSignature,
     .decompose = [](const Call& op) -> Results { return linear_interp(op, "linear", 3); }},
    {.name = "bilinear_interp",
     .signature = kResizeSignature,
     .decompose = [](const Call& op) -> Results { return linear_interp(op, "bilinear", 4); }},
    {.name = "trilinear_interp",
     .signature = kResizeSignature,
     .decompose = [](const Call& op) -> Results { return linear_interp(op, "trilinear", 5); }},
    {.name = "bicubic_interp", .signature = kResizeSignature, .decompose = bicubic_interp},
    {.name = "interp_antialias", .signature = kResizeSignature, .decompose = interp_antialias},
});

}  // namespace
}  // namespace piragua
