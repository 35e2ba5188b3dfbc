// Normalisation. Batch and layer norm also return the mean and the inverse deviation that they used, in full precision.
#include "ops/spatial.h"

namespace piragua {
namespace {

/// Both keep the reduced axes, with size 1.
struct Moments {
  Value mean, variance;
};

/// At least 1: the moments of nothing count as zeros, which keeps the parameters' gradients finite.
Value sample_count(const Shape& shape, const Ints& axes, DType dtype) {
  return size_value(max(count_along(shape, axes), 1), dtype);
}

Moments moments_of(Value x, const Ints& axes) {
  const Value count = sample_count(x.shape(), axes, x.dtype());
  const Value center = sum(x, axes, true) / count, deviation = x - center;
  return {center, sum(deviation * deviation, axes, true) / count};
}

/// An optional parameter in `shape` and x's dtype; null if it was left out.
Value parameter_like(const Call& op, std::string_view name, const Shape& shape, Value x) {
  const Value parameter = op.tensor(name);
  if (!parameter) return {};
  require_equal(parameter.numel(), product(shape), fmt::format("'{}' has the wrong number of elements", name));
  return cast(reshape(parameter, shape), x.dtype());
}

Value times(Value x, Value optional) { return optional ? x * optional : x; }
Value plus(Value x, Value optional) { return optional ? x + optional : x; }

/// What the gradient rules share: the forward values, rebuilt from the results.
struct Normalized {
  Normalized(const Backward& op, const Ints& axes)
      : kept(collapse_axes(op[0].shape(), axes)),
        inverse(reshape(op.results[2], kept)),
        unit((to_compute_dtype(op[0]) - reshape(op.results[1], kept)) * inverse),
        g(op.g ? to_compute_dtype(op.g) : zeros_like(unit)),
        share(1 / sample_count(op[0].shape(), axes, unit.dtype())) {}

  /// The gradient of x. That of `unit` is `g_unit * factor / inverse`, and the totals are the sums of `g_unit` and of
  /// `g_unit * unit`. Cotangents reach the saved results in second derivatives.
  Value input_gradient(const Backward& op, Value factor, Value g_unit, Value total, Value weighted_total) const {
    Value gradient = factor * (g_unit - total * share - unit * (weighted_total * share));
    if (const Value g_mean = op.cotangents[1]) gradient = gradient + reshape(g_mean, kept) * share;
    if (const Value g_inverse = op.cotangents[2]) {
      gradient = gradient - unit * (reshape(g_inverse, kept) * inverse * inverse * share);
    }
    return gradient;
  }

  Shape kept;
  Value inverse, unit, g, share;
};

/// Every axis but the channels.
Ints batch_axes(const Call& op) {
  const int rank = op[0].rank();
  require_least_rank(op[0], 2, "x");
  Ints axes = all_axes(rank);
  axes.erase(axes.begin() + (has_channels_last(op) ? rank - 1 : 1));
  return axes;
}

bool uses_running_moments(const Call& op) {
  return op.flag("use_global_stats") || (op.flag("is_test") && !op.flag("trainable_statistics"));
}

Results batch_norm(const Call& op) {
  const Value x = to_compute_dtype(require_float(op[0]));
  const Ints axes = batch_axes(op);
  const Shape kept = collapse_axes(x.shape(), axes), channels{product(kept)};
  const Moments running{detach(parameter_like(op, "mean", kept, x)), detach(parameter_like(op, "variance", kept, x))};
  const Moments used = uses_running_moments(op) ? running : moments_of(x, axes);
  const Value inverse = rsqrt(used.variance + op.number("epsilon"));
  const Value y =
      plus((x - used.mean) * times(inverse, parameter_like(op, "scale", kept, x)), parameter_like(op, "bias", kept, x));

  const auto updated = [&](std::string_view name, Value old, Value current) {
    const Value stored = op.tensor(name);
    if (uses_running_moments(op)) return stored;
    const double momentum = op.number("momentum");
    const Value has_samples = size_value(count_along(x.shape(), axes)) > 0;
    const Value blended = where(has_samples, old * momentum + detach(current) * (1 - momentum), old);
    return cast(reshape(blended, stored.shape()), stored.dtype());
  };
  return {cast(y, op[0].dtype()), reshape(used.mean, channels), reshape(inverse, channels),
          updated("mean", running.mean, used.mean), updated("variance", running.variance, used.variance)};
}

/// The scale is constant along the reduced axes, so the two sums serve all three gradients.
Results batch_norm_vjp(const Backward& op) {
  const Ints axes = batch_axes(op);
  const Normalized forward(op, axes);
  const Value factor = times(forward.inverse, parameter_like(op, "scale", forward.kept, forward.unit));
  const Value total = sum(forward.g, axes, true), weighted_total = sum(forward.g * forward.unit, axes, true);
  Values gradients;
  set_gradient(gradients, op, "x",
               uses_running_moments(op) ? forward.g * factor
                                        : forward.input_gradient(op, factor, forward.g, total, weighted_total));
  if (op.has("scale")) set_gradient(gradients, op, "scale", weighted_total);
  if (op.has("bias")) set_gradient(gradients, op, "bias", total);
  return gradients;
}

/// The axes before `begin_norm_axis` hold the rows, and the rest each row's features.
struct Rows {
  explicit Rows(const Call& op) {
    const Value x = op[0];
    require(x.rank() > 0, "a 0-d tensor has no axis to normalise");
    const int first = axis_argument(op, "begin_norm_axis", x.rank());
    for (int axis = 0; axis < x.rank(); ++axis) {
      (axis < first ? axes : feature_axes).push_back(axis);
      (axis < first ? shape : feature_shape).push_back(x.dim(axis));
    }
  }

