#pragma once

// What the ops on images and volumes share. Spatial axes count from the outermost: depth if any, height, width.

#include "ops/composite.h"

namespace piragua {

/// 3 for an op that has "3d" in its name, and otherwise 2.
int spatial_rank(const Call& op);

/// Reads `data_format`: true for "NHWC", false for "NCHW". An op on volumes takes "NDHWC" and "NCDHW" as well.
bool has_channels_last(const Call& op);
/// From the op's `data_format` to channels first, and back.
Value to_channels_first(const Call& op, Value x);
Value from_channels_first(const Call& op, Value x);

/// An `ints` parameter with a positive entry for each spatial axis.
Ints positive_per_axis(const Call& op, std::string_view name);

struct Padding {
  Size low, high;
};

/// Reads `paddings` for one spatial axis: it holds one amount for each axis, or a low and a high one.
Padding explicit_padding(const Call& op, int spatial_axis);
/// Reads `padding_algorithm` too, for an axis along which a window of `span` moves by `stride`.
Padding padding_along(const Call& op, int spatial_axis, const Size& extent, const Size& span, std::int64_t stride);

/// Windows of up to `most_taps` elements: `axis` becomes one position for each entry of `start` and `end`, and a new
/// last axis holds the elements in [start, end), then `fill`. No start may be negative.
Value ragged_windows(Value x, int axis, Value start, Value end, const Size& most_taps, Scalar fill);

}  // namespace piragua
