// Special functions. Each family is closed under differentiation, so gradients of any order stay within it.
#include <cmath>
#include <numbers>

#include "ops/composite.h"
#include "ops/host_floats.h"
#include "ops/primitives/rules.h"
#include "ops/special_functions.h"

namespace piragua {
namespace {

constexpr std::string_view kOne = "Tensor x", kTwo = "Tensor x, Tensor y";

Value computed(Value x) { return to_compute_dtype(require_float(to_inexact(x))); }

/// The result of an external op, in the dtype that a function of x has.
Value narrowed(Value result, Value x) { return is_float(x.dtype()) ? cast(result, x.dtype()) : result; }

Value log_gamma(Value x, std::int64_t order = 0) { return narrowed(emit("prim.log_gamma", {computed(x), order}), x); }

Value bessel_i(Value x, std::int64_t order, bool is_scaled) {
  return narrowed(emit("prim.bessel_i", {computed(x), std::abs(order), is_scaled}), x);
}

Results bessel_gradient(const Backward& op) {
  const std::int64_t order = op.integer("order");
  const bool is_scaled = op.flag("is_scaled");
  const Value slope = (bessel_i(op[0], order - 1, is_scaled) + bessel_i(op[0], order + 1, is_scaled)) * 0.5;
  return op.g * (is_scaled ? slope - emit("sign", {op[0]}) * op.y : slope);
}

Results polygamma(const Call& op) {
  const std::int64_t order = op.integer("n");
  require(order >= 0 && order <= INT32_MAX, "'n' must be from 0 to {}, but it is {}", INT32_MAX, order);
  return log_gamma(op[0], order + 1);
}

Results multigammaln(const Call& op) {
  const std::int64_t dimension = op.integer("p");
  if (dimension < 1) fail(ErrorKind::kAssertion, "'p' must be at least 1, but it is {}", dimension);
  const Value x = require_float(to_inexact(op[0]));
  const Value terms = log_gamma(insert_axis(x, x.rank()) - iota({dimension}, 0, x.dtype()) * 0.5);
  const auto p = static_cast<double>(dimension);
  return sum(terms, Ints{x.rank()}) + p * (p - 1) / 4 * std::log(std::numbers::pi);
}

Value incomplete_gamma(const Call& op, bool is_upper) {
  const auto [a, x] = promote_pair(op[0], op[1]);
  const Shape shape = broadcast_shapes(a.shape(), x.shape());
  const auto operand = [&](Value given) {
    return broadcast_to(checked(computed(given), ~(given < 0), "the arguments must not be negative"), shape);
  };
  const Value first = operand(detach(a));
  return narrowed(emit("prim.incomplete_gamma", {first, operand(x), is_upper}), x);
}

/// The slope in x is the density of the gamma distribution. Its terms nearly cancel, so they are added in float64.
Results incomplete_gamma_gradient(const Backward& op) {
  const Value a = cast(op[0], DType::kFloat64), x = cast(op[1], DType::kFloat64);
  const Value is_infinite = equal(x, highest_of(x.dtype())), power = (a - 1) * log(where(equal(a, 1), 1, x));
  const Value density = cast(where(is_infinite, 0, exp(power - x - log_gamma(a))), op.g.dtype());
  return {Value(), op.g * (op.flag("is_upper") ? -density : density)};
}

void run_log_gamma(HostCall& call) {
  const std::int64_t order = call.op.integer("order");
  fill_floats(call.results[0],
              [&](std::int64_t at) { return special::log_gamma(float_at(call.operands[0], at), order); });
}

void run_bessel_i(HostCall& call) {
  const std::int64_t order = call.op.integer("order");
  const bool is_scaled = call.op.flag("is_scaled");
  fill_floats(call.results[0],
              [&](std::int64_t at) { return special::bessel_i(float_at(call.operands[0], at), order, is_scaled); });
}

void run_incomplete_gamma(HostCall& call) {
  const bool is_upper = call.op.flag("is_upper");
  fill_floats(call.results[0], [&](std::int64_t at) {
    return special::incomplete_gamma(float_at(call.operands[0], at), float_at(call.operands[1], at), is_upper);
  });
}

void run_erfinv(HostCall& call) {
  fill_floats(call.results[0], [&](std::int64_t at) { return special::erfinv(float_at(call.operands[0], at)); });
}

const OpFamily kPrimitives({
    {.name = "prim.log_gamma",
     .signature = "Tensor x, int order",
     .infer = same_type,
     .vjp = [](const Backward& op) -> Results { return op.g * log_gamma(op[0], op.integer("order") + 1); },
     .run = run_log_gamma},
    {.name = "prim.bessel_i",
     .signature = "Tensor x, int order, bool is_scaled",
     .infer = same_type,
     .vjp = bessel_gradient,
     .run = run_bessel_i},
    {.name = "prim.incomplete_gamma",
     .signature = "Tensor a, Tensor x, bool is_upper",
     .infer = same_type,
     .vjp = incomplete_gamma_gradient,
     .run = run_incomplete_gamma},
    {.name = "prim.erfinv",
     .signature = kOne,
     .infer = same_type,
     .vjp = [](const Backward& op) -> Results { return op.g * exp(op.y * op.y) * (0.5 / std::numbers::inv_sqrtpi); },
     .run = run_erfinv},
});

Results lgamma(const Call& op) { return log_gamma(op[0]); }

const OpFamily kFamily(
    {
        {.name = "erfinv",
         .signature = kOne,
         .decompose = [](const Call& op) -> Results {
           return narrowed(emit("prim.erfinv", {computed(op[0])}), op[0]);
         }},
        {.name = "lgamma", .signature = kOne, .decompose = lgamma},
        {.name = "gammaln", .signature = kOne, .decompose = lgamma},
        {.name = "digamma",
         .signature = kOne,
         .decompose = [](const Call& op) -> Results { return log_gamma(op[0], 1); }},
        {.name = "polygamma", .signature = "Tensor x, int n", .decompose = polygamma},
        {.name = "multigammaln", .signature = "Tensor x, int p", .decompose = multigammaln},
        {.name = "gammainc",
         .signature = kTwo,
         .decompose = [](const Call& op) -> Results { return incomplete_gamma(op, false); }},
        {.name = "gammaincc",
         .signature = kTwo,
         .decompose = [](const Call& op) -> Results { return incomplete_gamma(op, true); }},
        {.name = "i0",
         .signature = kOne,
         .decompose = [](const Call& op) -> Results { return bessel_i(op[0], 0, false); }},
        {.name = "i0e",
         .signature = kOne,
         .decompose = [](const Call& op) -> Results { return bessel_i(op[0], 0, true); }},
        {.name = "i1",
         .signature = kOne,
         .decompose = [](const Call& op) -> Results { return bessel_i(op[0], 1, false); }},
        {.name = "i1e",
         .signature = kOne,
         .decompose = [](const Call& op) -> Results { return bessel_i(op[0], 1, true); }},
    },
    {"erfinv", "lgamma", "gammaln", "digamma", "polygamma", "multigammaln", "gammainc", "gammaincc", "i0"});

}  // namespace
}  // namespace piragua
