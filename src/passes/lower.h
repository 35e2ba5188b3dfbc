#pragma once

#include "passes/host_program.h"

namespace piragua {

/// How an argument lies in memory.
struct InputLayout {
  Shape strides;
  /// It has no gaps and no overlaps.
  bool is_dense = true;
};

/// What the caller allows for one result.
struct ResultPolicy {
  enum class Layout : std::uint8_t {
    kRowMajor,
    kAnyOrder,
    /// Or a view of an input.
    kView,
  };
  Layout layout = Layout::kRowMajor;
  /// An input whose storage should take the result, or -1. This is honoured if the input is dense and of the same type,
  /// and only once nothing can fail.
  int overwrites = -1;
};

/// Turns a program of primitives into kernels and host steps, and picks each buffer's order of axes on the way.
/// Unless `fuses`, every primitive is a kernel of its own.
HostProgram lower(const Program& program, const std::vector<InputLayout>& inputs,
                  const std::vector<ResultPolicy>& results, bool fuses);

/// Turns last uses back into in-place updates by removing copies, and finds when each slot is live.
void plan_memory(HostProgram& program);

/// Finds where each container is read for the last time, so that it can be changed in place there, or freed.
void mark_last_uses(HostProgram& program);

}  // namespace piragua
