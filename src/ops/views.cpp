// Ops that read a tensor's elements, or its bytes, in another arrangement.
#include <cstring>

#include "ops/composite.h"
#include "ops/host_call.h"

namespace piragua {
namespace {

/// The strides and the offset count elements of x, in row-major order.
Results as_strided(const Call& op) {
  const Shape shape = shape_argument(op, "dims"), strides = shape_argument(op, "stride");
  require(shape.size() == strides.size(), "there are {} sizes but {} strides", shape.size(), strides.size());
  const Size offset = size_argument(op, "offset");
  Size end = offset + 1;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) end = end + (shape[axis] - 1) * strides[axis];
  if (!is_equal(product(shape), 0)) require_at_most(end, op[0].numel(), "the view must end within the tensor");
  return emit("prim.strided", {reshape(op[0], {op[0].numel()}), shape, strides, Shape{offset}});
}

Results tensor_unfold(const Call& op) {
  const Value x = op[0].rank() == 0 ? reshape(op[0], {1}) : op[0];
  const int axis = axis_argument(op, "axis", x.rank());
  const Size size = size_argument(op, "size");
  const std::int64_t step = op.integer("step");
  require(step > 0, "the step must be positive, but it is {}", step);
  require_at_most(size, x.dim(axis), "a window must fit in the axis");
  if (op[0].rank() == 0) return slice_axis(x, 0, 0, size);
  return windows(x, axis, floor_div(max(x.dim(axis) - size, 0), step) + 1, size, step);
}

Results as_complex(const Call& op) {
  const Value x = require_float(op[0]);
  require(x.rank() > 0, "'x' must have a last axis of size 2, but it is 0-d");
  require_equal(x.dim(-1), 2, "the last axis must hold a real and an imaginary part");
  const auto part = [&](int which) {
    return reshape(slice_axis(x, x.rank() - 1, which, 1), Shape(x.shape().begin(), x.shape().end() - 1));
  };
  return make_complex(part(0), part(1));
}

Results as_real(const Call& op) {
  const Value x = op[0];
  if (!is_complex(x.dtype())) fail(ErrorKind::kRuntime, "'x' must be complex, but it is {}", x.dtype());
  return where(equal(iota({2}, 0), 0), insert_axis(real(x), x.rank()), insert_axis(imag(x), x.rank()));
}

/// The last axis grows or shrinks with the size of an element.
Results view_dtype(const Call& op) {
  const DType dtype = op.dtype("dtype");
  Shape shape = op[0].shape();
  if (size_of(dtype) != size_of(op[0].dtype())) {
    require(!shape.empty(), "a 0-d tensor has no axis to hold elements of another size");
    const Size bytes = shape.back() * size_of(op[0].dtype());
    shape.back() = floor_div(bytes, size_of(dtype));
    require_equal(bytes, shape.back() * size_of(dtype),
                  fmt::format("the last axis must hold whole {} elements", dtype));
  }
  // Kernels take a bool to be 0 or 1, which any other byte is not.
  return cast(emit("prim.reinterpret", {op[0], dtype == DType::kBool ? DType::kUInt8 : dtype, shape}), dtype);
}

const OpFamily kFamily({
    {.name = "as_strided",
     .signature = "Tensor input, sizes dims, sizes stride, sizes offset",
     .traits = kKeepsHalves | kView,
     .decompose = as_strided},
    {.name = "tensor_unfold",
     .signature = "Tensor input, int axis, sizes size, int step",
     .traits = kKeepsHalves | kView,
     .decompose = tensor_unfold},
    {.name = "as_complex", .signature = "Tensor x", .traits = kKeepsHalves, .decompose = as_complex},
    {.name = "as_real", .signature = "Tensor x", .decompose = as_real},
    {.name = "view_dtype", .signature = "Tensor input, dtype dtype", .traits = kKeepsHalves, .decompose = view_dtype},
    {.name = "prim.reinterpret",
     .signature = "Tensor x, dtype dtype, sizes shape",
     .traits = kKeepsHalves,
     .infer = [](const Call& op) -> Types {
       return {{op.dtype("dtype"), op.sizes("shape")}};
     },
     .run =
         [](HostCall& call) {
           if (call.results[0].bytes > 0)
             std::memcpy(call.results[0].data, call.operands[0].data, call.results[0].bytes);
         }},
});

}  // namespace
}  // namespace piragua
