#pragma once

#include <string>

#include "ir/ir.h"

namespace piragua {

// Questions about sizes that may be symbolic. Each is answered from the forms if it can be. Otherwise it is answered
// from the sizes of the current call, and the answer becomes a guard on the compiled code. Where there is no call yet,
// or the sizes depend on data, `is_` questions are answered "no" and requirements are checked at run time.

bool is_equal(const Size& a, const Size& b);
bool is_less(const Size& a, const Size& b);

/// Raise ValueError with `problem` and the two numbers.
void require_equal(const Size& a, const Size& b, const std::string& problem);
void require_at_most(const Size& a, const Size& b, const std::string& problem);
void require_same_shape(const Shape& a, const Shape& b, const std::string& problem);

/// Requires that `size` is not negative, and returns it in a form that shows this. Use it on every size that comes from
/// the user or from a subtraction before it goes into a shape.
Size checked_size(const Size& size, const std::string& problem);

/// NumPy's rule. Unknown sizes are taken as equal unless this call shows otherwise.
Shape broadcast_shapes(const Shape& a, const Shape& b);

/// For a `size` that is not known to be `wanted`, or 1. A size that depends on data is first guessed to be no 1.
void require_broadcastable(const Size& size, const Size& wanted, const std::string& problem);
/// Whether that guess has failed, so that only a run can tell which of the two it is.
bool is_broadcast_open(const Size& size, const Size& wanted);

/// A position counted from the end if it is negative, without a guard.
Size wrap_negative(const Size& position, const Size& extent);

/// An axis in [0, rank). A 0-d tensor accepts 0 and -1, and gives 0.
int normalize_axis(std::int64_t axis, int rank);
/// Sorted and without repeats. An empty list means every axis; a 0-d tensor gives none.
Ints normalize_axes(const Ints& axes, int rank);

/// The message of a failed `require_equal` or `require_at_most`.
std::string size_mismatch(const std::string& problem, const std::string& a, const std::string& b, bool is_equality);

/// The shape with this call's numbers in it, for messages.
std::string describe(const Shape& shape);

}  // namespace piragua
