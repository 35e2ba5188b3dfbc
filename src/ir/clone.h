#pragma once

#include "ir/ir.h"

namespace piragua {

/// Copies an operation, with its regions and marks, into `block`. Operands are looked up in `map`, and stay as they are
/// if they are not in it; the new values are added to it.
Operation& clone_operation(const Operation& op, Block& block, ValueMap& map, Operation* before = nullptr);

Program clone_program(const Program& program, ValueMap& map);

}  // namespace piragua
