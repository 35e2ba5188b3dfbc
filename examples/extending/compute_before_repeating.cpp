// A new pass. It asks about traits and rules, so it also serves ops that are added later.
#include "compute_before_repeating.h"

#include "ir/rewrite.h"
#include "ops/builder.h"

namespace piragua {
namespace {

bool is_function_of_one_element(const Operation& op) {
  return op.operands().size() == 1 && rules_of(op).scalar_op != ScalarOp::kConstant;
}

bool repeats_elements(const Operation* op) {
  return op && op->has(kIndexMap) && rules_of(*op).rereads && rules_of(*op).rereads(Call(*op));
}

}  // namespace

void compute_before_repeating(Program& program, Symbols& symbols) {
  rewrite(program.block(), [&](Operation& op) -> Values {
    if (!is_function_of_one_element(op) || !repeats_elements(op.operand(0).definer())) return {};
    Builder builder(*op.block(), symbols, Builder::Inlining::kAll, &op);
    builder.stand_in_for(op);
    Call function(op), map(*op.operand(0).definer());
    function.operands[0] = map[0];
    map.operands[0] = builder.emit(function)[0];
    return builder.emit(map);
  });
}

}  // namespace piragua
