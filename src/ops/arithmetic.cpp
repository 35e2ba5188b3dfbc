// Elementwise arithmetic.
#include <algorithm>
#include <cmath>

#include "ops/composite.h"

namespace piragua {
namespace {

constexpr std::string_view kBinary = "Tensor x, Tensor y";

std::pair<Value, Value> numeric_operands(const Call& op) {
  const auto operands = promote_pair(op[0], op[1]);
  require_numeric(operands.first);
  return operands;
}

std::pair<Value, Value> real_operands(const Call& op) {
  const auto operands = numeric_operands(op);
  require_real(operands.first);
  return operands;
}

Value add(Value x, Value y) { return promoted_dtype(x, y) == DType::kBool ? x | y : x + y; }
Value multiply(Value x, Value y) { return promoted_dtype(x, y) == DType::kBool ? x & y : x * y; }

Results scale(const Call& op) {
  const bool has_complex = is_complex(op.scalar_dtype("scale")) || is_complex(op.scalar_dtype("bias"));
  const DType dtype = has_complex ? complex_dtype(op[0].dtype()) : op[0].dtype();
  const auto is_literally = [&](std::string_view name, double number) {
    return !op.tensor(name) && op.number(name) == number && op.literal(name).imag() == 0;
  };
  const auto scaled = [&](Value x) { return is_literally("scale", 1) ? x : multiply(x, op.scalar("scale", dtype)); };
  const auto shifted = [&](Value x) { return is_literally("bias", 0) ? x : add(x, op.scalar("bias", dtype)); };
  const Value x = cast(op[0], dtype);
  return op.flag("bias_after_scale") ? shifted(scaled(x)) : scaled(shifted(x));
}

/// Where truncating division rounded up, which is where its remainder has the wrong sign.
Value rounded_up(Value remainder, Value divisor) { return not_equal(remainder, 0) & ((remainder < 0) ^ (divisor < 0)); }

/// Sizes that are divided by a positive number stay sizes; null for anything else.
Value divide_sizes(Value x, Value y, Size (*divide)(const Size&, const Size&)) {
  const std::optional<Shape>&dividends = x.type().contents, &divisors = y.type().contents;
  if (!dividends || !divisors || divisors->size() != 1 || y.rank() > x.rank()) return {};
  const Size& divisor = divisors->front();
  if (!divisor.is_constant() || divisor.constant() <= 0) return {};
  Shape results;
  for (const Size& dividend : *dividends) results.push_back(divide(dividend, divisor));
  return cast(reshape(sizes_value(results), x.shape()), x.dtype());
}

Results floor_divide(const Call& op) {
  const auto [x, y] = real_operands(op);
  if (const Value sizes = divide_sizes(x, y, floor_div)) return sizes;
  const Value remainder = x % y;
  const Value correction = cast(rounded_up(remainder, y), x.dtype());
  if (is_integer(x.dtype())) return x / y - correction;
  // floor(x / y) would be one too high wherever the quotient rounds up to a whole number.
  return detach(where(equal(y, 0), x / y, rint((x - remainder) / y) - correction));
}

Results trunc_divide(const Call& op) {
  const auto [x, y] = real_operands(op);
  return is_integer(x.dtype()) ? x / y : emit("trunc", {x / y});
}

Results remainder(const Call& op) {
  const auto [x, y] = real_operands(op);
  if (const Value sizes = divide_sizes(x, y, mod)) return sizes;
  const Value truncated = x % y;
  return where(rounded_up(truncated, y), truncated + y, truncated);
}

Value constant_power(Value x, double exponent) {
  if (exponent == 0) return flat_in(x, constant(1, x.dtype(), x.shape()));
  if (exponent == 1) return x;
  if (exponent == 2) return x * x;
  if (exponent == 3) return x * x * x;
  if (exponent == 4) return constant_power(x * x, 2);
  if (is_integer(x.dtype())) return cast(pow(cast(x, DType::kInt64), exponent), x.dtype());
  if (exponent == -1 || exponent == -2) return constant_power(1 / x, -exponent);
  if (exponent == 0.5) return sqrt(x);
  if (exponent == -0.5) return rsqrt(x);
  return pow(x, exponent);
}

Results power(const Call& op) {
  const double exponent = op.number("y");
  const bool stays_integer = is_integer(op[0].dtype()) && std::isfinite(exponent) && exponent == std::trunc(exponent);
  return constant_power(stays_integer ? op[0] : to_inexact(op[0]), exponent);
}

Results power_vjp(const Backward& op) {
  const double exponent = op.number("y");
  return exponent == 0 ? zeros_like(op[0]) : op.g * conj(constant_power(op[0], exponent - 1) * exponent);
}

/// A tie gives half of the gradient to each side.
Results extremum_vjp(const Backward& op) {
  const auto [x, y] = promote_pair(op[0], op[1]);
  const Value share = where(equal(x, y), op.g * 0.5, op.g);
  const auto gradient = [&](Value promoted, Value operand) {
    return cast(sum_to(where(equal(promoted, op.y), share, 0), operand.shape()), operand.dtype());
  };
  return {gradient(x, op[0]), gradient(y, op[1])};
}

Results arctangent(const Call& op) {
  const auto [x, y] = real_operands(op);
  const DType dtype = is_float(x.dtype()) ? x.dtype() : DType::kFloat64;
  return atan2(cast(x, dtype), cast(y, dtype));
}

Results sign(const Call& op) {
  const Value x = op[0];
  if (x.dtype() == DType::kBool) return x;
  const Value magnitude = abs(x);
  if (is_complex(x.dtype())) return x / where(equal(magnitude, 0), 1, magnitude);
  // The product keeps NaN, and gives a gradient of zeros.
  return where(x > 0, 1, where(x < 0, -1, magnitude * 0));
}

Value round_to(Value x, std::int64_t decimals) {
  if (is_complex(x.dtype())) return make_complex(round_to(real(x), decimals), round_to(imag(x), decimals));
  if (!is_float(x.dtype())) return decimals >= 0 ? x : cast(round_to(cast(x, DType::kFloat64), decimals), x.dtype());
  if (decimals == 0) return rint(x);
  const double unit = std::pow(10.0, std::abs(static_cast<double>(decimals)));
  const Value rounded = decimals > 0 ? rint(x * unit) / unit : rint(x / unit) * unit;
  // Scaling overflows only where there is nothing to round, or nothing left.
  return where(is_finite(rounded) | ~is_finite(x), rounded, decimals > 0 ? detach(x) : zeros_like(x));
}

/// The slope is 1 at the bounds themselves.
Results clip(const Call& op) {
  const auto is_fractional = [&](std::string_view name) { return op.has(name) && is_float(op.scalar_dtype(name)); };
  Value x = require_real(op[0]);
  if (is_fractional("min") || is_fractional("max")) x = to_inexact(x);
  const auto bound = [&](std::string_view name) {
    if (!op.has(name)) return Value();
    if (!is_integer(x.dtype())) return op.scalar(name, x.dtype());
    // A bound beyond the dtype's range must not wrap around.
    const Value wide = op.scalar(name, DType::kInt64);
    return cast(minimum(maximum(wide, lowest_of(x.dtype())), highest_of(x.dtype())), x.dtype());
  };
  Value low = bound("min");
  const Value high = bound("max");
  if (low && high) low = checked(low, ~(low > high), "'min' must not exceed 'max'");
  if (low) x = where(x < low, low, x);
  return high ? where(x > high, high, x) : x;
}

Results add_n(const Call& op) {
  require(!op.operands.empty(), "it needs at least one tensor");
  Value total = op[0];
  for (std::size_t i = 1; i < op.operands.size(); ++i) {
    require_same_shape(total.shape(), op.operands[i].shape(), "the tensors must have one shape");
    total = add(total, op.operands[i]);
  }
  return total;
}

Results increment(const Call& op) {
  require_equal(op[0].numel(), 1, "'x' must have one element");
  return add(op[0], op.scalar("value", op[0].dtype()));
}

const OpFamily kFamily(
    {
        {.name = "add", .signature = kBinary, .decompose = [](const Call& op) -> Results { return add(op[0], op[1]); }},
        {.name = "subtract",
         .signature = kBinary,
         .decompose = [](const Call& op) -> Results {
           const auto [x, y] = numeric_operands(op);
           return x - y;
         }},
        {.name = "multiply",
         .signature = kBinary,
         .decompose = [](const Call& op) -> Results { return multiply(op[0], op[1]); }},
        {.name = "divide",
         .signature = kBinary,
         .decompose = [](const Call& op) -> Results {
           const auto [x, y] = promote_pair(op[0], op[1]);
           return to_inexact(x) / to_inexact(y);
         }},
        {.name = "floor_divide", .signature = kBinary, .decompose = floor_divide},
        {.name = "trunc_divide", .signature = kBinary, .decompose = trunc_divide},
        {.name = "remainder", .signature = kBinary, .decompose = remainder},
        {.name = "elementwise_pow",
         .signature = kBinary,
         .decompose = [](const Call& op) -> Results { return pow(op[0], op[1]); }},
        {.name = "pow", .signature = "Tensor x, float y = 1.0", .decompose = power, .vjp = power_vjp},
        {.name = "maximum",
         .signature = kBinary,
         .decompose = [](const Call& op) -> Results { return maximum(require_real(op[0]), require_real(op[1])); },
         .vjp = extremum_vjp},
        {.name = "minimum",
         .signature = kBinary,
         .decompose = [](const Call& op) -> Results { return minimum(require_real(op[0]), require_real(op[1])); },
         .vjp = extremum_vjp},
        {.name = "atan2", .signature = kBinary, .decompose = arctangent},
        {.name = "scale",
         .signature = "Tensor x, scalar scale = 1.0, scalar bias = 0.0, bool bias_after_scale = true",
         .decompose = scale},
        {.name = "square",
         .signature = "Tensor x",
         .decompose = [](const Call& op) -> Results { return multiply(op[0], op[0]); }},
        {.name = "reciprocal",
         .signature = "Tensor x",
         .decompose = [](const Call& op) -> Results { return 1 / to_inexact(op[0]); }},
        {.name = "sign", .signature = "Tensor x", .decompose = sign},
        {.name = "round",
         .signature = "Tensor x, int decimals = 0",
         .decompose = [](const Call& op) -> Results { return round_to(op[0], op.integer("decimals")); }},
        {.name = "clip", .signature = "Tensor x, scalar min = none, scalar max = none", .decompose = clip},
        {.name = "add_n", .signature = "Tensor[] inputs", .decompose = add_n},
        {.name = "increment", .signature = "Tensor x, scalar value = 1.0", .decompose = increment},
    },
    {"add", "subtract", "multiply", "divide", "scale", "clip", "increment", "floor_divide", "trunc_divide", "remainder",
     "pow", "square", "reciprocal", "round"});

}  // namespace
}  // namespace piragua
