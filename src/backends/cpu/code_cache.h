#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

namespace piragua::cpu {

/// Compiled code in memory, by key. Code that somebody holds always stays. The rest is kept in case it is wanted again,
/// and past a limit the longest unused goes. The caller guards it with a lock.
template <class Code>
class CodeCache {
 public:
  using Handle = std::shared_ptr<Code>;

  explicit CodeCache(std::size_t most_idle) : most_idle_(most_idle), next_sweep_(most_idle) {}

  /// Null if it is not there.
  Handle find(const std::string& key) {
    const auto found = entries_.find(key);
    if (found == entries_.end()) return nullptr;
    found->second.last_use = ++uses_;
    return found->second.code;
  }

  /// What is already there under the key stays, and is returned.
  Handle add(const std::string& key, const Handle& code) {
    return entries_.try_emplace(key, Entry{code, ++uses_}).first->second.code;
  }

  /// To be called after adding. The caller lets go of the result, with or without its lock, as that code requires.
  std::vector<Handle> remove_surplus() {
    if (entries_.size() < next_sweep_) return {};
    std::vector<typename Entries::iterator> idle;
    for (auto entry = entries_.begin(); entry != entries_.end(); ++entry) {
      // A first holder is only made under the lock, so this one cannot gain one meanwhile.
      if (entry->second.code.use_count() == 1) idle.push_back(entry);
    }
    std::ranges::sort(idle, std::greater(), [](const auto& entry) { return entry->second.last_use; });
    std::vector<Handle> surplus;
    for (std::size_t i = most_idle_ / 2; i < idle.size(); ++i) {
      surplus.push_back(std::move(idle[i]->second.code));
      entries_.erase(idle[i]);
    }
    next_sweep_ = entries_.size() + most_idle_ / 2;
    return surplus;
  }

 private:
  struct Entry {
    Handle code;
    std::uint64_t last_use = 0;
  };
  using Entries = std::unordered_map<std::string, Entry>;

  Entries entries_;
  std::size_t most_idle_, next_sweep_;
  std::uint64_t uses_ = 0;
};

}  // namespace piragua::cpu
