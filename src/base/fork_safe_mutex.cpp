#include "base/fork_safe_mutex.h"

#include <pthread.h>

#include <array>
#include <new>

namespace piragua {
namespace {

using Locks = std::array<std::recursive_mutex, static_cast<int>(SharedLock::kCount)>;

Locks& locks() {
  static auto* const instance = [] {
    pthread_atfork(
        [] {
          for (auto& lock : locks()) lock.lock();
        },
        [] {
          for (auto& lock : locks()) lock.unlock();
        },
        // The child's thread has another id, so it could not unlock a recursive mutex.
        [] { new (&locks()) Locks; });
    return new Locks;
  }();
  return *instance;
}

}  // namespace

std::recursive_mutex& shared_lock(SharedLock which) { return locks()[static_cast<int>(which)]; }

}  // namespace piragua
