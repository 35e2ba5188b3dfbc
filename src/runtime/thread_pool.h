#pragma once

#include <cstdint>
#include <functional>

namespace piragua {

/// The threads that a parallel job uses, the caller's among them. It starts as the fewest of the CPUs that the process
/// may run on, its cgroup's quota and `OMP_NUM_THREADS`.
int thread_count();
void set_thread_count(int count);

using PartFunction = void (*)(void* context, int part, int parts);

/// Calls `function` for each of at most `most_parts` parts, and returns when all are done. Part p goes to the same
/// thread every time, so it finds its data in that core's cache. While another caller has the pool, there is one part.
/// If parts throw, one of the exceptions reaches the caller when all are done.
void run_in_parts(int most_parts, PartFunction function, void* context);

template <class Function>
void run_in_parts(int most_parts, Function function) {
  run_in_parts(
      most_parts, [](void* context, int part, int parts) { (*static_cast<Function*>(context))(part, parts); },
      &function);
}

/// For long jobs of uneven length: each thread takes the next index that is free. All are done, and then the exception
/// of the lowest that threw reaches the caller.
void run_each_in_parallel(std::size_t count, const std::function<void(std::size_t)>& job);

}  // namespace piragua