  Ints axes, feature_axes;
  Shape shape, feature_shape;
};

Results layer_norm(const Call& op) {
  const Value x = to_compute_dtype(require_float(op[0]));
  const Rows rows(op);
  const Moments moments = moments_of(x, rows.feature_axes);
  const Value inverse = rsqrt(moments.variance + op.number("epsilon"));
  const Value scaled = times((x - moments.mean) * inverse, parameter_like(op, "scale", rows.feature_shape, x));
  const Value y = plus(scaled, parameter_like(op, "bias", rows.feature_shape, x));
  return {cast(y, op[0].dtype()), reshape(moments.mean, rows.shape), reshape(inverse, rows.shape)};
}

Results layer_norm_vjp(const Backward& op) {
  const Rows rows(op);
  const Normalized forward(op, rows.feature_axes);
  const Value g_unit = times(forward.g, parameter_like(op, "scale", rows.feature_shape, forward.unit));
  const Value total = sum(g_unit, rows.feature_axes, true);
  const Value weighted_total = sum(g_unit * forward.unit, rows.feature_axes, true);
  Values gradients;
  set_gradient(gradients, op, "x", forward.input_gradient(op, forward.inverse, g_unit, total, weighted_total));
  if (op.has("scale")) set_gradient(gradients, op, "scale", sum(forward.g * forward.unit, rows.axes));
  if (op.has("bias")) set_gradient(gradients, op, "bias", sum(forward.g, rows.axes));
  return gradients;
}

/// Normalises over the axes from 2 on; the parameters then apply to the channels of `x`, which come first.
Value normalize_groups(const Call& op, Value x, Shape grouped) {
  if (grouped.size() == 2) grouped.emplace_back(1);
  const Value unit = reshape(emit("layer_norm", {reshape(x, grouped), {}, {}, op.number("epsilon"), 2}), x.shape());
  Shape channels(x.rank(), 1);
  channels[1] = x.dim(1);
  const Value scaled = times(unit, parameter_like(op, "scale", channels, x));
  return cast(plus(scaled, parameter_like(op, "bias", channels, x)), op[0].dtype());
}

Value with_channels(const Call& op) {
  require_least_rank(op[0], 2, "x");
  return to_compute_dtype(require_float(op[0]));
}

Results instance_norm(const Call& op) { return normalize_groups(op, with_channels(op), op[0].shape()); }

Results group_norm(const Call& op) {
  const Value x = to_channels_first(op, with_channels(op));
  const std::int64_t groups = op.integer("groups");
  require(groups > 0, "the number of groups must be positive, but it is {}", groups);
  Shape grouped = x.shape();
  grouped[1] = floor_div(x.dim(1), groups);
  require_equal(grouped[1] * groups, x.dim(1), fmt::format("the channels must divide into {} equal groups", groups));
  grouped.insert(grouped.begin() + 1, groups);
  return from_channels_first(op, normalize_groups(op, x, grouped));
}

/// Also returns the inverse root mean square of each row, flattened.
Results rms_norm(const Call& op) {
  const Value x = to_compute_dtype(require_float(op[0]));
  const Shape& wanted = op.sizes("normalized_shape");
  const int first = x.rank() - static_cast<int>(wanted.size());
  require(first >= 0 && !wanted.empty(), "normalized_shape {} must name some of the last axes", describe(wanted));
  const Shape features(x.shape().begin() + first, x.shape().end());
  require_same_shape(features, wanted, "the shape of 'x' must end in normalized_shape");
  Ints axes = all_axes(x.rank());
  axes.erase(axes.begin(), axes.begin() + first);
  const Value inverse = rsqrt(sum(x * x, axes, true) / sample_count(x.shape(), axes, x.dtype()) + op.number("epsilon"));
  const Value y = times(x * inverse, parameter_like(op, "scale", features, x));
  return {cast(y, op[0].dtype()), reshape(inverse, {inverse.numel()})};
}

/// x / (k + alpha * the mean square of `size` neighbouring channels)^beta, where missing channels count as zeros.
Results local_response_norm(const Call& op) {
  require_least_rank(op[0], 3, "x");
  const Value x = to_channels_first(op, require_float(op[0]));
  const std::int64_t size = op.integer("size");
  constexpr std::int64_t kWidestWindow = 1 << 16;
  require(size > 0, "the size must be positive, but it is {}", size);
  require(size <= kWidestWindow, "the size must be at most {}, but it is {}", kWidestWindow, size);
  Shape low(x.rank(), 0), high = low;
  low[1] = size / 2;
  high[1] = (size - 1) / 2;
  const Value squares = mean(windows(pad(x * x, low, high), 1, x.dim(1), size, 1), Ints{x.rank()});
  return from_channels_first(op, x / pow(squares * op.number("alpha") + op.number("k"), op.number("beta")));
}

/// The weight over its largest singular value, which power iterations from `u` and `v` estimate. Axis `dim` holds the
/// rows. The singular vectors count as constants, as they do in the derivative of the true value.
Results spectral_norm(const Call& op) {
  constexpr std::int64_t kMostIterations = 1000;
  const Value weight = require_float(op[0]);
  require(weight.rank() >= 2, "the weight must have at least 2 axes, but it has {}", weight.rank());
  const std::int64_t iterations = op.integer("power_iters");
  require(iterations >= 0 && iterations <= kMostIterations, "power_iters must be in [0, {}], but it is {}",
          kMostIterations, iterations);
  const Value matrix = emit("flatten", {move_axis(weight, axis_argument(op, "dim", weight.rank()), 0), 1, -1});
  Value u = parameter_like(op, "u", {matrix.dim(0), 1}, weight),
        v = parameter_like(op, "v", {1, matrix.dim(1)}, weight);
  const Ints both{0, 1};
  const auto unit = [&](Value vector) { return vector / (sqrt(sum(vector * vector, both)) + op.number("eps")); };
  for (std::int64_t i = 0; i < iterations; ++i) {
    v = unit(sum(matrix * u, Ints{0}, true));
    u = unit(sum(matrix * v, Ints{1}, true));
  }
  return weight / sum(detach(u) * matrix * detach(v), both);
}

const OpFamily kFamily({
    {.name = "batch_norm",
     .signature = "Tensor x, Tensor! mean, Tensor! variance, Tensor scale = none, Tensor bias = none, "
                  R"(bool is_test = false, float momentum = 0.9, float epsilon = 1e-5, str data_format = "NCHW", )"
                  "bool use_global_stats = false, bool trainable_statistics = false",
     .traits = kKeepsHalves | kHasTestMode,
     .decompose = batch_norm,
     .vjp = batch_norm_vjp,
     .updates_nothing = uses_running_moments},
    {.name = "layer_norm",
     .signature = "Tensor x, Tensor scale = none, Tensor bias = none, float epsilon = 1e-5, int begin_norm_axis = 1",
     .traits = kKeepsHalves,
     .decompose = layer_norm,
     .vjp = layer_norm_vjp},
    {.name = "instance_norm",
     .signature = "Tensor x, Tensor scale = none, Tensor bias = none, float epsilon = 1e-5",
     .traits = kKeepsHalves,
     .decompose = instance_norm},
    {.name = "group_norm",
     .signature = "Tensor x, Tensor scale = none, Tensor bias = none, float epsilon = 1e-5, int groups = -1, "
                  R"(str data_format = "NCHW")",
     .traits = kKeepsHalves,
     .decompose = group_norm},
    {.name = "rms_norm",
     .signature = "Tensor x, Tensor scale = none, ints normalized_shape = [], float epsilon = 1e-5",
     .traits = kKeepsHalves,
     .decompose = rms_norm},
    {.name = "local_response_norm",
     .signature = "Tensor x, int size, float alpha = 1e-4, float beta = 0.75, float k = 1.0, "
                  R"(str data_format = "NCHW")",
     .decompose = local_response_norm},
    {.name = "spectral_norm",
     .signature = "Tensor weight, Tensor u, Tensor v, int dim = 0, int power_iters = 1, float eps = 1e-12",
     .decompose = spectral_norm},
});

}  // namespace
}  // namespace piragua
