#pragma once

#include <memory>
#include <span>
#include <vector>

#include "backends/cpu/schedule.h"

namespace piragua::cpu {

using KernelFunction = void (*)(char* const* buffers, const std::int64_t* symbols, std::int64_t first_task,
                                std::int64_t end_task, char* scratch, char* shared, char* prepared,
                                KernelStatus* status);

/// A launch plan with numbers for its symbols.
struct LaunchSizes {
  std::int64_t tasks = 0, finishing_tasks = 0;
  int parts = 1;
  std::int64_t scratch_bytes = 0, shared_bytes = 0;
  std::int64_t preparing_tasks = 0, prepared_bytes = 0;
  /// With the buffers' contents, this determines what is prepared. It is empty if nothing is.
  Ints prepared_key;

  std::int64_t workspace_bytes() const { return shared_bytes + parts * scratch_bytes; }
};

/// Keeps machine code in memory for as long as it lives.
using HeldCode = std::vector<std::shared_ptr<const void>>;

/// Machine code. Any number of threads may run it.
struct CompiledKernel {
  LaunchPlan plan;
  KernelFunction main = nullptr, finish = nullptr, preparer = nullptr;

  /// Appends the derived symbols to the kernel's own.
  LaunchSizes sizes_for(Ints& symbols, int threads) const;
  void prepare(char* const* buffers, const std::int64_t* symbols, const LaunchSizes& sizes, char* prepared) const;
  /// `workspace` is aligned like a buffer. `prepared` may be null.
  KernelStatus launch(char* const* buffers, const std::int64_t* symbols, const LaunchSizes& sizes, char* workspace,
                      char* prepared = nullptr) const;
};

/// Any other function, through the same caches. `description` must determine what `write` writes.
void* compile_function(const std::string& description, const CodeWriter& write, HeldCode& held);

/// Takes each kernel from memory, or else from disk, and compiles the rest in parallel.
std::vector<const CompiledKernel*> compile_kernels(std::span<const Kernel* const> kernels, HeldCode& held);

}  // namespace piragua::cpu
