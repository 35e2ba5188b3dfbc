// Counting elements in bins.
#include <limits>

#include "ops/linalg/matrices.h"

namespace piragua::linalg {
namespace {

/// The sum of the weights in each of `count` bins. An element that is not `inside` is left out.
Value tally(Value bins, Value is_inside, Value weights, const Size& count) {
  return scatter(constant(0, weights.dtype(), {count}), where(is_inside, weights, 0), {where(is_inside, bins, 0)}, {-1},
                 Combine::kSum);
}

/// Ones without weights. Sums are kept in 64 bits, since float32 stops counting at 2^24.
Value weights_of(const Call& op, std::string_view name, const Shape& shape) {
  if (!op.has(name)) return constant(1, DType::kInt64, {product(shape)});
  require_same_shape(op.tensor(name).shape(), shape, fmt::format("'{}' must have one weight for each sample", name));
  return flattened(cast(require_real(op.tensor(name)), DType::kFloat64));
}

/// Equal bounds stand for the range of the data, NaN aside, and a range of one point is widened by 1 each way.
std::pair<Value, Value> histogram_range(const Call& op, Value x) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const Value given_low = op.scalar("min", x.dtype()), given_high = op.scalar("max", x.dtype());
  const Value least = reduce(where(is_nan(x), kInfinity, x), Combine::kMin, {0});
  const Value most = reduce(where(is_nan(x), -kInfinity, x), Combine::kMax, {0});
  const Value follows_data = equal(given_low, given_high) & (least <= most);
  const Value low = where(follows_data, least, given_low), high = where(follows_data, most, given_high);
  const Value width = high - low, margin = cast(equal(width, 0), x.dtype());
  const Value is_sound = (width >= 0) & is_finite(width);
  return {low - margin,
          checked(high, is_sound, "the range must end at a finite number, not below its finite start") + margin};
}

Results histogram(const Call& op) {
  const Value given = require_real(op[0]),
              x = flattened(detach(is_float(given.dtype()) ? given : cast(given, DType::kFloat64)));
  const Size count = size_argument(op, "bins");
  require_at_most(1, count, "there must be at least one bin");
  const auto [low, high] = histogram_range(op, x);
  const Value bins = size_value(count, x.dtype()), is_inside = (low <= x) & (x <= high);
  const Value position = cast(where(is_inside, (x - low) * bins / (high - low), 0), DType::kInt64);
  const Value bin = maximum(minimum(position, size_value(count) - 1), 0);
  const Value counts = tally(bin, is_inside, weights_of(op, "weight", given.shape()), count);
  if (!op.flag("density")) return op.has("weight") ? cast(counts, DType::kFloat32) : counts;
  const Value mass = cast(counts, DType::kFloat64);
  return cast(mass / (sum(mass, {0}) * cast((high - low) / bins, DType::kFloat64)), DType::kFloat32);
}

/// Each bin holds its lower edge, and the last one its upper edge too.
Results histogramdd(const Call& op) {
  const Value given = require_float(require_matrices(op[0]));
  const Values edges = op.tensors("edges");
  const Shape samples = batch_of(given, {given.dim(-2)});
  require_equal(given.dim(-1), std::ssize(edges), "there must be one list of edges for each coordinate");
  const Value x = reshape(detach(given), {product(samples), std::ssize(edges)});
  Value bin = constant(0, DType::kInt64, {x.dim(0)}), is_inside = constant(true, DType::kBool, {x.dim(0)});
  Value volume = constant(1, DType::kFloat64);
  Shape shape;
  for (const Value edge : edges) {
    require_rank(edge, 1, "edges");
    require_same_dtype({x, edge});
    require_at_most(2, edge.dim(0), "each coordinate needs at least two edges");
    const Size count = max(edge.dim(0) - 1, 0);
    const Value column = columns_of(x, std::ssize(shape), 1), starts = slice_axis(edge, 0, 0, count);
    const Value passed = sum(cast(starts <= column, DType::kInt64), {1});
    is_inside = is_inside & (passed > 0) & (flattened(column) <= slice_axis(edge, 0, count, 1));
    bin = bin * size_value(count) + passed - 1;
    volume = as_column(volume) * cast(slice_axis(edge, 0, 1, count) - starts, DType::kFloat64);
    shape.push_back(count);
  }
  const Value counts = cast(tally(bin, is_inside, weights_of(op, "weights", samples), product(shape)), DType::kFloat64);
  return cast(op.flag("density") ? reshape(counts / sum(counts, {0}), shape) / volume : reshape(counts, shape),
              x.dtype());
}

Results bincount(const Call& op) {
  if (!is_integer(op[0].dtype())) fail(ErrorKind::kType, "'x' must hold integers, not {}", op[0].dtype());
  require_rank(op[0], 1, "x");
  const Value given = cast(op[0], DType::kInt64), least = op.scalar("minlength", DType::kInt64);
  constexpr std::int64_t kMostBins = std::int64_t{1} << 40;
  const Value x = checked(given, (given >= 0) & (given < Scalar(kMostBins)), "the elements must be from 0 up to 2^40");
  const Value length =
      maximum(reduce(x, Combine::kMax, {0}) + 1, checked(least, least >= 0, "'minlength' must not be negative"));
  const Value weights = weights_of(op, "weights", x.shape());
  const Value counts =
      scatter(constant(0, weights.dtype(), {max(contents_of(length)[0], 0)}), weights, {x}, {-1}, Combine::kSum);
  return op.has("weights") && op[1].dtype() == DType::kFloat32 ? cast(counts, DType::kFloat32) : counts;
}

const OpFamily kFamily({
    {.name = "histogram",
     .signature =
         "Tensor input, Tensor weight = none, sizes bins = [100], scalar min = 0, scalar max = 0, bool density = false",
     .decompose = histogram},
    {.name = "histogramdd",
     .signature = "Tensor x, Tensor[] edges, Tensor weights = none, bool density = false",
     .decompose = histogramdd},
    {.name = "bincount", .signature = "Tensor x, Tensor weights = none, scalar minlength = 0", .decompose = bincount},
});

}  // namespace
}  // namespace piragua::linalg
