#include "backends/gpu/limits.h"

#include <algorithm>

#include "runtime/device.h"

namespace piragua::gpu {
namespace {

/// What a product of float64 declares for its two slabs, which is more than any other form does.
constexpr std::uint64_t kSharedBytesOfLargeGroup = 16640, kSharedBytesOfSmallGroup = 4224;

std::size_t address_bytes_on(const Device& device) { return device.dialect() == PIRAGUA_DIALECT_CUDA ? 8 : 16; }

}  // namespace

std::size_t most_buffers_on(const Device& device) {
  constexpr std::size_t kFewest = 4;
  return std::max<std::size_t>(device.info().max_argument_bytes / 2 / address_bytes_on(device), kFewest);
}

int group_size_on(const Device& device) {
  const PiraguaDeviceInfo& info = device.info();
  if (info.shared_memory_bytes < kSharedBytesOfSmallGroup) {
    fail(ErrorKind::kRuntime, "the device {} has {} bytes of shared memory for a group, but kernels need {}",
         device.name(), info.shared_memory_bytes, kSharedBytesOfSmallGroup);
  }
  return info.max_group_size >= 256 && info.shared_memory_bytes >= kSharedBytesOfLargeGroup ? 256 : 64;
}

void require_room_for_arguments(const Device& device, const Schedule& schedule, const Form& form) {
  const std::size_t address_bytes = address_bytes_on(device), index_bytes = form.is_wide ? 8 : 4;
  std::size_t bytes = (schedule.symbol_count + 3) * index_bytes;
  // With its padding, a number takes at most 8 bytes.
  for (const std::optional<DType>& number : schedule.host_numbers) bytes += number ? 8 : address_bytes;
  if (form.split_stage >= 0) bytes += address_bytes;
  if (schedule.has_checks) bytes += address_bytes + 4;
  if (bytes <= device.info().max_argument_bytes) return;
  fail(ErrorKind::kRuntime,
       "a kernel of {} tensors and {} sizes needs {} bytes of arguments, but the device {} takes {}; give the op fewer "
       "tensors at a time",
       schedule.host_numbers.size(), schedule.symbol_count, bytes, device.name(), device.info().max_argument_bytes);
}

}  // namespace piragua::gpu
