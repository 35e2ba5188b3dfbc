// cuDNN's backend API: it computes convolutions, and records attention. Where the real library is installed, each
// descriptor that needs no GPU is also built there, so that it has the last word on attributes and their types.
#include <cudnn.h>
#include <dlfcn.h>

#include <algorithm>
#include <cstring>
#include <set>

#include "mock.h"

struct cudnnContext {
  cudaStream_t stream = nullptr;
};

namespace {

using Numbers = std::vector<std::int64_t>;
constexpr std::int64_t kGraphWorkspaceBytes = 1000;

struct Node {
  cudnnBackendDescriptorType_t type;
  bool is_final = false;
  int engine = -1;
  /// Each value is widened with zeros.
  std::map<int, Numbers> attributes;
  std::set<int> links;
  cudnnBackendDescriptor_t twin = nullptr;

  const Node& link(int name) const { return *reinterpret_cast<const Node*>(attributes.at(name).at(0)); }
};

void* real_library() {
#ifdef PIRAGUA_REAL_CUDNN
  static void* const handle = dlopen(PIRAGUA_REAL_CUDNN, RTLD_LAZY | RTLD_LOCAL | RTLD_DEEPBIND);
  return handle;
#else
  return nullptr;
#endif
}
#define REAL(name) reinterpret_cast<decltype(&(name))>(dlsym(real_library(), #name))

bool needs_gpu(cudnnBackendDescriptorType_t type) {
  return type == CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR || type == CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR ||
         type == CUDNN_BACKEND_ENGINECFG_DESCRIPTOR || type == CUDNN_BACKEND_ENGINE_DESCRIPTOR ||
         type == CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR;
}

std::size_t bytes_of(cudnnBackendAttributeType_t type) {
  if (type == CUDNN_TYPE_BOOLEAN) return 1;
  const bool is_wide = type == CUDNN_TYPE_INT64 || type == CUDNN_TYPE_DOUBLE || type == CUDNN_TYPE_HANDLE ||
                       type == CUDNN_TYPE_VOID_PTR || type == CUDNN_TYPE_BACKEND_DESCRIPTOR;
  return is_wide ? 8 : 4;
}

/// The attributes of a pass: the convolution's descriptor, and then the input, the filter and the output.
struct Pass {
  int geometry;
  std::array<int, 3> tensors;
  int written;
};

const std::map<int, Pass>& passes() {
#define NAME(name) CUDNN_ATTR_OPERATION_CONVOLUTION_##name
  static const std::map<int, Pass> all{
      {CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR,
       {NAME(FORWARD_CONV_DESC), {NAME(FORWARD_X), NAME(FORWARD_W), NAME(FORWARD_Y)}, 2}},
      {CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR,
       {NAME(BWD_DATA_CONV_DESC), {NAME(BWD_DATA_DX), NAME(BWD_DATA_W), NAME(BWD_DATA_DY)}, 0}},
      {CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR,
       {NAME(BWD_FILTER_CONV_DESC), {NAME(BWD_FILTER_X), NAME(BWD_FILTER_DW), NAME(BWD_FILTER_DY)}, 1}}};
#undef NAME
  return all;
}

struct View {
  void* data;
  mock::Element element;
  Numbers sizes, strides;

