#include "backends/cpu/winograd_transforms.h"

#include "backends/cpu/arithmetic.h"

namespace piragua::cpu {
namespace {

constexpr DType kFloat = DType::kFloat32;
/// The filters of large tiles are this many times their true size along each axis, which clears their denominators.
constexpr double kFilterScale = 15.0 / 16;

}  // namespace

Register WinogradTransforms::times(double factor, Register x) const {
  return ir_.binary(LLVMFMul, ir_.constant(factor, kFloat), x);
}

Register WinogradTransforms::scaled(double factor, Register x, Register y) const {
  return emit_arithmetic(ir_, ScalarOp::kFma, kFloat, kFloat, {ir_.constant(factor, kFloat), x, y});
}

Registers WinogradTransforms::of_image(const Registers& d) const {
  Register first = minus(d[2], d[0]), second = minus(d[3], d[1]);
  if (tile_ == 2) return {first, plus(d[2], d[1]), minus(d[2], d[1]), second};
  Register third = minus(d[4], d[2]), fourth = minus(d[5], d[3]);
  Register odd = scaled(-1.5, d[2], second), even = scaled(-1.5, d[3], third);
  return {scaled(-1.5, second, minus(third, first)),
          plus(even, odd),
          minus(even, odd),
          scaled(0.5, second, third),
          scaled(-2, second, third),
          scaled(-1.5, third, minus(fourth, second))};
}

Registers WinogradTransforms::of_filter(const Registers& g) const {
  const auto at = [&](double node, double weight) {
    return times(weight, scaled(node, scaled(node, g[2], g[1]), g[0]));
  };
  if (tile_ == 2) return {times(-1, g[0]), at(1, 0.5), at(-1, 0.5), g[2]};
  return {times(kFilterScale, g[0]),
          at(1, kFilterScale / -3),
          at(-1, kFilterScale / 3),
          at(2, kFilterScale / 15),
          at(-0.5, -1),
          times(kFilterScale, g[2])};
}

Registers WinogradTransforms::of_products(const Registers& m) const {
  Register even = plus(m[1], m[2]), odd = minus(m[1], m[2]);
  if (tile_ == 2) return {plus(m[0], even), plus(odd, m[3])};
  return {plus(plus(m[0], even), plus(m[3], m[4])), scaled(2, m[3], scaled(-0.5, m[4], odd)),
          scaled(4, m[3], scaled(0.25, m[4], even)), plus(scaled(8, m[3], scaled(-0.125, m[4], odd)), m[5])};
}

Registers WinogradTransforms::to_outputs(const Registers& m) const {
  constexpr double kDivisor = kFilterScale * kFilterScale;
  Registers outputs = of_products(m);
  if (tile_ == 2) return outputs;
  // One step of refinement makes a product with the reciprocal as good as a division.
  for (Register& output : outputs) {
    Register quotient = times(1 / kDivisor, output);
    output = scaled(1 / kDivisor, scaled(-kDivisor, quotient, output), quotient);
  }
  return outputs;
}

}  // namespace piragua::cpu
