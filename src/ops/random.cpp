// Random ops: pure functions of their `state`.
#include <limits>
#include <numbers>

#include "ops/composite.h"
#include "ops/ordering.h"
#include "ops/scan.h"

namespace piragua {
namespace {

Value draw_bits(const Call& op, const Shape& shape, int stream = 0) {
  return random_bits(op.scalar("state", DType::kInt64), shape, stream);
}

/// Uniform in [0, 1), as float32 or float64, from as many of the low bits as the dtype holds exactly.
Value unit_interval(Value bits, DType dtype) {
  const bool is_double = dtype == DType::kFloat64;
  const std::int64_t steps = std::int64_t{1} << (is_double ? 53 : 24);
  // Vector units convert 32-bit integers to floats much faster than 64-bit ones.
  const Value step = cast(bits, is_double ? DType::kInt64 : DType::kInt32) & Scalar(steps - 1);
  return cast(step, dtype) * (1 / static_cast<double>(steps));
}

DType float_dtype_argument(const Call& op, bool allows_complex = false) {
  const DType dtype = op.dtype("dtype");
  if (!is_float(dtype) && !(allows_complex && is_complex(dtype))) {
    fail(ErrorKind::kRuntime, "the dtype must be a float, but it is {}", dtype);
  }
  return dtype;
}

Value require_probability(Value p) { return checked(p, (p >= 0) & (p <= 1), "a probability must be in [0, 1]"); }

Value draw_uniform(const Call& op, DType dtype, int stream) {
  const DType wide = compute_dtype(dtype);
  const Value low = op.scalar("min", wide), high = op.scalar("max", wide);
  const Value unit = unit_interval(draw_bits(op, shape_argument(op, "shape"), stream), wide);
  const Value drawn = cast(low + unit * (high - low), dtype);
  // Rounding can reach the upper end, which is not part of the range.
  return where(equal(drawn, cast(high, dtype)), cast(low, dtype), drawn);
}

Results uniform(const Call& op) {
  const DType dtype = float_dtype_argument(op, true);
  const Value drawn = draw_uniform(op, real_dtype(dtype), 0);
  return is_complex(dtype) ? make_complex(drawn, draw_uniform(op, real_dtype(dtype), 1)) : drawn;
}

/// The Box-Muller transform. The parts of a complex number share its variance.
Results gaussian(const Call& op) {
  const DType dtype = float_dtype_argument(op, true), wide = compute_dtype(real_dtype(dtype));
  const Shape shape = shape_argument(op, "shape");
  const Value bits = draw_bits(op, shape);
  const Value more_bits = wide == DType::kFloat64 ? draw_bits(op, shape, 1) : shift_right(bits, 32);
  const Value radius =
      sqrt(log(1 - unit_interval(bits, wide)) * (is_complex(dtype) ? -1 : -2)) * op.scalar("std", wide);
  const Value angle = unit_interval(more_bits, wide) * (2 * std::numbers::pi);
  if (is_complex(dtype)) return op.scalar("mean", dtype) + make_complex(radius * cos(angle), radius * sin(angle));
  return cast(op.scalar("mean", wide) + radius * cos(angle), dtype);
}

/// Inverts the distribution function between the cut-offs `a` and `b`, which are values and not standard deviations.
Results truncated_gaussian(const Call& op) {
  constexpr DType kWide = DType::kFloat64;
  constexpr double kBelowOne = 1 - std::numeric_limits<double>::epsilon();
  const DType dtype = float_dtype_argument(op);
  const Value center = op.scalar("mean", kWide), spread = op.scalar("std", kWide) * std::numbers::sqrt2;
  const Value high = op.scalar("b", kWide);
  const Value low = checked(op.scalar("a", kWide), op.scalar("a", kWide) <= high, "'a' must not exceed 'b'");
  const Value first = erf((low - center) / spread), last = erf((high - center) / spread);
  const Value level = first + unit_interval(draw_bits(op, shape_argument(op, "shape")), kWide) * (last - first);
  const Value drawn = center + spread * emit("erfinv", {minimum(maximum(level, -kBelowOne), kBelowOne)});
  return cast(minimum(maximum(drawn, low), high), dtype);
}

Results randint(const Call& op) {
  const DType dtype = op.dtype("dtype");
  if (!is_integer(dtype)) fail(ErrorKind::kRuntime, "the dtype must be an integer, but it is {}", dtype);
  const Value low = op.scalar("low", DType::kInt64), high = op.scalar("high", DType::kInt64);
  const Value fits = (low >= lowest_of(dtype)) & (high - 1 <= highest_of(dtype));
  const Value span = checked(high - low, (low < high) & (high - low > 0) & fits,
                             "[low, high) must fit the dtype, and hold from 1 to 2^63 - 1 numbers");
  const Value bits = draw_bits(op, shape_argument(op, "shape")) & highest_of(DType::kInt64);
  return cast(low + bits % maximum(span, 1), dtype);
}

Results bernoulli(const Call& op) {
  const Value p = require_probability(detach(require_float(op[0])));
  return cast(unit_interval(draw_bits(op, p.shape()), p.dtype()) < p, p.dtype());
}

/// Never zero, since callers divide by it and take its logarithm.
Value draw_exponential(const Call& op, const Shape& shape, DType dtype) {
  const double half_step = dtype == DType::kFloat64 ? 0x1p-54 : 0x1p-25;
  return -log1p(-maximum(unit_interval(draw_bits(op, shape), dtype), half_step));
}

Value require_parameter(Value x, const std::string& what) {
  return checked(x, (x >= 0) & is_finite(x), what + " must be finite and not negative");
}

Value drawn_for(Value source, Value drawn) { return flat_in(source, cast(drawn, source.dtype())); }

Results exponential(const Call& op) {
  const DType wide = compute_dtype(require_float(op[0]).dtype());
  const Value rate = detach(op.scalar("lam", wide));
  return drawn_for(op[0],
                   draw_exponential(op, op[0].shape(), wide) / checked(rate, rate > 0, "'lam' must be positive"));
}

Value draw_with_parameter(const Call& op, std::string_view primitive, const std::string& what) {
  const Value parameter = require_parameter(to_compute_dtype(detach(require_float(op[0]))), what);
  return cast(emit(primitive, {draw_bits(op, parameter.shape()), parameter}), op[0].dtype());
}

Results binomial(const Call& op) {
  const Shape shape = broadcast_shapes(op[0].shape(), op[1].shape());
  const Value count = require_parameter(cast(detach(require_real(op[0])), DType::kFloat64), "a count");
  const Value p = require_probability(cast(detach(require_float(op[1])), DType::kFloat64));
  const Value seeds = draw_bits(op, shape);
  return cast(emit("prim.draw_binomial", {seeds, broadcast_to(floor(count), shape), broadcast_to(p, shape)}),
              DType::kInt64);
}

Results multinomial(const Call& op) {
  const int rank = require_float(op[0]).rank(), last = rank - 1;
  require(rank == 1 || rank == 2, "'x' must have 1 or 2 axes, but it has {}", rank);
  const Size count = size_argument(op, "num_samples");
  require_at_most(1, count, "'num_samples' must be positive");
  require_at_most(1, op[0].dim(last), "there must be a category to draw");
  const Value weights = require_parameter(cast(detach(op[0]), DType::kFloat64), "a weight");
  if (op.flag("replacement") || count.is(1)) {
    const Value bounds = scan(weights, Scan::kSum, last), total = slice_axis(bounds, last, bounds.dim(last) - 1, 1);
    const Value shares = bounds / checked(total, (total > 0) & is_finite(total), "weights must have a positive sum");
    Shape shape = weights.shape();
    shape.back() = count;
    return insertion_points(shares, unit_interval(draw_bits(op, shape), DType::kFloat64), true);
  }
  require_at_most(count, weights.dim(last), "without replacement, 'num_samples' must not exceed the categories");
  const Value found = sum(cast(weights > 0, DType::kInt64), Ints{last}, true);
  const Value possible = checked(found, found >= size_value(count),
                                 "without replacement, there must be a positive weight for each sample");
  // The categories run a race, each for an exponential time at its own rate.
  const Value times = log(draw_exponential(op, weights.shape(), DType::kFloat64)) - log(weights);
  return sorted_positions(where((weights > 0) & (possible > 0), times, highest_of(DType::kFloat64)), count);
}

Results randperm(const Call& op) {
  const Size count = size_argument(op, "n");
  return cast(sorted_positions(draw_bits(op, {count}), count), op.dtype("dtype"));
}

/// The mask varies along `axis` alone; an empty list means every axis.
Results dropout(const Call& op) {
  const Value x = require_float(op[0]);
  const std::string& mode = op.text("mode");
  const bool upscales = mode == "upscale_in_train";
  require(upscales || mode == "downscale_in_infer" || mode == "downgrade_in_infer",
          "the mode must be 'upscale_in_train' or 'downscale_in_infer', but it is '{}'", mode);
  Shape mask_shape(x.rank(), 1);
  for (const std::int64_t axis : normalize_axes(op.ints("axis"), x.rank())) mask_shape[axis] = x.dim(axis);
  const Value kept_share = 1 - require_probability(detach(op.scalar("p", x.dtype())));
  if (op.flag("is_test")) return upscales ? x : x * kept_share;
  const Value is_kept = unit_interval(draw_bits(op, mask_shape), x.dtype()) < kept_share;
  return where(is_kept, upscales ? x * where(kept_share > 0, 1 / kept_share, 0) : x, 0);
}

constexpr std::uint32_t kSourceTraits = kRandom | kKeepsHalves;

const OpFamily kFamily({
    {.name = "uniform",
     .signature = "sizes shape, dtype dtype, scalar min, scalar max, scalar state = none",
     .traits = kSourceTraits,
     .decompose = uniform},
    {.name = "gaussian",
     .signature = "sizes shape, scalar mean, scalar std, dtype dtype, scalar state = none",
     .traits = kSourceTraits,
     .decompose = gaussian},
    {.name = "truncated_gaussian_random",
     .signature = "sizes shape, scalar mean, scalar std, scalar a, scalar b, dtype dtype, scalar state = none",
     .traits = kSourceTraits,
     .decompose = truncated_gaussian},
    {.name = "randint",
     .signature = "scalar low, scalar high, sizes shape, dtype dtype = int64, scalar state = none",
     .traits = kSourceTraits,
     .decompose = randint},
    {.name = "bernoulli", .signature = "Tensor x, scalar state = none", .traits = kRandom, .decompose = bernoulli},
    {.name = "exponential_",
     .signature = "Tensor! x, scalar lam = 1.0, scalar state = none",
     .traits = kSourceTraits,
     .decompose = exponential},
    {.name = "poisson",
     .signature = "Tensor x, scalar state = none",
     .traits = kRandom,
     .decompose = [](const Call& op) -> Results {
       return drawn_for(op[0], draw_with_parameter(op, "prim.draw_poisson", "a rate"));
     }},
    {.name = "standard_gamma",
     .signature = "Tensor x, scalar state = none",
     .traits = kRandom,
     .decompose = [](const Call& op) -> Results { return draw_with_parameter(op, "prim.draw_gamma", "a shape"); }},
    {.name = "binomial",
     .signature = "Tensor count, Tensor prob, scalar state = none",
     .traits = kRandom,
     .decompose = binomial},
    {.name = "multinomial",
     .signature = "Tensor x, sizes num_samples, bool replacement = false, scalar state = none",
     .traits = kRandom,
     .decompose = multinomial},
    {.name = "randperm",
     .signature = "sizes n, dtype dtype = int64, scalar state = none",
     .traits = kSourceTraits,
     .decompose = randperm},
    {.name = "dropout",
     .signature = R"(Tensor x, scalar p = 0.5, bool is_test = false, str mode = "upscale_in_train", )"
                  "ints axis = [], scalar state = none",
     .traits = kRandom | kHasTestMode,
     .decompose = dropout},
});

}  // namespace
}  // namespace piragua
