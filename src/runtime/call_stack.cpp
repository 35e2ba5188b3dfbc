#include "runtime/call_stack.h"

#include <pthread.h>
#include <sys/mman.h>
#include <ucontext.h>

#include <exception>
#include <utility>

#include "base/error.h"
#include "runtime/headroom.h"

namespace piragua {
namespace {

/// Half of the usual stack, so that the usual thread never borrows.
constexpr std::int64_t kEnoughBytes = 4 << 20;
constexpr std::int64_t kBorrowedBytes = 8 << 20, kGuardBytes = 64 << 10;

struct Stack {
  void* lowest = nullptr;
  std::size_t bytes = 0;
};

Stack& current_stack() {
  thread_local Stack stack = [] {
    Stack own;
    if (pthread_attr_t attributes; pthread_getattr_np(pthread_self(), &attributes) == 0) {
      pthread_attr_getstack(&attributes, &own.lowest, &own.bytes);
      pthread_attr_destroy(&attributes);
    }
    return own;
  }();
  return stack;
}

struct Errand {
  const std::function<void()>& work;
  std::exception_ptr failure;
};

/// `makecontext` passes no pointers.
thread_local Errand* next_errand = nullptr;

void run_errand() {
  Errand& errand = *std::exchange(next_errand, nullptr);
  try {
    errand.work();
  } catch (...) {
    errand.failure = std::current_exception();
  }
}

void run_on(const Stack& stack, Errand& errand) {
  ucontext_t caller, callee;
  getcontext(&callee);
  callee.uc_stack = {.ss_sp = stack.lowest, .ss_size = stack.bytes};
  callee.uc_link = &caller;
  makecontext(&callee, run_errand, 0);
  next_errand = &errand;
  swapcontext(&caller, &callee);
}

}  // namespace

std::int64_t stack_bytes_left() {
  const Stack& stack = current_stack();
  const std::uintptr_t left =
      reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0)) - reinterpret_cast<std::uintptr_t>(stack.lowest);
  // The caller may be on a coroutine's stack.
  return left < stack.bytes ? static_cast<std::int64_t>(left) : INT64_MAX;
}

void with_deep_stack(const std::function<void()>& work) {
  if (stack_bytes_left() >= kEnoughBytes) return work();
  require_headroom(kBorrowedBytes, "the compiler's stack");
  void* memory = mmap(nullptr, kBorrowedBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
  mprotect(memory, kGuardBytes, PROT_NONE);
  Errand errand{work};
  const Stack own = std::exchange(current_stack(), {memory, kBorrowedBytes});
  run_on(current_stack(), errand);
  current_stack() = own;
  munmap(memory, kBorrowedBytes);
  if (errand.failure) std::rethrow_exception(errand.failure);
}

}  // namespace piragua
