// Teaches a recurrent network to add up a sequence. One compiled program does the whole step, for any length: the loop,
// its gradient and the optimizer.
#include <piragua/piragua.h>

#include <cstdio>

using piragua::DType;
using piragua::op;
using piragua::Shape;
using piragua::Tensor;
using piragua::Tensors;

namespace {

constexpr int kBatch = 32, kHidden = 16, kSteps = 600;

Tensor random(const Shape& shape, double bound) { return op("uniform", {shape, DType::kFloat32, -bound, bound}); }

}  // namespace

int main() try {
  piragua::seed(1);
  piragua::Program program;
  const Tensor sequence = program.input("sequence", {-1, kBatch, 1});
  const Tensor from_input = program.parameter("from_input", random({1, kHidden}, 0.25));
  const Tensor from_state = program.parameter("from_state", random({kHidden, kHidden}, 0.25));
  const Tensor to_output = program.parameter("to_output", random({kHidden, 1}, 0.25));

  const Tensor length = op("gather", {op("shape64", {sequence}), 0});
  const auto goes_on = [&](const Tensors& loop) { return loop[0] < length; };
  const auto advance = [&](const Tensors& loop) -> Tensors {
    const Tensor &position = loop[0], &state = loop[1];
    const Tensor entry = op("gather", {sequence, position});
    return {position + 1, op("tanh", {op("matmul", {entry, from_input}) + op("matmul", {state, from_state})})};
  };
  const Tensors start = {op("full", {Shape{}, 0, DType::kInt64}), op("full", {{kBatch, kHidden}, 0})};
  const Tensor state = program.while_loop(goes_on, advance, start)[1];

  const Tensor error = op("matmul", {state, to_output}) - op("sum", {sequence, {0}});
  const Tensor loss = op("mean", {error * error});
  piragua::Program test = program.for_test();
  piragua::Optimizer::adamw({from_input, from_state, to_output}, 0.002).minimize(loss);

  const Tensor unseen = random({8, kBatch, 1}, 0.5);
  for (int step = 0; step <= kSteps; ++step) {
    if (step % 100 == 0) {
      std::printf("step %d: test loss %.5f\n", step, test.run({{"sequence", unseen}}, {loss})[0].item<double>());
    }
    program.run({{"sequence", random({2 + step % 7, kBatch, 1}, 0.5)}}, {});
  }
} catch (const piragua::Error& error) {
  std::fprintf(stderr, "train_loop: %s\n", error.what());
  return 1;
}
