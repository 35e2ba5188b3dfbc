#include "distributed/progress.h"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <csignal>
#include <thread>
#include <vector>

#include "base/error.h"

namespace piragua::distributed {
namespace {

using PollClock = std::chrono::steady_clock;
using Microseconds = std::chrono::microseconds;

/// How a thread polls: without a pause for `spin` after the last sign of work, and then with pauses that are a share of
/// the time since.
struct PollPace {
  Microseconds spin;
  int idle_per_pause;
  Microseconds longest_pause;
};
constexpr PollPace kWaiterPace{Microseconds(300), 16, Microseconds(2000)};
/// This one takes its time from the threads that compute.
constexpr PollPace kBackgroundPace{Microseconds(20), 1, Microseconds(2000)};
/// MPI does not say whether it moved anything, but a poll that did takes longer than this.
constexpr Microseconds kIdlePoll(8);
constexpr std::chrono::milliseconds kBetweenInterruptPolls(50);

struct Progress {
  std::mutex mutex;
  std::condition_variable has_work;
  std::vector<Lane*> busy;
  std::atomic<int> waiters{0};
  std::atomic<pid_t> owner{0};
  std::atomic<void (*)()> poll{nullptr};
};

Progress& progress() {
  static auto* const state = new Progress;
  return *state;
}

/// True if it got anywhere.
bool advance_lane(Lane& lane) {
  for (bool has_advanced = false;; has_advanced = true) {
    if (lane.empty()) return has_advanced;
    Transfer& transfer = *lane.front();
    try {
      if (transfer.is_posted) {
        int is_complete = 0;
        const PollClock::time_point before = PollClock::now();
        mpi().test(&transfer.request, &is_complete, mpi().status_ignore);
        if (!is_complete) return has_advanced || (transfer.is_moving && PollClock::now() - before > kIdlePoll);
      }
      transfer.request = 0;
      if ((transfer.is_posted = transfer.post_next())) continue;
    } catch (const std::exception& error) {
      transfer.failure = error.what();
      // After an error MPI may or may not have let go of its memory.
      static auto* const failed = new Lane;
      failed->push_back(lane.front());
    }
    transfer.is_done = true;
    lane.pop_front();
  }
}

bool advance_lanes() {
  bool has_advanced = false;
  for (Lane* lane : progress().busy) has_advanced |= advance_lane(*lane);
  std::erase_if(progress().busy, [](const Lane* lane) { return lane->empty(); });
  return has_advanced;
}

void pause_polling(const PollPace& pace, PollClock::duration idle) {
  if (idle < pace.spin) return std::this_thread::yield();
  std::this_thread::sleep_for(std::min<PollClock::duration>(idle / pace.idle_per_pause, pace.longest_pause));
}

[[noreturn]] void poll_in_background() {
  // Signals are for the threads that can act on them.
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, nullptr);
  Progress& state = progress();
  for (PollClock::time_point last_work = PollClock::now();;
       pause_polling(kBackgroundPace, PollClock::now() - last_work)) {
    std::unique_lock lock(state.mutex);
    if (state.busy.empty()) {
      state.has_work.wait(lock, [&] { return !state.busy.empty(); });
      last_work = PollClock::now();
    }
    if (state.waiters == 0 && advance_lanes()) last_work = PollClock::now();
  }
}

}  // namespace

bool is_forked_child() { return progress().owner != 0 && progress().owner != getpid(); }

std::unique_lock<std::mutex> mpi_lock() {
  if (is_forked_child()) {
    fail(ErrorKind::kRuntime, "a forked process, such as a DataLoader's worker, cannot take part in a collective");
  }
  return std::unique_lock(progress().mutex);
}

void start_progress_thread() {
  progress().owner = getpid();
  std::thread(poll_in_background).detach();
}

void start_transfer(Lane& lane, std::shared_ptr<Transfer> transfer) {
  const auto lock = mpi_lock();
  if (lane.empty()) progress().busy.push_back(&lane);
  lane.push_back(std::move(transfer));
  advance_lanes();
}

void continue_in_background() { progress().has_work.notify_one(); }

bool wait_for_transfer(const Transfer& transfer, double seconds, bool is_interruptible) {
  struct Waiter {
    Waiter() { ++progress().waiters; }
    ~Waiter() { --progress().waiters; }
  };
  const Waiter waiter;
  const PollClock::time_point start = PollClock::now();
  for (PollClock::time_point last_work = start, last_poll = start;;) {
    const bool has_advanced = [] {
      const auto lock = mpi_lock();
      return advance_lanes();
    }();
    if (transfer.is_done) return true;
    const PollClock::time_point now = PollClock::now();
    if (has_advanced) last_work = now;
    if (std::chrono::duration<double>(now - start).count() > seconds) return false;
    if (auto* poll = progress().poll.load(); poll && is_interruptible && now - last_poll > kBetweenInterruptPolls) {
      last_poll = now;
      poll();
    }
    pause_polling(kWaiterPace, now - last_work);
  }
}

std::shared_ptr<Transfer> any_transfer() {
  const auto lock = mpi_lock();
  return progress().busy.empty() ? nullptr : progress().busy[0]->front();
}

void set_wait_poll(void (*poll)()) { progress().poll = poll; }

}  // namespace piragua::distributed
