#include <algorithm>

#include "ir/clone.h"
#include "ops/primitives/regions.h"
#include "passes/inlining.h"
#include "passes/passes.h"

namespace piragua {
namespace {

bool is_safe_to_run_early(const Operation& op) {
  if (!op.regions().empty() || op.has(kStructural | kEffect)) return false;
  return rules_of(op).element ? !can_fault(op) : op.operands().empty();
}

void hoist_from(Operation& loop) {
  Block& body = loop.body();
  const SymbolSet local = symbols_bound_in(body);
  for (Operation* op : body.operations()) {
    const Values& operands = op->operands();
    const bool is_invariant =
        std::none_of(operands.begin(), operands.end(), [&](Value operand) { return operand.block() == &body; });
    if (!is_invariant || !is_safe_to_run_early(*op) || mentions(*op, local)) continue;
    ValueMap twins;
    clone_operation(*op, *loop.block(), twins, &loop);
    for (const Value result : op->results()) result.replace_all_uses_with(twins.at(result));
    body.erase(*op);
  }
}

}  // namespace

void hoist_loop_invariants(Block& block) {
  for (Operation* op : block.operations()) {
    for (const Region& region : op->regions()) hoist_loop_invariants(*region);
    if (op->has(kLoop)) hoist_from(*op);
  }
}

}  // namespace piragua
