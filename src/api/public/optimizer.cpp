#include <piragua/optimizer.h>

#include <algorithm>
#include <unordered_set>

#include "api/public/state.h"

namespace piragua::v1 {

struct Optimizer::State {
  State(Tensors given, Operand rate) : parameters(std::move(given)), learning_rate(std::move(rate)) {
    require(!parameters.empty(), "an optimizer needs parameters");
    owner = Tensor::State::of(parameters[0]).owner;
    std::unordered_set<const void*> seen;
    for (std::size_t i = 0; i < parameters.size(); ++i) {
      const Tensor::State& state = Tensor::State::of(parameters[i]);
      require(state.owner == owner, "an optimizer's parameters must all be eager, or all be of one program");
      require(owner ? state.value.marks().persistable : !state.eager->node,
              "tensor {} is no parameter, but an input or the result of an op", i);
      require(is_float(internal(parameters[i].dtype())), "parameter {} is not made of floats", i);
      require(seen.insert(owner ? static_cast<const void*>(state.value.data()) : state.eager.get()).second,
              "parameter {} was given twice", i);
    }
  }

  /// A tensor that lasts from step to step. Halves keep theirs in float32.
  Tensor accumulator(const Tensor& parameter, const char* suffix, const Shape& shape, double first) const {
    Tensor initial = op("full", {shape, first, published(compute_dtype(internal(parameter.dtype())))});
    if (!owner) return initial;
    std::string name = Tensor::State::of(parameter).value.marks().name + suffix;
    while (owner->scope->find(name)) name += '_';
    return add_parameter(owner, name, initial).set_stop_gradient(true);
  }

  Tensors parameters;
  Operand learning_rate;
  ProgramPointer owner;
  std::function<void(const State& state, std::size_t parameter, const Tensor& gradient)> update;
};

Optimizer::Optimizer(std::shared_ptr<State> state) : state_(std::move(state)) {}

Optimizer Optimizer::sgd(const Tensors& parameters, const Operand& learning_rate) {
  return guarded([&] {
    auto state = std::make_shared<State>(parameters, learning_rate);
    state->update = [](const State& self, std::size_t i, const Tensor& gradient) {
      op("sgd_", {self.parameters[i], self.learning_rate, gradient});
    };
    return Optimizer(std::move(state));
  });
}

Optimizer Optimizer::adamw(const Tensors& parameters, const Operand& learning_rate, const AdamWOptions& options) {
  return guarded([&] {
    require(options.beta1 >= 0 && options.beta1 < 1 && options.beta2 >= 0 && options.beta2 < 1,
            "AdamW's betas must lie in [0, 1), not {} and {}", options.beta1, options.beta2);
    require(options.epsilon >= 0 && options.weight_decay >= 0, "AdamW's epsilon and weight decay cannot be negative");
    auto state = std::make_shared<State>(parameters, learning_rate);
    struct Accumulators {
      Tensor moment1, moment2, power1, power2;
    };
    std::vector<Accumulators> all;
    for (const Tensor& parameter : parameters) {
      all.push_back({state->accumulator(parameter, "_moment1", parameter.shape(), 0),
                     state->accumulator(parameter, "_moment2", parameter.shape(), 0),
                     state->accumulator(parameter, "_beta1_pow", {1}, options.beta1),
                     state->accumulator(parameter, "_beta2_pow", {1}, options.beta2)});
    }
    state->update = [all = std::move(all), options](const State& self, std::size_t i, const Tensor& gradient) {
      const Argument none;
      const Accumulators& own = all[i];
      op("adamw_", {self.parameters[i], gradient, self.learning_rate, own.moment1, own.moment2, none, own.power1,
                    own.power2, none, none, options.beta1, options.beta2, options.epsilon, none, options.weight_decay});
    };
    return Optimizer(std::move(state));
  });
}

void Optimizer::minimize(const Tensor& loss) {
  guarded([&] {
    const State& self = *state_;
    require(Tensor::State::of(loss).owner == self.owner, "the loss and the parameters are not of the same program");
    Tensors trained;
    std::copy_if(self.parameters.begin(), self.parameters.end(), std::back_inserter(trained),
                 [](const Tensor& parameter) { return !parameter.stop_gradient(); });
    const char* const unrelated = "the loss depends on none of the parameters, or they all stop gradients";
    require(!trained.empty() && !loss.stop_gradient(), unrelated);
    const Tensors gradients = self.owner ? add_gradients(self.owner, {loss}, trained) : grad({loss}, trained);
    require(std::any_of(gradients.begin(), gradients.end(), std::mem_fn(&Tensor::defined)), unrelated);

    const NoGrad unrecorded;
    const auto restore = [](StaticProgram* program) { program->role = Role::kForward; };
    const std::unique_ptr<StaticProgram, decltype(restore)> program(self.owner ? self.owner->program.get() : nullptr);
    if (program) program->role = Role::kOptimize;
    for (std::size_t i = 0, next = 0; i < self.parameters.size(); ++i) {
      if (self.parameters[i].stop_gradient()) continue;
      if (const Tensor& gradient = gradients[next++]; gradient.defined()) self.update(self, i, gradient);
    }
  });
}

}  // namespace piragua::v1
