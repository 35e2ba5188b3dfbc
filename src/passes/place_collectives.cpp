#include <unordered_map>

#include "ir/clone.h"
#include "ir/rewrite.h"
#include "ops/builder.h"
#include "ops/collective.h"
#include "passes/inlining.h"
#include "passes/passes.h"

namespace piragua {
namespace {

/// Casts, reshapes and sums with earlier gradients go up with a bucket's start, if they are no deeper than this.
constexpr int kDeepestCarried = 4;

/// Whether it may throw a Misprediction.
bool holds_guess(const Operation& op) {
  if (op.has(kGuesses) || (op.has(kLoop) && Call(op).has("saves"))) return true;
  return std::ranges::any_of(op.regions(), [](const Region& region) {
    return std::ranges::any_of(region->operations(), [](const Operation* inner) { return holds_guess(*inner); });
  });
}

/// Places count the operations of the block as it was. What is moved stands just after the operation at its place.
class BucketMover {
 public:
  explicit BucketMover(Block& block) : block_(block), operations_(block.operations()) {
    for (int place = 0; place < std::ssize(operations_); ++place) places_[operations_[place]] = place;
  }

  /// None goes above `floor`.
  void run(int floor) {
    std::vector<Operation*> moved;
    for (int place = floor + 1; place < std::ssize(operations_); ++place) {
      Operation& op = *operations_[place];
      if (!op.has(kStartsBucket)) {
        // A start passes other collectives, which have another channel, but no check, and no wait for a bucket.
        const bool is_check = op.has(kStructural) && must_run(op);
        if (is_check || (is_collective(op.info()) && op.operands().empty())) floor = place;
        continue;
      }
      for (const Value part : op.operands()) floor = std::max(floor, ready_at(part, kDeepestCarried));
      ValueMap twins;
      for (const Value part : op.operands()) carry(part, floor, twins);
      Operation& start = clone_operation(op, block_, twins, operations_[floor + 1]);
      start.set_attribute("is_early", Scalar(has_backward_work(floor + 1, place)));
      moved.push_back(&op);
    }
    for (Operation* op : moved) block_.erase(*op);
    erase_dead_operations(block_);
  }

 private:
  static bool can_carry(const Operation& op) {
    return rules_of(op).element && !rules_of(op).reduced && !rules_of(op).destination && !can_fault(op);
  }

  int place_of(Value value) const { return value.definer() ? places_.at(value.definer()) : -1; }

  int ready_at(Value value, int depth) const {
    if (depth == 0 || !value.definer() || !can_carry(*value.definer())) return place_of(value);
    int place = -1;
    for (const Value operand : value.definer()->operands()) place = std::max(place, ready_at(operand, depth - 1));
    return place;
  }

  void carry(Value value, int place, ValueMap& twins) {
    if (place_of(value) <= place || twins.contains(value)) return;
    for (const Value operand : value.definer()->operands()) carry(operand, place, twins);
    clone_operation(*value.definer(), block_, twins, operations_[place + 1]);
  }

  bool has_backward_work(int first, int end) const {
    return std::any_of(operations_.begin() + first, operations_.begin() + end, [](const Operation* op) {
      return op->role == Role::kBackward && (rules_of(*op).reduced || !op->regions().empty());
    });
  }

  Block& block_;
  std::vector<Operation*> operations_;
  std::unordered_map<const Operation*, int> places_;
};

}  // namespace

void place_collectives(Program& program, Symbols& symbols) {
  Block& block = program.block();
  if (!holds_collective(block)) return;
  const std::vector<Operation*> operations = block.operations();
  int last_guess = static_cast<int>(operations.size()) - 1;
  while (last_guess >= 0 && !holds_guess(*operations[last_guess])) --last_guess;
  const bool needs_journal = std::any_of(operations.begin(), operations.begin() + last_guess + 1,
                                         [](const Operation* op) { return holds_collective(*op); });
  if (needs_journal) {
    for (const bool keeps : {true, false}) {
      const Builder builder(block, symbols, Builder::Inlining::kAll, operations[keeps ? 0 : last_guess + 1]);
      emit_all("prim.keep_journal", {keeps});
    }
  }
  BucketMover(block).run(needs_journal ? last_guess + 2 : last_guess);
}

}  // namespace piragua
