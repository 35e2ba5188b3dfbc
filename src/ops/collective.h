#pragma once

// How rules and passes recognise the ops that exchange data with other processes.

#include <algorithm>

#include "ir/ir.h"

namespace piragua {

/// Every rank must run it exactly once, and in order. All other effects are structural.
inline bool is_collective(const OpInfo& op) { return op.has(kEffect) && !op.has(kStructural); }

inline bool holds_collective(const Block& block) {
  return std::ranges::any_of(all_operations(block), [](const Operation* op) { return is_collective(op->info()); });
}

inline bool holds_collective(const Operation& op) {
  return is_collective(op.info()) ||
         std::ranges::any_of(op.regions(), [](const Region& region) { return holds_collective(*region); });
}

}  // namespace piragua
