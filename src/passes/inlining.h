#pragma once

#include <unordered_set>

#include <unordered_map>

#include "ops/op_def.h"

namespace piragua {

/// The extents that an operation's `element` rule is summed over in a loop; empty if it has none, or so few terms that
/// they are written out.
Shape looped_extents(const Operation& op);

/// Whether a contraction suits the matrix kernel: floats, with the result's last axis in the second operand alone.
bool is_matrix_product(const Operation& op);

/// See `Kernel::winograd_tile`.
int winograd_tile_of(const Operation& contraction);
/// Whether an `element` rule checks anything while it runs.
bool can_fault(const Operation& op);
/// Whether an operation writes into its first operand. Small ones are expressions like any other.
bool is_update(const Operation& op);

/// Decides which values are stored, and which are computed again inside each kernel that reads them.
class InliningPolicy {
 public:
  explicit InliningPolicy(const Block& program);

  /// Called for each primitive that has an `element` rule, in program order.
  bool should_store(const Operation& op);
  void note_stored(Value value) { inlined_.erase(value); }

 private:
  /// What one element costs when it is computed from stored values.
  struct Cost {
    int operations = 0;
    int depth = 0;
    /// The stored values that it reads once for each element.
    Values reads;
    /// The `division_bits` of the index maps on the way to them, added up.
    int division_bits = 0;
  };

  void count_reads(const Block& block);

  const Block* top_;
  /// How often each element is read: 1, or 2 for more.
  std::unordered_map<Value, int, ValueHash> read_counts_;
  std::unordered_map<Value, Cost, ValueHash> inlined_;
  /// What overlapping windows read, many times over.
  std::unordered_set<Value, ValueHash> windowed_;
  /// What updates in a region write into.
  std::unordered_set<Value, ValueHash> updated_;
};

}  // namespace piragua
