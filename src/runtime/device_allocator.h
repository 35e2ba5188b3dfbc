#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <tuple>
#include <vector>

namespace piragua {

/// The books of a device's caching allocator. It divides the segments that it is given by best fit, and joins free
/// neighbours again. Small blocks have segments of their own, so that they never pin a large one. It never calls the
/// device, and has no lock.
class DeviceAllocator {
 public:
  using Address = std::uint64_t;

  /// What a request takes: a multiple of the alignment, and never 0.
  static std::int64_t block_bytes(std::int64_t bytes);
  /// The segment to ask the device for when `take` fails. Any of at least `block_bytes` will do.
  static std::int64_t segment_bytes(std::int64_t bytes);

  /// 0 if no free block fits. As a last resort, a block may come from segments of the other kind.
  Address take(std::int64_t bytes, bool is_last_resort = false);
  /// Adds a segment, and takes `bytes` from its start.
  void take_new(Address segment, std::int64_t segment_size, std::int64_t bytes);
  void give_back(Address block);
  /// Forgets the segments that are wholly free, and returns them.
  std::vector<Address> remove_idle_segments();

  std::int64_t allocated() const { return allocated_; }
  std::int64_t reserved() const { return reserved_; }

 private:
  struct Block {
    Address segment;
    std::int64_t bytes;
    bool is_large, is_free;
  };
  using Blocks = std::map<Address, Block>;
  using FreeKey = std::tuple<bool, std::int64_t, Address>;

  static FreeKey key_of(Blocks::iterator block) { return {block->second.is_large, block->second.bytes, block->first}; }
  void use(Blocks::iterator block, std::int64_t bytes);
  bool is_free_beside(Blocks::iterator other, Blocks::iterator block) const;

  Blocks blocks_;
  std::set<FreeKey> free_;
  std::int64_t allocated_ = 0, reserved_ = 0;
};

}  // namespace piragua
