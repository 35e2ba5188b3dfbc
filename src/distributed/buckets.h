#pragma once

// Gradients are exchanged in buckets. These follow from the list of gradients alone, so ranks agree on them whether
// their steps are compiled or eager. A bucket's data is its gradients side by side, and then a 1 or a 0 for each, which
// says whether this rank has it.

#include <span>

#include "distributed/exchange.h"
#include "ir/type.h"

namespace piragua::distributed {

struct Bucket {
  /// Positions in the list.
  int first = 0, end = 0;
  /// Halves are summed in float32.
  DType dtype = DType::kFloat32;
};

/// In the order in which they are sent, which is from the end of the list, as a backward pass goes. The one that is
/// sent last cannot overlap with anything, so it has a limit of its own. A gradient is never divided.
std::vector<Bucket> cut_buckets(const Types& gradients, std::int64_t most_bytes, std::int64_t most_bytes_of_last);

/// The all-reduce of a bucket whose gradients have these shapes.
Exchange sum_of_bucket(const Bucket& bucket, std::span<const Ints> shapes);

}  // namespace piragua::distributed
