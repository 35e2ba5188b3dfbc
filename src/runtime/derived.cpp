// What a buffer remembers of the forms that kernels have derived from it.
#include <algorithm>
#include <memory>
#include <vector>

#include "base/fork_safe_mutex.h"
#include "runtime/buffer.h"

namespace piragua {

struct Buffer::Derived {
  struct Entry {
    std::vector<std::int64_t> key;
    Buffer contents;
  };
  std::vector<Entry> entries;

  Entry* find(std::span<const std::int64_t> key) {
    const auto found =
        std::ranges::find_if(entries, [&](const Entry& each) { return std::ranges::equal(each.key, key); });
    return found == entries.end() ? nullptr : &*found;
  }
};

Buffer Buffer::derived(std::span<const std::int64_t> key, std::int64_t bytes,
                       const std::function<void(char*)>& fill) const {
  // This bounds what a buffer keeps when it is read through ever new views.
  constexpr std::size_t kMostEntries = 8;
  std::unique_lock lock(shared_lock(SharedLock::kAllocator));
  if (is_borrowed() || header_->is_exposed) return {};
  if (!header_->derived) header_->derived = new Derived;
  Derived* known = header_->derived;
  const Derived::Entry* entry = known->find(key);
  if (!entry) {
    if (known->entries.size() == kMostEntries) known->entries.erase(known->entries.begin());
    known->entries.push_back({{key.begin(), key.end()}, {}});
    return {};
  }
  if (entry->contents) return entry->contents;

  lock.unlock();
  Buffer contents(bytes);
  fill(contents.data());
  lock.lock();
  known = header_->derived;
  if (Derived::Entry* waiting = known ? known->find(key) : nullptr) waiting->contents = contents;
  return contents;
}

void Buffer::expose() const {
  const std::lock_guard lock(shared_lock(SharedLock::kAllocator));
  header_->is_exposed = true;
  forget_derived(header_);
}

void Buffer::forget_derived(Header* header) {
  const std::lock_guard lock(shared_lock(SharedLock::kAllocator));
  delete header->derived.exchange(nullptr);
}

}  // namespace piragua
