#include <sched.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <fstream>
#include <string>
#include <thread>

#include "base/error.h"
#include "runtime/thread_pool.h"

namespace piragua {
namespace {

constexpr int kMostThreads = 1024;
std::atomic<int> chosen_count{0};

/// Reads cgroup v2's `cpu.max`, or v1's pair of files. "max" and -1 mean no quota.
int quota_in(const std::filesystem::path& folder) {
  long quota = 0, period = 0;
  if (!(std::ifstream(folder / "cpu.max") >> quota >> period)) {
    std::ifstream(folder / "cpu.cfs_quota_us") >> quota;
    std::ifstream(folder / "cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? static_cast<int>((quota + period - 1) / period) : 0;
}

int fewer(int count, int limit) { return limit > 0 && (count == 0 || limit < count) ? limit : count; }

int available_threads() {
  cpu_set_t allowed;
  int count = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                  ? CPU_COUNT(&allowed)
                  : static_cast<int>(std::thread::hardware_concurrency());
  count = fewer(count, cgroup_cpu_limit("/proc/self/cgroup", "/sys/fs/cgroup"));
  if (const char* asked = std::getenv("OMP_NUM_THREADS")) {
    count = fewer(count, static_cast<int>(std::strtol(asked, nullptr, 10)));
  }
  return std::clamp(count, 1, kMostThreads);
}

}  // namespace

int cgroup_cpu_limit(const std::filesystem::path& membership_file, const std::filesystem::path& mount) {
  int limit = 0;
  std::ifstream membership(membership_file);
  for (std::string line; std::getline(membership, line);) {
    const std::size_t first = line.find(':'), second = line.find(':', first + 1);
    if (second == std::string::npos) continue;
    const std::string controllers = line.substr(first + 1, second - first - 1);
    if (!controllers.empty() && ("," + controllers + ",").find(",cpu,") == std::string::npos) continue;
    std::filesystem::path folder = mount / controllers;
    limit = fewer(limit, quota_in(folder));
    for (const auto& step : std::filesystem::path(line.substr(second + 1)).relative_path()) {
      limit = fewer(limit, quota_in(folder /= step));
    }
  }
  return limit;
}

int thread_count() {
  if (chosen_count.load(std::memory_order_relaxed) == 0) chosen_count = available_threads();
  return chosen_count.load(std::memory_order_relaxed);
}

void set_thread_count(int count) {
  require(count >= 1 && count <= kMostThreads, "the thread count must be from 1 to {}, not {}", kMostThreads, count);
  chosen_count = count;
}

}  // namespace piragua
