// Each form of the GPU schedule, on OpenCL, against the interpreter. Compiling is slow there, so a kernel tests many
// things at once.
#include <cstdlib>

#include "backends/gpu/functions.h"
#include "backends/gpu/library_product.h"
#include "backends/scalar_forms.h"
#include "kernel/evaluate.h"
#include "kernel/expr.h"
#include "runtime/counters.h"
#include "support.h"

namespace piragua::gpu {
namespace {

using enum DType;
using enum Form::Kind;

struct Tensor {
  DType dtype = kFloat32;
  std::string bytes;
  /// The error allowed in each element, or none if this is empty.
  std::vector<int> ulps;

  Tensor(const Scalars& values, DType of) : dtype(of), bytes(values.size() * size_of(of), 0) {
    for (std::size_t i = 0; i < values.size(); ++i) values[i].store(dtype, &bytes[i * size_of(dtype)]);
  }
};

/// Small whole numbers keep sums exact in any order.
Tensor numbers(std::int64_t count, DType dtype = kFloat32, int lowest = -3, int highest = 3) {
  Dice dice(static_cast<int>(count));
  Scalars values(count);
  for (Scalar& value : values) value = dice.between(lowest, highest);
  return {values, dtype};
}

Size symbol(int id) { return Size::symbol(id); }
Size axis(int id) { return Size::axis(id, symbol(id)); }

/// Every extent is a symbol.
Kernel kernel_over(int outer_rank, int inner_rank, const ExprPool& pool, std::vector<Store> stores) {
  Kernel kernel{.outer_rank = outer_rank, .nodes = pool.nodes(), .stores = std::move(stores)};
  for (int id = 0; id < outer_rank + inner_rank; ++id) kernel.extents.push_back(symbol(id));
  return kernel;
}

class GpuSchedule : public testing::Test {
 protected:
  void SetUp() override {
    if (Device::count("opencl") == 0) GTEST_SKIP() << "there is no OpenCL device";
    device = &Device::get("opencl", 0);
  }

  static bool is_full_run() { return std::getenv("PIRAGUA_TEST_FULL") != nullptr; }

  /// Runs the kernel both ways and compares every buffer. Gives the first pass, to show which form was tested.
  Pass check(const Kernel& kernel, std::vector<Tensor> tensors, const Ints& symbols,
             const std::vector<bool>& on_host = {}) {
    SCOPED_TRACE(to_text(kernel).substr(0, 1000) + to_string(symbols));
    const auto is_on_host = [&](std::size_t i) { return i < on_host.size() && on_host[i]; };
    std::vector<std::unique_ptr<Scratch>> memory;
    std::vector<char*> here, there;
    for (std::size_t i = 0; i < tensors.size(); ++i) {
      std::string& bytes = tensors[i].bytes;
      memory.push_back(std::make_unique<Scratch>(*device, std::ssize(bytes) + misalignment));
      here.push_back(bytes.data());
      there.push_back(is_on_host(i) ? here[i] : memory[i]->data() + misalignment);
      if (!is_on_host(i)) device->copy_to_device(there[i], here[i], std::ssize(bytes));
    }
    const Scratch word(*device, sizeof(KernelStatus));
    device->fill(word.data(), 0, sizeof(KernelStatus));
    schedule_kernel(*device, {&kernel, on_host}, target)->launch(there, symbols, {word.data(), 10});

    KernelStatus expected;
    interpret(kernel, here, symbols, expected);
    device->copy_to_host(&status, word.data(), sizeof status);
    EXPECT_EQ(status.fault_plus_one, expected.fault_plus_one == 0 ? 0 : expected.fault_plus_one + 10);
    EXPECT_EQ(status.culprit, expected.culprit);
    for (std::size_t i = 0; i < tensors.size(); ++i) {
      if (!is_on_host(i)) expect_contents(there[i], tensors[i], i);
    }
    const Plan plan = Schedule({&kernel, on_host}, target).plan(symbols, misalignment == 0);
    return plan.passes.empty() ? Pass() : plan.passes[0];
  }

