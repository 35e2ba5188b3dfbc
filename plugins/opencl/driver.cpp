#include "driver.h"

#include <dlfcn.h>

namespace piragua::opencl {
namespace {

const char* name_of(cl_int code) {
#define NAME(error) \
  case error:       \
    return #error
  switch (code) {
    NAME(CL_DEVICE_NOT_AVAILABLE);
    NAME(CL_COMPILER_NOT_AVAILABLE);
    NAME(CL_MEM_OBJECT_ALLOCATION_FAILURE);
    NAME(CL_OUT_OF_RESOURCES);
    NAME(CL_OUT_OF_HOST_MEMORY);
    NAME(CL_PROFILING_INFO_NOT_AVAILABLE);
    NAME(CL_MEM_COPY_OVERLAP);
    NAME(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    NAME(CL_INVALID_VALUE);
    NAME(CL_INVALID_COMMAND_QUEUE);
    NAME(CL_INVALID_BINARY);
    NAME(CL_INVALID_KERNEL_NAME);
    NAME(CL_INVALID_ARG_INDEX);
    NAME(CL_INVALID_ARG_SIZE);
    NAME(CL_INVALID_KERNEL_ARGS);
    NAME(CL_INVALID_WORK_GROUP_SIZE);
    NAME(CL_INVALID_WORK_ITEM_SIZE);
    NAME(CL_INVALID_GLOBAL_WORK_SIZE);
    NAME(CL_INVALID_BUFFER_SIZE);
    default:
      return "an error";
  }
#undef NAME
}

}  // namespace

Driver cl;

void load_driver() {
  void* library = dlopen("libOpenCL.so.1", RTLD_NOW | RTLD_LOCAL);
  if (!library) throw Failure{std::string("OpenCL is not installed (") + dlerror() + ")"};
#define LOOK_UP(name)                                                        \
  cl.name = reinterpret_cast<decltype(cl.name)>(dlsym(library, "cl" #name)); \
  if (!cl.name) throw Failure{"libOpenCL.so.1 lacks cl" #name "; OpenCL 1.2 or later is needed"};
  PIRAGUA_OPENCL_CALLS(LOOK_UP)
#undef LOOK_UP
}

void check(cl_int code, const char* call) {
  if (code == CL_SUCCESS) return;
  const bool is_full = code == CL_MEM_OBJECT_ALLOCATION_FAILURE || code == CL_OUT_OF_HOST_MEMORY;
  throw Failure{std::string(call) + " gave " + name_of(code) + " (" + std::to_string(code) + ")",
                is_full ? PIRAGUA_OUT_OF_MEMORY : PIRAGUA_FAILED};
}

}  // namespace piragua::opencl
