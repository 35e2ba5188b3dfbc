#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "base/dtype.h"
#include "base/scalar.h"
#include "runtime/buffer.h"

namespace piragua {

/// Paddle's limit too.
inline constexpr int kMaxRank = 9;

/// Sizes or strides, stored inline so that making a tensor allocates nothing for them.
class Dims {
 public:
  Dims() = default;
  Dims(std::span<const std::int64_t> values);

  /// Raises ValueError past `kMaxRank`.
  void push_back(std::int64_t value);
  int size() const { return size_; }
  std::int64_t operator[](int axis) const { return values_[axis]; }
  std::int64_t& operator[](int axis) { return values_[axis]; }
  const std::int64_t* begin() const { return values_.data(); }
  const std::int64_t* end() const { return values_.data() + size_; }
  bool operator==(const Dims&) const = default;

 private:
  std::array<std::int64_t, kMaxRank> values_{};
  int size_ = 0;
};

/// A tensor's elements in memory. Copies share the buffer.
struct Array {
  Buffer buffer;
  /// The offset and the strides count elements.
  std::int64_t offset = 0;
  DType dtype = DType::kFloat32;
  Dims shape, strides;

  /// Row-major and uninitialised.
  static Array empty(DType dtype, const Dims& shape, Device* device = nullptr);
  static Array of(Scalar value, DType dtype);
  static Array filled(Scalar value, DType dtype, const Dims& shape, Device* device = nullptr);

  Device* device() const { return buffer.device(); }
  /// The first element, wherever it is.
  char* address() const { return buffer.data() + offset * size_of(dtype); }
  /// The first element, for the host to read or write. Raises RuntimeError if it is on a device.
  char* data() const {
    if (device()) [[unlikely]] {
      refuse_host_access();
    }
    return address();
  }
  int rank() const { return shape.size(); }
  std::int64_t numel() const;
  bool is_row_major() const;
  /// The axes from the outermost in memory to the innermost. False if the elements have gaps or overlap.
  bool dense_order(Dims& order) const;

  /// A row-major copy, in the same place.
  Array copy() const;
  Array copy_to(Device* device) const;
  /// This array if it is there already, and otherwise a copy. A dense one keeps its order of axes.
  Array on(Device* device) const;
  Array on_host() const { return on(nullptr); }
  /// The shapes and dtypes must agree, and the two must not overlap. Each may be anywhere.
  void copy_from(const Array& source) const;

  [[noreturn]] void refuse_host_access() const;
};

/// Strides count bytes here, and may be negative or unaligned.
void copy_strided(char* target, const Dims& target_strides, const char* source, const Dims& source_strides,
                  const Dims& shape, int element_size);
Dims byte_strides(const Array& array);

}  // namespace piragua
