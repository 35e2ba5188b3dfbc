// A stack is a chain of chunks, so growing it moves nothing, and older versions stay whole.
#include <algorithm>
#include <cstring>
#include <new>
#include <vector>

#include "base/error.h"
#include "runtime/container.h"

namespace piragua {
namespace {

constexpr auto kAlignment = static_cast<std::int64_t>(kBufferAlignment);
constexpr std::int64_t kHeaderBytes = 2 * kAlignment, kHandleBytes = sizeof(Container);
/// With the buffer's own header these are powers of two, which the allocator serves without waste.
constexpr std::int64_t kSmallestBlock = 512, kLargestBlock = 1 << 20;

/// Entries that fill a vector stay aligned for one.
std::int64_t room_for(std::int64_t bytes) {
  const std::int64_t unit = bytes < kAlignment ? 8 : kAlignment;
  return (bytes + unit - 1) / unit * unit;
}

}  // namespace

/// It lives at the start of its own buffer.
struct Container::Chunk final : Storage {
  Buffer memory;
  Container below;
  std::int64_t capacity = 0, filled = 0, bytes_below = 0;
  /// What the containers up to `filled` hold.
  std::int64_t nested_bytes = 0;
  bool holds_containers = false;

  char* data() { return reinterpret_cast<char*>(this) + kHeaderBytes; }
  Container& entry_at(std::int64_t offset) { return *std::launder(reinterpret_cast<Container*>(data() + offset)); }

  void truncate(std::int64_t used) {
    for (std::int64_t offset = used; holds_containers && offset < filled; offset += kHandleBytes) {
      nested_bytes -= entry_at(offset).stack_bytes();
      entry_at(offset).~Container();
    }
    filled = used;
  }

  void destroy() override {
    // A long chain would overflow the machine's stack if each chunk destroyed the next.
    for (Chunk* chunk = this; chunk;) {
      auto* next = static_cast<Chunk*>(std::exchange(chunk->below.storage_, nullptr));
      chunk->truncate(0);
      const Buffer last_reference = std::move(chunk->memory);
      chunk->~Chunk();
      chunk = next && --next->references == 0 ? next : nullptr;
    }
  }
};

char* Container::extend(std::int64_t bytes, bool holds_containers) {
  static_assert(sizeof(Chunk) <= kHeaderBytes);
  auto* top = static_cast<Chunk*>(storage_);
  if (top && top->references == 1) top->truncate(used_);
  const bool is_newest = top && top->filled == used_;
  if (!is_newest || used_ + bytes > top->capacity) {
    constexpr std::int64_t kOverhead = kHeaderBytes + kAlignment;
    std::int64_t block = is_newest ? std::min(2 * (top->capacity + kOverhead), kLargestBlock) : kSmallestBlock;
    block = std::max(block, bytes + kOverhead);
    Buffer memory(block - kAlignment);
    top = new (memory.data()) Chunk;
    top->memory = std::move(memory);
    top->capacity = block - kOverhead;
    top->bytes_below = stack_bytes();
    top->holds_containers = holds_containers;
    top->below = std::move(*this);
    storage_ = top;
    used_ = 0;
  }
  top->filled += bytes;
  return top->data() + std::exchange(used_, top->filled);
}

char* Container::push(std::int64_t bytes) { return extend(room_for(bytes), false); }

void Container::push(Container entry) {
  const std::int64_t nested = entry.stack_bytes();
  new (extend(kHandleBytes, true)) Container(std::move(entry));
  static_cast<Chunk*>(storage_)->nested_bytes += nested;
}

bool Container::has_stack_entries() {
  while (storage_ && used_ == 0) *this = static_cast<Chunk*>(storage_)->below;
  return storage_ != nullptr;
}

const char* Container::pop(std::int64_t bytes) {
  if (bytes == 0 || !has_stack_entries()) return nullptr;
  ensure(used_ >= room_for(bytes), "a saved value has another size");
  used_ -= room_for(bytes);
  return static_cast<Chunk*>(storage_)->data() + used_;
}

Container Container::pop_container() {
  if (!has_stack_entries()) return {};
  auto* top = static_cast<Chunk*>(storage_);
  used_ -= kHandleBytes;
  Container entry = top->entry_at(used_);
  if (top->references == 1) top->truncate(used_);
  return entry;
}

std::int64_t Container::stack_bytes() const {
  const auto* top = dynamic_cast<const Chunk*>(storage_);
  if (!top) return storage_ ? storage_->held_bytes : 0;
  return top->bytes_below + kHeaderBytes + used_ + top->nested_bytes;
}

Container Container::sum(Container a, Container b, DType dtype, int depth) {
  if (depth == 0) return sum_of_arrays(std::move(a), std::move(b));
  if (!a.has_stack_entries()) return b;
  if (!b.has_stack_entries()) return a;
  Container total;
  if (static_cast<Chunk*>(a.storage_)->holds_containers) {
    std::vector<Container> entries;
    while (a.has_stack_entries() || b.has_stack_entries()) {
      entries.push_back(sum(a.pop_container(), b.pop_container(), dtype, depth - 1));
    }
    std::for_each(entries.rbegin(), entries.rend(), [&](Container& entry) { total.push(std::move(entry)); });
    return total;
  }
  const auto length_of = [](Container stack) {
    std::int64_t bytes = 0;
    for (; stack.has_stack_entries(); stack.used_ = 0) bytes += stack.used_;
    return bytes;
  };
  const std::int64_t length = std::max(length_of(a), length_of(b));
  char* const start = total.extend(length, false);
  std::memset(start, 0, length);
  for (Container* stack : {&a, &b}) {
    for (char* end = start + length; stack->has_stack_entries(); stack->used_ = 0) {
      end -= stack->used_;
      add_elements(dtype, end, static_cast<Chunk*>(stack->storage_)->data(), stack->used_);
    }
  }
  return total;
}

}  // namespace piragua
