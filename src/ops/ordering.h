#pragma once

// Words for positions that follow from comparing or counting elements. All give int64, and none has a gradient.
// NaN is larger than every number and equal to itself, and equal elements keep their order.

#include "ops/vocabulary.h"

namespace piragua {

/// Along the last axis: where the `count` smallest elements are, or the largest, in order.
Value sorted_positions(Value x, const Size& count, bool descending = false);
/// The order of a matrix's rows, compared as words are.
Value sorted_rows(Value matrix);
/// Along the last axis: how many elements of `sorted` are below each value, or not above it. `sorted` is 1-d, or has
/// the other axes of `values`.
Value insertion_points(Value sorted, Value values, bool after_equals);
/// Each position of the 1-d `counts`, as many times as it says. Raises at run time unless that makes `total`.
Value repeated_positions(Value counts, const Size& total);
/// The sum of the elements of a 1-d tensor, as a size that is read at run time.
Size total_of(Value counts);
/// The row-major positions where a bool tensor holds.
Value true_positions(Value mask);
/// Row-major positions in `shape` as coordinates, one tensor for each axis.
Values coordinates_of(Value positions, const Shape& shape);

}  // namespace piragua
