#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "base/dtype.h"
#include "base/size.h"

namespace piragua {

/// What is known of a tensor array's elements.
enum class ArrayKind : std::uint8_t {
  kNoArray,
  kEmpty,
  /// They have the type's shape, in which -1 stands for a size that differs between them.
  kOneRank,
  kManyRanks,  // the shape is that of the newest, and of those that have its rank
};

/// A tensor or a container: an array of tensors, or a stack of tensors or containers. A stack has no shape.
struct Type {
  DType dtype = DType::kFloat32;
  Shape shape;
  /// The elements of a small integer tensor, where they are known as sizes.
  std::optional<Shape> contents;
  /// 1 for a stack of tensors or arrays, 2 for a stack of those, and so on.
  int stack_depth = 0;
  ArrayKind array = ArrayKind::kNoArray;

  int rank() const { return static_cast<int>(shape.size()); }
  Size numel() const { return product(shape); }
  bool is_array() const { return stack_depth == 0 && array != ArrayKind::kNoArray; }
  bool is_container() const { return stack_depth > 0 || array != ArrayKind::kNoArray; }
  Type without_contents() const { return {dtype, shape, std::nullopt, stack_depth, array}; }
  bool operator==(const Type&) const = default;
  std::string to_string() const;
};

/// Only int32 and int64 tensors of a few elements keep track of their contents.
bool can_have_contents(const Type& type);

/// The type of an array that may hold the elements of either of two.
Type joined_arrays(const Type& a, const Type& b);

/// How each kind of array but the first is written.
inline constexpr std::array<const char*, 4> kArrayWords = {"", "empty_array", "array", "mixed_array"};

using Types = std::vector<Type>;

}  // namespace piragua
