#pragma once

#include <cstdint>
#include <string>
#include <type_traits>

#include "base/dtype.h"

namespace piragua {

/// One number as Python knows it: a bool, an integer, a float or a complex number.
class Scalar {
 public:
  Scalar() = default;
  Scalar(bool value) : dtype_(DType::kBool), integer_(value), real_(value) {}
  Scalar(int value) : Scalar(std::int64_t{value}) {}
  Scalar(std::int64_t value) : integer_(value), real_(static_cast<double>(value)) {}
  Scalar(double value);
  Scalar(double real, double imag);

  /// bool, int64, float64 or complex128.
  DType dtype() const { return dtype_; }
  /// Floats are truncated; those out of range give the lowest int64, as x86 does.
  std::int64_t integer() const { return integer_; }
  double real() const { return real_; }
  double imag() const { return imag_; }
  bool truth() const { return real_ != 0 || imag_ != 0; }

  /// The value that an element of `dtype` would hold: wrapped or rounded.
  Scalar converted(DType dtype) const;
  static Scalar load(DType dtype, const void* element);
  void store(DType dtype, void* element) const;

  /// Compares bits, so NaN equals itself and the two zeros differ.
  bool operator==(const Scalar& other) const;
  /// Text that reads back to the same value.
  std::string to_string() const;

 private:
  DType dtype_ = DType::kInt64;
  std::int64_t integer_ = 0;
  double real_ = 0;
  double imag_ = 0;
};

/// The extremes of a real dtype; infinite for floats.
Scalar lowest_of(DType dtype);
Scalar highest_of(DType dtype);

}  // namespace piragua
