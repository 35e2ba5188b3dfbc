#include "ops/primitives/regions.h"

#include <algorithm>
#include <unordered_set>

#include "ir/clone.h"
#include "ir/rewrite.h"
#include "ops/builder.h"
#include "ops/size_checks.h"

namespace piragua {
namespace {

bool mentions(const Size& size, const SymbolSet& symbols) {
  bool found = false;
  size.for_each_variable([&](const Atom& atom) { found |= symbols.contains(atom.id); });
  return found;
}

bool mentions(const Shape& sizes, const SymbolSet& symbols) {
  return std::any_of(sizes.begin(), sizes.end(), [&](const Size& size) { return mentions(size, symbols); });
}

/// The operations of a block that cost less to do again than to save their results.
std::unordered_set<const Operation*> repeatable_in(const Block& block, bool is_loop) {
  const SymbolSet local = symbols_bound_in(block);
  std::unordered_set<const Operation*> repeatable, invariant;
  const auto is_invariant = [&](Value value) { return value.block() != &block || invariant.contains(value.definer()); };
  for (const Operation* op : block.operations()) {
    const Values& operands = op->operands();
    const bool is_plain = op->regions().empty() && !op->has(kStructural | kEffect);
    if (is_loop && is_plain && std::all_of(operands.begin(), operands.end(), is_invariant) && !mentions(*op, local)) {
      invariant.insert(op);
    }
    const bool looks_up = is_loop && rules_of(*op).rereads && is_invariant(operands[0]);
    if (op->has(kIndexMap | kSource) || invariant.contains(op) || looks_up) repeatable.insert(op);
  }
  return repeatable;
}

}  // namespace

void require_condition(Value condition) {
  if (condition.type().is_container()) fail(ErrorKind::kType, "the condition must be a tensor, not a tensor array");
  if (condition.dtype() != DType::kBool) {
    fail(ErrorKind::kType, "the condition must be bool, not {}", condition.dtype());
  }
  require_equal(condition.numel(), 1, "the condition must have one element");
}

SymbolSet symbols_bound_in(const Block& block) {
  SymbolSet bound;
  for (const Operation* op : all_operations(block)) {
    if (!op->has(kBindsSizes)) continue;
    for (const Size& symbol : std::get<Shape>(op->attribute("symbols"))) bound.insert(symbol.as_atom()->id);
  }
  return bound;
}

bool mentions(const Operation& op, const SymbolSet& symbols) {
  if (symbols.empty()) return false;
  for (const Attribute& attribute : op.attributes()) {
    const auto* sizes = std::get_if<Shape>(&attribute);
    if (sizes && mentions(*sizes, symbols)) return true;
  }
  const Values results = op.results();
  return std::any_of(results.begin(), results.end(), [&](Value result) {
    return mentions(result.shape(), symbols) || mentions(result.type().contents.value_or(Shape()), symbols);
  });
}

Type outside(Type type, const Block& block) {
  const SymbolSet local = symbols_bound_in(block);
  for (Size& size : type.shape) {
    if (mentions(size, local)) size = -1;
  }
  return type;
}

void provide_forward_values(const Block& forward, Block& backward, bool is_loop,
                            const std::function<Value(Value)>& save) {
  erase_dead_operations(backward);
  Operation* first = backward.front();
  const Builder start(backward, first);
  const std::unordered_set<const Operation*> repeatable = repeatable_in(forward, is_loop);
  ValueMap provided;
  std::function<Value(Value)> available;
  const auto repeat = [&](const Operation& op) {
    for (const Value operand : op.operands()) available(operand);
    clone_operation(op, backward, provided, first);
  };
  available = [&](Value value) {
    if (value.block() != &forward) return value;
    if (provided.contains(value)) return provided[value];
    if (repeatable.contains(value.definer())) {
      repeat(*value.definer());
      return provided[value];
    }
    return provided[value] = save(value);
  };
  // Sizes that were read from data come first, since fetching a value of such a size needs them.
  for (const Operation* op : forward.operations()) {
    if (op->has(kBindsSizes)) repeat(*op);
  }
  for (Operation* op : all_operations(backward)) {
    for (int i = 0; i < static_cast<int>(op->operands().size()); ++i) op->set_operand(i, available(op->operand(i)));
  }
}

}  // namespace piragua
