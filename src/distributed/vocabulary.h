#pragma once

// The collectives as words for rules. An op that uses them must have the trait kEffect.

#include "ops/vocabulary.h"

namespace piragua::distributed {

/// Every rank's `x`, stacked along a new first axis.
inline Value all_gather(Value x, int group) { return emit("dist_all_gather", {x, group}); }

}  // namespace piragua::distributed
