// The orthogonal and spectral factorizations, and what is computed from them: ranks and least squares.
#include "ops/linalg/matrices.h"
#include "ops/linalg/routines.h"

namespace piragua::linalg {
namespace {

Value or_zeros(Value gradient, Value result) { return gradient ? gradient : zeros_like(result); }

/// 0 / 0 is 0 here: repeated values only spoil a gradient that really depends on their vectors.
Value quotient(Value a, Value b) { return a / where(equal(a, 0) & equal(b, 0), 1, b); }

/// x[i, j] / (values[j] - values[i]) off the diagonal, and zero on it.
Value over_gaps(Value x, Value values) {
  return quotient(where(is_diagonal(x), 0, x), as_row(values) - as_column(values));
}

Value skew(Value x) { return x - adjoint(x); }

Value largest_of(Value vectors) { return reduce(detach(vectors), Combine::kMax, {vectors.rank() - 1}, true); }

// QR.

Types qr_types(const Call& op) {
  const Value x = require_matrices(op[0]);
  const Size width = op.flag("is_full") ? x.dim(-2) : shorter_side(x);
  return {{x.dtype(), batch_of(x, {x.dim(-2), width})}, {x.dtype(), batch_of(x, {width, x.dim(-1)})}};
}

Results qr_gradient(const Backward& op) {
  const Value x = op[0], all_of_gq = or_zeros(op.g, op.y);
  const Size k = shorter_side(x), more_columns = x.dim(-1) - k, spare_columns = op.y.dim(-1) - k;
  const Value q = columns_of(op.y, 0, k), gr = rows_of(or_zeros(op.cotangents[1], op.results[1]), 0, k);
  Value gq = columns_of(all_of_gq, 0, k), beyond = zeros_like(x);
  if (op.g && !spare_columns.is(0)) {
    const Value spare = sum(abs(detach(columns_of(op.g, k, spare_columns))), all_axes(x.rank()));
    gq = gq +
         checked(spare, equal(spare, 0), "the columns that complete Q are arbitrary, so no gradient may reach them");
  }
  if (!more_columns.is(0)) {
    const Value right = columns_of(gr, k, more_columns);
    gq = gq + times(columns_of(x, k, more_columns), adjoint(right));
    beyond = placed(times(q, right), x, 0, k);
  }
  const Value r = columns_of(rows_of(op.results[1], 0, k), 0, k);
  const Value core = hermitian_from_lower(times(r, adjoint(columns_of(gr, 0, k))) - times(adjoint(gq), q));
  return placed(solve_triangular_right(gq + times(q, core), adjoint(r), false), x, 0, 0) + beyond;
}

Results qr(const Call& op) {
  const std::string& mode = op.text("mode");
  require(mode == "reduced" || mode == "complete" || mode == "r",
          "'mode' must be 'reduced', 'complete' or 'r', not '{}'", mode);
  Values factors = emit_all("prim.qr", {op[0], mode == "complete"});
  if (mode == "r") factors[0] = constant(0, op[0].dtype(), Shape{0});
  return factors;
}

/// The reflectors multiply to I - V T V^H, where T solves a unit triangular system (Joffrain and others, 2006).
Results householder_product(const Call& op) {
  const Value x = require_matrices(op[0]), tau = op[1];
  require_same_dtype({x, tau});
  require(tau.rank() == x.rank() - 1, "'tau' must have one axis fewer than 'x'");
  require_same_shape(batch_of(as_column(tau)), batch_of(x), "the batches must have one shape");
  require_at_most(x.dim(-1), x.dim(-2), "'x' must not have more columns than rows");
  require_at_most(tau.dim(-1), x.dim(-1), "'tau' must not be longer than a row of 'x'");
  const Value v = unit_lower(columns_of(x, 0, tau.dim(-1))), scale = as_column(tau);
  const Value leading = scale * adjoint(rows_of(v, 0, x.dim(-1)));
  return identity_like(x) - times(v, solve_triangular(scale * times(adjoint(v), v), leading, true, true));
}

// Singular values.

Values singular_triplets(Value x) { return emit_all("prim.svd", {x, true, false}); }
Value singular_values(Value x) { return emit("prim.svd", {x, false, false}); }

Types svd_types(const Call& op) {
  const Value x = require_matrices(op[0]);
  const Size &m = x.dim(-2), &n = x.dim(-1), k = shorter_side(x);
  const Type values{real_dtype(x.dtype()), batch_of(x, {k})};
  if (!op.flag("has_vectors")) return {values};
  const bool is_full = op.flag("is_full");
  return {values, {x.dtype(), batch_of(x, {m, is_full ? m : k})}, {x.dtype(), batch_of(x, {is_full ? n : k, n})}};
}

Value singular_value_gradient(Value u, Value g, Value vh) { return times(u * as_row(g), vh); }

/// The vectors that only complete a basis are arbitrary, and pass no gradient on, as in Paddle.
Results svd_gradient(const Backward& op) {
  const Values triplets = op.flag("has_vectors") ? op.results : singular_triplets(op[0]);
  const Size k = op.y.dim(-1);
  const Value s = op.y, u = columns_of(triplets[1], 0, k), vh = rows_of(triplets[2], 0, k);
  if (!op.flag("has_vectors") || (!op.cotangents[1] && !op.cotangents[2])) return singular_value_gradient(u, op.g, vh);

  const Value gu = columns_of(or_zeros(op.cotangents[1], triplets[1]), 0, k);
  const Value gvh = rows_of(or_zeros(op.cotangents[2], triplets[2]), 0, k);
  const Value in_u = times(adjoint(u), gu), in_v = times(gvh, adjoint(vh));
  Value diagonal = or_zeros(op.g, s);
  if (is_complex(u.dtype())) diagonal = make_complex(diagonal, quotient(imag(diagonal_of(in_u)), s));
  const Value core = over_gaps(skew(in_u) * as_row(s) - as_column(s) * skew(in_v), s * s) + diagonal_matrix(diagonal);
  Value left = times(u, core);
  if (u.dim(-2) != k) left = left + quotient(gu - times(u, in_u), as_row(s));
  const Value gradient = times(left, vh);
  return vh.dim(-1) == k ? gradient : gradient + times(u, quotient(gvh - times(in_v, vh), as_column(s)));
}

Results svd(const Call& op) {
  const Values triplets = emit_all("prim.svd", {op[0], true, op.flag("full_matrices")});
  return {triplets[1], triplets[0], triplets[2]};
}

// Eigenvalues.

Types eigen_types(const Call& op, DType of_values, DType of_vectors) {
  const Value x = require_square(op[0]);
  Types types = {{of_values, batch_of(x, {x.dim(-1)})}};
  if (op.flag("has_vectors")) types.push_back({of_vectors, x.shape()});
  return types;
}

/// Only one triangle is read, but the gradient is that of a Hermitian matrix, as in Paddle.
Results eigh_gradient(const Backward& op) {
  const bool has_vectors = op.flag("has_vectors");
  const Value v = (has_vectors ? op.results : emit_all("prim.eigh", {op[0], true, op.flag("upper")}))[1];
  if (!has_vectors || !op.cotangents[1]) return times(v * as_row(op.g), adjoint(v));
  const Value turned = over_gaps(skew(times(adjoint(v), op.cotangents[1])) * 0.5, op.y);
  return times(v, turned + diagonal_matrix(or_zeros(op.g, op.y)), adjoint(v));
}

Values eigh(const Call& op, bool has_vectors) {
  const std::string& triangle = op.text("UPLO");
  require(triangle == "L" || triangle == "U", "'UPLO' must be 'L' or 'U', not '{}'", triangle);
  return emit_all("prim.eigh", {require_square(op[0]), has_vectors, triangle == "U"});
}

Results eig_gradient(const Backward& op) {
  const bool has_vectors = op.flag("has_vectors");
  const Values pairs = has_vectors ? op.results : emit_all("prim.eig", {op[0], true});
  const Value v = pairs[1];
  Value g = or_zeros(op.g, op.y);
  if (!has_vectors) {
    // The second run need not list the values in the order of the first.
    const int last = g.rank();
    const Value distance = abs(detach(as_column(op.y) - as_row(pairs[0])));
    const Value is_nearest = cast(equal(distance, reduce(distance, Combine::kMin, {last}, true)), distance.dtype());
    g = sum(as_column(g) * (is_nearest / sum(is_nearest, {last}, true)), {last - 1});
  }
  Value core = diagonal_matrix(g);
  if (has_vectors && op.cotangents[1]) {
    // The vectors have unit length, so the part of a gradient that would stretch one is dropped.
    const Value in_v = times(adjoint(v), op.cotangents[1]);
    core = core + over_gaps(in_v - times(adjoint(v), v) * as_row(real(diagonal_of(in_v))), conj(op.y));
  }
  return solve_unchecked(adjoint(v), times(core, adjoint(v)));
}

// Ranks.

/// The singular values above the larger of `absolute` and `relative` times the greatest. Either may be null. Without
/// `relative`, a positive `absolute` stands alone, and any other is raised to the rounding error.
Value rank_above(const Call& op, Value absolute, Value relative) {
  const Value x = detach(op.flag("hermitian") ? require_square(op[0]) : op[0]);
  const Value s = op.flag("hermitian") ? abs(emit("prim.eigh", {x, false, false})) : singular_values(x);
  absolute = absolute ? cast(absolute, s.dtype()) : scalar_like(s, 0);
  const Value rounding = size_value(max(x.dim(-2), x.dim(-1)), s.dtype()) * epsilon_of(s.dtype());
  relative = relative ? cast(relative, s.dtype()) : where(absolute > 0, 0, rounding);
  const Value counts = s > maximum(as_column(absolute), as_column(relative) * largest_of(s));
  return sum(cast(counts, DType::kInt64), {counts.rank() - 1});
}

Results matrix_rank(const Call& op) {
  if (op.flag("use_default_tol")) return rank_above(op, {}, {});
  const Value tolerance = op.def->name == "matrix_rank" ? op.scalar("tol", DType::kFloat64) : op[1];
  return rank_above(op, tolerance, scalar_like(tolerance, 0));
}

// Least squares.

Results pinv(const Call& op) {
  const bool is_hermitian = op.flag("hermitian");
  const Values parts =
      is_hermitian ? emit_all("prim.eigh", {require_square(op[0]), true, false}) : singular_triplets(op[0]);
  const Value s = parts[0], size = abs(s), v = is_hermitian ? parts[1] : adjoint(parts[2]);
  const Value is_dropped = size <= op.scalar("rcond", s.dtype()) * largest_of(size);
  return times(v * as_row(where(is_dropped, 0, 1 / s)), adjoint(parts[1]));
}

/// The gradient of a from that of its pseudo-inverse p, at constant rank (Golub and Pereyra, 1973). Unlike the way
/// through the singular vectors, it holds for repeated values.
Value pinv_gradient(Value a, Value p, Value g) {
  // The square products below then have the shorter side.
  if (is_less(a.dim(-2), a.dim(-1))) return adjoint(pinv_gradient(adjoint(a), adjoint(p), adjoint(g)));
  const Value ph = adjoint(p), outside = times(adjoint(g), times(p, ph)), inside = times(p, adjoint(g));
  return outside - times(a, times(p, outside)) + times(ph, inside - times(inside, times(p, a)) - adjoint(inside));
}

Results pinv_op_gradient(const Backward& op) {
  if (!op.flag("hermitian")) return pinv_gradient(op[0], op.y, op.g);
  const Value gradient = pinv_gradient(hermitian_from_lower(op[0]), op.y, op.g);
  return (gradient + adjoint(gradient)) * 0.5;
}

Types lstsq_types(const Call& op) {
  const Value a = op[0], b = op[1];
  const std::string& driver = op.text("driver");
  require(driver == "gels" || driver == "gelsy" || driver == "gelsd" || driver == "gelss",
          "'driver' must be 'gels', 'gelsy', 'gelsd' or 'gelss', not '{}'", driver);
  require(is_float(a.dtype()), "it takes real floating-point matrices, not {}", a.dtype());
  require_same_dtype(op.operands);
  require_rank(op[2], 0, "rcond");
  require_same_shape(batch_of(require_matrices(a)), batch_of(require_matrices(b, "y")),
                     "the batches must have one shape");
  require_equal(a.dim(-2), b.dim(-2), "'x' and 'y' must have as many rows");
  return {{a.dtype(), batch_of(a, {a.dim(-1), b.dim(-1)})},
          {DType::kInt32, batch_of(a)},
          {a.dtype(), batch_of(a, {shorter_side(a)})}};
}

Results lstsq_gradient(const Backward& op) {
  const Value a = op[0], g = or_zeros(op.g, op.y);
  const Value p = emit("pinv", {a, op.text("driver") == "gels" ? scalar_like(a, 0) : op[2]});
  Value of_a = pinv_gradient(a, p, times(g, adjoint(op[1])));
  if (op.cotangents[2]) {
    const Values triplets = singular_triplets(a);
    of_a = of_a + singular_value_gradient(triplets[1], op.cotangents[2], triplets[2]);
  }
  return {of_a, times(adjoint(p), g)};
}

/// What a driver does not give is empty, as are the residuals of a system that is not overdetermined.
Results lstsq(const Call& op) {
  const Value a = op[0], b = op[1], nothing = constant(0, a.dtype(), Shape{0});
  const std::string& driver = op.text("driver");
  require(a.rank() >= 2, "'x' must be a matrix or a batch of matrices, but it is {}-d", a.rank());
  const Value rcond = op.has("rcond") ? op.scalar("rcond", a.dtype())
                                      : size_value(max(a.dim(-2), a.dim(-1)), a.dtype()) *
                                            (a.dtype() == DType::kFloat64 ? 1e-15 : 1e-7);
  const Values found = emit_all("prim.lstsq", {a, b, rcond, driver});
  Values results = {found[0], nothing, found[1], driver == "gels" || driver == "gelsy" ? nothing : found[2]};
  if (driver == "gels") results[2] = constant(0, DType::kInt64, Shape{0});
  if (driver != "gelsy" && !is_less(a.dim(-2), a.dim(-1) + 1)) {
    const Value error = times(a, found[0]) - b;
    results[1] = sum(error * error, {a.rank() - 2});
  }
  return results;
}

const OpFamily kFamily({
    {.name = "prim.qr", .signature = "Tensor x, bool is_full", .infer = qr_types, .vjp = qr_gradient, .run = run_qr},
    {.name = "prim.svd",
     .signature = "Tensor x, bool has_vectors, bool is_full",
     .infer = svd_types,
     .vjp = svd_gradient,
     .run = run_svd},
    {.name = "prim.eigh",
     .signature = "Tensor x, bool has_vectors, bool upper",
     .infer = [](const Call& op) { return eigen_types(op, real_dtype(op[0].dtype()), op[0].dtype()); },
     .vjp = eigh_gradient,
     .run = run_eigh},
    {.name = "prim.eig",
     .signature = "Tensor x, bool has_vectors",
     .infer =
         [](const Call& op) { return eigen_types(op, complex_dtype(op[0].dtype()), complex_dtype(op[0].dtype())); },
     .vjp = eig_gradient,
     .run = run_eig},
    {.name = "prim.lstsq",
     .signature = "Tensor a, Tensor b, Tensor rcond, str driver",
     .infer = lstsq_types,
     .vjp = lstsq_gradient,
     .run = run_lstsq},

    {.name = "qr", .signature = R"(Tensor x, str mode = "reduced")", .decompose = qr},
    {.name = "householder_product", .signature = "Tensor x, Tensor tau", .decompose = householder_product},
    {.name = "svd", .signature = "Tensor x, bool full_matrices = false", .decompose = svd},
    {.name = "svdvals",
     .signature = "Tensor x",
     .decompose = [](const Call& op) -> Results { return singular_values(op[0]); }},
    {.name = "eigh",
     .signature = R"(Tensor x, str UPLO = "L")",
     .decompose = [](const Call& op) -> Results { return eigh(op, true); }},
    {.name = "eigvalsh",
     .signature = R"(Tensor x, str UPLO = "L")",
     .decompose = [](const Call& op) -> Results { return eigh(op, false); }},
    {.name = "eig",
     .signature = "Tensor x",
     .decompose = [](const Call& op) -> Results {
       return emit_all("prim.eig", {require_square(op[0]), true});
     }},
    // The transpose has the same values, and lists them in Paddle's order.
    {.name = "eigvals",
     .signature = "Tensor x",
     .decompose = [](const Call& op) -> Results {
       return emit("prim.eig", {transposed(require_square(op[0])), false});
     }},
    {.name = "matrix_rank",
     .signature = "Tensor x, scalar tol, bool use_default_tol = true, bool hermitian = false",
     .decompose = matrix_rank},
    {.name = "matrix_rank_tol",
     .signature = "Tensor x, Tensor tol, bool use_default_tol = true, bool hermitian = false",
     .decompose = matrix_rank},
    {.name = "matrix_rank_atol_rtol",
     .signature = "Tensor x, Tensor atol = none, Tensor rtol = none, bool hermitian = false",
     .decompose = [](const Call& op) -> Results { return rank_above(op, op.tensor("atol"), op.tensor("rtol")); }},
    {.name = "pinv",
     .signature = "Tensor x, scalar rcond = 1e-15, bool hermitian = false",
     .decompose = pinv,
     .vjp = pinv_op_gradient},
    {.name = "lstsq",
     .signature = R"(Tensor x, Tensor y, scalar rcond = none, str driver = "gels")",
     .decompose = lstsq},
});

}  // namespace
}  // namespace piragua::linalg
