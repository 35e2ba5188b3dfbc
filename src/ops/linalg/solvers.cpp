// The triangular factorizations, and what is computed from them: solutions, inverses and determinants.
#include "ops/linalg/matrices.h"
#include "ops/linalg/routines.h"

namespace piragua::linalg {
namespace {

constexpr bool kUpper = true, kLower = false, kUnit = true;

Types square_type(const Call& op) { return {require_square(op[0]).type()}; }

void require_system(Value a, Value b) {
  require_matrices(b, "the right-hand side");
  require_same_dtype({a, b});
  require_equal(require_square(a, "the matrix").dim(-1), b.dim(-2),
                "the matrix and the right-hand side must have as many rows");
}

Types solution_type(const Call& op) {
  require_system(op[0], op[1]);
  require_same_shape(batch_of(op[0]), batch_of(op[1]), "the batches must have one shape");
  return {op[1].type()};
}

/// Emits a primitive that solves a x = b, on batches that broadcast.
Value solve_with(std::string_view primitive, Value a, Value b, std::vector<Argument> options = {}) {
  require_system(a, b);
  if (a.rank() == 2 && b.rank() > 2) {
    // One matrix serves the whole batch, whose right-hand sides become the columns of one system.
    const Value rows_first = move_axis(b, b.rank() - 2, 0);
    const Value columns = reshape(rows_first, {b.dim(-2), product(batch_of(b, {b.dim(-1)}))});
    return move_axis(reshape(solve_with(primitive, a, columns, std::move(options)), rows_first.shape()), 0,
                     b.rank() - 2);
  }
  const Shape batch = broadcast_shapes(batch_of(a), batch_of(b));
  options.insert(options.begin(), {with_batch(a, batch), with_batch(b, batch)});
  return emit(primitive, options);
}

Results solve_gradient(const Backward& op) {
  const Value of_b = emit("prim.solve", {adjoint(op[0]), op.g});
  return {-times(of_b, adjoint(op.y)), of_b};
}

Results triangular_solve_gradient(const Backward& op) {
  const bool is_upper = op.flag("upper"), is_unit = op.flag("is_unit");
  const Value of_b = solve_triangular(adjoint(op[0]), op.g, !is_upper, is_unit), of_a = -times(of_b, adjoint(op.y));
  return {is_upper ? upper(of_a, is_unit ? 1 : 0) : lower(of_a, is_unit ? -1 : 0), of_b};
}

/// As in NumPy 1, y is a batch of vectors if it has the shape of x without the last axis.
Results solve(const Call& op) {
  const Value x = require_square(op[0]), y = op[1];
  bool holds_vectors = y.rank() == x.rank() - 1;
  for (int axis = 0; holds_vectors && axis < y.rank(); ++axis) {
    holds_vectors = !is_less(x.dim(axis), y.dim(axis)) && !is_less(y.dim(axis), x.dim(axis));
  }
  if (y.rank() != 1 && !holds_vectors) return solve_with("prim.solve", x, y);
  const Value solution = solve_with("prim.solve", x, as_column(y));
  return reshape(solution, batch_of(solution, {solution.dim(-2)}));
}

Results triangular_solve(const Call& op) {
  const bool transposes = op.flag("transpose");
  const Value x = require_square(op[0]);
  return solve_triangular(transposes ? transposed(x) : x, op[1], op.flag("upper") != transposes,
                          op.flag("unitriangular"));
}

// LU: row i of the product of the factors is row order[i] of the matrix.

struct RowOrder {
  Value order, inverse;
};

RowOrder row_order(Value pivots, const Size& rows) {
  const Values both = emit_all("prim.pivot_order", {pivots, Shape{rows}});
  return {both[0], both[1]};
}

Types row_order_types(const Call& op) {
  const Value pivots = op[0];
  require(pivots.dtype() == DType::kInt32 && pivots.rank() > 0, "the pivots must be int32 vectors, as lu gives them");
  Shape shape = pivots.shape();
  shape.back() = size_argument(op, "rows");
  require_at_most(pivots.dim(-1), shape.back(), "there are more pivots than rows");
  return Types(2, {DType::kInt32, shape});
}

Value take_rows(Value x, Value order) {
  x = with_batch(x, broadcast_shapes(batch_of(x), batch_of(as_column(order))));
  const Ints axes = axes_but(x.rank(), x.rank() - 2);
  return gather(x, {as_column(order)}, axes, x.shape());
}

Types lu_types(const Call& op) {
  const Value x = require_matrices(op[0]);
  return {x.type(), {DType::kInt32, batch_of(x, {shorter_side(x)})}, {DType::kInt32, batch_of(x)}};
}

/// The part beyond the leading square block solves a triangular system with that block's factors.
Results lu_gradient(const Backward& op) {
  const Size k = shorter_side(op.y), more_rows = op.y.dim(-2) - k, more_columns = op.y.dim(-1) - k;
  const auto block = [&](Value x) { return columns_of(rows_of(x, 0, k), 0, k); };
  const Value lh = adjoint(unit_lower(block(op.y))), uh = adjoint(upper(block(op.y)));
  Value g = block(op.g), beyond = zeros_like(op.y);
  if (!more_columns.is(0)) {
    const auto right = [&](Value x) { return columns_of(rows_of(x, 0, k), k, more_columns); };
    const Value part = solve_triangular(lh, right(op.g), kUpper, kUnit);
    g = g - lower(times(part, adjoint(right(op.y))), -1);
    beyond = placed(part, op.y, 0, k);
  }
  if (!more_rows.is(0)) {
    const auto below = [&](Value x) { return columns_of(rows_of(x, k, more_rows), 0, k); };
    const Value part = solve_triangular_right(below(op.g), uh, kLower);
    g = g - upper(times(adjoint(below(op.y)), part));
    beyond = beyond + placed(part, op.y, k, 0);
  }
  const Value core = lower(times(lh, lower(g, -1)), -1) + upper(times(upper(g), uh));
  const Value square = solve_triangular_right(solve_triangular(lh, core, kUpper, kUnit), uh, kLower);
  return take_rows(placed(square, op.y, 0, 0) + beyond, row_order(op.results[1], op.y.dim(-2)).inverse);
}

Results lu(const Call& op) {
  require(op.flag("pivot"), "there is no factorization without pivoting on the CPU; pass pivot=True");
  return emit_all("prim.lu", {op[0]});
}

Results lu_unpack(const Call& op) {
  const Value x = require_matrices(op[0]), nothing = constant(0, x.dtype(), Shape{0});
  const Size &m = x.dim(-2), k = shorter_side(x);
  Values parts(3, nothing);
  if (op.flag("unpack_pivots")) {
    require_same_shape(op[1].shape(), batch_of(x, {k}), "there must be one pivot for each element of a diagonal");
    parts[0] = cast(equal(iota({m, m}, 0, DType::kInt32), as_row(row_order(op[1], m).order)), x.dtype());
  }
  if (op.flag("unpack_ludata")) {
    parts[1] = unit_lower(columns_of(x, 0, k));
    parts[2] = upper(rows_of(x, 0, k));
  }
  return parts;
}

Value solve_factored(Value factors, Value pivots, Value b) {
  const Value permuted = take_rows(b, row_order(pivots, factors.dim(-2)).order);
  return solve_triangular(factors, solve_triangular(factors, permuted, kLower, kUnit), kUpper);
}

Results lu_solve(const Call& op) {
  const Value b = op[0], factors = op[1], pivots = op[2];
  const std::string& trans = op.text("trans");
  require(trans == "N" || trans == "T" || trans == "C", "'trans' must be 'N', 'T' or 'C', not '{}'", trans);
  require_system(factors, b);
  require(pivots.rank() > 0, "'pivots' must not be 0-d");
  require_equal(pivots.dim(-1), b.dim(-2), "there must be one pivot for each row");
  if (trans == "N") return solve_factored(factors, pivots, b);
  const Value flipped = trans == "T" ? transposed(factors) : adjoint(factors);
  const Value permuted = solve_triangular(flipped, solve_triangular(flipped, b, kLower), kUpper, kUnit);
  return take_rows(permuted, row_order(pivots, b.dim(-2)).inverse);
}

// Determinants.

/// The diagonal of U, negated where rows were swapped: its product is the determinant.
Value signed_diagonal(Value factors, Value pivots) {
  const Value diagonal = diagonal_of(factors);
  return where(equal(pivots, iota({pivots.dim(-1)}, 0, DType::kInt32) + 1), diagonal, -diagonal);
}

Value product_of(Value vectors) { return reduce(vectors, Combine::kProduct, {vectors.rank() - 1}); }

Results det(const Call& op) {
  const Values lu = emit_all("prim.lu", {require_square(op[0])});
  return product_of(signed_diagonal(lu[0], lu[1]));
}

/// The cofactors, as det(x) x^-T. A pivot of zero is moved by a rounding error, which keeps that product right.
Results det_gradient(const Backward& op) {
  const Value x = require_square(op[0]);
  const Values lu = emit_all("prim.lu", {x});
  const double epsilon = epsilon_of(x.dtype());
  const Value largest = reduce(abs(detach(x)), Combine::kMax, {x.rank() - 2, x.rank() - 1}, true);
  const Value nudge = where(equal(largest, 0), epsilon, largest) * epsilon;
  const Value factors = lu[0] + where(is_diagonal(x) & equal(lu[0], 0), nudge, 0);
  const Value scale = op.g * conj(product_of(signed_diagonal(factors, lu[1])));
  return reshape(scale, batch_of(x, {1, 1})) * adjoint(solve_factored(factors, lu[1], identity_like(x)));
}

Results slogdet(const Call& op) {
  const Values lu = emit_all("prim.lu", {require_square(op[0])});
  const Value diagonal = signed_diagonal(lu[0], lu[1]), size = abs(diagonal);
  const Value signs = is_complex(diagonal.dtype()) ? diagonal / where(equal(size, 0), 1, size)
                                                   : where(diagonal > 0, 1, where(diagonal < 0, -1, size));
  const Value sign = product_of(signs), logarithm = cast(sum(log(size), {size.rank() - 1}), sign.dtype());
  return concatenate({insert_axis(where(equal(sign, 0), 0, sign), 0), insert_axis(logarithm, 0)}, 0);
}

Results slogdet_gradient(const Backward& op) {
  const Value x = require_square(op[0]);
  const auto part = [&](Value pair, int which) { return reshape(slice_axis(pair, 0, which, 1), batch_of(x, {1, 1})); };
  Value scale = real(part(op.g, 1));
  if (is_complex(x.dtype())) scale = make_complex(scale, imag(part(op.g, 0) * conj(part(op.y, 0))));
  return scale * adjoint(solve_unchecked(x, identity_like(x)));
}

// Cholesky.

/// Only one triangle is read, but the gradient is that of a Hermitian matrix, as in Paddle.
Results cholesky_gradient(const Backward& op) {
  const Value lh = adjoint(op.y), core = hermitian_from_lower(times(lh, lower(op.g))) * 0.5;
  return solve_triangular_right(solve_triangular(lh, core, kUpper), op.y, kLower);
}

Results cholesky(const Call& op) {
  const Value x = require_square(op[0]);
  return op.flag("upper") ? adjoint(emit("prim.cholesky", {adjoint(x)})) : emit("prim.cholesky", {x});
}

Results cholesky_solve(const Call& op) {
  const Value factor = require_square(op[1], "y"), l = op.flag("upper") ? adjoint(factor) : factor;
  return solve_triangular(adjoint(l), solve_triangular(l, op[0], kLower), kUpper);
}

// Functions of a matrix.

Results inverse(const Call& op) {
  const Value x = require_square(op[0]);
  return emit("prim.solve", {x, identity_like(x)});
}

Results matrix_power(const Call& op) {
  const std::int64_t n = op.integer("n");
  Value square = require_square(op[0]), result;
  if (n == 0) return flat_in(square, identity_like(square));
  if (n < 0) square = emit("inverse", {square});
  for (std::int64_t rest = n; rest != 0; rest /= 2) {
    if (rest % 2 != 0) result = result ? times(result, square) : square;
    if (rest / 2 != 0) square = times(square, square);
  }
  return result;
}

Results matrix_exp(const Call& op) {
  if (op[0].rank() == 0) return exp(require_inexact(op[0]));
  const Value x = require_square(op[0]);
  return cast(emit("prim.matrix_exp", {cast(x, common_dtype(x.dtype(), DType::kFloat64))}), x.dtype());
}

/// exp([[a, g], [0, a]]) holds the derivative of exp at a, along g, in its upper right block. g is scaled to the unit,
/// so that it does not add squarings.
Results matrix_exp_gradient(const Backward& op) {
  const Value a = adjoint(op[0]);
  const int rows = a.rank() - 2, columns = a.rank() - 1;
  const Value largest = reduce(abs(detach(op.g)), Combine::kMax, {rows, columns}, true);
  const Value scale = where(largest > 0, largest, 1);
  const Value whole =
      concatenate({concatenate({a, op.g / scale}, columns), concatenate({zeros_like(a), a}, columns)}, rows);
  const Size& n = a.dim(-1);
  return columns_of(rows_of(emit("prim.matrix_exp", {whole}), 0, n), n, n) * scale;
}

const OpFamily kFamily({
    {.name = "prim.lu", .signature = "Tensor x", .infer = lu_types, .vjp = lu_gradient, .run = run_lu},
    {.name = "prim.pivot_order",
     .signature = "Tensor pivots, sizes rows",
     .infer = row_order_types,
     .run = run_pivot_order},
    {.name = "prim.solve",
     .signature = "Tensor a, Tensor b",
     .infer = solution_type,
     .vjp = solve_gradient,
     .run = run_solve},
    {.name = "prim.triangular_solve",
     .signature = "Tensor a, Tensor b, bool upper, bool is_unit",
     .infer = solution_type,
     .vjp = triangular_solve_gradient,
     .run = run_triangular_solve},
    {.name = "prim.cholesky",
     .signature = "Tensor x",
     .infer = square_type,
     .vjp = cholesky_gradient,
     .run = run_cholesky},
    {.name = "prim.matrix_exp",
     .signature = "Tensor x",
     .infer =
         [](const Call& op) {
           require(real_dtype(op[0].dtype()) == DType::kFloat64, "it takes double precision only");
           return square_type(op);
         },
     .vjp = matrix_exp_gradient,
     .run = run_matrix_exp},

    {.name = "lu", .signature = "Tensor x, bool pivot = true", .decompose = lu},
    {.name = "lu_unpack",
     .signature = "Tensor x, Tensor y, bool unpack_ludata = true, bool unpack_pivots = true",
     .decompose = lu_unpack},
    {.name = "lu_solve", .signature = "Tensor b, Tensor lu, Tensor pivots, str trans", .decompose = lu_solve},
    {.name = "solve", .signature = "Tensor x, Tensor y", .decompose = solve},
    {.name = "triangular_solve",
     .signature = "Tensor x, Tensor y, bool upper = true, bool transpose = false, bool unitriangular = false",
     .decompose = triangular_solve},
    {.name = "det", .signature = "Tensor x", .decompose = det, .vjp = det_gradient},
    {.name = "slogdet", .signature = "Tensor x", .decompose = slogdet, .vjp = slogdet_gradient},
    {.name = "cholesky", .signature = "Tensor x, bool upper = false", .decompose = cholesky},
    {.name = "cholesky_solve", .signature = "Tensor x, Tensor y, bool upper = false", .decompose = cholesky_solve},
    {.name = "inverse",
     .signature = "Tensor x",
     .decompose = inverse,
     .vjp = [](const Backward& op) -> Results { return -times(adjoint(op.y), op.g, adjoint(op.y)); }},
    {.name = "matrix_power", .signature = "Tensor x, int n", .decompose = matrix_power},
    {.name = "matrix_exp", .signature = "Tensor x", .decompose = matrix_exp},
});

}  // namespace

Value solve_triangular(Value a, Value b, bool is_upper, bool is_unit) {
  return solve_with("prim.triangular_solve", a, b, {is_upper, is_unit});
}

Value solve_triangular_right(Value b, Value a, bool is_upper) {
  return transposed(solve_triangular(transposed(a), transposed(b), !is_upper));
}

Value solve_unchecked(Value a, Value b) {
  const Values lu = emit_all("prim.lu", {a});
  return solve_factored(lu[0], lu[1], b);
}

}  // namespace piragua::linalg
