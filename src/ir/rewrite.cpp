#include "ir/rewrite.h"

#include <algorithm>

#include "base/error.h"

namespace piragua {
namespace {

bool sweep(Block& block, const Pattern& pattern) {
  bool changed = false;
  for (Operation* op : block.operations()) {
    for (const Region& region : op->regions()) changed |= sweep(*region, pattern);
    const Values replacements = pattern(*op);
    if (replacements.empty()) continue;
    for (int i = 0; i < op->result_count(); ++i) op->result(i).replace_all_uses_with(replacements.at(i));
    block.erase(*op);
    changed = true;
  }
  return changed;
}

}  // namespace

bool rewrite(Block& block, const Pattern& pattern) {
  constexpr int kMostSweeps = 100;
  int sweeps = 0;
  for (; sweep(block, pattern); ++sweeps) {
    ensure(sweeps < kMostSweeps, "rewriting does not settle");
    erase_dead_operations(block);
  }
  return sweeps > 0;
}

bool must_run(const Operation& op) {
  if (op.has(kEffect | kTerminator | kBindsSizes | kScopeWrite | kRecalls)) return true;
  return std::any_of(op.regions().begin(), op.regions().end(), [](const Region& region) {
    const std::vector<Operation*> inner = all_operations(*region);
    return std::any_of(inner.begin(), inner.end(), [](const Operation* each) { return each->has(kEffect); });
  });
}

void erase_dead_operations(Block& block) {
  std::vector<Operation*> operations = block.operations();
  std::reverse(operations.begin(), operations.end());
  for (Operation* op : operations) {
    if (op->is_unused() && !must_run(*op)) {
      block.erase(*op);
    } else {
      for (const Region& region : op->regions()) erase_dead_operations(*region);
    }
  }
}

}  // namespace piragua
