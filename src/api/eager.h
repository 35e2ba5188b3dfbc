#pragma once

#include "api/tensor.h"
#include "ops/op_def.h"

namespace piragua {

/// Runs an op at once, as a cached one-op program. `attributes` has one entry for each parameter; `sizes` are numbers.
/// Appends its results to `results`; the operands that it updates are not among them.
/// It runs on the device of its operands, or on `target` if none is on a device. Beside a device, an operand on the
/// host may only be a single number.
void run_op(const OpDef& op, std::span<const Tensor> operands, std::span<const Attribute> attributes, Tensors& results,
            Device* target = nullptr);

/// The same for an op that takes tensors and leaves the rest at their defaults.
Tensor run_op(std::string_view op, const Tensors& operands);

/// The tensor itself if it has that dtype already.
Tensor with_dtype(const Tensor& tensor, DType dtype);
/// The tensor itself if it is there already, and otherwise a copy, through which gradients flow back.
Tensor transfer(const Tensor& tensor, Device* device);

/// Set by a front end that holds a lock of its own, to give it up while a long eager op runs.
void set_long_call_wrapper(void (*wrapper)(const std::function<void()>& call));

}  // namespace piragua
