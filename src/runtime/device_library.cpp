#include "runtime/device_library.h"

#include <dirent.h>
#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstdlib>
#include <cstring>
#include <stdexcept>

namespace piragua {
namespace {

constexpr std::string_view kPluginPrefix = "libpiragua_device_", kPluginSuffix = ".so";

bool is_type_name(std::string_view type) {
  return !type.empty() && std::all_of(type.begin(), type.end(), [](char letter) {
    return letter == '_' || (letter >= '0' && letter <= '9') || (letter >= 'a' && letter <= 'z') ||
           (letter >= 'A' && letter <= 'Z');
  });
}

std::string find_own_folder() {
  Dl_info symbol;
  link_map* module = nullptr;
  if (!dladdr1(kPluginPrefix.data(), &symbol, reinterpret_cast<void**>(&module), RTLD_DL_LINKMAP)) return {};
  // The main program has no name in the map.
  const bool is_program = module->l_name[0] == '\0';
  std::string path = is_program ? "/proc/self/exe" : module->l_name;
  char resolved[PATH_MAX];
  if (path.front() != '/' || is_program) path = realpath(path.c_str(), resolved) ? resolved : "";
  return path.substr(0, path.rfind('/'));
}

// Found when this code is loaded, since the working folder may change afterwards.
const std::string& own_folder = *new std::string(find_own_folder());

std::vector<std::string> plugin_folders() {
  std::vector<std::string> folders;
  const char* variable = std::getenv("PIRAGUA_PLUGIN_PATH");
  for (std::string_view rest = variable ? variable : ""; !rest.empty();) {
    const std::size_t length = std::min(rest.find(':'), rest.size());
    // An empty entry does not stand for the working folder, where anyone's code might lie.
    if (length > 0) folders.emplace_back(rest.substr(0, length));
    rest.remove_prefix(std::min(length + 1, rest.size()));
  }
  if (!own_folder.empty()) folders.push_back(own_folder);
  return folders;
}

std::string missing_entries(const PiraguaDevicePlugin& table) {
  std::string missing;
  const auto need = [&](bool is_there, const char* name) {
    if (!is_there) missing.append(missing.empty() ? "" : ", ").append(name);
  };
#define NEED(entry) need(table.entry != nullptr, #entry)
  NEED(last_error), NEED(device_count), NEED(open), NEED(close), NEED(allocate), NEED(free);
  NEED(copy_to_device), NEED(copy_to_host), NEED(copy_on_device), NEED(fill);
  NEED(stream_create), NEED(stream_destroy), NEED(stream_synchronize), NEED(stream_wait);
  NEED(event_create), NEED(event_destroy), NEED(event_record), NEED(event_query), NEED(event_synchronize);
  NEED(event_elapsed), NEED(compile), NEED(kernel_destroy), NEED(launch);
  if (table.capture_begin || table.capture_end || table.graph_replay || table.graph_destroy) {
    NEED(capture_begin), NEED(capture_end), NEED(graph_replay), NEED(graph_destroy);
  }
  if (table.communicator_id || table.communicator_create || table.communicator_destroy || table.collective) {
    NEED(communicator_id), NEED(communicator_create), NEED(communicator_destroy), NEED(collective);
  }
#undef NEED
  return missing;
}

}  // namespace

std::vector<std::string> plugin_types() {
  std::vector<std::string> types;
  for (const std::string& folder : plugin_folders()) {
    DIR* listing = opendir(folder.c_str());
    if (!listing) continue;
    while (const dirent* entry = readdir(listing)) {
      std::string_view name = entry->d_name;
      if (!name.starts_with(kPluginPrefix) || !name.ends_with(kPluginSuffix)) continue;
      name.remove_prefix(kPluginPrefix.size());
      name.remove_suffix(kPluginSuffix.size());
      if (is_type_name(name)) types.emplace_back(name);
    }
    closedir(listing);
  }
  std::sort(types.begin(), types.end());
  types.erase(std::unique(types.begin(), types.end()), types.end());
  return types;
}

std::string find_plugin(std::string_view type) {
  if (!is_type_name(type)) throw std::runtime_error("a device type is made of letters, digits and underscores");
  const std::string file = std::string(kPluginPrefix).append(type).append(kPluginSuffix);
  std::string searched, others;
  for (const std::string& folder : plugin_folders()) {
    std::string path = std::string(folder).append("/").append(file);
    if (access(path.c_str(), F_OK) == 0) return path;
    searched.append(searched.empty() ? "" : " or ").append(folder);
  }
  for (const std::string& other : plugin_types()) others.append(others.empty() ? "" : ", ").append(other);
  throw std::runtime_error(
      "its plug-in, " + file + ", is not in " + searched +
      "; PIRAGUA_PLUGIN_PATH names more folders to search. Installed plug-ins: " + (others.empty() ? "none" : others));
}

PiraguaDevicePlugin read_plugin(const std::string& path) {
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!library) throw std::runtime_error(std::string("the plug-in cannot be loaded: ") + dlerror());
  const auto entry = reinterpret_cast<decltype(&piragua_device_plugin)>(dlsym(library, "piragua_device_plugin"));
  if (!entry) throw std::runtime_error(path + " is not a plug-in: it does not export piragua_device_plugin");
  const PiraguaDevicePlugin* given = entry();
  if (!given) throw std::runtime_error(path + " gives no table");
  if (given->version != PIRAGUA_DEVICE_VERSION) {
    throw std::runtime_error(path + " was built for version " + std::to_string(given->version) +
                             " of the device interface, and this Piragua has version " +
                             std::to_string(PIRAGUA_DEVICE_VERSION) + "; build it again with our device_plugin.h");
  }
  PiraguaDevicePlugin table{};
  std::memcpy(&table, given, std::min<std::size_t>(given->size - given->size % sizeof(void*), sizeof table));
  if (const std::string missing = missing_entries(table); !missing.empty()) {
    throw std::runtime_error(path + " lacks required entries: " + missing);
  }
  if (table.dialect != PIRAGUA_DIALECT_OPENCL && table.dialect != PIRAGUA_DIALECT_CUDA) {
    throw std::runtime_error(path + " asks for a source dialect that Piragua does not write");
  }
  return table;
}

}  // namespace piragua
