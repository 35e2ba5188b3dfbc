// Tensor arrays as users know them. Eager mode has lists instead.
#include <algorithm>

#include "ops/builder.h"
#include "ops/op_def.h"
#include "ops/size_checks.h"
#include "ops/vocabulary.h"

namespace piragua {
namespace {

Value array_argument(const Call& op) {
  if (!op[0].type().is_array()) fail(ErrorKind::kType, "'array' must be a tensor array, not a tensor");
  return op[0];
}

Value tensor_argument(const Call& op, std::string_view name) {
  if (op.tensor(name).type().is_container()) fail(ErrorKind::kType, "'{}' must be a tensor, not an array", name);
  return op.tensor(name);
}

Value index_argument(const Call& op) {
  const Value index = tensor_argument(op, "i");
  if (index.dtype() != DType::kInt64) fail(ErrorKind::kType, "the index must be int64, not {}", index.dtype());
  require_equal(index.numel(), 1, "the index must have one element");
  return reshape(index, {});
}

/// What was written at a known index, if every write since then had a known index too.
Value known_element(Value array, Value index) {
  const std::optional<Shape>& wanted = index.type().contents;
  for (; wanted && array.definer() && &array.definer()->info() == &op_named("prim.array_write");
       array = array.definer()->operand(0)) {
    const std::optional<Shape>& written = array.definer()->operand(1).type().contents;
    if (written == wanted) return array.definer()->operand(2);
    if (!written || !((*written)[0] - (*wanted)[0]).is_constant()) break;
  }
  return {};
}

bool has_varying_size(const Shape& shape) { return std::count(shape.begin(), shape.end(), Size(-1)) > 0; }

/// Sizes that differ between the elements are read while the program runs.
Shape element_shape(Value array, Value index) {
  Symbols& symbols = Builder::current().symbols();
  if (array.type().array == ArrayKind::kEmpty) {
    // A body may read what a later line of it writes on an earlier trip.
    require(symbols.is_declaration(), "the array is empty");
    return {symbols.add()};
  }
  Shape shape = array.shape();
  if (!has_varying_size(shape)) return shape;
  const Shape read = contents_of(emit("prim.array_shape", {array, index, array.rank()}));
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis].is(-1)) shape[axis] = max(read[axis], 0);
  }
  return shape;
}

Results array_read(const Call& op) {
  const Value array = array_argument(op), index = index_argument(op);
  const bool has_one_shape = array.type().array == ArrayKind::kOneRank && !has_varying_size(array.shape());
  if (const Value known = has_one_shape ? Value() : known_element(array, index)) return known;
  return emit("prim.array_read", {array, index, element_shape(array, index)});
}

Results array_write(const Call& op) {
  const Value array = array_argument(op), x = cast(tensor_argument(op, "x"), array.dtype());
  return emit("prim.array_write", {array, index_argument(op), x});
}

/// Gives the joined elements, and the size that each had along the axis.
Results array_to_tensor(const Call& op) {
  const Value array = array_argument(op);
  const Size count =
      op.has("length") ? op.sizes("length").at(0) : max(contents_of(emit("prim.array_length", {array}))[0], 0);
  Shape shape = element_shape(array, constant(0, DType::kInt64));
  const bool stacks = op.flag("use_stack");
  require(stacks || !shape.empty(), "0-d tensors cannot be concatenated; stack them");
  const int axis = normalize_axis(op.integer("axis"), static_cast<int>(shape.size()) + (stacks ? 1 : 0));
  Shape stacked = shape;
  stacked.insert(stacked.begin(), checked_size(count, "the length must not be negative"));
  const Value joined = move_axis(emit("prim.array_stack", {array, stacked}), 0, axis);
  const Size each = axis < std::ssize(shape) ? shape[axis] : 1;
  const Value sizes = broadcast_to(size_value(each, DType::kInt32), {stacked[0]});
  if (stacks) return {joined, sizes};
  shape[axis] = each * stacked[0];
  return {reshape(joined, shape), sizes};
}

constexpr std::uint32_t kPlain = kStructural | kKeepsHalves | kOnArrays;

const OpFamily kFamily({
    {.name = "create_array",
     .signature = "dtype dtype",
     .traits = kPlain,
     .decompose = [](const Call& op) -> Results {
       return zeros_of({.dtype = op.dtype("dtype"), .array = ArrayKind::kEmpty});
     }},
    {.name = "array_write_",
     .signature = "Tensor! array, Tensor x, Tensor i",
     .traits = kPlain,
     .decompose = array_write},
    {.name = "array_read", .signature = "Tensor array, Tensor i", .traits = kPlain, .decompose = array_read},
    {.name = "array_length",
     .signature = "Tensor x",
     .traits = kPlain,
     .decompose = [](const Call& op) -> Results {
       return reshape(emit("prim.array_length", {array_argument(op)}), {1});
     }},
    // With a `length`, only that many elements are taken, and the result's size does not depend on data.
    {.name = "array_to_tensor",
     .signature = "Tensor x, int axis, bool use_stack, sizes length = none",
     .traits = kPlain,
     .decompose = array_to_tensor},
});

}  // namespace
}  // namespace piragua
