// The external ops that carry a state along an axis.
#include "ops/scan.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <limits>

#include "ops/host_call.h"
#include "runtime/thread_pool.h"

namespace piragua {
namespace {

/// The tensor as [outer, length, inner].
struct Layout {
  std::int64_t outer = 1, length = 1, inner = 1;
  bool reverse = false;
};

Layout layout_of(const HostCall& call) {
  const Shape& shape = call.results[0].type->shape;
  const auto axis = static_cast<std::size_t>(call.op.integer("axis"));
  Layout layout{.length = shape[axis].evaluate(call.symbols), .reverse = call.op.flag("reverse")};
  for (std::size_t other = 0; other < shape.size(); ++other) {
    if (other != axis) (other < axis ? layout.outer : layout.inner) *= shape[other].evaluate(call.symbols);
  }
  return layout;
}

/// The state starts as the first element, and then is `next(state, element, position)`. It is kept in `Wide`, so that
/// rounding errors do not pile up. Neighbouring lanes advance together, to use whole cache lines.
template <class Stored, class Wide, class Next>
void carry(const HostCall& call, Next next) {
  constexpr std::int64_t kLanes = 128, kElementsOfAPart = 1 << 15;
  if (call.results[0].bytes == 0) return;
  const auto* const x = reinterpret_cast<const Stored*>(call.operands[0].data);
  auto* const y = reinterpret_cast<Stored*>(call.results[0].data);
  const Layout layout = layout_of(call);
  const std::int64_t length = layout.length, inner = layout.inner, step = layout.reverse ? -inner : inner;
  const std::int64_t blocks = (inner + kLanes - 1) / kLanes, tasks = layout.outer * blocks;
  const std::int64_t useful_parts = std::min(tasks, layout.outer * length * inner / kElementsOfAPart);
  run_in_parts(static_cast<int>(std::clamp<std::int64_t>(useful_parts, 1, thread_count())), [&](int part, int parts) {
    std::array<Wide, kLanes> states;
    for (std::int64_t task = tasks * part / parts; task < tasks * (part + 1) / parts; ++task) {
      const std::int64_t first_lane = task % blocks * kLanes, lanes = std::min(kLanes, inner - first_lane);
      std::int64_t at = (task / blocks * length + (layout.reverse ? length - 1 : 0)) * inner + first_lane;
      for (std::int64_t lane = 0; lane < lanes; ++lane) states[lane] = y[at + lane] = x[at + lane];
      Wide alone = states[0];
      for (std::int64_t i = 1; i < length; ++i) {
        at += step;
        if (lanes == 1) {
          alone = next(alone, Wide(x[at]), at);
          y[at] = static_cast<Stored>(alone);
          continue;
        }
        for (std::int64_t lane = 0; lane < lanes; ++lane) {
          states[lane] = next(states[lane], Wide(x[at + lane]), at + lane);
          y[at + lane] = static_cast<Stored>(states[lane]);
        }
      }
    }
  });
}

double log_add_exp(double a, double b) {
  if (a == b) return a + std::log(2.0);
  return std::max(a, b) + std::log1p(std::exp(-std::abs(a - b)));
}

Scan kind_of(const Call& op) { return static_cast<Scan>(op.integer("kind")); }

template <class Stored, class Wide>
void run_arithmetic(const HostCall& call) {
  if (call.operands.size() == 2) {
    const auto* const factors = reinterpret_cast<const Stored*>(call.operands[1].data);
    carry<Stored, Wide>(call, [factors](Wide state, Wide x, std::int64_t at) { return state * Wide(factors[at]) + x; });
  } else if (kind_of(call.op) == Scan::kSum) {
    carry<Stored, Wide>(call, [](Wide state, Wide x, std::int64_t) { return state + x; });
  } else {
    carry<Stored, Wide>(call, [](Wide state, Wide x, std::int64_t) { return state * x; });
  }
}

void run_ordered(const HostCall& call) {
  const Scan kind = kind_of(call.op);
  const bool wants_max = kind == Scan::kMax;
  if (call.results[0].type->dtype == DType::kInt64) {
    carry<std::int64_t, std::int64_t>(call, [wants_max](std::int64_t state, std::int64_t x, std::int64_t) {
      return wants_max ? std::max(state, x) : std::min(state, x);
    });
    return;
  }
  const auto next = [kind, wants_max](double state, double x, std::int64_t) {
    if (kind == Scan::kLogSumExp) return log_add_exp(state, x);
    return std::isnan(x) || (wants_max ? x > state : x < state) ? x : state;
  };
  call.results[0].type->dtype == DType::kFloat32 ? carry<float, double>(call, next) : carry<double, double>(call, next);
}

void run_scan(HostCall& call) {
  const DType dtype = call.results[0].type->dtype;
  if (kind_of(call.op) > Scan::kProduct) {
    run_ordered(call);
  } else if (dtype == DType::kFloat32) {
    run_arithmetic<float, double>(call);
  } else if (dtype == DType::kFloat64) {
    run_arithmetic<double, double>(call);
  } else if (dtype == DType::kComplex128) {
    run_arithmetic<std::complex<double>, std::complex<double>>(call);
  } else {
    // Unsigned arithmetic wraps around.
    run_arithmetic<std::uint64_t, std::uint64_t>(call);
  }
}

/// In one of the four dtypes that are scanned.
Value scannable(Value x) {
  if (is_complex(x.dtype())) return cast(x, DType::kComplex128);
  return cast(x, is_float(x.dtype()) ? compute_dtype(x.dtype()) : DType::kInt64);
}

/// exp(part - whole), and 0 where the whole is the logarithm of 0.
Value share_of(Value part, Value whole) {
  const Value is_empty = equal(whole, -std::numeric_limits<double>::infinity());
  return where(is_empty, 0, exp(where(is_empty, 0, part - whole)));
}

/// The cotangent of each state follows a linear recurrence that runs the other way. Nothing is divided, so products
/// are right at zeros, to any order.
Results scan_gradient(const Backward& op) {
  const auto axis = static_cast<int>(op.integer("axis"));
  const bool reverse = op.flag("reverse");
  const auto carried_back = [&](Value slopes) {
    const Value factors = preceding(conj(slopes), axis, !reverse, 0);
    return emit("prim.scan", {op.g, static_cast<int>(Scan::kSum), axis, !reverse, factors});
  };
  if (const Value factors = op.tensor("factors")) {
    const Value carried = carried_back(factors);
    return {carried, carried * conj(preceding(op.y, axis, reverse, 0))};
  }
  switch (kind_of(op)) {
    case Scan::kSum:
      return scan(op.g, Scan::kSum, axis, !reverse);
    case Scan::kProduct:
      return carried_back(op[0]) * conj(preceding(op.y, axis, reverse, 1));
    case Scan::kLogSumExp:
      return carried_back(share_of(preceding(op.y, axis, reverse, lowest_of(op.y.dtype())), op.y)) *
             share_of(op[0], op.y);
    default:
      return Value();
  }
}

const OpFamily kFamily({
    // With `factors`, a sum multiplies its state by one of them before it adds an element.
    {.name = "prim.scan",
     .signature = "Tensor x, int kind, int axis, bool reverse, Tensor factors = none",
     .infer = [](const Call& op) -> Types { return {op[0].type().without_contents()}; },
     .vjp = scan_gradient,
     .run = run_scan},
});

}  // namespace

Value scan(Value x, Scan kind, int axis, bool reverse) {
  if (kind > Scan::kProduct) require_real(x);
  if (kind == Scan::kLogSumExp) require_float(x);
  return cast(emit("prim.scan", {scannable(x), static_cast<int>(kind), axis, reverse}), x.dtype());
}

Value preceding(Value x, int axis, bool reverse, Scalar fill) {
  Shape starts(x.rank(), 0);
  starts[axis] = reverse ? -1 : 1;
  return embed(x, x.shape(), starts, Ints(x.rank(), 1), fill);
}

}  // namespace piragua
