#include "ops/primitives/regions.h"

#include "ir/clone.h"
#include "ir/rewrite.h"
#include "ops/builder.h"

namespace piragua {

void require_condition(Value condition) {
  if (condition.dtype() != DType::kBool)
    fail(ErrorKind::kType, "the condition must be bool, not {}", condition.dtype());
  require_equal(condition.numel(), 1, "the condition must have one element");
}

Type stack_of(const Type& entry) { return {entry.dtype, entry.shape, std::nullopt, entry.stack_depth + 1}; }

void provide_forward_values(const Block& forward, Block& backward, const std::function<Value(Value)>& save) {
  erase_dead_operations(backward);
  Operation* first = backward.front();
  const Builder start(backward, first);
  ValueMap provided;
  std::function<Value(Value)> available;
  const auto repeat = [&](const Operation& op) {
    for (const Value operand : op.operands()) available(operand);
    clone_operation(op, backward, provided, first);
  };
  available = [&](Value value) {
    if (value.block() != &forward) return value;
    if (provided.contains(value)) return provided[value];
    if (value.definer() && value.definer()->has(kIndexMap | kSource)) {
      repeat(*value.definer());
      return provided[value];
    }
    return provided[value] = save(value);
  };

  // Sizes that were read from data come first, since fetching a value of such a size needs them.
  for (const Operation* op : forward.operations()) {
    if (op->has(kBindsSizes)) repeat(*op);
  }
  for (Operation* op : all_operations(backward)) {
    for (int i = 0; i < static_cast<int>(op->operands().size()); ++i) op->set_operand(i, available(op->operand(i)));
  }
}

}  // namespace piragua
