#include <atomic>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <thread>

#include "exec/arena.h"
#include "runtime/buffer.h"
#include "runtime/cgroup.h"
#include "runtime/container.h"
#include "runtime/counters.h"
#include "runtime/thread_pool.h"
#include "support.h"

namespace piragua {
namespace {

Slot temporary(int first_step, int last_step) { return {.first_step = first_step, .last_step = last_step}; }

TEST(Arena, SlotsThatAreLiveTogetherNeverOverlap) {
  for (int seed = 0; seed < 200; ++seed) {
    Dice dice(seed);
    std::vector<Slot> slots;
    Ints bytes, offsets;
    for (int count = dice.between(1, 40); count > 0; --count) {
      const int first = dice.between(0, 20);
      slots.push_back(temporary(first, first + dice.between(0, 6)));
      bytes.push_back(dice.between(0, 1) == 0 ? dice.between(0, 4) * std::int64_t{64} : dice.between(1, 2000));
    }
    const std::int64_t total = assign_offsets(slots, bytes, offsets);
    for (std::size_t a = 0; a < slots.size(); ++a) {
      ASSERT_TRUE(offsets[a] >= 0 && offsets[a] % kBufferAlignment == 0 && offsets[a] + bytes[a] <= total) << seed;
      for (std::size_t b = 0; b < a; ++b) {
        const bool meet = slots[a].first_step <= slots[b].last_step && slots[b].first_step <= slots[a].last_step;
        const bool overlap = offsets[a] < offsets[b] + bytes[b] && offsets[b] < offsets[a] + bytes[a];
        ASSERT_FALSE(meet && overlap) << "seed " << seed << ", slots " << a << " and " << b;
      }
    }
  }
}

TEST(Arena, AChainNeedsRoomForTwoLinks) {
  std::vector<Slot> slots(10);
  for (int step = 0; step < 10; ++step) slots[step] = temporary(step, step + 1);
  Ints offsets;
  EXPECT_EQ(assign_offsets(slots, Ints(10, 1000), offsets), 2 * 1024);
}

TEST(Arena, HoldsOnlyUsedTemporariesOfKnownSize) {
  std::vector<Slot> slots{temporary(0, 1), temporary(0, 1), temporary(-1, -1), temporary(0, 1)};
  slots[0].kind = Slot::Kind::kOutput;
  slots[1].is_container = true;
  Ints offsets;
  EXPECT_EQ(assign_offsets(slots, {8, 8, 8, -1}, offsets), 0);
  EXPECT_EQ(offsets, Ints(4, -1));
}

/// From the bottom to the top.
Container pushed(Container stack, const std::string& entry) {
  std::copy(entry.begin(), entry.end(), stack.push(std::ssize(entry)));
  return stack;
}

bool holds(Container stack, const std::vector<std::string>& entries) {
  return std::all_of(entries.rbegin(), entries.rend(),
                     [&](const std::string& entry) {
                       const char* saved = stack.pop(std::ssize(entry));
                       return entry.empty() || (saved && entry == std::string_view(saved, entry.size()));
                     }) &&
         stack.pop(1) == nullptr;
}

TEST(Stack, EveryVersionStaysWhole) {
  Dice dice(0);
  std::vector<Container> versions(1);
  std::vector<std::vector<std::string>> models(1);
  for (int step = 0; step < 500; ++step) {
    const int from = dice.between(std::max(0, step - 3), step);
    std::vector<std::string> model = models[from];
    Container next = versions[from];
    if (dice.between(0, 2) == 0 && !model.empty()) {
      next.pop(std::ssize(model.back()));
      model.pop_back();
    } else {
      model.emplace_back(dice.between(0, 200), static_cast<char>('a' + step % 26));
      next = pushed(std::move(next), model.back());
    }
    versions.push_back(std::move(next));
    models.push_back(std::move(model));
  }
  for (std::size_t i = 0; i < versions.size(); ++i) ASSERT_TRUE(holds(versions[i], models[i])) << i;
}

TEST(Stack, HoldsStacksAndFreesThem) {
  const std::int64_t before = counters.bytes_in_use;
  {
    const Container one = pushed({}, "a"), two = pushed(one, "b");
    Container outer;
    outer.push(one);
    outer.push(two);
    EXPECT_GT(outer.stack_bytes(), one.stack_bytes() + two.stack_bytes());
    Container branch = outer;
    branch.pop_container();
    branch.push(Container());
    EXPECT_TRUE(holds(outer.pop_container(), {"a", "b"}));
    EXPECT_TRUE(holds(branch.pop_container(), {}));
    EXPECT_TRUE(holds(branch.pop_container(), {"a"}));
  }
  EXPECT_EQ(counters.bytes_in_use, before);
}

TEST(Stack, SumsLineUpAtTheTop) {
  const auto stack_of = [](int count, double scale) {
    Container stack;
    for (int i = 0; i < count; ++i) Scalar(scale * i).store(DType::kFloat64, stack.push(8));
    return stack;
  };
  Container sum = Container::sum(stack_of(3, 1000), stack_of(500, 1), DType::kFloat64, 1);
  for (const double expected : {2499, 1498, 497, 496})
    EXPECT_EQ(Scalar::load(DType::kFloat64, sum.pop(8)).real(), expected);
}

TEST(TensorArray, ACopyKeepsItsElements) {
  const double half = 0.5;
  const auto add_half = [&](Container& array, std::int64_t index) {
    array.add_to(index, DType::kFloat64, {}, reinterpret_cast<const char*>(&half));
  };
  Container array;
  for (std::int64_t index = 0; index < 100; ++index) add_half(array, index << 20);
  const Container copy = array;
  add_half(array, 0);
  array.erase(1 << 20);
  EXPECT_EQ(Scalar::load(DType::kFloat64, array.find(0)->data()).real(), 1);
  EXPECT_EQ(Scalar::load(DType::kFloat64, copy.find(0)->data()).real(), 0.5);
  EXPECT_TRUE(!array.find(1 << 20) && copy.find(1 << 20) && !copy.find(1));
  EXPECT_EQ(copy.length(), (99 << 20) + 1);
}

class Cgroup : public testing::Test {
 protected:
  void SetUp() override {
    std::string pattern = testing::TempDir() + "piragua-cgroup-XXXXXX";
    ASSERT_NE(mkdtemp(pattern.data()), nullptr);
    root_ = pattern;
  }
  void TearDown() override { std::filesystem::remove_all(root_); }

