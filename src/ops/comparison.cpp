// Comparisons, logic and selection.
#include <limits>

#include "ops/composite.h"

namespace piragua {
namespace {

constexpr std::string_view kBinary = "Tensor x, Tensor y";

constexpr std::string_view kShift = "Tensor x, Tensor y, bool is_arithmetic = true";

Value truth(Value x) { return cast(x, DType::kBool); }

Value require_bits(Value x) {
  if (is_inexact(x.dtype())) fail(ErrorKind::kRuntime, "it takes bool and integers, not {}", x.dtype());
  return x;
}

Value require_integers(Value x) {
  if (!is_integer(x.dtype())) fail(ErrorKind::kRuntime, "it takes integers, not {}", x.dtype());
  return x;
}

Results right_shift(const Call& op) {
  const Value shifted = shift_right(require_integers(op[0]), require_integers(op[1]));
  if (op.flag("is_arithmetic")) return shifted;
  const int bits = 8 * size_of(shifted.dtype());
  const Value count = cast(op[1], shifted.dtype()), sign_copies = shift_left(-1, bits - count);
  return where((count >= 0) & (count < bits), shifted & ~sign_copies, 0);
}

Value is_infinite(Value x) {
  if (is_complex(x.dtype())) return is_infinite(real(x)) | is_infinite(imag(x));
  if (!is_float(x.dtype())) return constant(false, DType::kBool, x.shape());
  return equal(abs(x), std::numeric_limits<double>::infinity());
}

Value all_of(Value x) { return reduce(x, Combine::kMin, all_axes(x.rank())); }

Value is_close(const Call& op) {
  require_same_shape(op[0].shape(), op[1].shape(), "the tensors must have one shape");
  const DType wide = is_complex(promoted_dtype(op[0], op[1])) ? DType::kComplex128 : DType::kFloat64;
  const Value x = cast(op[0], wide), y = cast(op[1], wide);
  const Value tolerance = op.scalar("atol", DType::kFloat64) + op.scalar("rtol", DType::kFloat64) * abs(y);
  const Value close = equal(x, y) | (is_finite(y) & (abs(x - y) <= tolerance));
  return op.flag("equal_nan") ? close | (is_nan(x) & is_nan(y)) : close;
}

/// Shapes are compared as values, so the answer is right for sizes that depend on data too.
Results equal_all(const Call& op) {
  const Value x = op[0], y = op[1];
  require_same_dtype({x, y});
  if (x.rank() != y.rank()) return constant(false, DType::kBool);
  Value same_shape = constant(true, DType::kBool);
  Shape overlap;
  for (int axis = 0; axis < x.rank(); ++axis) {
    same_shape = same_shape & equal(size_value(x.dim(axis)), size_value(y.dim(axis)));
    overlap.push_back(min(x.dim(axis), y.dim(axis)));
  }
  const auto cropped = [&](Value z) { return slice(z, Shape(x.rank(), 0), overlap, Ints(x.rank(), 1)); };
  return same_shape & all_of(equal(cropped(x), cropped(y)));
}

Results choose(const Call& op) {
  require(op[0].dtype() == DType::kBool, "the condition must be bool, but it is {}", op[0].dtype());
  return where(op[0], op[1], op[2]);
}

constexpr std::string_view kCloseness =
    "Tensor x, Tensor y, scalar rtol = 1e-5, scalar atol = 1e-8, bool equal_nan = false";

const OpFamily kFamily({
    {.name = "equal", .signature = kBinary, .decompose = [](const Call& op) -> Results { return equal(op[0], op[1]); }},
    {.name = "not_equal",
     .signature = kBinary,
     .decompose = [](const Call& op) -> Results { return not_equal(op[0], op[1]); }},
    {.name = "less_than", .signature = kBinary, .decompose = [](const Call& op) -> Results { return op[0] < op[1]; }},
    {.name = "less_equal", .signature = kBinary, .decompose = [](const Call& op) -> Results { return op[0] <= op[1]; }},
    {.name = "greater_than",
     .signature = kBinary,
     .decompose = [](const Call& op) -> Results { return op[0] > op[1]; }},
    {.name = "greater_equal",
     .signature = kBinary,
     .decompose = [](const Call& op) -> Results { return op[0] >= op[1]; }},
    {.name = "logical_and",
     .signature = kBinary,
     .decompose = [](const Call& op) -> Results { return truth(op[0]) & truth(op[1]); }},
    {.name = "logical_or",
     .signature = kBinary,
     .decompose = [](const Call& op) -> Results { return truth(op[0]) | truth(op[1]); }},
    {.name = "logical_xor",
     .signature = kBinary,
     .decompose = [](const Call& op) -> Results { return truth(op[0]) ^ truth(op[1]); }},
    {.name = "logical_not",
     .signature = "Tensor x",
     .decompose = [](const Call& op) -> Results { return ~truth(op[0]); }},
    {.name = "bitwise_and",
     .signature = kBinary,
     .decompose = [](const Call& op) -> Results { return require_bits(op[0]) & require_bits(op[1]); }},
    {.name = "bitwise_or",
     .signature = kBinary,
     .decompose = [](const Call& op) -> Results { return require_bits(op[0]) | require_bits(op[1]); }},
    {.name = "bitwise_xor",
     .signature = kBinary,
     .decompose = [](const Call& op) -> Results { return require_bits(op[0]) ^ require_bits(op[1]); }},
    {.name = "bitwise_left_shift",
     .signature = kShift,
     .decompose = [](const Call& op) -> Results {
       // Zeros come in from the right, whether the shift is arithmetic or not.
       return shift_left(require_integers(op[0]), require_integers(op[1]));
     }},
    {.name = "bitwise_right_shift", .signature = kShift, .decompose = right_shift},
    {.name = "isnan", .signature = "Tensor x", .decompose = [](const Call& op) -> Results { return is_nan(op[0]); }},
    {.name = "isinf",
     .signature = "Tensor x",
     .decompose = [](const Call& op) -> Results { return is_infinite(op[0]); }},
    {.name = "isfinite",
     .signature = "Tensor x",
     .decompose = [](const Call& op) -> Results { return is_finite(op[0]); }},
    {.name = "isclose", .signature = kCloseness, .decompose = [](const Call& op) -> Results { return is_close(op); }},
    {.name = "allclose",
     .signature = kCloseness,
     .decompose = [](const Call& op) -> Results { return all_of(is_close(op)); }},
    {.name = "equal_all", .signature = kBinary, .decompose = equal_all},
    {.name = "where", .signature = "Tensor condition, Tensor x, Tensor y", .traits = kKeepsHalves, .decompose = choose},
});

}  // namespace
}  // namespace piragua
