#include "runtime/device_memory.h"

#include <algorithm>

#include "base/error.h"
#include "runtime/device.h"

namespace piragua {
namespace {

/// Up to this many bytes, moving more than is needed costs less than a kernel, which may have to be compiled.
constexpr std::int64_t kSmallTransfer = 64 << 10;

std::int64_t bytes_of(const Array& array) { return array.numel() * size_of(array.dtype); }

bool is_dense(const Array& array) {
  Dims order;
  return array.dense_order(order);
}

bool have_same_strides(const Array& a, const Array& b) {
  for (int axis = 0; axis < a.rank(); ++axis) {
    if (a.shape[axis] != 1 && a.strides[axis] != b.strides[axis]) return false;
  }
  return true;
}

bool repeats_one_element(const Array& array) {
  return std::ranges::all_of(array.strides, [](std::int64_t stride) { return stride == 0; });
}

/// From the first element to the end of the last. Strides on a device are never negative.
std::int64_t spanned_bytes(const Array& array) {
  std::int64_t elements = 1;
  for (int axis = 0; axis < array.rank(); ++axis) elements += (array.shape[axis] - 1) * array.strides[axis];
  return elements * size_of(array.dtype);
}

/// The same layout in another place, with the gaps.
Array mirror(const Array& array, Device* device) {
  const std::int64_t bytes = spanned_bytes(array);
  Array copy{Buffer(bytes, device), 0, array.dtype, array.shape, array.strides};
  copy_bytes({copy.address(), device}, {array.address(), array.device()}, bytes);
  return copy;
}

void download(const Array& target, const Array& source) {
  const bool is_compact = spanned_bytes(source) <= std::max(kSmallTransfer, 2 * bytes_of(source));
  target.copy_from(is_compact ? mirror(source, nullptr) : source.copy());
}

void upload(const Array& target, const Array& source) {
  if (!is_dense(target)) return target.copy_from(source.copy_to(target.device()));
  if (repeats_one_element(source)) {
    const char* first = source.data();
    if (std::all_of(first, first + size_of(source.dtype), [](char byte) { return byte == 0; })) {
      return zero_bytes({target.address(), target.device()}, bytes_of(target));
    }
    if (bytes_of(target) > kSmallTransfer) return target.copy_from(mirror(source, target.device()));
  }
  const Array arranged{Buffer(bytes_of(target)), 0, target.dtype, target.shape, target.strides};
  arranged.copy_from(source);
  target.copy_from(arranged);
}

}  // namespace

std::string place_name(const Device* device) { return device ? device->name() : "cpu"; }

std::int64_t room_on_device(std::int64_t bytes) {
  constexpr std::int64_t kAlignment = PIRAGUA_DEVICE_ALIGNMENT;
  return (bytes + kAlignment - 1) / kAlignment * kAlignment;
}

void copy_with_device(Located<char> to, Located<const char> from, std::int64_t bytes) {
  if (!to.device) return from.device->copy_to_host(to.data, from.data, bytes);
  if (!from.device) return to.device->copy_to_device(to.data, from.data, bytes);
  if (to.device == from.device) return to.device->copy_on_device(to.data, from.data, bytes);
  const Buffer between(bytes);
  from.device->copy_to_host(between.data(), from.data, bytes);
  to.device->copy_to_device(to.data, between.data(), bytes);
}

void copy_with_device(const Array& target, const Array& source) {
  if (target.numel() == 0) return;
  if (have_same_strides(target, source) && is_dense(target)) {
    return copy_bytes({target.address(), target.device()}, {source.address(), source.device()}, bytes_of(target));
  }
  if (target.device() == source.device()) return device_routines.copy(target, source);
  if (!target.device()) return download(target, source);
  upload(target, source.on_host());
}

void zero_on_device(Located<char> to, std::int64_t bytes) { to.device->fill(to.data, 0, bytes); }

Array Array::on(Device* place) const {
  if (place == device()) return *this;
  return numel() > 0 && is_dense(*this) ? mirror(*this, place) : copy_to(place);
}

void Array::refuse_host_access() const {
  fail(ErrorKind::kRuntime, "this needs a tensor's elements on the host, but they are on {}; call cpu() on it first",
       place_name(device()));
}

}  // namespace piragua
