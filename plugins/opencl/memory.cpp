// OpenCL has handles where Piragua wants addresses. So each allocation reserves a range of the host's address space,
// which no access is allowed to, and an address stands for the same offset into its handle.

#include <sys/mman.h>

#include "entries.h"

namespace piragua::opencl {
namespace {

/// Up to this size, copying the host's bytes costs less than waiting for the stream.
constexpr std::uint64_t kMostStagedBytes = std::uint64_t{64} << 10;

/// One byte more, so that the end of an allocation is never the start of another.
std::size_t range_bytes(std::uint64_t bytes) { return bytes + 1; }

}  // namespace

Location locate(const PiraguaDevice& device, PiraguaAddress address, std::uint64_t bytes) {
  if (const auto after = device.allocations.upper_bound(address); after != device.allocations.begin()) {
    const auto& [start, allocation] = *std::prev(after);
    const std::uint64_t offset = address - start;
    if (offset <= allocation.bytes && bytes <= allocation.bytes - offset) return {allocation.memory, offset};
  }
  throw Failure{"the " + std::to_string(bytes) + " bytes at an address lie outside this device's allocations"};
}

void allocate(PiraguaDevice* device, std::uint64_t bytes, PiraguaAddress* address) {
  // Drivers promise more than they have, and fail at first use.
  if (bytes > device->free_bytes) throw Failure{"the device's memory is full", PIRAGUA_OUT_OF_MEMORY};
  void* range = mmap(nullptr, range_bytes(bytes), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (range == MAP_FAILED) throw Failure{"the process's address space is full", PIRAGUA_OUT_OF_MEMORY};

  cl_int code = CL_SUCCESS;
  cl_mem memory = cl.CreateBuffer(device->context, CL_MEM_READ_WRITE, bytes, nullptr, &code);
  if (code == CL_SUCCESS) {
    // That first use is made here, where the failure can still be answered.
    const char zero = 0;
    code = cl.EnqueueWriteBuffer(device->own_queue, memory, CL_TRUE, 0, 1, &zero, 0, nullptr, nullptr);
    if (code != CL_SUCCESS) cl.ReleaseMemObject(memory);
  }
  if (code != CL_SUCCESS) munmap(range, range_bytes(bytes));
  if (code == CL_INVALID_BUFFER_SIZE || code == CL_OUT_OF_RESOURCES) code = CL_MEM_OBJECT_ALLOCATION_FAILURE;
  check(code, "clCreateBuffer");

  *address = reinterpret_cast<std::uintptr_t>(range);
  device->allocations[*address] = {memory, bytes};
  device->free_bytes -= bytes;
}

void deallocate(PiraguaDevice* device, PiraguaAddress address) {
  const auto entry = device->allocations.extract(address);
  if (!entry) throw Failure{"that address is not the start of an allocation"};
  device->free_bytes += entry.mapped().bytes;
  munmap(reinterpret_cast<void*>(address), range_bytes(entry.mapped().bytes));
  check(cl.ReleaseMemObject(entry.mapped().memory), "clReleaseMemObject");
}

void copy_to_device(PiraguaStream* stream, PiraguaAddress to, const void* from, std::uint64_t bytes) {
  const Location place = locate(*stream->device, to, bytes);
  const auto write = [&](cl_bool must_wait, const void* source) {
    return cl.EnqueueWriteBuffer(stream->queue, place.memory, must_wait, place.offset, bytes, source, 0, nullptr,
                                 nullptr);
  };
  if (bytes > kMostStagedBytes) return check(write(CL_TRUE, from), "clEnqueueWriteBuffer");
  std::unique_lock lock(stream->staged_lock);
  const auto* first = static_cast<const char*>(from);
  const cl_int code = write(CL_FALSE, stream->staged.emplace_back(first, first + bytes).data());
  lock.unlock();
  note_command(stream, code, "clEnqueueWriteBuffer");
}

void copy_to_host(PiraguaStream* stream, void* to, PiraguaAddress from, std::uint64_t bytes) {
  const Location place = locate(*stream->device, from, bytes);
  check(cl.EnqueueReadBuffer(stream->queue, place.memory, CL_TRUE, place.offset, bytes, to, 0, nullptr, nullptr),
        "clEnqueueReadBuffer");
  const std::lock_guard lock(stream->staged_lock);
  stream->staged.clear();
}

void copy_on_device(PiraguaStream* stream, PiraguaAddress to, PiraguaAddress from, std::uint64_t bytes) {
  const Location source = locate(*stream->device, from, bytes), target = locate(*stream->device, to, bytes);
  note_command(stream,
               cl.EnqueueCopyBuffer(stream->queue, source.memory, target.memory, source.offset, target.offset, bytes, 0,
                                    nullptr, nullptr),
               "clEnqueueCopyBuffer");
}

void fill(PiraguaStream* stream, PiraguaAddress to, std::uint8_t value, std::uint64_t bytes) {
  const Location place = locate(*stream->device, to, bytes);
  note_command(stream,
               cl.EnqueueFillBuffer(stream->queue, place.memory, &value, 1, place.offset, bytes, 0, nullptr, nullptr),
               "clEnqueueFillBuffer");
}

}  // namespace piragua::opencl
