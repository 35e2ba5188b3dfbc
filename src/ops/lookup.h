#pragma once

// What the ops that read and the ops that write by index tensors share.

#include "ops/vocabulary.h"

namespace piragua {

/// The arguments of `gather` and `scatter`.
struct Lookup {
  Values indices;
  Ints axes;
  Shape shape;
};

/// Integers as int64, with negative entries counted from the end.
Value wrap_index(Value given, const Size& extent);
/// The `axis` parameter of an op whose first operand is indexed.
int indexed_axis(const Call& op);
/// A list of positions on one axis. It is 0-d, which removes the axis, 1-d, or one column.
Lookup look_up_list(Value x, Value index, int axis);
/// Coordinates on the first axes of x, which lie along the index's last axis.
Lookup look_up_coordinates(Value x, Value index);

}  // namespace piragua