  void expect_contents(const char* address, const Tensor& wanted, std::size_t buffer) const {
    std::string actual(wanted.bytes.size(), 0);
    device->copy_to_host(actual.data(), address, std::ssize(actual));
    const std::size_t width = size_of(wanted.dtype);
    for (std::size_t i = 0; i < actual.size() / width && actual != wanted.bytes; ++i) {
      const Scalar got = Scalar::load(wanted.dtype, &actual[i * width]);
      const Scalar right = Scalar::load(wanted.dtype, &wanted.bytes[i * width]);
      ASSERT_TRUE(agree(got, right, wanted.dtype, wanted.ulps.empty() ? 0 : wanted.ulps[i]))
          << "b" << buffer << "[" << i << "] is " << got.to_string() << ", not " << right.to_string();
    }
  }

  Device* device = nullptr;
  /// A small GPU.
  Target target{.dialect = Dialect::kOpenCl, .threads = 4096};
  std::int64_t misalignment = 0;
  KernelStatus status;
};

TEST_F(GpuSchedule, EveryScalarOpMatchesTheInterpreter) {
  // Buffers 0 to 7 hold operands and 8 to 15 results, by dtype.
  const auto buffer_of = [](DType dtype) {
    return static_cast<int>(std::ranges::find(kNodeDTypes, dtype) - kNodeDTypes.begin());
  };
  for (const DType dtype : kNodeDTypes) {
    if (!is_full_run() && (dtype == kInt8 || dtype == kInt32)) continue;
    std::vector<Scalars> contents(kNodeDTypes.size());
    std::vector<std::vector<int>> ulps(kNodeDTypes.size());
    ExprPool pool;
    std::vector<Store> stores;
    for (int code = static_cast<int>(ScalarOp::kCast); code <= static_cast<int>(ScalarOp::kErf); ++code) {
      const auto op = static_cast<ScalarOp>(code);
      if (!is_full_run() && dtype == kFloat64 && op > ScalarOp::kLog) continue;
      for (const Signature& form : signatures_of(op, dtype)) {
        Node node{op, form.result};
        const std::vector<Scalars> operands = operand_columns(op, form);
        for (std::size_t k = 0; k < operands.size(); ++k) {
          const int buffer = buffer_of(form.operands[k]);
          node.operands[k] = pool.load(buffer, axis(0) + std::ssize(contents[buffer]), form.operands[k]).id();
          contents[buffer].insert(contents[buffer].end(), operands[k].begin(), operands[k].end());
        }
        std::vector<int>& allowed = ulps[buffer_of(form.result)];
        stores.push_back({8 + buffer_of(form.result), axis(0) + std::ssize(allowed), pool.make(node).id()});
        allowed.insert(allowed.end(), kSamplePoints, op == ScalarOp::kFma || op >= ScalarOp::kPow ? 4 : 0);
      }
    }
    std::vector<Tensor> tensors;
    for (std::size_t i = 0; i < 16; ++i) {
      tensors.emplace_back(i < 8 ? contents[i] : Scalars(ulps[i - 8].size(), 77), kNodeDTypes[i % 8]);
      if (i >= 8) tensors.back().ulps = ulps[i - 8];
    }
    check(kernel_over(1, 0, pool, stores), tensors, {kSamplePoints});
  }
}

TEST_F(GpuSchedule, VectorsAreUsedWhereSizesAndAddressesAllow) {
  ExprPool pool;
  const Size at = axis(0) * symbol(1) + axis(1);
  const Expr x = pool.load(0, at, kFloat32, pool.is_below(axis(0), 50)), rate = pool.load(1, 0, kFloat32);
  const Expr transposed = pool.load(2, axis(1) * symbol(0) + axis(0), kFloat32, pool.is_below(2, axis(1)));
  const Expr y = select(pool.load(3, axis(1), kBool), x * rate, transposed), is_negative = y < 0;
  const Kernel kernel = kernel_over(2, 0, pool, {{0, at, y.id()}, {4, at, is_negative.id()}});
  const auto lanes_at = [&](std::int64_t rows, std::int64_t columns) {
    const std::int64_t count = rows * columns;
    return check(kernel,
                 {numbers(count), Tensor({0.5}, kFloat32), numbers(count), numbers(columns, kBool, 0, 1),
                  numbers(count, kBool)},
                 {rows, columns}, {false, true})
        .form.lanes;
  };
  EXPECT_EQ(lanes_at(70, 120), 4);
  EXPECT_EQ(lanes_at(70, 121), 1);
  EXPECT_EQ(lanes_at(0, 120), 1);
  misalignment = 4;
  EXPECT_EQ(lanes_at(70, 120), 1);
}

TEST_F(GpuSchedule, HalvesGoEightAtATimeAndLeaveATail) {
  ExprPool pool;
  const Expr y = to_storage(from_storage(pool.load(0, axis(0), kInt16), kBFloat16) * 0.3, kBFloat16);
  const Kernel kernel = kernel_over(1, 0, pool, {{1, axis(0), y.id()}});
  EXPECT_EQ(check(kernel, {numbers(9005, kBFloat16), numbers(9010, kBFloat16)}, {9005}).form.lanes, 8);
}

TEST_F(GpuSchedule, IndicesWidenWithTheirValues) {
  ExprPool pool;
  const Expr y = pool.index(floor_div(axis(0) * symbol(1) - 9, 4) + min(axis(0), 3) + floor_div(axis(0), symbol(2)));
  const Kernel kernel = kernel_over(1, 0, pool, {{0, axis(0), y.id()}});
  EXPECT_FALSE(check(kernel, {numbers(9, kInt64)}, {9, 3, 0}).form.is_wide);
  EXPECT_TRUE(check(kernel, {numbers(9, kInt64)}, {9, 1 << 30, 2}).form.is_wide);
}

TEST_F(GpuSchedule, ReductionsMatchInEveryForm) {
  for (const bool by_rows : {true, false}) {
    ExprPool pool;
    const Size at = by_rows ? axis(0) * symbol(1) + axis(1) : axis(1) * symbol(0) + axis(0);
    const Expr x = pool.load(0, at, kFloat32), largest = pool.reduce(Combine::kMax, x);
    const Expr sum = pool.reduce(Combine::kSum, (x - largest) * x), any = pool.reduce(Combine::kMax, x < -2);
    const Expr shared = pool.reduce(Combine::kSum, pool.index(axis(1))), shifted = x + sum;
    Kernel kernel = kernel_over(
        1, 1, pool,
        {{1, axis(0), sum.id()}, {2, axis(0), any.id()}, {3, axis(0), shared.id()}, {4, at, shifted.id(), true}});
    kernel.reduces_rows = by_rows;
    const auto pass_at = [&](std::int64_t points, std::int64_t terms) {
      return check(kernel,
                   {numbers(points * terms), numbers(points), numbers(points, kBool), numbers(points, kInt64),
                    numbers(points * terms)},
                   {points, terms});
    };
    EXPECT_EQ(pass_at(37, 11).form.kind, kAlone);
    pass_at(5, 0);
    EXPECT_EQ(pass_at(37, 43).form.kind, kTeams);
    EXPECT_EQ(pass_at(3, 701).form.kind, kTeams);
    if (!is_full_run()) continue;
    // Across columns the int64 result is a vector too, and 16 bytes hold two of those.
    const int lanes = by_rows ? 4 : 2;
    EXPECT_EQ(pass_at(36, 252).form.lanes, lanes);
    const Pass split = by_rows ? pass_at(1, 40000) : pass_at(8, 5000);
    EXPECT_GT(split.splits, 1);
    EXPECT_EQ(split.form.lanes, lanes);
  }
}

TEST_F(GpuSchedule, LongSumsAreSplitAmongGroups) {
  target.group_size = 64;
  for (const bool by_rows : {true, false}) {
    ExprPool pool;
    const Size term = axis(1) * symbol(2) + axis(2);
    const Size at = by_rows ? (axis(1) * symbol(0) + axis(0)) * symbol(2) + axis(2) : term * symbol(0) + axis(0);
    const Expr mean = pool.reduce(Combine::kSum, pool.load(0, at, kFloat64)) / 4;
    Kernel kernel = kernel_over(1, 2, pool, {{1, axis(0), mean.id()}});
    kernel.reduces_rows = by_rows;
    const Pass pass = check(kernel, {numbers(80000, kFloat64), numbers(2, kFloat64)}, {2, 5, 8000});
    EXPECT_GT(pass.splits, 16);
    EXPECT_EQ(pass.form.lanes, 2);
  }
}

TEST_F(GpuSchedule, ScattersKeepTheirOrderAndReportFaults) {
  for (const Combine combine : {Combine::kReplace, Combine::kSum}) {
    ExprPool pool;
    const Expr index = pool.load(1, axis(0), kInt64), is_legal = pool.check(2, 0 <= index, index);
    const Size row = Size::node(select(is_legal, index, 0).id(), symbol(2));
    // Tenths round differently in any other order.
    const Expr update = pool.load(0, axis(0) * symbol(1) + axis(1), kFloat32) * 0.1;
    Kernel kernel =
        kernel_over(2, 0, pool, {{2, row * symbol(1) + axis(1), update.id(), false, combine, is_legal.id()}});
    kernel.is_ordered = true;
    Tensor indices = numbers(300, kInt64, 0, 8);
    const Pass pass = check(kernel, {numbers(2100), indices, numbers(63)}, {300, 7, 9});
    EXPECT_EQ(pass.form.parallel_axes, 2);
    EXPECT_GT(pass.team_bits, 0);
    Scalar(-5).store(kInt64, &indices.bytes[80]);
    check(kernel, {numbers(2100), indices, numbers(63)}, {300, 7, 9});
    EXPECT_EQ(status.culprit, -5);
  }
}

TEST_F(GpuSchedule, WindowsAreParallelOnlyWhereTheyDoNotOverlap) {
  ExprPool pool;
  const Expr update = pool.load(0, axis(0) * symbol(1) + axis(1), kFloat32) * 0.1;
  Kernel kernel = kernel_over(2, 0, pool, {{1, axis(0) * symbol(2) + axis(1), update.id(), false, Combine::kSum}});
  kernel.is_ordered = true;
  EXPECT_EQ(check(kernel, {numbers(120), numbers(130)}, {40, 3, 2}).form, Form{kOrdered});
  EXPECT_EQ(check(kernel, {numbers(120), numbers(130)}, {40, 3, 3}).form, Form{kAlone});
}

TEST_F(GpuSchedule, APaddedConvolutionRunsInTilesWithItsEpilogue) {
  // [group, position, filter] over [tap, channel]
  ExprPool pool;
  const Size position = axis(1) + axis(3) - 1;
  const Expr is_inside = pool.is_below(-1, position) & pool.is_below(position, symbol(1));
  const Expr a = pool.load(0, (axis(0) * symbol(1) + position) * symbol(4) + axis(4), kFloat32, is_inside);
  const Expr b = pool.load(1, ((axis(0) * symbol(3) + axis(3)) * symbol(4) + axis(4)) * symbol(2) + axis(2), kFloat32);
  const Expr y = apply(ScalarOp::kMax, pool.reduce(Combine::kSum, a * b) + pool.load(2, axis(2), kFloat32), -20);
  Kernel kernel = kernel_over(3, 2, pool, {{3, (axis(0) * symbol(1) + axis(1)) * symbol(2) + axis(2), y.id()}});
  kernel.is_contraction = true;
  const auto pass_at = [&](const Ints& n) {
    return check(
        kernel,
        {numbers(n[0] * n[1] * n[4]), numbers(n[0] * n[2] * n[3] * n[4]), numbers(n[2]), numbers(n[0] * n[1] * n[2])},
        n);
  };
  EXPECT_EQ(pass_at({2, 67, 66, 3, 10}).form, Form{kTiles});
  target.group_size = 64;
  EXPECT_GT(pass_at({1, 9, 33, 3, 301}).splits, 1);
}

TEST_F(GpuSchedule, KernelsAreCompiledOnce) {
  ExprPool pool;
  const Size at = Size::axis(0, 5);
  const Expr y = pool.index(at * 31);
  const std::vector<Kernel> twins(
      2, Kernel{.extents = {5}, .outer_rank = 1, .nodes = pool.nodes(), .stores = {{0, at, y.id()}}});
  const auto made = [] { return counters.kernels_compiled + counters.kernels_loaded; };
  const std::int64_t before = made();
  const auto kernels = compile_kernels(*device, std::vector<KernelRequest>{{&twins[0]}, {&twins[1]}});
  EXPECT_EQ(kernels[0], kernels[1]);
  EXPECT_EQ(made(), before + 1);
  const Scratch result(*device, 40);
  kernels[0]->launch(std::array{result.data()}, {});
  EXPECT_EQ(made(), before + 1);
  expect_contents(result.data(), {{0, 31, 62, 93, 124}, kInt64}, 0);
}

TEST_F(GpuSchedule, APreparedLaunchCompilesNothingWhereverItsBuffersAre) {
  ExprPool pool;
  const Expr y = pool.index(axis(0) * 37);
  const Kernel kernel = kernel_over(1, 0, pool, {{0, axis(0), y.id()}});
  const Ints sizes{9000};
  const auto scheduled = schedule_kernel(*device, {&kernel}, target);
  EXPECT_EQ(scheduled->prepare(sizes), 0);
  const std::int64_t before = counters.kernels_compiled + counters.kernels_loaded;
  const Scratch result(*device, 8 * (sizes[0] + 1));
  for (const int offset : {0, 8}) scheduled->launch(std::array{result.data() + offset}, sizes);
  EXPECT_EQ(counters.kernels_compiled + counters.kernels_loaded, before);
  expect_contents(result.data(), {{0, 0, 37, 74}, kInt64}, 0);
}

TEST_F(GpuSchedule, InnerAxesMayBeLeftWithNoReduction) {
  ExprPool pool;
  const Expr doubled = pool.load(0, axis(0), kFloat32) * 2;
  check(kernel_over(1, 1, pool, {{1, axis(0), doubled.id()}}), {numbers(64), numbers(64)}, {64, 40000});
}

TEST(GpuSource, RefusesFloat64WhereThereIsNone) {
  ExprPool pool;
  const Expr x = pool.load(0, axis(0), kFloat64);
  const Kernel kernel = kernel_over(1, 0, pool, {{1, axis(0), x.id()}});
  const auto write = [&] { source_of(std::vector<KernelRequest>{{&kernel}}, {.has_float64 = false}); };
  EXPECT_THAT(write, testing::ThrowsMessage<Error>(testing::HasSubstr("no float64")));
}

TEST(GpuLibraryProduct, TakesStridedMatricesAndLeavesTheRest) {
  // [row, row, column] over [term], with b transposed and a stride of its own for the first axis of a.
  const auto product_of = [](bool has_epilogue, std::int64_t outer_stride) {
    ExprPool pool;
    const auto half = [&](int buffer, const Size& at) { return from_storage(pool.load(buffer, at, kInt16), kFloat16); };
    const Expr a = half(0, axis(0) * outer_stride + axis(1) * symbol(3) + axis(3) + 6);
    const Expr sum = pool.reduce(Combine::kSum, a * half(1, axis(2) * symbol(3) + axis(3)));
    const Expr y = to_storage(has_epilogue ? sum + 1 : sum, kFloat16);
    Kernel kernel = kernel_over(3, 1, pool, {{2, (axis(0) * symbol(1) + axis(1)) * symbol(2) + axis(2), y.id()}});
    kernel.is_contraction = true;
    return LibraryProduct::of(kernel, Ints{2, 3, 5, 7});
  };
  const auto text_of = [](const PiraguaTensor& tensor) {
    return to_string(std::span(tensor.sizes, 3)) + to_string(std::span(tensor.strides, 3)) +
           std::to_string(tensor.address);
  };
  const LibraryProduct plain = product_of(false, 21).value(), staged = product_of(true, 21).value();
  EXPECT_EQ(text_of(plain.call.a), "[1, 6, 7][0, 7, 1]12");
  EXPECT_EQ(text_of(plain.call.b), "[1, 7, 5][0, 1, 7]0");
  EXPECT_EQ(text_of(plain.call.out), "[1, 6, 5][0, 5, 1]0");
  EXPECT_EQ(std::pair(plain.out_buffer, plain.call.out.element), std::pair(2, PIRAGUA_FLOAT16));
  EXPECT_EQ(std::pair(staged.out_buffer, staged.call.out.element), std::pair(-1, PIRAGUA_FLOAT32));
  EXPECT_FALSE(product_of(false, 22));
}

}  // namespace
}  // namespace piragua::gpu
