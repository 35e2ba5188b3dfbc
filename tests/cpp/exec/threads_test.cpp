// What threads share: the pool, the caches of functions and kernels, and a predictor. `./dev sanitize thread` runs
// these under ThreadSanitizer.
#include <thread>

#include "api/eager.h"
#include "exec/device_programs.h"
#include "exec/predictor.h"
#include "formats/translation.h"

namespace piragua {
namespace {

constexpr int kThreads = 4, kWidth = 64;

void in_threads(const std::function<void(int thread)>& work) {
  std::vector<std::jthread> threads;
  threads.reserve(kThreads);
  for (int thread = 0; thread < kThreads; ++thread) threads.emplace_back(work, thread);
}

/// relu(x @ w), where every weight is a half.
Predictor dense_layer() {
  StaticProgram program;
  const auto op = [&](std::string_view name, const std::vector<Argument>& arguments) {
    return program.emit(make_call(name, arguments), {})[0];
  };
  const Value x = op("data", {"x", Ints{-1, kWidth}, DType::kFloat32});
  const Value y = op("relu", {op("matmul", {x, op("parameter", {"w", Ints{kWidth, kWidth}, DType::kFloat32})})});
  return Predictor({.graph = saved::export_graph(program.program(), {.inputs = {{"x", x}}, .outputs = {{"y", y}}}),
                    .parameters = {{"w", array_of({0.5}, {kWidth, kWidth})}}});
}

void expect_all(const Array& array, double value) { EXPECT_THAT(numbers_in(array), testing::Each(value)); }

TEST(Threads, ShareAPredictorFromItsFirstRun) {
  Predictor shared = dense_layer();
  in_threads([&](int thread) {
    Predictor clone = shared.clone();
    for (const std::int64_t rows : {3, 1, 700 + thread, 3, 40}) {
      const Feeds feeds{{"x", array_of({1.0 + thread}, {rows, kWidth})}};
      for (Predictor* predictor : {&shared, &clone}) expect_all(predictor->run(feeds)[0], (1 + thread) * kWidth / 2.0);
    }
  });
}

TEST(Threads, LoadAndDropEqualModels) {
  in_threads([](int /*thread*/) {
    for (int round = 0; round < 3; ++round) {
      expect_all(dense_layer().run({{"x", array_of({2}, {5, kWidth})}})[0], kWidth);
    }
  });
}

TEST(Threads, ShareTheCacheOfEagerOps) {
  in_threads([](int thread) {
    for (const DType dtype : {DType::kFloat32, DType::kFloat64}) {
      const Tensor x = make_tensor(array_of({3}, {5 + thread, 2000}, dtype));
      x->stop_gradient = false;
      backward({run_op("multiply", {x, run_op("square", {x})})}, {nullptr}, false);
      expect_all(x->grad->array, 27);
    }
  });
}

}  // namespace
}  // namespace piragua
