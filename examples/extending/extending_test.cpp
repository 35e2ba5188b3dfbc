// Nothing in src/ knows of the ops and the pass in this folder.
#include "api/eager.h"
#include "compute_before_repeating.h"
#include "exec/device_programs.h"
#include "ir/verifier.h"

namespace piragua {
namespace {

class Extending : public StaticPrograms, public testing::WithParamInterface<ExecutionMode> {
 protected:
  Value gradient(Value target, Value input) { return gradients(target, {input})[0]; }
  std::vector<Array> run(const Values& fetches, const Feeds& feeds) {
    Scope scope;
    return PreparedProgram(program_.program(), fetches, GetParam()).run(feeds, scope).tensors;
  }
};

TEST_P(Extending, TheCompositeHasGradientsOfAnyOrder) {
  const Value x = input("x", {-1}, DType::kFloat64), y = op("squareplus", {x, 16.0}), slope = gradient(y, x);
  const auto results = run({y, slope, gradient(slope, x)}, {{"x", array_of({-3, 0, 3}, {3}, DType::kFloat64)}});
  expect_close(results[0], array_of({1, 2, 4}, {3}, DType::kFloat64));
  expect_close(results[1], array_of({0.2, 0.5, 0.8}, {3}, DType::kFloat64));
  expect_close(results[2], array_of({0.064, 0.125, 0.064}, {3}, DType::kFloat64));
}

TEST_P(Extending, ThePrimitiveTakesUnknownSizesAndHasAGradient) {
  const Value x = input("x", {-1, -1}), weights = input("weights", {-1, -1}), y = op("shear", {x});
  const Array numbers = array_of({1, 2, 3, 4, 5, 6, 7, 8, 9}, {3, 3});
  const auto results = run({y, gradient(op("multiply", {y, weights}), x)}, {{"x", numbers}, {"weights", numbers}});
  expect_close(results[0], array_of({1, 2, 3, 5, 6, 4, 9, 7, 8}, {3, 3}));
  expect_close(results[1], array_of({1, 2, 3, 6, 4, 5, 8, 9, 7}, {3, 3}));
}

TEST_P(Extending, BadArgumentsNameTheirCause) {
  const Value x = input("x", {3});
  expect_value_error([&] { op("squareplus", {x, 0.0}); }, "bend must be positive");
  expect_value_error([&] { op("shear", {x}); }, "must be a matrix");
}

INSTANTIATE_TEST_SUITE_P(Modes, Extending, testing::Values(ExecutionMode::kFused, ExecutionMode::kInterpreted));

TEST(ExtendingEagerly, BothOpsRunAndAreRecorded) {
  const Tensor x = make_tensor(array_of({0, 1.5, -1.5, 0}, {2, 2}));
  x->stop_gradient = false;
  const Tensor y = run_op("shear", {run_op("squareplus", {x})});
  expect_close(y->array, array_of({1, 2, 1, 0.5}, {2, 2}));
  backward({y}, {nullptr}, false);
  expect_close(x->grad->array, array_of({0.5, 0.8, 0.2, 0.5}, {2, 2}));
}

TEST(ExtendingEagerly, ThePrimitiveMovesAnyDType) {
  for (const DType dtype : {DType::kInt8, DType::kInt64, DType::kBFloat16, DType::kComplex64}) {
    const Tensor y = run_op("shear", {make_tensor(array_of({1, 2, 3, 4, 5, 6}, {2, 3}, dtype))});
    expect_close(y->array, array_of({1, 2, 3, 5, 6, 4}, {2, 3}, dtype));
  }
}

using ExtendingOnADevice = DevicePrograms;

TEST_F(ExtendingOnADevice, BothOpsFuseIntoOneKernel) {
  fetch({op("squareplus", {op("shear", {input("x", {-1, 5}), 2})})});
  EXPECT_EQ(run_both({{"x", array_of({1, -2, 3, 0.5, 7, -1, 2}, {6, 5})}}).launches, 1);
}

void expect_after_the_pass(std::string_view before, std::string_view after) {
  Program program = parse(before);
  Symbols symbols;
  compute_before_repeating(program, symbols);
  verify(program.block());
  expect_text(program, after);
}

TEST(ComputeBeforeRepeating, MovesAChainAheadOfABroadcast) {
  expect_after_the_pass(R"(program(%x: float32[3]) {
    %wide = prim.broadcast(%x, shape=[8, 3]) : float32[8, 3]
    %a = exp(%wide) : float32[8, 3]
    %b = sin(%a) : float32[8, 3]
    yield((%b))
  })",
                        R"(program(%x: float32[3]) {
    %a = exp(%x) : float32[3]
    %b = sin(%a) : float32[3]
    %wide = prim.broadcast(%b, shape=[8, 3]) : float32[8, 3]
    yield((%wide))
  })");
}

TEST(ComputeBeforeRepeating, LeavesAMapThatRepeatsNothing) {
  constexpr std::string_view kText = R"(program(%x: float32[8, 3]) {
    %moved = prim.shear(%x, step=1) : float32[8, 3]
    %a = exp(%moved) : float32[8, 3]
    yield((%a))
  })";
  expect_after_the_pass(kText, kText);
}

}  // namespace
}  // namespace piragua
