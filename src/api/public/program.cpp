#include "api/public/state.h"
#include "ir/text.h"
#include "runtime/call_stack.h"

namespace piragua::v1 {
namespace {

Values values_in(const ProgramPointer& owner, const Tensors& tensors) {
  Values values;
  for (const Tensor& tensor : tensors) values.push_back(value_in(owner, tensor));
  return values;
}

Tensors wrap_values(const ProgramPointer& owner, const Values& values) {
  Tensors tensors;
  for (const Value value : values) tensors.push_back(wrap(owner, value));
  return tensors;
}

Value declare(StaticProgram& program, const char* op, const std::string& name, const Shape& shape, DType dtype) {
  require(!name.empty(), "an input or a parameter needs a name");
  require(!program.find(name), "the program already has a tensor named '{}'", name);
  return program.emit(make_call(op, {name, shape, internal(dtype)}), {})[0];
}

}  // namespace

Value value_in(const ProgramPointer& owner, const Tensor& tensor) {
  const Tensor::State& state = Tensor::State::of(tensor);
  if (!state.eager) {
    require(state.owner->scope == owner->scope, "a tensor of another program is used in this one");
    return state.value;
  }
  return owner->program->emit_constant(state.eager->array, {});
}

Tensor add_parameter(const ProgramPointer& owner, const std::string& name, const Tensor& initial) {
  Array contents = eager(initial)->array.copy();
  require(!owner->scope->find(name), "the program already has a tensor named '{}'", name);
  const Value value = declare(*owner->program, "parameter", name, initial.shape(), initial.dtype());
  owner->scope->set(name, std::move(contents));
  return wrap(owner, value);
}

Tensors add_gradients(const ProgramPointer& owner, const Tensors& targets, const Tensors& inputs) {
  const Values own_targets = values_in(owner, targets), own_inputs = values_in(owner, inputs);
  return wrap_values(owner, owner->program->gradients(own_targets, Values(targets.size()), own_inputs, {}, {}));
}

Program::Program() : state_(std::make_shared<State>()) {}

Program::Program(std::shared_ptr<State> state) : state_(std::move(state)) {}

Tensor Program::input(const std::string& name, const Shape& shape, DType dtype) {
  return guarded([&] { return wrap(state_, declare(*state_->program, "data", name, shape, dtype)); });
}

Tensor Program::parameter(const std::string& name, const Tensor& initial) {
  return guarded([&] { return add_parameter(state_, name, initial); });
}

Tensor Program::read(const std::string& parameter) const {
  return guarded([&] {
    const std::optional<Array> found = state_->scope->find(parameter);
    if (!found) fail(ErrorKind::kKey, "the program has no parameter named '{}'", parameter);
    return wrap(make_tensor(found->copy()));
  });
}

Tensors Program::while_loop(const std::function<Tensor(const Tensors&)>& condition,
                            const std::function<Tensors(const Tensors&)>& body, const Tensors& variables) {
  return guarded([&] {
    const Values initial = values_in(state_, variables);
    const auto trace = [&](const Values& arguments) {
      Values next = values_in(state_, body(wrap_values(state_, arguments)));
      require(next.size() == initial.size(), "while_loop: the body returns {} tensors for {} variables", next.size(),
              initial.size());
      const Value goes_on = value_in(state_, condition(wrap_values(state_, next)));
      next.insert(next.begin(), goes_on);
      return next;
    };
    const Value starts = value_in(state_, condition(wrap_values(state_, initial)));
    return wrap_values(state_, state_->program->while_loop(starts, initial, trace, std::nullopt, {}));
  });
}

Tensors Program::cond(const Tensor& condition, const std::function<Tensors()>& if_true,
                      const std::function<Tensors()>& if_false) {
  return guarded([&] {
    std::array<Values, 2> sides;
    const auto trace = [&](bool side) { sides[side ? 0 : 1] = values_in(state_, side ? if_true() : if_false()); };
    const auto results = [&](bool side) {
      require(sides[0].size() == sides[1].size(), "cond: one side returns {} tensors and the other {}", sides[0].size(),
              sides[1].size());
      return sides[side ? 0 : 1];
    };
    return wrap_values(state_, state_->program->branch(value_in(state_, condition), trace, results, {}));
  });
}

Tensors Program::gradients(const Tensors& targets, const Tensors& inputs) {
  return guarded([&] { return add_gradients(state_, targets, inputs); });
}

Tensors Program::run(const Feeds& feeds, const Tensors& fetches) {
  return guarded([&] {
    const StaticProgram& program = *state_->program;
    Values values;
    for (const Tensor& fetch : fetches) {
      const Tensor::State& state = Tensor::State::of(fetch);
      const bool is_related = state.owner && state.owner->scope == state_->scope;
      values.push_back(is_related ? program.find_twin(state.value) : Value());
      require(static_cast<bool>(values.back()),
              "fetch {} is no tensor of this program, or is inside one of its loops or branches", values.size() - 1);
    }
    for (const auto& [name, tensor] : feeds) {
      const Value input = program.find(name);
      if (!input || input.marks().persistable) fail(ErrorKind::kKey, "the program has no input named '{}'", name);
    }
    const auto prepared = state_->executor.prepare(program.program(), program.revision(), values);
    Function::Results fetched = prepared->run(arrays_of(feeds), *state_->scope);
    Tensors results;
    for (Array& array : fetched.tensors) results.push_back(wrap(make_tensor(std::move(array))));
    return results;
  });
}

Program Program::for_test() const {
  return guarded([&] {
    return Program(std::make_shared<State>(State{state_->program->clone(true), state_->scope, Executor()}));
  });
}

std::string Program::to_string() const {
  return result_with_deep_stack([&] { return to_text(state_->program->program().block()); });
}

}  // namespace piragua::v1
