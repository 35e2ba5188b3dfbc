// The plug-in's table, and the entries that the driver API serves.
#include <cstdio>
#include <cstring>

#include "collectives.h"
#include "compiler.h"
#include "library_calls.h"

struct PiraguaEvent {
  PiraguaDevice* device = nullptr;
  CUevent handle = nullptr;
  piragua::cuda::Owner owner;
};

struct PiraguaKernel {
  PiraguaDevice* device = nullptr;
  CUfunction function = nullptr;
  piragua::cuda::Owner module;
};

struct PiraguaGraph {
  PiraguaDevice* device = nullptr;
  std::vector<piragua::cuda::Owner> needs;
  CUgraphExec handle = nullptr;
  piragua::cuda::Owner owner;
};

namespace piragua::cuda {
namespace {

constexpr std::size_t kStagingBytes = std::size_t{8} << 20, kMostStagedBytes = kStagingBytes / 4;

template <class Object>
PiraguaStatus destroy(Object* object) {
  return on_device(*object->device, [&](const Driver&) { delete object; });
}

int count_devices() {
  driver().cuInit(0);
  int count = 0;
  driver().cuDeviceGetCount(&count);
  if (count > 0) require_compiler();
  return count;
}

PiraguaStatus device_count(std::int32_t* count) {
  return guarded([&] { *count = count_devices(); });
}

void describe_device(PiraguaDevice& device, PiraguaDeviceInfo& info) {
  const auto attribute = [&](CUdevice_attribute name) {
    int value = 0;
    driver().cuDeviceGetAttribute(&value, name, device.id);
    return value;
  };
  const int major = attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
  const int minor = attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  device.architecture = architecture_for(major, minor);
  driver().cuDeviceGetName(info.name, sizeof(info.name) - 1, device.id);
  std::snprintf(info.compiler, sizeof(info.compiler), "%s", describe_compiler(device.architecture).c_str());
  std::size_t bytes = 0;
  driver().cuDeviceTotalMem(&bytes, device.id);
  info.memory_bytes = info.max_allocation_bytes = bytes;
  info.shared_memory_bytes = attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK);
  info.max_argument_bytes = 4096;
  info.max_groups[0] = device.max_groups[0] = attribute(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X);
  info.max_groups[1] = device.max_groups[1] = attribute(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y);
  info.max_groups[2] = device.max_groups[2] = attribute(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z);
  info.max_group_size = attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
  info.compute_units = attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  info.warp_size = attribute(CU_DEVICE_ATTRIBUTE_WARP_SIZE);
  info.major = major;
  info.minor = minor;
  info.has_float64 = info.has_int64_atomics = 1;
}

PiraguaStatus open_device(std::int32_t index, PiraguaDevice** device, PiraguaDeviceInfo* info) {
  return guarded([&] {
    if (const int count = count_devices(); index < 0 || index >= count) {
      throw Failure("there is no GPU " + std::to_string(index) + "; the driver has " + std::to_string(count));
    }
    auto made = std::make_unique<PiraguaDevice>();
    driver().cuDeviceGet(&made->id, index);
    describe_device(*made, *info);
    driver().cuDevicePrimaryCtxRetain(&made->context, made->id);
    *device = made.release();
  });
}

PiraguaStatus close_device(PiraguaDevice* device) {
  const std::unique_ptr<PiraguaDevice> owned(device);
  return guarded([&] { driver().cuDevicePrimaryCtxRelease(device->id); });
}

PiraguaStatus allocate(PiraguaDevice* device, std::uint64_t bytes, PiraguaAddress* address) {
  return on_device(*device, [&](const Driver& cuda) {
    CUdeviceptr made = 0;
    cuda.cuMemAlloc(&made, bytes);
    *address = made;
  });
}

PiraguaStatus free_memory(PiraguaDevice* device, PiraguaAddress address) {
  return on_device(*device, [&](const Driver& cuda) { cuda.cuMemFree(address); });
}

/// Room in the stream's pinned memory that no pending copy reads.
char* staging_room(PiraguaStream& stream, std::size_t bytes) {
  if (!stream.staging) {
    void* made = nullptr;
    driver().cuMemAllocHost(&made, kStagingBytes);
    stream.staging_owner = on_release([made] { driver().cuMemFreeHost(made); });
    stream.staging = static_cast<char*>(made);
  }
  if (stream.staging_used + bytes > kStagingBytes) {
    driver().cuStreamSynchronize(stream.handle);
    stream.staging_used = 0;
  }
  char* room = stream.staging + stream.staging_used;
  stream.staging_used += (bytes + 63) / 64 * 64;
  return room;
}

PiraguaStatus copy_to_device(PiraguaStream* stream, PiraguaAddress to, const void* from, std::uint64_t bytes) {
  return on_device(*stream->device, [&](const Driver& cuda) {
    // The driver does not promise to have read the source when it returns.
    if (bytes > kMostStagedBytes) {
      cuda.cuMemcpyHtoDAsync(to, from, bytes, stream->handle);
      cuda.cuStreamSynchronize(stream->handle);
    } else {
      cuda.cuMemcpyHtoDAsync(to, std::memcpy(staging_room(*stream, bytes), from, bytes), bytes, stream->handle);
    }
  });
}

PiraguaStatus copy_to_host(PiraguaStream* stream, void* to, PiraguaAddress from, std::uint64_t bytes) {
  return on_device(*stream->device, [&](const Driver& cuda) {
    cuda.cuMemcpyDtoHAsync(to, from, bytes, stream->handle);
    cuda.cuStreamSynchronize(stream->handle);
    stream->staging_used = 0;
  });
}

PiraguaStatus copy_on_device(PiraguaStream* stream, PiraguaAddress to, PiraguaAddress from, std::uint64_t bytes) {
  return on_device(*stream->device,
                   [&](const Driver& cuda) { cuda.cuMemcpyDtoDAsync(to, from, bytes, stream->handle); });
}

PiraguaStatus fill(PiraguaStream* stream, PiraguaAddress to, std::uint8_t value, std::uint64_t bytes) {
  return on_device(*stream->device,
                   [&](const Driver& cuda) { cuda.cuMemsetD8Async(to, value, bytes, stream->handle); });
}

PiraguaStatus stream_create(PiraguaDevice* device, PiraguaStream** stream) {
  return on_device(*device, [&](const Driver& cuda) {
    auto made = std::make_unique<PiraguaStream>();
    made->device = device;
    // A blocking stream would wait for other libraries' work on the default stream, which a capture forbids.
    cuda.cuStreamCreate(&made->handle, CU_STREAM_NON_BLOCKING);
    made->handle_owner = on_release([handle = made->handle] { driver().cuStreamDestroy(handle); });
    *stream = made.release();
  });
}

PiraguaStatus stream_synchronize(PiraguaStream* stream) {
  return on_device(*stream->device, [&](const Driver& cuda) { cuda.cuStreamSynchronize(stream->handle); });
}

PiraguaStatus stream_wait(PiraguaStream* stream, PiraguaEvent* event) {
  return on_device(*stream->device, [&](const Driver& cuda) {
    cuda.cuStreamWaitEvent(stream->handle, event->handle, CU_EVENT_WAIT_DEFAULT);
  });
}

PiraguaStatus event_create(PiraguaDevice* device, PiraguaEvent** event) {
  return on_device(*device, [&](const Driver& cuda) {
    auto made = std::make_unique<PiraguaEvent>();
    made->device = device;
    cuda.cuEventCreate(&made->handle, CU_EVENT_DEFAULT);
    made->owner = on_release([handle = made->handle] { driver().cuEventDestroy(handle); });
    *event = made.release();
  });
}

PiraguaStatus event_record(PiraguaEvent* event, PiraguaStream* stream) {
  return on_device(*stream->device, [&](const Driver& cuda) { cuda.cuEventRecord(event->handle, stream->handle); });
}

PiraguaStatus event_query(PiraguaEvent* event) {
  CUresult answer = CUDA_SUCCESS;
  const PiraguaStatus status = on_device(*event->device, [&](const Driver& cuda) {
    answer = cuda.cuEventQuery.result(event->handle);
    if (answer != CUDA_ERROR_NOT_READY) check(answer, "cuEventQuery");
  });
  if (status != PIRAGUA_OK || answer == CUDA_SUCCESS) return status;
  return report(PIRAGUA_NOT_READY, "the event has not happened yet");
}

PiraguaStatus event_synchronize(PiraguaEvent* event) {
  return on_device(*event->device, [&](const Driver& cuda) { cuda.cuEventSynchronize(event->handle); });
}

PiraguaStatus event_elapsed(PiraguaEvent* start, PiraguaEvent* end, double* milliseconds) {
  return on_device(*start->device, [&](const Driver& cuda) {
    float elapsed = 0;
    cuda.cuEventElapsedTime(&elapsed, start->handle, end->handle);
    *milliseconds = elapsed;
  });
}

/// A string, because PTX must end in a null and a cubin must be aligned.
PiraguaKernel* load_kernel(PiraguaDevice* device, const std::string& binary, const char* name) {
  auto made = std::make_unique<PiraguaKernel>();
  made->device = device;
  CUmodule module = nullptr;
  driver().cuModuleLoadData(&module, binary.c_str());
  made->module = on_release([module] { driver().cuModuleUnload(module); });
  const CUresult status = driver().cuModuleGetFunction.result(&made->function, module, name);
  if (status == CUDA_ERROR_NOT_FOUND) throw Failure(std::string("the source has no kernel called ") + name);
  check(status, "cuModuleGetFunction");
  return made.release();
}

PiraguaStatus compile(PiraguaDevice* device, const char* source, const char* name, PiraguaSink keep, void* context,
                      PiraguaKernel** kernel) {
  return on_device(*device, [&](const Driver&) {
    const std::string binary = compile_to_binary(source, device->architecture);
    std::unique_ptr<PiraguaKernel> made(load_kernel(device, binary, name));
    if (keep) keep(context, binary.data(), binary.size());
    *kernel = made.release();
  });
}

PiraguaStatus load(PiraguaDevice* device, const void* binary, std::size_t size, const char* name,
                   PiraguaKernel** kernel) {
  return on_device(*device, [&](const Driver&) {
    *kernel = load_kernel(device, std::string(static_cast<const char*>(binary), size), name);
  });
}

PiraguaStatus launch(PiraguaStream* stream, PiraguaKernel* kernel, const PiraguaLaunch* call) {
  return on_device(*stream->device, [&](const Driver& cuda) {
    unsigned groups[3];
    for (int axis = 0; axis < 3; ++axis) {
      if (call->groups[axis] > stream->device->max_groups[axis]) {
        throw Failure("a launch has " + std::to_string(call->groups[axis]) + " groups along axis " +
                      std::to_string(axis) + ", but the GPU takes " + std::to_string(stream->device->max_groups[axis]));
      }
      groups[axis] = static_cast<unsigned>(call->groups[axis]);
    }
    std::vector<void*> values(call->argument_count);
    for (std::size_t i = 0; i < values.size(); ++i) {
      const PiraguaArgument& argument = call->arguments[i];
      values[i] = const_cast<void*>(argument.value ? argument.value : &argument.address);
    }
    cuda.cuLaunchKernel(kernel->function, groups[0], groups[1], groups[2], call->group_size[0], call->group_size[1],
                        call->group_size[2], 0, stream->handle, values.data(), nullptr);
  });
}

PiraguaStatus capture_begin(PiraguaStream* stream) {
  return on_device(*stream->device, [&](const Driver& cuda) {
    // The stricter modes forbid allocating meanwhile.
    cuda.cuStreamBeginCapture(stream->handle, CU_STREAM_CAPTURE_MODE_RELAXED);
    stream->is_capturing = true;
  });
}

PiraguaStatus capture_end(PiraguaStream* stream, PiraguaGraph** graph) {
  return on_device(*stream->device, [&](const Driver& cuda) {
    std::vector<Owner> needs;
    needs.swap(stream->captured);
    stream->is_capturing = false;
    CUgraph recorded = nullptr;
    cuda.cuStreamEndCapture(stream->handle, &recorded);
    const Owner recorded_owner = on_release([&] { cuda.cuGraphDestroy(recorded); });
    auto made = std::make_unique<PiraguaGraph>();
    made->device = stream->device;
    made->needs = std::move(needs);
    cuda.cuGraphInstantiateWithFlags(&made->handle, recorded, 0);
    made->owner = on_release([handle = made->handle] { driver().cuGraphExecDestroy(handle); });
    *graph = made.release();
  });
}

PiraguaStatus graph_replay(PiraguaStream* stream, PiraguaGraph* graph) {
  return on_device(*stream->device, [&](const Driver& cuda) { cuda.cuGraphLaunch(graph->handle, stream->handle); });
}

constexpr PiraguaDevicePlugin kPlugin{
    .version = PIRAGUA_DEVICE_VERSION,
    .size = sizeof(PiraguaDevicePlugin),
    .dialect = PIRAGUA_DIALECT_CUDA,
    .last_error = last_error,
    .device_count = device_count,
    .open = open_device,
    .close = close_device,
    .allocate = allocate,
    .free = free_memory,
    .copy_to_device = copy_to_device,
    .copy_to_host = copy_to_host,
    .copy_on_device = copy_on_device,
    .fill = fill,
    .stream_create = stream_create,
    .stream_destroy = destroy<PiraguaStream>,
    .stream_synchronize = stream_synchronize,
    .stream_wait = stream_wait,
    .event_create = event_create,
    .event_destroy = destroy<PiraguaEvent>,
    .event_record = event_record,
    .event_query = event_query,
    .event_synchronize = event_synchronize,
    .event_elapsed = event_elapsed,
    .compile = compile,
    .kernel_destroy = destroy<PiraguaKernel>,
    .launch = launch,
    .load = load,
#ifdef PIRAGUA_HAS_CUBLAS
    .matmul = matmul,
#endif
#ifdef PIRAGUA_HAS_CUDNN
    .convolution = convolution,
    .attention = attention,
#endif
    .capture_begin = capture_begin,
    .capture_end = capture_end,
    .graph_replay = graph_replay,
    .graph_destroy = destroy<PiraguaGraph>,
#ifdef PIRAGUA_HAS_NCCL
    .communicator_id = communicator_id,
    .communicator_create = communicator_create,
    .communicator_destroy = communicator_destroy,
    .collective = collective,
#endif
};

}  // namespace
}  // namespace piragua::cuda

const PiraguaDevicePlugin* piragua_device_plugin() { return &piragua::cuda::kPlugin; }
