#pragma once

#include "backends/cpu/ir_writer.h"

namespace piragua::cpu {

/// Winograd's transforms along one axis, for 3 taps and `tile` outputs, on float32.
///
/// Two outputs are interpolated at 0, 1, -1 and infinity. Four take 2 and -1/2 as well, which round less than the usual
/// 2 and -2. Every factor is exact, and the one division comes last, so small integers convolve exactly.
class WinogradTransforms {
 public:
  WinogradTransforms(IrWriter& ir, int tile) : ir_(ir), tile_(tile) {}

  Registers of_image(const Registers& d) const;
  Registers of_filter(const Registers& g) const;
  /// Along the first axis, and then along the second.
  Registers of_products(const Registers& m) const;
  Registers to_outputs(const Registers& m) const;

 private:
  Register plus(Register a, Register b) const { return ir_.binary(LLVMFAdd, a, b); }
  Register minus(Register a, Register b) const { return ir_.binary(LLVMFSub, a, b); }
  Register times(double factor, Register x) const;
  /// factor * x + y
  Register scaled(double factor, Register x, Register y) const;

  IrWriter& ir_;
  int tile_;
};

}  // namespace piragua::cpu
