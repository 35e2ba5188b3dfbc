#pragma once

#include <functional>

#include "ir/ir.h"

namespace piragua {

/// Gives the values that replace an operation's results, having put any new operations before it. It declines by
/// giving none, and must then have changed nothing.
using Pattern = std::function<Values(Operation&)>;

/// Applies a pattern to every operation, regions included, in order and again until nothing changes. Replaced
/// operations, and whatever only they used, are erased. Returns whether anything was replaced.
bool rewrite(Block& block, const Pattern& pattern);

/// Whether an operation runs even if its results are unused.
bool must_run(const Operation& op);

/// Erases the operations that have no effect and whose results are unused.
void erase_dead_operations(Block& block);

}  // namespace piragua
