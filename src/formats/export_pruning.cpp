#include <algorithm>
#include <set>

#include "formats/export_parts.h"
#include "ir/clone.h"
#include "ir/rewrite.h"
#include "ops/builder.h"
#include "ops/collective.h"
#include "passes/functionalise.h"
#include "passes/passes.h"

namespace piragua::exporting {
namespace {

/// Without the optimizer, and with a feed in place of each input, which may be any value.
Program forward_part(const Program& program, const saved::Interface& interface, ValueMap& map) {
  Program forward;
  ValueMap feeds;
  std::set<std::string> names;
  for (const auto& [name, value] : interface.inputs) {
    require(!name.empty() && names.insert(name).second && !feeds.contains(value),
            "each input of a model needs a name of its own, but '{}' is empty or given twice", name);
    require(!value.type().is_container(), "the input '{}' is a tensor array, and a model takes only tensors", name);
    const Call feed = make_call("data", {name, Shape(), value.dtype()});
    const Types types = {value.type().without_contents()};
    feeds[value] =
        forward.block().insert(std::make_unique<Operation>(*feed.def, Values(), feed.attributes, types)).result();
    feeds[value].marks() = {.name = name, .stop_gradient = value.marks().stop_gradient};
  }
  map = feeds;
  for (const Operation* op : program.block().operations()) {
    const Values inputs = inputs_of(*op);
    if (op->has(kInput) ? feeds.contains(op->result()) : op->role == Role::kOptimize) continue;
    if (!std::all_of(inputs.begin(), inputs.end(), [&](Value input) { return map.contains(input); })) continue;
    clone_operation(*op, forward.block(), map);
    for (const Value result : op->results()) {
      if (feeds.contains(result)) map[result] = feeds[result];
    }
  }
  return forward;
}

/// Paddle keeps the state of its generator to itself.
void drop_random_keys(const Block& block) {
  for (Operation* op : all_operations(block)) {
    if (!op->has(kRandom) || op->attribute("state").index() == 0) continue;
    Call call(*op);
    call.set_literal("state", Scalar(0));
    Operation& keyless = op->block()->insert(
        std::make_unique<Operation>(op->info(), call.operands, call.attributes, types_of(op->results())), op);
    keyless.location = op->location;
    for (const Value result : op->results()) result.replace_all_uses_with(keyless.result(result.position()));
    op->block()->erase(*op);
  }
}

/// A copy that yields only some of the results.
Program giving(const Program& whole, const std::vector<int>& positions) {
  ValueMap map;
  Program part = clone_program(whole, map);
  Values results;
  for (const int position : positions) results.push_back(part.block().yielded()[position]);
  part.block().erase(*part.block().back());
  const Call yield = make_call("yield", {results});
  part.block().insert(std::make_unique<Operation>(*yield.def, yield.operands, yield.attributes, Types()));
  // A model runs alone, so it leaves out the collectives of training that its results do not need.
  const std::vector<Operation*> operations = part.block().operations();
  for (auto op = operations.rbegin(); op != operations.rend(); ++op) {
    if ((*op)->is_unused() && (is_collective((*op)->info()) || !must_run(**op))) part.block().erase(**op);
  }
  prune_regions(part);
  erase_dead_operations(part.block());
  return part;
}

}  // namespace

Needed needed_part(const Program& program, const saved::Interface& interface) {
  ValueMap map;
  const Program forward = forward_part(program, interface, map);
  Values outputs;
  std::vector<int> positions;
  for (const auto& [name, value] : interface.outputs) {
    require(map.contains(value), "the output '{}' is not a value of the program's forward part", name);
    require(!value.type().is_container(), "the output '{}' is a tensor array; stack its elements first", name);
    positions.push_back(static_cast<int>(outputs.size()));
    outputs.push_back(map.at(value));
  }
  const Functional whole = functionalise(forward, outputs);
  drop_random_keys(whole.program.block());

  Needed needed;
  for (const Functional::Input& input : whole.inputs) needed.inputs.push_back({input.name, input.is_persistable});
  for (const Operation* op : forward.block().operations()) {
    if (!op->has(kInput) || op->result().marks().stop_gradient) continue;
    for (Needed::Input& input : needed.inputs) input.stop_gradient &= input.name != op->result().marks().name;
  }
  // A change to the scope matters if the next run reads it, and that may in turn need more of the scope.
  for (std::size_t known = SIZE_MAX; known != positions.size();) {
    known = positions.size();
    needed.program = giving(whole.program, positions);
    const Values arguments = needed.program.block().arguments();
    for (std::size_t i = 0; i < needed.inputs.size(); ++i) {
      Needed::Input& input = needed.inputs[i];
      if (arguments[i].uses().empty() || input.update >= 0) continue;
      require(input.is_persistable || i < interface.inputs.size(),
              "the outputs need the feed '{}', which is not among the model's inputs", input.name);
      const auto write = std::find(whole.scope_writes.begin(), whole.scope_writes.end(), input.name);
      if (!input.is_persistable || write == whole.scope_writes.end()) continue;
      input.update = static_cast<int>(positions.size());
      positions.push_back(static_cast<int>(std::ssize(outputs) + (write - whole.scope_writes.begin())));
    }
  }
  return needed;
}

}  // namespace piragua::exporting
