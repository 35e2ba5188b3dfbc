// Losses, and accuracy.
#include <bit>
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

/// The loss, and the sum of the weights of the samples that count.
Results nll_loss(const Call& op) {
  const Value x = require_float(op[0]);
  require(x.rank() >= 2, "the input needs axes of samples and classes, but it is {}-d", x.rank());
  const Value given = aligned_labels(op[1], x, 1), counted = not_equal(given, Scalar(op.integer("ignore_index")));
  const Value labels = where(counted, given, 0);
  const Ints axes = axes_but(x.rank(), 1);
  Value losses = -gather(x, {labels}, axes, labels.shape(), ErrorKind::kValue), weights = cast(counted, x.dtype());
  if (const Value weight = op.tensor("weight")) {
    require_same_shape(weight.shape(), {x.dim(1)}, "there must be one weight for each class");
    weights = weights * gather(cast(detach(weight), x.dtype()), {labels}, Ints{-1}, labels.shape(), ErrorKind::kValue);
    losses = losses * weights;
  }
  Shape shape = x.shape();
  shape.erase(shape.begin() + 1);
  losses = reshape(where(counted, losses, 0), shape);
  const Value total = sum_all(weights);
  if (op.text("reduction") == "mean") return {sum_all(losses) / where(equal(total, 0), 1, total), total};
  return {apply_reduction(op, losses), total};
}

/// One label for each element of the input. As in Paddle, it gets no gradient.
Value element_labels(const Call& op) {
  require_same_shape(op[1].shape(), op[0].shape(), "the labels must have the input's shape");
  return cast(detach(require_real(op[1])), require_float(op[0]).dtype());
}

/// Logarithms stop at -100, so that a sure and wrong answer has a finite loss.
Results bce_loss(const Call& op) {
  const Value label = element_labels(op);
  const Value x = checked(op[0], (op[0] >= 0) & (op[0] <= 1), "the input must hold probabilities, in [0, 1]");
  return (label - 1) * maximum(log1p(-x), -100) - label * maximum(log(x), -100);
}

Results bce_loss_vjp(const Backward& op) {
  return op.g * (op[0] - element_labels(op)) / maximum(op[0] * (1 - op[0]), 1e-12);
}

/// `pos_weight` is 1 + label * (weight - 1), for the weight that the user gives to positive labels.
Results sigmoid_cross_entropy_with_logits(const Call& op) {
  const Value x = op[0], label = element_labels(op);
  Value positive = label;
  if (const Value weight = op.tensor("pos_weight")) {
    positive = broadcast_to(cast(detach(weight), x.dtype()), x.shape()) - 1 + label;
  }
  const Value counted = not_equal(label, Scalar(op.integer("ignore_index")));
  const Value losses = where(counted, (label - 1) * emit("logsigmoid", {-x}) - positive * emit("logsigmoid", {x}), 0);
  return op.flag("normalize") ? losses / maximum(sum_all(cast(counted, x.dtype())), 1) : losses;
}

Results log_loss(const Call& op) {
  const Value label = element_labels(op);
  const double epsilon = op.number("epsilon");
  return (label - 1) * log(1 - op[0] + epsilon) - label * log(op[0] + epsilon);
}

Results kldiv_loss(const Call& op) {
  const Value x = op[0], label = element_labels(op);
  const Value losses = op.flag("log_target") ? exp(label) * (label - x)
                                             : where(label <= 0, 0, label * (log(where(label <= 0, 1, label)) - x));
  if (op.text("reduction") != "batchmean") return apply_reduction(op, losses);
  return x.rank() == 0 ? losses : sum_all(losses) / size_value(x.dim(0), x.dtype());
}

Results huber_loss(const Call& op) {
  require_same_shape(op[1].shape(), op[0].shape(), "the labels must have the input's shape");
  const Value error = require_float(op[0]) - op[1];
  const double delta = op.number("delta");
  return where(abs(error) <= delta, error * error * 0.5, (abs(error) - delta / 2) * delta);
}

