#pragma once

#include <span>
#include <vector>

#include "backends/cpu/native_loop.h"
#include "passes/host_program.h"
#include "runtime/container.h"

namespace piragua {

enum class ExecutionMode : std::uint8_t {
  kFused,
  /// One kernel for each primitive.
  kUnfused,
  /// The unfused kernels, on the scalar interpreter.
  kInterpreted,
};

using Inputs = std::span<const Array* const>;

/// Called now and then by running loops; it stops one by throwing.
void set_interrupt_poll(void (*poll)());
void poll_for_interrupt();

/// What a kernel's fault raises.
Error error_of(const Fault& fault, std::int64_t culprit, std::span<const std::int64_t> symbols);

/// A host program with its machine code. All that changes during a call belongs to that call, so threads may share it.
class Executable {
 public:
  /// The symbols from `known_symbols` on get their values while the program runs.
  Executable(HostProgram program, int known_symbols, int symbol_count, ExecutionMode mode);

  /// All that follows from one set of input sizes.
  struct Binding {
    struct Launch {
      Ints symbols;
      cpu::LaunchSizes sizes;
    };
    Ints symbols;
    /// For each slot; -1 if the size depends on data, or if the slot is not in the arena.
    Ints bytes, offsets;
    /// For each step; empty unless it is a launch whose sizes are known.
    std::vector<Launch> launches;
    std::int64_t workspace_offset = 0, arena_bytes = 0;

    struct Bands {
      std::int64_t count = 0, groups = 0;
      /// The bytes from one band or group to the next.
      Ints strides;
      /// For a full band, and then for the last one if it is shorter.
      std::vector<Binding> bindings;
    };
    /// One, if the program has a step in bands.
    std::vector<Bands> bands;
    int threads = 1;
  };
  /// Generates the machine code, the first time. The caller holds the lock on functions.
  Binding bind(Ints symbols, int threads);
  /// The results without their buffers, if their sizes do not depend on data.
  std::vector<Array> result_layouts(std::span<const std::int64_t> symbols) const;
  bool knows_result_layouts() const { return knows_result_layouts_; }
  /// `results` comes in as `result_layouts` gave it. Those that are containers go to `containers`, by their position.
  void run(const Binding& binding, Inputs inputs, std::span<Array> results, std::span<Container> containers = {}) const;

  const HostProgram& program() const { return program_; }
  /// Whether a call needs an input's elements, and not only its sizes.
  bool reads_input(int input) const { return is_read_[input]; }
  bool writes_input(int input) const { return is_written_[input]; }

 private:
  friend class Frame;
  friend class DeviceFrame;
  friend class DeviceProgram;
  /// A step, with what was worked out for it. Steps are numbered as `for_each_step` visits them.
  struct Action {
    const Step* step = nullptr;
    /// The number after those of the steps that it holds.
    int end = 0;
    std::vector<std::vector<int>> regions;
    const cpu::CompiledKernel* kernel = nullptr;
    cpu::LoopFunction native_loop = nullptr;
    std::shared_ptr<Executable> body;
    /// Where sizes depend on data: whether its own do, the slots that it allocates, and those that it is last to use.
    bool is_late = false;
    std::vector<int> allocated, freed;
    bool is_in_loop = false;
    /// For a launch that prepares an operand: whether that is the same throughout its outermost loop, and the input
    /// that it comes from, if it comes from one that is never written.
    bool has_invariant_operand = false;
    int prepared_input = -1;
  };

  std::vector<int> add_actions(const std::vector<Step>& steps, bool is_in_loop);
  void generate_code();
  void find_steady_operands();
  bool depends_on_data(const Size& size) const;
  bool has_late_layout(const HostProgram::Result& result) const;
  static Array layout_of(const HostProgram::Result& result, std::span<const std::int64_t> symbols);
  void bind_launch(int step, std::span<const std::int64_t> symbols, int threads, Binding::Launch& bound) const;
  static Binding::Bands bind_bands(const Action& action, Ints symbols, int threads);

  HostProgram program_;
  int known_symbols_, symbol_count_;
  ExecutionMode mode_;
  std::vector<Action> actions_;
  std::vector<int> top_;
  std::vector<bool> is_read_, is_written_, is_inlined_;
  bool has_containers_ = false, has_calls_ = false, has_loops_ = false, has_code_ = false;
  bool knows_result_layouts_ = true;
  cpu::HeldCode code_;
};

}  // namespace piragua
