#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "emulated_thread.h"
#include "mock.h"

using Works = std::vector<std::function<void()>>;

struct CUctx_st {};
struct CUstream_st {
  Works pending, captured;
  bool is_capturing = false, is_capture_broken = false;
};
struct CUevent_st {
  /// Null once it has happened.
  CUstream stream = nullptr;
  std::chrono::steady_clock::time_point time;
};
struct CUfunc_st {
  std::string name;
  EmulatedKernel (*describe)() = nullptr;
};
struct CUmod_st {
  std::string image;
  /// What the emulator compiled.
  void* library = nullptr;
  CUfunc_st function;
};
struct CUgraph_st {
  Works works;
};
struct CUgraphExec_st {
  Works works;
};

namespace mock {
namespace {

thread_local int depth = 0;
CUctx_st primary_context;

std::map<const char*, std::size_t>& allocations() {
  static auto* const sizes = new std::map<const char*, std::size_t>;
  return *sizes;
}

char* on_host(CUdeviceptr address) { return reinterpret_cast<char*>(address); }

CUresult finish(CUstream stream) {
  if (stream->is_capturing) {
    stream->is_capture_broken = true;
    return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
  }
  for (const auto& work : std::exchange(stream->pending, {})) work();
  return CUDA_SUCCESS;
}

CUresult copy(CUstream stream, void* to, const void* from, std::size_t bytes) {
  enqueue(stream, [=] { std::memcpy(to, from, bytes); });
  return CUDA_SUCCESS;
}

void* open_emulated(const char* image) {
  std::size_t size = 0;
  std::memcpy(&size, image, sizeof(size));
  // The loader tells libraries apart by their paths, so none may come twice.
  static int count = 0;
  std::string path = "/tmp/piragua-emulated-" + std::to_string(count++) + "-XXXXXX";
  const int file = mkstemp(path.data());
  const bool is_written = ::write(file, image + sizeof(size), size) == static_cast<ssize_t>(size);
  close(file);
  void* library = is_written ? dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL) : nullptr;
  unlink(path.c_str());
  return library;
}

/// Of the two kinds of halves, by the bits of their fractions.
double decode_half(std::uint16_t bits, int fraction_bits) {
  const int top = (1 << (15 - fraction_bits)) - 1, exponent = bits >> fraction_bits & top;
  const int fraction = bits & ((1 << fraction_bits) - 1);
  double size =
      std::ldexp(fraction + (exponent ? 1 << fraction_bits : 0), std::max(exponent, 1) - top / 2 - fraction_bits);
  if (exponent == top) size = fraction ? NAN : INFINITY;
  return bits & 0x8000 ? -size : size;
}

std::uint16_t encode_half(double value, int fraction_bits) {
  const int top = (1 << (15 - fraction_bits)) - 1, least = 1 - top / 2;
  int bits = top << fraction_bits | (std::isnan(value) ? 1 : 0);
  if (std::isfinite(value)) {
    const int exponent = value == 0 ? least : std::max(std::ilogb(value), least);
    const auto steps = static_cast<int>(std::nearbyint(std::ldexp(std::fabs(value), fraction_bits - exponent)));
    bits = std::min(bits, ((exponent - least) << fraction_bits) + steps);
  }
  return static_cast<std::uint16_t>(bits | (std::signbit(value) ? 0x8000 : 0));
}

}  // namespace

State& state() {
  static State* const current = new State;
  return *current;
}

int context_depth() { return depth; }

bool fails(const char* function, bool needs_context) {
  if (state().notes_calls) state().calls.emplace_back(function);
  return (state().notes_calls && std::ssize(state().calls) - 1 == state().failing_call) ||
         (needs_context && depth == 0);
}

void enqueue(CUstream stream, std::function<void()> work) {
  (stream->is_capturing ? stream->captured : stream->pending).push_back(std::move(work));
}

bool is_allocated(const void* data, std::size_t bytes) {
  const auto* start = static_cast<const char*>(data);
  auto found = allocations().upper_bound(start);
  if (found-- == allocations().begin()) return false;
  return start + bytes <= found->first + found->second;
}

double read(const void* data, Element element, std::int64_t index) {
  if (element == Element::kFloat64) return static_cast<const double*>(data)[index];
  if (element == Element::kFloat32) return static_cast<const float*>(data)[index];
  return decode_half(static_cast<const std::uint16_t*>(data)[index], element == Element::kFloat16 ? 10 : 7);
}

void write(void* data, Element element, std::int64_t index, double value) {
  if (element == Element::kFloat64) {
    static_cast<double*>(data)[index] = value;
  } else if (element == Element::kFloat32) {
    static_cast<float*>(data)[index] = static_cast<float>(value);
  } else {
    static_cast<std::uint16_t*>(data)[index] = encode_half(value, element == Element::kFloat16 ? 10 : 7);
  }
}

}  // namespace mock

#define MOCK_CALL(needs_context) \
  if (mock::fails(__func__, needs_context)) return CUDA_ERROR_UNKNOWN