  std::int64_t at(const Numbers& index) const {
    std::int64_t offset = 0;
    for (std::size_t axis = 0; axis < index.size(); ++axis) offset += index[axis] * strides[axis];
    return offset;
  }
};

void for_each_index(const Numbers& sizes, const std::function<void(const Numbers&)>& visit) {
  for (Numbers index(sizes.size());;) {
    visit(index);
    std::size_t axis = 0;
    while (axis < sizes.size() && ++index[axis] == sizes[axis]) index[axis++] = 0;
    if (axis == sizes.size()) return;
  }
}

void convolve(const std::vector<View>& views, const std::map<int, Numbers>& geometry, int written) {
  const View &input = views[0], &filter = views[1], &output = views[2], &result = views[written];
  const std::int64_t outputs_in_group = filter.sizes[0] / (input.sizes[1] / filter.sizes[1]);
  const Numbers &strides = geometry.at(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES),
                &dilations = geometry.at(CUDNN_ATTR_CONVOLUTION_DILATIONS),
                &paddings = geometry.at(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS);
  std::map<std::int64_t, double> sums;
  Numbers taps = filter.sizes, pixel(taps.size()), weight;
  taps[0] = 1;
  for_each_index(output.sizes, [&](const Numbers& position) {
    for_each_index(taps, [&](const Numbers& tap) {
      (weight = tap)[0] = position[1];
      pixel[0] = position[0];
      pixel[1] = position[1] / outputs_in_group * filter.sizes[1] + tap[1];
      for (std::size_t axis = 2; axis < pixel.size(); ++axis) {
        pixel[axis] = position[axis] * strides[axis - 2] + tap[axis] * dilations[axis - 2] - paddings[axis - 2];
        if (pixel[axis] < 0 || pixel[axis] >= input.sizes[axis]) return;
      }
      const std::int64_t offsets[] = {input.at(pixel), filter.at(weight), output.at(position)};
      double product = 1;
      for (int i = 0; i < 3; ++i) product *= i == written ? 1 : mock::read(views[i].data, views[i].element, offsets[i]);
      sums[offsets[written]] += product;
    });
  });
  for_each_index(result.sizes, [&](const Numbers& index) {
    mock::write(result.data, result.element, result.at(index), sums[result.at(index)]);
  });
}

View view_of(const Node& tensor, void* data) {
  const std::map<std::int64_t, mock::Element> elements{{CUDNN_DATA_HALF, mock::Element::kFloat16},
                                                       {CUDNN_DATA_BFLOAT16, mock::Element::kBFloat16},
                                                       {CUDNN_DATA_FLOAT, mock::Element::kFloat32},
                                                       {CUDNN_DATA_DOUBLE, mock::Element::kFloat64}};
  return {data, elements.at(tensor.attributes.at(CUDNN_ATTR_TENSOR_DATA_TYPE)[0]),
          tensor.attributes.at(CUDNN_ATTR_TENSOR_DIMENSIONS), tensor.attributes.at(CUDNN_ATTR_TENSOR_STRIDES)};
}

}  // namespace

#define MOCK_CUDNN_CALL() \
  if (mock::fails(__func__)) return CUDNN_STATUS_INTERNAL_ERROR

std::size_t cudnnGetVersion() { return CUDNN_VERSION; }

const char* cudnnGetErrorString(cudnnStatus_t) { return "CUDNN_STATUS_OF_THE_MOCK"; }

