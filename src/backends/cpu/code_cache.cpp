#include "backends/cpu/code_cache.h"

#include <algorithm>

namespace piragua::cpu {

std::shared_ptr<const CodeCache::Code> CodeCache::find(const std::string& key) {
  const auto found = entries_.find(key);
  if (found == entries_.end()) return nullptr;
  found->second.last_use = ++uses_;
  return found->second.code;
}

std::shared_ptr<const CodeCache::Code> CodeCache::add(const std::string& key, Code code) {
  if (entries_.size() >= next_sweep_) sweep();
  return (entries_[key] = {std::make_shared<const Code>(std::move(code)), ++uses_}).code;
}

void CodeCache::sweep() {
  std::vector<decltype(entries_)::iterator> idle;
  for (auto entry = entries_.begin(); entry != entries_.end(); ++entry) {
    // Handles are only made under the lock, so this one cannot gain a holder meanwhile.
    if (entry->second.code.use_count() == 1) idle.push_back(entry);
  }
  std::ranges::sort(idle, std::greater(), [](const auto& entry) { return entry->second.last_use; });
  for (std::size_t i = most_idle_ / 2; i < idle.size(); ++i) entries_.erase(idle[i]);
  next_sweep_ = entries_.size() + most_idle_ / 2;
}

}  // namespace piragua::cpu
