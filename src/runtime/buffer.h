#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <utility>

namespace piragua {

/// Wherever a pointer to one says where something is, null means the host.
class Device;

inline constexpr std::size_t kBufferAlignment = 64;

/// A shared handle on aligned, uninitialised memory from the caching allocator, or on memory that another library owns.
class Buffer {
 public:
  Buffer() = default;
  /// Raises MemoryError if the bytes cannot be had.
  explicit Buffer(std::int64_t bytes);
  Buffer(std::int64_t bytes, Device* device);
  /// `give_back(owner)` is called when the last handle goes, on whichever thread that is.
  static Buffer borrow(char* data, void* owner, void (*give_back)(void*));
  Buffer(const Buffer& other) : header_(other.header_) {
    if (header_) header_->references.fetch_add(1, std::memory_order_relaxed);
  }
  Buffer(Buffer&& other) noexcept : header_(std::exchange(other.header_, nullptr)) {}
  Buffer& operator=(Buffer other) noexcept {
    std::swap(header_, other.header_);
    return *this;
  }
  ~Buffer() {
    if (header_ && header_->references.fetch_sub(1, std::memory_order_acq_rel) == 1) release(header_);
  }

  explicit operator bool() const { return header_ != nullptr; }
  bool operator==(const Buffer&) const = default;
  /// On a device this is an address that supports arithmetic, and must never be dereferenced.
  char* data() const { return header_->data; }
  Device* device() const { return header_ ? header_->device : nullptr; }
  /// A borrowed buffer may overlap any other.
  bool is_borrowed() const { return header_->give_back != nullptr; }
  bool is_shared() const { return header_->references.load(std::memory_order_acquire) > 1 || is_borrowed(); }

  /// Counts the in-place writes, so that backward can tell that what it saved has changed.
  std::uint32_t& version() const { return header_->version; }
  /// Counts those of them that autograd recorded, which leave the history of other views behind.
  std::uint32_t& recorded_version() const { return header_->recorded_version; }

  /// What kernels have made of these contents and keep for their next call, such as packed weights.
  struct Derived;
  /// Null the first time that `key` is asked for since the contents changed, so that what changes between calls keeps
  /// nothing. After that it is a buffer of `bytes` that `fill` has written once.
  Buffer derived(std::span<const std::int64_t> key, std::int64_t bytes, const std::function<void(char*)>& fill) const;
  /// Whoever writes into a buffer that may have been read must call this.
  void note_write() const {
    if (header_->derived.load(std::memory_order_relaxed)) forget_derived(header_);
  }
  /// Another library may write to it from now on, without telling us.
  void expose() const;

  struct Header {
    std::atomic<std::int32_t> references{1};
    std::uint32_t version = 0;
    std::uint32_t recorded_version = 0;
    std::int16_t size_class = 0;
    bool is_exposed = false;
    Header* next_free = nullptr;
    char* data = nullptr;
    void* owner = nullptr;
    void (*give_back)(void*) = nullptr;
    std::atomic<Derived*> derived{nullptr};
    Device* device = nullptr;
  };

 private:
  static void release(Header* header);
  static void forget_derived(Header* header);
  Header* header_ = nullptr;
};

}  // namespace piragua
