#pragma once

#include <cstdint>

#include "base/dtype.h"

namespace piragua::fourier {

/// Discrete Fourier transforms along the middle axis of row-major [outer, length, inner] arrays. If one side is real,
/// the other holds only the length / 2 + 1 frequencies that are not conjugates of others.
struct Transform {
  const char* input;
  char* output;
  DType input_dtype, output_dtype;
  std::int64_t outer, length, inner;
  /// The sign of the exponent is negative in a forward transform.
  bool is_forward;
  double scale;

  /// Computes in double precision, in O(n log n) for every length, which must be positive.
  void run() const;
};

}  // namespace piragua::fourier
