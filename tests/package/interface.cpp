// Checks the installed interface, and prints each line that fails.
#include <piragua/piragua.h>

#include <cmath>
#include <cstdio>

using namespace piragua;
using Kind = Error::Kind;

namespace {

int failures = 0;

void expect(bool holds, int line = __builtin_LINE()) {
  if (holds) return;
  std::printf("line %d failed\n", line);
  ++failures;
}

void expect_near(const Tensor& tensor, const std::vector<double>& expected, int line = __builtin_LINE()) {
  const std::vector<double> found = tensor.to_vector<double>();
  bool is_near = found.size() == expected.size();
  for (std::size_t i = 0; is_near && i < found.size(); ++i) is_near = std::abs(found[i] - expected[i]) < 1e-5;
  expect(is_near, line);
}

void expect_error(Kind kind, const char* words, const std::function<void()>& call, int line = __builtin_LINE()) {
  try {
    call();
    expect(false, line);
  } catch (const Error& error) {
    const bool is_expected = error.kind() == kind && std::string(error.what()).find(words) != std::string::npos;
    if (!is_expected) std::puts(error.what());
    expect(is_expected, line);
  }
}

Tensor floats(const std::vector<float>& elements) {
  return Tensor::from(elements, {static_cast<std::int64_t>(elements.size())});
}

void eager_ops() {
  const Tensor x = Tensor::from<float>({1, 2, 3, 4, 5, 6}, {2, 3});
  expect(x.dtype() == DType::kFloat32 && x.shape() == Shape{2, 3} && x.numel() == 6);
  expect_near(1 - x / 2.0, {0.5, 0, -0.5, -1, -1.5, -2});
  expect_near(op("transpose", {x, {1, 0}}), {1, 4, 2, 5, 3, 6});
  expect(op("sum", {x, {1}, {}, true}).shape() == Shape{2, 1});
  expect(op("concat", {{x, x}, 1}).shape() == Shape{2, 6});
  expect_near(op_results("split", {x, {1, 2}, 1}).at(1), {2, 3, 5, 6});
  expect((x > 4).to_vector<bool>() == std::vector<bool>{false, false, false, false, true, true});
  expect((Tensor::from<int>({7}, {}) * 2).dtype() == DType::kInt32);
  expect(Tensor::from<float>({}, {0, 3}).to_vector<float>().empty());
  expect(op_signatures().at("tanh") == "Tensor x");

  const auto draw = [] {
    seed(3);
    return op("uniform", {{4}, DType::kFloat32, 0, 1}).to_vector<float>();
  };
  expect(draw() == draw());
}

void eager_gradients() {
  const Tensor x = floats({1, 2}).set_stop_gradient(false);
  op("sum", {x * x.detach()}).backward();
  expect_near(x.grad(), {1, 2});
  x.clear_grad();
  expect(!x.grad().defined());

  const Tensor slope = grad({x * x * x}, {x}, true)[0];
  expect_near(slope, {3, 12});
  expect_near(grad({slope}, {x})[0], {6, 12});
  expect(!grad({x * x}, {floats({1}).set_stop_gradient(false)})[0].defined());
  const NoGrad unrecorded;
  expect((x * x).stop_gradient());
}

void loops_and_branches() {
  Program program;
  const Tensor x = program.input("x", {-1}).set_stop_gradient(false), n = program.input("n", {}, DType::kInt64);
  const Tensor power = program.while_loop([&](const Tensors& v) { return v[0] < n; },
                                          [&](const Tensors& v) {
                                            return Tensors{v[0] + 1, v[1] * x};
                                          },
                                          {Tensor::from<std::int64_t>({1}, {}), x})[1];
  const Tensor y = program.cond(
      n > 2, [&] { return Tensors{power}; }, [&] { return Tensors{-power}; })[0];
  const Tensor slope = program.gradients({y}, {x})[0];
  expect(y.shape() == Shape{-1});
  const auto run = [&](const Tensor& base, std::int64_t exponent) {
    return program.run({{"x", base}, {"n", Tensor::from<std::int64_t>({exponent}, {})}}, {y, slope});
  };
  const Tensors cubes = run(floats({2, 3}), 3), squares = run(floats({2, 3, 4}), 2);
  expect_near(cubes[0], {8, 27});
  expect_near(cubes[1], {12, 27});
  expect_near(squares[1], {-4, -6, -8});

  expect_error(Kind::kValue, "returns 0 tensors for 1", [&] {
    program.while_loop([](const Tensors& v) { return v[0]; }, [](const Tensors&) { return Tensors(); }, {n > 0});
  });
  const std::string text = program.to_string();
  expect(text.find("while(") != std::string::npos && text.find("while(") == text.rfind("while("));
  expect_error(Kind::kKey, "no input named 'z'", [&] { program.run({{"z", floats({1})}}, {y}); });
  expect_error(Kind::kKey, "needs a feed", [&] { program.run({}, {y}); });
  expect_error(Kind::kValue, "already has", [&] { program.input("x", {1}); });
  expect_error(Kind::kValue, "another program", [&] { Program().input("x", {1}) + x; });
  expect_error(Kind::kType, "eager tensor", [&] { y.item<float>(); });

  Program noisy;
  const Tensor noise = noisy.op("uniform", {Shape{}, DType::kFloat32, 0, 1});
  expect(noisy.run({}, {noise})[0].item<float>() != noisy.run({}, {noise})[0].item<float>());
}

void optimizers() {
  const Tensor w = floats({1, -2}).set_stop_gradient(false);
  Optimizer::sgd({w}, 0.25).minimize(op("sum", {w * w}));
  expect_near(w, {0.5, -1});

  // With a steady gradient, each step of AdamW shrinks by the decay and then moves by the learning rate.
  const std::vector<double> after_two = {(0.5 * 0.95 - 0.1) * 0.95 - 0.1, (-1 * 0.95 - 0.1) * 0.95 - 0.1};
  AdamWOptions options;
  options.weight_decay = 0.5;
  Program program;
  const Tensor twin = program.parameter("w", w), loss = op("sum", {twin * 3});
  Optimizer::adamw({twin}, program.input("rate", {1}), options).minimize(loss);
  Optimizer eager = Optimizer::adamw({w}, 0.1, options);
  for (int step = 0; step < 2; ++step) {
    eager.minimize(op("sum", {w * 3}));
    program.run({{"rate", floats({0.1F})}}, {});
    program.for_test().run({{"rate", floats({0.1F})}}, {loss});
  }
  expect_near(w, after_two);
  expect_near(program.read("w"), after_two);

  expect_error(Kind::kValue, "depends on none", [&] { eager.minimize(floats({1})); });
  expect_error(Kind::kValue, "same program", [&] { eager.minimize(loss); });
  expect_error(Kind::kValue, "no parameter", [&] { Optimizer::sgd({w * 2}, 0.1); });
}

void bad_calls() {
  const Tensor x = floats({1, 2});
  expect_error(Kind::kValue, "broadcast", [&] { x + floats({1, 2, 3}); });
  expect_error(Kind::kIndex, "gather", [&] { op("gather", {x, 5 + Tensor::from<int>({0}, {1})}); });
  expect_error(Kind::kKey, "no op 'nothing'", [&] { op("nothing", {x}); });
  expect_error(Kind::kType, "'y' must be given", [&] { op("add", {x}); });
  expect_error(Kind::kType, "was given 2", [&] { op("tanh", {x, x}); });
  expect_error(Kind::kType, "'axis' must be made of integers", [&] { op("sum", {x, 0.5}); });
  expect_error(Kind::kType, "defined", [&] { x + Tensor(); });
  expect_error(Kind::kValue, "not defined", [] { Tensor().shape(); });
  expect_error(Kind::kValue, "has 2 elements", [&] { x.item<float>(); });
  expect_error(Kind::kValue, "takes 12 bytes", [] { Tensor::from<float>({1}, {3}); });
  expect_error(Kind::kValue, "bytes", [] { Tensor::from<float>({}, {1LL << 32, 1LL << 32}); });
}

}  // namespace

int main() {
  eager_ops();
  eager_gradients();
  loops_and_branches();
  optimizers();
  bad_calls();
  return failures == 0 ? 0 : 1;
}
