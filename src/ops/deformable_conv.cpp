// Convolution whose taps are moved by learned offsets.
#include <array>
#include "ops/spatial.h"

namespace piragua {
namespace {

/// One axis of bilinear sampling: the two elements around each position, and their weights, which are 0 outside.
struct Neighbours {
  std::array<Value, 2> index, weight;
};

Neighbours neighbours_of(Value position, const Size& extent) {
  const Value before = floor(detach(position)), share = position - before;
  Neighbours found;
  for (const int side : {0, 1}) {
    const Value at = before + side;
    // As in Paddle, a position of exactly -1, which padding and zero offsets give, has no slope.
    const Value fits = (position > -1) & (at >= 0) & (at < size_value(extent, at.dtype()));
    found.index[side] = cast(where(fits, at, 0), DType::kInt32);
    found.weight[side] = where(fits, side == 0 ? 1 - share : share, 0);
  }
  return found;
}

/// The channels of `offset` are (deformable group, tap, y then x), and those of `mask` (deformable group, tap).
Results deformable_conv(const Call& op) {
  const Value x = require_float(op[0]), filter = op[2];
  require_rank(x, 4, "x");
  require_rank(filter, 4, "filter");
  const std::int64_t groups = op.integer("groups"), fields = op.integer("deformable_groups");
  require(groups > 0 && fields > 0, "groups and deformable_groups must be positive, not {} and {}", groups, fields);
  const Size &batch = x.dim(0), &channels = x.dim(1), per_field = floor_div(channels, fields);
  const Size per_group = floor_div(filter.dim(0), groups), taps = filter.dim(2) * filter.dim(3);
  require_equal(filter.dim(1) * groups, channels, "the filter's channels times the groups must be the channels of 'x'");
  require_equal(per_group * groups, filter.dim(0), "the number of filters must be a multiple of the groups");
  require_equal(per_field * fields, channels, "the channels of 'x' must be a multiple of deformable_groups");

  // Axes from here on: image, deformable group, channel, tap down, tap across, row, column.
  const DType dtype = compute_dtype(x.dtype());
  const Ints strides = positive_per_axis(op, "strides"), dilations = positive_per_axis(op, "dilations");
  Shape placed{batch, fields, 1, filter.dim(2), filter.dim(3)};
  Values regular;
  for (const int axis : {0, 1}) {
    const Padding padding = explicit_padding(op, axis);
    const Size &extent = x.dim(axis + 2), &width = filter.dim(axis + 2);
    require_at_most(1, extent, "the input must not be empty along a spatial axis");
    const Size room = extent + padding.low + padding.high - (width - 1) * dilations[axis] - 1;
    placed.push_back(floor_div(checked_size(room, "the filter must fit in the padded input"), strides[axis]) + 1);
    regular.push_back(along_axis(iota({width}, 0, dtype) * Scalar(dilations[axis]), axis + 3, 7) +
                      along_axis(iota({placed.back()}, 0, dtype) * Scalar(strides[axis]), axis + 5, 7) -
                      size_value(padding.low, dtype));
  }
  const Size rows = placed[5], columns = placed[6];
  require_same_shape(op[1].shape(), {batch, taps * fields * 2, rows, columns},
                     "'offset' must hold two numbers for each deformable group and tap, at each place of the output");
  const Value offsets = reshape(cast(require_float(op[1]), dtype), {batch, taps * fields, 2, rows, columns});
  const auto along = [&](int axis) {
    return neighbours_of(regular[axis] + reshape(slice_axis(offsets, 2, axis, 1), placed), x.dim(axis + 2));
  };
  const Neighbours down = along(0), across = along(1);

  const Value images = reshape(cast(x, dtype), {batch, fields, per_field, x.dim(2), x.dim(3)});
  Shape shape = placed;
  shape[2] = per_field;
  const auto corner = [&](int i, int j) {
    return gather(images, {down.index[i], across.index[j]}, Ints{0, 1, 2, -1, -1}, shape) *
           (down.weight[i] * across.weight[j]);
  };
  Value patches = corner(0, 0) + corner(0, 1) + corner(1, 0) + corner(1, 1);
  if (const Value mask = op.tensor("mask")) {
    require_same_shape(mask.shape(), {batch, taps * fields, rows, columns},
                       "'mask' must hold a number for each deformable group and tap, at each place of the output");
    patches = patches * reshape(cast(require_float(mask), dtype), placed);
  }
  const Size depth = filter.dim(1) * taps;
  const Value product = contract(reshape(cast(require_float(filter), dtype), {groups, per_group, depth}), Ints{1, 2, 4},
                                 reshape(patches, {batch, groups, depth, rows * columns}), Ints{0, 1, 4, 3}, 4);
  return cast(reshape(product, {batch, filter.dim(0), rows, columns}), x.dtype());
}

const OpFamily kFamily({
    // `im2col_step` only tunes the memory that Paddle's kernel uses.
    {.name = "deformable_conv",
     .signature = "Tensor x, Tensor offset, Tensor filter, Tensor mask = none, ints strides = [1, 1], "
                  "ints paddings = [0, 0], ints dilations = [1, 1], int deformable_groups = 1, int groups = 1, "
                  "int im2col_step = 1",
     .decompose = deformable_conv},
});

}  // namespace
}  // namespace piragua
