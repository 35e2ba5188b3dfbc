// Convolution and attention, each as a graph of one operation in cuDNN's backend API.
#include <cudnn.h>

#include <algorithm>
#include <array>
#include <span>

#include "driver.h"
#include "library_calls.h"

namespace piragua::cuda {

template <>
void check(cudnnStatus_t status, const char* function);

namespace {

constexpr std::int64_t kMostGraphWorkspace = std::int64_t{1} << 30;

struct Cudnn {
  Library library{"libcudnn.so." + std::to_string(CUDNN_MAJOR), "install cuDNN for faster convolutions and attention"};
  PIRAGUA_IMPORT(cudnnGetVersion);
  PIRAGUA_IMPORT(cudnnGetErrorString);
  PIRAGUA_IMPORT(cudnnCreate);
  PIRAGUA_IMPORT(cudnnDestroy);
  PIRAGUA_IMPORT(cudnnSetStream);
  PIRAGUA_IMPORT(cudnnBackendCreateDescriptor);
  PIRAGUA_IMPORT(cudnnBackendDestroyDescriptor);
  PIRAGUA_IMPORT(cudnnBackendSetAttribute);
  PIRAGUA_IMPORT(cudnnBackendGetAttribute);
  PIRAGUA_IMPORT(cudnnBackendFinalize);
  PIRAGUA_IMPORT(cudnnBackendExecute);
};

const Cudnn& cudnn() { return optional_table<Cudnn>(); }

using Attribute = cudnnBackendAttributeName_t;

/// Each `set` takes the attribute's type from that of its value. A descriptor keeps alive those that it refers to.
class Descriptor {
 public:
  explicit Descriptor(cudnnBackendDescriptorType_t type) {
    cudnn().cudnnBackendCreateDescriptor(type, &handle_);
    owners_.push_back(on_release([handle = handle_] { cudnn().cudnnBackendDestroyDescriptor(handle); }));
  }

  cudnnBackendDescriptor_t handle() const { return handle_; }

  Descriptor& set(Attribute name, std::int64_t value) { return put(name, CUDNN_TYPE_INT64, &value); }
  Descriptor& set(Attribute name, bool value) { return put(name, CUDNN_TYPE_BOOLEAN, &value); }
  Descriptor& set(Attribute name, float value) { return put(name, CUDNN_TYPE_FLOAT, &value); }
  Descriptor& set(Attribute name, double value) { return put(name, CUDNN_TYPE_DOUBLE, &value); }
  Descriptor& set(Attribute name, cudnnDataType_t value) { return put(name, CUDNN_TYPE_DATA_TYPE, &value); }
  Descriptor& set(Attribute name, cudnnHandle_t value) { return put(name, CUDNN_TYPE_HANDLE, &value); }
  Descriptor& set(Attribute name, cudnnBackendHeurMode_t value) { return put(name, CUDNN_TYPE_HEUR_MODE, &value); }
  Descriptor& set(Attribute name, cudnnConvolutionMode_t value) {
    return put(name, CUDNN_TYPE_CONVOLUTION_MODE, &value);
  }
  Descriptor& set(Attribute name, const std::int64_t* values, std::int64_t count) {
    return put(name, CUDNN_TYPE_INT64, values, count);
  }
  Descriptor& set(Attribute name, void* const* pointers, std::int64_t count) {
    return put(name, CUDNN_TYPE_VOID_PTR, pointers, count);
  }
  Descriptor& set(Attribute name, const Descriptor& value) {
    keep(value);
    return put(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, &value.handle_);
  }

  void keep(const Descriptor& other) { owners_.insert(owners_.end(), other.owners_.begin(), other.owners_.end()); }

  Descriptor& finalize() {
    const cudnnStatus_t status = cudnn().cudnnBackendFinalize.result(handle_);
    // This is also how cuDNN refuses sizes and strides that are past its limits.
    if (CUDNN_STATUS_CATEGORY(status) == CUDNN_STATUS_BAD_PARAM) {
      decline(std::string("cuDNN refuses these arguments: ") + cudnn().cudnnGetErrorString.result(status));
    }
    check(status, "cudnnBackendFinalize");
    return *this;
  }

