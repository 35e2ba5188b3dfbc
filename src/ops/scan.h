#pragma once

// Running totals along an axis.

#include "ops/vocabulary.h"

namespace piragua {

/// Only the first two take complex numbers, and `kLogSumExp` takes floats alone. `kMax` and `kMin` have no gradient.
enum class Scan : std::uint8_t { kSum, kProduct, kLogSumExp, kMax, kMin };

/// Each element combined with all that come before it, or after it. It keeps x's dtype.
Value scan(Value x, Scan kind, int axis, bool reverse = false);
/// Each element replaced by the one before it, or after it; `fill` where there is none.
Value preceding(Value x, int axis, bool reverse, Scalar fill);

}  // namespace piragua
