#pragma once

#include <cstddef>
#include <functional>
#include <unordered_map>

#include "passes/tracing.h"

namespace piragua {

/// While one lasts, the kernels that this thread lowers take at most so many buffers, since a device has little room
/// for a kernel's arguments. 0 is no limit.
class BufferLimit {
 public:
  explicit BufferLimit(std::size_t most);
  ~BufferLimit();
  BufferLimit(const BufferLimit&) = delete;
  BufferLimit& operator=(const BufferLimit&) = delete;

  static std::size_t current();

 private:
  std::size_t outer_;
};

/// Keeps each expression within the current limit.
class BufferCounter {
 public:
  /// Called for each operation in program order. It has operands stored until the rest read few enough buffers.
  void make_room(const Operation& op, const StoredValues& stored, const std::function<void(Value)>& store);

 private:
  /// The stored values that each value reads if it is not stored itself.
  std::unordered_map<Value, Values, ValueHash> sources_;
};

}  // namespace piragua
