#pragma once

#include <cstdint>
#include <map>
#include <set>

namespace piragua {

/// Large blocks, cut from mappings of the system's and joined again when freed, so that memory which served one size
/// serves any other. The caller holds the allocator's lock.
class Heap {
 public:
  /// Null if no free stretch is long enough.
  char* take(std::int64_t bytes);
  /// Maps a stretch of at least `bytes`; false if the system refuses.
  bool grow(std::int64_t bytes);
  /// Returns the block's size.
  std::int64_t give_back(char* block);
  /// Unmaps every mapping that is wholly free.
  void trim();

 private:
  struct Block {
    std::int64_t bytes = 0;
    bool is_free = true, starts_mapping = false;
  };
  using Blocks = std::map<char*, Block>;

  /// Whether the block after this one is a part of the same mapping.
  bool has_next(Blocks::iterator block) const;

  Blocks blocks_;
  std::set<std::pair<std::int64_t, char*>> free_by_size_;
};

}  // namespace piragua
