#include "runtime/device.h"

#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <thread>

#include "runtime/device_allocator.h"
#include "support.h"

namespace piragua {
namespace {

constexpr std::int64_t kMiB = std::int64_t{1} << 20;

TEST(DeviceAllocator, BlocksNeverOverlapAndAllJoinAgain) {
  DeviceAllocator allocator;
  Dice dice(1);
  std::map<std::uint64_t, std::int64_t> held;
  // The segments touch, so that joining across two of them would show.
  std::vector<std::uint64_t> bounds = {4096};
  std::int64_t in_use = 0;
  for (int step = 0; step < 5000; ++step) {
    if (dice.between(0, 99) < std::ssize(held)) {
      const auto block = std::next(held.begin(), dice.between(0, static_cast<int>(held.size()) - 1));
      allocator.give_back(block->first);
      in_use -= held.extract(block).mapped();
      continue;
    }
    const std::int64_t bytes = dice.between(0, 1 << dice.between(0, 23)), size = DeviceAllocator::block_bytes(bytes);
    std::uint64_t address = allocator.take(bytes, step % 50 == 0);
    if (!address) {
      allocator.take_new(address = bounds.back(), DeviceAllocator::segment_bytes(bytes), bytes);
      bounds.push_back(address + DeviceAllocator::segment_bytes(bytes));
    }
    ASSERT_EQ(address % PIRAGUA_DEVICE_ALIGNMENT, 0);
    ASSERT_LE(address + bytes, *std::upper_bound(bounds.begin(), bounds.end(), address));
    const auto after = held.lower_bound(address);
    ASSERT_TRUE(after == held.end() || address + size <= after->first);
    ASSERT_TRUE(after == held.begin() || std::prev(after)->first + std::prev(after)->second <= address);
    in_use += held[address] = size;
    ASSERT_EQ(allocator.allocated(), in_use);
  }
  EXPECT_LT(bounds.size(), 50);
  for (const auto& [address, size] : held) allocator.give_back(address);
  bounds.pop_back();
  EXPECT_EQ(allocator.remove_idle_segments(), bounds);
  EXPECT_EQ(allocator.reserved(), 0);
}

TEST(DeviceAllocator, ASmallBlockDoesNotPinALargeSegment) {
  DeviceAllocator allocator;
  allocator.take_new(4096, 64 * kMiB, 64 * kMiB);
  allocator.give_back(4096);
  EXPECT_EQ(allocator.take(8), 0);
  EXPECT_EQ(allocator.take(8, true), 4096);
  EXPECT_TRUE(allocator.remove_idle_segments().empty());
}

/// Each test gets a copy of the mock plug-in under a type of its own, since a device lasts as long as the process.
class MockDevice : public testing::Test {
 protected:
  void SetUp() override {
    if (Device::count("opencl") == 0) GTEST_SKIP() << "needs OpenCL";
    std::filesystem::create_directory(folder_);
    setenv("PIRAGUA_PLUGIN_PATH", ("/absent::" + folder_.string()).c_str(), 1);
  }
  void TearDown() override {
    std::filesystem::remove_all(folder_);
    for (const char* name : {"PIRAGUA_PLUGIN_PATH", "PIRAGUA_MOCK_FAULT", "PIRAGUA_DEVICE_MEMORY_MB"}) unsetenv(name);
  }

  std::string install(const char* fault = "") const {
    static int copies = 0;
    const std::string type = fmt::format("mock{}", ++copies);
    const auto build = std::filesystem::canonical("/proc/self/exe").parent_path();
    std::filesystem::copy_file(build / "mock/libpiragua_device_mock.so",
                               folder_ / ("libpiragua_device_" + type + ".so"));
    setenv("PIRAGUA_MOCK_FAULT", fault, 1);
    return type;
  }

