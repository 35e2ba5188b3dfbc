#include "runtime/memory_limit.h"

#include <unistd.h>

#include <algorithm>

#include "runtime/cgroup.h"

namespace piragua {

std::int64_t usable_memory() {
  static const std::int64_t usable = [] {
    const std::int64_t machine = std::int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE);
    const std::int64_t limit = cgroup_memory_limit(kOwnCgroups, kCgroupMount);
    return limit > 0 ? std::min(machine, limit) : machine;
  }();
  return usable;
}

}  // namespace piragua
