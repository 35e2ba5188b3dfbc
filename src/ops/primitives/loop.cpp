// `while`, and its gradient: a second loop that takes the trips in reverse.
#include "ops/builder.h"
#include "ops/primitives/regions.h"

namespace piragua {
namespace {

Types infer_loop(const Call& op) {
  const Values& next = op.regions[0]->yielded();
  require(next.size() == op.operands.size(), "the body returns {} values for {}", next.size() - 1,
          op.operands.size() - 1);
  require_condition(op[0]);
  require_condition(next[0]);
  Types types;
  for (std::size_t i = 1; i < next.size(); ++i) {
    const Type &before = op.operands[i].type(), &after = next[i].type();
    require(before.dtype == after.dtype && before.stack_depth == after.stack_depth,
            "loop variable {} enters the body as {} and leaves it as {}", i - 1, before.dtype, after.dtype);
    require_same_shape(before.shape, after.shape, fmt::format("loop variable {} must keep its shape", i - 1));
    types.push_back(before.without_contents());
  }
  return types;
}

/// Makes a finished loop carry one more value, and returns the new result. `step` emits the next value.
Value add_carried(Operation& loop, const std::function<Value()>& initial, const std::function<Value(Value)>& step) {
  Block& body = loop.body();
  {
    const Builder before_loop(*loop.block(), &loop);
    loop.append_operand(initial());
  }
  const Type type = loop.operands().back().type().without_contents();
  const Builder end_of_body(body, body.back());
  body.back()->append_operand(step(body.add_argument(type)));
  return loop.add_result(type);
}

/// Pushes a value of the forward body on every trip, and pops it in the backward body, whose `initial` gains the stack.
Value save_each_trip(Operation& forward, Value value, Values& initial) {
  const Type type = stack_of(value.type());
  initial.push_back(add_carried(
      forward, [&] { return zeros_of(type); },
      [&](Value stack) {
        return emit("prim.stack_push", {stack, value});
      }));
  Block& backward = Builder::current().block();
  const Values popped = emit_all("prim.stack_pop", {backward.add_argument(type)});
  backward.back()->append_operand(popped[0]);
  return popped[1];
}

Results loop_gradient(const Backward& op) {
  Operation& loop = *op.operation;
  const Values inputs = inputs_of(loop), arguments = loop.body().arguments(), yielded = loop.body().yielded();

  // The backward loop carries the trips left, the gradient of each carried value, and the sum for each captured one.
  std::vector<std::size_t> positions;
  Values sources, outputs, initial(1);
  for (std::size_t i = 1; i < inputs.size(); ++i) {
    const bool is_carried = i < yielded.size();
    if (!is_inexact(inputs[i].dtype()) || !(is_carried || op.wanted[i])) continue;
    positions.push_back(i);
    sources.push_back(is_carried ? arguments[i - 1] : inputs[i]);
    initial.push_back(is_carried && op.cotangents[i - 1] ? op.cotangents[i - 1] : zeros_like(inputs[i]));
    if (is_carried) outputs.push_back(yielded[i]);
  }
  initial[0] = add_carried(
      loop, [] { return constant(0, DType::kInt64); }, [](Value trips) { return trips + 1; });

  Region body = std::make_unique<Block>(&Builder::current().block());
  {
    const Builder inside(*body);
    for (const Value value : initial) body->add_argument(value.type().without_contents());
    const Values carried = body->arguments();
    const Values arriving(carried.begin() + 1, carried.begin() + 1 + static_cast<std::ptrdiff_t>(outputs.size()));
    const Values gradients = op.pull_back(loop.body(), outputs, arriving, sources);
    Values next{carried[0] > 1, carried[0] - 1};
    for (std::size_t i = 0; i < gradients.size(); ++i) {
      if (i < outputs.size()) {
        next.push_back(gradients[i] ? gradients[i] : zeros_like(sources[i]));
      } else {
        next.push_back(gradients[i] ? add_gradients(carried[i + 1], gradients[i]) : carried[i + 1]);
      }
    }
    emit_all("yield", {next});
    provide_forward_values(loop.body(), *body, [&](Value value) { return save_each_trip(loop, value, initial); });
  }

  const Values results = Builder::current().emit(make_call("while", {initial[0] > 0, initial}), std::move(body));
  Values gradients(inputs.size());
  for (std::size_t i = 0; i < positions.size(); ++i) gradients[positions[i]] = results[i + 1];
  return gradients;
}

const OpFamily kFamily({
    {.name = "while",
     .signature = "Tensor condition, Tensor[] initial",
     .traits = kStructural | kKeepsHalves | kLoop,
     .infer = infer_loop,
     .vjp = loop_gradient},
});

}  // namespace
}  // namespace piragua
