// Optimizer steps. Half-precision parameters are stepped in float32, on their master copy if they have one.
#include <cmath>

#include "ops/composite.h"

namespace piragua {
namespace {

/// Paddle has a flag beside some optional tensors. It may be left out, but must not contradict the tensor.
void require_agreement(const Call& op, std::string_view flag, std::string_view tensor) {
  if (op.has(flag) && op.flag(flag) != op.has(tensor))
    fail(ErrorKind::kValue, "'{}' must be given exactly when '{}' is true", tensor, flag);
}

/// Reads an optimizer's operands in the dtype of its arithmetic, and collects their new contents.
class Step {
 public:
  explicit Step(const Call& op) : op_(op), param_(require_float(op[0])), dtype_(compute_dtype(param_.dtype())) {
    if (op.def->find("multi_precision") >= 0) require_agreement(op, "multi_precision", "master_param");
    if (op.def->find("skip_update") >= 0 && op.has("skip_update")) skipped_ = op.scalar("skip_update", DType::kBool);
  }

  /// A tensor with one entry for each of the parameter's.
  Value elements(std::string_view name) const {
    const Value x = op_.tensor(name);
    require_same_shape(x.shape(), param_.shape(), fmt::format("'{}' must have the parameter's shape", name));
    return cast(reshape(require_float(x), param_.shape()), dtype_);
  }

  /// A tensor of the parameter's shape in which Paddle keeps one number many times, as 0-d.
  Value repeated(std::string_view name) const {
    const Value x = elements(name);
    const Size count = count_along(x.shape(), all_axes(x.rank()));
    if (is_equal(count, 0)) return constant(1, dtype_);
    return reshape(slice(x, Shape(x.rank(), Size(0)), Shape(x.rank(), Size(1)), Ints(x.rank(), 1)), {});
  }

  /// One entry of a tensor of two.
  Value of_pair(std::string_view name, int position) const {
    const Value x = op_.tensor(name);
    require_equal(count_along(x.shape(), all_axes(x.rank())), 2, fmt::format("'{}' must have two elements", name));
    return cast(reshape(slice_axis(reshape(x, {2}), 0, position, 1), {}), dtype_);
  }

  Value weights() const { return elements(op_.has("master_param") ? "master_param" : "param"); }

  /// As 0-d, so that work on it is done once and not for each element.
  Value number(std::string_view name) const { return op_.scalar(name, dtype_); }

  /// The running mean `name`, moved towards `sample`. `kept` names the share of the old mean that stays.
  Value running_mean(std::string_view name, std::string_view kept, Value sample) const {
    return number(kept) * elements(name) + (1 - number(kept)) * sample;
  }

  /// Call it in the order of the signature. A parameter that was left out is passed over.
  void write(std::string_view name, Value contents) {
    const Value old = op_.tensor(name);
    if (!old) return;
    const Value shaped = contents.rank() == 0 ? broadcast_to(contents, old.shape()) : reshape(contents, old.shape());
    const Value stored = cast(shaped, old.dtype());
    results.push_back(skipped_ ? where(skipped_, old, stored) : stored);
  }

  Values results;

