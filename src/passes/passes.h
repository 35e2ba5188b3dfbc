#pragma once

// The passes from a pure program to primitives, in the order in which they run.

#include "ir/ir.h"
#include "ops/symbols.h"

namespace piragua {

/// Runs every type rule again from the types of the real inputs, which is where a user's faults come to light. Halves
/// are widened around each op that the user wrote, so that they round there and nowhere else. Composites that have no
/// gradient rule are decomposed on the way, so that every op that remains can be differentiated.
Program specialise(const Program& program, const Types& arguments, Symbols& symbols);

/// Replaces each `grad` op by its backward pass. Results that the caller has saved are then used, not computed again.
void expand_gradients(Program& program, Symbols& symbols);

/// Leaves only primitives, with complex arithmetic in terms of its parts.
Program decompose(const Program& program, Symbols& symbols);

/// Applies the ops' own `simplify` rules, replaces integer tensors by their known contents, merges equal operations
/// and erases dead ones, and runs the two passes below. It must follow `expand_gradients`, which tells equal values
/// apart.
void simplify(Program& program, Symbols& symbols);

/// Drops the loop variables and the results of branches that nothing needs. Gradients leave many: for inputs that no
/// one asked about, and stacks of values that only those read.
void prune_regions(Program& program);

/// Moves out of each loop what is the same on every trip. It never moves an op that can fail, or one that may rely on
/// a check of sizes in a loop. It follows `expand_gradients`, so that a loop with no trip sends no zero back through a
/// slope that may be infinite.
void hoist_loop_invariants(Block& block);

/// Where the rows of a batch pass through many small products without meeting, as in a narrow network or a recurrent
/// one, runs all of that on a band of rows at a time, backward pass included. A band stays in one core's cache, and
/// threads meet only at the end, where the bands' shares of each sum over the batch are added up.
void split_batch(Program& program, Symbols& symbols);

/// Moves the start of each bucket of gradients up to where those are ready, and has the collectives that precede a
/// guess noted, so that a run which is repeated exchanges nothing twice. It comes last, as the order of operations is
/// final.
void place_collectives(Program& program, Symbols& symbols);

}  // namespace piragua
