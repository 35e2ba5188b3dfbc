#include "backends/cpu/compiled_kernel.h"

#include <algorithm>
#include <atomic>
#include <map>

#include "backends/cpu/code_cache.h"
#include "backends/cpu/disk_cache.h"
#include "backends/cpu/jit.h"
#include "base/fork_safe_mutex.h"
#include "kernel/jam.h"
#include "kernel/math.h"
#include "runtime/buffer.h"
#include "runtime/counters.h"
#include "runtime/guard_pages.h"
#include "runtime/thread_pool.h"

namespace piragua::cpu {
namespace {

/// The least work that repays handing it to another thread: a few microseconds.
constexpr std::int64_t kWorkPerPart = 96 << 10;

std::int64_t aligned(std::int64_t bytes) {
  if (has_guard_pages()) return bytes;
  return (ceil_div(bytes, std::int64_t{kBufferAlignment}) * std::int64_t{kBufferAlignment}).constant();
}

struct Job {
  Kernel kernel;
  std::unique_ptr<Schedule> schedule;
  std::string object;
};

struct Code {
  /// Unlinks the code when it goes, which needs the kernel cache's lock.
  std::shared_ptr<void> object;
  CompiledKernel kernel;
};

CodeCache<const Code>& code_in_memory() {
  // Each takes a few pages, and two or three of the 65,530 mappings that Linux allows a process.
  constexpr std::size_t kMostIdle = 2048;
  static auto* const cache = new CodeCache<const Code>(kMostIdle);
  return *cache;
}

std::shared_ptr<const Code> keep(const std::string& key, Code code) {
  std::shared_ptr<const Code> kept = code_in_memory().add(key, std::make_shared<const Code>(std::move(code)));
  code_in_memory().remove_surplus();
  return kept;
}

KernelFunction function_named(const std::string& name) { return reinterpret_cast<KernelFunction>(address_of(name)); }

std::string key_for(const std::string& description) {
  const Target& target = host_target();
  return cache_key(target.triple + target.name + target.features + std::to_string(target.cache_bytes) + description);
}

std::string object_for(const std::string& key, const CodeWriter& write) {
  if (std::optional<std::string> cached = read_cached_object(key)) {
    ++counters.kernels_loaded;
    return std::move(*cached);
  }
  std::string object = compile_object(write, key, host_target());
  ++counters.kernels_compiled;
  write_cached_object(key, object);
  return object;
}

void make_object(const std::string& key, Job& job) {
  job.kernel = expand_math(job.kernel);
  if (auto jammed = jam_windows(job.kernel, host_target().vector_registers)) job.kernel = std::move(*jammed);
  job.schedule = schedule_winograd(job.kernel, host_target());
  if (!job.schedule) job.schedule = schedule_matrix(job.kernel, host_target());
  if (!job.schedule) job.schedule = schedule_loops(job.kernel, host_target());
  job.object = object_for(key, [&](IrWriter& ir, const std::string& name) { job.schedule->write(ir, name); });
}

bool requires_preparation(const CompiledKernel& kernel, const LaunchSizes& sizes) {
  return !sizes.prepared_key.empty() && kernel.plan.preparation->is_required;
}

template <class ScratchOf>
KernelStatus run_tasks(const CompiledKernel& kernel, char* const* buffers, const std::int64_t* symbols,
                       const LaunchSizes& sizes, char* shared, char* prepared, const ScratchOf& scratch_of) {
  KernelStatus status;
  if (sizes.parts == 1) {
    kernel.main(buffers, symbols, 0, sizes.tasks, scratch_of(0), shared, prepared, &status);
  } else {
    std::atomic_flag has_fault;
    run_in_parts(sizes.parts, [&](int part, int parts) {
      KernelStatus own;
      kernel.main(buffers, symbols, sizes.tasks * part / parts, sizes.tasks * (part + 1) / parts, scratch_of(part),
                  shared, prepared, &own);
      if (own.fault_plus_one != 0 && !has_fault.test_and_set()) status = own;
    });
  }
  if (sizes.finishing_tasks > 0) {
    kernel.finish(buffers, symbols, 0, sizes.finishing_tasks, scratch_of(0), shared, prepared, &status);
  }
  return status;
}

/// Each piece of the workspace gets a buffer of its own.
KernelStatus launch_with_guard_pages(const CompiledKernel& kernel, char* const* buffers, const std::int64_t* symbols,
                                     const LaunchSizes& sizes, char* prepared) {
  const std::int64_t operand_bytes = requires_preparation(kernel, sizes) ? sizes.prepared_bytes : 0;
  const Buffer shared(sizes.shared_bytes - operand_bytes), operand(prepared ? 0 : operand_bytes);
  if (!prepared && operand_bytes > 0) {
    prepared = operand.data();
    kernel.prepare(buffers, symbols, sizes, prepared);
  }
  std::vector<Buffer> scratch(sizes.parts);
  for (Buffer& own : scratch) own = Buffer(sizes.scratch_bytes);
  return run_tasks(kernel, buffers, symbols, sizes, shared.data(), prepared,
                   [&](int part) { return scratch[part].data(); });
}

}  // namespace

LaunchSizes CompiledKernel::sizes_for(Ints& symbols, int threads) const {
  if (plan.derived) plan.derived->append_to(symbols, threads);
  LaunchSizes sizes{plan.tasks.evaluate(symbols), plan.finishing_tasks ? plan.finishing_tasks->evaluate(symbols) : 0};
  sizes.parts = static_cast<int>(std::max<std::int64_t>(
      1, std::min<std::int64_t>({threads, sizes.tasks, plan.work.evaluate(symbols) / kWorkPerPart})));
  sizes.scratch_bytes = aligned(plan.scratch_bytes.evaluate(symbols));
  sizes.shared_bytes = aligned(plan.shared_bytes.evaluate(symbols));
  if (!plan.preparation) return sizes;
  sizes.preparing_tasks = plan.preparation->tasks.evaluate(symbols);
  sizes.prepared_bytes = aligned(plan.preparation->bytes.evaluate(symbols));
  if (sizes.prepared_bytes == 0 || sizes.tasks == 0) return sizes;
  if (plan.preparation->is_required) sizes.shared_bytes += sizes.prepared_bytes;
  sizes.prepared_key.push_back(static_cast<std::int64_t>(std::hash<std::string>()(plan.preparation->form)));
  for (const Size& size : plan.preparation->sizes) sizes.prepared_key.push_back(size.evaluate(symbols));
  return sizes;
}

void CompiledKernel::prepare(char* const* buffers, const std::int64_t* symbols, const LaunchSizes& sizes,
                             char* prepared) const {
  const std::int64_t tasks = sizes.preparing_tasks;
  run_in_parts(static_cast<int>(std::min({tasks, sizes.prepared_bytes / kWorkPerPart, std::int64_t{thread_count()}})),
               [&](int part, int parts) {
                 preparer(buffers, symbols, tasks * part / parts, tasks * (part + 1) / parts, nullptr, nullptr,
                          prepared, nullptr);
               });
}

KernelStatus CompiledKernel::launch(char* const* buffers, const std::int64_t* symbols, const LaunchSizes& sizes,
                                    char* workspace, char* prepared) const {
  if (sizes.tasks == 0) return {};
  if (has_guard_pages()) return launch_with_guard_pages(*this, buffers, symbols, sizes, prepared);
  char* scratch = workspace + sizes.shared_bytes;
  if (!prepared && requires_preparation(*this, sizes)) {
    prepared = scratch - sizes.prepared_bytes;
    prepare(buffers, symbols, sizes, prepared);
  }
  return run_tasks(*this, buffers, symbols, sizes, workspace, prepared,
                   [&](int part) { return scratch + part * sizes.scratch_bytes; });
}

void* compile_function(const std::string& description, const CodeWriter& write, HeldCode& held) {
  const std::lock_guard lock(shared_lock(SharedLock::kKernelCache));
  const std::string key = key_for(description);
  std::shared_ptr<const Code> code = code_in_memory().find(key);
  if (!code) {
    Code loaded{load_object(object_for(key, write))};
    loaded.kernel.main = function_named(key);
    code = keep(key, std::move(loaded));
  }
  held.push_back(code);
  return reinterpret_cast<void*>(code->kernel.main);
}

std::vector<const CompiledKernel*> compile_kernels(std::span<const Kernel* const> kernels, HeldCode& held) {
  const std::lock_guard lock(shared_lock(SharedLock::kKernelCache));
  std::vector<std::string> keys;
  std::map<std::string, Job> jobs;
  for (const Kernel* kernel : kernels) {
    keys.push_back(key_for(to_text(*kernel)));
    if (auto code = code_in_memory().find(keys.back())) {
      held.push_back(std::move(code));
    } else {
      jobs.try_emplace(keys.back(), Job{*kernel});
    }
  }

  std::vector<std::pair<const std::string, Job>*> queue;
  for (auto& entry : jobs) queue.push_back(&entry);
  run_each_in_parallel(queue.size(), [&](std::size_t i) { make_object(queue[i]->first, queue[i]->second); });
  for (const auto& [key, job] : jobs) {
    Code code{load_object(job.object), {job.schedule->plan(), function_named(key)}};
    if (code.kernel.plan.finishing_tasks) code.kernel.finish = function_named(key + kFinishSuffix);
    if (code.kernel.plan.preparation) code.kernel.preparer = function_named(key + kPrepareSuffix);
    held.push_back(keep(key, std::move(code)));
  }

  std::vector<const CompiledKernel*> compiled;
  compiled.reserve(keys.size());
  for (const std::string& key : keys) compiled.push_back(&code_in_memory().find(key)->kernel);
  return compiled;
}

}  // namespace piragua::cpu
