#include "exec/changed_inputs.h"

#include <algorithm>
#include <unordered_set>

#include "ops/op_def.h"
#include "passes/functionalise.h"

namespace piragua {

bool leaves_operands_alone(const Operation& op) {
  return rules_of(op).updates_nothing && rules_of(op).updates_nothing(Call(op));
}

Values changed_inputs(const Program& program) {
  Values changed;
  const auto note = [&](Value value) {
    if (value.definer()->has(kInput) && std::ranges::find(changed, value) == changed.end()) changed.push_back(value);
  };
  std::unordered_set<std::string> overwritten;
  for (const Operation* op : program.block().operations()) {
    if (op->has(kScopeWrite)) overwritten.insert(Call(*op).text("name"));
    if (!leaves_operands_alone(*op)) std::ranges::for_each(updated_values(*op), note);
  }
  for (const Operation* op : program.block().operations()) {
    if (op->has(kInput) && overwritten.contains(op->result().marks().name)) note(op->result());
  }
  return changed;
}

}  // namespace piragua
