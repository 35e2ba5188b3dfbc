#pragma once

#include "backends/cpu/tiles.h"

namespace piragua::cpu {

/// The inner axes of a contraction, as runs along the last of them, in blocks that stay in the cache.
struct Depth {
  Depth(const Kernel& kernel, const Size& most_steps, DerivedSymbols& derived);

  /// The axes before the last.
  Shape leading;
  int first_axis, last_axis;
  Size runs, length, steps;
  /// A block is several whole runs, or one chunk of one run.
  Size runs_per_block, chunk, chunks, blocks, block_steps;
};

/// One block of the depth, in the function that is being written.
class DepthBlock {
 public:
  DepthBlock(KernelWriter& w, const Depth& depth, Register index);

  /// The range of the last axis, and the steps before this block and in it.
  Register begin, end, first_step, step_count;

  /// Binds every inner axis but the last. `body` gets the steps that the block has had before the run.
  Registers for_each_run(const Registers& carried,
                         const std::function<Registers(Register done, const Registers&)>& body) const;
  /// Binds every inner axis to the block's first step.
  void bind_start() const;

 private:
  KernelWriter& w_;
  const Depth& depth_;
  Register first_run_, end_run_;
  Registers start_;
};

/// Writes the function that copies `b`, whatever its expression, to [batch..., panel, step, column of the panel]. A
/// task is one block of one panel.
void write_packing(IrWriter& ir, const Kernel& kernel, const Product& product, const Depth& depth,
                   const std::vector<int>& batch_axes, const std::string& name);

}  // namespace piragua::cpu
