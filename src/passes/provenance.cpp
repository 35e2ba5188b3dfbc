#include "passes/provenance.h"

#include <algorithm>
#include <unordered_set>

#include "passes/tracing.h"

namespace piragua {
namespace {

thread_local Provenance* recorded = nullptr;

int op_number(Location location) { return location.file() == Provenance::kOpFile ? location.line() : -1; }

}  // namespace

Provenance::Recording::Recording(Provenance& notes) { recorded = &notes; }

Provenance::Recording::~Recording() { recorded = nullptr; }

void note_program(const Program& program, const Values& fetches) {
  if (!recorded) return;
  recorded->fetches = fetches;
  int number = 0;
  for (Operation* op : all_operations(program.block())) op->location = {Provenance::kOpFile, number++};
}

void note_root(Step& step, Value root, const StoredValues& stored, int known) {
  if (!recorded) return;
  if (step.location.file() != Provenance::kKernelFile) {
    const std::string text = to_text(step.launch.kernel);
    recorded->kernels.push_back({text.substr(0, text.find('\n')), op_number(step.location)});
    step.location = {Provenance::kKernelFile, static_cast<int>(recorded->kernels.size()) - 1};
  }
  std::vector<int>& ops = recorded->kernels[step.location.line()].ops;
  std::unordered_set<const Operation*> seen;
  for (Values pending{root}; !pending.empty();) {
    const Operation* op = pending.back().definer();
    pending.pop_back();
    if (!op || !seen.insert(op).second) continue;
    // Equal constants are merged, so the op that one came from may be any of their users.
    const int number = op->has(kSource) && op != root.definer() ? -1 : op_number(op->location);
    if (number >= 0 && std::ranges::find(ops, number) == ops.end()) ops.push_back(number);
    for (const Value operand : op->operands()) {
      if (!stored.find(operand, known)) pending.push_back(operand);
    }
  }
  std::ranges::sort(ops);
}

}  // namespace piragua
