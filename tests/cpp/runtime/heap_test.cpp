#include "runtime/heap.h"

#include <map>

#include "support.h"

namespace piragua {
namespace {

constexpr std::int64_t kMapping = 2 << 20, kPiece = kMapping / 64;

TEST(Heap, BlocksNeverOverlapAndJoinAgainWhenFreed) {
  for (int seed = 0; seed < 50; ++seed) {
    Dice dice(seed);
    Heap heap;
    ASSERT_TRUE(heap.grow(kMapping));
    std::map<char*, std::int64_t> taken;
    for (int turn = 0; turn < 200; ++turn) {
      const std::int64_t bytes = dice.between(1, 12) * kPiece;
      if (char* block = dice.between(0, 2) > 0 ? heap.take(bytes) : nullptr) {
        for (const auto& [other, size] : taken) ASSERT_TRUE(block + bytes <= other || other + size <= block) << seed;
        taken[block] = bytes;
      } else if (!taken.empty()) {
        const auto freed = std::next(taken.begin(), dice.between(0, static_cast<int>(taken.size()) - 1));
        ASSERT_EQ(heap.give_back(freed->first), freed->second);
        taken.erase(freed);
      }
    }
    for (const auto& [block, bytes] : taken) heap.give_back(block);
    char* whole = heap.take(kMapping);
    ASSERT_NE(whole, nullptr) << seed;
    heap.give_back(whole);
    heap.trim();
  }
}

TEST(Heap, TrimmingKeepsOnlyMappingsThatAreInUse) {
  Heap heap;
  ASSERT_TRUE(heap.grow(kMapping) && heap.grow(kMapping));
  EXPECT_EQ(heap.take(2 * kMapping), nullptr);
  char* block = heap.take(kPiece);
  heap.trim();
  block[kPiece - 1] = 1;
  EXPECT_EQ(heap.take(kMapping), nullptr);
  heap.give_back(block);
  heap.trim();
  EXPECT_EQ(heap.take(kPiece), nullptr);
}

}  // namespace
}  // namespace piragua
