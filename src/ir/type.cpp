#include "ir/type.h"

namespace piragua {

bool can_have_contents(const Type& type) {
  constexpr std::int64_t kMostElements = 16;
  if (type.is_stack() || (type.dtype != DType::kInt32 && type.dtype != DType::kInt64)) return false;
  const Size count = type.numel();
  return count.is_constant() && count.constant() <= kMostElements;
}

std::string Type::to_string() const {
  std::string text = std::string(name_of(dtype)) + piragua::to_string(shape);
  if (contents) text += " = " + piragua::to_string(*contents);
  for (int depth = 0; depth < stack_depth; ++depth) text.insert(0, "stack<").push_back('>');
  return text;
}

}  // namespace piragua
