#pragma once

#include <span>
#include <vector>

#include "ops/call.h"
#include "runtime/container.h"

namespace piragua {

/// An operand or result of an external op: a row-major tensor, or a container.
struct HostValue {
  const Type* type = nullptr;
  char* data = nullptr;
  std::int64_t bytes = 0;
  Container* container = nullptr;
  /// Nothing reads this operand afterwards.
  bool is_last_use = false;
  /// Where `data` is, or a container's entries. Only ops on containers and device forms meet anything but the host.
  Device* device = nullptr;

  /// An operand's container, to be changed or kept. Only its last use gets it without sharing its storage.
  Container take() const { return is_last_use ? std::move(*container) : *container; }
};

/// What an external op's `run` works with. Results are allocated already.
struct HostCall {
  /// Only its attributes may be read.
  const Call& op;
  std::span<const HostValue> operands, results;
  std::span<std::int64_t> symbols;

  /// The size of an operand's or a result's axis in this call. A negative axis counts from the end.
  std::int64_t size(const HostValue& tensor, int axis) const {
    return tensor.type->shape[axis < 0 ? axis + tensor.type->rank() : axis].evaluate(symbols);
  }

  /// The first result, holding the first operand's contents. The two may be one container.
  Container& continued() const {
    if (results[0].container != operands[0].container) *results[0].container = operands[0].take();
    return *results[0].container;
  }
};

}  // namespace piragua
