#include "backends/gpu/functions.h"

#include <map>
#include <mutex>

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

PiraguaKernel* function_on(Device& device, const std::string& source) {
  // Never destroyed: a driver may be gone by the time that statics are.
  static auto* const loaded = new std::map<std::pair<const Device*, std::string>, Device::KernelHandle>;
  static std::mutex mutex;
  const std::string key = cpu::cache_key(device.type() + device.info().compiler + source);
  {
    const std::lock_guard lock(mutex);
    if (const auto found = loaded->find({&device, key}); found != loaded->end()) return found->second.get();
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
  const std::lock_guard lock(mutex);
  return loaded->try_emplace({&device, key}, function).first->second.get();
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