cudnnStatus_t cudnnCreate(cudnnHandle_t* handle) {
  MOCK_CUDNN_CALL();
  *handle = mock::create<cudnnContext>();
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnDestroy(cudnnHandle_t handle) {
  MOCK_CUDNN_CALL();
  mock::destroy(handle);
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetStream(cudnnHandle_t handle, cudaStream_t stream) {
  MOCK_CUDNN_CALL();
  handle->stream = stream;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendCreateDescriptor(cudnnBackendDescriptorType_t type, cudnnBackendDescriptor_t* made) {
  MOCK_CUDNN_CALL();
  Node* node = mock::create<Node>();
  node->type = type;
  *made = node;
  return real_library() && !needs_gpu(type) ? REAL(cudnnBackendCreateDescriptor)(type, &node->twin)
                                            : CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendDestroyDescriptor(cudnnBackendDescriptor_t descriptor) {
  MOCK_CUDNN_CALL();
  const cudnnBackendDescriptor_t twin = static_cast<Node*>(descriptor)->twin;
  mock::destroy(static_cast<Node*>(descriptor));
  return twin ? REAL(cudnnBackendDestroyDescriptor)(twin) : CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendSetAttribute(cudnnBackendDescriptor_t descriptor, cudnnBackendAttributeName_t name,
                                       cudnnBackendAttributeType_t type, std::int64_t count, const void* values) {
  MOCK_CUDNN_CALL();
  Node& node = *static_cast<Node*>(descriptor);
  if (node.is_final) return CUDNN_STATUS_BAD_PARAM;
  Numbers& kept = node.attributes[name] = Numbers(count);
  for (std::size_t i = 0; i < kept.size(); ++i) {
    std::memcpy(&kept[i], static_cast<const char*>(values) + i * bytes_of(type), bytes_of(type));
  }
  if (type == CUDNN_TYPE_BACKEND_DESCRIPTOR) {
    if (!node.link(name).is_final) return CUDNN_STATUS_BAD_PARAM_NOT_FINALIZED;
    node.links.insert(name);
    values = &node.link(name).twin;
  }
  return node.twin ? REAL(cudnnBackendSetAttribute)(node.twin, name, type, count, values) : CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendFinalize(cudnnBackendDescriptor_t descriptor) {
  MOCK_CUDNN_CALL();
  Node& node = *static_cast<Node*>(descriptor);
  node.is_final = true;
  if (node.type == CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR && !mock::state().takes_attention &&
      !passes().contains(node.link(CUDNN_ATTR_OPERATIONGRAPH_OPS).type)) {
    return CUDNN_STATUS_NOT_SUPPORTED_GRAPH_PATTERN;
  }
  return node.twin ? REAL(cudnnBackendFinalize)(node.twin) : CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendGetAttribute(cudnnBackendDescriptor_t const descriptor, cudnnBackendAttributeName_t name,
                                       cudnnBackendAttributeType_t type, std::int64_t room, std::int64_t* count,
                                       void* values) {
  MOCK_CUDNN_CALL();
  const Node& node = *static_cast<const Node*>(descriptor);
  if (!node.is_final) return CUDNN_STATUS_BAD_PARAM_NOT_FINALIZED;
  const auto fill_in = [&](std::int64_t position, int engine) {
    Node& other = *static_cast<Node**>(values)[position];
    other.attributes = node.attributes;
    other.engine = engine;
    other.is_final = true;
  };
  *count = 1;
  if (name == CUDNN_ATTR_ENGINEHEUR_RESULTS && type == CUDNN_TYPE_BACKEND_DESCRIPTOR) {
    *count = std::ssize(mock::state().engines);
    for (int i = 0; i < std::min(room, *count); ++i) fill_in(i, i);
  } else if (name == CUDNN_ATTR_ENGINECFG_ENGINE && type == CUDNN_TYPE_BACKEND_DESCRIPTOR) {
    fill_in(0, node.engine);
  } else if (name == CUDNN_ATTR_ENGINE_NUMERICAL_NOTE && type == CUDNN_TYPE_NUMERICAL_NOTE) {
    const std::vector<int>& notes = mock::state().engines.at(node.engine);
    *count = std::ssize(notes);
    for (int i = 0; i < std::min(room, *count); ++i) {
      static_cast<cudnnBackendNumericalNote_t*>(values)[i] = static_cast<cudnnBackendNumericalNote_t>(notes[i]);
    }
  } else if (name == CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE && type == CUDNN_TYPE_INT64) {
    *static_cast<std::int64_t*>(values) = kGraphWorkspaceBytes;
  } else {
    return CUDNN_STATUS_BAD_PARAM;
  }
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendExecute(cudnnHandle_t handle, cudnnBackendDescriptor_t plan, cudnnBackendDescriptor_t pack) {
  MOCK_CUDNN_CALL();
  const Node& configuration = static_cast<const Node*>(plan)->link(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG);
  const Node& operation = configuration.link(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH).link(CUDNN_ATTR_OPERATIONGRAPH_OPS);
  const std::map<int, Numbers>& given = static_cast<const Node*>(pack)->attributes;
  const Numbers& ids = given.at(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS);
  const auto* workspace = reinterpret_cast<const void*>(given.at(CUDNN_ATTR_VARIANT_PACK_WORKSPACE)[0]);
  if (!mock::is_allocated(workspace, kGraphWorkspaceBytes)) return CUDNN_STATUS_BAD_PARAM;
  mock::State& state = mock::state();
  state.engine = configuration.engine;
  state.roles.clear();
  for (const int role : operation.links) {
    const Node& tensor = operation.link(role);
    if (tensor.type != CUDNN_BACKEND_TENSOR_DESCRIPTOR) continue;
    const auto id = std::find(ids.begin(), ids.end(), tensor.attributes.at(CUDNN_ATTR_TENSOR_UNIQUE_ID)[0]);
    const std::int64_t address = given.at(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS).at(id - ids.begin());
    if (address % tensor.attributes.at(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT)[0] != 0) return CUDNN_STATUS_BAD_PARAM;
    if (tensor.attributes.at(CUDNN_ATTR_TENSOR_IS_BY_VALUE)[0]) {
      state.attention_scale = *reinterpret_cast<const float*>(address);
    } else {
      state.roles[role] = reinterpret_cast<void*>(address);
    }
  }
  if (const auto found = passes().find(operation.type); found != passes().end()) {
    const Pass pass = found->second;
    std::vector<View> views;
    for (const int role : pass.tensors) views.push_back(view_of(operation.link(role), state.roles.at(role)));
    mock::enqueue(handle->stream, [views, pass, geometry = operation.link(pass.geometry).attributes] {
      convolve(views, geometry, pass.written);
    });
  }
  return CUDNN_STATUS_SUCCESS;
}
