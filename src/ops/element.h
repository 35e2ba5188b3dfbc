#pragma once

#include "kernel/expr.h"
#include "ops/call.h"

namespace piragua {

/// What a primitive's `element` rule works with: the op, an index into its result, and a way to read its operands.
/// Halves are float32 here, and rounding the result is the caller's business.
class Element {
 public:
  Element(const Call& op, const Type& type, const Shape& index, ExprPool& exprs)
      : op(op), type(type), index(index), exprs(exprs) {}
  Element(const Element&) = delete;
  Element& operator=(const Element&) = delete;
  virtual ~Element() = default;

  /// An operand's element. Where `predicate` is false, the index may be out of range and the value is arbitrary.
  /// Of a complex operand, this is the same part as is wanted of the result.
  Expr at(int operand, const Shape& position, Expr predicate = {}) {
    return part_at(operand, position, predicate, part);
  }
  virtual Expr part_at(int operand, const Shape& position, Expr predicate, int which_part) = 0;
  /// An operand's element at the result's own index.
  Expr operator[](int operand) { return at(operand, index); }
  /// Raises `fault` at run time where `holds` is false, provided that the returned value is used. That is `holds`.
  virtual Expr check(Expr holds, Expr culprit, Fault fault) = 0;

  const Call& op;
  const Type& type;
  const Shape& index;
  ExprPool& exprs;
  /// Which part of a complex result is wanted: 0 for the real one, 1 for the imaginary one.
  int part = 0;
  /// A `destination` rule sets this to where the write may happen.
  Expr valid;
};

}  // namespace piragua
