#pragma once

#include "passes/host_program.h"

namespace piragua {

/// Gives each temporary slot of known size an offset in one block of memory, which slots that are never live together
/// share. Returns the block's size; the other slots get -1.
std::int64_t assign_offsets(const std::vector<Slot>& slots, const Ints& bytes, Ints& offsets);

}  // namespace piragua
