#pragma once

// Small static programs that run on the host and on a device.

#include "exec/static_programs.h"
#include "runtime/device.h"

namespace piragua {

class DevicePrograms : public StaticPrograms {
 protected:
  void SetUp() override {
    if (Device::count("opencl") == 0) GTEST_SKIP() << "needs OpenCL";
    device_ = &Device::get("opencl", 0);
  }

  void fetch(const Values& fetches) {
    on_host_.emplace(program_.program(), fetches, ExecutionMode::kInterpreted);
    on_device_.emplace(program_.program(), fetches, ExecutionMode::kFused, device_);
  }
  void store(const std::string& name, const Array& contents) {
    host_scope_.set(name, contents.copy());
    scope_.set(name, contents.copy());
  }

  /// Runs in both places and compares. Returns what the run itself asked of the device.
  DeviceCounters run_both(const Feeds& feeds) {
    const DeviceCounters before = device_->counters();
    fetched_ = on_device_->run(feeds, scope_).tensors;
    const DeviceCounters after = device_->counters();
    const std::vector<Array> expected = on_host_->run(feeds, host_scope_).tensors;
    for (std::size_t i = 0; i < expected.size(); ++i) {
      EXPECT_EQ(fetched_[i].device(), device_);
      expect_close(fetched_[i], expected[i]);
    }
    for (const std::string& name : scope_.names()) expect_close(*scope_.find(name), *host_scope_.find(name));
    return {.allocations = after.allocations - before.allocations,
            .copies_to_device = after.copies_to_device - before.copies_to_device,
            .copies_to_host = after.copies_to_host - before.copies_to_host,
            .synchronizations = after.synchronizations - before.synchronizations,
            .compilations = after.compilations - before.compilations,
            .launches = after.launches - before.launches,
            .replays = after.replays - before.replays};
  }

  Device* device_ = nullptr;
  std::optional<PreparedProgram> on_host_, on_device_;
  Scope host_scope_, scope_;
  std::vector<Array> fetched_;
};

}  // namespace piragua
