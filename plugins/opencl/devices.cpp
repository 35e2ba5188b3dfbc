#include <algorithm>
#include <csignal>
#include <cstdio>
#include <memory>

#include "entries.h"

namespace piragua::opencl {
namespace {

template <class Value>
Value property(cl_device_id id, cl_device_info which) {
  Value value{};
  check(cl.GetDeviceInfo(id, which, sizeof(Value), &value, nullptr), "clGetDeviceInfo");
  return value;
}

std::string text_property(cl_device_id id, cl_device_info which) {
  return text_of("clGetDeviceInfo", [&](auto... rest) { return cl.GetDeviceInfo(id, which, rest...); });
}

bool has_extension(cl_device_id id, const std::string& name) {
  return (" " + text_property(id, CL_DEVICE_EXTENSIONS) + " ").find(" " + name + " ") != std::string::npos;
}

std::pair<unsigned, unsigned> version_of(cl_device_id id) {
  unsigned major = 0, minor = 0;
  std::sscanf(text_property(id, CL_DEVICE_VERSION).c_str(), "OpenCL %u.%u", &major, &minor);
  return {major, minor};
}

bool is_usable(cl_device_id id) {
  return property<cl_bool>(id, CL_DEVICE_AVAILABLE) && property<cl_bool>(id, CL_DEVICE_COMPILER_AVAILABLE) &&
         property<cl_bool>(id, CL_DEVICE_ENDIAN_LITTLE) && version_of(id) >= std::pair(1U, 2U) &&
         property<std::size_t>(id, CL_DEVICE_MAX_WORK_GROUP_SIZE) >= 64;
}

/// PoCL starts LLVM, which takes over most signals, so that the program's handler of SIGUSR1, say, would never run.
/// Those that faults raise stay with the driver, whose kernels may rely on them.
class KeptSignalHandlers {
 public:
  KeptSignalHandlers() {
    for (auto& [signal, action] : kept_) sigaction(signal, nullptr, &action);
  }
  ~KeptSignalHandlers() {
    for (const auto& [signal, action] : kept_) sigaction(signal, &action, nullptr);
  }

