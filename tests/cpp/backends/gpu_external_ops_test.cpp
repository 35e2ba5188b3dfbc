// The device forms of scans and sorts, on OpenCL, against the host's.
#include <cmath>

#include "backends/gpu/external_ops.h"
#include "backends/gpu/functions.h"
#include "ops/scan.h"
#include "support.h"

namespace piragua::gpu {
namespace {

using enum DType;

struct Operand {
  Type type;
  std::string bytes;
};

/// Drawn from `choices`.
Operand operand_of(DType dtype, const Shape& shape, const std::vector<Scalar>& choices) {
  const std::int64_t count = product(shape).constant();
  Operand operand{{dtype, shape}, std::string(count * size_of(dtype), 0)};
  Dice dice(static_cast<int>(count + choices.size()));
  for (std::int64_t i = 0; i < count; ++i) {
    choices[dice.between(0, static_cast<int>(choices.size()) - 1)].store(dtype, &operand.bytes[i * size_of(dtype)]);
  }
  return operand;
}

Operand keys(DType dtype, const Shape& shape) {
  if (!is_float(dtype)) return operand_of(dtype, shape, {0, 1, -1, 7, -90, lowest_of(dtype), highest_of(dtype)});
  return operand_of(
      dtype, shape,
      {0.0, -0.0, 1.5, -1.5, -2.0, 1e-40, 1e30, double{NAN}, -double{NAN}, lowest_of(dtype), highest_of(dtype)});
}

class GpuExternalOps : public testing::Test {
 protected:
  void SetUp() override {
    if (Device::count("opencl") == 0) GTEST_SKIP() << "there is no OpenCL device";
  }

  /// `arguments` follow the op's leading tensors, which are the first `tensors` operands.
  static void check(const char* name, std::vector<Operand> operands, std::size_t tensors,
                    const std::vector<Argument>& arguments, const Type& type) {
    SCOPED_TRACE(name + to_string(operands[0].type.shape) + std::string(name_of(operands[0].type.dtype)));
    Program program;
    std::vector<Argument> all;
    for (std::size_t i = 0; i < tensors; ++i) all.emplace_back(program.block().add_argument(operands[i].type));
    all.insert(all.end(), arguments.begin(), arguments.end());
    const Call op = make_call(name, all);

    Device& device = Device::get("opencl", 0);
    operands.push_back(operand_of(type.dtype, type.shape, {77}));
    std::vector<std::unique_ptr<Scratch>> memory;
    std::vector<HostValue> here, there;
    for (Operand& operand : operands) {
      const std::int64_t bytes = std::ssize(operand.bytes);
      memory.push_back(std::make_unique<Scratch>(device, bytes));
      device.copy_to_device(memory.back()->data(), operand.bytes.data(), bytes);
      here.push_back({&operand.type, operand.bytes.data(), bytes});
      there.push_back({&operand.type, memory.back()->data(), bytes});
    }
    const auto call_on = [&](std::span<const HostValue> values) {
      return HostCall{op, values.first(values.size() - 1), values.last(1)};
    };
    HostCall on_device = call_on(there), on_host = call_on(here);
    device_form_of(op)(device, on_device);
    op.def->rules.run(on_host);

    const std::string& expected = operands.back().bytes;
    std::string actual(expected.size(), 0);
    device.copy_to_host(actual.data(), there.back().data, std::ssize(actual));
    for (std::size_t at = 0; at < actual.size(); at += size_of(type.dtype)) {
      const Scalar got = Scalar::load(type.dtype, &actual[at]), wanted = Scalar::load(type.dtype, &expected[at]);
      const bool is_near = std::fabs(got.real() - wanted.real()) <= 1e-13 * std::fabs(wanted.real()) ||
                           (std::isnan(got.real()) && std::isnan(wanted.real()));
      ASSERT_TRUE(got == wanted || (is_float(type.dtype) && is_near))
          << "at byte " << at << ": " << got.to_string() << ", not " << wanted.to_string();
    }
  }

  static void check_scan(const std::vector<Operand>& operands, Scan kind, int axis, bool reverse) {
    check("prim.scan", operands, 1, {static_cast<int>(kind), axis, reverse}, operands[0].type);
  }
};

TEST_F(GpuExternalOps, ScansMatchTheHost) {
  for (const bool reverse : {false, true}) {
    for (const Shape& shape : {Shape{3, 5, 4}, Shape{2, 9001, 2}, Shape{3, 0, 1}}) {
      check_scan({operand_of(kFloat32, shape, {0.5, -1, 3})}, Scan::kSum, 1, reverse);
      check_scan({keys(kInt64, shape)}, Scan::kProduct, 1, reverse);
      check_scan({operand_of(kFloat64, shape, {0.5, 1, 3, lowest_of(kFloat64)})}, Scan::kLogSumExp, 1, reverse);
    }
    check_scan({keys(kFloat64, {9, 200})}, Scan::kMax, 1, reverse);
    const Operand factors = operand_of(kComplex128, {150, 2}, {Scalar(0.0, 1.0), -1});
    check_scan({operand_of(kComplex128, {150, 2}, {Scalar(2.0, 1.0), 3, -4}), factors}, Scan::kSum, 0, reverse);
  }
}

TEST_F(GpuExternalOps, SortsAreStableAndPutNanLast) {
  for (const DType dtype : {kInt32, kInt64, kFloat32, kFloat64}) {
    for (const int length : {1, 32, 33, 301}) {
      for (const int kept : {length, (length + 9) / 10}) {
        const Shape shape{3, kept};
        check("prim.sorted_positions", {keys(dtype, {3, length})}, 1, {shape, kept < length}, {kInt64, shape});
      }
      check("prim.sorted_rows", {keys(dtype, {length, 2})}, 1, {Shape{length}}, {kInt64, {length}});
    }
  }
}

TEST_F(GpuExternalOps, SearchesMatchTheHost) {
  for (const bool after_equals : {false, true}) {
    for (const Shape& sorted : {Shape{13}, Shape{2, 6}, Shape{0}}) {
      const Shape shape{2, 20};
      check("prim.insertion_points", {keys(kFloat32, sorted), keys(kFloat32, shape)}, 2, {shape, after_equals},
            {kInt64, shape});
    }
  }
}

TEST_F(GpuExternalOps, PositionsAreRepeatedAndBadCountsRefused) {
  const auto repeat = [](const Operand& counts, std::int64_t excess) {
    std::int64_t total = excess;
    const DType dtype = counts.type.dtype;
    for (std::size_t at = 0; at < counts.bytes.size(); at += size_of(dtype))
      total += Scalar::load(dtype, &counts.bytes[at]).integer();
    check("prim.repeated_positions", {counts}, 1, {Shape{total}}, {kInt64, {total}});
  };
  repeat(operand_of(kBool, {500}, {true, false}), 0);
  repeat(operand_of(kBool, {0}, {true}), 0);
  repeat(operand_of(kInt64, {70}, {0, 1, 4}), 0);
  expect_value_error([&] { repeat(operand_of(kInt64, {70}, {-1, 1, 4}), 0); }, "must not be negative");
  expect_value_error([&] { repeat(operand_of(kInt64, {3}, {2}), 1); }, "add up to 6, not 7");
}

}  // namespace
}  // namespace piragua::gpu
