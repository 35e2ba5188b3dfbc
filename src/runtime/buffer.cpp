#include "runtime/buffer.h"

#include <sys/sysinfo.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <memory>
#include <new>

#include "base/error.h"
#include "base/fork_safe_mutex.h"
#include "base/release_chain.h"
#include "runtime/call_memory.h"
#include "runtime/counters.h"
#include "runtime/device.h"
#include "runtime/guard_pages.h"
#include "runtime/headroom.h"
#include "runtime/heap.h"

namespace piragua {
namespace {

using Header = Buffer::Header;
static_assert(sizeof(Header) <= kBufferAlignment);

// Small blocks come in four size classes for each power of two, so at most a quarter is wasted.
constexpr int kClassCount = 4 * 16;
constexpr std::int64_t kSmallestBlock = 256, kLargestSmallBlock = 64 << 10, kMostCached = 64 << 20;
/// These stand for a size class in a large block's header.
constexpr int kLasting = -1, kPassing = -2, kGuarded = -3;
/// Pages that are never touched cost nothing.
constexpr std::int64_t kSmallestMapping = 32 << 20;

int class_of(std::int64_t bytes) {
  const auto last = static_cast<std::uint64_t>(std::max(bytes, kSmallestBlock) - 1);
  const int shift = static_cast<int>(std::bit_width(last)) - 3;
  return shift * 4 + static_cast<int>((last >> shift) & 3);
}

std::int64_t bytes_of(int size_class) { return std::int64_t{size_class % 4 + 5} << (size_class / 4); }

/// Linux grants more than it has, and kills the process when the pages are touched; refusing is kinder.
std::int64_t machine_memory() {
  static const std::int64_t bytes = [] {
    struct sysinfo info {};
    return sysinfo(&info) == 0 ? static_cast<std::int64_t>((info.totalram + info.totalswap) * info.mem_unit)
                               : std::int64_t{1} << 48;
  }();
  return bytes;
}

/// It lies apart from the data, which must touch a guard page at either end.
struct GuardedHeader : Header {
  explicit GuardedHeader(std::int64_t bytes) : Header{.size_class = kGuarded}, block(bytes) { data = block.data(); }
  GuardedBlock block;
};

/// Keeps freed blocks, so that a training step asks the system for nothing. The memory of calls is kept apart from that
/// of tensors, since one lasting tensor in its midst would force the next call to map as much again.
class Allocator {
 public:
  Header* take(std::int64_t bytes, bool is_passing) {
    const std::lock_guard lock(lock_);
    const int size_class = bytes <= kLargestSmallBlock ? class_of(bytes) : is_passing ? kPassing : kLasting;
    bytes = size_class >= 0 ? bytes_of(size_class) : staggered(bytes);
    if (counters.bytes_in_use.load(std::memory_order_relaxed) + bytes > machine_memory()) return nullptr;
    void* block = size_class >= 0 ? take_small(size_class) : take_large(heap_of(size_class), bytes);
    if (!block) return nullptr;
    add_in_use(bytes);
    return new (block) Header{.size_class = static_cast<std::int16_t>(size_class),
                              .data = static_cast<char*>(block) + kBufferAlignment};
  }

  Header* take_guarded(std::int64_t bytes) {
    const std::lock_guard lock(lock_);
    if (counters.bytes_in_use.load(std::memory_order_relaxed) + bytes > machine_memory()) return nullptr;
    auto header = std::make_unique<GuardedHeader>(bytes);
    if (!header->data) return nullptr;
    ++counters.system_allocations;
    add_in_use(bytes);
    return header.release();
  }

  void give_back(Header* header) {
    const std::lock_guard lock(lock_);
    const int size_class = header->size_class;
    if (size_class == kGuarded) return give_back_guarded(static_cast<GuardedHeader*>(header));
    if (size_class < 0) return add_in_use(-heap_of(size_class).give_back(reinterpret_cast<char*>(header)));
    add_in_use(-bytes_of(size_class));
    header->next_free = std::exchange(free_[size_class], header);
    cached_ += bytes_of(size_class);
  }

  void release_idle() {
    const std::lock_guard lock(lock_);
    free_small_blocks();
    lasting_.trim();
    passing_.trim();
  }

