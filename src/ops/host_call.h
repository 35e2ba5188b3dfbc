#pragma once

#include <span>
#include <vector>

#include "ops/call.h"
#include "runtime/stack.h"

namespace piragua {

/// An operand or result of an external op: a row-major tensor, or a stack.
struct HostValue {
  const Type* type = nullptr;
  char* data = nullptr;
  std::int64_t bytes = 0;
  Stack* stack = nullptr;
};

/// What an external op's `run` works with. Results are allocated already.
struct HostCall {
  /// Only its attributes may be read.
  const Call& op;
  std::span<const HostValue> operands, results;
  std::span<std::int64_t> symbols;
};

}  // namespace piragua
