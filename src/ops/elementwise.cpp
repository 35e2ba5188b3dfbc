// Elementwise functions beyond plain arithmetic.
#include <cmath>
#include <limits>
#include <numbers>
#include <numeric>

#include "ops/composite.h"
#include "ops/element.h"
#include "ops/host_call.h"

namespace piragua {
namespace {

constexpr std::string_view kOne = "Tensor x", kTwo = "Tensor x, Tensor y";
constexpr double kInfinity = std::numeric_limits<double>::infinity();

std::pair<Value, Value> real_pair(const Call& op) { return promote_pair(require_real(op[0]), require_real(op[1])); }

std::pair<Value, Value> float_pair(const Call& op) {
  const auto [x, y] = real_pair(op);
  return {to_inexact(x), to_inexact(y)};
}

Results gradients_of_pair(const Backward& op, Value first, Value second) {
  return {cast(sum_to(first, op[0].shape()), op[0].dtype()), cast(sum_to(second, op[1].shape()), op[1].dtype())};
}

/// Between float32 and int32, or float64 and int64.
Value same_bits(Value x) {
  const bool is_long = size_of(x.dtype()) == 8;
  if (is_integer(x.dtype())) return emit("prim.bitcast", {x, is_long ? DType::kFloat64 : DType::kFloat32});
  return emit("prim.bitcast", {to_compute_dtype(x), is_long ? DType::kInt64 : DType::kInt32});
}

Value has_minus_sign(Value x) { return (is_float(require_real(x).dtype()) ? same_bits(x) : x) < 0; }

Results copysign(const Call& op) {
  const auto [x, y] = real_pair(op);
  return x.dtype() == DType::kBool ? where(y, x, x) : flat_in(y, where(has_minus_sign(y), -abs(x), abs(x)));
}

/// The next number of a sign has the next bit pattern. Halves leave the low bits of a float32 empty.
Results nextafter(const Call& op) {
  const auto [from, to] = promote_pair(require_float(op[0]), require_float(op[1]));
  const DType dtype = from.dtype();
  Value x = to_compute_dtype(detach(from));
  const Value y = to_compute_dtype(detach(to)), is_rising = x < y, stays = equal(x, y);
  const int unit = dtype == DType::kBFloat16 ? 1 << 16 : dtype == DType::kFloat16 ? 1 << 13 : 1;
  if (dtype == DType::kFloat16) x = minimum(maximum(x, -0x1p16), 0x1p16);
  const Value bits = same_bits(x), smallest = same_bits(scalar_like(bits, unit));
  Value next = where(equal(x, 0), where(is_rising, smallest, -smallest),
                     same_bits(where(equal(is_rising, x > 0), bits + unit, bits - unit)));
  // The subnormal numbers of float16 are evenly spaced, where those of float32 have yet to begin.
  if (dtype == DType::kFloat16) next = where(abs(x) <= 0x1p-14, where(is_rising, x + 0x1p-24, x - 0x1p-24), next);
  return cast(where(stays, y, where(is_nan(x) | is_nan(y), x + y, next)), dtype);
}

/// In two steps, since the power alone may overflow where the product does not.
Value times_power_of_two(Value x, Value exponent) {
  const Value half = where(is_finite(exponent), rint(detach(exponent) * 0.5), 0);
  return x * pow(2, half) * pow(2, exponent - half);
}

Results frexp(const Call& op) {
  if (!is_float(op[0].dtype())) fail(ErrorKind::kType, "it takes floats, not {}", op[0].dtype());
  const Value x = cast(op[0], DType::kFloat64), is_subnormal = abs(x) < std::numeric_limits<double>::min();
  const Value biased = shift_right(same_bits(where(is_subnormal, x * 0x1p64, x)), 52) & 0x7FF;
  const Value found = cast(cast(where(is_subnormal, biased - 64, biased) - 1022, DType::kInt32), DType::kFloat64);
  const Value exponent = where(is_finite(x) & not_equal(x, 0), found, 0);
  return {cast(times_power_of_two(x, -exponent), op[0].dtype()), cast(flat_in(x, exponent), op[0].dtype())};
}

Results ldexp(const Call& op) {
  const DType dtype = common_dtype(to_inexact(op[0]).dtype(), to_inexact(require_real(op[1])).dtype());
  return times_power_of_two(cast(op[0], dtype), cast(op[1], real_dtype(dtype)));
}

/// Scaled by a power of two wherever the squares would leave the dtype's range.
Results hypot(const Call& op) {
  const auto [x, y] = float_pair(op);
  const double limit = x.dtype() == DType::kFloat64 ? 0x1p400 : 0x1p50, jump = limit * std::sqrt(limit) * 0x1p15;
  const Value larger = maximum(abs(x), abs(y));
  const Value scale = where(larger > limit, 1 / jump, where(larger < 1 / limit, jump, scalar_like(x, 1)));
  const Value a = x * scale, b = y * scale;
  return where(equal(abs(x), kInfinity) | equal(abs(y), kInfinity), kInfinity, sqrt(a * a + b * b) / scale);
}

Results hypot_vjp(const Backward& op) {
  const auto [x, y] = float_pair(op);
  const Value length = where(equal(op.y, 0), 1, op.y);
  return gradients_of_pair(op, op.g * (x / length), op.g * (y / length));
}

/// x - y, where equal infinities are no distance apart.
Value lead(Value x, Value y) { return where(equal(x, y) & ~is_finite(x), 0, x - y); }

Results logaddexp(const Call& op) {
  const auto [x, y] = float_pair(op);
  return maximum(x, y) + log1p(exp(-abs(lead(x, y))));
}

Results logaddexp_vjp(const Backward& op) {
  const auto [x, y] = float_pair(op);
  return gradients_of_pair(op, op.g * sigmoid(lead(x, y)), op.g * sigmoid(-lead(x, y)));
}

/// Measured from the nearer end, so both ends are exact.
Results lerp(const Call& op) {
  const auto [x, y] = promote_pair(require_inexact(op[0]), require_inexact(op[1]));
  const Value weight = op[2], span = y - x;
  return where(abs(weight) < 0.5, x + weight * span, y - (1 - weight) * span);
}

Results heaviside(const Call& op) {
  const auto [x, y] = real_pair(op);
  return flat_in(x, where(equal(x, 0), y, cast(x > 0, x.dtype())));
}

Results logit(const Call& op) {
  const double margin = op.number("eps");
  Value x = require_float(to_inexact(op[0]));
  if (margin != 0) x = where(x < margin, margin, where(x > 1 - margin, 1 - margin, x));
  return log(x / (1 - x));
}

Results logit_vjp(const Backward& op) {
  const double margin = op.number("eps");
  const Value x = op[0], is_outside = (x < margin) | (x > 1 - margin);
  const double beyond = margin != 0 ? 0 : std::numeric_limits<double>::quiet_NaN();
  return where(is_outside, beyond, op.g / where(is_outside, 1, x * (1 - x)));
}

/// Near 0 the quotient's derivatives cancel, so the series serves there.
Results sinc(const Call& op) {
  const Value x = require_float(to_inexact(op[0])), is_small = abs(x) < 0.125, is_infinite = equal(abs(x), kInfinity);
  const Value small_angle = where(is_small, x, 0) * std::numbers::pi, square = small_angle * small_angle;
  Value series = scalar_like(x, 1);
  for (int k = x.dtype() == DType::kFloat64 ? 14 : 8; k > 0; k -= 2) {
    series = 1 - square * series * (1.0 / (k * (k + 1)));
  }
  const Value safe = where(is_small | is_infinite, 1, x), turned = safe - rint(safe * 0.5) * 2;
  return where(is_small, series, where(is_infinite, 0, sin(turned * std::numbers::pi) / (safe * std::numbers::pi)));
}

double largest_finite(DType dtype) {
  if (is_half(dtype)) return dtype == DType::kFloat16 ? 0x1.ffcp15 : 0x1.fep127;
  return dtype == DType::kFloat32 ? std::numeric_limits<float>::max() : std::numeric_limits<double>::max();
}

Value replace_non_finite(const Call& op, Value x) {
  if (is_complex(x.dtype())) return make_complex(replace_non_finite(op, real(x)), replace_non_finite(op, imag(x)));
  if (!is_float(x.dtype())) return x;
  const auto replacement = [&](std::string_view name, double sign) {
    return op.has(name) ? op.scalar(name, x.dtype()) : scalar_like(x, sign * largest_finite(x.dtype()));
  };
  const Value high = replacement("posinf", 1), low = replacement("neginf", -1);
  return where(is_nan(x), op.scalar("nan", x.dtype()),
               where(equal(x, kInfinity), high, where(equal(x, -kInfinity), low, x)));
}

Results angle(const Call& op) {
  const Value x = to_inexact(op[0]);
  return is_complex(x.dtype()) ? atan2(imag(x), real(x)) : where(x < 0, std::numbers::pi, where(is_nan(x), x, 0));
}

Results angle_vjp(const Backward& op) {
  if (!is_complex(op[0].dtype())) return zeros_like(op[0]);
  const Value is_zero = equal(op[0], 0);
  return where(is_zero, 0, make_complex(zeros_like(op.g), op.g) / conj(where(is_zero, 1, op[0])));
}

Value greatest_common_divisor(Value x, Value y) {
  if (!is_integer(x.dtype())) fail(ErrorKind::kType, "it takes integers, not {}", x.dtype());
  const Shape shape = broadcast_shapes(x.shape(), y.shape());
  const Value first = broadcast_to(abs(cast(x, DType::kInt64)), shape);
  return cast(emit("prim.gcd", {first, broadcast_to(abs(cast(y, DType::kInt64)), shape)}), x.dtype());
}

void run_gcd(HostCall& call) {
  // As unsigned numbers, the magnitude of the lowest int64 is right too.
  const auto elements = [](const HostValue& tensor) { return reinterpret_cast<std::uint64_t*>(tensor.data); };
  for (std::int64_t at = 0; at < call.results[0].bytes / 8; ++at) {
    elements(call.results[0])[at] = std::gcd(elements(call.operands[0])[at], elements(call.operands[1])[at]);
  }
}

Results lcm(const Call& op) {
  const auto [x, y] = real_pair(op);
  const Value divisor = greatest_common_divisor(x, y);
  return abs(x / where(equal(divisor, 0), 1, divisor) * y);
}

const OpFamily kFamily(
    {
        {.name = "prim.bitcast",
         .signature = "Tensor x, dtype dtype",
         .infer = [](const Call& op) -> Types {
           return {{op.dtype("dtype"), op[0].shape()}};
         },
         .element = [](Element& e) { return bitcast(e[0], e.type.dtype); }},
        {.name = "prim.gcd",
         .signature = kTwo,
         .infer = [](const Call& op) -> Types {
           return {{DType::kInt64, op[0].shape()}};
         },
         .run = run_gcd},
        {.name = "fmax",
         .signature = kTwo,
         .decompose = [](const Call& op) -> Results {
           const auto [x, y] = real_pair(op);
           return where((x >= y) | is_nan(y), x, y);
         }},
        {.name = "fmin",
         .signature = kTwo,
         .decompose = [](const Call& op) -> Results {
           const auto [x, y] = real_pair(op);
           return where((x <= y) | is_nan(y), x, y);
         }},
        {.name = "signbit",
         .signature = kOne,
         .decompose = [](const Call& op) -> Results { return has_minus_sign(op[0]); }},
        {.name = "copysign", .signature = kTwo, .decompose = copysign},
        {.name = "nextafter", .signature = kTwo, .traits = kKeepsHalves, .decompose = nextafter},
        {.name = "frexp", .signature = kOne, .decompose = frexp},
        {.name = "ldexp", .signature = kTwo, .decompose = ldexp},
        {.name = "hypot", .signature = kTwo, .decompose = hypot, .vjp = hypot_vjp},
        {.name = "logaddexp", .signature = kTwo, .decompose = logaddexp, .vjp = logaddexp_vjp},
        {.name = "lerp", .signature = "Tensor x, Tensor y, Tensor weight", .decompose = lerp},
        {.name = "heaviside", .signature = kTwo, .decompose = heaviside},
        {.name = "logit", .signature = "Tensor x, float eps = 0.0", .decompose = logit, .vjp = logit_vjp},
        {.name = "sinc", .signature = kOne, .decompose = sinc},
        {.name = "stanh",
         .signature = "Tensor x, scalar scale_a = 0.67, scalar scale_b = 1.7159",
         .decompose = [](const Call& op) -> Results {
           const Value x = to_inexact(op[0]);
           return tanh(x * op.scalar("scale_a", x.dtype())) * op.scalar("scale_b", x.dtype());
         }},
        {.name = "nan_to_num",
         .signature = "Tensor x, scalar nan = 0.0, scalar posinf = none, scalar neginf = none",
         .traits = kKeepsHalves,
         .decompose = [](const Call& op) -> Results { return replace_non_finite(op, op[0]); }},
        {.name = "angle", .signature = kOne, .decompose = angle, .vjp = angle_vjp},
        {.name = "gcd",
         .signature = kTwo,
         .decompose = [](const Call& op) -> Results {
           const auto [x, y] = real_pair(op);
           return greatest_common_divisor(x, y);
         }},
        {.name = "lcm", .signature = kTwo, .decompose = lcm},
    },
    {"copysign", "ldexp", "hypot", "lerp", "logit", "sinc", "nan_to_num", "gcd", "lcm"});

}  // namespace
}  // namespace piragua
