#include <memory>

#include "entries.h"

namespace piragua::opencl {
namespace {

struct ReleaseKernel {
  void operator()(PiraguaKernel* kernel) const {
    if (kernel->kernel) cl.ReleaseKernel(kernel->kernel);
    cl.ReleaseProgram(kernel->program);
    delete kernel;
  }
};
using OwnedKernel = std::unique_ptr<PiraguaKernel, ReleaseKernel>;

OwnedKernel build(const PiraguaDevice& device, cl_program program, const char* name, const std::string& options = "") {
  OwnedKernel made(new PiraguaKernel{program});
  cl_int code = cl.BuildProgram(program, 1, &device.id, (device.build_options + options).c_str(), nullptr, nullptr);
  if (code == CL_BUILD_PROGRAM_FAILURE) {
    throw Failure{"the OpenCL compiler said:\n" + text_of("clGetProgramBuildInfo", [&](auto... rest) {
                    return cl.GetProgramBuildInfo(program, device.id, CL_PROGRAM_BUILD_LOG, rest...);
                  })};
  }
  check(code, "clBuildProgram");
  made->kernel = cl.CreateKernel(program, name, &code);
  check(code, "clCreateKernel");
  return made;
}

OwnedKernel build_source(const PiraguaDevice& device, const char* source, const char* name,
                         const std::string& options = "") {
  cl_int code = CL_SUCCESS;
  cl_program program = cl.CreateProgramWithSource(device.context, 1, &source, nullptr, &code);
  check(code, "clCreateProgramWithSource");
  return build(device, program, name, options);
}

std::vector<unsigned char> binary_of(cl_program program) {
  std::size_t size = 0;
  check(cl.GetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, nullptr), "clGetProgramInfo");
  std::vector<unsigned char> binary(size);
  unsigned char* data = binary.data();
  if (size > 0) check(cl.GetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof data, &data, nullptr), "clGetProgramInfo");
  return binary;
}

}  // namespace

void compile(PiraguaDevice* device, const char* source, const char* name, PiraguaSink keep, void* context,
             PiraguaKernel** kernel) {
  if (const auto& builtins = device->pocl_builtins) {
    try {
      // No binary is kept: PoCL has a cache of its own, and would compile the kernel a second time to give one.
      *kernel = build_source(*device, builtins->declared_in(source).c_str(), name, builtins->options()).release();
      return;
    } catch (const Failure&) {
      // The whole header may have what was missing.
    }
  }
  OwnedKernel made = build_source(*device, source, name);
  if (keep) {
    if (const auto binary = binary_of(made->program); !binary.empty()) keep(context, binary.data(), binary.size());
  }
  *kernel = made.release();
}

void load(PiraguaDevice* device, const void* binary, std::size_t size, const char* name, PiraguaKernel** kernel) {
  cl_int code = CL_SUCCESS;
  const auto* bytes = static_cast<const unsigned char*>(binary);
  cl_program program = cl.CreateProgramWithBinary(device->context, 1, &device->id, &size, &bytes, nullptr, &code);
  check(code, "clCreateProgramWithBinary");
  *kernel = build(*device, program, name).release();
}

void kernel_destroy(PiraguaKernel* kernel) { ReleaseKernel()(kernel); }

void launch(PiraguaStream* stream, PiraguaKernel* kernel, const PiraguaLaunch* launch) {
  cl_uint position = 0;
  const auto pass = [&](const void* value, std::size_t size) {
    check(cl.SetKernelArg(kernel->kernel, position++, size, value), "clSetKernelArg");
  };
  for (std::uint32_t i = 0; i < launch->argument_count; ++i) {
    const PiraguaArgument& argument = launch->arguments[i];
    if (argument.value) {
      pass(argument.value, argument.size);
      continue;
    }
    const Location place = argument.address ? locate(*stream->device, argument.address, 0) : Location{};
    pass(&place.memory, sizeof(cl_mem));
    pass(&place.offset, sizeof place.offset);
  }
  std::size_t threads[3], group[3];
  for (int axis = 0; axis < 3; ++axis) {
    group[axis] = launch->group_size[axis];
    threads[axis] = launch->groups[axis] * group[axis];
  }
  note_command(stream,
               cl.EnqueueNDRangeKernel(stream->queue, kernel->kernel, 3, nullptr, threads, group, 0, nullptr, nullptr),
               "clEnqueueNDRangeKernel");
}

}  // namespace piragua::opencl
