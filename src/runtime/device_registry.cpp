#include "runtime/device_registry.h"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <mutex>
#include <new>

#include "base/error.h"
#include "runtime/device.h"
#include "runtime/device_library.h"
#include "runtime/float_mode.h"

namespace piragua {
namespace {

struct LoadedPlugin {
  std::string type;
  PiraguaDevicePlugin table;
  int generation;
  LoadedPlugin* next;
  /// One for each device that it found, null until that is opened.
  std::vector<Device*> devices;
  std::string why_none;
};

// The lock is not held across a fork, since a driver may fork while we call it. So the list is whole at every moment,
// and a child reads only the fields that were set before a plug-in joined it.
std::mutex registry_lock;
std::atomic<LoadedPlugin*> loaded_plugins{nullptr};
std::atomic<int> forks{0};
[[maybe_unused]] const int kForkHandler = pthread_atfork(nullptr, nullptr, [] {
  ++forks;
  new (&registry_lock) std::mutex;
});

/// Null, with the reason, if the type has no device that this process can use.
LoadedPlugin* usable_plugin(std::string_view type, std::string& reason) {
  LoadedPlugin* plugin = loaded_plugins;
  while (plugin && plugin->type != type) plugin = plugin->next;
  if (!plugin) {
    const StandardFloatMode standard;
    try {
      plugin = new LoadedPlugin{std::string(type), read_plugin(find_plugin(type)), forks, loaded_plugins};
    } catch (const std::runtime_error& error) {
      reason = error.what();
      return nullptr;
    }
    loaded_plugins = plugin;
    std::int32_t count = 0;
    if (plugin->table.device_count(&count) == PIRAGUA_OK) {
      plugin->devices.resize(std::max(count, 0));
      plugin->why_none = "its plug-in found no device";
    } else {
      const char* text = plugin->table.last_error();
      plugin->why_none = text ? text : "its driver did not start";
    }
  }
  if (plugin->generation == forks && !plugin->devices.empty()) return plugin;
  reason = plugin->generation == forks ? plugin->why_none : kForkedReason;
  return nullptr;
}

}  // namespace

int fork_generation() { return forks.load(std::memory_order_relaxed); }

Device& Device::get(std::string_view type, int index) {
  const std::lock_guard lock(registry_lock);
  std::string reason;
  LoadedPlugin* plugin = usable_plugin(type, reason);
  if (!plugin) fail(ErrorKind::kValue, "the device {} cannot be used: {}", name_of_place(type, index), reason);
  const int count = static_cast<int>(plugin->devices.size());
  if (index < 0 || index >= count) {
    fail(ErrorKind::kValue, "there is no device {}: this machine has {} of that type, numbered from 0",
         name_of_place(type, index), count);
  }
  Device*& device = plugin->devices[index];
  if (!device) device = new Device(plugin->table, type, index);
  return *device;
}

int Device::count(std::string_view type) {
  const std::lock_guard lock(registry_lock);
  std::string reason;
  const LoadedPlugin* plugin = usable_plugin(type, reason);
  return plugin ? static_cast<int>(plugin->devices.size()) : 0;
}

std::vector<std::string> Device::installed_types() { return plugin_types(); }

std::vector<Device*> Device::opened() {
  const std::lock_guard lock(registry_lock);
  std::vector<Device*> devices;
  for (const LoadedPlugin* plugin = loaded_plugins; plugin; plugin = plugin->next) {
    if (plugin->generation != forks) continue;
    for (Device* device : plugin->devices) {
      if (device) devices.push_back(device);
    }
  }
  return devices;
}

std::string Device::name_of_place(std::string_view type, int index) {
  return fmt::format("{}:{}", type == "cuda" ? "gpu" : type, index);
}

}  // namespace piragua
