#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "ops/op_def.h"
#include "passes/lower.h"

namespace piragua {
namespace {

void rename_slots(std::vector<Step>& steps, const std::function<int(int)>& rename) {
  for (Step& step : steps) {
    for (std::vector<int>* slots : {&step.reads, &step.writes, &step.launch.buffers}) {
      for (int& slot : *slots) slot = rename(slot);
    }
    for (std::vector<Step>& region : step.regions) rename_slots(region, rename);
  }
  std::erase_if(steps, [](const Step& step) { return step.kind == Step::Kind::kCopy && step.reads == step.writes; });
}

class CopyRemover {
 public:
  explicit CopyRemover(HostProgram& program) : program_(program), merged_into_(program.slots.size()) {
    std::iota(merged_into_.begin(), merged_into_.end(), 0);
    for_each_step(program.steps, [&](const Step& step) {
      if (step.kind != Step::Kind::kCall || !step.call.def->has(kBindsSizes)) return;
      for (const Size& symbol : step.call.sizes("symbols"))
        first_late_symbol_ = std::min(first_late_symbol_, symbol.as_atom()->id);
    });
  }

  void run() {
    merge_in(program_.steps);
    rename_slots(program_.steps, [&](int slot) { return final(slot); });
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

  /// Memory of a size that depends on data is allocated by the step that first needs it.
  bool can_fail(const Step& step) const {
    bool is_late = false;
    const auto note = [&](const Atom& atom) { is_late |= atom.id >= first_late_symbol_; };
    for (const int slot : step.writes) program_.slots[slot].bytes.for_each_variable(note);
    for (const Size& symbol : step.launch.symbols) symbol.for_each_variable(note);
    return is_late || step.kind >= Step::Kind::kCall || !step.launch.faults.empty();
  }

  /// Whether a step that reads `old_slot` and is the first to write `new_slot` would work if they were one.
  bool can_share(const Step& step, int old_slot, int new_slot) {
    if (step.kind == Step::Kind::kCall && program_.slots[old_slot].is_container) {
      const auto is_old = [&](int slot) { return final(slot) == old_slot; };
      return is_old(step.reads[0]) && final(step.writes[0]) == new_slot &&
             std::none_of(step.reads.begin() + 1, step.reads.end(), is_old);
    }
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
      const auto note = [&](const Step& step) {
        for (const int slot : step.reads) accesses[final(slot)].last_read = i;
        for (const int slot : step.writes) {
          int& first = accesses[final(slot)].first_write;
          first = std::min(first, i);
        }
      };
      note(steps[i]);
      for (const std::vector<Step>& region : steps[i].regions) for_each_step(region, note);
      if (can_fail(steps[i])) last_fallible = i;
    }

    for (int i = 0; i < static_cast<int>(steps.size()); ++i) {
      if (steps[i].kind != Step::Kind::kCopy) continue;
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
    for (Step& step : steps) {
      for (std::vector<Step>& region : step.regions) merge_in(region);
    }
  }

  HostProgram& program_;
  std::vector<int> merged_into_;
  int first_late_symbol_ = INT32_MAX;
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
    for (const std::vector<Step>& region : step.regions) {
      for (const int slot : find_lifetimes(region, slots, clock)) {
        if (slots[slot].first_step <= start) touched.push_back(slot);
      }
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
  mark_last_uses(program);
}

}  // namespace piragua