  /// How many values there are, of which at most `room` were written.
  std::int64_t get(Attribute name, cudnnBackendAttributeType_t type, void* values, std::int64_t room) const {
    std::int64_t count = 0;
    cudnn().cudnnBackendGetAttribute(handle_, name, type, room, &count, values);
    return count;
  }

 private:
  Descriptor& put(Attribute name, cudnnBackendAttributeType_t type, const void* values, std::int64_t count = 1) {
    cudnn().cudnnBackendSetAttribute(handle_, name, type, count, values);
    return *this;
  }

  cudnnBackendDescriptor_t handle_ = nullptr;
  std::vector<Owner> owners_;
};

cudnnDataType_t cudnn_type(PiraguaElement element) {
  switch (element) {
    case PIRAGUA_FLOAT16:
      return CUDNN_DATA_HALF;
    case PIRAGUA_BFLOAT16:
      return CUDNN_DATA_BFLOAT16;
    case PIRAGUA_FLOAT32:
      return CUDNN_DATA_FLOAT;
    case PIRAGUA_FLOAT64:
      return CUDNN_DATA_DOUBLE;
  }
  decline("cuDNN has no such element type");
}

/// A tensor, and the attribute of the operation that it is.
struct Operand {
  Attribute role;
  PiraguaTensor tensor;
  bool is_on_host = false;

