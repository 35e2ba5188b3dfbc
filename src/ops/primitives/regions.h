#pragma once

// What loops and branches share.

#include "ops/vocabulary.h"

namespace piragua {

/// Raises unless it is one bool.
void require_condition(Value condition);

Type stack_of(const Type& entry);

/// Gives a finished backward block the values of `forward` that it uses. They are computed again where that is free.
/// Otherwise `save` arranges for the forward op to keep one, and emits what fetches it, at the backward block's start.
void provide_forward_values(const Block& forward, Block& backward, const std::function<Value(Value)>& save);

/// Emits `if`. Where the two sides give different sizes, the result's size is read from whichever is taken.
Values emit_branch(Value condition, Region if_true, Region if_false);

}  // namespace piragua
