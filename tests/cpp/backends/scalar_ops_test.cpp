// A failure of code generation aborts the process, so every scalar op is compiled here for every dtype and target.
#include <cmath>
#include <limits>

#include "backends/cpu/compiled_kernel.h"
#include "backends/cpu/jit.h"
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
using Scalars = std::vector<Scalar>;

/// Halves and complex numbers never reach a kernel's nodes.
constexpr std::array kNodeDTypes{kBool, kUInt8, kInt8, kInt16, kInt32, kInt64, kFloat32, kFloat64};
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
  load_object(object);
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

bool agree(const Scalar& actual, const Scalar& expected, DType dtype, int ulps) {
  if (actual == expected || (std::isnan(actual.real()) && std::isnan(expected.real()))) return true;
  if (ulps == 0 || !std::isnormal(expected.real())) return false;
  const double ulp = dtype == kFloat32 ? std::ldexp(1, std::max(std::ilogb(expected.real()), -126) - 23)
                                       : std::ldexp(1, std::ilogb(expected.real()) - 52);
  return std::fabs(actual.real() - expected.real()) <= ulps * ulp;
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

Scalars ordinary_numbers() { return {0.0, -0.0, 1.0, -1.0, 0.5, -0.5, 1.5, 2.5, -2.5, 0.1, 7.25, -100.75, 1e-40}; }

Scalars samples_of(DType dtype) {
  if (!is_float(dtype)) return {0, 1, -1, 2, 3, -7, 100, 0x3C01, 0x7C00, lowest_of(dtype), highest_of(dtype)};
  Scalars samples = ordinary_numbers();
  samples.insert(samples.end(), {1e30, lowest_of(dtype), highest_of(dtype), std::numeric_limits<double>::quiet_NaN()});
  return samples;
}

/// The dtypes of an op's operands and result.
struct Signature {
  std::vector<DType> operands;
  DType result;
};

/// The forms of an op whose last operand has `dtype`.
std::vector<Signature> signatures_of(ScalarOp op, DType dtype) {
  const auto only_if = [](bool is_taken, const Signature& form) { return std::vector(is_taken ? 1 : 0, form); };
  const Signature unary{{dtype}, dtype}, binary{{dtype, dtype}, dtype};
  if (op == kCast || op == kBitcast) {
    std::vector<Signature> forms;
    for (const DType to : kNodeDTypes) {
      const bool has_same_width = size_of(to) == size_of(dtype) && to != kBool && dtype != kBool;
      if (to != dtype && (op == kCast || has_same_width)) forms.push_back({{dtype}, to});
    }
    return forms;
  }
  if (op == kSelect) return {{{kBool, dtype, dtype}, dtype}};
  if (op == kFma) return only_if(is_float(dtype), {{dtype, dtype, dtype}, dtype});
  if (op <= kMin) return only_if(dtype != kBool, binary);
  if (op <= kXor) return only_if(!is_float(dtype), binary);
  if (op <= kShiftRightLogical) return only_if(is_integer(dtype) && (op != kShiftRight || dtype != kUInt8), binary);
  if (is_comparison(op)) return {{{dtype, dtype}, kBool}};
  if (op == kNeg || op == kAbs) return only_if(dtype > (op == kNeg ? kBool : kUInt8), unary);
  if (op == kFromFloat16 || op == kFromBFloat16) return only_if(dtype == kInt16, {{dtype}, kFloat32});
  if (op == kToFloat16 || op == kToBFloat16) return only_if(dtype == kFloat32, {{dtype}, kInt16});
  return only_if(is_float(dtype), op == kPow || op == kAtan2 ? binary : unary);
}

/// Leaves out the operands for which the result depends on the target.
Scalars operand_samples(ScalarOp op, const Signature& form, std::size_t position) {
  const DType dtype = form.operands[position];
  if (op >= kShiftLeft && op <= kShiftRightLogical && position == 1) return {0, 1, 3, 8 * size_of(dtype) - 1};
  if (op == kFma || (op == kCast && is_float(dtype) && is_integer(form.result))) return ordinary_numbers();
  return samples_of(dtype);
}

/// Every pair of samples, in a count that leaves a tail after any vector width.
void check_form(ScalarOp op, const Signature& form) {
  constexpr std::size_t kPoints = 301;
  ExprPool pool;
  Node node{op, form.result};
  std::vector<Buffer> inputs;
  std::size_t period = 1;
  for (std::size_t k = 0; k < form.operands.size(); ++k) {
    const Scalars samples = operand_samples(op, form, k);
    Scalars values(kPoints);
    for (std::size_t i = 0; i < kPoints; ++i) values[i] = samples[(k == 2 ? i * 5 : i / period) % samples.size()];
    period *= samples.size();
    inputs.push_back(buffer_of(values, form.operands[k]));
    node.operands[k] = pool.load(static_cast<int>(k), kPoint, form.operands[k]).id();
  }
  expect_as_interpreted({{kLength}}, pool.make(node), inputs, {kPoints}, op == kFma || op >= kPow ? 4 : 0);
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
