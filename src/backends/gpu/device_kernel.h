#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "kernel/kernel.h"

namespace piragua {
class Device;
}

namespace piragua::gpu {

struct KernelRequest {
  const Kernel* kernel = nullptr;
  /// For each buffer, whether the host holds it: it is one real number, which the kernel only reads. It may be shorter
  /// than the list of buffers, or empty; the rest are on the device.
  std::vector<bool> on_host;
};

/// Where launches report faults: a `KernelStatus` in device memory that starts as zeros. The first fault stays there,
/// so the host may read it after any number of launches.
struct FaultSink {
  char* status = nullptr;
  /// What is added to the kernel's own number for a fault, so that one status serves all the launches of a program.
  std::int64_t first_fault = 0;
};

/// A kernel's code on one device. Any number of threads may launch it, and a graph that recorded a launch needs it
/// kept.
class DeviceKernel {
 public:
  virtual ~DeviceKernel() = default;

  /// Compiles all that a launch with these sizes may need, so that it cannot fail for that reason. Returns the most
  /// scratch memory that it takes, in bytes.
  virtual std::int64_t prepare(std::span<const std::int64_t> symbols) const = 0;

  /// Queues the kernel on the device's stream, with scratch memory from the device's allocator if it needs any. Each
  /// buffer is an address on the device, or else points to the host's number, which is read before this returns. A
  /// kernel with no check needs no sink.
  virtual void launch(std::span<char* const> buffers, std::span<const std::int64_t> symbols,
                      const FaultSink& faults = {}) const = 0;
};

/// Takes each kernel from memory, or else from disk, and compiles the rest.
std::vector<std::shared_ptr<const DeviceKernel>> compile_kernels(Device& device,
                                                                 std::span<const KernelRequest> requests);

}  // namespace piragua::gpu
