// Reading an image at a grid of coordinates, and the grids of affine maps.
#include "ops/composite.h"

namespace piragua {
namespace {

/// A coordinate in [-1, 1] as a position along an axis, brought inside as `padding_mode` says.
Value grid_position(const Call& op, Value coordinate, const Size& extent) {
  const bool aligns_corners = op.flag("align_corners");
  const double margin = aligns_corners ? 0 : 0.5;
  const Value last = size_value(extent - 1, coordinate.dtype()), length = last + 2 * margin;
  Value position = (coordinate + 1) * (length * 0.5);
  const std::string& mode = op.text("padding_mode");
  if (mode == "zeros") return position - margin;
  if (mode == "reflection") {
    const Value period = maximum(length * 2, 1);
    position = abs(position) - floor(abs(position) / period) * period;
    position = minimum(position, period - position);
  }
  require(mode == "border" || mode == "reflection", "padding_mode must be 'zeros', 'border' or 'reflection', not '{}'",
          mode);
  return minimum(maximum(position - margin, 0), last);
}

/// x at whole positions, one tensor of them for each spatial axis; zero outside.
Value read_at(Value x, const Values& positions) {
  Values indices;
  Value is_inside = constant(true, DType::kBool);
  Ints axes{0, 1};
  for (const Value position : positions) {
    const Size& extent = x.dim(static_cast<int>(axes.size()));
    const Value fits = (position >= 0) & (position < size_value(extent, position.dtype()));
    indices.push_back(cast(where(fits, position, 0), DType::kInt32));
    is_inside = is_inside & fits;
    axes.push_back(-1);
  }
  Shape shape = positions[0].shape();
  shape[1] = x.dim(1);
  return where(is_inside, gather(x, indices, axes, shape), 0);
}

/// Blends the neighbours along `axis`, each of which is a blend along the later axes.
Value blend_at(Value x, Values positions, std::size_t axis) {
  if (axis == positions.size()) return read_at(x, positions);
  const Value before = floor(detach(positions[axis])), share = positions[axis] - before;
  positions[axis] = before;
  const Value first = blend_at(x, positions, axis + 1);
  positions[axis] = before + 1;
  return first * (1 - share) + blend_at(x, positions, axis + 1) * share;
}

/// The grid's last axis holds coordinates from the innermost axis outwards: x, y, then z.
Results grid_sample(const Call& op) {
  const Value x = require_float(op[0]), grid = op[1];
  require(x.rank() == 4 || x.rank() == 5, "'x' must be 4-d or 5-d, but it is {}-d", x.rank());
  require_rank(grid, x.rank(), "grid");
  require_same_dtype({x, grid});
  const int rank = x.rank() - 2;
  require_equal(grid.dim(0), x.dim(0), "'grid' must have the batch size of 'x'");
  require_equal(grid.dim(-1), rank, "the last axis of 'grid' must hold one coordinate for each spatial axis");
  const std::string& mode = op.text("mode");
  require(mode == "bilinear" || mode == "nearest", "the mode must be 'bilinear' or 'nearest', not '{}'", mode);
  const auto coordinates = [&](int axis) { return slice_axis(move_axis(grid, rank + 1, 1), 1, rank - 1 - axis, 1); };
  Values positions;
  for (int axis = 0; axis < rank; ++axis) {
    require_at_most(1, x.dim(axis + 2), "the input must not be empty along a spatial axis");
    const Value position = grid_position(op, coordinates(axis), x.dim(axis + 2));
    positions.push_back(mode == "nearest" ? rint(position) : position);
  }
  if (mode == "bilinear") return blend_at(x, positions, 0);
  return flat_in(coordinates(0), read_at(x, positions));
}

/// Applies each matrix to the coordinates (x, y, [z,] 1) of every element of an image of `output_shape`.
Results affine_grid(const Call& op) {
  const Value theta = require_float(op[0]);
  require_rank(theta, 3, "theta");
  const Shape shape = shape_argument(op, "output_shape");
  const int rank = static_cast<int>(shape.size()) - 2;
  require(rank == 2 || rank == 3, "the output's shape must hold 4 or 5 sizes, but it is {}", describe(shape));
  require_same_shape({theta.dim(1), theta.dim(2)}, {rank, rank + 1}, "the matrices must suit the output's shape");
  Shape placed(rank + 2, 1);
  placed.front() = theta.dim(0);
  placed.back() = rank;
  const auto column = [&](int index) { return reshape(slice_axis(theta, 2, index, 1), placed); };
  Value grid = column(rank);
  for (int axis = 0; axis < rank; ++axis) {
    const Size& extent = shape[axis + 2];
    const Value length = size_value(max(op.flag("align_corners") ? extent - 1 : extent, 1), theta.dtype());
    const Value coordinate = (iota({extent}, 0, theta.dtype()) * 2 - size_value(extent - 1, theta.dtype())) / length;
    grid = grid + column(rank - 1 - axis) * along_axis(coordinate, axis + 1, rank + 2);
  }
  return grid;
}

const OpFamily kFamily({
    {.name = "grid_sample",
     .signature = R"(Tensor x, Tensor grid, str mode = "bilinear", str padding_mode = "zeros", )"
                  "bool align_corners = true",
     .decompose = grid_sample},
    {.name = "affine_grid",
     .signature = "Tensor input, sizes output_shape, bool align_corners = true",
     .decompose = affine_grid},
});

}  // namespace
}  // namespace piragua
