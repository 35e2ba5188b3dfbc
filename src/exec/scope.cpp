#include "exec/scope.h"

#include <algorithm>

#include "base/fork_safe_mutex.h"

namespace piragua {

std::optional<Array> Scope::find(const std::string& name) const {
  const std::lock_guard lock(shared_lock(SharedLock::kScopes));
  const auto found = entries_.find(name);
  return found != entries_.end() ? std::optional(found->second) : std::nullopt;
}

void Scope::set(const std::string& name, Array value) {
  const std::lock_guard lock(shared_lock(SharedLock::kScopes));
  entries_.insert_or_assign(name, std::move(value));
}

void Scope::erase(const std::string& name) {
  const std::lock_guard lock(shared_lock(SharedLock::kScopes));
  entries_.erase(name);
}

std::vector<std::string> Scope::names() const {
  const std::lock_guard lock(shared_lock(SharedLock::kScopes));
  std::vector<std::string> all;
  all.reserve(entries_.size());
  for (const auto& [name, value] : entries_) all.push_back(name);
  std::sort(all.begin(), all.end());
  return all;
}

}  // namespace piragua
