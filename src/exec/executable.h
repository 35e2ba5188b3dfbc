#pragma once

#include <atomic>
#include <memory>
#include <span>

#include "backends/cpu/compiled_kernel.h"
#include "passes/host_program.h"
#include "runtime/array.h"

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
    std::vector<Launch> launches;
    std::int64_t workspace_offset = 0, arena_bytes = 0;
  };

  /// Generates the machine code, the first time. The caller holds the lock on functions.
  Binding bind(Ints symbols);
  /// The results without their buffers, if their sizes do not depend on data.
  std::vector<Array> result_layouts(std::span<const std::int64_t> symbols) const;
  /// `results` comes in as `result_layouts` gave it.
  void run(const Binding& binding, Inputs inputs, std::span<Array> results) const;

  const HostProgram& program() const { return program_; }
  /// Whether a call needs an input's elements, and not only its sizes.
  bool reads_input(int input) const { return is_read_[input]; }
  bool writes_input(int input) const { return is_written_[input]; }

 private:
  class Frame;
  /// A step, with the position of its kernel.
  struct Action {
    const Step* step;
    int launch = -1;
    std::vector<Action> body;
  };

  std::vector<Action> actions_for(const std::vector<Step>& steps);
  bool depends_on_data(const Size& size) const;
  Binding::Launch bind_launch(int launch, std::span<const std::int64_t> symbols) const;

  HostProgram program_;
  int known_symbols_, symbol_count_;
  ExecutionMode mode_;
  std::vector<const KernelInstance*> launches_;
  std::vector<const cpu::CompiledKernel*> kernels_;
  std::vector<bool> is_read_, is_written_;
  bool has_stacks_ = false, has_calls_ = false;
  std::vector<Action> actions_;
};

}  // namespace piragua
