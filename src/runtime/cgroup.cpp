#include "runtime/cgroup.h"

#include <fstream>
#include <string>

namespace piragua {
namespace {

namespace fs = std::filesystem;

// These read version 2's file, or else version 1's. "max" and -1 mean no limit.

std::int64_t cpus_in(const fs::path& folder) {
  std::int64_t quota = 0, period = 0;
  if (!(std::ifstream(folder / "cpu.max") >> quota >> period)) {
    std::ifstream(folder / "cpu.cfs_quota_us") >> quota;
    std::ifstream(folder / "cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? (quota + period - 1) / period : 0;
}

std::int64_t bytes_in(const fs::path& folder) {
  std::int64_t bytes = 0;
  if (!(std::ifstream(folder / "memory.max") >> bytes)) std::ifstream(folder / "memory.limit_in_bytes") >> bytes;
  return bytes;
}

std::int64_t tightest_limit(const fs::path& membership_file, const fs::path& mount, const std::string& controller,
                            std::int64_t (*limit_in)(const fs::path&)) {
  std::int64_t tightest = 0;
  const auto note = [&](const fs::path& folder) {
    const std::int64_t limit = limit_in(folder);
    if (limit > 0 && (tightest == 0 || limit < tightest)) tightest = limit;
  };
  std::ifstream membership(membership_file);
  for (std::string line; std::getline(membership, line);) {
    const std::size_t first = line.find(':'), second = line.find(':', first + 1);
    if (second == std::string::npos) continue;
    const std::string controllers = line.substr(first + 1, second - first - 1);
    if (!controllers.empty() && ("," + controllers + ",").find("," + controller + ",") == std::string::npos) continue;
    fs::path folder = mount / controllers;
    note(folder);
    for (const fs::path& step : fs::path(line.substr(second + 1)).relative_path()) note(folder /= step);
  }
  return tightest;
}

}  // namespace

int cgroup_cpu_limit(const fs::path& membership_file, const fs::path& mount) {
  return static_cast<int>(tightest_limit(membership_file, mount, "cpu", cpus_in));
}

std::int64_t cgroup_memory_limit(const fs::path& membership_file, const fs::path& mount) {
  return tightest_limit(membership_file, mount, "memory", bytes_in);
}

}  // namespace piragua
