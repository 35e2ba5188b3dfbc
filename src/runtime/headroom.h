#pragma once

#include <cstdint>

namespace piragua {

/// Raises MemoryError unless the system would grant this much more. LLVM and OpenBLAS abort or spin when an allocation
/// fails, so they are asked for nothing without it.
void require_headroom(std::int64_t bytes, const char* purpose);

/// Hands the system what the allocator keeps for later.
void release_idle_memory();

}  // namespace piragua
