#include "exec/library_calls.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>

#include "base/fork_safe_mutex.h"
#include "exec/function.h"
#include "exec/graph_cache.h"
#include "ops/op_def.h"
#include "runtime/device.h"

namespace piragua {
namespace {

/// What stands in for a library's call must not be left to the library in turn.
thread_local bool is_standing_in = false;

struct StandingIn {
  StandingIn() { is_standing_in = true; }
  StandingIn(const StandingIn&) = delete;
  StandingIn& operator=(const StandingIn&) = delete;
  ~StandingIn() { is_standing_in = false; }
};

Ints evaluated(const Shape& sizes, const HostCall& call) {
  Ints values;
  for (const Size& size : sizes) values.push_back(size.evaluate(call.symbols));
  return values;
}

/// The operands, and then the results.
std::vector<HostValue> tensors_in(const HostCall& call) {
  std::vector<HostValue> tensors(call.operands.begin(), call.operands.end());
  tensors.insert(tensors.end(), call.results.begin(), call.results.end());
  return tensors;
}

bool has_empty_tensor(const HostCall& call) { return std::ranges::count(tensors_in(call), 0, &HostValue::bytes) > 0; }

/// A row-major tensor, with axis `second` moved to be the second.
PiraguaTensor library_tensor(const HostCall& call, const HostValue& value, int second) {
  const DType dtype = value.type->dtype;
  PiraguaTensor tensor{.address = device_address(value.data),
                       .element = dtype == DType::kFloat16    ? PIRAGUA_FLOAT16
                                  : dtype == DType::kBFloat16 ? PIRAGUA_BFLOAT16
                                  : dtype == DType::kFloat32  ? PIRAGUA_FLOAT32
                                                              : PIRAGUA_FLOAT64,
                       .rank = value.type->rank()};
  std::int64_t stride = 1;
  for (int axis = tensor.rank - 1; axis >= 0; --axis) {
    const int place = axis == second ? 1 : axis > 0 && axis < second ? axis + 1 : axis;
    tensor.sizes[place] = value.type->shape[axis].evaluate(call.symbols);
    tensor.strides[place] = stride;
    stride *= tensor.sizes[place];
  }
  return tensor;
}

/// `key` holds the call's attributes.
void run_stand_in(Device& device, const HostCall& call, Ints key, const Ints& paddings) {
  constexpr std::size_t kMostStandIns = 1024;
  static auto* const stand_ins = new std::map<Ints, std::shared_ptr<Function>>;
  // It may wait for other threads, which wait for the recording to end.
  if (GraphCache::is_recording()) fail(ErrorKind::kRuntime, "the device's library declined a call in a graph");
  std::vector<Array> arrays;
  Types types;
  for (const HostValue& value : tensors_in(call)) {
    const Ints shape = evaluated(value.type->shape, call);
    types.push_back({value.type->dtype, to_shape(shape)});
    Array& array = arrays.emplace_back(Array::empty(value.type->dtype, Dims(shape), &device));
    if (arrays.size() > call.operands.size()) {
      array.buffer = {};
    } else {
      device.copy_on_device(array.address(), value.data, value.bytes);
    }
  }
  key.push_back(reinterpret_cast<std::intptr_t>(call.op.def));
  std::shared_ptr<Function> function;
  {
    const std::lock_guard lock(shared_lock(SharedLock::kFunctions));
    if (stand_ins->size() >= kMostStandIns) stand_ins->clear();
    std::shared_ptr<Function>& known = (*stand_ins)[key];
    if (!known) {
      known = std::make_shared<Function>(stand_in_for(call.op, types, paddings),
                                         Function::Options{.results = std::vector<ResultPolicy>(call.results.size())});
    }
    function = known;
  }
  std::vector<const Array*> inputs;
  inputs.reserve(arrays.size());
  for (const Array& array : arrays) inputs.push_back(&array);
  const StandingIn standing_in;
  const std::vector<Array> results = function->run(inputs, &device).tensors;
  for (std::size_t i = 0; i < results.size(); ++i) {
    device.copy_on_device(call.results[i].data, results[i].address(), call.results[i].bytes);
  }
}

void convolve_in_library(Device& device, HostCall& call) {
  constexpr std::array kPasses{PIRAGUA_CONVOLUTION_INPUT_GRADIENT, PIRAGUA_CONVOLUTION_FILTER_GRADIENT,
                               PIRAGUA_CONVOLUTION_OUTPUT};
  const std::int64_t part = call.op.integer("part");
  const Ints strides = call.op.ints("strides"), dilations = call.op.ints("dilations");
  const Ints paddings = evaluated(call.op.sizes("paddings"), call);
  std::vector<HostValue> parts(call.operands.begin(), call.operands.end());
  parts.insert(parts.begin() + part, call.results[0]);
  const int channels = parts[0].type->rank() - 1;
  PiraguaConvolution request{.pass = kPasses[part],
                             .input = library_tensor(call, parts[0], channels),
                             .filter = library_tensor(call, parts[1], channels),
                             .output = library_tensor(call, parts[2], channels),
                             .groups = call.op.integer("groups")};
  Ints key{part, request.groups};
  for (std::size_t axis = 0; axis < strides.size(); ++axis) {
    request.stride[axis] = strides[axis];
    request.dilation[axis] = dilations[axis];
    request.pad_before[axis] = paddings[2 * axis];
    request.pad_after[axis] = paddings[2 * axis + 1];
    key.insert(key.end(), {strides[axis], dilations[axis], paddings[2 * axis], paddings[2 * axis + 1]});
  }
  if (has_empty_tensor(call) || !device.convolution(request)) run_stand_in(device, call, std::move(key), paddings);
}

void attend_in_library(Device& device, HostCall& call) {
  const std::vector<HostValue> tensors = tensors_in(call);
  const auto by_heads = [&](int i) { return library_tensor(call, tensors[i], 2); };
  const bool is_backward = call.results.size() == 3, has_scale = call.op.has("scale");
  PiraguaAttention request{.query = by_heads(0),
                           .key = by_heads(1),
                           .value = by_heads(2),
                           .out = by_heads(is_backward ? 4 : 3),
                           .statistics = library_tensor(call, tensors[is_backward ? 5 : 4], 1),
                           .is_causal = static_cast<std::uint8_t>(call.op.flag("causal"))};
  if (is_backward) {
    request.out_gradient = by_heads(3);
    request.query_gradient = by_heads(6);
    request.key_gradient = by_heads(7);
    request.value_gradient = by_heads(8);
  }
  request.scale = has_scale ? call.op.number("scale") : 1 / std::sqrt(static_cast<double>(request.query.sizes[3]));
  if (!has_empty_tensor(call) && device.attention(request)) return;
  run_stand_in(device, call, {request.is_causal, has_scale, has_scale ? std::bit_cast<std::int64_t>(request.scale) : 0},
               {});
}

gpu::DeviceForm library_form_of(const Call& op) {
  const std::string_view name = op.def->name;
  if (name == "prim.convolution") return convolve_in_library;
  return name == "prim.attention" || name == "prim.attention_gradient" ? attend_in_library : nullptr;
}

}  // namespace

LibraryOffer::Entries library_entries_of(const Device* device) {
  if (!device || is_standing_in) return {};
  return {device->plugin().convolution != nullptr, device->plugin().attention != nullptr};
}

bool is_library_call(const Call& op) { return library_form_of(op) != nullptr; }

gpu::DeviceForm form_on_device(const Call& op) {
  return is_library_call(op) ? library_form_of(op) : gpu::device_form_of(op);
}

}  // namespace piragua
