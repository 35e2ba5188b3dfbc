#include "base/location.h"

#include <set>

#include "base/fork_safe_mutex.h"

namespace piragua {

Location::Location(std::string_view file, int line) : line_(line) {
  static auto* const names = new std::set<std::string, std::less<>>;
  const std::lock_guard lock(shared_lock(SharedLock::kFileNames));
  const auto found = names->find(file);
  file_ = found != names->end() ? &*found : &*names->emplace(file).first;
}

}  // namespace piragua
