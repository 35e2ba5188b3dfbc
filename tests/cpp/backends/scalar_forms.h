#pragma once

// Every scalar op with every dtype that it takes, and operands to try it on.

#include <array>
#include <cmath>
#include <limits>
#include <vector>

#include "base/scalar.h"
#include "kernel/scalar_op.h"

namespace piragua {

using Scalars = std::vector<Scalar>;

/// Halves and complex numbers never reach a kernel's nodes.
inline constexpr std::array kNodeDTypes{DType::kBool,  DType::kUInt8, DType::kInt8,    DType::kInt16,
                                        DType::kInt32, DType::kInt64, DType::kFloat32, DType::kFloat64};

inline bool agree(const Scalar& actual, const Scalar& expected, DType dtype, int ulps) {
  if (actual == expected || (std::isnan(actual.real()) && std::isnan(expected.real()))) return true;
  if (ulps == 0 || !std::isnormal(expected.real())) return false;
  const double ulp = dtype == DType::kFloat32 ? std::ldexp(1, std::max(std::ilogb(expected.real()), -126) - 23)
                                              : std::ldexp(1, std::ilogb(expected.real()) - 52);
  return std::fabs(actual.real() - expected.real()) <= ulps * ulp;
}

inline Scalars ordinary_numbers() {
  return {0.0, -0.0, 1.0, -1.0, 0.5, -0.5, 1.5, 2.5, -2.5, 0.1, 7.25, -100.75, 1e-40};
}

inline Scalars samples_of(DType dtype) {
  if (!is_float(dtype)) return {0, 1, -1, 2, 3, -7, 100, 0x3C01, 0x7C00, lowest_of(dtype), highest_of(dtype)};
  Scalars samples = ordinary_numbers();
  samples.insert(samples.end(), {1e30, lowest_of(dtype), highest_of(dtype), std::numeric_limits<double>::quiet_NaN()});
  return samples;
}

/// The dtypes of an op's operands and result.
struct Signature {
  std::vector<DType> operands;
  DType result;
};

/// The forms of an op whose last operand has `dtype`.
inline std::vector<Signature> signatures_of(ScalarOp op, DType dtype) {
  using enum DType;
  using enum ScalarOp;
  const auto only_if = [](bool is_taken, const Signature& form) { return std::vector(is_taken ? 1 : 0, form); };
  const Signature unary{{dtype}, dtype}, binary{{dtype, dtype}, dtype};
  if (op == kCast || op == kBitcast) {
    std::vector<Signature> forms;
    for (const DType to : kNodeDTypes) {
      const bool has_same_width = size_of(to) == size_of(dtype) && to != kBool && dtype != kBool;
      if (to != dtype && (op == kCast || has_same_width)) forms.push_back({{dtype}, to});
    }
    return forms;
  }
  if (op == kSelect) return {{{kBool, dtype, dtype}, dtype}};
  if (op == kFma) return only_if(is_float(dtype), {{dtype, dtype, dtype}, dtype});
  if (op <= kMin) return only_if(dtype != kBool, binary);
  if (op <= kXor) return only_if(!is_float(dtype), binary);
  if (op <= kShiftRightLogical) return only_if(is_integer(dtype) && (op != kShiftRight || dtype != kUInt8), binary);
  if (is_comparison(op)) return {{{dtype, dtype}, kBool}};
  if (op == kNeg || op == kAbs) return only_if(dtype > (op == kNeg ? kBool : kUInt8), unary);
  if (op == kFromFloat16 || op == kFromBFloat16) return only_if(dtype == kInt16, {{dtype}, kFloat32});
  if (op == kToFloat16 || op == kToBFloat16) return only_if(dtype == kFloat32, {{dtype}, kInt16});
  return only_if(is_float(dtype), op == kPow || op == kAtan2 ? binary : unary);
}

/// Leaves out the operands for which the result depends on the target.
inline Scalars operand_samples(ScalarOp op, const Signature& form, std::size_t position) {
  using enum ScalarOp;
  const DType dtype = form.operands[position];
  if (op >= kShiftLeft && op <= kShiftRightLogical && position == 1) return {0, 1, 3, 8 * size_of(dtype) - 1};
  if (op == kFma || (op == kCast && is_float(dtype) && is_integer(form.result))) return ordinary_numbers();
  return samples_of(dtype);
}

/// It leaves a tail after any vector width.
inline constexpr int kSamplePoints = 301;

/// The values of each operand, which make every pair of samples.
inline std::vector<Scalars> operand_columns(ScalarOp op, const Signature& form) {
  std::vector<Scalars> columns;
  std::size_t period = 1;
  for (std::size_t k = 0; k < form.operands.size(); ++k) {
    const Scalars samples = operand_samples(op, form, k);
    Scalars& values = columns.emplace_back(kSamplePoints);
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = samples[(k == 2 ? i * 5 : i / period) % samples.size()];
    period *= samples.size();
  }
  return columns;
}

}  // namespace piragua
