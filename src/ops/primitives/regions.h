#pragma once

// What loops and branches share, and the words for emitting them.
#include <functional>
#include <set>

#include "ops/op_def.h"
#include "ops/vocabulary.h"

namespace piragua {

/// Raises unless it is one bool.
void require_condition(Value condition);

/// `trip` gets the carried values, and gives the next condition followed by the next values, of the same shapes.
Values emit_loop(Value condition, const Values& initial, const std::function<Values(const Values&)>& trip);
/// Where the two sides give different sizes, the result's size is read from whichever is taken.
Values emit_branch(Value condition, Region if_true, Region if_false);
Values emit_branch(Value condition, const std::function<Values()>& if_true, const std::function<Values()>& if_false);

Type stack_of(const Type& entry);
Value push(Value stack, Value entry);
struct Popped {
  Value rest, entry;
};
/// An empty stack gives zeros.
Popped pop(Value stack, const Type& entry);

/// The symbols that get their values inside a block, and mean nothing outside it.
using SymbolSet = std::set<int>;
SymbolSet symbols_bound_in(const Block& block);
bool mentions(const Operation& op, const SymbolSet& symbols);
/// A type from inside `block`, with -1 for each size that means nothing outside it.
Type outside(Type type, const Block& block);

/// Gives a finished backward block the values of `forward` that it uses. They are computed again where that is free.
/// Otherwise `save` arranges for the forward op to keep one, and emits what fetches it, at the backward block's start.
/// What is the same on every trip of a loop is never saved: it is left for hoisting.
void provide_forward_values(const Block& forward, Block& backward, bool is_loop,
                            const std::function<Value(Value)>& save);

/// Makes a finished loop carry more values, and returns the new results. `initial` is emitted before the loop, and
/// `step` in the body, before the operation `before`.
Values add_carried(Operation& loop, Operation* before, const std::function<Values()>& initial,
                   const std::function<Values(const Values&)>& step);

/// In bytes: what the user gave, or a share of the machine's memory.
std::int64_t memory_budget_of(const Call& loop);

Results loop_gradient(const Backward& op);
/// The gradients of a loop's `inputs_of` at `positions`, which are carried ones and then captured ones, from those that
/// are `arriving` at the carried ones. It saves the values of about `trips_that_fit` trips at a time.
Values checkpointed_gradient(const Backward& op, const std::vector<std::size_t>& positions, const Values& arriving,
                             std::int64_t trips_that_fit);

}  // namespace piragua
