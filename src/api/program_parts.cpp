// Cutting a part out of a user's program, and putting one program into another.
#include <algorithm>
#include <map>
#include <unordered_set>

#include "api/static_program.h"
#include "api/tensor.h"
#include "ir/clone.h"
#include "passes/functionalise.h"
#include "runtime/call_stack.h"

namespace piragua {
namespace {

using ValueSet = std::unordered_set<Value, ValueHash>;

/// In their order. An op that trains is among them only if an output needs one of its results.
std::vector<const Operation*> needed_operations(const Block& block, const ValueSet& given, const Values& outputs,
                                                bool keeps_forward) {
  ValueSet needed(outputs.begin(), outputs.end());
  const auto any_needed = [&](const Values& values) {
    return std::ranges::any_of(values, [&](Value value) { return needed.contains(value); });
  };
  const std::vector<Operation*> operations = block.operations();
  std::vector<const Operation*> kept;
  for (auto op = operations.rbegin(); op != operations.rend(); ++op) {
    Values results = (*op)->results();
    const bool is_replaced = std::erase_if(results, [&](Value value) { return given.contains(value); }) > 0;
    const bool is_forward = (*op)->role == Role::kForward && !is_replaced && !(*op)->has(kInput);
    if (!any_needed(results) && !(is_forward && (keeps_forward || any_needed(updated_values(**op))))) continue;
    kept.push_back(*op);
    for (const Value input : inputs_of(**op)) needed.insert(input);
  }
  std::reverse(kept.begin(), kept.end());
  return kept;
}

/// Its regions may nest more deeply than this thread's stack allows.
Operation& copy_into(Block& block, const Operation& op, ValueMap& map) {
  const auto copy = [&] { return &clone_operation(op, block, map); };
  return *(op.regions().empty() ? copy() : result_with_deep_stack(copy));
}

/// The results of an op, and all that its regions define.
Values defined_by(const Operation& op) {
  Values defined = op.results();
  for (const Region& region : op.regions()) {
    for (const Value argument : region->arguments()) defined.push_back(argument);
    for (const Operation* inner : region->operations()) {
      for (const Value value : defined_by(*inner)) defined.push_back(value);
    }
  }
  return defined;
}

void mark_gradients(const Operation& op) {
  const bool is_differentiable = is_grad_enabled() && std::ranges::any_of(inputs_of(op), [](Value input) {
                                   return !input.marks().stop_gradient && is_inexact(input.dtype());
                                 });
  for (const Value result : op.results()) {
    ValueMarks& marks = result.marks();
    marks.cuts_gradient |= !is_grad_enabled();
    marks.stop_gradient = marks.cuts_gradient || !is_differentiable || !is_inexact(result.dtype());
  }
  for (const Value value : updated_values(op)) {
    const bool is_input = value.definer() && value.definer()->has(kInput);
    if (is_differentiable && is_inexact(value.dtype()) && !is_input) value.marks().stop_gradient = false;
  }
}

}  // namespace

std::shared_ptr<StaticProgram> StaticProgram::filled_by(const std::function<void(Program&, Symbols&)>& fill) {
  auto made = std::make_shared<StaticProgram>();
  fill(made->program_, made->symbols_);
  made->identify_all();
  return made;
}

std::shared_ptr<StaticProgram> StaticProgram::extract(const Values& inputs, const Values& outputs,
                                                      bool keeps_forward) const {
  auto part = std::make_shared<StaticProgram>();
  part->symbols_.reserve(symbols_.count());
  ValueMap fed, map;
  for (const Value input : inputs) {
    ValueMarks marks = input.marks();
    if (marks.name.empty()) marks.name = fmt::format("feed_name_{}", fed.size());
    require(!part->find(marks.name), "two inputs are named '{}'", marks.name);
    marks.persistable = false;
    Ints sizes;
    for (const Size& size : input.shape()) sizes.push_back(size.is_constant() ? size.constant() : -1);
    fed[input] = part->emit_input(make_call("data", {marks.name, sizes, input.dtype()}), {})[0];
    fed[input].marks() = marks;
  }
  const ValueSet given(inputs.begin(), inputs.end());
  map = fed;
  for (const Operation* op : needed_operations(program_.block(), given, outputs, keeps_forward)) {
    if (op->has(kInput)) {
      require(op->result().marks().persistable, "the outputs depend on '{}', which is not among the inputs",
              op->result().marks().name);
    }
    copy_into(part->program_.block(), *op, map);
    for (const Value result : op->results()) {
      if (given.contains(result)) std::exchange(map[result], fed[result]).marks() = {};
    }
  }
  for (Operation* op : all_operations(part->program_.block())) {
    if (op->has(kHasTestMode)) op->set_attribute("is_test", Scalar(true));
  }
  part->identify_all();
  return part;
}

Values StaticProgram::splice(const StaticProgram& source, ValueMap bound, Values outputs) {
  for (auto& entry : bound) entry.second = adopt(entry.second);
  std::map<int, Size> renamed;
  for (int id = 0; id < source.symbols_.count(); ++id) renamed[id] = symbols_.add();
  const auto rename = [&](Shape& sizes) {
    for (Size& size : sizes) size = substitute_symbols(size, renamed);
  };
  const std::vector<Operation*> operations = source.program_.block().operations();
  for (const Operation* op : operations) {
    if (!op->has(kInput) || bound.contains(op->result())) continue;
    fail(ErrorKind::kValue, "nothing stands for the input '{}'", op->result().marks().name);
  }
  for (const Operation* op : operations) {
    if (op->has(kInput)) continue;
    Operation& copy = copy_into(open_block(), *op, bound);
    if (copy.role == Role::kForward) copy.role = role;
    for (const Value value : defined_by(copy)) {
      value.marks() = {.stop_gradient = value.marks().stop_gradient, .cuts_gradient = value.marks().cuts_gradient};
      identify(value);
      Type& type = value.data()->type;
      rename(type.shape);
      if (type.contents) rename(*type.contents);
    }
    mark_gradients(copy);
  }
  for (Value& output : outputs) output = bound.at(output);
  touch();
  return outputs;
}

}  // namespace piragua
