// Losses, and accuracy.
#include <limits>

#include "ops/composite.h"

namespace piragua {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

Value sum_all(Value x) { return sum(x, all_axes(x.rank())); }

Value apply_reduction(const Call& op, Value losses) {
  const std::string& reduction = op.text("reduction");
  if (reduction == "none") return losses;
  if (reduction == "sum") return sum_all(losses);
  require(reduction == "mean", "the reduction must be 'mean', 'sum' or 'none', but it is '{}'", reduction);
  return mean(losses, all_axes(losses.rank()));
}

int class_axis(const Call& op) {
  require(op[0].rank() > 0, "the input needs an axis of classes, but it is 0-d");
  return axis_argument(op, "axis", op[0].rank());
}

/// Class numbers as int64, in the shape of `scores` with a 1 on the class axis.
Value aligned_labels(Value labels, Value scores, int axis) {
  const Value aligned = labels.rank() == scores.rank() - 1 ? insert_axis(labels, axis) : labels;
  const Shape shape = collapse_axes(scores.shape(), Ints{axis});
  require_same_shape(aligned.shape(), shape, "there must be one label for each sample");
  return cast(reshape(require_real(aligned), shape), DType::kInt64);
}

/// What a classifier should have said.
struct Targets {
  /// The probability of each class. For hard labels it is bool, and all false where the label is ignored.
  Value classes;
  /// For hard labels: which samples count.
  Value counted;
};

Targets soft_targets(const Call& op) {
  require(op.integer("ignore_index") < 0, "soft labels cannot be ignored, but ignore_index is {}",
          op.integer("ignore_index"));
  require_same_shape(op[1].shape(), op[0].shape(), "soft labels must have the input's shape");
  return {cast(op[1], op[0].dtype()), {}};
}

/// A mask instead of a gather, so that the gradient fuses with that of the softmax.
Targets hard_targets(const Call& op, int axis) {
  const Value labels = aligned_labels(op[1], op[0], axis);
  const Value counted = not_equal(labels, Scalar(op.integer("ignore_index")));
  const Value classes = iota({op[0].dim(axis)}, 0);
  // Looking a label up raises IndexError if it names no class.
  const Value valid = gather(classes, {where(counted, labels, 0)}, Ints{-1}, labels.shape());
  return {counted & equal(valid, along_axis(classes, axis, op[0].rank())), counted};
}

/// Each sample's loss, with a 1 on the class axis. A class whose target is zero adds nothing, even if the input gives
/// it no probability.
Value sample_losses(const Call& op, Value targets, int axis) {
  const Value x = require_float(op[0]);
  const bool is_hard = targets.dtype() == DType::kBool;
  const Value is_absent = is_hard ? ~targets : equal(targets, 0);
  const Value logs =
      op.flag("use_softmax") ? emit("log_softmax", {x, axis}) : log(where(is_absent & equal(x, 0), 1, x));
  const Value terms =
      is_hard ? where(targets, -logs, 0) : targets * where(is_absent & equal(logs, -kInfinity), 0, -logs);
  return sum(terms, Ints{axis}, true);
}

Results cross_entropy(const Call& op) {
  const Value x = require_float(op[0]), label = op[1];
  const int axis = class_axis(op);
  const double smoothing = op.number("label_smoothing");
  require(smoothing >= 0 && smoothing <= 1, "label_smoothing must be in [0, 1], but it is {}", smoothing);
  const bool is_soft = op.flag("soft_label") || (smoothing > 0 && label.rank() == x.rank() && is_float(label.dtype()));
  const bool has_label_numbers = !is_soft || (smoothing > 0 && label.rank() < x.rank());
  auto [targets, counted] = has_label_numbers ? hard_targets(op, axis) : soft_targets(op);
  if (smoothing > 0) {
    targets = cast(targets, x.dtype()) * (1 - smoothing) + smoothing / size_value(x.dim(axis), x.dtype());
    if (counted) targets = where(counted, targets, 0);
  }
  Value losses = sample_losses(op, targets, axis);

  // Paddle's mean counts ignored samples too when ignore_index is negative and there are no weights.
  Value weights = counted && op.integer("ignore_index") >= 0 ? cast(counted, x.dtype()) : Value();
  if (const Value weight = op.tensor("weight")) {
    require_same_shape(weight.shape(), {x.dim(axis)}, "there must be one weight for each class");
    weights = sum(cast(targets, x.dtype()) * along_axis(cast(weight, x.dtype()), axis, x.rank()), Ints{axis}, true);
    losses = losses * weights;
  }
  if (weights && op.text("reduction") == "mean") {
    // With every sample ignored the mean is 0; with no samples it is NaN.
    const Value total = sum_all(weights);
    return sum_all(losses) / where(equal(total, 0), size_value(min(x.numel(), 1), x.dtype()), total);
  }
  return apply_reduction(op, label.rank() < x.rank() && smoothing == 0 ? reshape(losses, label.shape()) : losses);
}

Results cross_entropy_with_softmax(const Call& op) {
  const int axis = class_axis(op);
  const Targets targets = op.flag("soft_label") ? soft_targets(op) : hard_targets(op, axis);
  return {op.flag("use_softmax") ? emit("softmax", {op[0], axis}) : op[0], sample_losses(op, targets.classes, axis)};
}

/// The share of samples whose label is among the `k` highest scores, their number, and the number of all samples.
/// As in a stable sort, NaN is highest and the earlier class wins a tie.
Results accuracy(const Call& op) {
  require_rank(op[0], 2, "x");
  require(op.integer("k") > 0, "k must be positive, but it is {}", op.integer("k"));
  const Value given = to_compute_dtype(detach(require_float(op[0])));
  const Value scores = where(is_nan(given), kInfinity, given);
  const Value labels = aligned_labels(op[1], scores, 1);
  const Value own = gather(scores, {labels}, Ints{0, -1}, labels.shape());
  const Value beats = (scores > own) | (equal(scores, own) & (iota(scores.shape(), 1) < labels));
  const Value is_correct = sum(cast(beats, DType::kInt64), Ints{1}) < Scalar(op.integer("k"));
  const Value correct = sum_all(cast(is_correct, DType::kInt32));
  return {cast(correct, DType::kFloat32) / size_value(max(scores.dim(0), 1), DType::kFloat32), correct,
          size_value(scores.dim(0), DType::kInt32)};
}

constexpr std::string_view kDistance = R"(Tensor input, Tensor label, str reduction = "mean")";

const OpFamily kFamily({
    {.name = "cross_entropy",
     .signature =
         R"(Tensor input, Tensor label, Tensor weight = none, int ignore_index = -100, str reduction = "mean", )"
         "bool soft_label = false, int axis = -1, bool use_softmax = true, float label_smoothing = 0.0",
     .decompose = cross_entropy},
    // The stable form serves both values of `numeric_stable_mode`.
    {.name = "cross_entropy_with_softmax",
     .signature = "Tensor input, Tensor label, bool soft_label = false, bool use_softmax = true, "
                  "bool numeric_stable_mode = true, int ignore_index = -100, int axis = -1",
     .decompose = cross_entropy_with_softmax},
    {.name = "mse_loss",
     .signature = kDistance,
     .decompose = [](const Call& op) -> Results {
       const Value error = require_real(to_inexact(op[0] - op[1]));
       return apply_reduction(op, error * error);
     }},
    {.name = "l1_loss",
     .signature = kDistance,
     .decompose = [](const Call& op) -> Results { return apply_reduction(op, abs(to_inexact(op[0] - op[1]))); }},
    {.name = "accuracy",
     .signature = "Tensor x, Tensor label, int k = 1",
     .traits = kKeepsHalves,
     .decompose = accuracy},
});

}  // namespace
}  // namespace piragua
