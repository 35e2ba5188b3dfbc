// `while`.
#include "ops/builder.h"
#include "ops/primitives/regions.h"
#include "ops/size_checks.h"
#include "runtime/memory_limit.h"

namespace piragua {
namespace {

/// In a user's program a variable may change its shape, which `specialise` sorts out. As in Paddle, sizes that change
/// are declared unknown, and a rank that changes is declared as it starts.
Type declared_result(Type before, const Type& after) {
  for (int axis = 0; before.rank() == after.rank() && axis < before.rank(); ++axis) {
    if (before.shape[axis] != after.shape[axis]) before.shape[axis] = Builder::current().symbols().add();
  }
  return before;
}

Types infer_loop(const Call& op) {
  const Block& body = *op.regions[0];
  const Values& next = body.yielded();
  require(next.size() == op.operands.size(), "the body returns {} values for {}", next.size() - 1,
          op.operands.size() - 1);
  require(!op.has("memory_budget") || op.integer("memory_budget") > 0, "the memory budget must be positive");
  require_condition(op[0]);
  require_condition(next[0]);
  Types types;
  for (std::size_t i = 1; i < next.size(); ++i) {
    const Type before = op.operands[i].type().without_contents(), &after = next[i].type();
    require(before.dtype == after.dtype, "loop variable {} enters the body as {} and leaves it as {}", i - 1,
            before.dtype, after.dtype);
    require(before.stack_depth == after.stack_depth && before.is_array() == after.is_array(),
            "loop variable {} is a tensor array on only one side of the body", i - 1);
    if (before.is_array()) {
      types.push_back(joined_arrays(before, outside(after, body)));
    } else if (Builder::current().symbols().is_declaration()) {
      types.push_back(declared_result(before, after));
    } else {
      require_same_shape(before.shape, after.shape, fmt::format("loop variable {} must keep its shape", i - 1));
      types.push_back(before);
    }
  }
  return types;
}

const OpFamily kFamily({
    // A user's loop gets a `site` for the guess that what it `saves` for backward fits its budget.
    {.name = "while",
     .signature = "Tensor condition, Tensor[] initial, int memory_budget = none, int site = none, "
                  "bool saves = none",
     .traits = kStructural | kKeepsHalves | kLoop,
     .infer = infer_loop,
     .vjp = loop_gradient},
});

}  // namespace

std::int64_t memory_budget_of(const Call& loop) {
  // The default leaves room for the rest of the program, and for other loops.
  return loop.has("memory_budget") ? loop.integer("memory_budget") : usable_memory() / 4;
}

Values emit_loop(Value condition, const Values& initial, const std::function<Values(const Values&)>& trip) {
  Region body = std::make_unique<Block>(&Builder::current().block());
  {
    const Builder inside(*body);
    for (const Value value : initial) body->add_argument(value.type().without_contents());
    emit_all("yield", {trip(body->arguments())});
  }
  return Builder::current().emit(make_call("while", {condition, initial}), std::move(body));
}

Values add_carried(Operation& loop, Operation* before, const std::function<Values()>& initial,
                   const std::function<Values(const Values&)>& step) {
  Block& body = loop.body();
  Values arguments, results;
  {
    const Builder before_loop(*loop.block(), &loop);
    for (const Value value : initial()) {
      loop.append_operand(value);
      arguments.push_back(body.add_argument(value.type().without_contents()));
      results.push_back(loop.add_result(value.type().without_contents()));
    }
  }
  const Builder inside(body, before);
  for (const Value next : step(arguments)) body.back()->append_operand(next);
  return results;
}

}  // namespace piragua
