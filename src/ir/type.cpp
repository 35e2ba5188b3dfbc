#include "ir/type.h"

namespace piragua {

bool can_have_contents(const Type& type) {
  constexpr std::int64_t kMostElements = 16;
  if (type.is_container() || (type.dtype != DType::kInt32 && type.dtype != DType::kInt64)) return false;
  const Size count = type.numel();
  return count.is_constant() && count.constant() <= kMostElements;
}

Type joined_arrays(const Type& a, const Type& b) {
  if (a.array == ArrayKind::kEmpty || b.array == ArrayKind::kEmpty) return a.array == ArrayKind::kEmpty ? b : a;
  Type joined = b;
  if (a.array == ArrayKind::kManyRanks || a.rank() != b.rank()) joined.array = ArrayKind::kManyRanks;
  for (int axis = 0; a.rank() == b.rank() && axis < a.rank(); ++axis) {
    if (a.shape[axis] != b.shape[axis]) joined.shape[axis] = -1;
  }
  return joined;
}

std::string Type::to_string() const {
  std::string text = std::string(name_of(dtype)) + piragua::to_string(shape);
  if (contents) text += " = " + piragua::to_string(*contents);
  if (array != ArrayKind::kNoArray) text = kArrayWords.at(static_cast<int>(array)) + ("<" + text + ">");
  for (int depth = 0; depth < stack_depth; ++depth) text.insert(0, "stack<").push_back('>');
  return text;
}

}  // namespace piragua