CUresult cuGetErrorName(CUresult status, const char** name) {
  *name = status == CUDA_ERROR_OUT_OF_MEMORY ? "CUDA_ERROR_OUT_OF_MEMORY"
          : status == CUDA_ERROR_NO_DEVICE   ? "CUDA_ERROR_NO_DEVICE"
                                             : "CUDA_ERROR_UNKNOWN";
  return CUDA_SUCCESS;
}

CUresult cuGetErrorString(CUresult, const char** text) {
  *text = "the mock refuses";
  return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int* version) {
  *version = mock::state().driver_version;
  return CUDA_SUCCESS;
}

CUresult cuInit(unsigned) {
  MOCK_CALL(false);
  return mock::state().devices > 0 ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

CUresult cuDeviceGetCount(int* count) {
  MOCK_CALL(false);
  *count = mock::state().devices;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice* device, int index) {
  MOCK_CALL(false);
  *device = index;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char* name, int room, CUdevice device) {
  MOCK_CALL(false);
  std::strncpy(name, ("Mock GPU " + std::to_string(device)).c_str(), room);
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute name, CUdevice) {
  MOCK_CALL(false);
  const std::map<CUdevice_attribute, int> values{{CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, mock::state().major},
                                                 {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, mock::state().minor},
                                                 {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK, 49152},
                                                 {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X, 2147483647},
                                                 {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y, 65535},
                                                 {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z, 65535},
                                                 {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 1024},
                                                 {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 4},
                                                 {CU_DEVICE_ATTRIBUTE_WARP_SIZE, 32}};
  if (!values.contains(name)) return CUDA_ERROR_INVALID_VALUE;
  *value = values.at(name);
  return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem(std::size_t* bytes, CUdevice) {
  MOCK_CALL(false);
  *bytes = mock::state().memory_bytes;
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice) {
  MOCK_CALL(false);
  ++mock::state().live;
  *context = &mock::primary_context;
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice) {
  MOCK_CALL(false);
  --mock::state().live;
  return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext context) {
  MOCK_CALL(false);
  if (context != &mock::primary_context) return CUDA_ERROR_INVALID_CONTEXT;
  ++mock::depth;
  return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext* context) {
  --mock::depth;
  MOCK_CALL(false);
  *context = &mock::primary_context;
  return CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr* address, std::size_t bytes) {
  MOCK_CALL(true);
  if (bytes > mock::state().memory_bytes - mock::state().allocated_bytes) return CUDA_ERROR_OUT_OF_MEMORY;
  auto* data = static_cast<char*>(std::aligned_alloc(256, (bytes + 255) / 256 * 256));
  mock::allocations()[data] = bytes;
  mock::state().allocated_bytes += bytes;
  ++mock::state().live;
  *address = reinterpret_cast<CUdeviceptr>(data);
  return CUDA_SUCCESS;
}

CUresult cuMemFree(CUdeviceptr address) {
  MOCK_CALL(true);
  const auto freed = mock::allocations().extract(mock::on_host(address));
  if (!freed) return CUDA_ERROR_INVALID_VALUE;
  mock::state().allocated_bytes -= freed.mapped();
  --mock::state().live;
  std::free(mock::on_host(address));
  return CUDA_SUCCESS;
}

CUresult cuMemAllocHost(void** data, std::size_t bytes) {
  MOCK_CALL(true);
  ++mock::state().live;
  *data = std::malloc(bytes);
  return CUDA_SUCCESS;
}

CUresult cuMemFreeHost(void* data) {
  MOCK_CALL(true);
  --mock::state().live;
  std::free(data);
  return CUDA_SUCCESS;
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, std::size_t bytes, CUstream stream) {
  MOCK_CALL(true);
  if (!mock::is_allocated(mock::on_host(to), bytes)) return CUDA_ERROR_INVALID_VALUE;
  return mock::copy(stream, mock::on_host(to), from, bytes);
}

CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, std::size_t bytes, CUstream stream) {
  MOCK_CALL(true);
  if (!mock::is_allocated(mock::on_host(from), bytes)) return CUDA_ERROR_INVALID_VALUE;
  return mock::copy(stream, to, mock::on_host(from), bytes);
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, std::size_t bytes, CUstream stream) {
  MOCK_CALL(true);
  if (!mock::is_allocated(mock::on_host(to), bytes) || !mock::is_allocated(mock::on_host(from), bytes)) {
    return CUDA_ERROR_INVALID_VALUE;
  }
  return mock::copy(stream, mock::on_host(to), mock::on_host(from), bytes);
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, std::size_t bytes, CUstream stream) {
  MOCK_CALL(true);
  if (!mock::is_allocated(mock::on_host(to), bytes)) return CUDA_ERROR_INVALID_VALUE;
  mock::enqueue(stream, [=] { std::memset(mock::on_host(to), value, bytes); });
  return CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream* stream, unsigned) {
  MOCK_CALL(true);
  *stream = mock::create<CUstream_st>();
  return CUDA_SUCCESS;
}

CUresult cuStreamDestroy(CUstream stream) {
  MOCK_CALL(true);
  mock::destroy(stream);
  return CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream stream) {
  if (!mock::fails(__func__)) return mock::finish(stream);
  stream->pending.clear();
  return CUDA_ERROR_UNKNOWN;
}

CUresult cuStreamWaitEvent(CUstream, CUevent event, unsigned) {
  MOCK_CALL(true);
  return event->stream ? mock::finish(event->stream) : CUDA_SUCCESS;
}

CUresult cuEventCreate(CUevent* event, unsigned) {
  MOCK_CALL(true);
  *event = mock::create<CUevent_st>();
  return CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent event) {
  MOCK_CALL(true);
  if (event->stream) mock::finish(event->stream);
  mock::destroy(event);
  return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
  MOCK_CALL(true);
  event->stream = stream;
  mock::enqueue(stream, [event] { *event = {nullptr, std::chrono::steady_clock::now()}; });
  return CUDA_SUCCESS;
}

CUresult cuEventQuery(CUevent event) {
  MOCK_CALL(true);
  if (!event->stream) return CUDA_SUCCESS;
  mock::finish(event->stream);  // so that polling ends
  return CUDA_ERROR_NOT_READY;
}

CUresult cuEventSynchronize(CUevent event) {
  MOCK_CALL(true);
  return event->stream ? mock::finish(event->stream) : CUDA_SUCCESS;
}

CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end) {
  MOCK_CALL(true);
  if (start->stream || end->stream) return CUDA_ERROR_NOT_READY;
  *milliseconds = std::chrono::duration<float, std::milli>(end->time - start->time).count();
  return CUDA_SUCCESS;
}

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  MOCK_CALL(true);
  std::string bytes = static_cast<const char*>(image);
  void* library = nullptr;
  if (bytes == "EMULATED") {
    library = mock::open_emulated(static_cast<const char*>(image) + bytes.size() + 1);
    if (!library) return CUDA_ERROR_INVALID_IMAGE;
  } else if (bytes.starts_with("\177ELF")) {
    // The names are in the string tables, which come before the section headers.
    std::uint64_t section_headers = 0;
    std::memcpy(&section_headers, static_cast<const char*>(image) + 40, sizeof(section_headers));
    bytes.assign(static_cast<const char*>(image), section_headers);
  } else if (bytes.find(".entry") == std::string::npos) {
    return CUDA_ERROR_INVALID_IMAGE;
  }
  *module = mock::create<CUmod_st>();
  **module = {bytes, library};
  return CUDA_SUCCESS;
}

