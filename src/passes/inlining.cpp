#include "passes/inlining.h"

#include <algorithm>
#include <bit>

#include "passes/opaque_element.h"
#include "passes/tracing.h"

namespace piragua {
namespace {

constexpr std::int64_t kMostUnrolledTerms = 16;
/// Computing this much again is cheaper than a store and a load, provided that it reads no more than one buffer.
constexpr int kCheap = 8;
/// A single element is computed once for a whole kernel.
constexpr int kCheapForOneElement = 64;
/// These bound the recursion that builds an expression, and its size.
constexpr int kDeepest = 48, kCostliest = 400;
/// An index map that divides, as in a channel shuffle, may double an address's terms and multiply its coefficients.
constexpr int kMostDivisionBits = 30, kFewestBitsOfDivision = 6;

bool is_small(const Size& count) { return count.is_constant() && count.constant() <= kMostUnrolledTerms; }

/// The width of the widest axis that a coordinate divides; 0 if it divides none.
int division_bits_of(const Size& coordinate) {
  int bits = 0;
  for (const Term& term : coordinate.terms()) {
    for (const auto& factor : term.factors) {
      if (factor->kind != Atom::Kind::kFloorDiv) continue;
      factor->left.for_each_variable([&](const Atom& variable) {
        if (variable.kind != Atom::Kind::kAxis) return;
        const std::uint64_t extent = variable.left.is_constant() ? variable.left.constant() : 0;
        bits = std::max({bits, kFewestBitsOfDivision, static_cast<int>(std::bit_width(extent))});
      });
    }
  }
  return bits;
}

struct OwnWork {
  std::vector<Node> nodes;
  int division_bits;
};

OwnWork own_work(const Call& call, const Type& type) {
  Shape extents = type.shape;
  if (call.def->rules.reduced) {
    const Shape reduced = call.def->rules.reduced(call);
    extents.insert(extents.end(), reduced.begin(), reduced.end());
  }
  const Shape index = axis_variables(extents);
  ExprPool exprs;
  OpaqueElement element(call, type, index, exprs);
  call.def->rules.element(element);
  int division_bits = 0;
  for (const auto& [operand, position] : element.reads) {
    for (const Size& coordinate : position) division_bits = std::max(division_bits, division_bits_of(coordinate));
  }
  return {exprs.nodes(), division_bits};
}

bool rereads(const Operation& op) {
  return op.has(kContraction) || (rules_of(op).rereads && rules_of(op).rereads(Call(op)));
}

bool has_overlapping_windows(const Operation& map) { return map.has(kSlides) && rereads(map); }

/// In simple vector instructions.
int cost_of(ScalarOp op) {
  if (op <= ScalarOp::kLoad) return 0;
  if (op >= ScalarOp::kPow) return 24;
  return op == ScalarOp::kDiv || op == ScalarOp::kRem || op == ScalarOp::kSqrt || op >= ScalarOp::kFromFloat16 ? 9 : 1;
}

}  // namespace

bool can_fault(const Operation& op) {
  const std::vector<Node> nodes = own_work(Call(op), op.result().type()).nodes;
  return std::any_of(nodes.begin(), nodes.end(), [](const Node& node) { return node.op == ScalarOp::kCheck; });
}

bool is_matrix_product(const Operation& op) {
  if (!op.has(kContraction) || !is_float(op.result().dtype()) || op.result().rank() == 0) return false;
  const Call call(op);
  const Ints a_labels = call.ints("a_labels");
  const Size terms = product(rules_of(op).reduced(call));
  return std::find(a_labels.begin(), a_labels.end(), op.result().rank() - 1) == a_labels.end() &&
         !op.result().dim(-1).is(1) && !terms.is(0) && !terms.is(1);
}

int winograd_tile_of(const Operation& contraction) {
  return static_cast<int>(std::get<Scalar>(contraction.attribute("winograd_tile")).integer());
}

Shape looped_extents(const Operation& op) {
  if (!rules_of(op).reduced) return {};
  const Shape extents = rules_of(op).reduced(Call(op));
  return is_small(product(extents)) && !is_matrix_product(op) ? Shape() : extents;
}

bool is_update(const Operation& op) {
  return rules_of(op).destination && !(rules_of(op).element && is_small(op.result().numel()));
}

InliningPolicy::InliningPolicy(const Block& program) : top_(&program) { count_reads(program); }

void InliningPolicy::count_reads(const Block& block) {
  const std::vector<Operation*> operations = block.operations();
  std::for_each(operations.rbegin(), operations.rend(), [&](const Operation* op) {
    if (op->has(kLoop | kBranch)) {
      for (const Region& region : op->regions()) count_reads(*region);
    }
    // An index map is never stored for its own sake, so its readers count as its operand's.
    const int each = op->has(kIndexMap) ? read_counts_[op->result()] : 1;
    if (&block != top_ && is_update(*op)) updated_.insert(op->operand(0));
    if (op->has(kIndexMap) && (has_overlapping_windows(*op) || windowed_.contains(op->result())))
      windowed_.insert(op->operand(0));
    const Values& operands = op->operands();
    for (std::size_t i = 0; i < operands.size(); ++i) {
      if (i > 0 && operands[i] == operands[i - 1]) continue;
      const bool is_repeated = operands[i].block() != &block || ((i == 0 || op->has(kContraction)) && rereads(*op));
      int& count = read_counts_[operands[i]];
      count = std::min(2, count + (is_repeated ? 2 : each));
    }
  });
}

bool InliningPolicy::should_store(const Operation& op) {
  if (!looped_extents(op).empty()) return true;
  // A part is read out at once, or else the whole would have to be copied before it is updated.
  if (!op.operands().empty() && updated_.contains(op.operand(0)) && op.operand(0).numel() != op.result().numel()) {
    return true;
  }
  const Call call(op);
  const Value result = op.result();
  const OwnWork own = own_work(call, result.type());
  Cost cost;
  for (const Node& node : own.nodes) cost.operations += cost_of(node.op);
  const bool is_spread = op.has(kIndexMap) && rereads(op);
  for (const Value operand : op.operands()) {
    const auto found = inlined_.find(operand);
    const Cost part = found != inlined_.end() ? found->second : Cost{0, 0, {operand}};
    // What is computed from one element is hoisted out of the kernel's loops.
    if (!operand.numel().is(1) || result.numel().is(1)) cost.operations += part.operations;
    cost.depth = std::max(cost.depth, part.depth + 1);
    cost.division_bits = std::max(cost.division_bits, part.division_bits + own.division_bits);
    for (const Value read : part.reads) {
      if (!is_spread && cost.reads.size() < 2 &&
          std::find(cost.reads.begin(), cost.reads.end(), read) == cost.reads.end()) {
        cost.reads.push_back(read);
      }
    }
  }
  if (rules_of(op).reduced) {
    cost.operations = (cost.operations + 1) * static_cast<int>(product(rules_of(op).reduced(call)).constant());
  }

  const bool is_cheap = result.numel().is(1)
                            ? cost.operations <= kCheapForOneElement
                            : cost.operations <= (windowed_.contains(result) ? 0 : kCheap) && cost.reads.size() <= 1;
  const bool is_shared = read_counts_[result] > 1 && !op.has(kIndexMap | kSource);
  if ((is_shared && !is_cheap) || cost.depth > kDeepest || cost.operations > kCostliest) return true;
  if (cost.division_bits > kMostDivisionBits) return true;
  inlined_[result] = std::move(cost);
  return false;
}

}  // namespace piragua
