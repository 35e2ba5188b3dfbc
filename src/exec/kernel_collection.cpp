#include "exec/kernel_collection.h"

#include <algorithm>
#include <utility>

#include "backends/gpu/source.h"

namespace piragua {
namespace {

thread_local KernelCollection* gathering = nullptr;

}  // namespace

KernelCollection* KernelCollection::current() { return gathering; }

void KernelCollection::gather(const std::function<void()>& show) {
  struct Restore {
    KernelCollection* before;
    ~Restore() { gathering = before; }
  };
  const Restore restore{std::exchange(gathering, this)};
  show();
}

void KernelCollection::add(const HostProgram& program) {
  for_each_step(program.steps, [&](const Step& step) {
    if (step.kind != Step::Kind::kLaunch || !seen_.insert(to_text(step.launch.kernel)).second) return;
    Entry& entry = entries_.emplace_back(Entry{step.launch.kernel});
    for (const int slot : step.launch.buffers) {
      entry.on_host.push_back(program.slots[slot].scalar && std::ranges::count(step.writes, slot) == 0);
    }
  });
}

std::string KernelCollection::cuda_source() const {
  std::vector<gpu::KernelRequest> requests;
  requests.reserve(entries_.size());
  for (const Entry& entry : entries_) requests.push_back({&entry.kernel, entry.on_host});
  return gpu::source_of(requests, {});
}

}  // namespace piragua
