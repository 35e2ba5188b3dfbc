#pragma once

#include <optional>
#include <unordered_set>

#include "passes/dimensions.h"

namespace piragua {

/// Which operations of a program run band by band along its batch.
struct BandPlan {
  int dimension = -1;
  Size rows, band_rows;
  /// The operations of the top block that run in the bands, and those that must wait for them.
  std::unordered_set<const Operation*> inside, after;
  /// Values of which each band has a share, and which are whole only once all are added up.
  std::unordered_set<Value, ValueHash> partial;
};

/// A quick test, which rules out most programs: bands pay only if the weights stay in the cache from one to the next.
bool may_suit_bands(const Block& program);
std::optional<BandPlan> plan_bands(const Block& program, const Dimensions& dimensions);

}  // namespace piragua
