#include <gtest/gtest.h>

#include <atomic>
#include <new>

#include "runtime/thread_pool.h"

namespace piragua {
namespace {

TEST(ThreadPoolFailure, ReachesTheCallerAndLeavesThePoolWorking) {
  const int usual = thread_count();
  set_thread_count(3);
  for (const int culprit : {0, 2}) {
    std::atomic<int> finished = 0;
    const auto work = [&](int part, int /*parts*/) {
      if (part == culprit) throw std::bad_alloc();
      ++finished;
    };
    EXPECT_THROW(run_in_parts(3, work), std::bad_alloc);
    EXPECT_EQ(finished, 2);
  }
  std::atomic<int> finished = 0;
  run_in_parts(3, [&](int /*part*/, int /*parts*/) { ++finished; });
  EXPECT_EQ(finished, 3);
  set_thread_count(usual);
}

}  // namespace
}  // namespace piragua
