// The gradient of `while`: a second loop that takes the trips in reverse.

#include <unordered_set>

#include "ops/builder.h"
#include "ops/collective.h"
#include "ops/primitives/regions.h"

namespace piragua {
namespace {

/// The values that a gradient reaches on some trip. The others are left out, since zero times infinity is not zero.
std::unordered_set<Value, ValueHash> reached_in(const Block& body, const Values& cotangents) {
  const Values arguments = body.arguments();
  Values pending;
  for (std::size_t i = 0; i < cotangents.size(); ++i) {
    if (cotangents[i]) pending.push_back(arguments[i]);
  }
  std::unordered_set<Value, ValueHash> reached;
  while (!pending.empty()) {
    const Value value = pending.back();
    pending.pop_back();
    if (!is_inexact(value.dtype()) || !reached.insert(value).second || value.block() != &body) continue;
    if (!value.definer()) {
      pending.push_back(body.yielded()[value.position() + 1]);
    } else if (rules_of(*value.definer()).vjp) {
      for (const Value input : inputs_of(*value.definer())) pending.push_back(input);
    }
  }
  return reached;
}

/// Pushes a value of the forward body on every trip, and pops it in the backward body, whose `initial` gains the stack.
Value save_each_trip(Operation& forward, Value value, Values& initial) {
  const Type type = stack_of(value.type());
  // An argument is pushed at once, so that it may be updated in place.
  Operation* before = value.definer() ? forward.body().back() : forward.body().front();
  initial.push_back(add_carried(
      forward, before, [&] { return Values{zeros_of(type)}; },
      [&](const Values& stack) { return Values{push(stack[0], value)}; })[0]);
  Block& backward = Builder::current().block();
  const auto [rest, entry] = pop(backward.add_argument(type), value.type());
  backward.back()->append_operand(rest);
  return entry;
}

/// What a trip yields is the next trip's argument. Where both were saved, the backward loop carries the one from the
/// other instead, and pruning drops its stack.
void save_variables_once(const Operation& forward, const ValueMap& fetched, Block& backward, Values& initial) {
  std::unordered_set<Value, ValueHash> replaced;
  for (const Value argument : forward.body().arguments()) {
    const Value next = forward.body().yielded()[argument.position() + 1];
    const bool are_both_saved = fetched.contains(argument) && fetched.contains(next) && next.definer();
    if (!are_both_saved || next.shape() != argument.shape() || !replaced.insert(next).second) continue;
    initial.push_back(forward.result(argument.position()));
    fetched.at(next).replace_all_uses_with(backward.add_argument(argument.type()));
    backward.back()->append_operand(fetched.at(argument));
  }
}

/// The backward loop carries the trips left, the gradient of each carried value, and the sum for each captured one.
Values reversed_loop(const Backward& op, const Values& sources, const Values& arriving) {
  Operation& loop = *op.operation;
  // Keeping to a budget runs trips again, which the other ranks would not.
  const bool exchanges = holds_collective(loop);
  require(!exchanges || !op.has("memory_budget"), "a loop that holds a collective cannot have a memory budget");
  if (op.has("site") && !exchanges) loop.set_attribute("saves", Scalar(true));
  Values outputs;
  for (std::size_t i = 0; i < arriving.size(); ++i) outputs.push_back(loop.body().yielded()[sources[i].position() + 1]);
  Values initial = add_carried(
      loop, loop.body().back(), [] { return Values{constant(0, DType::kInt64)}; },
      [](const Values& trips) { return Values{trips[0] + 1}; });
  for (std::size_t i = 0; i < sources.size(); ++i) {
    initial.push_back(i < arriving.size() ? arriving[i] : zeros_like(sources[i]));
  }

  Region body = std::make_unique<Block>(&Builder::current().block());
  {
    const Builder inside(*body);
    for (const Value value : initial) body->add_argument(value.type().without_contents());
    const Values carried = body->arguments();
    const Values cotangents(carried.begin() + 1, carried.begin() + 1 + std::ssize(outputs));
    const Values gradients = op.pull_back(loop.body(), outputs, cotangents, sources);
    Values next{carried[0] > 1, carried[0] - 1};
    for (std::size_t i = 0; i < gradients.size(); ++i) {
      if (i < outputs.size()) {
        next.push_back(gradients[i] ? gradients[i] : zeros_like(sources[i]));
      } else {
        next.push_back(gradients[i] ? add_gradients(carried[i + 1], gradients[i]) : carried[i + 1]);
      }
    }
    emit_all("yield", {next});
    ValueMap fetched;
    provide_forward_values(loop.body(), *body, true,
                           [&](Value value) { return fetched[value] = save_each_trip(loop, value, initial); });
    save_variables_once(loop, fetched, *body, initial);
  }
  const Values results = Builder::current().emit(make_call("while", {initial[0] > 0, initial}), std::move(body));
  return {results.begin() + 1, results.begin() + 1 + std::ssize(sources)};
}

}  // namespace

Results loop_gradient(const Backward& op) {
  const Block& body = op.operation->body();
  const Values inputs = inputs_of(*op.operation), arguments = body.arguments();
  const std::unordered_set<Value, ValueHash> reached = reached_in(body, op.cotangents);
  std::vector<std::size_t> positions;
  Values sources, arriving;
  for (std::size_t i = 1; i < inputs.size(); ++i) {
    const bool is_carried = i <= arguments.size();
    const Value source = is_carried ? arguments[i - 1] : inputs[i];
    if (!reached.contains(source) || !(is_carried || op.wanted[i])) continue;
    positions.push_back(i);
    sources.push_back(source);
    if (is_carried) arriving.push_back(op.cotangents[i - 1] ? op.cotangents[i - 1] : zeros_like(inputs[i]));
  }

  const std::int64_t trips_that_fit = op.has("site") ? Builder::current().symbols().outcome(op.integer("site")) : 0;
  const Values found = trips_that_fit > 0 ? checkpointed_gradient(op, positions, arriving, trips_that_fit)
                                          : reversed_loop(op, sources, arriving);
  Values gradients(inputs.size());
  for (std::size_t i = 0; i < positions.size(); ++i) gradients[positions[i]] = found[i];
  return gradients;
}

}  // namespace piragua
