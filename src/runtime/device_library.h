#pragma once

// Finding and reading a plug-in's shared library. The conformance program shares this, so it needs nothing else of
// ours.

#include <piragua/device_plugin.h>

#include <string>
#include <string_view>
#include <vector>

namespace piragua {

/// The types that have a library in a folder of PIRAGUA_PLUGIN_PATH or beside this code's own file, in order of name.
std::vector<std::string> plugin_types();

/// The first library for that type in those folders. Throws std::runtime_error, naming them, if there is none.
std::string find_plugin(std::string_view type);

/// Loads the library for good, and copies its table, with null for the entries that it is too old to have.
/// Throws std::runtime_error if it is not a plug-in of our version with every required entry.
PiraguaDevicePlugin read_plugin(const std::string& path);

}  // namespace piragua
