#include <algorithm>
#include <unordered_set>

#include "ir/clone.h"
#include "ir/rewrite.h"
#include "passes/passes.h"

namespace piragua {
namespace {

/// Starts from what must run, so that values which only feed each other round a loop are found to be dead.
class Pruner {
 public:
  Program run(const Program& program) {
    for (const Value result : program.block().yielded()) pending_.push_back(result);
    need_block(program.block());
    while (!pending_.empty()) {
      const Value value = pending_.back();
      pending_.pop_back();
      if (live_.insert(value).second) follow(value);
    }
    Program pruned;
    const Values arguments = program.block().arguments();
    copy_block(program.block(), pruned.block(), std::vector<bool>(arguments.size(), true),
               std::vector<bool>(program.block().yielded().size(), true));
    return pruned;
  }

 private:
  void need_block(const Block& block) {
    for (const Operation* op : block.operations()) {
      if (!op->has(kTerminator) && must_run(*op)) need(*op);
    }
  }

  void need(const Operation& op) {
    if (!needed_.insert(&op).second) return;
    if (op.regions().empty()) {
      pending_.insert(pending_.end(), op.operands().begin(), op.operands().end());
      return;
    }
    pending_.push_back(op.operand(0));
    for (const Region& region : op.regions()) {
      owners_[region.get()] = &op;
      need_block(*region);
      if (op.has(kLoop)) pending_.push_back(region->yielded()[0]);
    }
  }

  void follow(Value value) {
    const Operation* op = value.definer() ? value.definer() : owners_[value.block()];
    if (!op) return;
    need(*op);
    const int position = value.position();
    if (op->has(kLoop)) {
      pending_.insert(pending_.end(),
                      {op->result(position), op->operand(position + 1), op->body().yielded()[position + 1]});
    } else {
      for (const Region& side : op->regions()) pending_.push_back(side->yielded()[position]);
    }
  }

  Values kept(const Values& values, const std::vector<bool>& keeps) const {
    Values twins;
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (keeps[i]) twins.push_back(map_.at(values[i]));
    }
    return twins;
  }

  Operation& append(const Operation& op, Block& target, std::string_view list, const std::vector<bool>& operands) {
    const Values twins = kept(op.operands(), operands);
    Attributes attributes = op.attributes();
    if (!list.empty()) {
      auto& range = std::get<OperandRange>(attributes[op.info().find(list)]);
      range.count = static_cast<int>(twins.size()) - range.first;
    }
    Operation& copy = target.insert(std::make_unique<Operation>(op.info(), twins, std::move(attributes), Types()));
    copy.location = op.location;
    copy.role = op.role;
    copy.origin = op.origin;
    return copy;
  }

  void copy_block(const Block& source, Block& target, const std::vector<bool>& arguments,
                  const std::vector<bool>& yielded) {
    for (const Value argument : source.arguments()) {
      if (arguments[argument.position()]) map_[argument] = target.add_argument(argument.type());
    }
    for (const Operation* op : source.operations()) {
      if (op->has(kTerminator)) {
        append(*op, target, "values", yielded);
      } else if (needed_.contains(op)) {
        op->regions().empty() ? void(clone_operation(*op, target, map_)) : copy_with_regions(*op, target);
      }
    }
  }

  void copy_with_regions(const Operation& op, Block& target) {
    std::vector<bool> results;
    for (const Value result : op.results()) results.push_back(live_.contains(result));
    std::vector<bool> with_condition = results;
    with_condition.insert(with_condition.begin(), true);
    Operation& copy = append(op, target, op.has(kLoop) ? "initial" : "", with_condition);
    for (const Region& region : op.regions()) {
      copy.add_region(std::make_unique<Block>(&target));
      copy_block(*region, *copy.regions().back(), results, op.has(kLoop) ? with_condition : results);
    }
    for (const Value result : op.results()) {
      if (results[result.position()]) map_[result] = copy.add_result(result.type());
    }
  }

  Values pending_;
  std::unordered_set<Value, ValueHash> live_;
  std::unordered_set<const Operation*> needed_;
  std::unordered_map<const Block*, const Operation*> owners_;
  ValueMap map_;
};

}  // namespace

void prune_regions(Program& program) {
  const std::vector<Operation*> operations = program.block().operations();
  if (std::any_of(operations.begin(), operations.end(), [](const Operation* op) { return !op->regions().empty(); })) {
    program = Pruner().run(program);
  }
}

}  // namespace piragua
