#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace piragua::cpu {

// Object files, in `PIRAGUA_CACHE_DIR` or else `piragua` in the user's cache folder. The cache only saves time: a
// folder that cannot be used, or that others can write to, and an entry that is damaged, are passed over. Past
// `PIRAGUA_CACHE_MB`, the entries that were unused the longest are deleted.

/// A file name for the code of `description`, as this very build of Piragua generates it.
std::string cache_key(std::string_view description);

std::optional<std::string> read_cached_object(const std::string& key);
void write_cached_object(const std::string& key, std::string_view object);

}  // namespace piragua::cpu
