#include "exec/changed_inputs.h"

#include <algorithm>

#include "ops/op_def.h"
#include "passes/functionalise.h"

namespace piragua {

bool leaves_operands_alone(const Operation& op) {
  return rules_of(op).updates_nothing && rules_of(op).updates_nothing(Call(op));
}

Values changed_inputs(const Program& program) {
  Values changed;
  for (const Operation* op : program.block().operations()) {
    if (leaves_operands_alone(*op)) continue;
    for (const Value value : updated_values(*op)) {
      if (value.definer()->has(kInput) && std::ranges::find(changed, value) == changed.end()) changed.push_back(value);
    }
  }
  return changed;
}

}  // namespace piragua
