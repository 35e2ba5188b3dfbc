#pragma once

#include "backends/cpu/ir_writer.h"
#include "kernel/scalar_op.h"

namespace piragua::cpu {

/// The instructions for one arithmetic node, on scalars, vectors or a mix. `from` is the first operand's dtype.
Register emit_arithmetic(IrWriter& ir, ScalarOp op, DType from, DType to, Registers operands);

/// Combines a vector's lanes pairwise until `lanes` are left.
Register fold_lanes(IrWriter& ir, Combine combine, DType dtype, Register vector, int lanes);

Register emit_combine(IrWriter& ir, Combine combine, DType dtype, Register a, Register b);

}  // namespace piragua::cpu
