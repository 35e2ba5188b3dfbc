#pragma once

#include "backends/gpu/schedule.h"
#include "runtime/device.h"

namespace piragua::gpu {

/// A kernel's product as a call of a plug-in's library. Each tensor's address is an offset into its buffer.
struct LibraryProduct {
  PiraguaMatmul call{};
  int a_buffer = -1, b_buffer = -1;
  /// If -1, the sums go to scratch memory as a single part, and a finishing pass does the rest of the kernel.
  int out_buffer = -1;

  /// Null unless both operands are plain loads whose axes merge into those of a batch of matrices.
  static std::optional<LibraryProduct> of(const Kernel& kernel, Symbols symbols);
};

}  // namespace piragua::gpu
