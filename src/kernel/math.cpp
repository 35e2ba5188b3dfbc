// The polynomials are minimax fits of the relative error, with coefficients from the highest power down.
#include "kernel/math.h"

#include <cmath>
#include <numbers>
#include <unordered_set>

#include "kernel/expr.h"

namespace piragua {
namespace {

// ln 2 in two parts; the first has few enough bits that its product with an exponent is exact.
constexpr double kLn2High = 0.693145751953125, kLn2Low = std::numbers::ln2 - kLn2High;
constexpr int kFractionBits = 23, kExponentBias = 127, kSignBit = INT32_MIN;

Expr bits_of(Expr x) { return bitcast(x, DType::kInt32); }
Expr float_of(Expr bits) { return bitcast(bits, DType::kFloat32); }
Expr magnitude(Expr x) { return apply(ScalarOp::kAbs, x); }
Expr with_sign_of(Expr positive, Expr x) { return float_of(bits_of(positive) | (bits_of(x) & kSignBit)); }
Expr power_of_two(Expr exponent) { return float_of((exponent + kExponentBias) << kFractionBits); }
Expr clamp(Expr x, double low, double high) { return apply(ScalarOp::kMin, apply(ScalarOp::kMax, x, low), high); }

Expr polynomial(Expr x, std::initializer_list<double> coefficients) {
  Expr sum;
  for (const double coefficient : coefficients) {
    sum = sum ? fused_multiply_add(sum, x, coefficient) : x.pool().constant(coefficient, x.dtype());
  }
  return sum;
}

/// exp(x) = 2^exponent * (1 + excess)
struct SplitExp {
  Expr exponent, excess;
};

SplitExp split_exp(Expr x) {
  // Adding 1.5 * 2^23 rounds to an integer and leaves it in the low bits.
  constexpr double kRounder = 0x1.8p23;
  constexpr int kRounderBits = 0x4B400000;
  const Expr shifted = fused_multiply_add(x, std::numbers::log2e, kRounder);
  const Expr n = shifted - kRounder;
  const Expr r = fused_multiply_add(n, -kLn2Low, fused_multiply_add(n, -kLn2High, x));
  const Expr tail = polynomial(r, {0.0013882505, 0.00836659595, 0.0416672006, 0.166665435, 0.49999997});
  return {bits_of(shifted) - kRounderBits, fused_multiply_add(r * r, tail, r)};
}

Expr exp32(Expr x) {
  // Underflow is selected, not computed: a subnormal product takes a hundred cycles, and masked softmax is full of
  // them.
  const Expr underflows = x < -103.98;
  const auto [exponent, excess] = split_exp(select(underflows, 0, apply(ScalarOp::kMin, x, 89)));
  // Two factors reach the subnormals and infinity.
  const Expr half = apply(ScalarOp::kShiftRight, exponent, 1), scale = power_of_two(half);
  return select(underflows, 0, fused_multiply_add(excess, scale, scale) * power_of_two(exponent - half));
}

Expr expm1_32(Expr x) {
  const auto [exponent, excess] = split_exp(clamp(x, -20, 89));
  const Expr half_scale = power_of_two(exponent - 1);
  return select(magnitude(x) < 0x1p-25, x, fused_multiply_add(excess, half_scale, half_scale - 0.5) * 2);
}

Expr tanh32(Expr x) {
  const auto [exponent, excess] = split_exp(apply(ScalarOp::kMin, magnitude(x), 10) * 2);
  const Expr scale = power_of_two(exponent), grown = fused_multiply_add(excess, scale, scale - 1);
  return with_sign_of(grown / (grown + 2), x);
}

/// The bits to take from x's exponent field to bring it into [sqrt(1/2), sqrt(2)).
Expr exponent_field(Expr x) { return (bits_of(x) - 0x3F3504F3) & -(1 << kFractionBits); }

Expr exponent_value(Expr field) { return convert(apply(ScalarOp::kShiftRight, field, kFractionBits), DType::kFloat32); }

/// log(2^exponent * (1 + f)), or the special value that `argument`, which is that product, calls for.
Expr finish_log(Expr argument, Expr exponent, Expr f) {
  const Expr tail = polynomial(f, {-0.0762478858, 0.129076883, -0.132433936, 0.141813442, -0.166089758, 0.200019956,
                                   -0.250015885, 0.333333254, -0.499999881});
  const Expr regular = fused_multiply_add(exponent, std::numbers::ln2, fused_multiply_add(f * f, tail, f));
  const Expr not_positive =
      select(argument < 0, argument.pool().constant(double{NAN}, DType::kFloat32), -double{INFINITY});
  return select(argument <= 0, not_positive, select(argument < double{INFINITY}, regular, argument));
}

Expr log32(Expr x) {
  const Expr is_subnormal = x < 0x1p-126, normal = select(is_subnormal, x * 0x1p23, x);
  const Expr field = exponent_field(normal), exponent = exponent_value(field);
  return finish_log(x, select(is_subnormal, exponent - kFractionBits, exponent), float_of(bits_of(normal) - field) - 1);
}

Expr log1p32(Expr x) {
  const Expr sum = x + 1, field = exponent_field(sum);
  // (1 + x) / 2^e - 1 without rounding 1 + x first. The scale is built as 4 / 2^e, which is never subnormal.
  const Expr f = float_of(bits_of(x) - field) + fused_multiply_add(float_of(0x40800000 - field), 0.25, -1);
  return select(magnitude(x) < 0x1p-25, x, finish_log(sum, exponent_value(field), f));
}

/// For x in [0, 1], which needs no reduction and has no special values.
Expr log1p_of_fraction(Expr x) {
  // The powers of a tiny number would be subnormal, and slow.
  const Expr kept = select(x < 0x1p-25, 0, x), square = kept * kept;
  // Estrin's scheme, as this stands in the middle of a long chain.
  const Expr high = fused_multiply_add(polynomial(x, {0.00536481058, -0.0300657395}), square,
                                       polynomial(x, {0.079204455, -0.137537956}));
  const Expr low =
      fused_multiply_add(polynomial(x, {0.191536516, -0.248571634}), square, polynomial(x, {0.33321324, -0.499996483}));
  return fused_multiply_add(square, fused_multiply_add(high, square * square, low), x);
}

Expr erf32(Expr x) {
  const Expr t = apply(ScalarOp::kMin, magnitude(x), 4);
  const Expr near =
      polynomial(t * t, {-0.000622242107, 0.00503587164, -0.0267939549, 0.112825245, -0.376125574, 0.128379151});
  const Expr log_rest = t * polynomial(t, {-9.75057901e-06, 0.00030803142, -0.0035826175, 0.0236360356, -0.106091283,
                                           -0.635238886, -1.12862706});
  const auto [exponent, excess] = split_exp(log_rest);
  const Expr scale = power_of_two(exponent);
  return with_sign_of(select(t < 0.875, fused_multiply_add(t, near, t), 1 - fused_multiply_add(excess, scale, scale)),
                      x);
}

Expr from_float16(Expr half) {
  const Expr bits = convert(half, DType::kInt32), body = bits & 0x7FFF, shifted = body << 13;
  const Expr subnormal = convert(body, DType::kFloat32) * 0x1p-24;
  const Expr other = float_of(select(body < 0x7C00, shifted + (112 << kFractionBits), shifted | 0x7F800000));
  return float_of(bits_of(select(body < 0x400, subnormal, other)) | (bits & kSignBit));
}

Expr to_float16(Expr x) {
  const Expr size = magnitude(x), body = bits_of(size);
  // Adding a half lines a subnormal's bits up at the bottom, and lets the adder round them.
  const Expr subnormal = bits_of(size + 0.5) - 0x3F000000;
  const Expr normal = (body - (112 << kFractionBits) + 0xFFF + ((body >> 13) & 1)) >> 13;
  const Expr too_large = select(body <= 0x7F800000, x.pool().constant(0x7C00, DType::kInt32), 0x7E00);
  const Expr bits = select(size < 65520, select(size < 0x1p-14, subnormal, normal), too_large);
  return convert(bits | ((bits_of(x) >> 16) & 0x8000), DType::kInt16);
}

Expr to_bfloat16(Expr x) {
  const Expr bits = bits_of(x), rounded = (bits + 0x7FFF + ((bits >> 16) & 1)) >> 16;
  return convert(select(apply(ScalarOp::kEqual, x, x), rounded, 0x7FC0), DType::kInt16);
}

bool is_negated_magnitude(const ExprPool& pool, int id) {
  const Node& node = pool.nodes()[id];
  return node.op == ScalarOp::kNeg && pool.nodes()[node.operands[0]].op == ScalarOp::kAbs;
}

Expr expand(ExprPool& pool, const Node& node) {
  if (node.op < ScalarOp::kFromFloat16 || node.dtype == DType::kFloat64) return {};
  const Expr x(pool, node.operands[0]);
  switch (node.op) {
    case ScalarOp::kFromFloat16:
      return from_float16(x);
    case ScalarOp::kToFloat16:
      return to_float16(x);
    case ScalarOp::kFromBFloat16:
      return float_of(convert(x, DType::kInt32) << 16);
    case ScalarOp::kToBFloat16:
      return to_bfloat16(x);
    case ScalarOp::kExp:
      return exp32(x);
    case ScalarOp::kExpm1:
      return expm1_32(x);
    case ScalarOp::kLog:
      return log32(x);
    case ScalarOp::kLog1p:
      return log1p32(x);
    case ScalarOp::kTanh:
      return tanh32(x);
    case ScalarOp::kErf:
      return erf32(x);
    default:
      return {};
  }
}

}  // namespace

Kernel expand_math(const Kernel& kernel) {
  // The expansions of exp(-|x|), from which softplus and its kin are made.
  std::unordered_set<int> fractions;
  const auto expand_node = [&](ExprPool& pool, const Node& node) {
    const bool is_single = node.dtype == DType::kFloat32;
    if (is_single && node.op == ScalarOp::kLog1p && fractions.contains(node.operands[0])) {
      return log1p_of_fraction(Expr(pool, node.operands[0]));
    }
    const Expr expanded = expand(pool, node);
    if (is_single && node.op == ScalarOp::kExp && is_negated_magnitude(pool, node.operands[0]))
      fractions.insert(expanded.id());
    return expanded;
  };
  return rebuild(kernel, {.expand = expand_node});
}

}  // namespace piragua
