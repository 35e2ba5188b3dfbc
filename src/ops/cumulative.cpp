// Running totals and differences along an axis.
#include "ops/composite.h"
#include "ops/scan.h"

namespace piragua {
namespace {

/// Paddle raises IndexError for the axis of most running totals.
int running_axis(const Call& op, int rank) {
  const std::int64_t axis = op.integer("axis"), span = std::max(rank, 1);
  if (axis < -span || axis >= span) {
    fail(ErrorKind::kIndex, "axis {} is out of range for a tensor with {} axes", axis, rank);
  }
  return normalize_axis(axis, rank);
}

Value with_an_axis(Value x) { return x.rank() == 0 ? insert_axis(x, 0) : x; }

Value running(const Call& op, Value x, int axis, Scan kind, Scalar identity) {
  const bool reverse = op.flag("reverse");
  const Value terms = op.flag("exclusive") ? preceding(with_an_axis(x), axis, reverse, identity) : with_an_axis(x);
  return reshape(scan(terms, kind, axis, reverse), x.shape());
}

Value flattened_if_asked(const Call& op) { return op.flag("flatten") ? reshape(op[0], {op[0].numel()}) : op[0]; }

Results cumsum(const Call& op) {
  const Value x = flattened_if_asked(op);
  return running(op, x, running_axis(op, x.rank()), Scan::kSum, 0);
}

Results logcumsumexp(const Call& op) {
  const Value x = require_float(to_inexact(flattened_if_asked(op)));
  return running(op, x, running_axis(op, x.rank()), Scan::kLogSumExp, lowest_of(x.dtype()));
}

/// The extremes so far, and the last position of each; NaN counts as one.
Results running_extremes(const Call& op, Scan kind) {
  const DType dtype = op.dtype("dtype");
  if (dtype != DType::kInt32 && dtype != DType::kInt64) {
    fail(ErrorKind::kValue, "the dtype must be int32 or int64, but it is {}", dtype);
  }
  const int axis = running_axis(op, op[0].rank());
  const Value x = with_an_axis(op[0]);
  const Value is_record = equal(x, scan(detach(x), kind, axis)) | is_nan(x);
  const Value positions = scan(where(is_record, iota(x.shape(), axis), 0), Scan::kMax, axis);
  const Ints axes = axes_but(x.rank(), axis);
  return {reshape(gather(x, {positions}, axes, x.shape()), op[0].shape()),
          reshape(cast(positions, dtype), op[0].shape())};
}

/// All elements but the last, and all but the first.
std::pair<Value, Value> neighbours(Value x, int axis) {
  const Size count = max(x.dim(axis) - 1, 0);
  return {slice_axis(x, axis, 0, count), slice_axis(x, axis, 1, count)};
}

Value differences(Value x, int axis) {
  const auto [earlier, later] = neighbours(x, axis);
  return x.dtype() == DType::kBool ? later ^ earlier : later - earlier;
}

int existing_axis(const Call& op, Value x) {
  require(x.rank() > 0, "it needs a tensor with at least one axis");
  return axis_argument(op, "axis", x.rank());
}

/// The rounds fuse into one kernel, whose size grows quickly with their number.
Results diff(const Call& op) {
  constexpr std::int64_t kHighestOrder = 32;
  const std::int64_t order = op.integer("n");
  require(order >= 1 && order <= kHighestOrder, "'n' must be from 1 to {}, but it is {}", kHighestOrder, order);
  Value x = op[0];
  const int axis = existing_axis(op, x);
  for (std::int64_t round = 0; round < order; ++round) x = differences(x, axis);
  return x;
}

Results trapezoid(const Call& op) {
  const Value y = op[0], x = op.tensor("x");
  Value widths = op.tensor("dx");
  if (!is_float(y.dtype()) || (x && !is_float(x.dtype()))) fail(ErrorKind::kType, "'y' and 'x' must hold floats");
  require(!x || !widths, "it takes 'x' or 'dx', not both");
  require(!x || x.rank() > 0, "'x' must have at least one axis");
  require(!widths || widths.rank() <= 1, "'dx' must have at most one axis");
  const int axis = existing_axis(op, y);
  if (x && x.rank() == 1) widths = along_axis(differences(x, 0), axis, y.rank());
  if (x && x.rank() != 1) widths = differences(x, normalize_axis(axis - y.rank(), x.rank()));
  const auto [earlier, later] = neighbours(y, axis);
  const Value heights = (earlier + later) * 0.5, areas = widths ? heights * widths : heights;
  const int summed = axis + areas.rank() - y.rank();
  return op.flag("cumulative") ? scan(areas, Scan::kSum, summed) : sum(areas, Ints{summed});
}

Results vander(const Call& op) {
  require_rank(op[0], 1, "x");
  const Shape shape{op[0].dim(0), op.has("n") ? size_argument(op, "n") : op[0].dim(0)};
  const bool reverse = !op.flag("increasing");
  return scan(preceding(broadcast_to(insert_axis(op[0], 1), shape), 1, reverse, 1), Scan::kProduct, 1, reverse);
}

constexpr std::string_view kRunning =
    "Tensor x, int axis = -1, bool flatten = false, bool exclusive = false, bool reverse = false";
constexpr std::string_view kExtremes = "Tensor x, int axis = -1, dtype dtype = int64";

const OpFamily kFamily(
    {
        {.name = "cumsum", .signature = kRunning, .decompose = cumsum},
        {.name = "logcumsumexp", .signature = kRunning, .decompose = logcumsumexp},
        {.name = "cumprod",
         .signature = "Tensor x, int dim, bool exclusive = false, bool reverse = false",
         .decompose = [](const Call& op) -> Results {
           return running(op, op[0], axis_argument(op, "dim", op[0].rank()), Scan::kProduct, 1);
         }},
        {.name = "cummax",
         .signature = kExtremes,
         .decompose = [](const Call& op) { return running_extremes(op, Scan::kMax); }},
        {.name = "cummin",
         .signature = kExtremes,
         .decompose = [](const Call& op) { return running_extremes(op, Scan::kMin); }},
        {.name = "diff", .signature = "Tensor x, int n = 1, int axis = -1", .decompose = diff},
        {.name = "trapezoid",
         .signature = "Tensor y, Tensor x = none, Tensor dx = none, int axis = -1, bool cumulative = false",
         .decompose = trapezoid},
        {.name = "vander", .signature = "Tensor x, sizes n = none, bool increasing = false", .decompose = vander},
    },
    {"cumsum", "cumprod"});

}  // namespace
}  // namespace piragua
