#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "backends/gpu/device_kernel.h"

namespace piragua::gpu {

enum class Dialect : std::uint8_t { kOpenCl, kCuda };

/// What schedules and their source depend on. The defaults suit NVIDIA's larger GPUs.
struct Target {
  Dialect dialect = Dialect::kCuda;
  /// The threads of a group: 64 or 256.
  int group_size = 256;
  bool has_float64 = true;
  /// Barriers are dear on the host's own processor, so small reductions go without them.
  bool is_cpu = false;
  /// How many keep the device busy.
  std::int64_t threads = 1 << 18;
};

Target target_of(const Device& device);

/// A kernel as it is scheduled for any target of the device's dialect. It compiles what it needs when it is launched.
std::unique_ptr<DeviceKernel> schedule_kernel(Device& device, const KernelRequest& request, const Target& target);

// These need no device. Each gives a whole source that includes nothing.

/// The functions that these kernels launch: with both small and large numbers for their symbols, if they have any.
std::string source_of(std::span<const KernelRequest> requests, const Target& target);

/// The scans, sorts and searches, for every dtype.
std::string source_of_external_ops(const Target& target);

}  // namespace piragua::gpu
