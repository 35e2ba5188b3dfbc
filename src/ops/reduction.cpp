// Reductions and statistics. An empty list of axes means all of them.
#include <cmath>

#include "ops/composite.h"

namespace piragua {
namespace {

Ints reduced_axes(const Call& op) {
  const int rank = op[0].rank();
  const Ints axes = distinct_axes(op.ints("axis"), rank);
  const bool reduces_all = op.def->find("reduce_all") >= 0 && op.flag("reduce_all");
  return normalize_axes(reduces_all ? Ints{} : axes, rank);
}

Value reduce_as_asked(const Call& op, Value x, Combine combine) {
  return reduce(x, combine, reduced_axes(op), op.flag("keepdim"));
}

DType summed_dtype(Value x) {
  return x.dtype() == DType::kBool || x.dtype() == DType::kInt32 ? DType::kInt64 : x.dtype();
}

Value total(const Call& op, Value x) {
  const DType dtype = op.dtype_or("dtype", summed_dtype(x));
  const Combine combine = dtype == DType::kBool ? Combine::kMax : Combine::kSum;
  return cast(reduce_as_asked(op, to_compute_dtype(cast(x, dtype)), combine), dtype);
}

Value without_nan(Value x) { return where(is_nan(x), 0, x); }

Results nanmean(const Call& op) {
  const Value x = to_inexact(op[0]);
  const Value count = reduce_as_asked(op, cast(~is_nan(x), DType::kInt64), Combine::kSum);
  return reduce_as_asked(op, without_nan(x), Combine::kSum) / cast(count, real_dtype(x.dtype()));
}

Results reduce_as(const Call& op) {
  const Value x = cast(op[0], summed_dtype(op[0]));
  require_same_shape(broadcast_shapes(x.shape(), op[1].shape()), x.shape(), "'target' must broadcast to 'x'");
  return sum_to(x, op[1].shape());
}

/// Scales down each slice along `axis` whose p-norm exceeds `max_norm`.
Results renorm(const Call& op) {
  const Value x = require_float(op[0]);
  const double p = op.number("p");
  require(p > 0, "'p' must be positive, but it is {}", p);
  require(x.rank() > 0, "'x' must have at least one axis");
  Ints others = all_axes(x.rank());
  others.erase(others.begin() + axis_argument(op, "axis", x.rank()));
  const auto norm = [&](Value magnitudes) {
    if (std::isinf(p)) return reduce(magnitudes, Combine::kMax, others, true);
    return emit("pow", {sum(emit("pow", {magnitudes, p}), others, true), 1 / p});
  };
  const Value limit = op.scalar("max_norm", x.dtype()), is_long = norm(abs(detach(x))) > limit;
  // A slice of zeros has no slope to its norm, so it stays out of the one that is differentiated.
  return where(is_long, x * (limit / norm(where(is_long, abs(x), 1))), x);
}

Results average(const Call& op) {
  const Value x = op[0];
  const Value wide = is_inexact(x.dtype()) ? x : cast(x, DType::kFloat64);
  return cast(mean(wide, reduced_axes(op), op.flag("keepdim")), x.dtype());
}

Value extremum(Value x, Combine combine, const Ints& axes, bool keepdim) {
  for (const std::int64_t axis : axes) {
    require_at_most(1, x.dim(axis), fmt::format("axis {} is empty, so it has no extreme element", axis));
  }
  return reduce(require_real(x), combine, axes, keepdim);
}

Results largest(const Call& op) { return extremum(op[0], Combine::kMax, reduced_axes(op), op.flag("keepdim")); }
Results smallest(const Call& op) { return extremum(op[0], Combine::kMin, reduced_axes(op), op.flag("keepdim")); }

/// Ties share the gradient evenly.
Results extremum_vjp(const Backward& op) {
  const Value x = op[0];
  const Ints axes = reduced_axes(op);
  const Shape kept = collapse_axes(x.shape(), axes);
  const Value is_extreme = equal(x, reshape(op.y, kept)) | is_nan(x);
  return where(is_extreme, reshape(op.g, kept) / sum(cast(is_extreme, x.dtype()), axes, true), 0);
}

/// The first position of the extreme element; NaN counts as one.
Value extreme_position(const Call& op, Combine combine) {
  const DType dtype = op.dtype("dtype");
  require(dtype == DType::kInt32 || dtype == DType::kInt64, "the dtype must be int32 or int64, but it is {}", dtype);
  const int rank = op[0].rank();
  const int chosen = axis_argument(op, "axis", rank);
  const bool is_flat = op.flag("flatten") || rank == 0, keepdim = op.flag("keepdims");
  const Value x = detach(is_flat ? reshape(op[0], {op[0].numel()}) : op[0]);
  const int axis = is_flat ? 0 : chosen;
  const Value is_extreme = equal(x, extremum(x, combine, Ints{axis}, true)) | is_nan(x);
  const Value candidates = where(is_extreme, iota(x.shape(), axis, dtype), highest_of(dtype));
  const Value position = reduce(candidates, Combine::kMin, Ints{axis}, keepdim);
  return is_flat && keepdim ? reshape(position, Shape(rank, 1)) : position;
}

Results logsumexp(const Call& op) {
  const Value x = require_real(to_inexact(op[0]));
  const Ints axes = reduced_axes(op);
  const Value peak = reduce(detach(x), Combine::kMax, axes, true);
  const Value shift = where(is_finite(peak), peak, 0);
  const Value shifted = log(sum(exp(x - shift), axes, op.flag("keepdim")));
  return shifted + reshape(shift, shifted.shape());
}

Value variance(const Call& op) {
  const Value x = to_inexact(op[0]);
  const Ints axes = reduced_axes(op);
  const Value deviation = x - mean(x, axes, true);
  const Value squares = real(deviation * conj(deviation));
  const double correction = op.flag("unbiased") ? op.number("correction") : 0;
  const Value degrees = size_value(count_along(x.shape(), axes), squares.dtype()) - correction;
  return sum(squares, axes, op.flag("keepdim")) / maximum(degrees, 0);
}

constexpr std::string_view kSum = "Tensor x, ints axis = [], dtype dtype = none, bool keepdim = false";
constexpr std::string_view kPlain = "Tensor x, ints axis = [], bool keepdim = false";
constexpr std::string_view kWithReduceAll = "Tensor x, ints axis = [], bool keepdim = false, bool reduce_all = false";
constexpr std::string_view kPosition =
    "Tensor x, int axis = 0, bool keepdims = false, bool flatten = false, dtype dtype = int64";
constexpr std::string_view kSpread =
    "Tensor x, ints axis = [], bool keepdim = false, bool unbiased = true, float correction = 1.0";

const OpFamily kFamily(
    {
        {.name = "sum",
         .signature = kSum,
         .traits = kKeepsHalves,
         .decompose = [](const Call& op) -> Results { return total(op, op[0]); }},
        {.name = "nansum",
         .signature = kSum,
         .traits = kKeepsHalves,
         .decompose = [](const Call& op) -> Results { return total(op, without_nan(op[0])); }},
        {.name = "nanmean", .signature = kPlain, .decompose = nanmean},
        {.name = "reduce_as", .signature = "Tensor x, Tensor target", .decompose = reduce_as},
        {.name = "renorm", .signature = "Tensor x, float p, int axis, scalar max_norm", .decompose = renorm},
        {.name = "mean", .signature = kPlain, .decompose = average},
        {.name = "max", .signature = kPlain, .decompose = largest, .vjp = extremum_vjp},
        {.name = "min", .signature = kPlain, .decompose = smallest, .vjp = extremum_vjp},
        {.name = "amax", .signature = kPlain, .decompose = largest, .vjp = extremum_vjp},
        {.name = "amin", .signature = kPlain, .decompose = smallest, .vjp = extremum_vjp},
        {.name = "prod",
         .signature = kWithReduceAll,
         .decompose = [](const Call& op) -> Results {
           return reduce_as_asked(op, op[0], op[0].dtype() == DType::kBool ? Combine::kMin : Combine::kProduct);
         }},
        {.name = "all",
         .signature = kPlain,
         .decompose = [](const Call& op) -> Results {
           return reduce_as_asked(op, cast(op[0], DType::kBool), Combine::kMin);
         }},
        {.name = "any",
         .signature = kPlain,
         .decompose = [](const Call& op) -> Results {
           return reduce_as_asked(op, cast(op[0], DType::kBool), Combine::kMax);
         }},
        {.name = "logsumexp", .signature = kWithReduceAll, .decompose = logsumexp},
        {.name = "argmax",
         .signature = kPosition,
         .decompose = [](const Call& op) -> Results { return extreme_position(op, Combine::kMax); }},
        {.name = "argmin",
         .signature = kPosition,
         .decompose = [](const Call& op) -> Results { return extreme_position(op, Combine::kMin); }},
        {.name = "var", .signature = kSpread, .decompose = [](const Call& op) -> Results { return variance(op); }},
        {.name = "std",
         .signature = kSpread,
         .decompose = [](const Call& op) -> Results { return sqrt(variance(op)); }},
    },
    {"renorm"});

}  // namespace
}  // namespace piragua
