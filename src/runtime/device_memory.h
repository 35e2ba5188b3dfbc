#pragma once

// Bytes and arrays that may be on the host or on a device.

#include <cstring>
#include <string>

#include "runtime/array.h"

namespace piragua {

template <class Byte>
struct Located {
  Byte* data = nullptr;
  Device* device = nullptr;
};

/// "cpu", or the device's name.
std::string place_name(const Device* device);

/// What an allocation takes there.
std::int64_t room_on_device(std::int64_t bytes);

/// At least one side of these is on a device.
void copy_with_device(Located<char> to, Located<const char> from, std::int64_t bytes);
void copy_with_device(const Array& target, const Array& source);
void zero_on_device(Located<char> to, std::int64_t bytes);

inline void copy_bytes(Located<char> to, Located<const char> from, std::int64_t bytes) {
  if (to.device || from.device) return copy_with_device(to, from, bytes);
  if (bytes > 0) std::memcpy(to.data, from.data, bytes);
}

inline void zero_bytes(Located<char> to, std::int64_t bytes) {
  if (to.device) return zero_on_device(to, bytes);
  if (bytes > 0) std::memset(to.data, 0, bytes);
}

/// The work on arrays that takes a kernel. A later layer, which can compile one, fills this in at start-up.
struct DeviceRoutines {
  /// Both are on one device, with any strides.
  void (*copy)(const Array& target, const Array& source) = nullptr;
  /// Both are row-major and on one device.
  void (*add)(const Array& sum, const char* addend) = nullptr;
};

inline constinit DeviceRoutines device_routines;

}  // namespace piragua