  std::int64_t alignment() const { return is_on_host ? 4 : alignment_of(tensor.address, 32); }
};

Descriptor describe_tensor(const Operand& operand, std::int64_t id) {
  PiraguaTensor x = operand.tensor;
  for (int axis = 0; axis < x.rank; ++axis) {
    if (x.strides[axis] > 0) continue;
    if (x.sizes[axis] != 1) decline("cuDNN takes no broadcast or reversed axis");
    x.strides[axis] = 1;
  }
  return Descriptor(CUDNN_BACKEND_TENSOR_DESCRIPTOR)
      .set(CUDNN_ATTR_TENSOR_DATA_TYPE, cudnn_type(x.element))
      .set(CUDNN_ATTR_TENSOR_DIMENSIONS, x.sizes, x.rank)
      .set(CUDNN_ATTR_TENSOR_STRIDES, x.strides, x.rank)
      .set(CUDNN_ATTR_TENSOR_UNIQUE_ID, id)
      .set(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, operand.alignment())
      .set(CUDNN_ATTR_TENSOR_IS_BY_VALUE, operand.is_on_host)
      .finalize();
}

/// The engines that cuDNN expects to be fastest come first.
std::vector<Descriptor> configurations_for(const Descriptor& graph, cudnnBackendHeurMode_t mode) {
  const Descriptor heuristics = Descriptor(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR)
                                    .set(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, graph)
                                    .set(CUDNN_ATTR_ENGINEHEUR_MODE, mode)
                                    .finalize();
  const std::int64_t count = heuristics.get(CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_TYPE_BACKEND_DESCRIPTOR, nullptr, 0);
  std::vector<Descriptor> configurations;
  if (count == 0) return configurations;
  std::vector<cudnnBackendDescriptor_t> handles;
  for (std::int64_t i = 0; i < count; ++i) {
    handles.push_back(configurations.emplace_back(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR).handle());
    configurations.back().keep(heuristics);
  }
  const std::int64_t given =
      heuristics.get(CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_TYPE_BACKEND_DESCRIPTOR, handles.data(), count);
  configurations.erase(configurations.begin() + std::min(given, count), configurations.end());
  return configurations;
}

struct Precision {
  /// For float32 they mean TF32.
  bool allows_tensor_cores = true;
  bool allows_varying_order = false;
};

bool meets(const Descriptor& configuration, Precision precision) {
  const Descriptor engine(CUDNN_BACKEND_ENGINE_DESCRIPTOR);
  cudnnBackendDescriptor_t handle = engine.handle();
  if (configuration.get(CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_TYPE_BACKEND_DESCRIPTOR, &handle, 1) != 1) return false;
  std::array<cudnnBackendNumericalNote_t, CUDNN_NUMERICAL_NOTE_TYPE_COUNT> notes{};
  const std::int64_t count =
      engine.get(CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, CUDNN_TYPE_NUMERICAL_NOTE, notes.data(), std::ssize(notes));
  const auto is_barred = [&](cudnnBackendNumericalNote_t note) {
    return note == CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS ||
           note == CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION ||
           (note == CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC && !precision.allows_varying_order) ||
           (note == CUDNN_NUMERICAL_NOTE_TENSOR_CORE && !precision.allows_tensor_cores);
  };
  return std::none_of(notes.begin(), notes.begin() + std::min(count, std::ssize(notes)), is_barred);
}

struct GraphPlan {
  Descriptor plan;
  std::int64_t workspace_bytes = 0;
};

/// Runs `attempt`, and gives its reason if it was declined.
void unless_declined(std::string& reason, const std::function<void()>& attempt) {
  try {
    attempt();
  } catch (const Failure& failure) {
    if (failure.status != PIRAGUA_UNSUPPORTED) throw;
    reason = failure.what();
  }
}

std::shared_ptr<GraphPlan> plan_operation(cudnnHandle_t handle, const Descriptor& operation, Precision precision) {
  const Descriptor graph = Descriptor(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR)
                               .set(CUDNN_ATTR_OPERATIONGRAPH_HANDLE, handle)
                               .set(CUDNN_ATTR_OPERATIONGRAPH_OPS, operation)
                               .finalize();
  std::string reason = "none keeps the precision within the workspace's limit";
  for (const cudnnBackendHeurMode_t mode : {CUDNN_HEUR_MODE_A, CUDNN_HEUR_MODE_FALLBACK}) {
    std::vector<Descriptor> configurations;
    unless_declined(reason, [&] { configurations = configurations_for(graph, mode); });
    for (const Descriptor& configuration : configurations) {
      std::shared_ptr<GraphPlan> made;
      unless_declined(reason, [&] {
        if (!meets(configuration, precision)) return;
        GraphPlan plan{Descriptor(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR)
                           .set(CUDNN_ATTR_EXECUTION_PLAN_HANDLE, handle)
                           .set(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, configuration)
                           .finalize()};
        plan.plan.get(CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64, &plan.workspace_bytes, 1);
        if (plan.workspace_bytes <= kMostGraphWorkspace) made = std::make_shared<GraphPlan>(std::move(plan));
      });
      if (made) return made;
    }
  }
  decline("cuDNN has no engine for this call: " + reason);
}

cudnnHandle_t cudnn_handle(PiraguaStream& stream) {
  if (!stream.cudnn.handle) {
    cudnnHandle_t handle = nullptr;
    cudnn().cudnnCreate(&handle);
    Owner owner = on_release([handle] { cudnn().cudnnDestroy(handle); });
    cudnn().cudnnSetStream(handle, stream.handle);
    stream.cudnn.handle_owner = std::move(owner);
    stream.cudnn.handle = handle;
  }
  return static_cast<cudnnHandle_t>(stream.cudnn.handle);
}

/// `begin` makes the operation without its tensors, and `key` holds all that it depends on.
void run_operation(PiraguaStream& stream, std::span<const Operand> operands, Precision precision,
                   std::vector<std::int64_t> key, const std::function<Descriptor()>& begin) {
  std::vector<std::int64_t> ids;
  std::vector<void*> pointers;
  key.insert(key.end(), {precision.allows_tensor_cores, precision.allows_varying_order});
  for (const Operand& operand : operands) {
    const PiraguaTensor& x = operand.tensor;
    key.insert(key.end(), {operand.role, x.element, x.rank, operand.alignment()});
    key.insert(key.end(), x.sizes, x.sizes + x.rank);
    key.insert(key.end(), x.strides, x.strides + x.rank);
    ids.push_back(std::ssize(ids) + 1);
    pointers.push_back(pointer_to(x.address));
  }
  const cudnnHandle_t handle = cudnn_handle(stream);
  const auto& plan = *static_cast<const GraphPlan*>(plan_for(stream, stream.cudnn, key, [&] {
    Descriptor operation = begin();
    for (std::size_t i = 0; i < operands.size(); ++i) {
      operation.set(operands[i].role, describe_tensor(operands[i], ids[i]));
    }
    return plan_operation(handle, operation.finalize(), precision);
  }));
  void* const workspace = workspace_of(stream, plan.workspace_bytes);
  const Descriptor pack = Descriptor(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR)
                              .set(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, ids.data(), std::ssize(ids))
                              .set(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, pointers.data(), std::ssize(pointers))
                              .set(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, &workspace, 1)
                              .finalize();
  cudnn().cudnnBackendExecute(handle, plan.plan.handle(), pack.handle());
}

struct PassNames {
  cudnnBackendDescriptorType_t operation;
  Attribute alpha, beta, geometry, input, filter, output;
};

PassNames names_of(PiraguaConvolutionPass pass) {
#define PIRAGUA_NAME(name) CUDNN_ATTR_OPERATION_CONVOLUTION_##name
  switch (pass) {
    case PIRAGUA_CONVOLUTION_OUTPUT:
      return {CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR,
              PIRAGUA_NAME(FORWARD_ALPHA),
              PIRAGUA_NAME(FORWARD_BETA),
              PIRAGUA_NAME(FORWARD_CONV_DESC),
              PIRAGUA_NAME(FORWARD_X),
              PIRAGUA_NAME(FORWARD_W),
              PIRAGUA_NAME(FORWARD_Y)};
    case PIRAGUA_CONVOLUTION_INPUT_GRADIENT:
      return {CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR,
              PIRAGUA_NAME(BWD_DATA_ALPHA),
              PIRAGUA_NAME(BWD_DATA_BETA),
              PIRAGUA_NAME(BWD_DATA_CONV_DESC),
              PIRAGUA_NAME(BWD_DATA_DX),
              PIRAGUA_NAME(BWD_DATA_W),
              PIRAGUA_NAME(BWD_DATA_DY)};
    case PIRAGUA_CONVOLUTION_FILTER_GRADIENT:
      return {CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR,
              PIRAGUA_NAME(BWD_FILTER_ALPHA),
              PIRAGUA_NAME(BWD_FILTER_BETA),
              PIRAGUA_NAME(BWD_FILTER_CONV_DESC),
              PIRAGUA_NAME(BWD_FILTER_X),
              PIRAGUA_NAME(BWD_FILTER_DW),
              PIRAGUA_NAME(BWD_FILTER_DY)};
  }
#undef PIRAGUA_NAME
  decline("a convolution has no such pass");
}

void convolve(PiraguaStream& stream, const PiraguaConvolution& call) {
  const PiraguaElement element = call.input.element;
  if (call.filter.element != element || call.output.element != element) decline("cuDNN does not mix element types");
  const PassNames names = names_of(call.pass);
  const std::int64_t axes = call.input.rank - 2;
  // cuDNN tells the groups from the channels of the input and the filter.
  const Operand operands[] = {{names.input, call.input}, {names.filter, call.filter}, {names.output, call.output}};
  std::vector<std::int64_t> key{names.operation};
  for (const std::int64_t* each : {call.stride, call.dilation, call.pad_before, call.pad_after}) {
    key.insert(key.end(), each, each + axes);
  }
  const Precision precision{.allows_tensor_cores = element != PIRAGUA_FLOAT32 || call.allow_tf32};
  run_operation(stream, operands, precision, std::move(key), [&] {
    const bool is_double = element == PIRAGUA_FLOAT64;
    Descriptor operation(names.operation);
    operation.set(names.geometry,
                  Descriptor(CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR)
                      .set(CUDNN_ATTR_CONVOLUTION_COMP_TYPE, is_double ? CUDNN_DATA_DOUBLE : CUDNN_DATA_FLOAT)
                      .set(CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_CROSS_CORRELATION)
                      .set(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, axes)
                      .set(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, call.pad_before, axes)
                      .set(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, call.pad_after, axes)
                      .set(CUDNN_ATTR_CONVOLUTION_DILATIONS, call.dilation, axes)
                      .set(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, call.stride, axes)
                      .finalize());
    if (is_double) return operation.set(names.alpha, 1.0).set(names.beta, 0.0);
    return operation.set(names.alpha, 1.0F).set(names.beta, 0.0F);
  });
}

/// The first release that is known to have both passes as single operations.
#define PIRAGUA_CUDNN_WITH_ATTENTION 91900

#if CUDNN_VERSION >= PIRAGUA_CUDNN_WITH_ATTENTION
void attend(PiraguaStream& stream, const PiraguaAttention& call) {
  if (!is_half(call.query.element)) decline("cuDNN's attention is for float16 and bfloat16");
  if (call.bias.address || call.is_causal) decline("cuDNN's attention operation takes no bias and no causal mask");
  if (cudnn().cudnnGetVersion.result() < PIRAGUA_CUDNN_WITH_ATTENTION) decline("attention needs cuDNN 9.19");
  const auto factor = static_cast<float>(call.scale);
  const PiraguaTensor scale{reinterpret_cast<std::uintptr_t>(&factor), PIRAGUA_FLOAT32, 4, {1, 1, 1, 1}, {1, 1, 1, 1}};
  const bool is_backward = call.out_gradient.address != 0;
  std::vector<Operand> operands;
  if (is_backward) {
    operands = {{CUDNN_ATTR_OPERATION_SDPA_BWD_QDESC, call.query},
                {CUDNN_ATTR_OPERATION_SDPA_BWD_KDESC, call.key},
                {CUDNN_ATTR_OPERATION_SDPA_BWD_VDESC, call.value},
                {CUDNN_ATTR_OPERATION_SDPA_BWD_ODESC, call.out},
                {CUDNN_ATTR_OPERATION_SDPA_BWD_STATSDESC, call.statistics},
                {CUDNN_ATTR_OPERATION_SDPA_BWD_SCALEDESC, scale, true},
                {CUDNN_ATTR_OPERATION_SDPA_BWD_DODDESC, call.out_gradient},
                {CUDNN_ATTR_OPERATION_SDPA_BWD_DQDESC, call.query_gradient},
                {CUDNN_ATTR_OPERATION_SDPA_BWD_DKDESC, call.key_gradient},
                {CUDNN_ATTR_OPERATION_SDPA_BWD_DVDESC, call.value_gradient}};
  } else {
    operands = {{CUDNN_ATTR_OPERATION_SDPA_FWD_QDESC, call.query},
                {CUDNN_ATTR_OPERATION_SDPA_FWD_KDESC, call.key},
                {CUDNN_ATTR_OPERATION_SDPA_FWD_VDESC, call.value},
                {CUDNN_ATTR_OPERATION_SDPA_FWD_ODESC, call.out},
                {CUDNN_ATTR_OPERATION_SDPA_FWD_SCALEDESC, scale, true}};
    if (call.statistics.address) operands.push_back({CUDNN_ATTR_OPERATION_SDPA_FWD_STATSDESC, call.statistics});
  }
  const cudnnBackendDescriptorType_t type =
      is_backward ? CUDNN_BACKEND_OPERATION_SDPA_BWD_DESCRIPTOR : CUDNN_BACKEND_OPERATION_SDPA_FWD_DESCRIPTOR;
  // The fused backward pass adds up the query's gradient with atomics.
  run_operation(stream, operands, {.allows_varying_order = is_backward}, {type}, [&] { return Descriptor(type); });
}
#else
void attend(PiraguaStream&, const PiraguaAttention&) { decline("attention needs a build with cuDNN 9.19's headers"); }
#endif

}  // namespace

template <>
void check(cudnnStatus_t status, const char* function) {
  if (status == CUDNN_STATUS_SUCCESS) return;
  const bool is_declined = CUDNN_STATUS_CATEGORY(status) == CUDNN_STATUS_NOT_SUPPORTED ||
                           status == CUDNN_STATUS_SUBLIBRARY_LOADING_FAILED ||
                           status == CUDNN_STATUS_INTERNAL_ERROR_COMPILATION_FAILED;
  const bool is_full = status == CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED;
  throw Failure(std::string(function) + " failed: " + cudnn().cudnnGetErrorString.result(status),
                is_declined ? PIRAGUA_UNSUPPORTED
                : is_full   ? PIRAGUA_OUT_OF_MEMORY
                            : PIRAGUA_FAILED);
}

PiraguaStatus convolution(PiraguaStream* stream, const PiraguaConvolution* call) {
  return on_device(*stream->device, [&](const Driver&) { convolve(*stream, *call); });
}

PiraguaStatus attention(PiraguaStream* stream, const PiraguaAttention* call) {
  return on_device(*stream->device, [&](const Driver&) { attend(*stream, *call); });
}

}  // namespace piragua::cuda