 private:
  const Call& op_;
  Value param_;
  DType dtype_;
  /// If set, everything stays as it is when this is true.
  Value skipped_;
};

Results sgd(const Call& op) {
  Step step(op);
  const Value weights = step.weights() - step.number("learning_rate") * step.elements("grad");
  step.write("param", weights);
  step.write("master_param", weights);
  return step.results;
}

Results momentum(const Call& op) {
  Step step(op);
  const std::string& method = op.text("regularization_method");
  if (!method.empty() && method != "l2_decay")
    fail(ErrorKind::kValue, "regularization_method must be 'l2_decay' or empty, not '{}'", method);
  Value grad = step.elements("grad") * step.number("rescale_grad");
  if (!method.empty()) grad = grad + step.number("regularization_coeff") * step.weights();
  const Value velocity = step.number("mu") * step.elements("velocity") + grad;
  const Value direction = op.flag("use_nesterov") ? grad + step.number("mu") * velocity : velocity;
  const Value weights = step.weights() - step.number("learning_rate") * direction;
  step.write("param", weights);
  step.write("velocity", velocity);
  step.write("master_param", weights);
  return step.results;
}

Results adagrad(const Call& op) {
  Step step(op);
  const Value grad = step.elements("grad"), moment = step.elements("moment") + grad * grad;
  const Value weights = step.weights() - step.number("learning_rate") * grad / (sqrt(moment) + step.number("epsilon"));
  step.write("param", weights);
  step.write("moment", moment);
  step.write("master_param", weights);
  return step.results;
}

Results adadelta(const Call& op) {
  Step step(op);
  const Value grad = step.elements("grad"), epsilon = step.number("epsilon");
  const Value squares = step.running_mean("avg_squared_grad", "rho", grad * grad);
  const Value update = sqrt((step.elements("avg_squared_update") + epsilon) / (squares + epsilon)) * grad;
  const Value weights = step.weights() - step.number("learning_rate") * update;
  step.write("param", weights);
  step.write("avg_squared_grad", squares);
  step.write("avg_squared_update", step.running_mean("avg_squared_update", "rho", update * update));
  step.write("master_param", weights);
  return step.results;
}

Results rmsprop(const Call& op) {
  Step step(op);
  const bool centered = op.flag("centered");
  if (centered && !op.has("mean_grad")) fail(ErrorKind::kValue, "the centered form needs 'mean_grad'");
  const Value grad = step.elements("grad"), squares = step.running_mean("mean_square", "decay", grad * grad);
  const Value center = centered ? step.running_mean("mean_grad", "decay", grad) : op.tensor("mean_grad");
  // Rounding can take the variance of a steady gradient below zero.
  const Value spread = centered ? maximum(squares - center * center, 0) : squares;
  const Value moment = step.number("momentum") * step.elements("moment") +
                       step.number("learning_rate") * grad / sqrt(spread + step.number("epsilon"));
  const Value weights = step.weights() - moment;
  step.write("param", weights);
  step.write("mean_square", squares);
  step.write("moment", moment);
  step.write("mean_grad", center);
  step.write("master_param", weights);
  return step.results;
}

/// Adam's step, from weights that may have decayed.
Results adam_from(const Call& op, Step& step, Value start, Value rate) {
  require_agreement(op, "amsgrad", "moment2_max");
  const Value power1 = step.number("beta1_pow"), power2 = step.number("beta2_pow"), grad = step.elements("grad");
  const Value moment1 = step.running_mean("moment1", "beta1", grad);
  const Value moment2 = step.running_mean("moment2", "beta2", grad * grad);
  const Value spread = op.has("moment2_max") ? maximum(step.elements("moment2_max"), moment2) : moment2;
  // Both bias corrections are moved into scalars, which leaves one square root and one division for each element.
  const Value correction = sqrt(1 - power2);
  const Value direction = moment1 / (sqrt(spread) + step.number("epsilon") * correction);
  const Value weights = start - rate * correction / (1 - power1) * direction;

  const bool shares_powers = op.flag("use_global_beta_pow");
  step.write("param", weights);
  step.write("moment1", moment1);
  step.write("moment2", moment2);
  step.write("moment2_max", spread);
  step.write("beta1_pow", shares_powers ? power1 : power1 * step.number("beta1"));
  step.write("beta2_pow", shares_powers ? power2 : power2 * step.number("beta2"));
  step.write("master_param", weights);
  return step.results;
}

Results adam(const Call& op) {
  Step step(op);
  return adam_from(op, step, step.weights(), step.number("learning_rate"));
}

Results adamw(const Call& op) {
  Step step(op);
  const Value rate = step.number("learning_rate") * step.number("lr_ratio");
  const Value decayed = op.flag("with_decay") ? step.weights() * (1 - rate * step.number("coeff")) : step.weights();
  return adam_from(op, step, decayed, rate);
}

Results adamax(const Call& op) {
  Step step(op);
  const Value grad = step.elements("grad"), moment = step.running_mean("moment", "beta1", grad);
  const Value norm = maximum(abs(grad), step.number("beta2") * step.elements("inf_norm") + step.number("epsilon"));
  const Value rate = step.number("learning_rate") / (1 - step.number("beta1_pow"));
  const Value weights = step.weights() - rate * (moment / norm);
  step.write("param", weights);
  step.write("moment", moment);
  step.write("inf_norm", norm);
  step.write("master_param", weights);
  return step.results;
}

Results lamb(const Call& op) {
  Step step(op);
  const Value power1 = step.number("beta1_pow"), power2 = step.number("beta2_pow"), grad = step.elements("grad");
  const Value moment1 = step.running_mean("moment1", "beta1", grad);
  const Value moment2 = step.running_mean("moment2", "beta2", grad * grad);
  const Value start = step.weights(), decay = step.number("weight_decay");
  const Value direction =
      moment1 / (1 - power1) / (sqrt(moment2 / (1 - power2)) + step.number("epsilon")) + decay * start;
  const Ints axes = all_axes(start.rank());
  const Value size = sqrt(sum(start * start, axes)), length = sqrt(sum(direction * direction, axes));
  const Value has_ratio = (size > 0) & (length > 0);
  const Value trust = where(op.flag("always_adapt") ? has_ratio : has_ratio & (decay > 0), size / length, 1);
  const Value weights = start - step.number("learning_rate") * trust * direction;
  step.write("param", weights);
  step.write("moment1", moment1);
  step.write("moment2", moment2);
  step.write("beta1_pow", power1 * step.number("beta1"));
  step.write("beta2_pow", power2 * step.number("beta2"));
  step.write("master_param", weights);
  return step.results;
}

Results nadam(const Call& op) {
  constexpr double kBase = 0.96, kNearUnderflow = 1e-30;
  Step step(op);
  const Value beta1 = step.number("beta1"), beta2 = step.number("beta2"), grad = step.elements("grad");
  const Value power = step.repeated("momentum_decay_pow") * kBase, power2 = step.repeated("beta2_pow") * beta2;
  // Only the powers tell the number of steps, and float32 loses the first after some 2000 of them.
  const Value count =
      where((power < kNearUnderflow) & (beta2 > kBase), log(power2) / log(beta2), log(power) / std::log(kBase));
  const Value fading = step.number("momentum_decay") * std::log(kBase);
  const Value mu = beta1 * (1 - 0.5 * exp(fading * count)), next_mu = beta1 * (1 - 0.5 * exp(fading * (count + 1)));
  const Value product = step.repeated("mu_product") * mu;

  const Value moment1 = step.running_mean("moment1", "beta1", grad);
  const Value moment2 = step.running_mean("moment2", "beta2", grad * grad);
  const Value ahead = next_mu / (1 - product * next_mu) * moment1 + (1 - mu) / (1 - product) * grad;
  const Value weights =
      step.weights() - step.number("learning_rate") * ahead / (sqrt(moment2 / (1 - power2)) + step.number("epsilon"));
  step.write("param", weights);
  step.write("momentum_decay_pow", power);
  step.write("beta2_pow", power2);
  step.write("mu_product", product);
  step.write("moment1", moment1);
  step.write("moment2", moment2);
  step.write("master_param", weights);
  return step.results;
}

Results radam(const Call& op) {
  Step step(op);
  const Value beta2 = step.number("beta2"), grad = step.elements("grad");
  const Value power1 = step.repeated("beta1_pow") * step.number("beta1"), power2 = step.repeated("beta2_pow") * beta2;
  // t * beta2^t / (1 - beta2^t), from its value one step earlier.
  const Value rho = (step.repeated("rho") * (beta2 - power2) + power2) / (1 - power2);
  const Value longest = 2 / (1 - beta2) - 1, length = longest - 2 * rho;
  const Value rectifier = sqrt((length - 4) * (length - 2) * longest / ((longest - 4) * (longest - 2) * length));

  const Value moment1 = step.running_mean("moment1", "beta1", grad);
  const Value moment2 = step.running_mean("moment2", "beta2", grad * grad);
  const Value scale = where(length > 5, rectifier * sqrt(1 - power2) / (sqrt(moment2) + step.number("epsilon")), 1);
  const Value weights = step.weights() - step.number("learning_rate") / (1 - power1) * moment1 * scale;
  step.write("param", weights);
  step.write("beta1_pow", power1);
  step.write("beta2_pow", power2);
  step.write("rho", rho);
  step.write("moment1", moment1);
  step.write("moment2", moment2);
  step.write("master_param", weights);
  return step.results;
}

Results rprop(const Call& op) {
  Step step(op);
  const Value agreement = step.elements("grad") * step.elements("prev");
  const Value growth = where(agreement > 0, step.of_pair("etas", 1), where(agreement < 0, step.of_pair("etas", 0), 1));
  const Value grown = step.elements("learning_rate") * growth;
  const Value rates =
      minimum(maximum(grown, step.of_pair("learning_rate_range", 0)), step.of_pair("learning_rate_range", 1));
  const Value grad = where(agreement < 0, 0, step.elements("grad"));
  const Value weights = step.weights() - where(grad > 0, rates, where(grad < 0, -rates, grad));
  step.write("param", weights);
  step.write("prev", grad);
  step.write("learning_rate", rates);
  step.write("master_param", weights);
  return step.results;
}

/// `d` is the sum of the last `n` gradients, and `y` the one that leaves it. With `count`, the number of steps so far,
/// `y` holds all `n` along a new first axis and the op finds the one that leaves.
Results asgd(const Call& op) {
  Step step(op);
  const Value grad = step.elements("grad");
  Value leaving, kept = grad, terms = step.number("n"), count;
  if (op.has("count")) {
    const Value history = require_float(op.tensor("y"));
    require_rank(history, grad.rank() + 1, "y");
    Shape shape = grad.shape();
    shape.insert(shape.begin(), history.shape()[0]);
    require_same_shape(history.shape(), shape, "'y' must hold gradients of the parameter's shape");
    const Value earlier = op.scalar("count", DType::kInt64), slot = earlier % size_value(shape[0]);
    Ints axes = all_axes(grad.rank());
    axes.insert(axes.begin(), -1);
    leaving = cast(gather(reshape(history, shape), {slot}, axes, grad.shape()), grad.dtype());
    kept = scatter(reshape(history, shape), cast(grad, history.dtype()), {slot}, axes, Combine::kReplace);
    count = earlier + 1;
    terms = minimum(cast(count, grad.dtype()), terms);
  } else {
    leaving = step.elements("y");
  }
  const Value total = step.elements("d") - leaving + grad;
  const Value weights = step.weights() - step.number("learning_rate") / terms * total;
  step.write("param", weights);
  step.write("d", total);
  step.write("y", kept);
  step.write("master_param", weights);
  step.write("count", count);
  return step.results;
}

/// Sums a parameter over a window of steps. A full window moves to the third sum.
Results average_accumulates(const Call& op) {
  // The first sum is emptied into the second this often, before it grows too large to take small terms.
  constexpr int kBlock = 16384;
  Step step(op);
  const auto count = [&](std::string_view name) { return op.scalar(name, DType::kInt64); };
  const Value updates = count("in_num_updates") + 1, summed = count("in_num_accumulates") + 1;
  const Value share =
      cast(cast(updates, DType::kFloat32) * op.scalar("average_window", DType::kFloat32), DType::kInt64);
  const Value is_full =
      (summed >= count("min_average_window")) & (summed >= minimum(count("max_average_window"), share));
  const Value ends_block = equal(updates % kBlock, 0);
  const Value first = step.elements("in_sum_1") + step.elements("param"), second = step.elements("in_sum_2");
  step.write("in_sum_1", where(is_full | ends_block, 0, first));
  step.write("in_sum_2", where(is_full, 0, where(ends_block, first + second, second)));
  step.write("in_sum_3", where(is_full, first + second, step.elements("in_sum_3")));
  step.write("in_num_accumulates", where(is_full, 0, summed));
  step.write("in_old_num_accumulates", where(is_full, summed, count("in_old_num_accumulates")));
  step.write("in_num_updates", updates);
  return step.results;
}

constexpr std::uint32_t kUpdate = kKeepsHalves | kRestartsHistory;

// `lazy_mode` and `min_row_size_to_use_multithread` concern sparse gradients, and all are dense here.
const OpFamily kFamily({
    {.name = "sgd_",
     .signature = "Tensor! param, scalar learning_rate, Tensor grad, Tensor! master_param = none, "
                  "bool multi_precision = none",
     .traits = kUpdate,
     .decompose = sgd},
    {.name = "momentum_",
     .signature = "Tensor! param, Tensor grad, Tensor! velocity, scalar learning_rate, Tensor! master_param = none, "
                  "scalar mu = 0.9, bool use_nesterov = false, str regularization_method = \"\", "
                  "scalar regularization_coeff = 0.0, bool multi_precision = none, scalar rescale_grad = 1.0",
     .traits = kUpdate,
     .decompose = momentum},
    {.name = "adagrad_",
     .signature = "Tensor! param, Tensor grad, Tensor! moment, scalar learning_rate, Tensor! master_param = none, "
                  "scalar epsilon = 1e-6, bool multi_precision = none",
     .traits = kUpdate,
     .decompose = adagrad},
    {.name = "adadelta_",
     .signature = "Tensor! param, Tensor grad, Tensor! avg_squared_grad, Tensor! avg_squared_update, "
                  "scalar learning_rate, Tensor! master_param = none, scalar rho = 0.95, scalar epsilon = 1e-6, "
                  "bool multi_precision = none",
     .traits = kUpdate,
     .decompose = adadelta},
    {.name = "rmsprop_",
     .signature = "Tensor! param, Tensor! mean_square, Tensor grad, Tensor! moment, scalar learning_rate, "
                  "Tensor! mean_grad = none, Tensor! master_param = none, scalar epsilon = 1e-10, scalar decay = 0.9, "
                  "scalar momentum = 0.0, bool centered = false, bool multi_precision = none",
     .traits = kUpdate,
     .decompose = rmsprop},
    {.name = "adam_",
     .signature = "Tensor! param, Tensor grad, scalar learning_rate, Tensor! moment1, Tensor! moment2, "
                  "Tensor! moment2_max = none, Tensor! beta1_pow, Tensor! beta2_pow, Tensor! master_param = none, "
                  "Tensor skip_update = none, scalar beta1 = 0.9, scalar beta2 = 0.999, scalar epsilon = 1e-8, "
                  "bool lazy_mode = false, int min_row_size_to_use_multithread = 1000, bool multi_precision = none, "
                  "bool use_global_beta_pow = false, bool amsgrad = none",
     .traits = kUpdate,
     .decompose = adam},
    {.name = "adamw_",
     .signature = "Tensor! param, Tensor grad, scalar learning_rate, Tensor! moment1, Tensor! moment2, "
                  "Tensor! moment2_max = none, Tensor! beta1_pow, Tensor! beta2_pow, Tensor! master_param = none, "
                  "Tensor skip_update = none, scalar beta1 = 0.9, scalar beta2 = 0.999, scalar epsilon = 1e-8, "
                  "scalar lr_ratio = 1.0, scalar coeff = 0.01, bool with_decay = true, bool lazy_mode = false, "
                  "int min_row_size_to_use_multithread = 1000, bool multi_precision = none, "
                  "bool use_global_beta_pow = false, bool amsgrad = none",
     .traits = kUpdate,
     .decompose = adamw},
    {.name = "adamax_",
     .signature = "Tensor! param, Tensor grad, scalar learning_rate, Tensor! moment, Tensor! inf_norm, "
                  "Tensor beta1_pow, Tensor! master_param = none, scalar beta1 = 0.9, scalar beta2 = 0.999, "
                  "scalar epsilon = 1e-8, bool multi_precision = none",
     .traits = kUpdate,
     .decompose = adamax},
    {.name = "lamb_",
     .signature = "Tensor! param, Tensor grad, scalar learning_rate, Tensor! moment1, Tensor! moment2, "
                  "Tensor! beta1_pow, Tensor! beta2_pow, Tensor! master_param = none, Tensor skip_update = none, "
                  "scalar weight_decay = 0.01, scalar beta1 = 0.9, scalar beta2 = 0.999, scalar epsilon = 1e-6, "
                  "bool always_adapt = false, bool multi_precision = none",
     .traits = kUpdate,
     .decompose = lamb},
    {.name = "nadam_",
     .signature = "Tensor! param, Tensor grad, scalar learning_rate, Tensor! momentum_decay_pow, Tensor! beta2_pow, "
                  "Tensor! mu_product, Tensor! moment1, Tensor! moment2, Tensor! master_param = none, "
                  "scalar beta1 = 0.9, scalar beta2 = 0.999, scalar epsilon = 1e-8, scalar momentum_decay = 0.004, "
                  "bool multi_precision = none",
     .traits = kUpdate,
     .decompose = nadam},
    {.name = "radam_",
     .signature = "Tensor! param, Tensor grad, scalar learning_rate, Tensor! beta1_pow, Tensor! beta2_pow, "
                  "Tensor! rho, Tensor! moment1, Tensor! moment2, Tensor! master_param = none, scalar beta1 = 0.9, "
                  "scalar beta2 = 0.999, scalar epsilon = 1e-8, bool multi_precision = none",
     .traits = kUpdate,
     .decompose = radam},
    {.name = "rprop_",
     .signature = "Tensor! param, Tensor grad, Tensor! prev, Tensor! learning_rate, Tensor! master_param = none, "
                  "Tensor learning_rate_range, Tensor etas, bool multi_precision = none",
     .traits = kUpdate,
     .decompose = rprop},
    {.name = "asgd_",
     .signature = "Tensor! param, Tensor grad, scalar learning_rate, Tensor! d, Tensor! y, scalar n, "
                  "Tensor! master_param = none, bool multi_precision = none, Tensor! count = none",
     .traits = kUpdate,
     .decompose = asgd},
    {.name = "average_accumulates_",
     .signature = "Tensor param, Tensor! in_sum_1, Tensor! in_sum_2, Tensor! in_sum_3, Tensor! in_num_accumulates, "
                  "Tensor! in_old_num_accumulates, Tensor! in_num_updates, scalar average_window = 0.0, "
                  "scalar max_average_window = 10000, scalar min_average_window = 10000",
     .traits = kUpdate,
     .decompose = average_accumulates},
});

}  // namespace
}  // namespace piragua
