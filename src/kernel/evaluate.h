#pragma once

#include <span>

#include "kernel/kernel.h"

namespace piragua {

/// The meaning of every arithmetic node, for the interpreter and for folding constants. `from` is the dtype of the
/// first operand and `to` that of the result.
Scalar evaluate(ScalarOp op, DType from, DType to, const Scalar& a, const Scalar& b = {}, const Scalar& c = {});

/// What a reduction starts from.
Scalar identity_of(Combine combine, DType dtype);

/// Runs a kernel one scalar at a time: the reference for generated code.
void interpret(const Kernel& kernel, std::span<char* const> buffers, std::span<const std::int64_t> symbols,
               KernelStatus& status);

}  // namespace piragua
