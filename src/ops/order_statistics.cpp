// Order statistics. An empty list of axes means all of them.
#include <algorithm>
#include <limits>

#include "ops/composite.h"
#include "ops/ordering.h"

namespace piragua {
namespace {

/// The operand with the reduced axes merged into a last one, and what ordering it tells.
struct Ranking {
  Value rows, order;
  /// How many elements of each row are not NaN, with a last axis of 1. They come first in the order.
  Value numbers;
  /// The shape of one statistic.
  Shape shape;
};

Ranking rank_rows(const Call& op, Value x) {
  const Ints axes = normalize_axes(distinct_axes(op.ints("axis"), x.rank()), x.rank());
  Ints permutation;
  Shape shape;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (std::find(axes.begin(), axes.end(), axis) != axes.end()) continue;
    permutation.push_back(axis);
    shape.push_back(x.dim(axis));
  }
  permutation.insert(permutation.end(), axes.begin(), axes.end());
  const Size length = count_along(x.shape(), axes);
  // A row of no elements counts as one NaN.
  const bool is_empty = is_float(x.dtype()) && is_equal(length, 0);
  if (!is_empty) require_at_most(1, length, "there must be an element to choose");
  Value rows = reshape(transpose(require_real(x), permutation), {product(shape), length});
  if (is_empty) rows = pad(rows, {0, 0}, {0, 1}, std::numeric_limits<double>::quiet_NaN());
  return {rows, sorted_positions(rows, rows.dim(1)), sum(cast(~is_nan(rows), DType::kInt64), Ints{1}, true),
          op.flag("keepdim") ? collapse_axes(x.shape(), axes) : shape};
}

Value pick(Value rows, Value columns) { return gather(rows, {columns}, {0, -1}, columns.shape()); }

/// The position of the element of each rank, or of the row's first NaN where that decides the result.
Value position_of(const Ranking& ranking, Value ranks, bool ignores_nan) {
  const Value has_nan = ranking.numbers < size_value(ranking.rows.dim(1));
  return pick(ranking.order, ignores_nan ? maximum(ranks, 0) : where(has_nan, ranking.numbers, ranks));
}

/// The chosen elements, with a gradient that all their equals share.
Value shared_by_ties(Value rows, Value chosen) {
  if (!is_float(rows.dtype())) return chosen;
  const Value is_tied = equal(rows, chosen) & is_finite(chosen);
  const Value ties = maximum(sum(cast(is_tied, rows.dtype()), Ints{1}, true), 1);
  const Value drift = sum(where(is_tied, rows - detach(rows), 0), Ints{1}, true) / ties;
  return where(is_finite(chosen), detach(chosen) + drift, chosen);
}

/// Halves first where the sum would overflow.
Value midpoint(Value a, Value b) {
  if (!is_float(a.dtype())) return a + (b - a) / 2;
  return where(is_finite(a + b), (a + b) * 0.5, a * 0.5 + b * 0.5);
}

/// The median and its position; in "avg" mode, the positions of the two middle elements along a last axis.
Results median(const Call& op, bool ignores_nan) {
  const std::string& mode = op.text("mode");
  require(mode == "avg" || mode == "min", "the mode must be 'avg' or 'min', but it is '{}'", mode);
  const Ranking ranking = rank_rows(op, op[0]);
  const Value low = position_of(ranking, (ranking.numbers - 1) / 2, ignores_nan);
  Value lower = pick(ranking.rows, low);
  if (mode == "avg" || op.ints("axis").empty()) lower = shared_by_ties(ranking.rows, lower);
  if (mode == "min") return {reshape(lower, ranking.shape), reshape(low, ranking.shape)};
  const Value high = position_of(ranking, ranking.numbers / 2, ignores_nan);
  Shape pairs = ranking.shape;
  pairs.emplace_back(2);
  return {reshape(midpoint(lower, shared_by_ties(ranking.rows, pick(ranking.rows, high))), ranking.shape),
          reshape(concatenate({low, high}, 1), pairs)};
}

/// The result has the axes of `q` first.
Results quantile(const Call& op) {
  constexpr std::int64_t kExactInFloat32 = 1 << 24;
  const std::string& method = op.text("interpolation");
  const bool blends = method == "linear" || method == "midpoint";
  require(blends || method == "lower" || method == "higher" || method == "nearest",
          "the interpolation must be 'linear', 'lower', 'higher', 'nearest' or 'midpoint', but it is '{}'", method);
  require(op[1].rank() <= 1, "'q' must have at most one axis, but it has {}", op[1].rank());
  const Value x = blends ? to_inexact(op[0]) : op[0];
  const Ranking ranking = rank_rows(op, x);

  // A rank is rounded to x's precision, as in Paddle: 0.3 of 10 is then 3, and not a little more.
  const Value given = reshape(cast(op[1], compute_dtype(to_inexact(x).dtype())), {1, op[1].numel()});
  const Value q = checked(given, (given >= 0) & (given <= 1), "'q' must be in [0, 1]");
  const Value last = maximum(ranking.numbers - 1, 0), exact = cast(q, DType::kFloat64) * cast(last, DType::kFloat64);
  const Value rank = where(last < Scalar(kExactInFloat32), cast(cast(exact, q.dtype()), DType::kFloat64), exact);
  const auto element = [&](Value whole) {
    return pick(ranking.rows, position_of(ranking, cast(whole, DType::kInt64), op.flag("ignore_nan")));
  };
  Value result = element(method == "nearest" ? rint(rank) : method == "higher" ? ceil(rank) : floor(rank));
  if (blends) {
    const Value upper = element(ceil(rank));
    const Value weight = method == "linear" ? cast(rank - floor(rank), x.dtype()) : scalar_like(x, 0.5);
    // Beside an infinity, or where the difference overflows, only the weighted sum is right.
    const Value weighted = where(equal(weight, 0), result, result * (1 - weight) + upper * weight);
    result = where(is_finite(upper - result), emit("lerp", {result, upper, weight}), weighted);
  }
  Shape shape = op[1].shape();
  shape.insert(shape.end(), ranking.shape.begin(), ranking.shape.end());
  return reshape(transpose(result, {1, 0}), shape);
}

constexpr std::string_view kMedian = R"(Tensor x, ints axis = [], bool keepdim = false, str mode = "avg")";

const OpFamily kFamily({
    {.name = "median", .signature = kMedian, .decompose = [](const Call& op) { return median(op, false); }},
    {.name = "nanmedian", .signature = kMedian, .decompose = [](const Call& op) { return median(op, true); }},
    {.name = "quantile",
     .signature = R"(Tensor x, Tensor q, ints axis = [], bool keepdim = false, str interpolation = "linear", )"
                  "bool ignore_nan = false",
     .decompose = quantile},
});

}  // namespace
}  // namespace piragua
