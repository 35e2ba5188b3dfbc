#pragma once

#include "backends/cpu/compiled_kernel.h"
#include "passes/host_program.h"

namespace piragua::cpu {

/// What a native loop needs in order to take one step. Each field is one word, which the machine code reads by
/// position.
struct NativeStep {
  /// Has the host take the step, or poll if the step is a loop. Gives nonzero if the loop must stop.
  std::int64_t (*perform)(void* frame, std::int64_t step, std::int64_t trips) = nullptr;
  /// If set, the step is a launch on one thread, and this is called in place of `perform`.
  KernelFunction kernel = nullptr;
  const std::int64_t* symbols = nullptr;
  std::int64_t tasks = 0;
  char *scratch = nullptr, *shared = nullptr, *prepared = nullptr;
  /// Of a loop: the trips until it next polls.
  std::int64_t countdown = 1;
};

struct LoopFault {
  KernelStatus status;
  std::int64_t step = 0;
};

/// Steps are numbered as `for_each_step` visits the program's. It reads and leaves the loop's variables in their slots.
using LoopFunction = void (*)(char* const* slots, NativeStep* steps, void* frame, LoopFault* fault);

/// Whether a kernel computes single numbers, so that its code can stand in a loop's.
bool suits_inlining(const Kernel& kernel);

/// One function for a loop with all that is in it. `is_inlined` has an entry for each step of the program.
LoopFunction compile_loop(const Step& loop, int first_step, const std::vector<Slot>& slots,
                          const std::vector<bool>& is_inlined, HeldCode& held);

}  // namespace piragua::cpu