 private:
  /// Neighbours start at different places in a page, or loads from one would wait for stores to the other.
  static std::int64_t staggered(std::int64_t bytes) {
    constexpr std::int64_t kPage = 4096, kShift = 17 * kBufferAlignment;
    return (bytes - kShift + kPage - 1) / kPage * kPage + kShift;
  }

  static void add_in_use(std::int64_t bytes) {
    const std::int64_t total = counters.bytes_in_use.load(std::memory_order_relaxed) + bytes;
    counters.bytes_in_use.store(total, std::memory_order_relaxed);
    if (total > counters.peak_bytes.load(std::memory_order_relaxed)) {
      counters.peak_bytes.store(total, std::memory_order_relaxed);
    }
  }

  static void give_back_guarded(GuardedHeader* header) {
    add_in_use(-header->block.bytes());
    delete header;
  }

  Heap& heap_of(int size_class) { return size_class == kPassing ? passing_ : lasting_; }

  void* take_small(int size_class) {
    if (Header* header = free_[size_class]) {
      free_[size_class] = header->next_free;
      cached_ -= bytes_of(size_class);
      return header;
    }
    if (cached_ > kMostCached) free_small_blocks();
    ++counters.system_allocations;
    if (void* block = std::aligned_alloc(kBufferAlignment, bytes_of(size_class))) return block;
    release_idle();
    return std::aligned_alloc(kBufferAlignment, bytes_of(size_class));
  }

  void* take_large(Heap& heap, std::int64_t bytes) {
    if (char* block = heap.take(bytes)) return block;
    heap.trim();
    ++counters.system_allocations;
    const bool is_roomy = counters.bytes_in_use + bytes < machine_memory() / 4;
    if (is_roomy && heap.grow(std::max(bytes, kSmallestMapping))) return heap.take(bytes);
    release_idle();
    return heap.grow(bytes) ? heap.take(bytes) : nullptr;
  }

  void free_small_blocks() {
    for (Header*& first : free_) {
      while (first) std::free(std::exchange(first, first->next_free));
    }
    cached_ = 0;
  }

  std::recursive_mutex& lock_ = shared_lock(SharedLock::kAllocator);
  std::array<Header*, kClassCount> free_{};
  std::int64_t cached_ = 0;
  Heap lasting_, passing_;
};

Allocator& allocator() {
  static auto* const instance = new Allocator;
  return *instance;
}

Header* allocate(std::int64_t bytes, bool is_passing) {
  ensure(bytes >= 0, "a buffer has a negative size");
  Header* header = nullptr;
  if (bytes <= machine_memory()) {
    header = has_guard_pages() ? allocator().take_guarded(bytes)
                               : allocator().take(bytes + std::int64_t{kBufferAlignment}, is_passing);
  }
  if (!header) {
    fail(ErrorKind::kMemory, "cannot allocate {} bytes, with {} in use on a machine of {}", bytes,
         counters.bytes_in_use.load(), machine_memory());
  }
  return header;
}

}  // namespace

void release_idle_memory() { allocator().release_idle(); }

Buffer::Buffer(std::int64_t bytes) : header_(allocate(bytes, false)) {}

Buffer::Buffer(std::int64_t bytes, Device* device) {
  if (!device) {
    header_ = allocate(bytes, false);
    return;
  }
  ensure(bytes >= 0, "a buffer has a negative size");
  char* data = device->allocate(bytes);
  header_ = new Header{.data = data, .device = device};
}

Buffer call_memory(std::int64_t bytes) {
  if (bytes <= kLargestSmallBlock) return Buffer(bytes);
  Header* header = allocate(bytes, true);
  return Buffer::borrow(header->data, header, [](void* owner) { allocator().give_back(static_cast<Header*>(owner)); });
}

Buffer Buffer::borrow(char* data, void* owner, void (*give_back)(void*)) {
  Buffer buffer;
  buffer.header_ = new Header{.data = data, .owner = owner, .give_back = give_back};
  return buffer;
}

void Buffer::release(Header* header) {
  if (header->derived.load(std::memory_order_relaxed)) forget_derived(header);
  if (!header->give_back && !header->device) return allocator().give_back(header);
  const std::unique_ptr<Header> owned(header);
  if (header->device) return header->device->release(header->data);
  // The lender may have borrowed the memory from us in turn.
  release_chain(std::unique_ptr<void, void (*)(void*)>(header->owner, header->give_back));
}

}  // namespace piragua
