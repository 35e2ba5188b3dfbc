#pragma once

#include "ops/composite.h"

namespace piragua {

/// x itself, with a gradient that is `factor` times the true one.
inline Value with_scaled_gradient(Value x, const Operand& factor) {
  const Value fixed = detach(x);
  return where(is_finite(fixed), fixed + (x - fixed) * factor, fixed);
}

}  // namespace piragua
