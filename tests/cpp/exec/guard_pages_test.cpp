#include "runtime/guard_pages.h"

#include <cstdlib>

#include "exec/function.h"
#include "support.h"

namespace piragua {
namespace {

/// The variable is read once, so each case runs in a new process.
class GuardPagesDeathTest : public testing::Test {
 protected:
  void SetUp() override { testing::GTEST_FLAG(death_test_style) = "threadsafe"; }

  static void expect_caught(const char* edge, const std::function<void()>& action, const char* words = "") {
    EXPECT_DEATH(run(edge, action), words) << edge;
  }
  static void expect_clean(const char* edge, const std::function<void()>& action) {
    EXPECT_EXIT(run(edge, action), testing::ExitedWithCode(0), "") << edge;
  }

 private:
  static void run(const char* edge, const std::function<void()>& action) {
    setenv("PIRAGUA_GUARD_PAGES", edge, 1);
    action();
    std::_Exit(0);
  }
};

/// A generated kernel writes a temporary of 5 numbers, in a slot that is `missing` bytes too short.
void run_with_short_temporary(int missing) {
  Function function(parse(R"(program(%x: float32[5]) {
    %a = exp(%x) : float32[5]
    %b = exp(%a) : float32[5]
    yield((%b))
  })"),
                    {.mode = ExecutionMode::kUnfused, .trusts_declared_sizes = true, .results = {{}}});
  const Array x = Array::filled(0, DType::kFloat32, Dims(Ints{5}));
  const std::array inputs{&x};
  HostProgram program = function.bind(inputs)->executable().program();
  for (Slot& slot : program.slots) {
    if (slot.kind == Slot::Kind::kTemporary && slot.first_step >= 0) slot.bytes = slot.bytes - missing;
  }
  Executable executable(std::move(program), 0, 0, ExecutionMode::kUnfused);
  std::vector<Array> results = executable.result_layouts({});
  executable.run(executable.bind({}, 1), inputs, results);
}

TEST_F(GuardPagesDeathTest, CatchAKernelThatOverrunsATemporary) {
  expect_clean("", [] { run_with_short_temporary(4); });
  expect_clean("after", [] { run_with_short_temporary(0); });
  expect_caught("after", [] { run_with_short_temporary(4); });
  expect_caught(
      "before", [] { run_with_short_temporary(4); }, "wrote past the end of a buffer of 16 bytes");
}

/// Launches a kernel that has 10 bytes of scratch and 10 shared, and reads one of them.
void read_workspace(bool is_shared, std::int64_t position) {
  cpu::CompiledKernel kernel{{.scratch_bytes = 10, .shared_bytes = 10}};
  kernel.main = [](char* const*, const std::int64_t* symbols, std::int64_t, std::int64_t, char* scratch, char* shared,
                   char*, KernelStatus* status) { status->culprit = (symbols[0] != 0 ? shared : scratch)[symbols[1]]; };
  Ints symbols{is_shared, position};
  const cpu::LaunchSizes sizes = kernel.sizes_for(symbols, 1);
  kernel.launch(nullptr, symbols.data(), sizes, Buffer(sizes.workspace_bytes()).data());
}

TEST_F(GuardPagesDeathTest, CatchAReadOneByteOutsideAWorkspace) {
  for (const bool is_shared : {false, true}) {
    expect_clean("after", [&] { read_workspace(is_shared, 9); });
    expect_caught("after", [&] { read_workspace(is_shared, 10); });
    expect_clean("before", [&] { read_workspace(is_shared, 0); });
    expect_caught("before", [&] { read_workspace(is_shared, -1); });
  }
}

TEST_F(GuardPagesDeathTest, CatchAWriteOnTheOtherSideWhenTheBufferIsFreed) {
  expect_caught(
      "after", [] { Buffer(10).data()[-1] = 0; }, "wrote before the start of a buffer of 10 bytes");
}

}  // namespace
}  // namespace piragua
