#include "kernel/expr.h"

#include <bit>

#include "base/hash.h"
#include "kernel/evaluate.h"

namespace piragua {
namespace {

bool is_size_dtype(DType dtype) { return dtype == DType::kInt32 || dtype == DType::kInt64; }

Expr unary(ScalarOp op, Expr a, DType dtype) { return a.pool().make({op, dtype, {a.id(), -1, -1}}); }

}  // namespace

std::optional<Size> Expr::as_size() const {
  if (!is_integer(dtype())) return std::nullopt;
  if (is_constant()) return node().constant.integer();
  return node().op == ScalarOp::kIndex ? std::optional(node().index) : std::nullopt;
}

std::size_t ExprPool::NodeHash::operator()(const Node& node) const {
  std::uint64_t hash = hash_combine(node.index.hash(), std::bit_cast<std::uint64_t>(node.constant.real()));
  hash = hash_combine(hash, (node.slot * 256 + static_cast<int>(node.op)) * 16 + static_cast<int>(node.dtype));
  for (const int operand : node.operands) hash = hash_combine(hash, operand);
  return hash;
}

Expr ExprPool::constant(const Scalar& value, DType dtype) {
  return make({.op = ScalarOp::kConstant, .dtype = compute_dtype(dtype), .constant = value.converted(dtype)});
}

Expr ExprPool::index(const Size& value, DType dtype) {
  return make({.op = ScalarOp::kIndex, .dtype = dtype, .index = value});
}

Expr ExprPool::is_below(const Size& a, const Size& b) {
  if (provably_non_negative(b - a - 1)) return constant(true, DType::kBool);
  return provably_non_negative(a - b) ? constant(false, DType::kBool) : index(a) < index(b);
}

Expr ExprPool::load(int buffer, const Size& address, DType dtype, Expr predicate) {
  return make(
      {.op = ScalarOp::kLoad, .dtype = dtype, .operands = {predicate.id(), -1, -1}, .slot = buffer, .index = address});
}

Expr ExprPool::reduce(Combine combine, Expr term) {
  return make({ScalarOp::kReduce, term.dtype(), {term.id(), -1, -1}, static_cast<int>(combine)});
}

Expr ExprPool::check(int fault, Expr holds, Expr culprit) {
  return make({ScalarOp::kCheck, DType::kBool, {holds.id(), culprit.id(), -1}, fault});
}

Expr ExprPool::make(Node node) {
  if (const Expr folded = fold(node)) return folded;
  const auto [entry, is_new] = ids_.try_emplace(node, static_cast<int>(nodes_.size()));
  if (is_new) nodes_.push_back(std::move(node));
  return {*this, entry->second};
}

/// Arithmetic on sizes stays a size, which is how shape computations come to launch nothing.
Expr ExprPool::fold_sizes(const Node& node) {
  constexpr std::int64_t kLargestFactor = std::int64_t{1} << 31;
  std::array<Size, 2> sizes;
  for (int i = 0; i < 2 && node.operands[i] >= 0; ++i) {
    const std::optional<Size> size = Expr(*this, node.operands[i]).as_size();
    if (!size || has_counter(*size) || size->constant() > kLargestFactor || size->constant() < -kLargestFactor) {
      return {};
    }
    sizes[i] = *size;
  }
  const auto& [a, b] = sizes;
  const bool divides_plainly = b.is_constant() && b.constant() > 0 && provably_non_negative(a);
  switch (node.op) {
    case ScalarOp::kCast:
      return index(a, node.dtype);
    case ScalarOp::kNeg:
      return index(-a, node.dtype);
    case ScalarOp::kAdd:
      return index(a + b, node.dtype);
    case ScalarOp::kSub:
      return index(a - b, node.dtype);
    case ScalarOp::kMul:
      return index(a * b, node.dtype);
    case ScalarOp::kMax:
      return index(max(a, b), node.dtype);
    case ScalarOp::kMin:
      return index(min(a, b), node.dtype);
    case ScalarOp::kDiv:
      return divides_plainly ? index(floor_div(a, b), node.dtype) : Expr();
    case ScalarOp::kRem:
      return divides_plainly ? index(mod(a, b), node.dtype) : Expr();
    default:
      return {};
  }
}

Expr ExprPool::fold(const Node& node) {
  if (node.op == ScalarOp::kIndex && node.index.is_constant()) return constant(node.index.constant(), node.dtype);
  if (node.operands[0] < 0 || node.op == ScalarOp::kReduce) return {};
  std::array<Expr, 3> operands;
  std::array<Scalar, 3> values;
  bool all_constant = true;
  for (int i = 0; i < 3 && node.operands[i] >= 0; ++i) {
    operands[i] = Expr(*this, node.operands[i]);
    values[i] = operands[i].node().constant;
    all_constant &= operands[i].is_constant();
  }
  const auto [a, b, c] = operands;
  const auto is = [&](int i, double number) { return operands[i].is_constant() && values[i].real() == number; };

  if (node.op == ScalarOp::kLoad) {
    if (!a.is_constant()) return {};
    return values[0].truth() ? load(node.slot, node.index, node.dtype) : constant(0, node.dtype);
  }
  if (node.op == ScalarOp::kCheck) return is(0, 1) ? a : Expr();
  if (all_constant) {
    return constant(evaluate(node.op, a.dtype(), node.dtype, values[0], values[1], values[2]), node.dtype);
  }
  if (is_size_dtype(node.dtype) && is_size_dtype(a.dtype())) {
    if (const Expr size = fold_sizes(node)) return size;
  }
  const bool is_exact = !is_float(node.dtype);
  switch (node.op) {
    case ScalarOp::kCast:
    case ScalarOp::kBitcast:
      return a.dtype() == node.dtype ? a : Expr();
    case ScalarOp::kSelect:
      if (a.is_constant()) return values[0].truth() ? b : c;
      return b.id() == c.id() ? b : Expr();
    case ScalarOp::kMul:
      return is(0, 1) ? b : is(1, 1) ? a : Expr();
    case ScalarOp::kDiv:
      return is(1, 1) ? a : Expr();
    case ScalarOp::kAdd:
      return !is_exact ? Expr() : is(0, 0) ? b : is(1, 0) ? a : Expr();
    case ScalarOp::kSub:
      return is_exact && is(1, 0) ? a : Expr();
    case ScalarOp::kAnd:
    case ScalarOp::kOr: {
      if (a.id() == b.id()) return a;
      if (node.dtype != DType::kBool) return {};
      const double neutral = node.op == ScalarOp::kAnd ? 1 : 0;
      return is(0, neutral) || is(1, 1 - neutral) ? b : is(1, neutral) || is(0, 1 - neutral) ? a : Expr();
    }
    case ScalarOp::kToFloat16:
    case ScalarOp::kToBFloat16: {
      const ScalarOp inverse = node.op == ScalarOp::kToFloat16 ? ScalarOp::kFromFloat16 : ScalarOp::kFromBFloat16;
      return a.node().op == inverse ? Expr(*this, a.node().operands[0]) : Expr();
    }
    default:
      return {};
  }
}

Expr apply(ScalarOp op, Expr a) { return unary(op, a, a.dtype()); }

Expr apply(ScalarOp op, const ExprOrNumber& a, const ExprOrNumber& b) {
  const Expr x = a.beside(b.expr), y = b.beside(a.expr);
  ensure(x.dtype() == y.dtype(), "a kernel mixes dtypes");
  if (x.dtype() == DType::kBool) {
    if (op == ScalarOp::kAdd || op == ScalarOp::kMax) op = ScalarOp::kOr;
    if (op == ScalarOp::kMul || op == ScalarOp::kMin) op = ScalarOp::kAnd;
    if (op == ScalarOp::kSub) op = ScalarOp::kXor;
  }
  return x.pool().make({op, is_comparison(op) ? DType::kBool : x.dtype(), {x.id(), y.id(), -1}});
}

Expr fused_multiply_add(Expr a, const ExprOrNumber& b, const ExprOrNumber& c) {
  return a.pool().make({ScalarOp::kFma, a.dtype(), {a.id(), b.beside(a).id(), c.beside(a).id()}});
}

Expr select(Expr condition, const ExprOrNumber& a, const ExprOrNumber& b) {
  const Expr x = a.beside(b.expr), y = b.beside(a.expr);
  return x.pool().make({ScalarOp::kSelect, x.dtype(), {condition.id(), x.id(), y.id()}});
}

Expr convert(Expr a, DType dtype) { return unary(ScalarOp::kCast, a, dtype); }
Expr bitcast(Expr a, DType dtype) { return unary(ScalarOp::kBitcast, a, dtype); }
Expr both(Expr a, Expr b) { return a && b ? a & b : a ? a : b; }

DType storage_dtype(DType dtype) { return is_half(dtype) ? DType::kInt16 : real_dtype(dtype); }

Expr from_storage(Expr bits, DType dtype) {
  if (!is_half(dtype)) return bits;
  return unary(dtype == DType::kFloat16 ? ScalarOp::kFromFloat16 : ScalarOp::kFromBFloat16, bits, DType::kFloat32);
}

Expr to_storage(Expr value, DType dtype) {
  if (!is_half(dtype)) return value;
  return unary(dtype == DType::kFloat16 ? ScalarOp::kToFloat16 : ScalarOp::kToBFloat16, value, DType::kInt16);
}

}  // namespace piragua
