#pragma once

#include <unordered_map>

#include "kernel/kernel.h"

namespace piragua {

class ExprPool;

/// A handle on a node while a kernel is built. A default one is null.
class Expr {
 public:
  Expr() = default;
  Expr(ExprPool& pool, int id) : pool_(&pool), id_(id) {}

  explicit operator bool() const { return pool_ != nullptr; }
  ExprPool& pool() const { return *pool_; }
  int id() const { return id_; }
  const Node& node() const;
  DType dtype() const { return node().dtype; }
  bool is_constant() const { return node().op == ScalarOp::kConstant; }
  /// The value of an integer constant or an index.
  std::optional<Size> as_size() const;

 private:
  ExprPool* pool_ = nullptr;
  int id_ = -1;
};

/// Builds nodes, sharing equal ones and folding what is known.
class ExprPool {
 public:
  Expr constant(const Scalar& value, DType dtype);
  Expr index(const Size& value, DType dtype = DType::kInt64);
  /// Whether `a < b`, folded if ranges decide it.
  Expr is_below(const Size& a, const Size& b);
  Expr load(int buffer, const Size& address, DType dtype, Expr predicate = {});
  Expr reduce(Combine combine, Expr term);
  Expr check(int fault, Expr holds, Expr culprit);
  Expr make(Node node);

  const std::vector<Node>& nodes() const { return nodes_; }

 private:
  struct NodeHash {
    std::size_t operator()(const Node& node) const;
  };
  Expr fold(const Node& node);
  Expr fold_sizes(const Node& node);

  std::vector<Node> nodes_;
  std::unordered_map<Node, int, NodeHash> ids_;
};

inline const Node& Expr::node() const { return pool_->nodes()[id_]; }

/// An operand that may be a number, which then takes the dtype of the others.
struct ExprOrNumber {
  ExprOrNumber(Expr value) : expr(value) {}
  ExprOrNumber(double value) : number(value) {}
  ExprOrNumber(int value) : number(value) {}
  ExprOrNumber(std::int64_t value) : number(value) {}
  Expr beside(Expr other) const { return expr ? expr : other.pool().constant(number, other.dtype()); }
  Expr expr;
  Scalar number;
};

Expr apply(ScalarOp op, Expr a);
Expr apply(ScalarOp op, const ExprOrNumber& a, const ExprOrNumber& b);
Expr fused_multiply_add(Expr a, const ExprOrNumber& b, const ExprOrNumber& c);
Expr select(Expr condition, const ExprOrNumber& a, const ExprOrNumber& b);
Expr convert(Expr a, DType dtype);
Expr bitcast(Expr a, DType dtype);
/// Both, where a null predicate is true.
Expr both(Expr a, Expr b);

/// Between the bits of a tensor's element in memory and its value; only halves differ.
Expr from_storage(Expr bits, DType dtype);
Expr to_storage(Expr value, DType dtype);
DType storage_dtype(DType dtype);

inline Expr operator+(const ExprOrNumber& a, const ExprOrNumber& b) { return apply(ScalarOp::kAdd, a, b); }
inline Expr operator-(const ExprOrNumber& a, const ExprOrNumber& b) { return apply(ScalarOp::kSub, a, b); }
inline Expr operator*(const ExprOrNumber& a, const ExprOrNumber& b) { return apply(ScalarOp::kMul, a, b); }
inline Expr operator/(const ExprOrNumber& a, const ExprOrNumber& b) { return apply(ScalarOp::kDiv, a, b); }
inline Expr operator&(const ExprOrNumber& a, const ExprOrNumber& b) { return apply(ScalarOp::kAnd, a, b); }
inline Expr operator|(const ExprOrNumber& a, const ExprOrNumber& b) { return apply(ScalarOp::kOr, a, b); }
inline Expr operator^(const ExprOrNumber& a, const ExprOrNumber& b) { return apply(ScalarOp::kXor, a, b); }
inline Expr operator<(const ExprOrNumber& a, const ExprOrNumber& b) { return apply(ScalarOp::kLess, a, b); }
inline Expr operator<=(const ExprOrNumber& a, const ExprOrNumber& b) { return apply(ScalarOp::kLessEqual, a, b); }
inline Expr operator<<(Expr a, int count) { return apply(ScalarOp::kShiftLeft, a, count); }
/// Fills with zeros.
inline Expr operator>>(Expr a, int count) { return apply(ScalarOp::kShiftRightLogical, a, count); }
inline Expr operator-(Expr a) { return apply(ScalarOp::kNeg, a); }
inline Expr operator~(Expr a) { return a ^ (a.dtype() == DType::kBool ? 1 : -1); }

/// How `rebuild` changes a kernel. Each part may be empty.
struct KernelEdit {
  /// Rewrites each extent, index and address.
  std::function<Size(const Size&)> size;
  /// Renumbers the buffer of a load or store, and the fault of a check.
  std::function<int(int)> buffer, fault;
  /// Makes a node, whose inputs are already in the new pool, in another way; null leaves it alone.
  std::function<Expr(ExprPool&, const Node&)> expand;
};

/// Copies the nodes that the stores need, in order.
Kernel rebuild(const Kernel& kernel, const KernelEdit& edit);

}  // namespace piragua
