#pragma once

#include <deque>

#include "backends/gpu/external_ops.h"
#include "exec/executable.h"
#include "exec/graph_cache.h"
#include "exec/placement.h"
#include "passes/lower.h"

namespace piragua {

/// All that follows from one set of input sizes.
struct DeviceBinding {
  struct Launch {
    Ints on_device, on_host;
  };
  Ints symbols;
  /// For each slot; -1 if the size depends on data, or if the slot is not in the arena.
  Ints bytes, offsets;
  /// For each step, the symbols of its kernels; empty unless it is a launch whose sizes are known.
  std::vector<Launch> launches;
  std::int64_t arena_bytes = 0;
  /// The most that a launch allocates for itself once an input has been overwritten.
  std::int64_t last_scratch_bytes = 0;
  /// One for each stretch.
  mutable std::deque<GraphCache> graphs;
};

/// An executable's steps as one device takes them. Threads may share it.
class DeviceProgram {
 public:
  /// `inputs_on_host` has an entry for each input, and `policies` one for each result.
  DeviceProgram(Device& device, std::shared_ptr<const Executable> executable, std::vector<bool> inputs_on_host,
                std::vector<ResultPolicy> policies);

  /// Compiles the kernels, the first time. The caller holds the lock on functions.
  std::shared_ptr<const DeviceBinding> bind(Ints symbols);
  /// As `Executable::run`. The device may still be at work when it returns, but no fault can come of that.
  void run(const DeviceBinding& binding, Inputs inputs, std::span<Array> results,
           std::span<Container> containers) const;

 private:
  friend class DeviceFrame;
  /// What a step needs beside its `Executable::Action`.
  struct Task {
    SlotPlacement::Parts parts;
    std::shared_ptr<const gpu::DeviceKernel> kernel;
    /// For each buffer of that kernel, whether it is a number of the host's.
    std::vector<bool> is_number;
    /// Where its faults begin in `faults_`.
    std::int64_t first_fault = 0;
    /// The message of a fault names a size that may have changed by the time it would be noticed.
    bool has_late_limit = false;
    bool writes_input = false;
    int stretch = -1;

    bool is_on_containers = false;
    gpu::DeviceForm form = nullptr;
  };

  /// Steps in a row that the device can take without the host, and so as one graph. A graph's arguments never change,
  /// so the host's numbers reach these kernels through cells of device memory, which one copy fills.
  struct Stretch {
    int first = 0, end = 0;
    /// Those that the device touches.
    std::vector<int> slots;
    std::int64_t first_cell = 0, cell_count = 0;
    bool writes_input = false;
  };

  void plan_tasks();
  void find_stretches(const std::vector<int>& steps);
  bool suits_stretch(int step) const;
  void add_stretch(int first, int end);
  void plan_launch(const Step& step, Task& task);
  DeviceBinding::Launch bind_launch(int step, std::span<const std::int64_t> symbols) const;

  Device& device_;
  std::shared_ptr<const Executable> executable_;
  std::vector<bool> inputs_on_host_;
  std::vector<ResultPolicy> policies_;
  std::optional<SlotPlacement> placement_;
  std::vector<Task> tasks_;
  std::vector<Stretch> stretches_;
  std::int64_t cell_count_ = 0;
  /// The program's fault for each number that a kernel on the device may report.
  std::vector<int> faults_;
  bool has_code_ = false;
};

}  // namespace piragua
