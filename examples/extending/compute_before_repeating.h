#pragma once

#include "ir/ir.h"
#include "ops/symbols.h"

namespace piragua {

/// Moves a function of one element ahead of a map that repeats elements, such as a broadcast, so that it is computed
/// once for each. It takes primitives, and changes no result.
void compute_before_repeating(Program& program, Symbols& symbols);

}  // namespace piragua
