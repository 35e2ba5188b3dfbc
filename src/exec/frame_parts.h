#pragma once

// What a call on the host and a call on a device do in the same way.
#include <algorithm>
#include <bit>
#include <chrono>

#include "exec/executable.h"
#include "ops/symbols.h"
#include "runtime/guard_pages.h"

namespace piragua {

/// Memory whose size may depend on data. It grows by doubling, so a value that grows on every trip is seldom moved.
struct GrowingBuffer {
  Buffer buffer;
  std::int64_t capacity = -1;

  char* with_room_for(std::int64_t bytes, Device* device = nullptr) {
    const bool is_exact = !device && has_guard_pages();
    if (is_exact ? bytes != capacity : bytes > capacity) {
      const std::int64_t wanted = is_exact ? bytes : std::max(bytes, 2 * capacity);
      buffer = Buffer(wanted, device);
      capacity = wanted;
    }
    return buffer.data();
  }
};

/// Spaces out a call's polls for Ctrl-C.
class InterruptSchedule {
 public:
  using Clock = std::chrono::steady_clock;

  /// Never the first time, since most loops end before it is worth asking.
  bool is_due(Clock::time_point now) {
    constexpr auto kInterval = std::chrono::milliseconds(50);
    return now >= next_ && std::exchange(next_, now + kInterval) != Clock::time_point();
  }

 private:
  Clock::time_point next_;
};

/// What a loop has pushed so far.
inline std::int64_t saved_bytes(const Step& loop, const std::vector<Slot>& slots,
                                const std::vector<Container>& containers) {
  std::int64_t saved = 0;
  for (const int slot : loop.writes) {
    if (slots[slot].is_container) saved += containers[slot].stack_bytes();
  }
  return saved;
}

/// How many trips fit in `budget` at the rate so far. Stops the run if `saved` is past it already.
inline std::int64_t trips_within_budget(const Step& loop, std::int64_t budget, std::int64_t saved, std::int64_t trips) {
  const std::int64_t fitting = budget / (saved / trips + 1);
  if (saved <= budget) return fitting;
  // Rounded, so that few variants are compiled.
  throw Misprediction{loop.site, static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(fitting) | 1U))};
}

inline bool is_last_use(const Step& step, int slot) {
  return std::ranges::find(step.last_uses, slot) != step.last_uses.end();
}

/// After a call, frees the containers that it was the last to read, unless it has left its result there.
inline void drop_last_uses(const Step& step, std::vector<Container>& containers) {
  for (const int slot : step.last_uses) {
    if (step.writes.empty() || slot != step.writes[0]) containers[slot] = {};
  }
}

}  // namespace piragua
