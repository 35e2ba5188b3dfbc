#pragma once

#include <piragua/ops.h>

#include <functional>

namespace piragua::v1 {

/// A static program with its parameters, which is compiled as a whole when it first runs. Copies are the same program.
/// One thread at a time may use it.
class PIRAGUA_API Program {
 public:
  Program();

  /// A tensor that each run must feed. A new size where `shape` has -1 compiles nothing.
  Tensor input(const std::string& name, const Shape& shape, DType dtype = DType::kFloat32);
  /// A tensor that needs gradients and outlives each run. It starts as a copy of the eager `initial`.
  Tensor parameter(const std::string& name, const Tensor& initial);
  /// An eager copy of what a parameter holds now.
  Tensor read(const std::string& parameter) const;

  /// Adds an op that takes no tensor of the program: random numbers, say, which each run then draws anew.
  Tensor op(const std::string& name, const Arguments& arguments);

  /// Replaces `variables` by `body(variables)` while `condition(variables)` holds, and gives the last ones.
  /// Here and in `cond`, the functions are called only to build the program, and may use outer tensors.
  Tensors while_loop(const std::function<Tensor(const Tensors&)>& condition,
                     const std::function<Tensors(const Tensors&)>& body, const Tensors& variables);
  Tensors cond(const Tensor& condition, const std::function<Tensors()>& if_true,
               const std::function<Tensors()>& if_false);

  /// The gradient of the sum of `targets` for each input, through loops and branches; no tensor where there is none.
  Tensors gradients(const Tensors& targets, const Tensors& inputs);

  /// Gives an eager tensor for each fetch, and makes the program's updates. If it throws, no parameter has changed.
  Tensors run(const Feeds& feeds, const Tensors& fetches);
  /// The program so far, on the same parameters, without its gradients and optimizer steps, and with dropout and batch
  /// norm in test mode. It fetches this program's tensors.
  Program for_test() const;

  /// One op on each line.
  std::string to_string() const;

  struct State;

 private:
  explicit Program(std::shared_ptr<State> state);
  std::shared_ptr<State> state_;
};

}  // namespace piragua::v1
