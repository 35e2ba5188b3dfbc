#pragma once

// The arguments that convolution, pooling and normalisation share. Spatial axis 0 is the height, and 1 the width.

#include "ops/composite.h"

namespace piragua {

/// Reads `data_format`: true for "NHWC", false for "NCHW".
bool has_channels_last(const Call& op);

/// An `ints` parameter with a positive entry for each of the two spatial axes.
Ints positive_pair(const Call& op, std::string_view name);

struct Padding {
  Size low, high;
};

/// Reads `padding_algorithm` and `paddings` for one spatial axis, along which a window of `span` moves by `stride`.
Padding padding_along(const Call& op, int spatial_axis, const Size& extent, const Size& span, std::int64_t stride);

}  // namespace piragua
