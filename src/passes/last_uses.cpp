#include <algorithm>
#include <set>

#include "passes/lower.h"

namespace piragua {
namespace {

using SlotSet = std::set<int>;

class Liveness {
 public:
  explicit Liveness(const std::vector<Slot>& slots) : slots_(slots) {}

  /// Gives the containers that are needed before the steps, from those that are needed after them.
  SlotSet mark(std::vector<Step>& steps, SlotSet live) const {
    for (auto step = steps.rbegin(); step != steps.rend(); ++step) {
      if (step->kind == Step::Kind::kLoop) {
        live = mark_loop(*step, std::move(live));
      } else if (step->kind == Step::Kind::kBranch) {
        SlotSet first = mark(step->regions[0], live);
        live = mark(step->regions[1], std::move(live));
        live.merge(first);
      } else {
        mark_plain(*step, live);
      }
    }
    return live;
  }

 private:
  void mark_plain(Step& step, SlotSet& live) const {
    step.last_uses.clear();
    for (const int slot : step.writes) live.erase(slot);
    for (const int slot : step.reads) {
      // Of two reads by one step, neither may take the container away.
      const bool is_read_once = std::count(step.reads.begin(), step.reads.end(), slot) == 1;
      if (slots_[slot].is_container && live.insert(slot).second && is_read_once) step.last_uses.push_back(slot);
    }
  }

  SlotSet mark_loop(Step& loop, SlotSet live) const {
    for (std::size_t count = SIZE_MAX; count != live.size();) {
      count = live.size();
      live.merge(mark(loop.regions[0], live));
    }
    return live;
  }

  const std::vector<Slot>& slots_;
};

}  // namespace

void mark_last_uses(HostProgram& program) {
  SlotSet results;
  for (const HostProgram::Result& result : program.results) results.insert(result.place.slot);
  Liveness(program.slots).mark(program.steps, results);
}

}  // namespace piragua
