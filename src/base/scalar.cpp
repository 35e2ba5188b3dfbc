#include "base/scalar.h"

#include <fmt/core.h>

#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

namespace piragua {
namespace {

template <class T>
T read(const void* element, int index = 0) {
  T value;
  std::memcpy(&value, static_cast<const char*>(element) + index * sizeof(T), sizeof(T));
  return value;
}

template <class T>
void write(void* element, T value, int index = 0) {
  std::memcpy(static_cast<char*>(element) + index * sizeof(T), &value, sizeof(T));
}

double from_float16(std::uint16_t bits) {
  const int exponent = (bits >> 10) & 31, fraction = bits & 1023;
  double magnitude = exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(fraction + 1024, exponent - 25);
  if (exponent == 31) magnitude = fraction == 0 ? INFINITY : NAN;
  return (bits & 0x8000) != 0 ? -magnitude : magnitude;
}

std::uint16_t to_float16(float value) {
  const int sign = std::signbit(value) ? 0x8000 : 0;
  const double magnitude = std::fabs(value);
  if (std::isnan(value)) return sign | 0x7E00;
  if (magnitude >= 65520) return sign | 0x7C00;
  const int exponent = magnitude < 0x1p-14 ? -14 : std::ilogb(magnitude);
  // A fraction that rounds up to 2048 carries into the exponent.
  return sign | (((exponent + 14) << 10) + static_cast<int>(std::nearbyint(std::ldexp(magnitude, 10 - exponent))));
}

std::uint16_t to_bfloat16(float value) {
  if (std::isnan(value)) return 0x7FC0;
  const auto bits = std::bit_cast<std::uint32_t>(value);
  return (bits + 0x7FFF + ((bits >> 16) & 1)) >> 16;
}

std::string float_text(double value) {
  if (std::isnan(value)) return "nan";
  std::string text = fmt::format("{}", value);
  if (text.find_first_of(".en") == std::string::npos) text += ".0";
  return text;
}

}  // namespace

Scalar::Scalar(double value)
    : dtype_(DType::kFloat64),
      integer_(std::fabs(value) < 0x1p63 ? static_cast<std::int64_t>(value) : std::numeric_limits<std::int64_t>::min()),
      real_(value) {}

Scalar::Scalar(double real, double imag) : Scalar(real) {
  dtype_ = DType::kComplex128;
  imag_ = imag;
}

Scalar Scalar::load(DType dtype, const void* element) {
  switch (dtype) {
    case DType::kBool:
      return read<std::uint8_t>(element) != 0;
    case DType::kUInt8:
      return int{read<std::uint8_t>(element)};
    case DType::kInt8:
      return int{read<std::int8_t>(element)};
    case DType::kInt16:
      return int{read<std::int16_t>(element)};
    case DType::kInt32:
      return read<std::int32_t>(element);
    case DType::kInt64:
      return read<std::int64_t>(element);
    case DType::kFloat16:
      return from_float16(read<std::uint16_t>(element));
    case DType::kBFloat16:
      return double{std::bit_cast<float>(std::uint32_t{read<std::uint16_t>(element)} << 16)};
    case DType::kFloat32:
      return double{read<float>(element)};
    case DType::kFloat64:
      return read<double>(element);
    case DType::kComplex64:
      return {read<float>(element), read<float>(element, 1)};
    case DType::kComplex128:
      return {read<double>(element), read<double>(element, 1)};
  }
  return {};
}

void Scalar::store(DType dtype, void* element) const {
  // Going through double would round a large integer twice.
  const auto single = is_inexact(dtype_) ? static_cast<float>(real_) : static_cast<float>(integer_);
  const bool fits_int32 = !is_inexact(dtype_) || std::fabs(real_) < 0x1p31;
  const auto narrow = fits_int32 ? static_cast<std::int32_t>(integer_) : std::numeric_limits<std::int32_t>::min();
  switch (dtype) {
    case DType::kBool:
      return write<std::uint8_t>(element, truth() ? 1 : 0);
    case DType::kUInt8:
    case DType::kInt8:
      return write(element, static_cast<std::uint8_t>(narrow));
    case DType::kInt16:
      return write(element, static_cast<std::int16_t>(narrow));
    case DType::kInt32:
      return write(element, narrow);
    case DType::kInt64:
      return write(element, integer_);
    case DType::kFloat16:
      return write(element, to_float16(single));
    case DType::kBFloat16:
      return write(element, to_bfloat16(single));
    case DType::kFloat32:
      return write(element, single);
    case DType::kFloat64:
      return write(element, real_);
    case DType::kComplex64:
      write(element, single);
      return write(element, static_cast<float>(imag_), 1);
    case DType::kComplex128:
      write(element, real_);
      return write(element, imag_, 1);
  }
}

Scalar Scalar::converted(DType dtype) const {
  std::array<char, 16> element{};
  store(dtype, element.data());
  return load(dtype, element.data());
}

bool Scalar::operator==(const Scalar& other) const {
  const auto bits = [](double value) { return std::bit_cast<std::uint64_t>(value); };
  return dtype_ == other.dtype_ && integer_ == other.integer_ && bits(real_) == bits(other.real_) &&
         bits(imag_) == bits(other.imag_);
}

std::string Scalar::to_string() const {
  if (dtype_ == DType::kBool) return truth() ? "true" : "false";
  if (dtype_ == DType::kInt64) return std::to_string(integer_);
  if (dtype_ == DType::kFloat64) return float_text(real_);
  return fmt::format("complex({}, {})", float_text(real_), float_text(imag_));
}

Scalar highest_of(DType dtype) {
  if (is_inexact(dtype)) return std::numeric_limits<double>::infinity();
  if (dtype == DType::kBool) return true;
  if (dtype == DType::kUInt8) return 255;
  return static_cast<std::int64_t>(~std::uint64_t{0} >> (65 - 8 * size_of(dtype)));
}

Scalar lowest_of(DType dtype) {
  if (is_inexact(dtype)) return -std::numeric_limits<double>::infinity();
  if (dtype == DType::kBool) return false;
  return dtype == DType::kUInt8 ? 0 : -highest_of(dtype).integer() - 1;
}

}  // namespace piragua