CUresult cuModuleUnload(CUmodule module) {
  MOCK_CALL(true);
  mock::destroy(module);
  return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  MOCK_CALL(true);
  void* describe = module->library ? dlsym(module->library, ("describe_" + std::string(name)).c_str()) : nullptr;
  if (module->library ? !describe : module->image.find(name) == std::string::npos) return CUDA_ERROR_NOT_FOUND;
  module->function = {name, reinterpret_cast<EmulatedKernel (*)()>(describe)};
  *function = &module->function;
  return CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction function, unsigned x, unsigned y, unsigned z, unsigned width, unsigned height,
                        unsigned depth, unsigned shared_bytes, CUstream stream, void** parameters, void** extra) {
  MOCK_CALL(true);
  if (shared_bytes != 0 || extra || width * height * depth > 1024) return CUDA_ERROR_INVALID_VALUE;
  if (!function->describe && !mock::state().on_launch) return CUDA_ERROR_NOT_SUPPORTED;
  const mock::Launch launch{function->name, {x, y, z}, {width, height, depth}, parameters};
  mock::enqueue(stream,
                function->describe ? mock::emulate(function->describe(), launch) : mock::state().on_launch(launch));
  return CUDA_SUCCESS;
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode) {
  MOCK_CALL(true);
  if (stream->is_capturing || mode != CU_STREAM_CAPTURE_MODE_RELAXED) return CUDA_ERROR_ILLEGAL_STATE;
  stream->is_capturing = true;
  return CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph* graph) {
  Works works = std::exchange(stream->captured, {});
  const bool was_capturing = std::exchange(stream->is_capturing, false);
  MOCK_CALL(true);
  if (!was_capturing) return CUDA_ERROR_ILLEGAL_STATE;
  if (std::exchange(stream->is_capture_broken, false)) return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
  *graph = mock::create<CUgraph_st>();
  (*graph)->works = std::move(works);
  return CUDA_SUCCESS;
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* made, CUgraph graph, unsigned long long) {
  MOCK_CALL(true);
  *made = mock::create<CUgraphExec_st>();
  (*made)->works = graph->works;
  return CUDA_SUCCESS;
}

CUresult cuGraphDestroy(CUgraph graph) {
  MOCK_CALL(true);
  mock::destroy(graph);
  return CUDA_SUCCESS;
}

CUresult cuGraphLaunch(CUgraphExec graph, CUstream stream) {
  MOCK_CALL(true);
  for (const auto& work : graph->works) mock::enqueue(stream, work);
  return CUDA_SUCCESS;
}

CUresult cuGraphExecDestroy(CUgraphExec graph) {
  MOCK_CALL(true);
  mock::destroy(graph);
  return CUDA_SUCCESS;
}
