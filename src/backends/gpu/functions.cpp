#include "backends/gpu/functions.h"

#include <mutex>

#include "backends/cpu/code_cache.h"
#include "backends/cpu/disk_cache.h"
#include "backends/gpu/dialect.h"
#include "backends/gpu/limits.h"
#include "runtime/counters.h"
#include "runtime/float_mode.h"

namespace piragua::gpu {

Target target_of(const Device& device) {
  const PiraguaDeviceInfo& info = device.info();
  constexpr std::int64_t kThreadsOfAUnit = 2048;
  return {device.dialect() == PIRAGUA_DIALECT_CUDA ? Dialect::kCuda : Dialect::kOpenCl, group_size_on(device),
          info.has_float64 != 0, info.is_cpu != 0, kThreadsOfAUnit * std::max<std::int64_t>(info.compute_units, 1)};
}

Device::KernelHandle function_on(Device& device, const std::string& source) {
  // Most that are worth keeping are held by the kernels in memory.
  constexpr std::size_t kMostIdle = 256;
  // Never destroyed: a driver may be gone by the time that statics are.
  static auto* const loaded = new cpu::CodeCache<PiraguaKernel>(kMostIdle);
  static std::mutex mutex;
  const std::string key = cpu::cache_key(device.type() + device.info().compiler + source);
  {
    const std::lock_guard lock(mutex);
    if (Device::KernelHandle found = loaded->find(device.name() + key)) return found;
  }
  const StandardFloatMode standard;
  Device::KernelHandle function;
  if (const std::optional<std::string> cached = cpu::read_cached_object(key))
    function = device.load(*cached, kFunctionName);
  if (function) {
    ++counters.kernels_loaded;
  } else {
    std::string binary;
    function = device.compile(prelude(target_of(device)) + source, kFunctionName, &binary);
    ++counters.kernels_compiled;
    if (!binary.empty()) cpu::write_cached_object(key, binary);
  }
  // These go after the lock, since that waits for the device, whose turn may be with a thread that needs a function.
  std::vector<Device::KernelHandle> surplus;
  const std::lock_guard lock(mutex);
  Device::KernelHandle kept = loaded->add(device.name() + key, function);
  surplus = loaded->remove_surplus();
  return kept;
}

void launch_groups(Device& device, PiraguaKernel* function, std::int64_t groups, int group_size,
                   std::span<const PiraguaArgument> arguments) {
  const auto count = static_cast<std::uint64_t>(groups);
  require(count <= std::min<std::uint64_t>(device.info().max_groups[0], INT32_MAX),
          "{} groups of threads are more than {} can launch", groups, device.name());
  const auto size = static_cast<std::uint32_t>(group_size);
  device.launch(function,
                {{count, 1, 1}, {size, 1, 1}, static_cast<std::uint32_t>(arguments.size()), arguments.data()});
}

}  // namespace piragua::gpu
