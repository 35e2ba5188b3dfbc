#pragma once

// The words that rules are written in. Each emits primitives at the current builder's position. Axes are in [0, rank).

#include "ops/op_def.h"
#include "ops/size_checks.h"

namespace piragua {

// Sources.
Value constant(Scalar value, DType dtype, const Shape& shape = {});
/// A 0-d constant of x's dtype.
Value scalar_like(Value x, Scalar value);
Value zeros_like(Value x);
/// Zeros, or an empty container.
Value zeros_of(const Type& type);
/// Each element's own position along `axis`.
Value iota(const Shape& shape, int axis, DType dtype = DType::kInt64);
/// A 0-d tensor holding a size, and a 1-d int64 tensor holding several.
Value size_value(const Size& size, DType dtype = DType::kInt64);
Value sizes_value(const Shape& sizes);
/// The elements of an integer tensor of known length as sizes: read at run time if they depend on data.
Shape contents_of(Value x);
/// 64 random bits for each element, as int64, from a 0-d int64 key. Another `stream` gives independent bits.
Value random_bits(Value state, const Shape& shape, int stream = 0);

// Dtypes.
/// Emits nothing if the dtype agrees. Complex to real keeps the real part.
Value cast(Value x, DType dtype);
/// Bool and integers become float32.
Value to_inexact(Value x);
/// Paddle's rule for two tensors; raises TypeError for the pairs that it refuses.
DType promoted_dtype(Value a, Value b);
/// Raise RuntimeError, as Paddle does for a dtype that has no kernel. They return x.
Value require_float(Value x);
Value require_inexact(Value x);
Value require_real(Value x);
/// Any dtype but bool.
Value require_numeric(Value x);
/// The same value with no gradient.
Value detach(Value x);
/// `result`, which gives `source` a gradient of zeros where it would get none. It folds away.
Value flat_in(Value source, Value result);

/// One side of an elementwise op. A number takes the other side's dtype.
struct Operand {
  Operand(Value tensor) : value(tensor) {}
  Operand(Scalar scalar) : number(scalar) {}
  Operand(double scalar) : number(scalar) {}
  Operand(int scalar) : number(scalar) {}
  Value value;
  Scalar number;
};

// Elementwise ops on two operands broadcast and promote.
Value operator+(const Operand& a, const Operand& b);
Value operator-(const Operand& a, const Operand& b);
Value operator*(const Operand& a, const Operand& b);
/// Integers truncate, and a zero divisor is a run-time error.
Value operator/(const Operand& a, const Operand& b);
/// The remainder of truncating division: C's `%` and `fmod`.
Value operator%(const Operand& a, const Operand& b);
Value operator-(Value x);
Value pow(const Operand& a, const Operand& b);
Value atan2(const Operand& a, const Operand& b);
/// NaN propagates. At a tie the gradient goes to `b`, so `maximum(x, 0)` has slope 0 at 0.
Value maximum(const Operand& a, const Operand& b);
Value minimum(const Operand& a, const Operand& b);
/// Bitwise on integers, logical on bool.
Value operator&(const Operand& a, const Operand& b);
Value operator|(const Operand& a, const Operand& b);
Value operator^(const Operand& a, const Operand& b);
Value operator~(Value x);
/// A count outside [0, bits) shifts everything out. `shift_right` is arithmetic on signed dtypes.
Value shift_left(const Operand& a, const Operand& b);
Value shift_right(const Operand& a, const Operand& b);
/// Complex numbers are ordered by their real part.
Value operator<(const Operand& a, const Operand& b);
Value operator<=(const Operand& a, const Operand& b);
Value operator>(const Operand& a, const Operand& b);
Value operator>=(const Operand& a, const Operand& b);
Value equal(const Operand& a, const Operand& b);
Value not_equal(const Operand& a, const Operand& b);
/// At least one of `a` and `b` must be a tensor.
Value where(Value condition, const Operand& a, const Operand& b);
/// Passes x through, and raises ValueError at run time, quoting the element of x, wherever `holds` is false.
Value checked(Value x, Value holds, const std::string& problem);

// These are public ops of the same name, as are tan, asin, acos, atan, sinh, cosh, asinh, acosh, atanh, log2, log10
// and trunc. The transcendental ones turn integers into float32.
Value abs(Value x);
Value floor(Value x);
Value ceil(Value x);
Value sqrt(Value x);
Value rsqrt(Value x);
Value exp(Value x);
Value expm1(Value x);
Value log(Value x);
Value log1p(Value x);
Value sin(Value x);
Value cos(Value x);
Value tanh(Value x);
Value sigmoid(Value x);
Value erf(Value x);
/// Rounds halves to even.
Value rint(Value x);

// Complex numbers. `real` and `conj` pass real input through, and its `imag` is zero.
Value make_complex(Value real, Value imag);
Value real(Value x);
Value imag(Value x);
Value conj(Value x);

// Index maps: fused into whatever reads them.
/// The element counts must be equal; the caller checks that.
Value reshape(Value x, const Shape& shape);
Value flattened(Value x);
Value transpose(Value x, const Ints& permutation);
Value move_axis(Value x, int from, int to);
Value insert_axis(Value x, int axis);
/// NumPy's rule; raises if x does not fit.
Value broadcast_to(Value x, const Shape& shape);
/// The adjoint of `broadcast_to`.
Value sum_to(Value x, const Shape& shape);
/// Element i along each axis is x[start + i * step]. Steps may be negative; all that is read must be in range.
Value slice(Value x, const Shape& starts, const Shape& sizes, const Ints& steps);
Value slice_axis(Value x, int axis, const Size& start, const Size& size, std::int64_t step = 1);
Value flip(Value x, const Ints& axes);
/// The adjoint of `slice`: a tensor of `shape` that holds x[i] at start + i * step, and `fill` elsewhere.
/// Elements that fall outside are dropped.
Value embed(Value x, const Shape& shape, const Shape& starts, const Ints& steps, Scalar fill = 0);
/// `low` and `high` have one entry for each axis; negative ones crop.
Value pad(Value x, const Shape& low, const Shape& high, Scalar fill = 0);
/// Sliding windows: `axis` becomes `count` positions, and a new last axis holds the `size` taps of each,
/// x[position * stride + tap * dilation]. All that is read must be in range.
Value windows(Value x, int axis, const Size& count, const Size& size, std::int64_t stride, std::int64_t dilation = 1);

// Reads and writes by position.
/// The result has `shape`. Axis d of x follows axis `axes[d]` of the result or, where that is -1, the next of
/// `indices`, which are integer tensors that broadcast to `shape`. An index outside [0, size) raises `fault` when run.
Value gather(Value x, const Values& indices, const Ints& axes, const Shape& shape, ErrorKind fault = ErrorKind::kIndex);
/// The adjoint of `gather`: `base` with `updates` written (kReplace, the last write wins) or added (kSum).
Value scatter(Value base, Value updates, const Values& indices, const Ints& axes, Combine combine,
              ErrorKind fault = ErrorKind::kIndex);
/// `base` with `update`, of the same rank and dtype, written at start + i * step.
Value update_slice(Value base, Value update, const Shape& starts, const Ints& steps);
/// The parts have one dtype and rank, and agree off `axis`; the caller checks that.
Value concatenate(const Values& parts, int axis);

// Reductions keep x's dtype. Here an empty list of axes reduces nothing. On bool, kMax is "any" and kMin is "all".
// Every element that ties for a maximum or minimum gets the whole gradient.
Value reduce(Value x, Combine combine, const Ints& axes, bool keepdim = false);
Value sum(Value x, const Ints& axes, bool keepdim = false);
Value mean(Value x, const Ints& axes, bool keepdim = false);
/// A sum of products. Labels number the axes of a and b: those below `rank` are the result's axes, and the rest are
/// summed and stand in both. A label stands once in an operand, and has one size. The result's last axis is the one
/// that is vectorised, so make it a wide one that only one operand has.
Value contract(Value a, const Ints& a_labels, Value b, const Ints& b_labels, int rank);

/// The sum of two gradients of one value, tensors or containers.
Value add_gradients(Value a, Value b);

/// 0, 1, ..., count - 1.
Ints all_axes(int count);
/// The `axes` of a gather or a scatter that has an index for one axis, and keeps the others.
Ints axes_but(int rank, int indexed);

}  // namespace piragua
