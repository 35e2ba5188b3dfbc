#include "runtime/buffer.h"

#include <sys/mman.h>
#include <sys/sysinfo.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <new>

#include "base/error.h"
#include "base/fork_safe_mutex.h"
#include "runtime/counters.h"
#include "runtime/frugal_memory.h"

namespace piragua {
namespace {

using Header = Buffer::Header;
static_assert(sizeof(Header) <= kBufferAlignment);

// Four size classes for each power of two, so at most a quarter is wasted.
constexpr int kClassCount = 4 * 64;
constexpr std::int64_t kSmallestBlock = 256;
constexpr std::int64_t kHugePage = 2 << 20;
constexpr std::int64_t kSmallestCacheLimit = 64 << 20;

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

/// Keeps freed blocks, up to as many bytes as were ever in use at once, so that a training step allocates nothing.
class Allocator {
 public:
  Header* take(int size_class) {
    const std::lock_guard lock(lock_);
    const std::int64_t bytes = bytes_of(size_class);
    void* block = free_[size_class];
    if (block) {
      free_[size_class] = free_[size_class]->next_free;
      cached_ -= bytes;
    } else {
      block = from_system(bytes);
    }
    if (!block) return nullptr;
    peak_ = std::max(peak_, add_in_use(bytes));
    return new (block) Header{.size_class = size_class, .data = static_cast<char*>(block) + kBufferAlignment};
  }

  void give_back(Header* header) {
    const std::lock_guard lock(lock_);
    const std::int64_t bytes = bytes_of(header->size_class);
    add_in_use(-bytes);
    header->next_free = std::exchange(free_[header->size_class], header);
    cached_ += bytes;
  }

 private:
  static std::int64_t add_in_use(std::int64_t bytes) {
    const std::int64_t total = counters.bytes_in_use.load(std::memory_order_relaxed) + bytes;
    counters.bytes_in_use.store(total, std::memory_order_relaxed);
    if (total > counters.peak_bytes.load(std::memory_order_relaxed)) {
      counters.peak_bytes.store(total, std::memory_order_relaxed);
    }
    return total;
  }

  void* from_system(std::int64_t bytes) {
    if (cached_ > std::max(kSmallestCacheLimit, peak_) ||
        cached_ + counters.bytes_in_use + bytes > machine_memory() / 2) {
      shrink_cache(0);
    }
    // A fifth of the peak may have been rounding, which was never resident.
    if (FrugalMemory::is_on()) shrink_cache(peak_ - peak_ / 5 - counters.bytes_in_use - bytes);
    if (counters.bytes_in_use + bytes > machine_memory()) return nullptr;
    ++counters.system_allocations;
    if (bytes < kHugePage) return std::aligned_alloc(kBufferAlignment, bytes);
    void* block = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (block == MAP_FAILED) return nullptr;
    madvise(block, bytes, MADV_HUGEPAGE);
    return block;
  }

  void shrink_cache(std::int64_t most_bytes) {
    for (int size_class = kClassCount - 1; size_class >= 0; --size_class) {
      while (Header* header = cached_ > most_bytes ? free_[size_class] : nullptr) {
        free_[size_class] = header->next_free;
        cached_ -= bytes_of(size_class);
        if (bytes_of(size_class) < kHugePage) {
          std::free(header);
        } else {
          munmap(header, bytes_of(size_class));
        }
      }
    }
  }

  std::recursive_mutex& lock_ = shared_lock(SharedLock::kAllocator);
  std::array<Header*, kClassCount> free_{};
  std::int64_t cached_ = 0;
  std::int64_t peak_ = 0;
};

Allocator& allocator() {
  static auto* const instance = new Allocator;
  return *instance;
}

}  // namespace

Buffer::Buffer(std::int64_t bytes) {
  ensure(bytes >= 0, "a buffer has a negative size");
  if (bytes <= machine_memory()) header_ = allocator().take(class_of(bytes + std::int64_t{kBufferAlignment}));
  if (!header_) {
    fail(ErrorKind::kMemory, "cannot allocate {} bytes, with {} in use on a machine of {}", bytes,
         counters.bytes_in_use.load(), machine_memory());
  }
}

Buffer Buffer::borrow(char* data, void* owner, void (*give_back)(void*)) {
  Buffer buffer;
  buffer.header_ = new Header{.data = data, .owner = owner, .give_back = give_back};
  return buffer;
}

void Buffer::release(Header* header) {
  if (!header->give_back) return allocator().give_back(header);
  header->give_back(header->owner);
  delete header;
}

}  // namespace piragua
