#include "runtime/heap.h"

#include <sys/mman.h>

#include <iterator>

namespace piragua {

char* Heap::take(std::int64_t bytes) {
  const auto tightest = free_by_size_.lower_bound({bytes, nullptr});
  if (tightest == free_by_size_.end()) return nullptr;
  const auto [available, start] = *tightest;
  free_by_size_.erase(tightest);
  Block& block = blocks_[start];
  block.bytes = bytes;
  block.is_free = false;
  if (available > bytes) {
    blocks_[start + bytes] = {available - bytes};
    free_by_size_.emplace(available - bytes, start + bytes);
  }
  return start;
}

bool Heap::grow(std::int64_t bytes) {
  constexpr std::int64_t kHugePage = 2 << 20;
  bytes = (bytes + kHugePage - 1) / kHugePage * kHugePage;
  void* mapping = mmap(nullptr, bytes + kHugePage, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) return false;
  // Only aligned memory gets huge pages.
  const auto skipped = static_cast<std::int64_t>(-reinterpret_cast<std::uintptr_t>(mapping) % kHugePage);
  char* start = static_cast<char*>(mapping) + skipped;
  if (skipped > 0) munmap(mapping, skipped);
  munmap(start + bytes, kHugePage - skipped);
  madvise(start, bytes, MADV_HUGEPAGE);
  blocks_[start] = {bytes, true, true};
  free_by_size_.emplace(bytes, start);
  return true;
}

bool Heap::has_next(Blocks::iterator block) const { return ++block != blocks_.end() && !block->second.starts_mapping; }

std::int64_t Heap::give_back(char* start) {
  auto block = blocks_.find(start);
  const std::int64_t bytes = block->second.bytes;
  block->second.is_free = true;
  if (!block->second.starts_mapping && std::prev(block)->second.is_free) {
    --block;
    free_by_size_.erase({block->second.bytes, block->first});
  }
  while (has_next(block) && std::next(block)->second.is_free) {
    const auto next = std::next(block);
    free_by_size_.erase({next->second.bytes, next->first});
    block->second.bytes += next->second.bytes;
    blocks_.erase(next);
  }
  free_by_size_.emplace(block->second.bytes, block->first);
  return bytes;
}

void Heap::trim() {
  std::erase_if(free_by_size_, [&](const auto& stretch) {
    const auto block = blocks_.find(stretch.second);
    if (!block->second.starts_mapping || has_next(block)) return false;
    munmap(block->first, block->second.bytes);
    blocks_.erase(block);
    return true;
  });
}

}  // namespace piragua
