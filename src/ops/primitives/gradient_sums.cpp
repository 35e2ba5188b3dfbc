// The gradient of a lookup is a few elements among zeros. Adding just those to a sum keeps a loop that looks up one row
// on each trip linear in its trips.
#include "ops/primitives/gradient_sums.h"

#include <algorithm>

#include "ops/builder.h"
#include "ops/op_def.h"
#include "ops/size_checks.h"
#include "ops/vocabulary.h"

namespace piragua {
namespace {

/// An op that adds its second operand into a few places of its first.
bool is_sparse_sum(const Operation& op) {
  if (op.has(kOnArrays)) return op.info().find("adds") >= 0 && Call(op).flag("adds");
  return rules_of(op).destination && rules_of(op).combine && rules_of(op).combine(Call(op)) == Combine::kSum;
}

bool is_zeros(const Operation& op) {
  if (op.result().type().is_container()) return op.operands().empty() && op.regions().empty();
  return op.has(kUniform) && !Call(op).literal("value").truth();
}

/// Null unless `b` is the gradient of a slice whose start depends on data.
Value with_slice_added(Value a, Value b) {
  if (!b.definer() || !b.definer()->has(kEmbeds)) return {};
  const Call embedding(*b.definer());
  const Value part = embedding[0];
  const Shape& starts = embedding.sizes("starts");
  const Ints steps(starts.size(), 1);
  const auto is_late = [](const Size& start) { return !Builder::current().symbols().hint(start); };
  if (embedding.literal("fill").truth() || embedding.ints("steps") != steps ||
      std::none_of(starts.begin(), starts.end(), is_late) ||
      !std::all_of(starts.begin(), starts.end(), provably_non_negative)) {
    return {};
  }
  for (int axis = 0; axis < a.rank(); ++axis) {
    require_at_most(starts[axis] + part.dim(axis), a.dim(axis), "a padding that depends on data cannot crop here");
  }
  return update_slice(a, slice(a, starts, part.shape(), steps) + part, starts, steps);
}

}  // namespace

Value joined_slices(const Call& sum) {
  constexpr std::size_t kMostParts = 16;
  std::vector<Call> parts;
  for (Values pending = sum.operands; !pending.empty();) {
    const Operation* op = pending.back().definer();
    pending.pop_back();
    if (!op || parts.size() + pending.size() >= kMostParts) return {};
    if (op->has(kEmbeds)) {
      parts.emplace_back(*op);
    } else if (&op->info() == sum.def) {
      pending.insert(pending.end(), op->operands().begin(), op->operands().end());
    } else {
      return {};
    }
  }
  const Shape& whole = sum[0].shape();
  const auto axis = static_cast<int>(std::ranges::mismatch(whole, parts[0][0].shape()).in1 - whole.begin());
  if (axis == sum[0].rank()) return {};
  Values ordered;
  Shape starts(whole.size(), 0);
  for (; !parts.empty(); starts[axis] = starts[axis] + ordered.back().dim(axis)) {
    const auto next = std::ranges::find_if(parts, [&](const Call& part) { return part.sizes("starts") == starts; });
    if (next == parts.end() || next->literal("fill").truth() || next->ints("steps") != Ints(whole.size(), 1)) return {};
    Shape others = (*next)[0].shape();
    others[axis] = whole[axis];
    if (others != whole) return {};
    ordered.push_back((*next)[0]);
    parts.erase(next);
  }
  return starts[axis] == whole[axis] ? concatenate(ordered, axis) : Value();
}

Value add_gradients(Value a, Value b) {
  const bool is_container = a.type().is_container();
  if (!is_container && a.shape() != b.shape()) return a + b;
  if (const Value sum = Builder::current().block().enclosing() ? with_slice_added(a, b) : Value()) return sum;
  std::vector<const Operation*> sums;
  Value base = b;
  for (; base.definer() && is_sparse_sum(*base.definer()); base = base.definer()->operand(0)) {
    sums.push_back(base.definer());
  }
  if (!base.definer() || !is_zeros(*base.definer())) return is_container ? emit("prim.container_add", {a, b}) : a + b;
  for (; !sums.empty(); sums.pop_back()) {
    Call call(*sums.back());
    call.operands[0] = a;
    a = Builder::current().emit(std::move(call))[0];
  }
  return a;
}

}  // namespace piragua
