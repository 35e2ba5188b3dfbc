#include "passes/provenance.h"

#include <algorithm>
#include <iterator>
#include <set>
#include <unordered_set>

#include "ops/op_def.h"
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
  Provenance::Kernel& kernel = recorded->kernels[step.location.line()];
  const bool has_looped_reduction = step.launch.kernel.rank() > step.launch.kernel.outer_rank;
  std::set<int> computed(kernel.ops.begin(), kernel.ops.end()), viewed, loaded;
  std::unordered_set<const Operation*> seen;
  for (Values pending{root}; !pending.empty();) {
    const Operation* op = pending.back().definer();
    pending.pop_back();
    // Equal constants are merged, so the op that one came from may be any of their users.
    if (!op || !seen.insert(op).second || (op->has(kSource) && op != root.definer())) continue;
    (op->has(kIndexMap) && op != root.definer() ? viewed : computed).insert(op_number(op->location));
    // An unrolled reduction, such as a small convolution, costs more than the ops after it.
    if (rules_of(*op).reduced && !has_looped_reduction) kernel.main_op = op_number(op->location);
    for (const Value operand : op->operands()) {
      if (!stored.find(operand, known)) {
        pending.push_back(operand);
      } else if (operand.definer()) {
        loaded.insert(op_number(operand.definer()->location));
      }
    }
  }
  // An op that only ends in a view of what another kernel stored belongs to that kernel.
  std::ranges::set_difference(viewed, loaded, std::inserter(computed, computed.end()));
  computed.erase(-1);
  kernel.ops.assign(computed.begin(), computed.end());
}

}  // namespace piragua
