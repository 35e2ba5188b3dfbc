// Norms of vectors, and distances between them.
#include <cmath>

#include "ops/linalg/matrices.h"

namespace piragua::linalg {
namespace {

/// What the norm ops differ in.
struct Norm {
  double p;
  Ints axes;
  /// Whether the elements that tie for an infinity norm share the gradient, or each get all of it.
  bool shares_ties;
};

Norm norm_of(const Call& op) {
  const int rank = op[0].rank();
  if (op.def->name == "p_norm") {
    const Ints axis = op.flag("asvector") ? Ints{} : Ints{op.integer("axis")};
    return {op.number("porder"), normalize_axes(axis, rank), false};
  }
  const Ints axes = distinct_axes(op.ints("axis"), rank);
  if (op.def->name == "vector_norm") return {op.number("porder"), normalize_axes(axes, rank), true};
  return {2, normalize_axes(op.flag("reduce_all") ? Ints{} : axes, rank), false};
}

Value squared_size(Value x) { return is_complex(x.dtype()) ? real(x) * real(x) + imag(x) * imag(x) : x * x; }

Results norm(const Call& op) {
  const auto [p, axes, shares_ties] = norm_of(op);
  require(!std::isnan(p), "the order must not be NaN");
  const Value x = require_inexact(op[0]), size = abs(x);
  const bool keepdim = op.flag("keepdim");
  if (p == 2 && !axes.empty()) return sqrt(sum(squared_size(x), axes, keepdim));
  if (p == 0) return sum(where(equal(size, 0), size, 1), axes, keepdim);
  if (p == 1 || axes.empty()) return sum(size, axes, keepdim);
  const Value result = std::isinf(p) ? reduce(size, p > 0 ? Combine::kMax : Combine::kMin, axes, keepdim)
                                     : pow(sum(pow(size, p), axes, keepdim), 1 / p);
  // Every norm of no elements is 0.
  return where(equal(size_value(count_along(x.shape(), axes)), 0), 0, result);
}

/// An element of zero gets no gradient, and neither does any element of a vector whose norm is zero.
Results norm_gradient(const Backward& op) {
  const auto [p, axes, shares_ties] = norm_of(op);
  const Value x = op[0];
  if (p == 0) return zeros_like(x);
  const Shape kept = collapse_axes(x.shape(), axes);
  const Value y = reshape(op.y, kept), g = reshape(op.g, kept), divisor = where(equal(y, 0), 1, y);
  if (p == 2) return x * (g / divisor);
  const Value is_zero = equal(x, 0), size = where(is_zero, 1, abs(x));
  const Value sign = is_complex(x.dtype()) ? x / size : where(x > 0, 1, where(x < 0, -1, detach(x)));
  if (p == 1) return sign * g;
  if (!std::isinf(p)) return where(is_zero | equal(y, 0), 0, sign * (g * pow(size / divisor, p - 1)));
  const Value is_extreme = equal(abs(x), y) | is_nan(x);
  return where(is_extreme, sign * (shares_ties ? g / maximum(sum(cast(is_extreme, y.dtype()), axes, true), 1) : g), 0);
}

Value sum_of_squares(Value x) { return sum(require_float(x) * x, all_axes(x.rank())); }

Results clip_by_norm(const Call& op) {
  const Value given = op.scalar("max_norm", op[0].dtype());
  const Value limit = checked(given, given > 0, "max_norm must be positive");
  const Value squares = sum_of_squares(op[0]), is_short = squares <= limit * limit;
  return op[0] * where(is_short, 1, limit / sqrt(where(is_short, 1, squares)));
}

Value row_norms(Value x, double p) { return emit("p_norm", {x, p, -1}); }

Results dist(const Call& op) {
  require_same_dtype(op.operands);
  return emit("p_norm", {op[0] - op[1], op.number("p"), -1, 0.0, false, true});
}

Results cdist(const Call& op) {
  const Value x = require_float(require_matrices(op[0])), y = require_matrices(op[1], "y");
  const double p = op.number("p");
  const std::string& mode = op.text("compute_mode");
  const bool is_forced = mode == "use_mm_for_euclid_dist", is_allowed = mode == "use_mm_for_euclid_dist_if_necessary";
  require(is_forced || is_allowed || mode == "donot_use_mm_for_euclid_dist",
          "'compute_mode' must be 'use_mm_for_euclid_dist_if_necessary', 'use_mm_for_euclid_dist' or "
          "'donot_use_mm_for_euclid_dist', not '{}'",
          mode);
  if (p < 0) fail(ErrorKind::kAssertion, "'p' must not be negative, but it is {}", p);
  require_same_dtype({x, y});
  require_equal(x.dim(-1), y.dim(-1), "the points of 'x' and 'y' must have as many coordinates");
  constexpr int kMostRowsWithoutProduct = 25;
  if (p != 2 || !(is_forced || (is_allowed && is_less(kMostRowsWithoutProduct, max(x.dim(-2), y.dim(-2)))))) {
    return row_norms(insert_axis(x, x.rank() - 1) - insert_axis(y, y.rank() - 2), p);
  }
  const auto squares = [](Value points) { return sum(points * points, {points.rank() - 1}); };
  const Value square = times(x, transposed(y)) * -2 + as_row(squares(y)) + as_column(squares(x));
  const Value is_zero = square <= 0;
  return where(is_zero, 0, sqrt(where(is_zero, 1, square)));
}

/// Counted from the last pair backwards, the first point has t later ones for t + 1 pairs in a row.
Results pdist(const Call& op) {
  const Value x = op[0];
  if (x.rank() != 2) fail(ErrorKind::kAssertion, "'x' must be 2-d, but it is {}-d", x.rank());
  const Size count = floor_div(x.dim(0) * max(x.dim(0) - 1, 0), 2);
  const Value from_end = size_value(count) - 1 - iota({count, 1}, 0), last = size_value(x.dim(0)) - 1;
  const Value t = cast((sqrt(cast(from_end, DType::kFloat64) * 8 + 1) - 1) * 0.5, DType::kInt64);
  const auto points = [&](Value rows) { return gather(x, {rows}, {-1, 1}, {count, x.dim(1)}); };
  return row_norms(points(last - 1 - t) - points(last - from_end + shift_right(t * (t + 1), 1)), op.number("p"));
}

const OpFamily kFamily({
    // The gradient needs no `epsilon` to stay finite at zero.
    {.name = "p_norm",
     .signature = "Tensor x, float porder = 2, int axis = -1, float epsilon = 1e-12, bool keepdim = false, bool "
                  "asvector = false",
     .decompose = norm,
     .vjp = norm_gradient},
    {.name = "vector_norm",
     .signature = "Tensor x, float porder, ints axis, bool keepdim = false",
     .decompose = norm,
     .vjp = norm_gradient},
    {.name = "frobenius_norm",
     .signature = "Tensor x, ints axis, bool keepdim = false, bool reduce_all = false",
     .decompose = norm,
     .vjp = norm_gradient},
    {.name = "squared_l2_norm",
     .signature = "Tensor x",
     .decompose = [](const Call& op) -> Results { return reshape(sum_of_squares(op[0]), {1}); }},
    {.name = "clip_by_norm", .signature = "Tensor x, scalar max_norm", .decompose = clip_by_norm},
    {.name = "dist", .signature = "Tensor x, Tensor y, float p = 2", .decompose = dist},
    {.name = "cdist", .signature = "Tensor x, Tensor y, float p, str compute_mode", .decompose = cdist},
    {.name = "pdist", .signature = "Tensor x, float p = 2", .decompose = pdist},
});

}  // namespace
}  // namespace piragua::linalg
