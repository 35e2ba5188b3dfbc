#include "runtime/device_allocator.h"

#include <piragua/device_plugin.h>

#include <algorithm>

#include "base/error.h"

namespace piragua {
namespace {

constexpr std::int64_t kSegmentStep = std::int64_t{2} << 20;

bool is_large_block(std::int64_t bytes) { return bytes > kSegmentStep / 2; }
std::int64_t next_multiple(std::int64_t bytes, std::int64_t step) {
  return (std::max<std::int64_t>(bytes, 1) + step - 1) / step * step;
}

}  // namespace

std::int64_t DeviceAllocator::block_bytes(std::int64_t bytes) { return next_multiple(bytes, PIRAGUA_DEVICE_ALIGNMENT); }
std::int64_t DeviceAllocator::segment_bytes(std::int64_t bytes) { return next_multiple(bytes, kSegmentStep); }

DeviceAllocator::Address DeviceAllocator::take(std::int64_t bytes, bool is_last_resort) {
  bytes = block_bytes(bytes);
  for (const bool is_large : {is_large_block(bytes), !is_large_block(bytes)}) {
    if (const auto fit = free_.lower_bound({is_large, bytes, 0}); fit != free_.end() && std::get<0>(*fit) == is_large) {
      const Address address = std::get<2>(*fit);
      free_.erase(fit);
      use(blocks_.find(address), bytes);
      return address;
    }
    if (!is_last_resort) break;
  }
  return 0;
}

void DeviceAllocator::take_new(Address segment, std::int64_t segment_size, std::int64_t bytes) {
  reserved_ += segment_size;
  use(blocks_.emplace(segment, Block{segment, segment_size, is_large_block(bytes), true}).first, block_bytes(bytes));
}

void DeviceAllocator::use(Blocks::iterator block, std::int64_t bytes) {
  if (Block rest = block->second; rest.bytes > bytes) {
    rest.bytes -= bytes;
    free_.insert(key_of(blocks_.emplace_hint(std::next(block), block->first + bytes, rest)));
  }
  block->second.bytes = bytes;
  block->second.is_free = false;
  allocated_ += bytes;
}

bool DeviceAllocator::is_free_beside(Blocks::iterator other, Blocks::iterator block) const {
  return other != blocks_.end() && other->second.is_free && other->second.segment == block->second.segment;
}

void DeviceAllocator::give_back(Address address) {
  auto block = blocks_.find(address);
  ensure(block != blocks_.end() && !block->second.is_free, "device memory was released that is not in use");
  allocated_ -= block->second.bytes;
  block->second.is_free = true;
  if (const auto after = std::next(block); is_free_beside(after, block)) {
    free_.erase(key_of(after));
    block->second.bytes += after->second.bytes;
    blocks_.erase(after);
  }
  if (block != blocks_.begin() && is_free_beside(std::prev(block), block)) {
    const auto before = std::prev(block);
    free_.erase(key_of(before));
    before->second.bytes += block->second.bytes;
    blocks_.erase(block);
    block = before;
  }
  free_.insert(key_of(block));
}

std::vector<DeviceAllocator::Address> DeviceAllocator::remove_idle_segments() {
  std::vector<Address> idle;
  for (auto block = blocks_.begin(), after = block; block != blocks_.end(); block = after) {
    after = std::next(block);
    const bool is_last = after == blocks_.end() || after->second.segment != block->second.segment;
    if (!block->second.is_free || block->first != block->second.segment || !is_last) continue;
    idle.push_back(block->first);
    reserved_ -= block->second.bytes;
    free_.erase(key_of(block));
    blocks_.erase(block);
  }
  return idle;
}

}  // namespace piragua
