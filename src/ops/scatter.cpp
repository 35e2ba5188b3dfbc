// Ops that write into a copy of a tensor at listed or masked positions.
#include <algorithm>

#include "ops/composite.h"
#include "ops/lookup.h"
#include "ops/ordering.h"

namespace piragua {
namespace {

Value fitted_updates(Value x, Value updates, const Lookup& lookup) {
  require_same_dtype({x, updates});
  require_same_shape(updates.shape(), lookup.shape, "the updates must have the shape of what the index selects");
  return reshape(updates, lookup.shape);
}

/// Without `overwrite`, a listed row becomes the sum of its updates. Updates past the last index are not used.
Results scatter_rows(const Call& op) {
  require(op[0].rank() > 0, "a 0-d tensor has no rows");
  const Lookup lookup = look_up_list(op[0], op[1], 0);
  Value x = op[0], updates = op[2];
  if (op[1].rank() > 0 && updates.rank() > 0) {
    require_at_most(op[1].dim(0), updates.dim(0), "each index needs a row of updates");
    updates = slice_axis(updates, 0, 0, op[1].dim(0));
  }
  updates = fitted_updates(x, updates, lookup);
  if (op.flag("overwrite")) return scatter(x, updates, lookup.indices, lookup.axes, Combine::kReplace);
  x = scatter(x, zeros_like(updates), lookup.indices, lookup.axes, Combine::kReplace);
  return scatter(x, updates, lookup.indices, lookup.axes, Combine::kSum);
}

Results scatter_nd_add(const Call& op) {
  const Lookup lookup = look_up_coordinates(op[0], op[1]);
  return scatter(op[0], fitted_updates(op[0], op[2], lookup), lookup.indices, lookup.axes, Combine::kSum);
}

Results index_add(const Call& op) {
  require_rank(op[1], 1, "index");
  const Lookup lookup = look_up_list(op[0], op[1], indexed_axis(op));
  return scatter(op[0], fitted_updates(op[0], op[2], lookup), lookup.indices, lookup.axes, Combine::kSum,
                 ErrorKind::kValue);
}

Combine combine_named(const std::string& name) {
  if (name == "assign") return Combine::kReplace;
  if (name == "add" || name == "mean") return Combine::kSum;
  if (name == "mul" || name == "multiply") return Combine::kProduct;
  require(name == "amax" || name == "amin",
          "reduce must be 'assign', 'add', 'mul', 'multiply', 'mean', 'amax' or 'amin', but it is '{}'", name);
  return name == "amax" ? Combine::kMax : Combine::kMin;
}

/// The index and the values of `put_along_axis`, in one shape. As in Paddle, an index that is longer than the tensor
/// on `axis` is not broadcast.
std::pair<Value, Value> placed_values(const Call& op, int axis) {
  const Value x = op[0], values = cast(op[2], x.dtype());
  Value index = op[1];
  require_rank(index, x.rank(), "indices");
  Shape shape = x.shape();
  shape[axis] = index.dim(axis);
  if (op.flag("broadcast") && !is_less(x.dim(axis), index.dim(axis))) index = broadcast_to(index, shape);
  for (int other = 0; other < x.rank(); ++other) {
    require_at_most(index.dim(other), shape[other], fmt::format("the index must not be larger on axis {}", other));
  }
  if (op.flag("broadcast") || values.rank() == 0) return {index, broadcast_to(values, index.shape())};
  require_rank(values, x.rank(), "values");
  for (int each = 0; each < x.rank(); ++each) {
    require_at_most(index.dim(each), values.dim(each), fmt::format("each index on axis {} needs a value", each));
  }
  return {index, slice(values, Shape(x.rank(), 0), index.shape(), Ints(x.rank(), 1))};
}

Results put_along_axis(const Call& op) {
  const int axis = indexed_axis(op);
  const auto [given, values] = placed_values(op, axis);
  const Combine combine = combine_named(op.text("reduce"));
  const Values indices{wrap_index(given, op[0].dim(axis))};
  const Ints axes = axes_but(op[0].rank(), axis);
  if (combine == Combine::kReplace) return scatter(op[0], values, indices, axes, combine);

  Value x = to_compute_dtype(combine == Combine::kSum ? op[0] : require_real(op[0]));
  const bool includes_self = op.flag("include_self");
  const Value writes = scatter(constant(0, DType::kInt64, x.shape()), constant(1, DType::kInt64, values.shape()),
                               indices, axes, Combine::kSum);
  if (!includes_self) {
    Scalar neutral = combine == Combine::kSum ? 0 : 1;
    if (combine >= Combine::kMax) neutral = combine == Combine::kMax ? lowest_of(x.dtype()) : highest_of(x.dtype());
    x = where(writes > 0, scalar_like(x, neutral), x);
  }
  x = scatter(x, values, indices, axes, combine);
  if (op.text("reduce") == "mean") {
    const Value count = includes_self ? writes + 1 : maximum(writes, 1);
    x = is_inexact(x.dtype()) ? x / cast(count, real_dtype(x.dtype()))
                              : emit("floor_divide", {cast(x, DType::kInt64), count});
  }
  return cast(x, op[0].dtype());
}

/// The masked elements take the first elements of `value`, both in row-major order.
Results masked_scatter(const Call& op) {
  const Value x = op[0], source = op[2];
  require(op[1].dtype() == DType::kBool, "the mask must be bool, but it is {}", op[1].dtype());
  require_same_dtype({x, source});
  const Shape shape = broadcast_shapes(x.shape(), op[1].shape());
  const Value positions = true_positions(broadcast_to(op[1], shape));
  require_at_most(positions.dim(0), source.numel(), "'value' must have an element for each one that is masked");
  const Value updates = slice_axis(reshape(source, {source.numel()}), 0, 0, positions.dim(0));
  const Value flat = reshape(broadcast_to(x, shape), {product(shape)});
  return reshape(scatter(flat, updates, {positions}, {-1}, Combine::kReplace), shape);
}

/// With `wrap`, the diagonal of a tall matrix starts again after a row that is left alone.
Results fill_diagonal(const Call& op) {
  const Value x = op[0];
  require_least_rank(x, 2, "x");
  const Value columns = size_value(x.dim(-1));
  Value step = iota(x.shape(), 0);
  if (x.rank() == 2 && op.flag("wrap")) step = step % (columns + 1);
  Value is_on = (step < columns) & equal(iota(x.shape(), x.rank() - 1), step + op.scalar("offset", DType::kInt64));
  for (int axis = 0; x.rank() > 2 && axis + 1 < x.rank(); ++axis) {
    require_equal(x.dim(axis), x.dim(-1), "with more than 2 axes, all must have one size");
    is_on = is_on & equal(iota(x.shape(), axis), step);
  }
  return where(is_on, op.scalar("value", x.dtype()), x);
}

/// `y` has the other axes of x, and then the diagonal.
Results fill_diagonal_tensor(const Call& op) {
  const Value x = op[0];
  require_least_rank(x, 2, "x");
  const Ints pair = distinct_axes({op.integer("dim1"), op.integer("dim2")}, x.rank());
  const Size offset = op.integer("offset"), row = max(-offset, 0), column = max(offset, 0);
  const Size length = max(min(x.dim(pair[0]) - row, x.dim(pair[1]) - column), 0);
  Lookup lookup;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const bool is_crossed = axis == pair[0] || axis == pair[1];
    lookup.axes.push_back(is_crossed ? -1 : std::ssize(lookup.shape));
    if (is_crossed) lookup.indices.push_back(iota({length}, 0) + size_value(axis == pair[0] ? row : column));
    if (!is_crossed) lookup.shape.push_back(x.dim(axis));
  }
  lookup.shape.push_back(length);
  return scatter(x, fitted_updates(x, op[1], lookup), lookup.indices, lookup.axes, Combine::kReplace);
}

const OpFamily kFamily(
    {
        {.name = "scatter",
         .signature = "Tensor x, Tensor index, Tensor updates, bool overwrite = true",
         .traits = kKeepsHalves,
         .decompose = scatter_rows},
        {.name = "scatter_nd_add",
         .signature = "Tensor x, Tensor index, Tensor updates",
         .traits = kKeepsHalves,
         .decompose = scatter_nd_add},
        {.name = "index_add",
         .signature = "Tensor x, Tensor index, Tensor add_value, int axis = 0",
         .traits = kKeepsHalves,
         .decompose = index_add},
        {.name = "put_along_axis",
         .signature = R"(Tensor arr, Tensor indices, Tensor values, int axis, str reduce = "assign", )"
                      "bool include_self = true, bool broadcast = false",
         .traits = kKeepsHalves,
         .decompose = put_along_axis},
        {.name = "masked_fill",
         .signature = "Tensor x, Tensor mask, Tensor value",
         .traits = kKeepsHalves,
         .decompose = [](const Call& op) -> Results { return where(op[1], cast(op[2], op[0].dtype()), op[0]); }},
        {.name = "masked_scatter",
         .signature = "Tensor x, Tensor mask, Tensor value",
         .traits = kKeepsHalves,
         .decompose = masked_scatter},
        {.name = "fill_diagonal",
         .signature = "Tensor x, scalar value = 0, scalar offset = 0, bool wrap = false",
         .traits = kKeepsHalves,
         .decompose = fill_diagonal},
        {.name = "fill_diagonal_tensor",
         .signature = "Tensor x, Tensor y, int offset = 0, int dim1 = 0, int dim2 = 1",
         .traits = kKeepsHalves,
         .decompose = fill_diagonal_tensor},
    },
    {"scatter", "index_add", "put_along_axis", "masked_fill", "masked_scatter", "fill_diagonal",
     "fill_diagonal_tensor"});

}  // namespace
}  // namespace piragua
