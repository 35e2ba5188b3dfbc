// Optimizer steps. Half-precision parameters are stepped in float32, on their master copy if they have one.
#include "ops/composite.h"

namespace piragua {
namespace {

/// Reads an optimizer's operands in the dtype of its arithmetic, and collects their new contents.
class Step {
 public:
  explicit Step(const Call& op) : op_(op), param_(require_float(op[0])), dtype_(compute_dtype(param_.dtype())) {}

  /// A tensor with one entry for each of the parameter's.
  Value elements(std::string_view name) const {
    const Value x = op_.tensor(name);
    require_same_shape(x.shape(), param_.shape(), fmt::format("'{}' must have the parameter's shape", name));
    return cast(reshape(require_float(x), param_.shape()), dtype_);
  }

  Value weights() const { return elements(op_.has("master_param") ? "master_param" : "param"); }

  /// As 0-d, so that work on it is done once and not for each element.
  Value number(std::string_view name) const { return op_.scalar(name, dtype_); }

  /// Call it in the order of the signature. A parameter that was left out is passed over.
  void write(std::string_view name, Value contents) {
    const Value old = op_.tensor(name);
    if (!old) return;
    const Value stored = cast(reshape(contents, old.shape()), old.dtype());
    results.push_back(skipped ? where(skipped, old, stored) : stored);
  }

  /// If set, everything stays as it is when this is true.
  Value skipped;
  Values results;

 private:
  const Call& op_;
  Value param_;
  DType dtype_;
};

Results sgd(const Call& op) {
  Step step(op);
  const Value weights = step.weights() - step.number("learning_rate") * step.elements("grad");
  step.write("param", weights);
  step.write("master_param", weights);
  return step.results;
}

Results adamw(const Call& op) {
  Step step(op);
  if (op.has("skip_update")) step.skipped = op.scalar("skip_update", DType::kBool);
  const Value beta1 = step.number("beta1"), beta2 = step.number("beta2");
  const Value power1 = step.number("beta1_pow"), power2 = step.number("beta2_pow");
  const Value rate = step.number("learning_rate") * step.number("lr_ratio");
  const Value grad = step.elements("grad");

  const Value moment1 = beta1 * step.elements("moment1") + (1 - beta1) * grad;
  const Value moment2 = beta2 * step.elements("moment2") + (1 - beta2) * grad * grad;
  const Value spread = op.has("moment2_max") ? maximum(step.elements("moment2_max"), moment2) : moment2;
  // Both bias corrections are moved into scalars, which leaves one square root and one division for each element.
  const Value correction = sqrt(1 - power2);
  const Value direction = moment1 / (sqrt(spread) + step.number("epsilon") * correction);
  const Value decayed = op.flag("with_decay") ? step.weights() * (1 - rate * step.number("coeff")) : step.weights();
  const Value weights = decayed - rate * correction / (1 - power1) * direction;

  step.write("param", weights);
  step.write("moment1", moment1);
  step.write("moment2", moment2);
  step.write("moment2_max", spread);
  step.write("beta1_pow", power1 * beta1);
  step.write("beta2_pow", power2 * beta2);
  step.write("master_param", weights);
  return step.results;
}

const OpFamily kFamily({
    {.name = "sgd_",
     .signature = "Tensor! param, scalar learning_rate, Tensor grad, Tensor! master_param = none",
     .traits = kKeepsHalves | kRestartsHistory,
     .decompose = sgd},
    {.name = "adamw_",
     .signature = "Tensor! param, Tensor grad, scalar learning_rate, Tensor! moment1, Tensor! moment2, "
                  "Tensor! moment2_max = none, Tensor! beta1_pow, Tensor! beta2_pow, Tensor! master_param = none, "
                  "Tensor skip_update = none, scalar beta1 = 0.9, scalar beta2 = 0.999, scalar epsilon = 1e-8, "
                  "scalar lr_ratio = 1.0, scalar coeff = 0.01, bool with_decay = true",
     .traits = kKeepsHalves | kRestartsHistory,
     .decompose = adamw},
});

}  // namespace
}  // namespace piragua
