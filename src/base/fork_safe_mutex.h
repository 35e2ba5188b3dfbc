#pragma once

#include <mutex>

namespace piragua {

/// The process's shared locks, in the order in which they may nest.
enum class SharedLock : unsigned char { kFunctions, kKernelCache, kScopes, kAllocator, kFileNames, kCount };

/// These are taken around `fork`, so a child never inherits one that a vanished thread holds.
std::recursive_mutex& shared_lock(SharedLock which);

}  // namespace piragua
