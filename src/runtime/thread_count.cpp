#include <sched.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <thread>

#include "base/error.h"
#include "runtime/cgroup.h"
#include "runtime/thread_pool.h"

namespace piragua {
namespace {

constexpr int kMostThreads = 1024;
std::atomic<int> chosen_count{0};

int fewer(int count, int limit) { return limit > 0 && (count == 0 || limit < count) ? limit : count; }

int available_threads() {
  cpu_set_t allowed;
  int count = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                  ? CPU_COUNT(&allowed)
                  : static_cast<int>(std::thread::hardware_concurrency());
  count = fewer(count, cgroup_cpu_limit(kOwnCgroups, kCgroupMount));
  if (const char* asked = std::getenv("OMP_NUM_THREADS")) {
    count = fewer(count, static_cast<int>(std::strtol(asked, nullptr, 10)));
  }
  return std::clamp(count, 1, kMostThreads);
}

}  // namespace

int thread_count() {
  if (chosen_count.load(std::memory_order_relaxed) == 0) chosen_count = available_threads();
  return chosen_count.load(std::memory_order_relaxed);
}

void set_thread_count(int count) {
  require(count >= 1 && count <= kMostThreads, "the thread count must be from 1 to {}, not {}", kMostThreads, count);
  chosen_count = count;
}

}  // namespace piragua
