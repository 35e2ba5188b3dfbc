// The words for matrices, and the ops on their diagonals.
#include "ops/linalg/matrices.h"

#include <limits>

#include "ops/element.h"

namespace piragua::linalg {
namespace {

/// Column minus row, as one matrix.
Value distance_above_diagonal(Value x) {
  const Shape matrix = {x.dim(-2), x.dim(-1)};
  return iota(matrix, 1, DType::kInt32) - iota(matrix, 0, DType::kInt32);
}

Results chosen_diagonal(const Call& op) {
  const int rank = op[0].rank();
  if (rank < 2) fail(ErrorKind::kIndex, "'x' must have at least 2 axes, but it has {}", rank);
  const Ints given = {op.integer("axis1"), op.integer("axis2")};
  for (const std::int64_t axis : given) {
    if (axis < -rank || axis >= rank) fail(ErrorKind::kIndex, "axis {} is out of range for {} axes", axis, rank);
  }
  const Ints axes = distinct_axes(given, rank);
  const auto first = static_cast<int>(axes[0]), second = static_cast<int>(axes[1]);
  const Value x = move_axis(move_axis(op[0], first, rank - 1), second > first ? second - 1 : second, rank - 1);
  constexpr std::int64_t kBeyondAnySize = std::int64_t{1} << 60;
  const std::int64_t offset = std::clamp(op.integer("offset"), -kBeyondAnySize, kBeyondAnySize);
  const Size row = offset < 0 ? min(-offset, x.dim(-2)) : Size(0),
             column = offset > 0 ? min(offset, x.dim(-1)) : Size(0);
  const Size length = max(min(x.dim(-2) - row, x.dim(-1) - column), 0);
  return diagonal_of(columns_of(rows_of(x, row, length), column, length));
}

Results trace(const Call& op) {
  require_numeric(op[0]);
  const Value diagonal = chosen_diagonal(op)[0];
  return sum(diagonal, {diagonal.rank() - 1});
}

constexpr std::string_view kDiagonal = "Tensor x, int offset = 0, int axis1 = 0, int axis2 = 1";

const OpFamily kFamily({
    {.name = "prim.diagonal",
     .signature = "Tensor x",
     .traits = kIndexMap | kKeepsHalves,
     .infer = [](const Call& op) -> Types {
       require(op[0].rank() >= 2, "'x' must hold matrices");
       require_equal(op[0].dim(-2), op[0].dim(-1), "the matrices must be square");
       return {{op[0].dtype(), batch_of(op[0], {op[0].dim(-1)})}};
     },
     .vjp = [](const Backward& op) -> Results { return diagonal_matrix(op.g); },
     .element =
         [](Element& e) {
           Shape position = e.index;
           position.push_back(e.index.back());
           return e.at(0, position);
         }},
    {.name = "diagonal", .signature = kDiagonal, .traits = kView | kKeepsHalves, .decompose = chosen_diagonal},
    {.name = "trace", .signature = kDiagonal, .decompose = trace},
});

}  // namespace

Value require_matrices(Value x, std::string_view name) {
  require(x.rank() >= 2, "'{}' must be a matrix or a batch of matrices, but it is {}-d", name, x.rank());
  return require_inexact(x);
}

Value require_square(Value x, std::string_view name) {
  require_matrices(x, name);
  require_equal(x.dim(-2), x.dim(-1), fmt::format("'{}' must have as many rows as columns", name));
  const Size& size = x.dim(x.dim(-2).is_constant() ? -2 : -1);
  return reshape(x, batch_of(x, {size, size}));
}

Shape batch_of(Value x, std::initializer_list<Size> tail) {
  Shape shape(x.shape().begin(), x.shape().end() - 2);
  shape.insert(shape.end(), tail);
  return shape;
}

Size shorter_side(Value x) {
  const Size &m = x.dim(-2), &n = x.dim(-1);
  if (is_equal(m, n) || is_less(n, m)) return n;
  return is_less(m, n) ? m : min(m, n);
}

Value with_batch(Value x, Shape batch) {
  batch.insert(batch.end(), {x.dim(-2), x.dim(-1)});
  return broadcast_to(x, batch);
}

double epsilon_of(DType dtype) {
  return real_dtype(dtype) == DType::kFloat64 ? std::numeric_limits<double>::epsilon()
                                              : std::numeric_limits<float>::epsilon();
}

Value transposed(Value x) { return move_axis(x, x.rank() - 1, x.rank() - 2); }
Value adjoint(Value x) { return conj(transposed(x)); }
Value times(Value a, Value b) { return emit("matmul", {a, b}); }
Value times(Value a, Value b, Value c) { return times(times(a, b), c); }
Value as_row(Value x) { return insert_axis(x, x.rank() - 1); }
Value as_column(Value x) { return insert_axis(x, x.rank()); }

Value is_diagonal(Value x) { return equal(distance_above_diagonal(x), 0); }
Value identity_like(Value x) { return broadcast_to(cast(is_diagonal(x), x.dtype()), x.shape()); }
Value lower(Value x, int diagonal) { return where(distance_above_diagonal(x) <= diagonal, x, 0); }
Value upper(Value x, int diagonal) { return where(distance_above_diagonal(x) >= diagonal, x, 0); }
Value unit_lower(Value x) { return where(is_diagonal(x), 1, lower(x)); }

Value hermitian_from_lower(Value x) {
  const Value mirrored = where(distance_above_diagonal(x) <= 0, x, adjoint(x));
  return is_complex(x.dtype()) ? where(is_diagonal(x), real(x), mirrored) : mirrored;
}

Value diagonal_of(Value x) { return emit("prim.diagonal", {x}); }

Value diagonal_matrix(Value x) {
  const Value row = as_row(x), spread = broadcast_to(row, batch_of(row, {x.dim(-1), x.dim(-1)}));
  return where(is_diagonal(spread), spread, 0);
}

Value rows_of(Value x, const Size& first, const Size& count) {
  return slice_axis(x, x.rank() - 2, first, max(count, 0));
}

Value columns_of(Value x, const Size& first, const Size& count) {
  return slice_axis(x, x.rank() - 1, first, max(count, 0));
}

Value placed(Value x, Value whole, const Size& row, const Size& column) {
  Shape starts(x.rank() - 2, 0);
  starts.insert(starts.end(), {row, column});
  return embed(x, whole.shape(), starts, Ints(x.rank(), 1));
}

}  // namespace piragua::linalg
