#pragma once

// For external ops that compute each element on its own, in double precision.

#include <algorithm>

#include "ops/host_call.h"
#include "runtime/thread_pool.h"

namespace piragua {

/// An element of a float32 or float64 tensor.
inline double float_at(const HostValue& tensor, std::int64_t at) {
  if (tensor.type->dtype == DType::kFloat32) return reinterpret_cast<const float*>(tensor.data)[at];
  return reinterpret_cast<const double*>(tensor.data)[at];
}

/// Sets each element of a float32 or float64 tensor to `element(position)`, which is costly and must not throw.
template <class Element>
void fill_floats(const HostValue& tensor, Element element) {
  constexpr std::int64_t kElementsOfAPart = 512;
  const DType dtype = tensor.type->dtype;
  const std::int64_t count = tensor.bytes / size_of(dtype);
  const auto most_parts = static_cast<int>(std::clamp<std::int64_t>(count / kElementsOfAPart, 1, thread_count()));
  run_in_parts(most_parts, [&](int part, int parts) {
    for (std::int64_t at = count * part / parts, end = count * (part + 1) / parts; at < end; ++at) {
      const double value = element(at);
      if (dtype == DType::kFloat32) {
        reinterpret_cast<float*>(tensor.data)[at] = static_cast<float>(value);
      } else {
        reinterpret_cast<double*>(tensor.data)[at] = value;
      }
    }
  });
}

}  // namespace piragua
