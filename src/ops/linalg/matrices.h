#pragma once

// Words for batches of matrices, which stand in the last two axes.

#include <initializer_list>

#include "ops/composite.h"

namespace piragua::linalg {

/// They return x, the second one with a single form for its two sizes.
Value require_matrices(Value x, std::string_view name = "x");
Value require_square(Value x, std::string_view name = "x");

/// The batch shape of x, followed by `tail`.
Shape batch_of(Value x, std::initializer_list<Size> tail = {});
Size shorter_side(Value x);
/// x broadcast to a batch shape.
Value with_batch(Value x, Shape batch);
/// The spacing of a float or complex dtype at 1.
double epsilon_of(DType dtype);

Value transposed(Value x);
Value adjoint(Value x);
Value times(Value a, Value b);
Value times(Value a, Value b, Value c);
/// A batch of vectors as matrices.
Value as_row(Value x);
Value as_column(Value x);

/// One bool matrix, to broadcast against x.
Value is_diagonal(Value x);
/// Identity matrices of x's shape and dtype.
Value identity_like(Value x);
/// The triangle that ends at a diagonal, with zeros elsewhere.
Value lower(Value x, int diagonal = 0);
Value upper(Value x, int diagonal = 0);
/// The strict lower triangle, with ones on the diagonal.
Value unit_lower(Value x);
/// The Hermitian matrix that has x's lower triangle.
Value hermitian_from_lower(Value x);
/// The diagonals of square matrices, and the reverse.
Value diagonal_of(Value x);
Value diagonal_matrix(Value x);

/// `count` rows or columns from `first`.
Value rows_of(Value x, const Size& first, const Size& count);
Value columns_of(Value x, const Size& first, const Size& count);
/// x at (row, column) in matrices of zeros of the shape of `whole`.
Value placed(Value x, Value whole, const Size& row, const Size& column);

/// a^-1 b and b a^-1 for a triangular a. A zero on its diagonal gives infinities, not an error.
Value solve_triangular(Value a, Value b, bool is_upper, bool is_unit = false);
Value solve_triangular_right(Value b, Value a, bool is_upper);
/// a^-1 b for any a, with no error either.
Value solve_unchecked(Value a, Value b);

}  // namespace piragua::linalg
