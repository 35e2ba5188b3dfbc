#include "ir/ir.h"

#include <algorithm>
#include <unordered_set>

#include "base/error.h"

namespace piragua {
namespace {

void collect_operations(const Block& block, std::vector<Operation*>& found) {
  for (Operation* op : block.operations()) {
    found.push_back(op);
    for (const Region& region : op->regions()) collect_operations(*region, found);
  }
}

Values handles(const std::vector<std::unique_ptr<ValueData>>& values) {
  Values result;
  result.reserve(values.size());
  for (const auto& value : values) result.emplace_back(value.get());
  return result;
}

}  // namespace

Block* Value::block() const { return data_->definer ? data_->definer->block() : data_->argument_of; }

void Value::replace_all_uses_with(Value replacement) const {
  if (replacement == *this) return;
  while (!data_->uses.empty()) {
    const Use use = data_->uses.back();
    use.user->set_operand(use.operand, replacement);
  }
}

Operation::Operation(const OpInfo& info, const Values& operands, Attributes attributes, const Types& result_types)
    : info_(&info), operands_(operands), use_positions_(operands.size()), attributes_(std::move(attributes)) {
  for (std::size_t i = 0; i < operands_.size(); ++i) link(static_cast<int>(i));
  for (const Type& type : result_types) add_result(type);
}

Operation::~Operation() {
  regions_.clear();
  for (std::size_t i = 0; i < operands_.size(); ++i) unlink(static_cast<int>(i));
}

void Operation::link(int operand) {
  std::vector<Use>& uses = operands_[operand].data()->uses;
  use_positions_[operand] = static_cast<int>(uses.size());
  uses.push_back({this, operand});
}

void Operation::unlink(int operand) {
  std::vector<Use>& uses = operands_[operand].data()->uses;
  const Use last = uses.back();
  uses[use_positions_[operand]] = last;
  last.user->use_positions_[last.operand] = use_positions_[operand];
  uses.pop_back();
}

void Operation::set_operand(int index, Value value) {
  unlink(index);
  operands_[index] = value;
  link(index);
}

void Operation::append_operand(Value value) {
  auto last = attributes_.rbegin();
  while (!std::holds_alternative<OperandRange>(*last)) ++last;
  ++std::get<OperandRange>(*last).count;
  operands_.push_back(value);
  use_positions_.push_back(0);
  link(static_cast<int>(operands_.size()) - 1);
}

std::vector<int> Operation::updated_operands() const {
  std::vector<int> positions;
  for (std::size_t i = 0; i < attributes_.size(); ++i) {
    const auto* range = std::get_if<OperandRange>(&attributes_[i]);
    if (!range || !info_->parameters[i].updated) continue;
    for (int k = 0; k < range->count; ++k) positions.push_back(range->first + k);
  }
  return positions;
}

const Attribute& Operation::attribute(std::string_view parameter) const {
  return attributes_.at(info_->find(parameter));
}

void Operation::set_attribute(std::string_view parameter, Attribute value) {
  attributes_.at(info_->find(parameter)) = std::move(value);
}

Values Operation::results() const { return handles(results_); }

Value Operation::add_result(Type type) {
  results_.push_back(std::make_unique<ValueData>(ValueData{std::move(type), this, nullptr, result_count()}));
  return Value(results_.back().get());
}

bool Operation::is_unused() const {
  return std::all_of(results_.begin(), results_.end(), [](const auto& result) { return result->uses.empty(); });
}

void Operation::add_region(Region region) { regions_.push_back(std::move(region)); }

Block::~Block() {
  // Users go before what they use.
  while (!operations_.empty()) operations_.pop_back();
}

Values Block::arguments() const { return handles(arguments_); }

Value Block::add_argument(Type type) {
  const int position = static_cast<int>(arguments_.size());
  arguments_.push_back(std::make_unique<ValueData>(ValueData{std::move(type), nullptr, this, position}));
  return Value(arguments_.back().get());
}

std::vector<Operation*> Block::operations() const {
  std::vector<Operation*> snapshot;
  snapshot.reserve(operations_.size());
  for (const auto& op : operations_) snapshot.push_back(op.get());
  return snapshot;
}

const Values& Block::yielded() const {
  ensure(back() && back()->has(kTerminator), "a block has no terminator");
  return back()->operands();
}

Operation& Block::insert(std::unique_ptr<Operation> op, Operation* before) {
  Operation& inserted = *op;
  inserted.block_ = this;
  inserted.place_ = operations_.insert(before ? before->place_ : operations_.end(), std::move(op));
  return inserted;
}

void Block::erase(Operation& op) {
  ensure(op.is_unused(), "erased an operation that is still used");
  operations_.erase(op.place_);
}

bool Block::is_within(const Block* other) const {
  for (const Block* block = this; block; block = block->enclosing_) {
    if (block == other) return true;
  }
  return false;
}

std::vector<Operation*> all_operations(const Block& block) {
  std::vector<Operation*> found;
  collect_operations(block, found);
  return found;
}

Values captured_values(const Block& block) {
  Values captured;
  std::unordered_set<Value, ValueHash> seen;
  for (const Operation* op : all_operations(block)) {
    for (const Value operand : op->operands()) {
      if (!operand.block()->is_within(&block) && seen.insert(operand).second) captured.push_back(operand);
    }
  }
  return captured;
}

Values inputs_of(const Operation& op) {
  Values inputs = op.operands();
  std::unordered_set<Value, ValueHash> captured;
  for (const Region& region : op.regions()) {
    for (const Value value : captured_values(*region)) {
      if (captured.insert(value).second) inputs.push_back(value);
    }
  }
  return inputs;
}

Types types_of(const Values& values) {
  Types types;
  types.reserve(values.size());
  for (const Value value : values) types.push_back(value.type());
  return types;
}

}  // namespace piragua
