// Elementwise primitives on operands of one shape and dtype. The vocabulary broadcasts and promotes.
#include "ops/primitives/gradient_sums.h"
#include "ops/primitives/rules.h"

namespace piragua {
namespace {

constexpr std::string_view kTwo = "Tensor x, Tensor y";

Types real_type(const Call& op) { return {require_real(op[0]).type().without_contents()}; }

Types bits_type(const Call& op) {
  if (is_inexact(op[0].dtype())) fail(ErrorKind::kRuntime, "it takes bool or integer tensors, not {}", op[0].dtype());
  return same_type(op);
}

Types numeric_type(const Call& op) {
  if (op[0].dtype() == DType::kBool) fail(ErrorKind::kRuntime, "it does not take bool tensors");
  return same_type(op);
}

Types bool_type(const Call& op) { return {{DType::kBool, op[0].shape()}}; }

Expr applied(Element& e) { return apply(e.op.def->rules.scalar_op, e[0], e[1]); }

Expr divided(Element& e) {
  Expr divisor = e[1];
  if (!is_float(divisor.dtype())) {
    const Expr is_legal =
        e.check(apply(ScalarOp::kNotEqual, divisor, 0), e.exprs.index(0), {.before = "integer division by "});
    divisor = select(is_legal, divisor, 1);
  }
  return apply(e.op.def->rules.scalar_op, e[0], divisor);
}

Expr shifted(Element& e) {
  const Expr x = e[0], count = e[1];
  const int bits = 8 * size_of(x.dtype());
  const Expr is_legal = (0 <= count) & (count < bits), legal_count = select(is_legal, count, bits - 1);
  ScalarOp op = e.op.def->rules.scalar_op;
  if (op == ScalarOp::kShiftRight && x.dtype() == DType::kUInt8) op = ScalarOp::kShiftRightLogical;
  const Expr result = apply(op, x, legal_count);
  return op == ScalarOp::kShiftRight ? result : select(is_legal, result, 0);
}

Expr power(Element& e) {
  const Expr base = e[0], exponent = e[1];
  if (is_float(base.dtype())) return apply(ScalarOp::kPow, base, exponent);
  // Past 63 only the parity matters: every base but 0, 1 and -1 has overflowed.
  const Expr is_negative = exponent < 0;
  const Expr bounded = select(is_negative | (63 < exponent), (exponent & 1) | 62, exponent);
  Expr result = e.exprs.constant(1, base.dtype()), square = base;
  for (int bit = 1; bit < 64; bit *= 2, square = square * square) {
    result = select(apply(ScalarOp::kEqual, bounded & bit, 0), result, result * square);
  }
  return select(is_negative & ((1 < base) | (base < -1)), 0, result);
}

Results pow_gradient(const Backward& op) {
  const Value base = op[0], exponent = op[1];
  // The inner `where`s keep NaN out of higher derivatives too.
  const Value lowered = where(equal(exponent, 0) & equal(base, 0), 1, exponent - 1);
  return {op.g * conj(exponent * pow(base, lowered)), op.g * conj(op.y * log(where(equal(base, 0), 1, base)))};
}

Value complex_pow(const Call& op) {
  const Value is_zero = equal(op[0], 0);
  return where(is_zero, cast(equal(op[1], 0), op[0].dtype()), exp(op[1] * log(where(is_zero, 1, op[0]))));
}

Value complex_product(const Call& op) {
  const Value a = real(op[0]), b = imag(op[0]), c = real(op[1]), d = imag(op[1]);
  return make_complex(a * c - b * d, a * d + b * c);
}

/// Smith's method, which does not square the divisor and so does not overflow early.
Value complex_quotient(const Call& op) {
  const Value a = real(op[0]), b = imag(op[0]), c = real(op[1]), d = imag(op[1]);
  const Value is_flat = abs(c) >= abs(d), large = where(is_flat, c, d), small = where(is_flat, d, c);
  const Value ratio = where(equal(small, 0), 0, small / large), scale = large + small * ratio;
  return make_complex(where(is_flat, a + b * ratio, a * ratio + b) / scale,
                      where(is_flat, b - a * ratio, b * ratio - a) / scale);
}

Results to_winner(const Backward& op, Value first_wins) {
  return {where(first_wins, op.g, 0), where(first_wins, 0, op.g)};
}

Expr checked_element(Element& e) {
  const Expr x = e[0];
  const bool is_real = is_float(x.dtype());
  const Expr culprit = is_real ? bitcast(convert(x, DType::kFloat64), DType::kInt64) : convert(x, DType::kInt64);
  return select(e.check(e[1], culprit, {.before = e.op.text("problem") + ": found ", .is_float = is_real}), x, 0);
}

const OpFamily kFamily({
    {.name = "prim.add",
     .signature = kTwo,
     .infer = same_type,
     .vjp = [](const Backward& op) -> Results {
       return {op.g, op.g};
     },
     .element = applied,
     .simplify = joined_slices,
     .scalar_op = ScalarOp::kAdd},
    {.name = "prim.sub",
     .signature = kTwo,
     .infer = same_type,
     .vjp = [](const Backward& op) -> Results {
       return {op.g, -op.g};
     },
     .element = applied,
     .scalar_op = ScalarOp::kSub},
    {.name = "prim.mul",
     .signature = kTwo,
     .infer = same_type,
     .vjp = [](const Backward& op) -> Results {
       return {op.g * conj(op[1]), op.g * conj(op[0])};
     },
     .element = applied,
     .on_complex = complex_product,
     .scalar_op = ScalarOp::kMul},
    {.name = "prim.div",
     .signature = kTwo,
     .infer = numeric_type,
     .vjp = [](const Backward& op) -> Results {
       const Value share = op.g / conj(op[1]);
       return {share, -share * conj(op.y)};
     },
     .element = divided,
     .on_complex = complex_quotient,
     .scalar_op = ScalarOp::kDiv},
    {.name = "prim.rem",
     .signature = kTwo,
     .infer = [](const Call& op) { return is_complex(op[0].dtype()) ? real_type(op) : numeric_type(op); },
     .vjp = [](const Backward& op) -> Results {
       return {op.g, -op.g * rint((op[0] - op.y) / op[1])};
     },
     .element = divided,
     .scalar_op = ScalarOp::kRem},
    {.name = "prim.pow",
     .signature = kTwo,
     .infer = numeric_type,
     .vjp = pow_gradient,
     .element = power,
     .on_complex = complex_pow},
    {.name = "prim.atan2",
     .signature = kTwo,
     .infer = [](const Call& op) -> Types { return {require_float(op[0]).type()}; },
     .vjp = [](const Backward& op) -> Results {
       const Value share = op.g / (op[0] * op[0] + op[1] * op[1]);
       return {share * op[1], -share * op[0]};
     },
     .element = applied,
     .scalar_op = ScalarOp::kAtan2},
    {.name = "prim.max",
     .signature = kTwo,
     .infer = real_type,
     .vjp = [](const Backward& op) { return to_winner(op, op[0] > op[1]); },
     .element = applied,
     .scalar_op = ScalarOp::kMax},
    {.name = "prim.min",
     .signature = kTwo,
     .infer = real_type,
     .vjp = [](const Backward& op) { return to_winner(op, op[0] < op[1]); },
     .element = applied,
     .scalar_op = ScalarOp::kMin},
    {.name = "prim.and", .signature = kTwo, .infer = bits_type, .element = applied, .scalar_op = ScalarOp::kAnd},
    {.name = "prim.or", .signature = kTwo, .infer = bits_type, .element = applied, .scalar_op = ScalarOp::kOr},
    {.name = "prim.xor", .signature = kTwo, .infer = bits_type, .element = applied, .scalar_op = ScalarOp::kXor},
    {.name = "prim.shift_left",
     .signature = kTwo,
     .infer = bits_type,
     .element = shifted,
     .scalar_op = ScalarOp::kShiftLeft},
    {.name = "prim.shift_right",
     .signature = kTwo,
     .infer = bits_type,
     .element = shifted,
     .scalar_op = ScalarOp::kShiftRight},
    {.name = "prim.equal",
     .signature = kTwo,
     .infer = bool_type,
     .element = applied,
     .on_complex = [](const Call& op) { return equal(real(op[0]), real(op[1])) & equal(imag(op[0]), imag(op[1])); },
     .scalar_op = ScalarOp::kEqual},
    {.name = "prim.not_equal",
     .signature = kTwo,
     .infer = bool_type,
     .element = applied,
     .on_complex = [](const Call& op) { return ~equal(op[0], op[1]); },
     .scalar_op = ScalarOp::kNotEqual},
    {.name = "prim.less", .signature = kTwo, .infer = bool_type, .element = applied, .scalar_op = ScalarOp::kLess},
    {.name = "prim.less_equal",
     .signature = kTwo,
     .infer = bool_type,
     .element = applied,
     .scalar_op = ScalarOp::kLessEqual},
    {.name = "prim.select",
     .signature = "Tensor x, Tensor y, Tensor condition",
     .traits = kKeepsHalves,
     .infer = same_type,
     .vjp = [](const Backward& op) { return to_winner(op, op[2]); },
     .element = [](Element& e) { return select(e[2], e[0], e[1]); }},
    {.name = "prim.checked",
     .signature = "Tensor x, Tensor holds, str problem",
     .traits = kKeepsHalves,
     .infer = same_type,
     .vjp = same_gradient,
     .element = checked_element},
});

/// Both sides in one dtype, and in one shape that also covers `shape`.
std::pair<Value, Value> unify(const Operand& a, const Operand& b, Shape shape = {}) {
  ensure(a.value || b.value, "an elementwise op has no tensor");
  const DType dtype = a.value && b.value ? promoted_dtype(a.value, b.value) : (a.value ? a : b).value.dtype();
  if (a.value) shape = broadcast_shapes(shape, a.value.shape());
  if (b.value) shape = broadcast_shapes(shape, b.value.shape());
  const auto fit = [&](const Operand& side) {
    return side.value ? broadcast_to(cast(side.value, dtype), shape) : constant(side.number, dtype, shape);
  };
  const Value first = fit(a);
  return {first, fit(b)};
}

Value binary(std::string_view primitive, const Operand& a, const Operand& b) {
  const auto [x, y] = unify(a, b);
  return emit(primitive, {x, y});
}

}  // namespace

Value operator+(const Operand& a, const Operand& b) { return binary("prim.add", a, b); }
Value operator-(const Operand& a, const Operand& b) { return binary("prim.sub", a, b); }
Value operator*(const Operand& a, const Operand& b) { return binary("prim.mul", a, b); }
Value operator/(const Operand& a, const Operand& b) { return binary("prim.div", a, b); }
Value operator%(const Operand& a, const Operand& b) { return binary("prim.rem", a, b); }
Value pow(const Operand& a, const Operand& b) { return binary("prim.pow", a, b); }
Value atan2(const Operand& a, const Operand& b) { return binary("prim.atan2", a, b); }
Value maximum(const Operand& a, const Operand& b) { return binary("prim.max", a, b); }
Value minimum(const Operand& a, const Operand& b) { return binary("prim.min", a, b); }
Value operator&(const Operand& a, const Operand& b) { return binary("prim.and", a, b); }
Value operator|(const Operand& a, const Operand& b) { return binary("prim.or", a, b); }
Value operator^(const Operand& a, const Operand& b) { return binary("prim.xor", a, b); }
Value shift_left(const Operand& a, const Operand& b) { return binary("prim.shift_left", a, b); }
Value shift_right(const Operand& a, const Operand& b) { return binary("prim.shift_right", a, b); }
Value operator<(const Operand& a, const Operand& b) { return binary("prim.less", a, b); }
Value operator<=(const Operand& a, const Operand& b) { return binary("prim.less_equal", a, b); }
Value operator>(const Operand& a, const Operand& b) { return b < a; }
Value operator>=(const Operand& a, const Operand& b) { return b <= a; }
Value equal(const Operand& a, const Operand& b) { return binary("prim.equal", a, b); }
Value not_equal(const Operand& a, const Operand& b) { return binary("prim.not_equal", a, b); }

Value where(Value condition, const Operand& a, const Operand& b) {
  const auto [x, y] = unify(a, b, condition.shape());
  return emit("prim.select", {x, y, broadcast_to(cast(condition, DType::kBool), x.shape())});
}

Value flat_in(Value source, Value result) { return where(constant(false, DType::kBool), source, result); }

Value checked(Value x, Value holds, const std::string& problem) {
  return emit("prim.checked", {x, broadcast_to(holds, x.shape()), problem});
}

}  // namespace piragua
