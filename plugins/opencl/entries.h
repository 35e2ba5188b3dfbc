#pragma once

// The entries of the table, as functions that throw a Failure, and the objects that they work on.

#include <map>
#include <mutex>
#include <vector>

#include "builtins.h"
#include "driver.h"

struct PiraguaDevice {
  struct Allocation {
    cl_mem memory;
    std::uint64_t bytes;
  };

  cl_device_id id = nullptr;
  cl_context context = nullptr;
  /// For work that belongs to no stream.
  cl_command_queue own_queue = nullptr;
  std::string build_options;
  std::optional<piragua::opencl::PoclBuiltins> pocl_builtins;
  std::uint64_t free_bytes = 0;
  std::map<PiraguaAddress, Allocation> allocations;
};

struct PiraguaStream {
  PiraguaDevice* device;
  cl_command_queue queue;
  std::uint64_t commands = 0;
  /// Happens when the last whole batch of commands is done.
  cl_event batch_end = nullptr;
  /// Our copies of what the queue has yet to read from the host. Waiting frees them, and may overlap other calls.
  std::mutex staged_lock;
  std::vector<std::vector<char>> staged;
};

struct PiraguaEvent {
  cl_event marker = nullptr;
};

struct PiraguaKernel {
  cl_program program = nullptr;
  cl_kernel kernel = nullptr;
};

namespace piragua::opencl {

/// OpenCL's own name for an address.
struct Location {
  cl_mem memory = nullptr;
  cl_ulong offset = 0;
};

/// Fails unless all of `bytes` from there lie in one allocation.
Location locate(const PiraguaDevice& device, PiraguaAddress address, std::uint64_t bytes);
/// Checks the code of a call that gave the stream a command.
void note_command(PiraguaStream* stream, cl_int code, const char* call);

void device_count(std::int32_t* count);
void open(std::int32_t index, PiraguaDevice** opened, PiraguaDeviceInfo* info);
void close(PiraguaDevice* device);

void allocate(PiraguaDevice* device, std::uint64_t bytes, PiraguaAddress* address);
void deallocate(PiraguaDevice* device, PiraguaAddress address);
void copy_to_device(PiraguaStream* stream, PiraguaAddress to, const void* from, std::uint64_t bytes);
void copy_to_host(PiraguaStream* stream, void* to, PiraguaAddress from, std::uint64_t bytes);
void copy_on_device(PiraguaStream* stream, PiraguaAddress to, PiraguaAddress from, std::uint64_t bytes);
void fill(PiraguaStream* stream, PiraguaAddress to, std::uint8_t value, std::uint64_t bytes);

void stream_create(PiraguaDevice* device, PiraguaStream** stream);
void stream_destroy(PiraguaStream* stream);
void stream_synchronize(PiraguaStream* stream);
void stream_wait(PiraguaStream* stream, PiraguaEvent* event);
void event_create(PiraguaDevice* device, PiraguaEvent** event);
void event_destroy(PiraguaEvent* event);
void event_record(PiraguaEvent* event, PiraguaStream* stream);
void event_query(PiraguaEvent* event);
void event_synchronize(PiraguaEvent* event);
void event_elapsed(PiraguaEvent* start, PiraguaEvent* end, double* milliseconds);

void compile(PiraguaDevice* device, const char* source, const char* name, PiraguaSink keep, void* context,
             PiraguaKernel** kernel);
void load(PiraguaDevice* device, const void* binary, std::size_t size, const char* name, PiraguaKernel** kernel);
void kernel_destroy(PiraguaKernel* kernel);
void launch(PiraguaStream* stream, PiraguaKernel* kernel, const PiraguaLaunch* launch);

}  // namespace piragua::opencl
