#include <filesystem>

#include "exec/device_programs.h"
#include "exec/host_fallbacks.h"
#include "exec/kernel_collection.h"
#include "runtime/counters.h"

namespace piragua {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

const Numbers kSome = {0.5, -0.25, 0.75, 0.125, -0.5};

TEST_F(DevicePrograms, ACountedLoopAndItsGradientNeverWaitForTheDevice) {
  const Value x = input("x", {4}), w = input("w", {4}), trips = input("trips", {}, DType::kInt64);
  const Value y = repeat(trips, x, [&](Value, Value state) { return op("tanh", {op("multiply", {state, w})}); });
  const Values slopes = gradients(y, {x, w});
  fetch({y, slopes[0], slopes[1]});
  Feeds feeds{{"x", array_of(kSome, {4})}, {"w", array_of({1.5, 0.9}, {4})}};
  for (const int count : {3, 0, 40}) {
    feeds["trips"] = integer(count);
    const DeviceCounters used = run_both(feeds);
    EXPECT_EQ(used.copies_to_host, 0);
    EXPECT_EQ(used.copies_to_device, 2);
    EXPECT_GE(used.launches, 2 * count);
  }

  // A limit that is on the device is fetched once.
  feeds["trips"] = integer(40).on(device_);
  const std::int64_t held = device_->memory().allocated;
  const DeviceCounters before = device_->counters();
  const std::vector<Array> expected = fetched_;
  fetched_ = on_device_->run(feeds, scope_).tensors;
  EXPECT_EQ(device_->counters().copies_to_host, before.copies_to_host + 1);
  expect_close(fetched_[2], expected[2]);
  fetched_.clear();
  EXPECT_EQ(device_->memory().allocated, held);
}

TEST_F(DevicePrograms, TheDevicesDataSteersLoopsAndBranches) {
  const Value x = input("x", {}), limit = number(100, DType::kFloat32);
  const auto trace = [&](const Values& now) -> Values {
    Value sides[2];
    const auto side = [&](bool is_small) { sides[is_small] = op("scale", {now[0], is_small ? 3.0 : 2.0}); };
    const Value is_small = op("less_than", {now[0], number(10, DType::kFloat32)});
    const Value next = program_.branch(is_small, side, [&](bool which) { return Values{sides[which]}; }, {})[0];
    return {op("less_than", {next, limit}), next};
  };
  fetch(program_.while_loop(op("less_than", {x, limit}), {x}, trace, {}, {}));
  for (Device* place : {device_, static_cast<Device*>(nullptr)}) {
    const std::int64_t launches = device_->counters().launches;
    const Array y = on_device_->run({{"x", array_of({1}, {}).on(place)}}, scope_).tensors[0];
    EXPECT_EQ(y.device(), device_);
    EXPECT_THAT(numbers_in(y), ElementsAre(108));
    EXPECT_EQ(device_->counters().launches > launches, place != nullptr);
  }
}

TEST_F(DevicePrograms, ATensorArrayKeepsItsElementsOnTheDevice) {
  const Value x = input("x", {4}), trips = input("trips", {}, DType::kInt64);
  const Value array = op("create_array", {DType::kFloat32});
  repeat(trips, x, [&](Value counter, Value state) {
    op("array_write_", {array, state, counter});
    return op("scale", {state, 2.0});
  });
  const Value y = op("array_to_tensor", {array, 0, true});
  fetch({y, gradients(y, {x})[0]});
  const DeviceCounters used = run_both({{"x", array_of(kSome, {4})}, {"trips", integer(5)}});
  EXPECT_THAT(numbers_in(fetched_[1]), testing::Each(31));
  EXPECT_EQ(used.copies_to_host, 0);
}

TEST_F(DevicePrograms, AFaultOnTheDeviceLeavesParametersAsTheyWere) {
  const Value w = op("parameter", {"w", Ints{2}, DType::kFloat32});
  const Value picked = op("gather", {input("table", {3}), input("index", {2}, DType::kInt64)});
  op("add_", {w, picked});
  fetch({});
  store("w", array_of({10, 20}, {2}));
  Feeds feeds{{"table", array_of({1, 2, 3}, {3})}, {"index", array_of({2, 0}, {2}, DType::kInt64)}};
  run_both(feeds);
  const Array stored = *scope_.find("w");
  EXPECT_EQ(stored.device(), device_);

  Feeds wrong = feeds;
  wrong["index"] = array_of({1, 77}, {2}, DType::kInt64);
  EXPECT_THAT([&] { on_device_->run(wrong, scope_); }, ThrowsMessage<Error>(HasSubstr("77")));
  EXPECT_THAT(numbers_in(*scope_.find("w")), ElementsAre(13, 21));
  run_both(feeds);
  EXPECT_EQ(scope_.find("w")->buffer, stored.buffer);
  EXPECT_THAT(numbers_in(stored), ElementsAre(16, 22));
}

TEST_F(DevicePrograms, AFactorizationGoesThroughTheHostAndIsListed) {
  fetch({op("inverse", {input("x", {2, 2})})});
  const std::int64_t before = counters.calls_through_host;
  run_both({{"x", array_of({2, 0, 0, 4}, {2, 2})}});
  EXPECT_THAT(numbers_in(fetched_[0]), ElementsAre(0.5, 0, 0, 0.25));
  EXPECT_GT(counters.calls_through_host, before);
  EXPECT_THAT(ops_run_through_host(), testing::Contains(testing::Pair("inverse", testing::AnyOfArray(external_ops()))));
}

/// The mock plug-in adds graphs to OpenCL.
class DeviceGraphs : public DevicePrograms {
 protected:
  void SetUp() override {
    DevicePrograms::SetUp();
    if (IsSkipped()) return;
    setenv("PIRAGUA_PLUGIN_PATH", (std::filesystem::canonical("/proc/self/exe").parent_path() / "mock").c_str(), 1);
    device_ = &Device::get("mock", 0);
    unsetenv("PIRAGUA_PLUGIN_PATH");
  }
};

TEST_F(DeviceGraphs, AStepIsReplayedWithNewFeedsAndNewNumbers) {
  const Value w = op("parameter", {"w", Ints{3, 3}, DType::kFloat32}), x = input("x", {3, 3});
  Value change = w;
  for (int i = 0; i < 3; ++i) change = op("tanh", {op("matmul", {change, x})});
  op("add_", {w, op("multiply", {change, input("rate", {})})});
  fetch({});
  store("w", array_of(kSome, {3, 3}));
  for (int step = 0; step < 6; ++step) {
    const DeviceCounters used =
        run_both({{"x", array_of({0.1 * step, 0.5}, {3, 3})}, {"rate", array_of({1.0 / (step + 1)}, {})}});
    if (step < 3) continue;
    EXPECT_EQ(used.replays, 1);
    EXPECT_EQ(used.launches, 0);
    EXPECT_EQ(used.copies_to_host, 0);
  }
}

TEST_F(DeviceGraphs, ALoopsBodyIsReplayedWithEachCounter) {
  const Value x = input("x", {3, 3}), trips = input("trips", {}, DType::kInt64);
  fetch({repeat(trips, x, [&](Value counter, Value state) {
    for (int i = 0; i < 3; ++i) state = op("tanh", {op("matmul", {state, x})});
    return op("add", {state, op("cast", {counter, DType::kFloat32})});
  })});
  const DeviceCounters used = run_both({{"x", array_of(kSome, {3, 3})}, {"trips", integer(12)}});
  EXPECT_EQ(used.replays, 11);
  EXPECT_EQ(used.copies_to_host, 0);
}

TEST(KernelCollection, GivesCudaSourceWithoutADevice) {
  Function function(parse("program(%x: float32[s0]) { %y = exp(%x) : float32[s0] yield((%y)) }"),
                    {.results = {ResultPolicy()}});
  const Array x = array_of(kSome, {5});
  KernelCollection collection;
  const auto gather = [&] {
    collection.gather([&] { function.show_stages(std::array{&x}, [](std::string_view, const std::string&) {}); });
    return collection.cuda_source();
  };
  EXPECT_THAT(collection.cuda_source(), testing::Not(HasSubstr("__global__")));
  const std::string source = gather();
  EXPECT_THAT(source, HasSubstr("__global__"));
  EXPECT_EQ(gather(), source);
  EXPECT_EQ(KernelCollection::current(), nullptr);
}

}  // namespace
}  // namespace piragua
