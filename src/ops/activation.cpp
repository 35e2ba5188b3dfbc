// Activation functions. Where one takes complex input, its pieces are chosen by the real part.
#include <numbers>

#include "ops/composite.h"

namespace piragua {
namespace {

/// The slope is 0 at both bounds.
Value clamp(Value x, double low, double high) { return minimum(maximum(x, low), high); }

Results gelu(const Call& op) {
  const Value x = require_float(op[0]);
  if (!op.flag("approximate")) return x * 0.5 * (1 + erf(x * (1 / std::numbers::sqrt2)));
  constexpr double kSlope = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  return x * 0.5 * (1 + tanh(x * (kSlope + x * x * (kSlope * 0.044715))));
}

Results softshrink(const Call& op) {
  const Value x = require_float(op[0]);
  const double threshold = op.number("threshold");
  require(threshold >= 0, "the threshold must not be negative, but it is {}", threshold);
  return where(abs(x) <= threshold, 0, x - where(x > 0, scalar_like(x, threshold), -threshold));
}

Results hardswish(const Call& op) {
  const Value x = require_inexact(op[0]);
  return where(x <= -3, 0, where(x >= 3, x, x * (x + 3) * (1.0 / 6)));
}

Results hardswish_vjp(const Backward& op) {
  const Value x = op[0];
  return where(x <= -3, 0, where(x >= 3, op.g, op.g * conj(x * (1.0 / 3) + 0.5)));
}

Results softplus(const Call& op) {
  const Value x = require_inexact(op[0]);
  const Value z = x * op.number("beta");
  const Value smooth = is_complex(x.dtype()) ? log(1 + exp(z)) : maximum(z, 0) + log1p(exp(-abs(z)));
  return where(z > op.number("threshold"), x, smooth * (1 / op.number("beta")));
}

Results softplus_vjp(const Backward& op) {
  const Value z = op[0] * op.number("beta");
  const Value slope = is_complex(z.dtype()) ? conj(1 / (1 + exp(-z))) : sigmoid(z);
  return where(z > op.number("threshold"), op.g, op.g * slope);
}

/// The quotient rule would cancel for large x.
Results softsign_vjp(const Backward& op) {
  const Value x = op[0];
  const Value magnitude = abs(x), denominator = 1 + magnitude;
  if (!is_complex(x.dtype())) return op.g / (denominator * denominator);
  const Value radial = real(conj(op.g) * x) / (where(equal(magnitude, 0), 1, magnitude) * denominator);
  return (op.g - x * radial) / denominator;
}

/// Empty for a 0-d tensor.
Ints class_axes(const Call& op) { return normalize_axes(Ints{op.integer("axis")}, op[0].rank()); }

/// Keeps the exponential from overflowing, and changes neither softmax nor its gradient.
Value below_maximum(const Call& op) {
  const Value x = require_float(op[0]);
  return x - reduce(detach(x), Combine::kMax, class_axes(op), true);
}

Results softmax(const Call& op) {
  const Value weights = exp(below_maximum(op));
  return weights * (1 / sum(weights, class_axes(op), true));
}

Results log_softmax(const Call& op) {
  const Value shifted = below_maximum(op);
  return shifted - log(sum(exp(shifted), class_axes(op), true));
}

const OpFamily kFamily(
    {
        {.name = "relu",
         .signature = "Tensor x",
         .decompose = [](const Call& op) -> Results { return maximum(require_float(op[0]), 0); },
         .vjp = [](const Backward& op) -> Results { return where(op.y > 0, op.g, 0); }},
        {.name = "relu6",
         .signature = "Tensor x",
         .decompose = [](const Call& op) -> Results { return clamp(require_float(op[0]), 0, 6); }},
        {.name = "leaky_relu",
         .signature = "Tensor x, float negative_slope = 0.02",
         .decompose = [](const Call& op) -> Results {
           return where(require_float(op[0]) < 0, op[0] * op.number("negative_slope"), op[0]);
         }},
        {.name = "gelu", .signature = "Tensor x, bool approximate = false", .decompose = gelu},
        {.name = "silu",
         .signature = "Tensor x",
         .decompose = [](const Call& op) -> Results { return op[0] * sigmoid(require_float(op[0])); }},
        {.name = "hardshrink",
         .signature = "Tensor x, float threshold = 0.5",
         .decompose = [](const Call& op) -> Results {
           return where(abs(require_float(op[0])) < op.number("threshold"), 0, op[0]);
         }},
        {.name = "softshrink", .signature = "Tensor x, float threshold = 0.5", .decompose = softshrink},
        {.name = "hardtanh",
         .signature = "Tensor x, float t_min = 0.0, float t_max = 24.0",
         .decompose = [](const Call& op) -> Results {
           return clamp(require_float(op[0]), op.number("t_min"), op.number("t_max"));
         }},
        {.name = "hardsigmoid",
         .signature = "Tensor x, float slope = 0.2, float offset = 0.5",
         .decompose = [](const Call& op) -> Results {
           return clamp(require_float(op[0]) * op.number("slope") + op.number("offset"), 0, 1);
         }},
        {.name = "hardswish", .signature = "Tensor x", .decompose = hardswish, .vjp = hardswish_vjp},
        {.name = "softplus",
         .signature = "Tensor x, float beta = 1.0, float threshold = 20.0",
         .decompose = softplus,
         .vjp = softplus_vjp},
        {.name = "softsign",
         .signature = "Tensor x",
         .decompose = [](const Call& op) -> Results { return op[0] / (1 + abs(require_inexact(op[0]))); },
         .vjp = softsign_vjp},
        {.name = "softmax",
         .signature = "Tensor x, int axis = -1",
         .decompose = softmax,
         .vjp = [](const Backward& op) -> Results { return op.y * (op.g - sum(op.g * op.y, class_axes(op), true)); }},
        {.name = "log_softmax",
         .signature = "Tensor x, int axis = -1",
         .decompose = log_softmax,
         .vjp = [](const Backward& op) -> Results { return op.g - exp(op.y) * sum(op.g, class_axes(op), true); }},
    },
    {"relu"});

}  // namespace
}  // namespace piragua
