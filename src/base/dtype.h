#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace piragua {

enum class DType : std::uint8_t {
  kBool,
  kUInt8,
  kInt8,
  kInt16,
  kInt32,
  kInt64,
  kFloat16,
  kBFloat16,
  kFloat32,
  kFloat64,
  kComplex64,
  kComplex128,
};
inline constexpr int kDTypeCount = 12;

constexpr bool is_integer(DType t) { return t >= DType::kUInt8 && t <= DType::kInt64; }
constexpr bool is_half(DType t) { return t == DType::kFloat16 || t == DType::kBFloat16; }
constexpr bool is_float(DType t) { return t >= DType::kFloat16 && t <= DType::kFloat64; }
constexpr bool is_complex(DType t) { return t >= DType::kComplex64; }
/// Floats and complex numbers: the dtypes that have gradients.
constexpr bool is_inexact(DType t) { return t >= DType::kFloat16; }

/// The dtype of each part of a complex number; any other dtype is its own.
constexpr DType real_dtype(DType t) {
  if (!is_complex(t)) return t;
  return t == DType::kComplex64 ? DType::kFloat32 : DType::kFloat64;
}
constexpr DType complex_dtype(DType t) {
  return real_dtype(t) == DType::kFloat64 ? DType::kComplex128 : DType::kComplex64;
}
/// The dtype that arithmetic on `t` is carried out in.
constexpr DType compute_dtype(DType t) { return is_half(t) ? DType::kFloat32 : t; }

int size_of(DType t);
/// Paddle's name, such as "float32".
std::string_view name_of(DType t);
std::optional<DType> parse_dtype(std::string_view name);

/// The narrowest dtype that holds both, in the order bool < integer < float < complex.
DType common_dtype(DType a, DType b);

}  // namespace piragua
