#include "ir/verifier.h"

#include <algorithm>
#include <unordered_set>

#include "base/error.h"

namespace piragua {
namespace {

using Visible = std::unordered_set<Value, ValueHash>;

void verify_attributes(const Operation& op) {
  require(op.attributes().size() == op.info().parameters.size(), "it does not have one attribute for each parameter");
  int next_operand = 0;
  for (std::size_t i = 0; i < op.attributes().size(); ++i) {
    const Parameter& parameter = op.info().parameters[i];
    require(suits(parameter, op.attributes()[i]), "'{}' is missing or of the wrong kind", parameter.name);
    if (const auto* range = std::get_if<OperandRange>(&op.attributes()[i])) {
      require(range->first == next_operand, "its operands are out of order");
      next_operand += range->count;
    }
  }
  require(next_operand == static_cast<int>(op.operands().size()), "it has operands that belong to no parameter");
  require(op.updated_operands().size() <= op.results().size(), "it lacks a result for an operand that it updates");
  require(!op.has(kInput) || op.result_count() == 1, "an input has one result");
}

void verify_uses(Value value) {
  for (const Use& use : value.uses()) require(use.user->operand(use.operand) == value, "a use list is out of date");
}

void verify_regions(const Operation& op) {
  require(op.regions().size() == (op.has(kLoop)     ? 1U
                                  : op.has(kBranch) ? 2U
                                                    : 0U),
          "it has the wrong number of regions");
  for (const Region& region : op.regions()) {
    require(region->enclosing() == op.block(), "its region belongs to another block");
    require(region->back() && region->back()->has(kTerminator), "its region does not end in a yield");
    // A loop yields its next condition too.
    const std::size_t carried = op.operands().size() - 1, results = op.results().size();
    require(region->arguments().size() == carried && (op.has(kBranch) || results == carried) &&
                region->yielded().size() == results + (op.has(kLoop) ? 1 : 0),
            "its operands, arguments, yielded values and results do not correspond");
  }
}

void verify_block(const Block& block, Visible& visible) {
  Values defined;
  const auto define = [&](const Values& values) {
    for (const Value value : values) {
      verify_uses(value);
      visible.insert(value);
      defined.push_back(value);
    }
  };
  define(block.arguments());
  for (const Operation* op : block.operations()) {
    try {
      for (const Value operand : op->operands()) require(visible.contains(operand), "an operand is not defined here");
      require(!op->has(kTerminator) || op == block.back(), "it must end its block");
      require(!op->has(kInput | kScopeWrite) || !block.enclosing(), "it must stand in the top block");
      verify_attributes(*op);
      verify_regions(*op);
    } catch (Error& error) {
      error.set_op(op->name());
      error.set_location(op->location);
      throw;
    }
    for (const Region& region : op->regions()) verify_block(*region, visible);
    define(op->results());
  }
  for (const Value value : defined) visible.erase(value);
}

}  // namespace

bool suits(const Parameter& parameter, const Attribute& attribute) {
  using Kind = Parameter::Kind;
  const Kind kind = parameter.kind;
  if (attribute.index() == 0) return parameter.is_optional();
  if (const auto* range = std::get_if<OperandRange>(&attribute)) {
    if (kind == Kind::kTensors || kind == Kind::kSizes) return true;
    return (kind == Kind::kTensor || kind == Kind::kScalar) && range->count == 1;
  }
  if (const auto* sizes = std::get_if<Shape>(&attribute)) {
    const bool is_constant =
        std::all_of(sizes->begin(), sizes->end(), [](const Size& size) { return size.is_constant(); });
    return kind == Kind::kSizes || (kind == Kind::kInts && is_constant);
  }
  if (std::holds_alternative<Scalar>(attribute)) {
    return kind == Kind::kBool || kind == Kind::kInt || kind == Kind::kFloat || kind == Kind::kScalar;
  }
  if (std::holds_alternative<DType>(attribute)) return kind == Kind::kDType;
  return kind == (std::holds_alternative<Bytes>(attribute) ? Kind::kBytes : Kind::kString);
}

void verify(const Block& block) {
  Visible visible;
  verify_block(block, visible);
}

}  // namespace piragua
