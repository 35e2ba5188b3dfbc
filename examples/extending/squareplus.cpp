// A new composite op. Its types, gradients, halves and kernels all follow from the decomposition.
#include "ops/vocabulary.h"

namespace piragua {
namespace {

Results squareplus(const Call& op) {
  const Value x = require_float(op[0]);
  const double bend = op.number("bend");
  if (!(bend > 0)) fail(ErrorKind::kValue, "bend must be positive, but it is {}", bend);
  return (x + sqrt(x * x + bend)) * 0.5;
}

const OpFamily kFamily({
    {.name = "squareplus", .signature = "Tensor x, float bend = 4", .decompose = squareplus},
});

}  // namespace
}  // namespace piragua
