#include "session.h"

#include <stdexcept>
#include <utility>

namespace piragua::conformance {
namespace {

constexpr const char* kOpenClWords = R"(
#define KERNEL __kernel void
#define ADDRESS(name) __global char* name##_base, ulong name##_offset
#define AS(type, name) ((__global type*)(name##_base + name##_offset))
#define IS_NULL(name) (name##_base == 0)
#define SHARED __local
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
#define ATOMIC_ADD atomic_add
#define SQRT sqrt
#define THREAD(axis) ((int)get_local_id(axis))
#define THREADS(axis) ((int)get_local_size(axis))
#define GROUP(axis) ((int)get_group_id(axis))
#define GROUPS(axis) ((int)get_num_groups(axis))
)";

constexpr const char* kCudaWords = R"(
#define KERNEL extern "C" __global__ void
#define ADDRESS(name) char* name
#define AS(type, name) ((type*)name)
#define IS_NULL(name) (name == 0)
#define SHARED __shared__
#define BARRIER() __syncthreads()
#define ATOMIC_ADD atomicAdd
#define SQRT sqrtf
#define ALONG(three, axis) ((int)(axis == 0 ? three.x : axis == 1 ? three.y : three.z))
#define THREAD(axis) ALONG(threadIdx, axis)
#define THREADS(axis) ALONG(blockDim, axis)
#define GROUP(axis) ALONG(blockIdx, axis)
#define GROUPS(axis) ALONG(gridDim, axis)
)";

}  // namespace

void expect(bool holds, const std::string& otherwise) {
  if (!holds) throw std::runtime_error(otherwise);
}

Session::Session(const PiraguaDevicePlugin& table, int index) : plugin(table) {
  std::int32_t count = 0;
  ok(plugin.device_count(&count), "device_count");
  expect(index < count, "there is no device " + std::to_string(index) + "; it found " + std::to_string(count));
  ok(plugin.open(index, &device, &info), "open");
  ok(plugin.stream_create(device, &stream), "stream_create");
}

void Session::ok(PiraguaStatus status, const char* entry) const {
  if (status == PIRAGUA_OK) return;
  const char* reason = plugin.last_error();
  expect(false, std::string(entry) + " gave status " + std::to_string(status) + ": " + (reason ? reason : ""));
}

void Session::refused(PiraguaStatus status, const std::string& what) const {
  expect(status != PIRAGUA_OK, "it accepted " + what);
  const char* reason = plugin.last_error();
  expect(reason && *reason, "last_error gives no reason for refusing " + what);
}

PiraguaAddress Session::allocate(std::size_t bytes) {
  PiraguaAddress address = 0;
  ok(plugin.allocate(device, bytes, &address), "allocate");
  return allocations_.emplace_back(address);
}

std::string Session::in_dialect(const char* source) const {
  return std::string(plugin.dialect == PIRAGUA_DIALECT_CUDA ? kCudaWords : kOpenClWords) + source;
}

PiraguaKernel* Session::kernel(const char* name, const char* source) {
  PiraguaKernel*& made = kernels_[name];
  if (!made) ok(plugin.compile(device, in_dialect(source).c_str(), name, nullptr, nullptr, &made), "compile");
  return made;
}

void Session::launch(PiraguaKernel* kernel, std::uint32_t threads,
                     const std::vector<PiraguaArgument>& arguments) const {
  const PiraguaLaunch call{{1, 1, 1}, {threads, 1, 1}, static_cast<std::uint32_t>(arguments.size()), arguments.data()};
  ok(plugin.launch(stream, kernel, &call), "launch");
}

void Session::tidy() {
  ok(plugin.stream_synchronize(stream), "stream_synchronize");
  for (const PiraguaAddress address : allocations_) ok(plugin.free(device, address), "free");
  allocations_.clear();
}

void Session::close() {
  tidy();
  for (const auto& [name, made] : kernels_) ok(plugin.kernel_destroy(made), "kernel_destroy");
  ok(plugin.stream_destroy(stream), "stream_destroy");
  ok(plugin.close(std::exchange(device, nullptr)), "close");
}

}  // namespace piragua::conformance
