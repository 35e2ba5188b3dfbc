#pragma once

#include <span>
#include <utility>

#include "runtime/array.h"

namespace piragua {

/// A stack or a tensor array while a program runs; a default one is empty. Copies share storage and are independent:
/// a change is made in place only where no other copy can see it. One container belongs to one thread at a time.
class Container {
 public:
  struct Storage {
    Storage() = default;
    Storage(const Storage&) = delete;
    Storage& operator=(const Storage&) = delete;
    virtual ~Storage() = default;
    /// Called when the last reference has gone.
    virtual void destroy() = 0;
    std::int64_t references = 1;
    /// What a stack counts for it, unless it is a stack itself.
    std::int64_t held_bytes = 0;
  };

  Container() = default;
  Container(const Container& other) : storage_(other.storage_), used_(other.used_) {
    if (storage_) ++storage_->references;
  }
  Container(Container&& other) noexcept
      : storage_(std::exchange(other.storage_, nullptr)), used_(std::exchange(other.used_, 0)) {}
  Container& operator=(Container other) noexcept {
    std::swap(storage_, other.storage_);
    std::swap(used_, other.used_);
    return *this;
  }
  ~Container() {
    if (storage_ && --storage_->references == 0) storage_->destroy();
  }

  // As a stack of byte strings, or of containers. It does not know where one entry ends and the next begins.

  /// Makes room for an entry, for the caller to fill.
  char* push(std::int64_t bytes);
  void push(Container entry);
  /// Null if the stack is empty. The entry lasts until this container next changes, or as long as a copy made now.
  const char* pop(std::int64_t bytes);
  /// An empty stack gives an empty container.
  Container pop_container();
  /// A stack on a device holds containers: each entry is element 0 of an array that this makes, and which it counts.
  static Container entry_on(Device& device, DType dtype, std::int64_t bytes);
  /// The memory that the entries take, with all that they hold.
  std::int64_t stack_bytes() const;
  /// Stacks line up at the top, and missing entries count as zeros. An array may be at the bottom of `depth` stacks.
  static Container sum(Container a, Container b, DType dtype, int depth);

  // As an array, which may have holes.

  std::int64_t length() const;
  /// Null for a hole.
  const Array* find(std::int64_t index) const;
  /// A hole takes a copy of `addend`, which is on `device`, as all the elements are.
  void add_to(std::int64_t index, DType dtype, const Dims& shape, const char* addend, Device* device = nullptr);
  void erase(std::int64_t index);
  /// The same length and shapes.
  Container zeros_like() const;

 private:
  struct Chunk;
  struct Table;
  char* extend(std::int64_t bytes, bool holds_containers);
  bool has_stack_entries();
  Table& own_table();
  static Container sum_of_arrays(Container a, Container b);

  Storage* storage_ = nullptr;
  /// Of a stack's newest chunk, in bytes.
  std::int64_t used_ = 0;
};

/// Adds inexact numbers, element by element.
void add_elements(DType dtype, char* target, const char* addend, std::int64_t bytes);

}  // namespace piragua
