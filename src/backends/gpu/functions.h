#pragma once

#include <string>

#include "backends/gpu/source.h"
#include "runtime/device.h"

namespace piragua::gpu {

/// What a function is called in a source of its own.
inline constexpr const char* kFunctionName = "piragua_kernel";

/// Takes the function from memory, or else from disk, or compiles it after the prelude. Several threads may compile
/// at once.
Device::KernelHandle function_on(Device& device, const std::string& source);

void launch_groups(Device& device, PiraguaKernel* function, std::int64_t groups, int group_size,
                   std::span<const PiraguaArgument> arguments);

/// Device memory for the launches of one call.
class Scratch {
 public:
  Scratch(Device& device, std::int64_t bytes) : device_(device), data_(bytes > 0 ? device.allocate(bytes) : nullptr) {}
  ~Scratch() {
    if (data_) device_.release(data_);
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  char* data() const { return data_; }

 private:
  Device& device_;
  char* data_;
};

}  // namespace piragua::gpu
