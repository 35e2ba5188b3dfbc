// Each schedule of the CPU against the interpreter. The Python tests go much further, but these also run emulated.
#include "exec/static_programs.h"

namespace piragua {
namespace {

class CpuSchedule : public StaticPrograms {
 protected:
  /// Multiples of 1/8 between -1 and 1, whose products and short sums are exact, or integers up to 8.
  Value drawn(const Ints& shape, DType dtype = DType::kFloat32, bool has_unknown_rows = false) {
    Numbers numbers(1009);
    for (double& each : numbers) each = is_float(dtype) ? dice_.between(-8, 8) / 8.0 : dice_.between(0, 8);
    const std::string name = "x" + std::to_string(feeds_.size());
    feeds_.emplace(name, array_of(numbers, shape, dtype));
    Ints declared = shape;
    if (has_unknown_rows) declared[0] = -1;
    return input(name.c_str(), declared, dtype);
  }

  Value convolution(Value image, Value filter, std::int64_t stride, std::int64_t groups) {
    return op("conv2d", {image, filter, Ints{stride, stride}, Ints{1, 1}, "EXPLICIT", Ints{1, 1}, groups});
  }

  Values with_gradients(Value result, const Values& inputs) {
    Values all = gradients(op("multiply", {result, op("sign", {result})}), inputs);
    all.push_back(result);
    return all;
  }

  /// Returns the text of every stage of the compilation.
  std::string expect_agreement(const Values& fetches) {
    Scope scope;
    PreparedProgram fused(program_.program(), fetches, ExecutionMode::kFused);
    PreparedProgram interpreted(program_.program(), fetches, ExecutionMode::kInterpreted);
    const std::vector<Array> got = fused.run(feeds_, scope).tensors, expected = interpreted.run(feeds_, scope).tensors;
    for (std::size_t i = 0; i < fetches.size(); ++i) {
      SCOPED_TRACE(i);
      expect_close(got[i], expected[i]);
    }
    std::string stages;
    fused.show_stages(feeds_, scope, [&](std::string_view, const std::string& text) { stages += text; });
    return stages;
  }

 private:
  Dice dice_{0};
  Feeds feeds_;
};

TEST_F(CpuSchedule, ProductsWithRaggedTilesAndAnEpilogue) {
  Values fetches;
  for (const DType dtype : {DType::kFloat32, DType::kFloat64}) {
    const Value a = drawn({29, 19}, dtype, true), b = drawn({19, 53}, dtype);
    const Value y = op("relu", {op("add", {op("matmul", {a, b}), drawn({53}, dtype)})});
    for (const Value each : with_gradients(y, {a, b})) fetches.push_back(each);
  }
  expect_agreement(fetches);
}

TEST_F(CpuSchedule, ProductsOfOtherShapesAndDTypes) {
  expect_agreement({op("matmul", {drawn({3, 1100}), drawn({17, 1100}), false, true}),
                    op("matmul", {drawn({2, 9, 13}), drawn({2, 9, 7}), true, false}),
                    op("matmul", {drawn({1, 40}), drawn({40, 70})}),
                    op("matmul", {drawn({7, 5}, DType::kInt32), drawn({5, 18}, DType::kInt32)}),
                    op("matmul", {drawn({7, 5}, DType::kFloat16), drawn({5, 18}, DType::kFloat16)})});
}

TEST_F(CpuSchedule, AStridedConvolutionAndItsGradients) {
  const Value image = drawn({2, 3, 9, 11}), filter = drawn({10, 3, 3, 3});
  expect_agreement(with_gradients(convolution(image, filter, 2, 1), {image, filter}));
}

TEST_F(CpuSchedule, ADepthwiseConvolutionAndPooling) {
  const Value image = drawn({1, 19, 8, 9}), filter = drawn({19, 1, 3, 3});
  const Value pooled = op("pool2d", {convolution(image, filter, 1, 19), Ints{2, 2}, Ints{2, 2}});
  expect_agreement(with_gradients(pooled, {image, filter}));
}

TEST_F(CpuSchedule, WinogradsMethodWithBothSizesOfTile) {
  const Value filter = op("scale", {drawn({17, 16, 3, 3}), 0.125});
  const std::string stages = expect_agreement(
      {convolution(drawn({1, 16, 7, 7}), filter, 1, 1), convolution(drawn({1, 16, 17, 18}), filter, 1, 1)});
  EXPECT_THAT(stages, testing::AllOf(testing::HasSubstr("winograd_tile=2"), testing::HasSubstr("winograd_tile=4")));
}

TEST_F(CpuSchedule, ReductionsAlongAndAcrossRows) {
  const Value x = drawn({21, 67}, DType::kFloat32, true);
  expect_agreement({op("sum", {x, Ints{0}}), op("max", {x, Ints{1}}), op("argmax", {x, 1}), op("cumsum", {x, 1}),
                    op("softmax", {x, 1}), op("layer_norm", {x}), op("sum", {drawn({200'003})})});
}

TEST_F(CpuSchedule, FunctionsInEveryFloatDType) {
  const Value x = drawn({37});
  Values fetches;
  for (const DType dtype : {DType::kFloat16, DType::kBFloat16, DType::kFloat32, DType::kFloat64}) {
    const Value y = op("exp", {op("cast", {x, dtype})});
    fetches.push_back(op("add", {op("tanh", {y}), op("sin", {op("log", {op("gelu", {y})})})}));
  }
  expect_agreement(fetches);
}

TEST_F(CpuSchedule, TransposesGathersAndScatters) {
  const Value x = drawn({9, 35}), rows = drawn({14}, DType::kInt64);
  expect_agreement({op("exp", {op("transpose", {x, Ints{1, 0}})}), op("gather", {x, rows, 1}),
                    op("index_add", {x, rows, drawn({14, 35}), 0})});
}

TEST_F(CpuSchedule, ALoopAndItsGradient) {
  const Value start = drawn({13, 6}), weight = drawn({6, 6});
  const Value last = repeat(number(4, DType::kInt64), start, [&](Value, Value state) {
    return op("tanh", {op("matmul", {state, weight})});
  });
  expect_agreement(with_gradients(last, {start, weight}));
}

}  // namespace
}  // namespace piragua
