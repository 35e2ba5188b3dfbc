// Ops that make a tensor from sizes and numbers, or change its dtype.
#include "ops/composite.h"
#include "ops/ordering.h"

namespace piragua {
namespace {

/// From float64 bounds. Rounding decides whether the last step reaches the end, so as in Paddle, fractions are counted
/// in the precision of `result`. Whole numbers are exact.
Value count_steps(Value start, Value end, Value step, DType result) {
  const auto counted_in = [&](DType dtype) {
    return cast(ceil((cast(end, dtype) - cast(start, dtype)) / cast(step, dtype)), DType::kFloat64);
  };
  if (result == DType::kFloat64) return counted_in(result);
  const auto is_whole = [](Value x) { return equal(x, floor(x)); };
  return where(is_whole(start) & is_whole(end) & is_whole(step), counted_in(DType::kFloat64),
               counted_in(DType::kFloat32));
}

Size range_length(const Call& op, DType dtype) {
  if (op.has("length")) return size_argument(op, "length");
  const Value start = op.scalar("start", dtype), end = op.scalar("end", dtype);
  if (is_integer(dtype) && !op.tensor("step")) {
    // Worked out on sizes, so that a range over an axis has that axis's own size.
    const std::int64_t step = op.integer("step");
    require(step != 0, "the step must not be zero");
    const Size span = contents_of(end)[0] - contents_of(start)[0];
    return max(step > 0 ? ceil_div(span, step) : ceil_div(-span, -step), 0);
  }
  const Value step = cast(op.scalar("step", dtype), DType::kFloat64);
  const Value count = is_integer(dtype) ? ceil(cast(end - start, DType::kFloat64) / step)
                                        : count_steps(start, end, step, op.dtype("dtype"));
  const Value finite = checked(count, is_finite(count), "the bounds must be finite, and the step must not be zero");
  return max(contents_of(cast(finite, DType::kInt64))[0], 0);
}

Results arange(const Call& op) {
  const DType dtype = op.dtype("dtype");
  require(is_integer(dtype) || is_float(dtype), "the dtype must be an integer or a float, but it is {}", dtype);
  const DType wide = is_integer(dtype) ? DType::kInt64 : DType::kFloat64;
  const Value position = iota({range_length(op, wide)}, 0, wide);
  return cast(op.scalar("start", wide) + position * op.scalar("step", wide), dtype);
}

Results linspace(const Call& op) {
  const Size count = size_argument(op, "number");
  const DType wide = is_complex(op.dtype("dtype")) ? DType::kComplex128 : DType::kFloat64;
  const Value start = op.scalar("start", wide), stop = op.scalar("stop", wide);
  const Value last = size_value(count, DType::kFloat64) - 1;
  const Value step = (stop - start) / maximum(last, 1);
  const Value position = iota({count}, 0, DType::kFloat64);
  // Each half is measured from its own end, so both ends are exact.
  const Value points = where(position * 2 <= last, start + position * step, stop - (last - position) * step);
  return cast(points, op.dtype("dtype"));
}

Results logspace(const Call& op) {
  require_at_most(1, size_argument(op, "num"), "'num' must be at least 1");
  constexpr DType kWide = DType::kFloat64;
  const Value powers = emit("linspace", {op.scalar("start", kWide), op.scalar("stop", kWide), op.sizes("num"), kWide});
  return cast(pow(op.scalar("base", kWide), powers), op.dtype("dtype"));
}

Results eye(const Call& op) {
  const Shape shape{size_argument(op, "num_rows"), size_argument(op, "num_columns")};
  return cast(equal(iota(shape, 0), iota(shape, 1)), op.dtype("dtype"));
}

/// How far each element of the matrices lies above the main diagonal.
Value above_diagonal(const Call& op) {
  const Value x = op[0];
  require_least_rank(x, 2, "x");
  const Shape matrix{x.dim(-2), x.dim(-1)};
  return iota(matrix, 1) - iota(matrix, 0);
}

/// The number of elements on and below a diagonal.
Size lower_triangle_size(const Size& rows, const Size& columns, const Size& offset) {
  const auto up_to = [&](const Size& row) {
    const Size rising = min(max(row, 0), columns);
    return floor_div(rising * (rising + 1), 2) + (max(row, 0) - rising) * columns;
  };
  return up_to(rows + offset) - up_to(offset);
}

Value triangle_indices(const Call& op, bool is_lower) {
  const Size rows = size_argument(op, "rows"), columns = size_argument(op, "cols");
  require(op.sizes("offset").size() == 1, "'offset' must be one integer");
  const Size offset = max(min(op.sizes("offset")[0], columns + 1), -rows - 1) - (is_lower ? 0 : 1);
  const Size lower = lower_triangle_size(rows, columns, offset);
  const Shape shape{rows, columns};
  const Value is_below = reshape(iota(shape, 1) - iota(shape, 0) <= size_value(offset), {rows * columns});
  const Value positions =
      repeated_positions(is_lower ? is_below : ~is_below, max(is_lower ? lower : rows * columns - lower, 0));
  return cast(emit("stack", {coordinates_of(positions, shape), 0}), op.dtype("dtype"));
}

/// Matrices on two last axes, with x's last axis along a diagonal.
Value along_diagonal(Value x, std::int64_t offset, Value elsewhere) {
  const int last = x.rank() - 1;
  Shape shape = x.shape();
  shape[last] = shape[last] + max(offset, -Size(offset));
  const Shape matrix(2, shape[last]);
  const Value padded = embed(x, shape, Shape(x.rank(), 0), Ints(x.rank(), 1));
  return where(equal(iota(matrix, 1) - iota(matrix, 0), Scalar(offset)),
               insert_axis(padded, offset >= 0 ? last + 1 : last), elsewhere);
}

Results diag(const Call& op) {
  const Value x = op[0];
  const std::int64_t offset = op.integer("offset");
  require(x.rank() <= 2, "'x' must be a vector or a matrix, but it is {}-d", x.rank());
  if (x.rank() < 2) return along_diagonal(reshape(x, {x.numel()}), offset, op.scalar("padding_value", x.dtype()));
  const Size row = max(-Size(offset), 0), column = max(offset, 0);
  const Shape shape{max(min(x.dim(0) - row, x.dim(1) - column), 0)};
  return gather(x, {iota(shape, 0) + size_value(row), iota(shape, 0) + size_value(column)}, {-1, -1}, shape);
}

Results diag_embed(const Call& op) {
  const Value x = op[0];
  require(x.rank() > 0, "the input must have an axis");
  const Ints pair = distinct_axes({op.integer("dim1"), op.integer("dim2")}, x.rank() + 1);
  Ints permutation;
  for (int axis = 0, other = 0; axis <= x.rank(); ++axis) {
    permutation.push_back(axis == pair[0] ? x.rank() - 1 : axis == pair[1] ? x.rank() : other++);
  }
  return transpose(along_diagonal(x, op.integer("offset"), scalar_like(x, 0)), permutation);
}

Results meshgrid(const Call& op) {
  require(!op.operands.empty(), "it needs at least one tensor");
  require_same_dtype(op.operands);
  Shape shape;
  for (const Value line : op.operands) {
    require(line.rank() <= 1, "each tensor must be 0-d or 1-d, but one is {}-d", line.rank());
    shape.push_back(line.numel());
  }
  Values grids;
  const auto rank = static_cast<int>(shape.size());
  for (int axis = 0; axis < rank; ++axis) {
    grids.push_back(broadcast_to(along_axis(reshape(op[axis], {shape[axis]}), axis, rank), shape));
  }
  return grids;
}

Results one_hot(const Call& op) {
  require(is_integer(op[0].dtype()), "'x' must hold integers, but it is {}", op[0].dtype());
  const Size classes = size_argument(op, "num_classes");
  const Value x = cast(op[0], DType::kInt64);
  const Value label = checked(x, (x >= 0) & (x < size_value(classes)), "a label must be in [0, num_classes)");
  return cast(equal(insert_axis(label, x.rank()), iota({classes}, 0)), DType::kFloat32);
}

Results complex(const Call& op) {
  const auto [re, im] = promote_pair(require_float(op[0]), require_float(op[1]));
  const Shape shape = broadcast_shapes(re.shape(), im.shape());
  return make_complex(broadcast_to(re, shape), broadcast_to(im, shape));
}

const OpFamily kFamily(
    {
        {.name = "full",
         .signature = "sizes shape, scalar value, dtype dtype = float32",
         .traits = kKeepsHalves,
         .decompose = [](const Call& op) -> Results {
           return broadcast_to(op.scalar("value", op.dtype("dtype")), shape_argument(op, "shape"));
         }},
        {.name = "full_like",
         .signature = "Tensor x, scalar value, dtype dtype = none",
         .traits = kKeepsHalves,
         .decompose = [](const Call& op) -> Results {
           return broadcast_to(op.scalar("value", op.dtype_or("dtype", op[0].dtype())), op[0].shape());
         }},
        {.name = "fill",
         .signature = "Tensor x, scalar value = 0",
         .traits = kKeepsHalves,
         .decompose = [](const Call& op) -> Results { return flat_in(op[0], op.scalar("value", op[0].dtype())); }},
        // A caller that knows the length gives it, so that the result's size does not depend on data.
        {.name = "arange",
         .signature = "scalar start, scalar end, scalar step, dtype dtype, sizes length = none",
         .traits = kKeepsHalves,
         .decompose = arange},
        {.name = "linspace",
         .signature = "scalar start, scalar stop, sizes number, dtype dtype",
         .traits = kKeepsHalves,
         .decompose = linspace},
        {.name = "logspace",
         .signature = "scalar start, scalar stop, sizes num, scalar base, dtype dtype",
         .traits = kKeepsHalves,
         .decompose = logspace},
        {.name = "eye",
         .signature = "sizes num_rows, sizes num_columns, dtype dtype = float32",
         .traits = kKeepsHalves,
         .decompose = eye},
        {.name = "tril",
         .signature = "Tensor x, scalar diagonal = 0",
         .traits = kKeepsHalves,
         .decompose = [](const Call& op) -> Results {
           return where(above_diagonal(op) <= op.scalar("diagonal", DType::kInt64), op[0], scalar_like(op[0], 0));
         }},
        {.name = "triu",
         .signature = "Tensor x, scalar diagonal = 0",
         .traits = kKeepsHalves,
         .decompose = [](const Call& op) -> Results {
           return where(above_diagonal(op) >= op.scalar("diagonal", DType::kInt64), op[0], scalar_like(op[0], 0));
         }},
        {.name = "tril_indices",
         .signature = "sizes rows, sizes cols, sizes offset, dtype dtype = int64",
         .decompose = [](const Call& op) -> Results { return triangle_indices(op, true); }},
        {.name = "triu_indices",
         .signature = "sizes rows, sizes cols, sizes offset, dtype dtype = int64",
         .decompose = [](const Call& op) -> Results { return triangle_indices(op, false); }},
        {.name = "diag",
         .signature = "Tensor x, int offset = 0, scalar padding_value = 0",
         .traits = kKeepsHalves,
         .decompose = diag},
        {.name = "diag_embed",
         .signature = "Tensor input, int offset = 0, int dim1 = -2, int dim2 = -1",
         .traits = kKeepsHalves,
         .decompose = diag_embed},
        {.name = "meshgrid",
         .signature = "Tensor[] inputs",
         .traits = kKeepsHalves | kListResult,
         .decompose = meshgrid},
        {.name = "one_hot", .signature = "Tensor x, sizes num_classes", .decompose = one_hot},
        {.name = "shape64",
         .signature = "Tensor input",
         .traits = kKeepsHalves,
         .decompose = [](const Call& op) -> Results { return sizes_value(op[0].shape()); }},
        {.name = "numel",
         .signature = "Tensor x",
         .traits = kKeepsHalves,
         .decompose = [](const Call& op) -> Results { return size_value(op[0].numel()); }},
        {.name = "cast",
         .signature = "Tensor x, dtype dtype",
         .traits = kKeepsHalves,
         .decompose = [](const Call& op) -> Results { return cast(op[0], op.dtype("dtype")); }},
        {.name = "complex", .signature = "Tensor real, Tensor imag", .decompose = complex},
    },
    {"fill", "tril", "triu"});

}  // namespace
}  // namespace piragua