/// The inner nodes on the way to each sample's class, and the turn taken at each. A negative node ends the way.
std::pair<Value, Value> tree_paths(const Call& op) {
  const Size& samples = op[0].dim(0);
  require(op.has("path") == op.has("code"), "path_table and path_code must be given together");
  if (const Value path = op.tensor("path")) {
    require_rank(path, 2, "path");
    require_equal(path.dim(0), samples, "there must be one path for each sample");
    require_same_shape(op.tensor("code").shape(), path.shape(), "there must be one code for each node of a path");
    const Value step = iota(path.shape(), 1);
    const Value end = reduce(where(path < 0, step, size_value(path.dim(1))), Combine::kMin, Ints{1}, true);
    return {where(step < end, cast(path, DType::kInt64), -1), not_equal(op.tensor("code"), 0)};
  }
  // A complete binary tree, numbered as a heap.
  const std::int64_t classes = op.integer("num_classes");
  require(classes >= 2, "there must be at least 2 classes, but there are {}", classes);
  require_equal(op[1].numel(), samples, "there must be one label for each sample");
  const Value label = cast(reshape(op[1], {samples, 1}), DType::kInt64);
  const Value leaf =
      checked(label, (label >= 0) & (label < Scalar(classes)), "a label must be in [0, num_classes)") + Scalar(classes);
  const auto depth = static_cast<std::int64_t>(std::bit_width(static_cast<std::uint64_t>(classes - 1)));
  const Value ancestor = shift_right(leaf, iota({samples, depth}, 1));
  return {shift_right(ancestor, 1) - 1, equal(ancestor & 1, 1)};
}

/// The loss, and the logit at each node. As in Paddle, each step past the end of a short path adds log(2).
Results hsigmoid_loss(const Call& op) {
  const Value x = require_float(op[0]), weight = op[2];
  require_rank(x, 2, "x");
  require_rank(weight, 2, "w");
  require_same_dtype({x, weight});
  require_equal(weight.dim(1), x.dim(1), "the weight must have one column for each feature");
  const auto [path, turns] = tree_paths(op);
  const Value nodes = maximum(path, 0);
  const Value rows = gather(weight, {insert_axis(nodes, 2)}, Ints{-1, 2}, {x.dim(0), path.dim(1), x.dim(1)});
  Value logits = sum(rows * insert_axis(x, 1), Ints{2});
  if (const Value bias = op.tensor("bias")) {
    logits = logits + gather(reshape(bias, {bias.numel()}), {nodes}, Ints{-1}, nodes.shape());
  }
  logits = where(path >= 0, logits, 0);
  return {-sum(emit("logsigmoid", {where(turns, logits, -logits)}), Ints{1}, true), logits};
}

Results label_smooth(const Call& op) {
  const Value label = require_float(op[0]), prior = op.tensor("prior_dist");
  const double epsilon = op.number("epsilon");
  require(epsilon >= 0 && epsilon <= 1, "epsilon must be in [0, 1], but it is {}", epsilon);
  require(label.rank() > 0, "the labels need an axis of classes, but they are 0-d");
  if (!prior) return label * (1 - epsilon) + epsilon / size_value(label.dim(-1), label.dtype());
  require_equal(prior.numel(), label.dim(-1), "prior_dist must have one element for each class");
  return label * (1 - epsilon) + reshape(cast(detach(prior), label.dtype()), {label.dim(-1)}) * epsilon;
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
    {.name = "nll_loss",
     .signature =
         R"(Tensor input, Tensor label, Tensor weight = none, int ignore_index = -100, str reduction = "mean")",
     .decompose = nll_loss},
    {.name = "bce_loss", .signature = "Tensor input, Tensor label", .decompose = bce_loss, .vjp = bce_loss_vjp},
    {.name = "sigmoid_cross_entropy_with_logits",
     .signature = "Tensor x, Tensor label, Tensor pos_weight = none, bool normalize = false, int ignore_index = -100",
     .decompose = sigmoid_cross_entropy_with_logits},
    {.name = "log_loss", .signature = "Tensor input, Tensor label, float epsilon", .decompose = log_loss},
    {.name = "kldiv_loss",
     .signature = R"(Tensor x, Tensor label, str reduction = "mean", bool log_target = false)",
     .decompose = kldiv_loss},
    {.name = "huber_loss", .signature = "Tensor input, Tensor label, float delta", .decompose = huber_loss},
    {.name = "hsigmoid_loss",
     .signature = "Tensor x, Tensor label, Tensor w, Tensor bias = none, Tensor path = none, Tensor code = none, "
                  "int num_classes = 2",
     .decompose = hsigmoid_loss},
    {.name = "label_smooth",
     .signature = "Tensor label, Tensor prior_dist = none, float epsilon = 0.0",
     .decompose = label_smooth},
    {.name = "accuracy",
     .signature = "Tensor x, Tensor label, int k = 1",
     .traits = kKeepsHalves,
     .decompose = accuracy},
});

}  // namespace
}  // namespace piragua
