#include "runtime/memory_limit.h"

#include <unistd.h>

#include <algorithm>
#include <fstream>

namespace piragua {

std::int64_t usable_memory() {
  static const std::int64_t usable = [] {
    std::int64_t bytes = std::int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE);
    for (const char* file : {"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"}) {
      if (std::int64_t limit = 0; std::ifstream(file) >> limit && limit > 0) bytes = std::min(bytes, limit);
    }
    return bytes;
  }();
  return usable;
}

}  // namespace piragua
