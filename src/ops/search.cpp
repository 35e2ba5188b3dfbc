// Ops that sort, rank and find elements.
#include "ops/composite.h"
#include "ops/ordering.h"

namespace piragua {
namespace {

Value read_along(Value x, Value positions, int axis) {
  const Ints axes = axes_but(x.rank(), axis);
  return gather(x, {positions}, axes, positions.shape());
}

/// The first operand with its `axis` last. A 0-d tensor is one row of one element.
Value as_rows(const Call& op) {
  const int axis = axis_argument(op, "axis", op[0].rank());
  return op[0].rank() == 0 ? reshape(op[0], {1}) : move_axis(op[0], axis, op[0].rank() - 1);
}

/// The values and indices that positions in `as_rows` select. The values are read through the very indices that are
/// returned, so backward need not sort again.
Results chosen_elements(const Call& op, Value positions, bool keeps_axis = true) {
  const Value x = op[0];
  if (x.rank() == 0) return {x, constant(0, DType::kInt64)};
  const int axis = axis_argument(op, "axis", x.rank());
  const Value kept = move_axis(positions, x.rank() - 1, axis);
  if (keeps_axis) return {read_along(x, kept, axis), kept};
  Shape shape = x.shape();
  shape.erase(shape.begin() + axis);
  const Value indices = reshape(kept, shape);
  return {reshape(read_along(x, insert_axis(indices, axis), axis), shape), indices};
}

Size rank_argument(const Call& op, Value rows) {
  const Size k = size_argument(op, "k");
  require_at_most(1, k, "k must be at least 1");
  require_at_most(k, rows.dim(-1), "k must not exceed the size of the axis");
  return k;
}

/// The sort is always stable, which satisfies either value of `stable`.
Results argsort(const Call& op) {
  const Value rows = as_rows(op);
  return chosen_elements(op, sorted_positions(rows, rows.dim(-1), op.flag("descending")));
}

/// The result is always in order, which satisfies either value of `sorted`.
Results topk(const Call& op) {
  const Value rows = as_rows(op);
  return chosen_elements(op, sorted_positions(rows, rank_argument(op, rows), op.flag("largest")));
}

Results kthvalue(const Call& op) {
  const Value rows = as_rows(op);
  const Size k = rank_argument(op, rows);
  return chosen_elements(op, slice_axis(sorted_positions(rows, k), rows.rank() - 1, k - 1, 1), op.flag("keepdim"));
}

/// The smallest of the commonest values, at its last position. No NaN equals another.
Results mode(const Call& op) {
  const Value rows = detach(as_rows(op));
  const int last = rows.rank() - 1;
  require_at_most(1, rows.dim(last), "an empty axis has no mode");
  const Value order = sorted_positions(rows, rows.dim(last)), sorted = read_along(rows, order, last);
  const Value here = iota(rows.shape(), last);
  const Value so_far = where(is_nan(sorted), 0, here - insertion_points(sorted, sorted, false));
  const Value is_best = equal(so_far, reduce(so_far, Combine::kMax, Ints{last}, true));
  const Value first_best = reduce(where(is_best, here, size_value(rows.dim(last))), Combine::kMin, Ints{last}, true);
  return chosen_elements(op, read_along(order, first_best, last), op.flag("keepdim"));
}

Results searchsorted(const Call& op) {
  const Value sorted = op[0], values = op[1];
  require(sorted.rank() > 0, "the sorted sequence must have an axis");
  if (sorted.rank() > 1) {
    const std::string problem = "a sorted sequence of several axes must match the values on all but the last";
    if (sorted.rank() != values.rank()) fail(ErrorKind::kRuntime, "{}", problem);
    for (int axis = 0; axis + 1 < sorted.rank(); ++axis) {
      const Size &ours = sorted.dim(axis), &theirs = values.dim(axis);
      if (is_less(ours, theirs) || is_less(theirs, ours)) fail(ErrorKind::kRuntime, "{}", problem);
      require_equal(ours, theirs, problem);
    }
  }
  return cast(insertion_points(sorted, values, op.flag("right")), op.flag("out_int32") ? DType::kInt32 : DType::kInt64);
}

Results nonzero(const Call& op) {
  require(op[0].rank() > 0, "a 0-d tensor has no positions");
  Values columns = coordinates_of(true_positions(cast(op[0], DType::kBool)), op[0].shape());
  for (Value& column : columns) column = insert_axis(column, 1);
  return concatenate(columns, 1);
}

Results masked_select(const Call& op) {
  require(op[1].dtype() == DType::kBool, "the mask must be bool, but it is {}", op[1].dtype());
  const Shape shape = broadcast_shapes(op[0].shape(), op[1].shape());
  const Value flat = reshape(broadcast_to(op[0], shape), {product(shape)});
  return read_along(flat, true_positions(broadcast_to(op[1], shape)), 0);
}

/// The runs of equal slices along an axis, which are in order first if `sorts`.
struct Runs {
  Value values, first, inverse, counts;
};

Runs find_runs(const Call& op, bool sorts) {
  const DType dtype = op.dtype("dtype");
  require(dtype == DType::kInt32 || dtype == DType::kInt64, "the dtype must be int32 or int64, not {}", dtype);
  const Ints axes = op.ints("axis");
  require(axes.size() <= 1, "it takes one axis at most, not {}", axes.size());
  const Value x = detach(axes.empty() || op[0].rank() == 0 ? reshape(op[0], {op[0].numel()}) : op[0]);
  const int axis = axes.empty() ? 0 : normalize_axis(axes[0], x.rank());
  const Size& length = x.dim(axis);
  const Value matrix = reshape(move_axis(x, axis, 0), {length, product(collapse_axes(x.shape(), Ints{axis}))});

  const Value here = iota({length}, 0), order = sorts ? sorted_rows(matrix) : here;
  const auto rows_at = [&](Value positions) {
    return gather(matrix, {insert_axis(read_along(order, positions, 0), 1)}, {-1, 1}, matrix.shape());
  };
  const Value differs = reduce(not_equal(rows_at(here), rows_at(maximum(here - 1, 0))), Combine::kMax, Ints{1});
  const Value starts = true_positions(differs | equal(here, 0));
  const Size& count = starts.dim(0);
  const Value ends =
      where(iota({count}, 0) + 1 < size_value(count), embed(starts, {count}, {-1}, {1}), size_value(length));
  const Value first = read_along(order, starts, 0), run = repeated_positions(ends - starts, length);
  const Value inverse = sorts ? scatter(zeros_like(run), run, {order}, {-1}, Combine::kReplace) : run;
  return {emit("index_select", {x, first, axis}), cast(first, dtype), cast(inverse, dtype), cast(ends - starts, dtype)};
}

/// A result that was not asked for is empty.
Value if_asked(const Call& op, std::string_view flag, Value result) {
  return op.flag(flag) ? result : constant(0, result.dtype(), {0});
}

Results unique(const Call& op) {
  const Runs runs = find_runs(op, true);
  return {runs.values, if_asked(op, "return_index", runs.first), if_asked(op, "return_inverse", runs.inverse),
          if_asked(op, "return_counts", runs.counts)};
}

Results unique_consecutive(const Call& op) {
  const Runs runs = find_runs(op, false);
  return {runs.values, if_asked(op, "return_inverse", runs.inverse), if_asked(op, "return_counts", runs.counts)};
}

const OpFamily kFamily({
    {.name = "argsort",
     .signature = "Tensor x, int axis = -1, bool descending = false, bool stable = false",
     .traits = kKeepsHalves,
     .decompose = argsort},
    {.name = "topk",
     .signature = "Tensor x, sizes k, int axis = -1, bool largest = true, bool sorted = true",
     .traits = kKeepsHalves,
     .decompose = topk},
    {.name = "kthvalue",
     .signature = "Tensor x, sizes k, int axis = -1, bool keepdim = false",
     .traits = kKeepsHalves,
     .decompose = kthvalue},
    {.name = "mode",
     .signature = "Tensor x, int axis = -1, bool keepdim = false",
     .traits = kKeepsHalves,
     .decompose = mode},
    {.name = "searchsorted",
     .signature = "Tensor sorted_sequence, Tensor values, bool out_int32 = false, bool right = false",
     .decompose = searchsorted},
    {.name = "nonzero", .signature = "Tensor condition", .decompose = nonzero},
    {.name = "masked_select", .signature = "Tensor x, Tensor mask", .traits = kKeepsHalves, .decompose = masked_select},
    {.name = "unique",
     .signature = "Tensor x, bool return_index = false, bool return_inverse = false, bool return_counts = false, "
                  "ints axis = [], dtype dtype = int64",
     .traits = kKeepsHalves,
     .decompose = unique},
    {.name = "unique_consecutive",
     .signature = "Tensor x, bool return_inverse = false, bool return_counts = false, ints axis = [], "
                  "dtype dtype = int64",
     .traits = kKeepsHalves,
     .decompose = unique_consecutive},
});

}  // namespace
}  // namespace piragua
