#include "backends/cpu/code_cache.h"

#include "support.h"

namespace piragua::cpu {
namespace {

TEST(CodeCache, DropsTheLongestUnusedAndNeverWhatIsHeld) {
  CodeCache<std::shared_ptr<int>> cache(8);
  const auto object = std::make_shared<int>();
  const auto copy = [&] { return std::make_shared<std::shared_ptr<int>>(object); };
  const auto held = cache.add("held", copy());
  cache.add("popular", copy());
  for (int i = 0; i < 100; ++i) {
    cache.add(std::to_string(i), copy());
    cache.remove_surplus();
    ASSERT_TRUE(cache.find("popular")) << i;
    // One is this test's own, and one is held.
    ASSERT_LE(object.use_count(), 8 + 2) << i;
  }
  EXPECT_EQ(cache.find("held"), held);
  EXPECT_EQ(cache.add("held", copy()), held);
  EXPECT_TRUE(cache.find("99"));
  EXPECT_FALSE(cache.find("0"));
}

}  // namespace
}  // namespace piragua::cpu
