#include "autodiff/reverse.h"
#include "ir/rewrite.h"
#include "ops/builder.h"
#include "ops/vocabulary.h"
#include "passes/passes.h"

namespace piragua {
namespace {

/// What has run when `ancestors.back()` starts: the operations before each of the ancestors in its own block.
std::vector<Operation*> operations_before(const std::vector<Operation*>& ancestors) {
  std::vector<Operation*> earlier;
  for (const Operation* ancestor : ancestors) {
    for (Operation* op : ancestor->block()->operations()) {
      if (op == ancestor) break;
      earlier.push_back(op);
    }
  }
  return earlier;
}

void expand_in(Block& block, std::vector<Operation*>& ancestors, Symbols& symbols) {
  for (Operation* op : block.operations()) {
    ancestors.push_back(op);
    for (const Region& region : op->regions()) expand_in(*region, ancestors, symbols);
    if (op->has(kGradient)) {
      Builder builder(block, symbols, Builder::Inlining::kUnlessGradientRule, op);
      builder.stand_in_for(*op);
      const Call call(*op);
      const Values gradients = reverse_mode(
          operations_before(ancestors),
          {call.tensors("targets"), call.tensors("cotangents"), call.tensors("inputs"), call.tensors("blocked")});
      for (int i = 0; i < op->result_count(); ++i) {
        op->result(i).replace_all_uses_with(gradients[i] ? gradients[i] : zeros_like(op->result(i)));
      }
      block.erase(*op);
    }
    ancestors.pop_back();
  }
}

void use_saved_results(Block& block, Symbols& symbols) {
  for (Operation* op : block.operations()) {
    if (!op->has(kRecalls)) continue;
    const Value computed = op->operand(0), saved = op->operand(1);
    block.erase(*op);
    if (!computed.definer()) continue;
    const Builder builder(block, symbols, Builder::Inlining::kUnlessGradientRule, computed.definer());
    computed.replace_all_uses_with(reshape(saved, computed.shape()));
  }
}

}  // namespace

void expand_gradients(Program& program, Symbols& symbols) {
  std::vector<Operation*> ancestors;
  expand_in(program.block(), ancestors, symbols);
  use_saved_results(program.block(), symbols);
  erase_dead_operations(program.block());
}

}  // namespace piragua
