#include "base/dtype.h"

#include <algorithm>
#include <array>

namespace piragua {
namespace {

constexpr std::array<std::string_view, kDTypeCount> kNames = {"bool",    "uint8",   "int8",      "int16",
                                                              "int32",   "int64",   "float16",   "bfloat16",
                                                              "float32", "float64", "complex64", "complex128"};
constexpr std::array<int, kDTypeCount> kSizes = {1, 1, 1, 2, 4, 8, 2, 2, 4, 8, 8, 16};

}  // namespace

int size_of(DType t) { return kSizes[static_cast<int>(t)]; }

std::string_view name_of(DType t) { return kNames[static_cast<int>(t)]; }

std::optional<DType> parse_dtype(std::string_view name) {
  const auto* found = std::find(kNames.begin(), kNames.end(), name);
  if (found == kNames.end()) return std::nullopt;
  return static_cast<DType>(found - kNames.begin());
}

DType common_dtype(DType a, DType b) {
  const DType low = std::min(a, b), high = std::max(a, b);
  if (low == DType::kUInt8 && high == DType::kInt8) return DType::kInt16;
  if (low == DType::kFloat16 && high == DType::kBFloat16) return DType::kFloat32;
  if (low == DType::kFloat64 && high == DType::kComplex64) return DType::kComplex128;
  return high;
}

}  // namespace piragua
