// A failure of code generation aborts the process, so every scalar op is compiled here for every dtype and target.
#include "backends/cpu/compiled_kernel.h"
#include "backends/cpu/jit.h"
#include "backends/scalar_forms.h"
#include "base/fork_safe_mutex.h"
#include "kernel/evaluate.h"
#include "kernel/expr.h"
#include "kernel/math.h"
#include "runtime/buffer.h"
#include "support.h"

namespace piragua::cpu {
namespace {

using enum DType;
using enum ScalarOp;

const Size kLength = Size::symbol(0), kPoint = Size::axis(0, kLength);

std::vector<Target> other_targets() {
#if defined(__x86_64__)
  return {{host_target().triple, "x86-64", "", 16, 16},
          {host_target().triple, "haswell", "", 32, 16},
          {host_target().triple, "skylake-avx512", "", 64, 32}};
#else
  return {};
#endif
}

CompiledKernel compile_everywhere(const Kernel& kernel) {
  static int count = 0;
  const std::string name = fmt::format("test_kernel_{}", count++);
  const Kernel expanded = expand_math(kernel);
  const auto object_for = [&](const Target& target) {
    const auto schedule = schedule_loops(expanded, target);
    return compile_object([&](IrWriter& ir, const std::string& own) { schedule->write(ir, own); }, name, target);
  };
  for (const Target& target : other_targets()) EXPECT_FALSE(object_for(target).empty()) << target.name;
  const auto schedule = schedule_loops(expanded, host_target());
  const std::string object = object_for(host_target());
  const std::lock_guard lock(shared_lock(SharedLock::kKernelCache));
  static auto* const held = new HeldCode;
  held->push_back(load_object(object));
  CompiledKernel compiled{schedule->plan(), reinterpret_cast<KernelFunction>(address_of(name))};
  if (compiled.plan.finishing_tasks)
    compiled.finish = reinterpret_cast<KernelFunction>(address_of(name + kFinishSuffix));
  return compiled;
}

Buffer buffer_of(const Scalars& values, DType dtype) {
  Buffer buffer(std::ssize(values) * size_of(dtype));
  for (std::size_t i = 0; i < values.size(); ++i) values[i].store(dtype, buffer.data() + i * size_of(dtype));
  return buffer;
}

/// Makes a kernel that stores `result` at each point of its one outer axis, and runs it both ways.
void expect_as_interpreted(Kernel kernel, Expr result, const std::vector<Buffer>& inputs, const Ints& symbols,
                           int ulps = 0) {
  kernel.outer_rank = 1;
  kernel.nodes = result.pool().nodes();
  kernel.stores = {{static_cast<int>(inputs.size()), kPoint, result.id()}};
  SCOPED_TRACE(to_text(kernel));
  const DType dtype = result.dtype();
  const Buffer expected = buffer_of(Scalars(symbols[0], 77), dtype), actual = buffer_of(Scalars(symbols[0], 0), dtype);
  std::vector<char*> buffers(inputs.size() + 1, expected.data());
  for (std::size_t i = 0; i < inputs.size(); ++i) buffers[i] = inputs[i].data();
  KernelStatus expected_status;
  interpret(kernel, buffers, symbols, expected_status);

  buffers.back() = actual.data();
  const CompiledKernel compiled = compile_everywhere(kernel);
  Ints with_derived = symbols;
  const LaunchSizes sizes = compiled.sizes_for(with_derived, 2);
  const Buffer workspace(sizes.workspace_bytes());
  const KernelStatus status = compiled.launch(buffers.data(), with_derived.data(), sizes, workspace.data());
  EXPECT_EQ(status.fault_plus_one, expected_status.fault_plus_one);
  EXPECT_EQ(status.culprit, expected_status.culprit);
  for (std::int64_t i = 0; i < symbols[0]; ++i) {
    const Scalar got = Scalar::load(dtype, actual.data() + i * size_of(dtype));
    const Scalar wanted = Scalar::load(dtype, expected.data() + i * size_of(dtype));
    ASSERT_TRUE(agree(got, wanted, dtype, ulps))
        << "point " << i << " is " << got.to_string() << ", not " << wanted.to_string();
  }
}

void check_form(ScalarOp op, const Signature& form) {
  ExprPool pool;
  Node node{op, form.result};
  std::vector<Buffer> inputs;
  const std::vector<Scalars> operands = operand_columns(op, form);
  for (std::size_t k = 0; k < operands.size(); ++k) {
    inputs.push_back(buffer_of(operands[k], form.operands[k]));
    node.operands[k] = pool.load(static_cast<int>(k), kPoint, form.operands[k]).id();
  }
  expect_as_interpreted({{kLength}}, pool.make(node), inputs, {kSamplePoints}, op == kFma || op >= kPow ? 4 : 0);
}

TEST(ScalarOps, ArithmeticMatchesTheInterpreter) {
  for (int code = static_cast<int>(kCast); code <= static_cast<int>(kErf); ++code) {
    const auto op = static_cast<ScalarOp>(code);
    int forms = 0;
    for (const DType dtype : kNodeDTypes) {
      for (const Signature& form : signatures_of(op, dtype)) {
        check_form(op, form);
        ++forms;
      }
    }
    EXPECT_GT(forms, 0) << name_of(op);
  }
}

TEST(ScalarOps, ConstantsIndicesAndGuardedLoadsMatchTheInterpreter) {
  for (const DType dtype : kNodeDTypes) {
    const Scalars samples = samples_of(dtype);
    ExprPool pool;
    const Expr is_inside = pool.is_below(kPoint, std::ssize(samples));
    Expr value = select(pool.is_below(kPoint, 60), pool.load(0, kPoint, dtype, is_inside), pool.constant(3, dtype));
    if (dtype == kInt32 || dtype == kInt64) value = value ^ pool.index(floor_div(kPoint, 3) + kLength, dtype);
    expect_as_interpreted({{kLength}}, value, {buffer_of(samples, dtype)}, {75});
  }
}

TEST(ScalarOps, AFailedCheckReportsItsFaultAndCulprit) {
  Scalars values(75, 1);
  values[41] = -9;
  ExprPool pool;
  const Expr value = pool.load(0, kPoint, kInt64);
  expect_as_interpreted({{kLength}}, select(pool.check(2, 0 <= value, value), value, 0), {buffer_of(values, kInt64)},
                        {75});
}

TEST(ScalarOps, ReductionsMatchTheInterpreter) {
  constexpr std::int64_t kResults = 37, kTerms = 43;
  const Size terms = Size::symbol(1), term = Size::axis(1, terms);
  // Powers of two keep sums and products exact in any order.
  const Scalars choices{1, -1, 2, 1, -2, 4};
  Dice dice(0);
  Scalars values(kResults * kTerms);
  for (Scalar& value : values) value = dice.between(0, 60) == 0 ? 0 : choices[dice.between(0, 5)];
  for (const DType dtype : kNodeDTypes) {
    for (const Combine combine : {Combine::kSum, Combine::kProduct, Combine::kMax, Combine::kMin}) {
      for (const bool by_rows : {true, false}) {
        ExprPool pool;
        const Expr element = pool.load(0, by_rows ? kPoint * terms + term : term * kLength + kPoint, dtype);
        expect_as_interpreted({.extents = {kLength, terms}, .reduces_rows = by_rows}, pool.reduce(combine, element),
                              {buffer_of(values, dtype)}, {kResults, kTerms});
      }
    }
  }
}

}  // namespace
}  // namespace piragua::cpu
