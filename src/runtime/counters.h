#pragma once

#include <atomic>
#include <cstdint>

namespace piragua {

/// Totals for this process. Tests assert on these instead of on clocks.
struct Counters {
  std::atomic<std::int64_t> programs_compiled{0};
  std::atomic<std::int64_t> kernels_compiled{0};
  /// Read from the cache on disk.
  std::atomic<std::int64_t> kernels_loaded{0};
  /// By the host: a native loop calls small kernels itself.
  std::atomic<std::int64_t> kernels_launched{0};
  /// Operands that were packed once, for the launches of a whole loop or of all later calls.
  std::atomic<std::int64_t> operands_prepared{0};
  /// External ops whose operands were copied from a device to the host, or whose results were copied back.
  std::atomic<std::int64_t> calls_through_host{0};
  /// Buffers that the allocator could not serve from its cache.
  std::atomic<std::int64_t> system_allocations{0};
  std::atomic<std::int64_t> bytes_in_use{0};
  /// The most that were in use since this was last reset.
  std::atomic<std::int64_t> peak_bytes{0};
};

inline constinit Counters counters;

}  // namespace piragua
