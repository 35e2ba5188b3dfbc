#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>

namespace piragua {

struct Step;

/// Hears of each step that the host has taken, on the thread that took it. Times are nanoseconds of the steady clock.
using StepObserver = void (*)(const Step& step, std::int64_t start, std::int64_t end) noexcept;

/// Null unless a profiler is on.
inline std::atomic<StepObserver> step_observer{nullptr};

/// Reports its own lifetime as that of a step. Without an observer it reads no clock.
class StepTimer {
 public:
  explicit StepTimer(const Step& step, bool is_heard = true)
      : step_(step),
        observer_(is_heard ? step_observer.load(std::memory_order_relaxed) : nullptr),
        start_(observer_ ? now() : 0) {}
  StepTimer(const StepTimer&) = delete;
  StepTimer& operator=(const StepTimer&) = delete;
  ~StepTimer() {
    if (observer_) observer_(step_, start_, now());
  }

 private:
  static std::int64_t now() {
    return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
  }

  const Step& step_;
  StepObserver observer_;
  std::int64_t start_;
};

}  // namespace piragua
