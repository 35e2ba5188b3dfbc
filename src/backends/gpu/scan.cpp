// Scans. A thread carries the state along one chunk of one lane. Where lanes are few, the chunks' totals are found and
// scanned first, and each chunk then starts from those before it.
#include "ops/scan.h"

#include "backends/gpu/dialect.h"
#include "backends/gpu/fixed_function.h"
#include "backends/gpu/schedule.h"

namespace piragua::gpu {
namespace {

constexpr std::int64_t kChunk = 64;

/// A tensor as [outer, length, inner].
struct Layout {
  std::int64_t outer = 1, length = 1, inner = 1;
  bool reverse = false;
};

struct Recurrence {
  Scan kind = Scan::kSum;
  DType dtype = DType::kInt64;
  bool has_factors = false;

  /// What the state is kept in, so that rounding errors do not pile up.
  DType wide(const Target& target) const { return is_float(dtype) && target.has_float64 ? DType::kFloat64 : dtype; }
};

constexpr const char* kComplexHelpers = R"(#ifndef HAS_COMPLEX
#define HAS_COMPLEX
typedef struct { f64 re, im; } c128;
HELPER c128 complex_sum(c128 a, c128 b) { c128 r = {a.re + b.re, a.im + b.im}; return r; }
HELPER c128 complex_product(c128 a, c128 b) {
  c128 r = {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
  return r;
}
#endif
)";

/// The state after `element`.
std::string next_state(const Recurrence& rule, const Target& target) {
  const DType wide = rule.wide(target);
  const auto join = [&](Combine combine, const std::string& a, const std::string& b) {
    if (!is_complex(wide)) return "(" + combined(target.dialect, combine, wide, a, b) + ")";
    return fmt::format("complex_{}({}, {})", combine == Combine::kSum ? "sum" : "product", a, b);
  };
  if (rule.has_factors) {
    return join(Combine::kSum, join(Combine::kProduct, "state", "((GLOBAL Stored*)factors)[at]"), "element");
  }
  if (rule.kind <= Scan::kProduct)
    return join(rule.kind == Scan::kSum ? Combine::kSum : Combine::kProduct, "state", "element");
  if (rule.kind != Scan::kLogSumExp)
    return join(rule.kind == Scan::kMax ? Combine::kMax : Combine::kMin, "element", "state");
  return "state == element ? state + log((Wide)2) : "
         "(state < element ? element : state) + log1p(exp(-fabs(state - element)))";
}

/// With no `y` it writes each chunk's total, and otherwise it reads those of the chunks before.
FixedFunction scan_function(const Recurrence& rule, const Target& target) {
  const bool is_pair = is_complex(rule.dtype);
  const auto type = [&](DType dtype) { return is_pair ? "c128" : value_type(dtype); };
  return {{"x", "factors", "totals", "y"},
          {"count", "inner", "chunk", "reverse", "wants_totals"},
          fmt::format(R"(
    typedef {} Stored; typedef {} Wide;
    const i64 chunks = (count + chunk - 1) / chunk, lane = item % inner;
    const i64 first = item / inner % chunks * chunk, row = item / inner / chunks;
    Wide state = {{0}};
    if (first > 0 && !wants_totals) state = ((GLOBAL Wide*)totals)[item - inner];
    for (i64 i = first; i < min_i64(first + chunk, count); ++i) {{
      const i64 at = (row * count + (reverse ? count - 1 - i : i)) * inner + lane;
      const Wide element = ((GLOBAL Stored*)x)[at];
      if (i == (wants_totals ? first : 0)) state = element; else state = {};
      if (!wants_totals) ((GLOBAL Stored*)y)[at] = state;
    }}
    if (wants_totals) ((GLOBAL Wide*)totals)[item] = state;
  )",
                      type(rule.dtype), type(rule.wide(target)), next_state(rule, target)),
          is_pair ? kComplexHelpers : ""};
}

void carry(Device& device, const Recurrence& rule, const Layout& layout, char* x, char* factors, char* y) {
  const Target target = target_of(device);
  if (real_dtype(rule.dtype) == DType::kFloat64 && !target.has_float64)
    fail(ErrorKind::kType, "this device has no float64");
  const FixedFunction function = scan_function(rule, target);
  const std::int64_t lanes = layout.outer * layout.inner, reverse = layout.reverse ? 1 : 0;
  // The product of a chunk can overflow where the running product, which has met a zero, does not.
  const bool multiplies = rule.has_factors || (rule.kind == Scan::kProduct && is_inexact(rule.dtype));
  if (multiplies || layout.length <= 2 * kChunk || lanes >= target.threads / 4) {
    return function.run(device, lanes, {x, factors, nullptr, y},
                        {layout.length, layout.inner, layout.length, reverse, 0});
  }
  const std::int64_t chunks = divide_up(layout.length, kChunk);
  const Scratch totals(device, lanes * chunks * size_of(rule.wide(target)));
  function.run(device, lanes * chunks, {x, nullptr, totals.data(), nullptr},
               {layout.length, layout.inner, kChunk, reverse, 1});
  carry(device, {rule.kind, rule.wide(target)}, {layout.outer, chunks, layout.inner}, totals.data(), nullptr,
        totals.data());
  function.run(device, lanes * chunks, {x, nullptr, totals.data(), y},
               {layout.length, layout.inner, kChunk, reverse, 0});
}

}  // namespace

void add_up(Device& device, char* data, std::int64_t length) {
  if (length > 0) carry(device, {}, {.length = length}, data, nullptr, data);
}

void run_scan(Device& device, HostCall& call) {
  const HostValue& y = call.results[0];
  if (y.bytes == 0) return;
  const auto axis = static_cast<int>(call.op.integer("axis"));
  Layout layout{.reverse = call.op.flag("reverse")};
  for (int other = 0; other < y.type->rank(); ++other) {
    (other < axis ? layout.outer : other == axis ? layout.length : layout.inner) *= extent_at(call, y, other);
  }
  const Recurrence rule{static_cast<Scan>(call.op.integer("kind")), y.type->dtype, call.operands.size() == 2};
  carry(device, rule, layout, call.operands[0].data, rule.has_factors ? call.operands[1].data : nullptr, y.data);
}

std::vector<FixedFunction> scan_functions(const Target& target) {
  std::vector<FixedFunction> functions;
  for (const DType dtype : {DType::kInt64, DType::kFloat32, DType::kFloat64, DType::kComplex128}) {
    if (real_dtype(dtype) == DType::kFloat64 && !target.has_float64) continue;
    functions.push_back(scan_function({Scan::kSum, dtype, true}, target));
    for (const Scan kind : {Scan::kSum, Scan::kProduct, Scan::kLogSumExp, Scan::kMax, Scan::kMin}) {
      const bool is_defined = kind == Scan::kLogSumExp ? is_float(dtype) : kind <= Scan::kProduct || !is_complex(dtype);
      if (is_defined) functions.push_back(scan_function({kind, dtype}, target));
    }
  }
  return functions;
}

}  // namespace piragua::gpu
