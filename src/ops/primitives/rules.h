#pragma once

// Rules that several families of primitives share.

#include "ops/element.h"
#include "ops/vocabulary.h"

namespace piragua {

inline Types same_type(const Call& op) { return {op[0].type().without_contents()}; }

inline Types part_type(const Call& op) { return {{real_dtype(op[0].dtype()), op[0].shape()}}; }
inline Expr same_element(Element& e) { return e[0]; }

inline Results same_gradient(const Backward& op) { return op.g; }

/// One part of a number, as a constant of the result's dtype.
inline Expr constant_part(const Element& e, const Scalar& value) {
  if (!is_complex(e.type.dtype)) return e.exprs.constant(value, e.type.dtype);
  return e.exprs.constant(e.part == 0 ? value.real() : value.imag(), real_dtype(e.type.dtype));
}

inline Combine combine_parameter(const Call& op) { return static_cast<Combine>(op.integer("combine")); }

/// Where an element of the result falls in an operand that was written at `start + i * step`, and whether it does.
struct Placement {
  Shape position;
  Expr is_inside;
};
Placement find_placement(Element& e, const Shape& extents, const Shape& starts, const Ints& steps);

Shape stepped_index(const Shape& index, const Shape& starts, const Ints& steps);

}  // namespace piragua
