// Normalisation. Each op also returns the mean and the inverse deviation that it used, in full precision.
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
  require(rank >= 2, "'x' must have at least 2 axes, but it has {}", rank);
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

const OpFamily kFamily({
    {.name = "batch_norm",
     .signature = "Tensor x, Tensor! mean, Tensor! variance, Tensor scale = none, Tensor bias = none, "
                  R"(bool is_test = false, float momentum = 0.9, float epsilon = 1e-5, str data_format = "NCHW", )"
                  "bool use_global_stats = false, bool trainable_statistics = false",
     .traits = kKeepsHalves | kHasTestMode,
     .decompose = batch_norm,
     .vjp = batch_norm_vjp},
    {.name = "layer_norm",
     .signature = "Tensor x, Tensor scale = none, Tensor bias = none, float epsilon = 1e-5, int begin_norm_axis = 1",
     .traits = kKeepsHalves,
     .decompose = layer_norm,
     .vjp = layer_norm_vjp},
});

}  // namespace
}  // namespace piragua
