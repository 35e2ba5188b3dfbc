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

class Hoister {
 public:
  explicit Hoister(const Block& program) : from_data_(symbols_bound_in(program)) {}

  void hoist_in(Block& block) {
    for (Operation* op : block.operations()) {
      for (const Region& region : op->regions()) hoist_in(*region);
      if (op->has(kLoop)) hoist_from(*op);
    }
  }

 private:
  void hoist_from(Operation& loop) {
    Block& body = loop.body();
    const SymbolSet local = symbols_bound_in(body);
    for (Operation* op : body.operations()) {
      if (op->has(kEffect)) note_check(*op);
      const bool is_invariant =
          std::ranges::none_of(op->operands(), [&](Value operand) { return operand.block() == &body; });
      if (!is_invariant || !is_safe_to_run_early(*op) || mentions(*op, local) || may_rely_on_check(*op)) continue;
      ValueMap twins;
      clone_operation(*op, *loop.block(), twins, &loop);
      for (const Value result : op->results()) result.replace_all_uses_with(twins.at(result));
      body.erase(*op);
    }
  }

  void note_check(const Operation& check) {
    for (const Attribute& attribute : check.attributes()) {
      const auto* sizes = std::get_if<Shape>(&attribute);
      if (!sizes) continue;
      for (const Size& size : *sizes) {
        size.for_each_variable([&](const Atom& symbol) {
          if (from_data_.contains(symbol.id)) checked_.insert(symbol.id);
        });
      }
    }
  }

  /// Ahead of the check, such an operation might read past the end of an operand.
  bool may_rely_on_check(const Operation& op) const {
    bool found = mentions(op, checked_);
    for (const Value operand : op.operands()) {
      for (const Size& size : operand.shape()) {
        size.for_each_variable([&](const Atom& symbol) { found |= checked_.contains(symbol.id); });
      }
    }
    return found;
  }

  SymbolSet from_data_;
  /// Those that any loop so far checks: a backward loop repeats its forward loop's operations, but not the checks.
  SymbolSet checked_;
};

}  // namespace

void hoist_loop_invariants(Block& block) { Hoister(block).hoist_in(block); }

}  // namespace piragua
