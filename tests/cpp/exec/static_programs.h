#pragma once

// Arrays of given numbers, and a fixture that writes a small static program.

#include "api/static_program.h"
#include "exec/executor.h"
#include "support.h"

namespace piragua {

using Numbers = std::vector<double>;

inline Array array_of(const Numbers& numbers, const Ints& shape, DType dtype = DType::kFloat32) {
  Dims dims;
  for (const std::int64_t size : shape) dims.push_back(size);
  Array array = Array::empty(dtype, dims);
  for (std::int64_t i = 0; i < array.numel(); ++i) {
    Scalar(numbers[i % numbers.size()]).store(dtype, array.data() + i * size_of(dtype));
  }
  return array;
}

inline Array integer(std::int64_t value) { return Array::of(value, DType::kInt64); }

/// In row-major order, from anywhere.
inline Numbers numbers_in(const Array& given) {
  const Array array = given.copy_to(nullptr);
  Numbers numbers;
  for (std::int64_t i = 0; i < array.numel(); ++i) {
    numbers.push_back(Scalar::load(array.dtype, array.data() + i * size_of(array.dtype)).real());
  }
  return numbers;
}

inline void expect_close(const Array& got, const Array& expected) {
  EXPECT_TRUE(got.shape == expected.shape && got.dtype == expected.dtype);
  EXPECT_THAT(numbers_in(got), testing::Pointwise(testing::DoubleNear(1e-4), numbers_in(expected)));
}

class StaticPrograms : public testing::Test {
 protected:
  Value op(std::string_view name, const std::vector<Argument>& arguments) {
    const Values results = program_.emit(make_call(name, arguments), {});
    return results.empty() ? Value() : results[0];
  }
  Value input(const char* name, const Ints& shape, DType dtype = DType::kFloat32) {
    const Value value = op("data", {name, shape, dtype});
    value.marks().stop_gradient = !is_float(dtype);
    return value;
  }
  Value number(Scalar value, DType dtype) { return op("full", {Shape(), value, dtype}); }

  /// Replaces `state` by `body(counter, state)` for each counter below `trips`.
  Value repeat(Value trips, Value state, const std::function<Value(Value, Value)>& body) {
    const Value zero = number(0, DType::kInt64);
    const auto trace = [&](const Values& now) -> Values {
      const Value next_state = body(now[0], now[1]), next = op("increment", {now[0]});
      return {op("less_than", {next, trips}), next, next_state};
    };
    return program_.while_loop(op("less_than", {zero, trips}), {zero, state}, trace, {}, {})[1];
  }
  Values gradients(Value target, const Values& inputs) {
    return program_.gradients({target}, {Value()}, inputs, {}, {});
  }

  StaticProgram program_;
};

}  // namespace piragua
