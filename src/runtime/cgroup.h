#pragma once

// The limits that a container, a batch job or a service sets: the tightest of a cgroup's and its ancestors', or 0.
#include <cstdint>
#include <filesystem>

namespace piragua {

inline constexpr const char* kOwnCgroups = "/proc/self/cgroup";
inline constexpr const char* kCgroupMount = "/sys/fs/cgroup";

/// In CPUs, rounded up.
int cgroup_cpu_limit(const std::filesystem::path& membership_file, const std::filesystem::path& mount);
/// In bytes.
std::int64_t cgroup_memory_limit(const std::filesystem::path& membership_file, const std::filesystem::path& mount);

}  // namespace piragua
