#include "runtime/array.h"

#include <algorithm>
#include <cstring>

#include "base/error.h"
#include "base/size.h"
#include "runtime/device_memory.h"

namespace piragua {
namespace {

struct StridedCopy {
  const Dims &target_strides, &source_strides, &shape;
  /// The axes from here on are one run of `run_bytes` on both sides.
  int outer_axes;
  std::int64_t run_bytes;

  template <int kBytes>
  void copy_runs(char* target, const char* source, int axis) const {
    for (std::int64_t i = 0; i < shape[axis]; ++i) {
      std::memcpy(target + i * target_strides[axis], source + i * source_strides[axis], kBytes);
    }
  }

  void copy(char* target, const char* source, int axis) const {
    if (axis == outer_axes) {
      std::memcpy(target, source, run_bytes);
    } else if (axis + 1 == outer_axes && run_bytes == 4) {
      copy_runs<4>(target, source, axis);
    } else {
      for (std::int64_t i = 0; i < shape[axis]; ++i) {
        copy(target + i * target_strides[axis], source + i * source_strides[axis], axis + 1);
      }
    }
  }
};

}  // namespace

Dims::Dims(std::span<const std::int64_t> values) {
  for (const std::int64_t value : values) push_back(value);
}

void Dims::push_back(std::int64_t value) {
  require(size_ < kMaxRank, "a tensor may have at most {} axes", kMaxRank);
  values_[size_++] = value;
}

Array Array::empty(DType dtype, const Dims& shape, Device* device) {
  Array array{.dtype = dtype, .shape = shape, .strides = shape};
  Size count = 1;
  for (int axis = shape.size(); axis-- > 0;) {
    array.strides[axis] = count.constant();
    count = count * shape[axis];
  }
  array.buffer = Buffer((count * size_of(dtype)).constant(), device);
  return array;
}

Array Array::of(Scalar value, DType dtype) {
  Array array{.buffer = Buffer(size_of(dtype)), .dtype = dtype};
  value.store(dtype, array.data());
  return array;
}

Array Array::filled(Scalar value, DType dtype, const Dims& shape, Device* device) {
  Array repeated = of(value, dtype);
  repeated.shape = shape;
  for (int axis = 0; axis < shape.size(); ++axis) repeated.strides.push_back(0);
  return repeated.copy_to(device);
}

std::int64_t Array::numel() const {
  std::int64_t count = 1;
  for (const std::int64_t size : shape) count *= size;
  return count;
}

bool Array::is_row_major() const {
  std::int64_t expected = 1;
  for (int axis = rank(); axis-- > 0;) {
    if (shape[axis] != 1 && strides[axis] != expected) return numel() == 0;
    expected *= shape[axis];
  }
  return true;
}

bool Array::dense_order(Dims& order) const {
  order = {};
  for (int axis = 0; axis < rank(); ++axis) order.push_back(axis);
  // An empty batch keeps the order of the others too, if its strides show one.
  const bool is_empty = numel() == 0;
  if (is_empty ? std::find(strides.begin(), strides.end(), 0) != strides.end() : is_row_major()) return true;
  // Axes of size 1 keep their places, so a batch of one has the order of any other batch.
  for (int i = 0; i < rank(); ++i) {
    for (int j = i + 1; j < rank() && shape[i] != 1; ++j) {
      if (shape[j] != 1 && strides[static_cast<int>(order[j])] > strides[static_cast<int>(order[i])]) {
        std::swap(order[i], order[j]);
      }
    }
  }
  std::int64_t expected = 1;
  for (int i = rank(); i-- > 0;) {
    const int axis = static_cast<int>(order[i]);
    if (shape[axis] != 1 && strides[axis] != expected) return is_empty;
    expected *= shape[axis];
  }
  return true;
}

Array Array::copy() const { return copy_to(device()); }

Array Array::copy_to(Device* device) const {
  Array result = empty(dtype, shape, device);
  result.copy_from(*this);
  return result;
}

void Array::copy_from(const Array& source) const {
  ensure(shape == source.shape && dtype == source.dtype, "copied between arrays of different types");
  if (device() || source.device()) return copy_with_device(*this, source);
  copy_strided(data(), byte_strides(*this), source.data(), byte_strides(source), shape, size_of(dtype));
  buffer.note_write();
}

Dims byte_strides(const Array& array) {
  Dims strides;
  for (const std::int64_t stride : array.strides) strides.push_back(stride * size_of(array.dtype));
  return strides;
}

void copy_strided(char* target, const Dims& target_strides, const char* source, const Dims& source_strides,
                  const Dims& shape, int element_size) {
  if (std::find(shape.begin(), shape.end(), 0) != shape.end()) return;
  StridedCopy plan{target_strides, source_strides, shape, shape.size(), element_size};
  for (; plan.outer_axes > 0; --plan.outer_axes) {
    const int axis = plan.outer_axes - 1;
    if (shape[axis] != 1 && (target_strides[axis] != plan.run_bytes || source_strides[axis] != plan.run_bytes)) break;
    plan.run_bytes *= shape[axis];
  }
  plan.copy(target, source, 0);
}

}  // namespace piragua
