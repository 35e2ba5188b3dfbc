// The primitives behind tensor arrays. The gradient of an array is an array in which a hole counts as zeros.
#include "ops/host_call.h"
#include "ops/primitives/regions.h"
#include "ops/primitives/rules.h"
#include "runtime/device_memory.h"

namespace piragua {
namespace {

std::int64_t index_in(const HostValue& value) {
  constexpr std::int64_t kMostElements = std::int64_t{1} << 31;
  std::int64_t index = 0;
  copy_bytes({reinterpret_cast<char*>(&index)}, {value.data, value.device}, sizeof index);
  require(index >= 0 && index < kMostElements, "an array's index must be from 0 to {}, not {}", kMostElements - 1,
          index);
  return index;
}

Dims sizes_in(const HostCall& call, const HostValue& tensor, int first_axis = 0) {
  Dims sizes;
  for (int axis = first_axis; axis < tensor.type->rank(); ++axis) {
    sizes.push_back(tensor.type->shape[axis].evaluate(call.symbols));
  }
  return sizes;
}

void give_integers(const HostValue& result, const std::int64_t* integers) {
  copy_bytes({result.data, result.device}, {reinterpret_cast<const char*>(integers)}, result.bytes);
}

/// Adds the part of `x` that begins at the byte `start`. A number from the host joins the others on their device.
void add_element(const HostCall& call, std::int64_t index, const HostValue& x, const Dims& shape, std::int64_t start) {
  const HostValue& array = call.results[0];
  if (x.device == array.device) return array.container->add_to(index, x.type->dtype, shape, x.data + start, x.device);
  const Buffer moved(x.bytes, array.device);
  copy_bytes({moved.data(), array.device}, {x.data, x.device}, x.bytes);
  array.container->add_to(index, x.type->dtype, shape, moved.data() + start, array.device);
}

const Array& existing(const Container& array, std::int64_t index) {
  const Array* element = array.find(index);
  if (element) return *element;
  require(index < array.length(), "index {} is out of range for an array of length {}", index, array.length());
  fail(ErrorKind::kValue, "element {} of the array was never written", index);
}

void copy_out(const HostCall& call, std::int64_t index, const Dims& shape, char* target, std::int64_t bytes) {
  const Container& array = *call.operands[0].container;
  const Array* element = array.find(index);
  Device* device = call.results[0].device;
  if (!element && call.op.flag("is_gradient")) return zero_bytes({target, device}, bytes);
  if (existing(array, index).shape != shape) {
    fail(ErrorKind::kValue, "element {} of the array has shape {}, where the others have {}", index,
         to_string(to_shape(element->shape)), to_string(to_shape(shape)));
  }
  copy_bytes({target, device}, {element->address(), element->device()}, bytes);
}

void run_write(HostCall& call) {
  const HostValue& x = call.operands[2];
  const std::int64_t index = index_in(call.operands[1]);
  Container& array = call.continued();
  if (!call.op.flag("adds")) array.erase(index);
  add_element(call, index, x, sizes_in(call, x), 0);
}

void run_shape(HostCall& call) {
  const std::int64_t index = index_in(call.operands[1]);
  const Dims& shape = existing(*call.operands[0].container, index).shape;
  require(shape.size() == call.op.integer("rank"), "element {} of the array has {} axes, but the newest has {}", index,
          shape.size(), call.op.integer("rank"));
  give_integers(call.results[0], shape.begin());
}

void run_stack(HostCall& call) {
  const HostValue& result = call.results[0];
  const std::int64_t count = result.type->shape[0].evaluate(call.symbols);
  const Dims shape = sizes_in(call, result, 1);
  for (std::int64_t i = 0; i < count; ++i)
    copy_out(call, i, shape, result.data + i * (result.bytes / count), result.bytes / count);
}

void run_unstack(HostCall& call) {
  const HostValue& x = call.operands[0];
  const std::int64_t count = x.type->shape[0].evaluate(call.symbols);
  const Dims shape = sizes_in(call, x, 1);
  *call.results[0].container = Container();
  for (std::int64_t i = 0; i < count; ++i) add_element(call, i, x, shape, i * (x.bytes / count));
}

Type array_of(DType dtype, Shape shape) {
  return {.dtype = dtype, .shape = std::move(shape), .array = ArrayKind::kOneRank};
}

Types shaped_type(const Call& op) { return {{op[0].dtype(), op.sizes("shape")}}; }

Results write_gradient(const Backward& op) {
  const Value written = emit("prim.array_read", {op.g, op[1], op[2].shape(), true});
  return {op.flag("adds") ? op.g : emit("prim.array_erase", {op.g, op[1]}), Value(), written};
}

constexpr std::uint32_t kPlain = kStructural | kKeepsHalves | kOnArrays;

const OpFamily kFamily({
    {.name = "prim.array_write",
     .signature = "Tensor array, Tensor index, Tensor x, bool adds = false",
     .traits = kPlain,
     .infer = [](const Call& op) -> Types {
       return {joined_arrays(op[0].type(), array_of(op[2].dtype(), op[2].shape()))};
     },
     .vjp = write_gradient,
     .run = run_write},
    {.name = "prim.array_erase",
     .signature = "Tensor array, Tensor index",
     .traits = kPlain,
     .infer = same_type,
     .vjp = [](const Backward& op) -> Results {
       return emit("prim.array_erase", {op.g, op[1]});
     },
     .run = [](HostCall& call) { call.continued().erase(index_in(call.operands[1])); }},
    {.name = "prim.array_read",
     .signature = "Tensor array, Tensor index, sizes shape, bool is_gradient = false",
     .traits = kPlain,
     .infer = shaped_type,
     .vjp = [](const Backward& op) -> Results {
       return emit("prim.array_write", {zeros_like(op[0]), op[1], op.g, true});
     },
     .run =
         [](HostCall& call) {
           const HostValue& result = call.results[0];
           copy_out(call, index_in(call.operands[1]), sizes_in(call, result), result.data, result.bytes);
         }},
    {.name = "prim.array_shape",
     .signature = "Tensor array, Tensor index, int rank",
     .traits = kPlain,
     .infer = [](const Call& op) -> Types {
       return {{DType::kInt64, {op.integer("rank")}}};
     },
     .run = run_shape},
    {.name = "prim.array_length",
     .signature = "Tensor array",
     .traits = kPlain,
     .infer = [](const Call&) -> Types { return {{DType::kInt64}}; },
     .run =
         [](HostCall& call) {
           const std::int64_t length = call.operands[0].container->length();
           give_integers(call.results[0], &length);
         }},
    {.name = "prim.array_zeros",
     .signature = "Tensor array",
     .traits = kPlain,
     .infer = same_type,
     .run = [](HostCall& call) { *call.results[0].container = call.operands[0].container->zeros_like(); }},
    {.name = "prim.array_stack",
     .signature = "Tensor array, sizes shape, bool is_gradient = false",
     .traits = kPlain,
     .infer = shaped_type,
     .vjp = [](const Backward& op) -> Results { return emit("prim.array_unstack", {op.g}); },
     .run = run_stack},
    {.name = "prim.array_unstack",
     .signature = "Tensor x",
     .traits = kPlain,
     .infer = [](const Call& op) -> Types {
       return {array_of(op[0].dtype(), Shape(op[0].shape().begin() + 1, op[0].shape().end()))};
     },
     .vjp = [](const Backward& op) -> Results {
       return emit("prim.array_stack", {op.g, op[0].shape(), true});
     },
     .run = run_unstack},
});

}  // namespace
}  // namespace piragua
