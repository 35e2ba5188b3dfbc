#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "ops/op_def.h"
#include "passes/lower.h"

namespace piragua {
namespace {

void for_each_step(std::vector<Step>& steps, const std::function<void(Step&)>& visit) {
  for (Step& step : steps) {
    visit(step);
    for_each_step(step.body, visit);
  }
}

class CopyRemover {
 public:
  explicit CopyRemover(HostProgram& program) : program_(program), merged_into_(program.slots.size()) {
    std::iota(merged_into_.begin(), merged_into_.end(), 0);
    for_each_step(program.steps, [&](Step& step) {
      has_late_sizes_ |= step.kind == Step::Kind::kCall && step.call.def->has(kBindsSizes);
    });
  }

  void run() {
    merge_in(program_.steps);
    for_each_step(program_.steps, [&](Step& step) {
      for (std::vector<int>* slots : {&step.reads, &step.writes, &step.launch.buffers}) {
        for (int& slot : *slots) slot = final(slot);
      }
    });
    erase_idle_copies(program_.steps);
  }

 private:
  /// When the steps of one block, with the loops in them, touch a slot.
  struct Accesses {
    int first_write = INT32_MAX, last_read = -1;
  };

  int final(int slot) {
    while (merged_into_[slot] != slot) slot = merged_into_[slot] = merged_into_[merged_into_[slot]];
    return slot;
  }

  bool is_temporary(int slot) const { return program_.slots[slot].kind == Slot::Kind::kTemporary; }

  /// Whether a step that reads `old_slot` and is the first to write `new_slot` would work if they were one.
  bool can_share(const Step& step, int old_slot, int new_slot) {
    if (step.kind != Step::Kind::kLaunch) return step.kind == Step::Kind::kCopy;
    const Kernel& kernel = step.launch.kernel;
    const bool has_stages = KernelAnalysis(kernel).stage_count() > 1;
    return std::all_of(kernel.nodes.begin(), kernel.nodes.end(), [&](const Node& node) {
      if (node.op != ScalarOp::kLoad || final(step.launch.buffers[node.slot]) != old_slot) return true;
      return std::any_of(kernel.stores.begin(), kernel.stores.end(), [&](const Store& store) {
        return final(step.launch.buffers[store.buffer]) == new_slot && store.address == node.index &&
               !(store.is_inner && has_stages);
      });
    });
  }

  void merge_in(std::vector<Step>& steps) {
    std::unordered_map<int, Accesses> accesses;
    int last_fallible = -1;
    for (int i = 0; i < static_cast<int>(steps.size()); ++i) {
      const auto note = [&](Step& step) {
        for (const int slot : step.reads) accesses[slot].last_read = i;
        for (const int slot : step.writes) accesses[slot].first_write = std::min(accesses[slot].first_write, i);
      };
      note(steps[i]);
      for_each_step(steps[i].body, note);
      if (steps[i].kind >= Step::Kind::kCall || !steps[i].launch.faults.empty() || has_late_sizes_) last_fallible = i;
    }

    for (int i = 0; i < static_cast<int>(steps.size()); ++i) {
      if (steps[i].kind != Step::Kind::kCopy || program_.slots[steps[i].reads[0]].is_stack) continue;
      const int from = final(steps[i].reads[0]), to = final(steps[i].writes[0]);
      const Accesses source = accesses[from], target = accesses[to];
      if (!is_temporary(from) || source.first_write >= i) continue;
      if (steps[i].is_write_back) {
        // The old contents must be dead once the new ones are begun, and an input must survive a failed call.
        if (target.last_read > source.first_write || (!is_temporary(to) && last_fallible >= source.first_write)) {
          continue;
        }
        if (target.last_read == source.first_write && !can_share(steps[source.first_write], to, from)) continue;
      } else if (source.last_read > i) {
        continue;
      }
      merged_into_[from] = to;
      accesses[to] = {source.first_write, std::max(source.last_read, target.last_read)};
    }
    for (Step& step : steps) merge_in(step.body);
  }

  static void erase_idle_copies(std::vector<Step>& steps) {
    std::erase_if(steps, [](const Step& step) { return step.kind == Step::Kind::kCopy && step.reads == step.writes; });
    for (Step& step : steps) erase_idle_copies(step.body);
  }

  HostProgram& program_;
  std::vector<int> merged_into_;
  bool has_late_sizes_ = false;
};

/// Returns the slots that the steps touch.
std::vector<int> find_lifetimes(const std::vector<Step>& steps, std::vector<Slot>& slots, int& clock) {
  std::vector<int> touched;
  for (const Step& step : steps) {
    const int start = clock++;
    const std::size_t first = touched.size();
    for (const std::vector<int>* list : {&step.reads, &step.writes}) {
      touched.insert(touched.end(), list->begin(), list->end());
    }
    for (std::size_t i = first; i < touched.size(); ++i) {
      if (slots[touched[i]].first_step < 0) slots[touched[i]].first_step = start;
    }
    // What a loop's body uses from outside must last for every trip.
    for (const int slot : find_lifetimes(step.body, slots, clock)) {
      if (slots[slot].first_step <= start) touched.push_back(slot);
    }
    for (std::size_t i = first; i < touched.size(); ++i) slots[touched[i]].last_step = clock - 1;
  }
  return touched;
}

}  // namespace

void plan_memory(HostProgram& program) {
  CopyRemover(program).run();
  int clock = 0;
  find_lifetimes(program.steps, program.slots, clock);
}

}  // namespace piragua
