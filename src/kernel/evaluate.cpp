#include "kernel/evaluate.h"

#include <cmath>

namespace piragua {
namespace {

Scalar reinterpret(const Scalar& value, DType from, DType to) {
  std::array<char, 8> element{};
  value.store(from, element.data());
  return Scalar::load(to, element.data());
}

template <class T>
Scalar compare(ScalarOp op, T a, T b) {
  if (op == ScalarOp::kEqual) return a == b;
  if (op == ScalarOp::kNotEqual) return a != b;
  return op == ScalarOp::kLess ? a < b : a <= b;
}

std::int64_t on_integers(ScalarOp op, int bits, std::int64_t a, std::int64_t b) {
  const auto x = static_cast<std::uint64_t>(a), y = static_cast<std::uint64_t>(b);
  const auto wrapped = [](std::uint64_t value) { return static_cast<std::int64_t>(value); };
  switch (op) {
    case ScalarOp::kAdd:
      return wrapped(x + y);
    case ScalarOp::kSub:
      return wrapped(x - y);
    case ScalarOp::kMul:
      return wrapped(x * y);
    case ScalarOp::kDiv:
      return b == 0 ? 0 : b == -1 ? wrapped(-x) : a / b;
    case ScalarOp::kRem:
      return b == 0 || b == -1 ? 0 : a % b;
    case ScalarOp::kMax:
      return std::max(a, b);
    case ScalarOp::kMin:
      return std::min(a, b);
    case ScalarOp::kAnd:
      return a & b;
    case ScalarOp::kOr:
      return a | b;
    case ScalarOp::kXor:
      return a ^ b;
    case ScalarOp::kShiftLeft:
      return wrapped(x << (y & 63));
    case ScalarOp::kShiftRight:
      return a >> (y & 63);
    case ScalarOp::kShiftRightLogical:
      return wrapped((x << (64 - bits) >> (64 - bits)) >> (y & 63));
    case ScalarOp::kNeg:
      return wrapped(-x);
    case ScalarOp::kAbs:
      return a < 0 ? wrapped(-x) : a;
    default:
      throw InternalError(fmt::format("{} has no integer form", name_of(op)));
  }
}

double on_floats(ScalarOp op, double a, double b, double c) {
  switch (op) {
    case ScalarOp::kFma:
      return std::fma(a, b, c);
    case ScalarOp::kAdd:
      return a + b;
    case ScalarOp::kSub:
      return a - b;
    case ScalarOp::kMul:
      return a * b;
    case ScalarOp::kDiv:
      return a / b;
    case ScalarOp::kRem:
      return std::fmod(a, b);
    case ScalarOp::kMax:
      return a > b || std::isnan(a) ? a : b;
    case ScalarOp::kMin:
      return a < b || std::isnan(a) ? a : b;
    case ScalarOp::kNeg:
      return -a;
    case ScalarOp::kAbs:
      return std::fabs(a);
    case ScalarOp::kSqrt:
      return std::sqrt(a);
    case ScalarOp::kFloor:
      return std::floor(a);
    case ScalarOp::kCeil:
      return std::ceil(a);
    case ScalarOp::kTrunc:
      return std::trunc(a);
    case ScalarOp::kRint:
      return std::nearbyint(a);
    case ScalarOp::kPow:
      return std::pow(a, b);
    case ScalarOp::kAtan2:
      return std::atan2(a, b);
    case ScalarOp::kExp:
      return std::exp(a);
    case ScalarOp::kExpm1:
      return std::expm1(a);
    case ScalarOp::kLog:
      return std::log(a);
    case ScalarOp::kLog1p:
      return std::log1p(a);
    case ScalarOp::kLog2:
      return std::log2(a);
    case ScalarOp::kLog10:
      return std::log10(a);
    case ScalarOp::kSin:
      return std::sin(a);
    case ScalarOp::kCos:
      return std::cos(a);
    case ScalarOp::kTan:
      return std::tan(a);
    case ScalarOp::kAsin:
      return std::asin(a);
    case ScalarOp::kAcos:
      return std::acos(a);
    case ScalarOp::kAtan:
      return std::atan(a);
    case ScalarOp::kSinh:
      return std::sinh(a);
    case ScalarOp::kCosh:
      return std::cosh(a);
    case ScalarOp::kTanh:
      return std::tanh(a);
    case ScalarOp::kAsinh:
      return std::asinh(a);
    case ScalarOp::kAcosh:
      return std::acosh(a);
    case ScalarOp::kAtanh:
      return std::atanh(a);
    case ScalarOp::kErf:
      return std::erf(a);
    default:
      throw InternalError(fmt::format("{} has no float form", name_of(op)));
  }
}

}  // namespace

Scalar evaluate(ScalarOp op, DType from, DType to, const Scalar& a, const Scalar& b, const Scalar& c) {
  switch (op) {
    case ScalarOp::kCast:
      return a.converted(to);
    case ScalarOp::kBitcast:
      return reinterpret(a, from, to);
    case ScalarOp::kSelect:
      return a.truth() ? b : c;
    case ScalarOp::kFromFloat16:
      return reinterpret(a, DType::kInt16, DType::kFloat16);
    case ScalarOp::kToFloat16:
      return reinterpret(a, DType::kFloat16, DType::kInt16);
    case ScalarOp::kFromBFloat16:
      return reinterpret(a, DType::kInt16, DType::kBFloat16);
    case ScalarOp::kToBFloat16:
      return reinterpret(a, DType::kBFloat16, DType::kInt16);
    default:
      break;
  }
  if (is_comparison(op)) {
    return is_float(from) ? compare(op, a.real(), b.real()) : compare(op, a.integer(), b.integer());
  }
  if (is_float(from)) return Scalar(on_floats(op, a.real(), b.real(), c.real())).converted(to);
  return Scalar(on_integers(op, 8 * size_of(from), a.integer(), b.integer())).converted(to);
}

Scalar identity_of(Combine combine, DType dtype) {
  if (combine == Combine::kMax) return lowest_of(dtype);
  if (combine == Combine::kMin) return highest_of(dtype);
  return Scalar(combine == Combine::kProduct ? 1 : 0).converted(dtype);
}

}  // namespace piragua