  void write(const std::string& name, const std::string& text) const {
    std::filesystem::create_directories((root_ / name).parent_path());
    std::ofstream(root_ / name) << text << '\n';
  }
  int limit() const { return cgroup_cpu_limit(root_ / "membership", root_); }
  std::int64_t memory_limit() const { return cgroup_memory_limit(root_ / "membership", root_); }

 private:
  std::filesystem::path root_;
};

TEST_F(Cgroup, Version2TakesTheTightestAncestorAndRoundsUp) {
  write("membership", "0::/outer/inner");
  write("outer/inner/cpu.max", "max 100000");
  EXPECT_EQ(limit(), 0);
  write("outer/inner/cpu.max", "450000 100000");
  EXPECT_EQ(limit(), 5);
  write("outer/cpu.max", "200000 100000");
  write("sibling/cpu.max", "100000 100000");
  EXPECT_EQ(limit(), 2);
}

TEST_F(Cgroup, Version1ReadsOnlyTheCpuController) {
  write("membership", "5:cpuset:/job\n4:cpu,cpuacct:/job");
  write("cpuset/job/cpu.max", "100000 100000");
  write("cpu,cpuacct/job/cpu.cfs_period_us", "100000");
  write("cpu,cpuacct/job/cpu.cfs_quota_us", "-1");
  EXPECT_EQ(limit(), 0);
  write("cpu,cpuacct/job/cpu.cfs_quota_us", "250000");
  EXPECT_EQ(limit(), 3);
}

TEST_F(Cgroup, AContainerSeesItsQuotaAtTheMount) {
  write("membership", "0::/a/path/of/the/host");
  write("cpu.max", "50000 100000");
  EXPECT_EQ(limit(), 1);
}

TEST_F(Cgroup, MemoryIsLimitedBelowTheMountAsInABatchJob) {
  write("membership", "0::/job/step");
  write("job/step/memory.max", "max");
  EXPECT_EQ(memory_limit(), 0);
  write("job/memory.max", "8589934592");
  EXPECT_EQ(memory_limit(), 8589934592);
  write("membership", "7:memory:/job");
  write("memory/memory.limit_in_bytes", "9223372036854771712");
  write("memory/job/memory.limit_in_bytes", "1048576");
  EXPECT_EQ(memory_limit(), 1048576);
}

TEST_F(Cgroup, MissingOrGarbledFilesSetNoLimit) {
  EXPECT_EQ(limit(), 0);
  write("membership", "nonsense\n0::/");
  write("cpu.max", "100000 0");
  EXPECT_EQ(limit(), 0);
}

class Pool : public testing::Test {
 protected:
  void SetUp() override { set_thread_count(kThreads); }
  void TearDown() override { set_thread_count(usual_count_); }

  /// The number of parts that a job had, or -1 unless each ran exactly once.
  static int run_job(int most_parts) {
    std::array<std::atomic<int>, kThreads> runs{};
    std::atomic<int> count = 0;
    run_in_parts(most_parts, [&](int part, int parts) {
      ++runs.at(part);
      count = parts;
    });
    for (int part = 0; part < kThreads; ++part) {
      if (runs[part] != (part < count ? 1 : 0)) return -1;
    }
    return count;
  }

  static constexpr int kThreads = 4;

 private:
  int usual_count_ = thread_count();
};

TEST_F(Pool, RunsEveryPartOnce) {
  for (int job = 0; job < 300; ++job) ASSERT_EQ(run_job(1 + job % 6), std::min(1 + job % 6, kThreads));
}

TEST_F(Pool, ANestedJobRunsInOnePart) {
  std::array<int, kThreads> inner_parts{};
  run_in_parts(kThreads, [&](int part, int /*parts*/) { inner_parts[part] = run_job(kThreads); });
  EXPECT_EQ(inner_parts, (std::array{1, 1, 1, 1}));
}

TEST_F(Pool, ServesSeveralCallersAtOnce) {
  std::atomic<int> whole_jobs = 0;
  std::array<std::thread, 3> callers;
  for (std::thread& caller : callers) {
    caller = std::thread([&] {
      for (int job = 0; job < 200; ++job) whole_jobs += run_job(kThreads) >= 1 ? 1 : 0;
    });
  }
  for (std::thread& caller : callers) caller.join();
  EXPECT_EQ(whole_jobs, 600);
}

TEST_F(Pool, RefusesAnAbsurdThreadCount) {
  expect_value_error([] { set_thread_count(0); }, "must be from 1 to 1024, not 0");
  EXPECT_EQ(thread_count(), kThreads);
}

}  // namespace
}  // namespace piragua
