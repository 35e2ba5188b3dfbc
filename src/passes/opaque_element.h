#pragma once

#include <utility>
#include <vector>

#include "ops/element.h"

namespace piragua {

/// Runs a rule without following its operands, to see what it computes itself and where it reads them.
class OpaqueElement final : public Element {
 public:
  using Element::Element;

  Expr part_at(int operand, const Shape& position, Expr /*predicate*/, int /*part*/) override {
    reads.emplace_back(operand, position);
    return exprs.load(operand, 0, compute_dtype(real_dtype(op[operand].dtype())));
  }
  Expr check(Expr holds, Expr culprit, Fault /*fault*/) override { return exprs.check(0, holds, culprit); }

  /// Each is an operand and a position in it.
  std::vector<std::pair<int, Shape>> reads;
};

}  // namespace piragua
