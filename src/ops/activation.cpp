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

/// At 0 the slope is that of the exponential side.
Value exponential_linear(Value x, double height, double width = 1) {
  return where(require_float(x) > 0, x, expm1(minimum(0, x) * (1 / width)) * height);
}

Results celu(const Call& op) {
  const double alpha = op.number("alpha");
  require(alpha != 0, "alpha must not be zero");
  return exponential_linear(op[0], alpha, alpha);
}

Results silu(const Call& op) { return op[0] * sigmoid(require_inexact(op[0])); }

/// Without `y`, the halves of the last axis of `x` are the two operands.
Results swiglu(const Call& op) {
  Value x = require_float(op[0]), y = op.tensor("y");
  if (y) {
    require_same_shape(x.shape(), y.shape(), "the tensors must have one shape");
  } else {
    require(x.rank() > 0, "a 0-d tensor has no axis to halve");
    const Size half = floor_div(x.dim(-1), 2);
    require_equal(half * 2, x.dim(-1), "the last axis must have an even size");
    y = slice_axis(x, x.rank() - 1, half, half);
    x = slice_axis(x, x.rank() - 1, 0, half);
  }
  return x * sigmoid(x) * y;
}

/// There is one slope for "all" elements, for each "channel", or for each "element" of a sample.
Results prelu(const Call& op) {
  const Value x = require_float(op[0]), alpha = op[1];
  require_same_dtype({x, alpha});
  const std::string &mode = op.text("mode"), &format = op.text("data_format");
  Shape shape(x.rank(), 1);
  if (mode != "all") {
    require(mode == "channel" || mode == "element", "the mode must be 'all', 'channel' or 'element', not '{}'", mode);
    require(format == "NCHW" || format == "NHWC", "data_format must be 'NCHW' or 'NHWC', not '{}'", format);
    require(x.rank() > 1, "a slope for each {} needs an input of at least 2 axes", mode);
    const int channels = format == "NCHW" ? 1 : x.rank() - 1;
    for (int axis = 1; axis < x.rank(); ++axis) {
      if (mode == "element" || axis == channels) shape[axis] = x.dim(axis);
    }
  }
  require_equal(alpha.numel(), product(shape), fmt::format("the number of slopes must suit the mode '{}'", mode));
  return where(x > 0, x, x * reshape(alpha, shape));
}

Value draw_uniform(const Call& op, double low, double high) {
  return emit("uniform", {op[0].shape(), op[0].dtype(), low, high, op.scalar("state", DType::kInt64)});
}

Results rrelu(const Call& op) {
  const Value x = require_float(op[0]);
  const double lower = op.number("lower"), upper = op.number("upper");
  require(0 <= lower && lower <= upper && upper <= 1, "it needs 0 <= lower <= upper <= 1, but they are {} and {}",
          lower, upper);
  const bool is_fixed = op.flag("is_test") || lower == upper;
  return where(x < 0, x * (is_fixed ? scalar_like(x, (lower + upper) / 2) : draw_uniform(op, lower, upper)), x);
}

/// Of equal channels, the first gets the gradient.
Results maxout(const Call& op) {
  const Value x = require_float(op[0]);
  require_rank(x, 4, "x");
  const int axis = axis_argument(op, "axis", 4);
  const std::int64_t groups = op.integer("groups");
  require(axis == 1 || axis == 3, "the axis must be 1, 3 or -1, but it is {}", op.integer("axis"));
  require(groups > 1, "groups must be at least 2, but it is {}", groups);
  Shape shape = x.shape();
  shape[axis] = floor_div(x.dim(axis), groups);
  require_equal(shape[axis] * groups, x.dim(axis), "the channels must be a multiple of groups");
  shape.insert(shape.begin() + axis + 1, groups);
  const Value members = reshape(x, shape), place = iota(shape, axis + 1);
  const Ints within{axis + 1};
  const Value wins = equal(members, reduce(detach(members), Combine::kMax, within, true)) | is_nan(members);
  const Value first = reduce(where(wins, place, Scalar(groups)), Combine::kMin, within, true);
  return sum(where(equal(place, first), members, 0), within);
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

/// A `hard` sample is one-hot, and has the gradient of the soft one.
Results gumbel_softmax(const Call& op) {
  const Value x = require_float(op[0]);
  const Value given = op.scalar("temperature", x.dtype());
  const Value temperature = checked(given, given > 0, "the temperature must be positive");
  const Value noise = -log(-log(maximum(draw_uniform(op, 0, 1), 1e-30)));
  const Value soft = emit("softmax", {(x + noise) / temperature, op.integer("axis")});
  const Ints axes = class_axes(op);
  if (!op.flag("hard") || axes.empty()) return soft;
  const Value fixed = detach(soft), place = iota(x.shape(), static_cast<int>(axes[0]));
  const Value wins = equal(fixed, reduce(fixed, Combine::kMax, axes, true));
  const Value first = reduce(where(wins, place, highest_of(DType::kInt64)), Combine::kMin, axes, true);
  return cast(equal(place, first), x.dtype()) + (soft - fixed);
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
        {.name = "prelu",
         .signature = R"(Tensor x, Tensor alpha, str data_format = "NCHW", str mode = "all")",
         .decompose = prelu},
        {.name = "rrelu",
         .signature = "Tensor x, float lower, float upper, bool is_test = false, scalar state = none",
         .traits = kRandom | kHasTestMode,
         .decompose = rrelu},
        {.name = "thresholded_relu",
         .signature = "Tensor x, float threshold = 1.0, float value = 0.0",
         .decompose = [](const Call& op) -> Results {
           return where(require_float(op[0]) <= op.number("threshold"), op.number("value"), op[0]);
         }},
        {.name = "elu",
         .signature = "Tensor x, float alpha = 1.0",
         .decompose = [](const Call& op) -> Results { return exponential_linear(op[0], op.number("alpha")); }},
        {.name = "celu", .signature = "Tensor x, float alpha = 1.0", .decompose = celu},
        {.name = "selu",
         .signature = "Tensor x, float scale = 1.0507009873554805, float alpha = 1.6732632423543772",
         .decompose = [](const Call& op) -> Results {
           return exponential_linear(op[0], op.number("alpha")) * op.number("scale");
         }},
        {.name = "silu", .signature = "Tensor x", .decompose = silu},
        {.name = "swish", .signature = "Tensor x", .decompose = silu},
        {.name = "swiglu", .signature = "Tensor x, Tensor y = none", .decompose = swiglu},
        {.name = "mish",
         .signature = "Tensor x, float threshold = 20.0",
         .decompose = [](const Call& op) -> Results {
           return op[0] * tanh(emit("softplus", {require_float(op[0]), 1.0, op.number("threshold")}));
         }},
        {.name = "logsigmoid",
         .signature = "Tensor x",
         .decompose = [](const Call& op) -> Results {
           return minimum(require_float(op[0]), 0) - log1p(exp(-abs(op[0])));
         },
         .vjp = [](const Backward& op) -> Results { return op.g * sigmoid(-op[0]); }},
        {.name = "tanh_shrink",
         .signature = "Tensor x",
         .decompose = [](const Call& op) -> Results { return op[0] - tanh(require_float(op[0])); }},
        {.name = "maxout", .signature = "Tensor x, int groups, int axis = 1", .decompose = maxout},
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
        {.name = "gumbel_softmax",
         .signature = "Tensor x, scalar temperature = 1.0, bool hard = false, int axis = -1, scalar state = none",
         .traits = kRandom,
         .decompose = gumbel_softmax},
    },
    {"relu"});

}  // namespace
}  // namespace piragua
