// Covariances and correlations.
#include "ops/linalg/matrices.h"

namespace piragua::linalg {
namespace {

/// One row for each variable.
Value variables_of(const Call& op) {
  const Value x = op[0];
  require(x.rank() == 1 || x.rank() == 2, "'x' must be 1-d or 2-d, but it is {}-d", x.rank());
  if (!is_float(x.dtype())) fail(ErrorKind::kType, "'x' must be a real floating-point tensor, not {}", x.dtype());
  if (x.rank() == 1) return as_row(x);
  return op.flag("rowvar") || is_equal(x.dim(0), 1) ? x : transposed(x);
}

Value checked_weights(const Call& op, std::string_view name, Value x) {
  const Value given = op.tensor(name);
  if (!given) return constant(1, x.dtype(), {x.dim(1)});
  require_rank(given, 1, name);
  require_equal(given.dim(0), x.dim(1), fmt::format("'{}' must have one weight for each observation", name));
  const Value weights = cast(given, x.dtype());
  if (name == "aweights") return checked(weights, weights >= 0, "'aweights' must not be negative");
  return checked(weights, (weights >= 0) & equal(weights, floor(weights)), "'fweights' must be whole and not negative");
}

/// The result for a single variable is 0-d.
Value squeezed(Value square) { return is_equal(square.dim(0), 1) ? reshape(square, {}) : square; }

Results cov(const Call& op) {
  const Value x = variables_of(op), trust = checked_weights(op, "aweights", x);
  const Value weights = checked_weights(op, "fweights", x) * trust;
  Value total = size_value(x.dim(1), x.dtype());
  if (op.has("fweights") || op.has("aweights")) {
    total = sum(weights, {0});
    total = checked(total, not_equal(total, 0), "the weights must not sum to zero");
  }
  const Value centred = x - sum(x * weights, {1}, true) / total;
  const Value lost = op.has("aweights") ? sum(weights * trust, {0}) / total : scalar_like(x, 1);
  return squeezed(times(centred, transposed(centred * weights)) / maximum(total - lost * op.number("ddof"), 0));
}

Results corrcoef(const Call& op) {
  const Value x = variables_of(op), centred = x - mean(x, {1}, true), products = times(centred, transposed(centred));
  const Value spread = sqrt(diagonal_of(products));
  return squeezed(minimum(maximum(products / as_column(spread) / as_row(spread), -1), 1));
}

const OpFamily kFamily({
    {.name = "cov",
     .signature = "Tensor x, bool rowvar = true, float ddof = 1, Tensor fweights = none, Tensor aweights = none",
     .decompose = cov},
    {.name = "corrcoef", .signature = "Tensor x, bool rowvar = true", .decompose = corrcoef},
});

}  // namespace
}  // namespace piragua::linalg
