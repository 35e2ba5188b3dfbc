#include "exec/graph_cache.h"

#include <algorithm>

#include "base/error.h"
#include "runtime/device.h"

namespace piragua {
namespace {

thread_local bool is_recording_graph = false;

std::shared_ptr<PiraguaGraph> record_graph(Device& device, const std::function<void()>& work) {
  const std::unique_ptr<bool, void (*)(bool*)> reset(&is_recording_graph, [](bool* flag) { *flag = false; });
  is_recording_graph = true;
  return device.capture(work);
}

}  // namespace

bool GraphCache::is_recording() { return is_recording_graph; }

void GraphCache::run(Device& device, const std::vector<char*>& addresses, const std::function<void()>& work) {
  constexpr std::size_t kMostEntries = 8;
  const std::lock_guard lock(mutex_);
  if (is_refused_) return work();
  const auto found = std::ranges::find(entries_, addresses, &Entry::addresses);
  if (found == entries_.end()) {
    if (entries_.size() == kMostEntries) entries_.pop_back();
    entries_.push_front({addresses});
    return work();
  }
  entries_.splice(entries_.begin(), entries_, found);
  try {
    if (!found->graph) found->graph = record_graph(device, work);
  } catch (const Error&) {
    // Nothing has run. A graph keeps all its scratch memory at once, so the work may well succeed without one.
    is_refused_ = true;
    entries_.clear();
    return work();
  }
  device.replay(found->graph.get());
}

}  // namespace piragua
