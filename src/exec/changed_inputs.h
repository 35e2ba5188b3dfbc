#pragma once

#include "ir/ir.h"

namespace piragua {

/// Batch norm updates its running moments by its signature, but hands them back as they were when it normalises by
/// them.
bool leaves_operands_alone(const Operation& op);

/// The inputs of a user's program whose contents a run may change.
Values changed_inputs(const Program& program);

}  // namespace piragua