  const std::filesystem::path folder_ = testing::TempDir() + fmt::format("piragua plug-ins {}", getpid());
};

bool raises(ErrorKind kind, const std::string& words, const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    EXPECT_THAT(error.what(), testing::HasSubstr(words));
    return error.kind() == kind && std::string(error.what()).find(words) != std::string::npos;
  }
  return false;
}

int byte_at(Device& device, const char* data) {
  std::uint8_t byte = 0;
  device.copy_to_host(&byte, data, 1);
  return byte;
}

TEST_F(MockDevice, EachPlaceHasOneDevice) {
  const std::string type = install();
  EXPECT_THAT(Device::installed_types(), testing::IsSupersetOf({type, std::string("opencl")}));
  Device& device = Device::get(type, 0);
  EXPECT_EQ(&device, &Device::get(type, 0));
  EXPECT_EQ(device.name(), type + ":0");
  EXPECT_THAT(Device::opened(), testing::Contains(&device));
}

TEST_F(MockDevice, AnAbsentDeviceSaysWhy) {
  expect_value_error([] { Device::get("abacus", 0); }, "libpiragua_device_abacus.so, is not in /absent or");
  expect_value_error([] { Device::get("../opencl", 0); }, "letters, digits and underscores");
  expect_value_error([] { Device::get("opencl", 99); }, "there is no device opencl:99");
  expect_value_error([] { Device::get("opencl", -1); }, "there is no device opencl:-1");
  std::ofstream(folder_ / "libpiragua_device_text.so") << "not a library";
  expect_value_error([] { Device::get("text", 0); }, "the plug-in cannot be loaded");
  for (const auto& [fault, words] : {std::pair("version", "was built for version 2 of the device interface"),
                                     {"no-fill", "lacks required entries: fill"},
                                     {"half-a-graph", "lacks required entries: graph_replay"},
                                     {"no-driver", "the mock has no driver"}}) {
    const std::string type = install(fault);
    EXPECT_EQ(Device::count(type), 0);
    expect_value_error([&] { Device::get(type, 0); }, words);
  }
}

TEST_F(MockDevice, AShorterTableHasNoLaterEntries) {
  Device& device = Device::get(install("older"), 0);
  EXPECT_FALSE(device.can_capture());
  EXPECT_FALSE(device.matmul({}));
  EXPECT_EQ(device.load("binary", "name"), nullptr);
}

TEST_F(MockDevice, ReleasedMemoryIsUsedAgain) {
  Device& device = Device::get(install(), 0);
  for (int step = 0; step < 100; ++step) {
    char *small = device.allocate(step), *large = device.allocate(3 * kMiB);
    EXPECT_EQ(device.memory().allocated, 3 * kMiB + 256);
    device.release(small);
    device.release(large);
  }
  EXPECT_EQ(device.counters().allocations, 2);
  device.empty_cache();
  EXPECT_THAT(device.memory(), testing::FieldsAre(0, 3 * kMiB + 256, 0, 6 * kMiB));
  device.reset_peak_allocated();
  device.reset_peak_reserved();
  EXPECT_THAT(device.memory(), testing::FieldsAre(0, 0, 0, 0));
}

TEST_F(MockDevice, GrowingSizesDoNotPileUp) {
  Device& device = Device::get(install(), 0);
  for (int size = 2; size <= 100; size += 2) device.release(device.allocate(size * kMiB));
  EXPECT_LT(device.memory().peak_reserved, 400 * kMiB);
}

TEST_F(MockDevice, AFullDeviceEmptiesItsCacheThenRaisesAndGoesOn) {
  Device& device = Device::get(install("small"), 0);
  char* kept = device.allocate(4 * kMiB);
  device.fill(kept, 7, 4 * kMiB);
  device.release(device.allocate(8 * kMiB));
  char* fitted = device.allocate(11 * kMiB);
  EXPECT_TRUE(raises(ErrorKind::kMemory, "2.0 MiB more is needed, while 15.0 MiB is in use",
                     [&] { device.allocate(2 * kMiB); }));
  EXPECT_TRUE(raises(ErrorKind::kMemory, "one tensor may take at most", [&] { device.allocate(INT64_MAX); }));
  EXPECT_EQ(device.allocate(kMiB), fitted + 11 * kMiB);
  device.release(fitted);
  EXPECT_EQ(device.allocate(2 * kMiB), fitted);
  EXPECT_EQ(byte_at(device, kept + 4 * kMiB - 1), 7);
}

TEST_F(MockDevice, AVariableLimitsTheMemory) {
  const std::string type = install();
  for (const char* text : {"1GB", "0", "-3", "99999999999999999999"}) {
    setenv("PIRAGUA_DEVICE_MEMORY_MB", text, 1);
    expect_value_error([&] { Device::get(type, 0); }, "PIRAGUA_DEVICE_MEMORY_MB must be a positive whole number");
  }
  setenv("PIRAGUA_DEVICE_MEMORY_MB", "3", 1);
  Device& device = Device::get(type, 0);
  EXPECT_EQ(device.info().memory_bytes, 3 * kMiB);
  device.allocate(3 * kMiB);
  EXPECT_TRUE(raises(ErrorKind::kMemory, "of 3.0 MiB (PIRAGUA_DEVICE_MEMORY_MB)", [&] { device.allocate(1); }));
}

TEST_F(MockDevice, ThreadsShareIt) {
  Device& device = Device::get(install(), 0);
  std::vector<std::jthread> threads;
  for (int mark = 1; mark <= 4; ++mark) {
    threads.emplace_back([&device, mark] {
      for (int step = 0; step < 200; ++step) {
        const std::vector<char> bytes(1000 + step, static_cast<char>(mark));
        char* data = device.allocate(std::ssize(bytes));
        device.copy_to_device(data, bytes.data(), std::ssize(bytes));
        if (step % 8 == 0) device.wait_for(device.record_event().get());
        EXPECT_EQ(byte_at(device, data + 999), mark);
        device.release(data);
        if (step % 50 == 0) device.empty_cache();
      }
    });
  }
  threads.clear();
  EXPECT_EQ(device.memory().allocated, 0);
}

TEST_F(MockDevice, AGraphKeepsItsScratchMemory) {
  Device& device = Device::get(install(), 0);
  char* result = device.allocate(1);
  device.fill(result, 1, 1);
  Device::GraphHandle graph = device.capture([&] {
    char* scratch = device.allocate(1);
    device.fill(scratch, 2, 1);
    device.copy_on_device(result, scratch, 1);
    device.release(scratch);
  });
  EXPECT_EQ(device.memory().allocated, 512);
  EXPECT_EQ(byte_at(device, result), 1);
  device.replay(graph.get());
  EXPECT_EQ(byte_at(device, result), 2);
  graph.reset();
  EXPECT_EQ(device.memory().allocated, 256);

  EXPECT_TRUE(
      raises(ErrorKind::kRuntime, "is recording a graph", [&] { device.capture([&] { byte_at(device, result); }); }));
  device.fill(result, 3, 1);
  EXPECT_EQ(byte_at(device, result), 3);
}

TEST_F(MockDevice, AForkedChildIsRefusedAndTheParentGoesOn) {
  Device& device = Device::get(install(), 0);
  char* data = device.allocate(1);
  device.fill(data, 5, 1);
  Device::EventHandle event = device.record_event();
  const pid_t child = fork();
  if (child == 0) {
    alarm(20);
    device.release(data);
    event.reset();
    const bool is_refused = raises(ErrorKind::kRuntime, "'spawn'", [&] { byte_at(device, data); }) &&
                            raises(ErrorKind::kRuntime, "'spawn'", [&] { device.allocate(1); }) &&
                            raises(ErrorKind::kValue, "'spawn'", [&] { Device::get(device.type(), 0); });
    _exit(is_refused && Device::count("opencl") == 0 && Device::opened().empty() ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_EQ(byte_at(device, data), 5);
}

}  // namespace
}  // namespace piragua
