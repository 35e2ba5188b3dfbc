#include "exec/host_fallbacks.h"

#include <algorithm>
#include <set>

#include "base/fork_safe_mutex.h"
#include "ops/op_def.h"

namespace piragua {
namespace {

std::set<std::pair<std::string, std::string>>& noted() {
  static auto* const pairs = new std::set<std::pair<std::string, std::string>>;
  return *pairs;
}

}  // namespace

std::vector<std::pair<std::string, std::string>> ops_run_through_host() {
  const std::lock_guard lock(shared_lock(SharedLock::kFunctions));
  return {noted().begin(), noted().end()};
}

void note_run_through_host(const Step& step) {
  const std::lock_guard lock(shared_lock(SharedLock::kFunctions));
  noted().emplace(step.origin->name, step.call.def->name);
}

std::vector<std::string> external_ops() {
  std::vector<std::string> names;
  for (const OpDef* op : all_ops()) {
    if (op->rules.run && !op->has(kStructural | kEffect)) names.emplace_back(op->name);
  }
  std::ranges::sort(names);
  return names;
}

}  // namespace piragua