 private:
  struct {
    int signal;
    struct sigaction action;
  } kept_[9] = {{SIGHUP}, {SIGINT}, {SIGQUIT}, {SIGPIPE}, {SIGTERM}, {SIGUSR1}, {SIGUSR2}, {SIGXCPU}, {SIGXFSZ}};
};

/// GPUs come first, so that device 0 is the fast one where a CPU driver is installed too.
std::vector<cl_device_id> find_devices() {
  const KeptSignalHandlers kept;
  load_driver();
  cl_uint count = 0;
  if (cl.GetPlatformIDs(0, nullptr, &count) != CL_SUCCESS || count == 0) {
    throw Failure{"no OpenCL driver is installed; install your GPU's, or PoCL (Debian: pocl-opencl-icd)"};
  }
  std::vector<cl_platform_id> platforms(count);
  check(cl.GetPlatformIDs(count, platforms.data(), nullptr), "clGetPlatformIDs");
  std::vector<cl_device_id> found;
  for (const cl_device_type type : {CL_DEVICE_TYPE_GPU, CL_DEVICE_TYPE_ACCELERATOR, CL_DEVICE_TYPE_CPU}) {
    for (cl_platform_id platform : platforms) {
      // A driver whose hardware is absent fails here, which must not hide the others.
      if (cl.GetDeviceIDs(platform, type, 0, nullptr, &count) != CL_SUCCESS || count == 0) continue;
      std::vector<cl_device_id> ids(count);
      check(cl.GetDeviceIDs(platform, type, count, ids.data(), nullptr), "clGetDeviceIDs");
      for (cl_device_id id : ids) {
        if (is_usable(id) && std::find(found.begin(), found.end(), id) == found.end()) found.push_back(id);
      }
    }
  }
  if (found.empty()) throw Failure{"the OpenCL drivers offer no device of version 1.2 or later with a compiler"};
  return found;
}

const std::vector<cl_device_id>& all_devices() {
  static const std::vector<cl_device_id> devices = find_devices();
  return devices;
}

void describe(const PiraguaDevice& device, PiraguaDeviceInfo& info) {
  cl_device_id id = device.id;
  const std::string name = text_property(id, CL_DEVICE_NAME);
  std::snprintf(info.name, sizeof info.name, "%s", name.c_str());
  std::snprintf(info.compiler, sizeof info.compiler, "%s; %s; %s; %s", text_property(id, CL_DRIVER_VERSION).c_str(),
                name.c_str(), device.build_options.c_str(), text_property(id, CL_DEVICE_VERSION).c_str());
  info.memory_bytes = device.free_bytes;
  info.max_allocation_bytes = property<cl_ulong>(id, CL_DEVICE_MAX_MEM_ALLOC_SIZE);
  info.shared_memory_bytes = property<cl_ulong>(id, CL_DEVICE_LOCAL_MEM_SIZE);
  info.max_argument_bytes = property<std::size_t>(id, CL_DEVICE_MAX_PARAMETER_SIZE);
  info.max_group_size = property<std::size_t>(id, CL_DEVICE_MAX_WORK_GROUP_SIZE);
  // OpenCL states no limit. These are the smallest among the common hardware.
  info.max_groups[0] =
      property<cl_uint>(id, CL_DEVICE_ADDRESS_BITS) == 64 ? INT32_MAX : UINT32_MAX / info.max_group_size;
  info.max_groups[1] = info.max_groups[2] = UINT16_MAX;
  info.compute_units = property<cl_uint>(id, CL_DEVICE_MAX_COMPUTE_UNITS);
  info.warp_size = 1;
  std::tie(info.major, info.minor) = version_of(id);
  info.has_float64 = has_extension(id, "cl_khr_fp64");
  info.has_int64_atomics = has_extension(id, "cl_khr_int64_base_atomics");
  info.is_cpu = (property<cl_device_type>(id, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU) != 0;
}

}  // namespace

void device_count(std::int32_t* count) { *count = static_cast<std::int32_t>(all_devices().size()); }

void open(std::int32_t index, PiraguaDevice** opened, PiraguaDeviceInfo* info) {
  if (index < 0 || index >= std::ssize(all_devices())) throw Failure{"there is no device " + std::to_string(index)};
  auto device = std::make_unique<PiraguaDevice>();
  cl_device_id id = device->id = all_devices()[index];
  const auto platform = property<cl_platform_id>(id, CL_DEVICE_PLATFORM);
  device->build_options = "-cl-std=CL1.2 -w";
  if (property<cl_device_fp_config>(id, CL_DEVICE_SINGLE_FP_CONFIG) & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) {
    device->build_options += " -cl-fp32-correctly-rounded-divide-sqrt";
  }
  device->pocl_builtins = PoclBuiltins::find(platform);
  device->free_bytes = property<cl_ulong>(id, CL_DEVICE_GLOBAL_MEM_SIZE);
  describe(*device, *info);

  const cl_context_properties properties[] = {CL_CONTEXT_PLATFORM, reinterpret_cast<cl_context_properties>(platform),
                                              0};
  cl_int code = CL_SUCCESS;
  device->context = cl.CreateContext(properties, 1, &id, nullptr, nullptr, &code);
  check(code, "clCreateContext");
  device->own_queue = cl.CreateCommandQueue(device->context, id, 0, &code);
  if (code != CL_SUCCESS) cl.ReleaseContext(device->context);
  check(code, "clCreateCommandQueue");
  *opened = device.release();
}

void close(PiraguaDevice* device) {
  const std::unique_ptr<PiraguaDevice> owned(device);
  check(cl.ReleaseCommandQueue(device->own_queue), "clReleaseCommandQueue");
  check(cl.ReleaseContext(device->context), "clReleaseContext");
}

}  // namespace piragua::opencl
