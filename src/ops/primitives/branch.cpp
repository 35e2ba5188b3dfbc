// `if`, and its gradient: another `if` on the same condition, so the side that is not taken adds nothing, not even NaN.
#include <array>

#include "ops/builder.h"
#include "ops/primitives/regions.h"

namespace piragua {
namespace {

Types infer_branch(const Call& op) {
  require_condition(op[0]);
  const Values &first = op.regions[0]->yielded(), &second = op.regions[1]->yielded();
  require(first.size() == second.size(), "one side gives {} values and the other {}", first.size(), second.size());
  Types types;
  for (std::size_t i = 0; i < first.size(); ++i) {
    Type type = first[i].type().without_contents();
    const Type& other = second[i].type();
    require(type.is_array() == other.is_array(), "result {} is a tensor array on only one side", i);
    require(type.dtype == other.dtype && (type.is_array() || type.rank() == other.rank()) &&
                type.stack_depth == other.stack_depth,
            "result {} is {}{} on one side and {}{} on the other", i, type.dtype, describe(type.shape), other.dtype,
            describe(other.shape));
    if (type.is_array()) type = joined_arrays(outside(type, *op.regions[0]), outside(other, *op.regions[1]));
    for (int axis = 0; !type.is_array() && axis < type.rank(); ++axis) {
      if (type.shape[axis] == other.shape[axis]) continue;
      ensure(Builder::current().symbols().is_declaration(), "the sides of a branch were not reconciled");
      type.shape[axis] = Builder::current().symbols().add();
    }
    types.push_back(std::move(type));
  }
  return types;
}

/// Makes a finished branch give a stack that holds `value` if that value's side was taken, and pops it.
Value save_if_taken(Operation& branch, Value value) {
  const Type type = stack_of(value.type());
  for (const Region& side : branch.regions()) {
    const Builder end_of_side(*side, side->back());
    const Value empty = zeros_of(type);
    side->back()->append_operand(side.get() == value.block() ? push(empty, value) : empty);
  }
  return pop(branch.add_result(type), value.type()).entry;
}

Results branch_gradient(const Backward& op) {
  Operation& branch = *op.operation;
  const Values inputs = inputs_of(branch);
  Values sources;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (op.wanted[i]) sources.push_back(inputs[i]);
  }
  std::array<Region, 2> sides;
  for (int side = 0; side < 2; ++side) {
    const Block& forward = *branch.regions()[side];
    Values outputs, cotangents;
    for (std::size_t i = 0; i < op.cotangents.size(); ++i) {
      if (!op.cotangents[i]) continue;
      outputs.push_back(forward.yielded()[i]);
      cotangents.push_back(op.cotangents[i]);
    }
    const Builder inside(*(sides[side] = std::make_unique<Block>(&Builder::current().block())));
    Values gradients = op.pull_back(forward, outputs, cotangents, sources);
    for (std::size_t i = 0; i < sources.size(); ++i) {
      if (!gradients[i]) gradients[i] = zeros_like(sources[i]);
    }
    emit_all("yield", {gradients});
    provide_forward_values(forward, *sides[side], false, [&](Value value) { return save_if_taken(branch, value); });
  }

  const Values results = emit_branch(op[0], std::move(sides[0]), std::move(sides[1]));
  Values gradients(inputs.size());
  for (std::size_t i = 0, next = 0; i < inputs.size(); ++i) {
    if (op.wanted[i]) gradients[i] = results[next++];
  }
  return gradients;
}

const OpFamily kFamily({
    {.name = "if",
     .signature = "Tensor condition",
     .traits = kStructural | kKeepsHalves | kBranch,
     .infer = infer_branch,
     .vjp = branch_gradient},
});

}  // namespace

Values emit_branch(Value condition, Region if_true, Region if_false) {
  const std::array<Block*, 2> sides = {if_true.get(), if_false.get()};
  const std::size_t count = std::min(if_true->yielded().size(), if_false->yielded().size());
  Symbols& symbols = Builder::current().symbols();

  // Each size that differs becomes a symbol, which the side that is taken sets before it writes its results.
  std::vector<Shape> shapes;
  std::array<Shape, 2> differing;
  Shape bound;
  for (std::size_t i = 0; i < count; ++i) {
    Shape& shape = shapes.emplace_back(if_true->yielded()[i].shape());
    const Shape& other = if_false->yielded()[i].shape();
    const bool is_tensor = !if_true->yielded()[i].type().is_container();
    for (std::size_t axis = 0; is_tensor && shape.size() == other.size() && axis < shape.size(); ++axis) {
      if (is_equal(shape[axis], other[axis])) continue;
      differing[0].push_back(shape[axis]);
      differing[1].push_back(other[axis]);
      shape[axis] = symbols.add();
      bound.insert(bound.end(), {shape[axis], symbols.add()});
    }
  }
  for (int side = 0; side < 2; ++side) {
    Operation& yield = *sides[side]->back();
    const Builder end_of_side(*sides[side], &yield);
    if (!bound.empty()) {
      yield.append_operand(sizes_value(differing[side]));
      emit_all("prim.read_sizes", {yield.operands().back(), bound});
    }
    for (int i = 0; i < static_cast<int>(count); ++i) {
      const Value given = yield.operand(i);
      if (!given.type().is_container() && given.shape().size() == shapes[i].size()) {
        yield.set_operand(i, reshape(given, shapes[i]));
      }
    }
  }

  Values results = Builder::current().emit(make_call("if", {condition}), std::move(if_true), std::move(if_false));
  if (!bound.empty()) {
    // Read again out here, where the backward pass of an enclosing loop or branch finds and repeats it.
    emit_all("prim.read_sizes", {results.back(), bound});
    results.pop_back();
  }
  return results;
}

Values emit_branch(Value condition, const std::function<Values()>& if_true, const std::function<Values()>& if_false) {
  const auto region_of = [](const std::function<Values()>& side) {
    Region region = std::make_unique<Block>(&Builder::current().block());
    const Builder inside(*region);
    emit_all("yield", {side()});
    return region;
  };
  Region first = region_of(if_true);
  return emit_branch(condition, std::move(first), region_of(if_false));
}

}  // namespace piragua
