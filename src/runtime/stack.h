#pragma once

#include <cstddef>
#include <memory>
#include <span>

namespace piragua {

/// An immutable stack of byte strings or of stacks. Versions share storage, so pushing onto the newest is amortised
/// constant time and leaves the older ones whole.
class Stack {
 public:
  std::size_t size() const { return size_; }

  Stack pushed(std::span<const char> bytes) const;
  Stack pushed(const Stack& inner) const;
  /// The empty stack pops to itself.
  Stack popped() const;

  /// Depth 0 is the top.
  std::span<const char> bytes_at(std::size_t depth) const;
  const Stack& stack_at(std::size_t depth) const;

 private:
  struct Storage;
  Stack extendable() const;

  std::shared_ptr<Storage> storage_;
  std::size_t size_ = 0;
};

}  // namespace piragua
