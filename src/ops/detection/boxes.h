#pragma once

// What the ops of object detectors share.
#include "ops/composite.h"

namespace piragua {

/// A tensor of `rank` axes whose last one holds boxes, without its gradient.
inline Value boxes_of(Value x, int rank, std::string_view name) {
  require_rank(require_float(x), rank, name);
  require_equal(x.dim(rank - 1), 4, fmt::format("each box of '{}' must be four numbers", name));
  return detach(x);
}

}  // namespace piragua
