// Runs a kernel that the emulator compiled. Groups go one after another, and their threads take turns as coroutines.
#include <ucontext.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "emulated_thread.h"
#include "mock.h"

namespace mock {
namespace {

constexpr unsigned kWarp = 32, kMostThreads = 1024;
constexpr std::size_t kStackBytes = std::size_t{128} << 10;

enum class Phase : std::uint8_t { kNew, kRunnable, kAtWarp, kAtGroup, kDone };

struct Group {
  EmulatedKernel kernel;
  void** parameters;
  std::vector<Phase> phases;
  unsigned current = 0;
  ucontext_t scheduler, contexts[kMostThreads];
  unsigned long long offered[kMostThreads];
  char stacks[kMostThreads][kStackBytes];

  void select(unsigned thread) {
    const EmulatedThread::Index size = kernel.current->group_size;
    current = thread;
    kernel.current->thread = {thread % size.x, thread / size.x % size.y, thread / size.x / size.y};
  }
};

Group& group() {
  static auto* const only = new Group;
  return *only;
}

void wait_at(Phase phase) {
  group().phases[group().current] = phase;
  swapcontext(&group().contexts[group().current], &group().scheduler);
}

unsigned long long exchange_in_warp(unsigned long long bits, unsigned lane) {
  group().offered[group().current] = bits;
  wait_at(Phase::kAtWarp);
  bits = group().offered[group().current / kWarp * kWarp + lane];
  wait_at(Phase::kAtWarp);
  return bits;
}

/// Threads that never wait follow each other on one stack.
void run_threads() {
  Group& all = group();
  for (;;) {
    all.kernel.call(all.parameters);
    const bool has_waited = all.phases[all.current] != Phase::kNew;
    all.phases[all.current] = Phase::kDone;
    if (has_waited || all.current + 1 == all.phases.size()) return;
    all.select(all.current + 1);
  }
}

void take_turn(unsigned thread) {
  Group& all = group();
  all.select(thread);
  if (all.phases[thread] == Phase::kNew) {
    ucontext_t& context = all.contexts[thread];
    getcontext(&context);
    // A waiting thread may be on the stack of an earlier one, but never on that of a later one.
    context.uc_stack = {.ss_sp = all.stacks[thread], .ss_size = kStackBytes};
    context.uc_link = &all.scheduler;
    makecontext(&context, run_threads, 0);
  }
  swapcontext(&all.scheduler, &all.contexts[thread]);
}

/// Lets those that wait at `phase` go on, if no other live thread of the range is elsewhere.
bool release(unsigned first, unsigned end, Phase phase) {
  const auto begin = group().phases.begin();
  const auto waiting = std::count(begin + first, begin + end, phase);
  if (waiting == 0 || waiting + std::count(begin + first, begin + end, Phase::kDone) != end - first) return false;
  std::replace(begin + first, begin + end, phase, Phase::kRunnable);
  return true;
}

void run_group(unsigned threads) {
  std::vector<Phase>& phases = group().phases;
  phases.assign(threads, Phase::kNew);
  for (bool goes_on = true; goes_on;) {
    for (unsigned thread = 0; thread < threads; ++thread) {
      if (phases[thread] <= Phase::kRunnable) take_turn(thread);
    }
    goes_on = release(0, threads, Phase::kAtGroup);
    for (unsigned first = 0; first < threads; first += kWarp) {
      goes_on |= release(first, std::min(first + kWarp, threads), Phase::kAtWarp);
    }
  }
  if (std::count(phases.begin(), phases.end(), Phase::kDone) == threads) return;
  std::fputs("A GPU would hang: some threads of a warp shuffle while others wait at a barrier\n", stderr);
  std::abort();
}

}  // namespace

std::function<void()> emulate(const EmulatedKernel& kernel, const Launch& launch) {
  std::vector<std::string> values;
  for (int i = 0; kernel.sizes[i] != 0; ++i) {
    values.emplace_back(static_cast<const char*>(launch.parameters[i]), kernel.sizes[i]);
  }
  return [kernel, values, groups = launch.groups, size = launch.group_size]() mutable {
    std::vector<void*> parameters;
    parameters.reserve(values.size());
    for (std::string& value : values) parameters.push_back(value.data());
    group().kernel = kernel;
    group().parameters = parameters.data();
    EmulatedThread& thread = *kernel.current;
    thread = {.group_size = {size[0], size[1], size[2]},
              .groups = {groups[0], groups[1], groups[2]},
              .wait_for_group = [] { wait_at(Phase::kAtGroup); },
              .exchange = exchange_in_warp};
    // Backwards, since no kernel may count on their order.
    for (std::uint64_t i = std::uint64_t{groups[0]} * groups[1] * groups[2]; i-- > 0;) {
      thread.group = {static_cast<unsigned>(i % groups[0]), static_cast<unsigned>(i / groups[0] % groups[1]),
                      static_cast<unsigned>(i / groups[0] / groups[1])};
      run_group(size[0] * size[1] * size[2]);
    }
  };
}

}  // namespace mock
