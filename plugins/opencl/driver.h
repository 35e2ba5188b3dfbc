#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <piragua/device_plugin.h>

#include <string>

namespace piragua::opencl {

// clang-format off
#define PIRAGUA_OPENCL_CALLS(X) \
  X(GetPlatformIDs) X(GetPlatformInfo) X(GetDeviceIDs) X(GetDeviceInfo) X(CreateContext) X(ReleaseContext) \
  X(CreateCommandQueue) X(ReleaseCommandQueue) X(Flush) X(Finish) X(CreateBuffer) X(ReleaseMemObject) \
  X(EnqueueReadBuffer) X(EnqueueWriteBuffer) X(EnqueueCopyBuffer) X(EnqueueFillBuffer) \
  X(EnqueueMarkerWithWaitList) X(EnqueueBarrierWithWaitList) X(WaitForEvents) X(GetEventInfo) \
  X(GetEventProfilingInfo) X(ReleaseEvent) X(CreateProgramWithSource) X(CreateProgramWithBinary) X(BuildProgram) \
  X(GetProgramInfo) X(GetProgramBuildInfo) X(ReleaseProgram) X(CreateKernel) X(ReleaseKernel) X(SetKernelArg) \
  X(EnqueueNDRangeKernel)
// clang-format on

/// libOpenCL's functions, less their prefix. They are looked up, so that the plug-in loads where there is no driver.
struct Driver {
#define PIRAGUA_DECLARE(name) decltype(&cl##name) name;
  PIRAGUA_OPENCL_CALLS(PIRAGUA_DECLARE)
#undef PIRAGUA_DECLARE
};

extern Driver cl;
void load_driver();

/// Thrown inside the plug-in, and turned into a status at its edge.
struct Failure {
  std::string reason;
  PiraguaStatus status = PIRAGUA_FAILED;
};

void check(cl_int code, const char* call);

/// The answer to one of OpenCL's queries for a text, as `query(size, value, size_needed)`.
template <class Query>
std::string text_of(const char* call, const Query& query) {
  std::size_t size = 0;
  check(query(0, nullptr, &size), call);
  std::string text(size + 1, '\0');
  check(query(size, text.data(), nullptr), call);
  text.resize(text.find('\0'));
  return text;
}

}  // namespace piragua::opencl
