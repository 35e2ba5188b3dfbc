#pragma once

#include "ops/call.h"

namespace piragua {

/// The gradient of a split is a sum of parts among zeros. Where the parts tile the whole, this concatenates them, which
/// computes each only where it is needed. Null otherwise.
Value joined_slices(const Call& sum);

}  // namespace piragua
