#pragma once

// What several families of composite ops share, on top of the vocabulary.

#include <utility>

#include "ops/vocabulary.h"

namespace piragua {

// Arguments.
/// The axis that an `int` parameter names.
int axis_argument(const Call& op, std::string_view name, int rank);
/// A `sizes` parameter that is used as a shape, and one that must hold a single size. No entry may be negative.
Shape shape_argument(const Call& op, std::string_view name);
Size size_argument(const Call& op, std::string_view name);
/// A `bytes` parameter that holds float64 numbers, back to back. Empty if it was left out.
std::vector<double> floats_argument(const Call& op, std::string_view name);
/// The axes in [0, rank), in the order given. A repeated one is an error.
Ints distinct_axes(const Ints& axes, int rank);
void require_rank(Value x, int rank, std::string_view name);
void require_least_rank(Value x, int rank, std::string_view name);
void require_same_dtype(const Values& tensors);

// Dtypes.
/// Both tensors in their promoted dtype.
std::pair<Value, Value> promote_pair(Value a, Value b);
/// float16 and bfloat16 become float32, for ops that choose their own precision.
Value to_compute_dtype(Value x);

// Tests on elements of any dtype.
Value is_nan(Value x);
Value is_finite(Value x);

/// `shape` with ones at `axes`: what a reduction gives with `keepdim`.
Shape collapse_axes(Shape shape, const Ints& axes);
/// The number of elements that a reduction over `axes` combines.
Size count_along(const Shape& shape, const Ints& axes);
/// A 1-d tensor placed along `axis` of `rank` axes, ready to broadcast.
Value along_axis(Value x, int axis, int rank);

/// Sets the entry of `gradients` that belongs to a tensor parameter, in that tensor's shape and dtype.
void set_gradient(Values& gradients, const Call& op, std::string_view name, Value gradient);

}  // namespace piragua
