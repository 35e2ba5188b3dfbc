#pragma once

#include <piragua/ops.h>

namespace piragua::v1 {

struct AdamWOptions {
  double beta1 = 0.9, beta2 = 0.999, epsilon = 1e-8, weight_decay = 0.01;
};

/// Updates parameters in place: eager tensors that do not stop gradients, or those of one program. The learning rate
/// may be a tensor of one element, such as a program's input. Copies share their state.
class PIRAGUA_API Optimizer {
 public:
  static Optimizer sgd(const Tensors& parameters, const Operand& learning_rate);
  static Optimizer adamw(const Tensors& parameters, const Operand& learning_rate, const AdamWOptions& options = {});

  /// One step down the gradient of `loss`: now, or in each later run of its program. It neither reads nor sets `grad`.
  void minimize(const Tensor& loss);

  struct State;

 private:
  explicit Optimizer(std::shared_ptr<State> state);
  std::shared_ptr<State> state_;
};

}  // namespace piragua::v1
