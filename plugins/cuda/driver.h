// The driver API, and the objects behind the interface's handles.
#pragma once

#include <cuda.h>

#include <string>
#include <unordered_map>
#include <vector>

#include "library.h"

namespace piragua::cuda {

template <>
void check(CUresult status, const char* function);

/// Raises unless there is a driver that is new enough.
Library open_driver();

struct Driver {
  Library library = open_driver();
  PIRAGUA_IMPORT(cuInit);
  PIRAGUA_IMPORT(cuGetErrorName);
  PIRAGUA_IMPORT(cuGetErrorString);
  PIRAGUA_IMPORT(cuDeviceGetCount);
  PIRAGUA_IMPORT(cuDeviceGet);
  PIRAGUA_IMPORT(cuDeviceGetName);
  PIRAGUA_IMPORT(cuDeviceGetAttribute);
  PIRAGUA_IMPORT(cuDeviceTotalMem);
  PIRAGUA_IMPORT(cuDevicePrimaryCtxRetain);
  PIRAGUA_IMPORT(cuDevicePrimaryCtxRelease);
  PIRAGUA_IMPORT(cuCtxPushCurrent);
  PIRAGUA_IMPORT(cuCtxPopCurrent);
  PIRAGUA_IMPORT(cuMemAlloc);
  PIRAGUA_IMPORT(cuMemFree);
  PIRAGUA_IMPORT(cuMemAllocHost);
  PIRAGUA_IMPORT(cuMemFreeHost);
  PIRAGUA_IMPORT(cuMemcpyHtoDAsync);
  PIRAGUA_IMPORT(cuMemcpyDtoHAsync);
  PIRAGUA_IMPORT(cuMemcpyDtoDAsync);
  PIRAGUA_IMPORT(cuMemsetD8Async);
  PIRAGUA_IMPORT(cuStreamCreate);
  PIRAGUA_IMPORT(cuStreamDestroy);
  PIRAGUA_IMPORT(cuStreamSynchronize);
  PIRAGUA_IMPORT(cuStreamWaitEvent);
  PIRAGUA_IMPORT(cuEventCreate);
  PIRAGUA_IMPORT(cuEventDestroy);
  PIRAGUA_IMPORT(cuEventRecord);
  PIRAGUA_IMPORT(cuEventQuery);
  PIRAGUA_IMPORT(cuEventSynchronize);
  PIRAGUA_IMPORT(cuEventElapsedTime);
  PIRAGUA_IMPORT(cuModuleLoadData);
  PIRAGUA_IMPORT(cuModuleUnload);
  PIRAGUA_IMPORT(cuModuleGetFunction);
  PIRAGUA_IMPORT(cuLaunchKernel);
  PIRAGUA_IMPORT(cuStreamBeginCapture);
  PIRAGUA_IMPORT(cuStreamEndCapture);
  PIRAGUA_IMPORT(cuGraphInstantiateWithFlags);
  PIRAGUA_IMPORT(cuGraphDestroy);
  PIRAGUA_IMPORT(cuGraphLaunch);
  PIRAGUA_IMPORT(cuGraphExecDestroy);
};

const Driver& driver();

/// What NVRTC makes for a device: machine code, or PTX for the driver to finish if the device is newer than NVRTC.
struct Architecture {
  int number = 0;
  bool is_virtual = false;
};

/// A library's handle on one stream, and what it has planned for each kind of call. A null plan was declined.
struct LibraryState {
  void* handle = nullptr;
  Owner handle_owner;
  std::unordered_map<std::string, std::shared_ptr<void>> plans;
};

}  // namespace piragua::cuda

struct PiraguaDevice {
  CUdevice id = 0;
  /// The primary one, which other libraries in the process share.
  CUcontext context = nullptr;
  piragua::cuda::Architecture architecture;
  std::uint64_t max_groups[3] = {};
};

struct PiraguaStream {
  PiraguaDevice* device = nullptr;
  CUstream handle = nullptr;
  piragua::cuda::Owner handle_owner;

  /// Pinned memory that small copies to the device pass through, so that they need not wait.
  char* staging = nullptr;
  std::size_t staging_used = 0;
  piragua::cuda::Owner staging_owner;

  CUdeviceptr workspace = 0;
  std::size_t workspace_bytes = 0;
  /// The last is the current one. Pending work may still use the others.
  std::vector<piragua::cuda::Owner> workspace_owners;
  piragua::cuda::LibraryState cublas, cudnn;

  bool is_capturing = false;
  /// What the captured work needs for as long as it may be replayed.
  std::vector<piragua::cuda::Owner> captured;
};

namespace piragua::cuda {

/// Runs an entry in the device's context, and gives the thread its own context back.
template <class Work>
PiraguaStatus on_device(const PiraguaDevice& device, const Work& work) noexcept {
  return guarded([&] {
    const Driver& cuda = driver();
    cuda.cuCtxPushCurrent(device.context);
    const auto leave = [&] {
      CUcontext left = nullptr;
      try {
        cuda.cuCtxPopCurrent(&left);
      } catch (...) {
        defer_exception();
      }
    };
    try {
      work(cuda);
    } catch (...) {
      leave();
      throw;
    }
    leave();
  });
}

inline void* pointer_to(PiraguaAddress address) { return reinterpret_cast<void*>(address); }

/// The largest power of two that divides `bytes`, up to `most`.
inline std::uint32_t alignment_of(std::uint64_t bytes, std::uint32_t most) {
  bytes |= most;
  return static_cast<std::uint32_t>(bytes & (~bytes + 1));
}

/// Scratch memory for the library call that is about to be queued. The call is declined if there is no room for it.
void* workspace_of(PiraguaStream& stream, std::size_t bytes);

/// The plan for `key`, which `make` gives the first time. Declines if `make` did.
void* plan_for(PiraguaStream& stream, LibraryState& state, const std::vector<std::int64_t>& key,
               const std::function<std::shared_ptr<void>()>& make);

}  // namespace piragua::cuda
