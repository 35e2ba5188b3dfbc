#include "runtime/thread_pool.h"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <csignal>
#include <deque>
#include <exception>
#include <thread>
#include <utility>
#include <vector>

#include "runtime/float_mode.h"

namespace piragua {
namespace {

/// Workers spin this long between jobs before they sleep: a step's kernels come microseconds apart.
constexpr auto kSpinTime = std::chrono::milliseconds(2);
constexpr int kSpinsPerYield = 64;

void pause_briefly(int spins) {
  // Without the yield, two threads on one core would wait out each other's time slices.
  if (spins % kSpinsPerYield == 0) sched_yield();
#if defined(__x86_64__)
  __builtin_ia32_pause();
#endif
}

class Pool {
 public:
  bool try_run(int parts, PartFunction function, void* context) {
    if (is_busy_.exchange(true, std::memory_order_acquire)) return false;
    parts_ = std::min(parts, 1 + start_workers(parts - 1));
    function_ = function;
    context_ = context;
    float_mode_ = float_mode();
    for (int part = 1; part < parts_; ++part) {
      Worker& worker = workers_[part - 1];
      worker.state.store(kOffered);
      if (worker.is_asleep.load()) worker.state.notify_one();
    }
    run_part(0);
    for (int part = 1; part < parts_; ++part) {
      // A worker that is asleep or has no core must not hold the job up.
      run_if_offered(workers_[part - 1], part);
    }
    for (int part = 1; part < parts_; ++part) {
      for (int spins = 1; workers_[part - 1].state.load(std::memory_order_acquire) != kIdle; ++spins) {
        pause_briefly(spins);
      }
    }
    const std::exception_ptr failure = failure_ ? std::exchange(failure_, nullptr) : nullptr;
    if (failure) has_failed_ = false;
    is_busy_.store(false, std::memory_order_release);
    if (failure) std::rethrow_exception(failure);
    return true;
  }

 private:
  enum State : std::uint8_t { kIdle, kOffered, kRunning };
  struct alignas(64) Worker {
    std::atomic<int> state{kIdle};
    std::atomic<bool> is_asleep{false};
  };

  /// Any part that allocates may throw. The others still use the caller's frame, so the first failure waits for them.
  void run_part(int part) {
    try {
      function_(context_, part, parts_);
    } catch (...) {
      if (!has_failed_.exchange(true)) failure_ = std::current_exception();
    }
  }

  void run_if_offered(Worker& worker, int part) {
    int expected = kOffered;
    if (!worker.state.compare_exchange_strong(expected, kRunning, std::memory_order_acquire)) return;
    // Results must not depend on which thread takes a part.
    set_float_mode(float_mode_);
    run_part(part);
    worker.state.store(kIdle, std::memory_order_release);
  }

  [[noreturn]] void serve(Worker& worker, int part) {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, nullptr);
    for (;;) {
      auto deadline = std::chrono::steady_clock::now() + kSpinTime;
      for (int spins = 1; worker.state.load(std::memory_order_relaxed) != kOffered; ++spins) {
        pause_briefly(spins);
        if (spins % kSpinsPerYield != 0 || std::chrono::steady_clock::now() < deadline) continue;
        worker.is_asleep.store(true);
        worker.state.wait(kIdle);
        worker.is_asleep.store(false);
        deadline = std::chrono::steady_clock::now() + kSpinTime;
      }
      run_if_offered(worker, part);
    }
  }

  /// Returns how many there are, which is fewer than wanted if the system refuses a thread.
  int start_workers(int wanted) {
    while (static_cast<int>(workers_.size()) < wanted) {
      const std::size_t started = workers_.size();
      try {
        Worker& worker = workers_.emplace_back();
        std::thread([this, &worker, part = static_cast<int>(workers_.size())] { serve(worker, part); }).detach();
      } catch (const std::exception&) {
        if (workers_.size() > started) workers_.pop_back();
        break;
      }
    }
    return static_cast<int>(workers_.size());
  }

  std::atomic<bool> is_busy_{false};
  std::deque<Worker> workers_;
  PartFunction function_ = nullptr;
  void* context_ = nullptr;
  int parts_ = 0;
  std::uint64_t float_mode_ = 0;
  std::atomic<bool> has_failed_{false};
  std::exception_ptr failure_;
};

/// Never destroyed, since workers outlive `main`. A forked child has no workers, so it starts a pool of its own.
Pool*& pool() {
  static Pool* instance = [] {
    pthread_atfork(nullptr, nullptr, [] { pool() = new Pool; });
    return new Pool;
  }();
  return instance;
}

}  // namespace

void run_in_parts(int most_parts, PartFunction function, void* context) {
  const int parts = std::min(most_parts, thread_count());
  if (parts <= 1 || !pool()->try_run(parts, function, context)) function(context, 0, 1);
}

void run_each_in_parallel(std::size_t count, const std::function<void(std::size_t)>& job) {
  std::vector<std::exception_ptr> failures(count);
  std::atomic<std::size_t> next = 0;
  run_in_parts(static_cast<int>(count), [&](int, int) {
    for (std::size_t i = next++; i < count; i = next++) {
      try {
        job(i);
      } catch (...) {
        failures[i] = std::current_exception();
      }
    }
  });
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
}

}  // namespace piragua
