#pragma once

#include <piragua/tensor.h>

namespace piragua::v1 {

/// Runs a model that Paddle or Piragua saved, at any input size. Threads may run one predictor at once, unless the
/// model updates a saved tensor; each then needs a `clone`. Copies are the same predictor.
class PIRAGUA_API Predictor {
 public:
  /// An input or an output, as the model declares it.
  struct Port {
    std::string name;
    DType dtype;
    Shape shape;
  };

  /// From the model's folder, its prefix or either of its files.
  explicit Predictor(const std::string& path);
  /// Shares the compiled code, and the weights that the model only reads.
  Predictor clone() const;

  std::vector<Port> inputs() const;
  std::vector<Port> outputs() const;
  /// Gives an eager tensor for each output.
  Tensors run(const Feeds& feeds) const;

  struct State;

 private:
  explicit Predictor(std::shared_ptr<State> state);
  std::shared_ptr<State> state_;
};

}  // namespace piragua::v1
