#pragma once

#include <cstdint>
#include <string_view>

namespace piragua {

/// What a node of a kernel computes. Operands share the node's dtype unless the comment says otherwise.
enum class ScalarOp : std::uint8_t {
  kConstant,
  kIndex,    // an index expression
  kLoad,     // (predicate?): zero where the predicate is false
  kReduce,   // (term): combined over the inner axes
  kCheck,    // (holds: bool, culprit: int64): reports a fault where `holds` is false, and returns `holds`
  kCast,     // from any dtype
  kBitcast,  // from a dtype of the same width
  kSelect,   // (condition: bool, a, b)
  kFma,      // a * b + c, rounded once where the hardware can

  kAdd,
  kSub,
  kMul,
  kDiv,  // integers truncate; a zero divisor gives zero
  kRem,
  kMax,  // NaN propagates
  kMin,
  kAnd,
  kOr,
  kXor,
  kShiftLeft,  // the count is in [0, bits)
  kShiftRight,
  kShiftRightLogical,
  kEqual,  // comparisons give bool
  kNotEqual,
  kLess,
  kLessEqual,

  kNeg,
  kAbs,
  kSqrt,
  kFloor,
  kCeil,
  kTrunc,
  kRint,

  // The rest have no instruction on some target: a back end expands them, or calls a library.
  kFromFloat16,  // int16 bits to float32
  kToFloat16,
  kFromBFloat16,
  kToBFloat16,
  kPow,
  kAtan2,
  kExp,
  kExpm1,
  kLog,
  kLog1p,
  kLog2,
  kLog10,
  kSin,
  kCos,
  kTan,
  kAsin,
  kAcos,
  kAtan,
  kSinh,
  kCosh,
  kTanh,
  kAsinh,
  kAcosh,
  kAtanh,
  kErf,
};

/// From kPow on, this is also the name of the function in the C library.
std::string_view name_of(ScalarOp op);

/// How a reduction, or a store to a place that holds a value, combines two values.
enum class Combine : std::uint8_t { kReplace, kSum, kProduct, kMax, kMin };

/// For any but kReplace.
constexpr ScalarOp scalar_op_of(Combine combine) {
  if (combine == Combine::kSum) return ScalarOp::kAdd;
  if (combine == Combine::kProduct) return ScalarOp::kMul;
  return combine == Combine::kMax ? ScalarOp::kMax : ScalarOp::kMin;
}

constexpr bool is_comparison(ScalarOp op) { return op >= ScalarOp::kEqual && op <= ScalarOp::kLessEqual; }

}  // namespace piragua
