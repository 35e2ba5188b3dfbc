#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/dtype.h"
#include "base/size.h"

namespace piragua {

/// A tensor, or a stack of them.
struct Type {
  DType dtype = DType::kFloat32;
  Shape shape;
  /// The elements of a small integer tensor, where they are known as sizes.
  std::optional<Shape> contents;
  /// 0 for a tensor, 1 for a stack of tensors, 2 for a stack of those.
  int stack_depth = 0;

  int rank() const { return static_cast<int>(shape.size()); }
  Size numel() const { return product(shape); }
  bool is_stack() const { return stack_depth > 0; }
  Type without_contents() const { return {dtype, shape, std::nullopt, stack_depth}; }
  bool operator==(const Type&) const = default;
  std::string to_string() const;
};

/// Only int32 and int64 tensors of a few elements keep track of their contents.
bool can_have_contents(const Type& type);

using Types = std::vector<Type>;

}  // namespace piragua
