#include "passes/band_plan.h"

#include <algorithm>

#include "ops/collective.h"
#include "ops/op_def.h"

namespace piragua {
namespace {

using Use = Dimensions::Use;
using ValueSet = std::unordered_set<Value, ValueHash>;

/// Bands are sized for a second-level cache of about a megabyte. The results depend on them, so they do not follow
/// the machine.
constexpr std::int64_t kBandBytes = 896 << 10, kMostWeightBytes = 256 << 10, kMostWeightBytesOfLoops = 2 << 20;
constexpr std::int64_t kFewestRows = 24, kFewestRowsOfLoops = 12;
constexpr std::int64_t kFewestProducts = 4, kFewestBands = 4, kMostRowsForUnknownBatch = 256;

Value viewed(Value value) {
  while (value.definer() && value.definer()->has(kIndexMap)) value = value.definer()->operand(0);
  return value;
}

bool is_zeros(Value value) {
  const Operation* op = value.definer();
  if (op && op->has(kIndexMap) && !op->has(kEmbeds)) return is_zeros(op->operand(0));
  return op && op->has(kUniform) && !Call(*op).literal("value").truth();
}

bool has_products(const Operation& op) {
  if (!op.has(kLoop)) return op.has(kContraction);
  return std::ranges::any_of(all_operations(op.body()),
                             [](const Operation* inner) { return inner->has(kContraction); });
}

class Planner {
 public:
  Planner(const Dimensions& dimensions, int dimension) : dimensions_(dimensions), plan_{dimension} {}

  std::optional<BandPlan> run(const Block& program, const Size& rows) {
    plan_.rows = rows;
    int products = 0, banded = 0;
    bool has_late_collective = false;
    for (const Operation* op : program.operations()) {
      const Values inputs = inputs_of(*op);
      const auto any_from = [&](const std::unordered_set<const Operation*>& ops) {
        return std::ranges::any_of(inputs, [&](Value input) { return ops.contains(input.definer()); });
      };
      const bool follows = any_from(plan_.inside), is_heavy = has_products(*op);
      products += static_cast<int>(is_heavy);
      // Collectives keep their order.
      const bool exchanges = holds_collective(*op);
      has_late_collective |= exchanges && (follows || any_from(plan_.after));
      if (op->has(kTerminator) || any_from(plan_.after) || (exchanges && has_late_collective)) {
        plan_.after.insert(op);
      } else if ((follows || (is_heavy && is_batched(*op))) && fits(*op)) {
        plan_.inside.insert(op);
        banded += static_cast<int>(is_heavy);
        has_loops_ |= is_heavy && op->has(kLoop);
      } else if (follows) {
        plan_.after.insert(op);
      }
    }
    // A check may be what makes the operations after it safe.
    const auto is_check = [](const Operation* op) { return op->has(kEffect) && !is_collective(op->info()); };
    if (std::ranges::any_of(plan_.after, is_check)) return std::nullopt;
    if (4 * banded < 3 * products || (!has_loops_ && banded < kFewestProducts)) return std::nullopt;
    if (!has_plain_borders(program) || !choose_rows(program)) return std::nullopt;
    return std::move(plan_);
  }

 private:
  int axis_in(Value value) const { return dimensions_.axis_in(value, plan_.dimension); }
  bool is_partial(Value value) const { return plan_.partial.contains(value); }

  bool is_batched(const Operation& op) const {
    return std::ranges::any_of(inputs_of(op), [&](Value input) { return axis_in(input) >= 0; });
  }

  /// Whether a band can compute its share of the results. Notes those that are partial.
  bool fits(const Operation& op) {
    if (op.has(kLoop)) return fits_loop(op);
    const Use use = dimensions_.use_of(op, plan_.dimension);
    if (use == Use::kMixes || !op.regions().empty() || op.has(kEffect)) return false;
    const Values& operands = op.operands();
    if (std::ranges::any_of(operands, [&](Value operand) { return is_partial(operand); })) {
      // Shares may be moved about and added to each other, and nothing else.
      const bool moves = op.has(kIndexMap) && !op.has(kEmbeds);
      const bool adds = rules_of(op).scalar_op == ScalarOp::kAdd &&
                        std::ranges::all_of(operands, [&](Value each) { return is_partial(each) || is_zeros(each); });
      if (use != Use::kNone || !(moves || adds)) return false;
    } else if (use != Use::kSums) {
      return true;
    }
    plan_.partial.insert(op.result());
    return true;
  }

  bool fits_loop(const Operation& loop) {
    if (Call(loop).has("memory_budget")) return false;
    const Values arguments = loop.body().arguments(), &yielded = loop.body().yielded();
    for (const Value input : inputs_of(loop)) {
      if (is_partial(input) || axis_in(input) == -2) return false;
    }
    // A variable that starts at zero and has a share added to it holds a share.

    for (const Value argument : arguments) {
      const Operation* next = yielded[argument.position() + 1].definer();
      if (!next || rules_of(*next).scalar_op != ScalarOp::kAdd || axis_in(argument) >= 0) continue;
      const Operation* addend = viewed(next->operand(next->operand(0) == argument ? 1 : 0)).definer();
      if (addend && addend->regions().empty() && dimensions_.use_of(*addend, plan_.dimension) == Use::kSums &&
          is_zeros(loop.operand(argument.position() + 1))) {
        plan_.partial.insert(argument);
      }
    }
    for (const Operation* op : loop.body().operations()) {
      if (!op->has(kTerminator) && !fits(*op)) return false;
    }
    if (is_partial(yielded[0]) || axis_in(yielded[0]) != -1) return false;
    for (const Value argument : arguments) {
      if (is_partial(argument) != is_partial(yielded[argument.position() + 1])) return false;
    }
    for (const Value argument : arguments) {
      if (is_partial(argument)) plan_.partial.insert(loop.result(argument.position()));
    }
    return true;
  }

  /// No container may enter or leave the bands, and what leaves must be rows or a sum.
  bool has_plain_borders(const Block& program) const {
    for (const Operation* op : program.operations()) {
      const bool is_inside = plan_.inside.contains(op);
      for (const Value input : inputs_of(*op)) {
        const Operation* definer = input.definer();
        if (plan_.inside.contains(definer) == is_inside) continue;
        if (input.type().is_container() && !(is_inside && definer && definer->operands().empty())) return false;
        if (!is_inside && !is_partial(input) && axis_in(input) < 0) return false;
      }
    }
    return true;
  }

  bool choose_rows(const Block& program) {
    Size weight_bytes = 0, row_bytes = 0;
    ValueSet weights;
    const auto bytes_of = [&](Value value) {
      Shape shape = value.shape();
      if (axis_in(value) >= 0) shape[axis_in(value)] = 1;
      return product(shape) * size_of(value.dtype());
    };
    const auto note = [&](const Operation& op) {
      if (!op.has(kContraction)) return;
      if (axis_in(op.result()) >= 0) row_bytes = row_bytes + bytes_of(op.result());
      for (const Value operand : op.operands()) {
        if (axis_in(operand) < 0 && weights.insert(viewed(operand)).second)
          weight_bytes = weight_bytes + bytes_of(operand);
      }
    };
    for (const Operation* op : program.operations()) {
      if (!plan_.inside.contains(op)) continue;
      note(*op);
      if (op->has(kLoop))
        std::ranges::for_each(all_operations(op->body()), [&](const Operation* inner) { note(*inner); });
    }
    const Size& rows = plan_.rows;
    const auto is_at_most = [](const Size& size, std::int64_t most) {
      return size.is_constant() && size.constant() <= most;
    };
    if (!is_at_most(weight_bytes, has_loops_ ? kMostWeightBytesOfLoops : kMostWeightBytes)) return false;
    if (has_loops_) {
      // Threads then never wait for each other between trips, and each band is still tall enough for a tile or two.
      const auto reaches = [&](std::int64_t least) { return min(floor_div(rows, least), 1); };
      plan_.band_rows = max(ceil_div(rows, 1 + reaches(kFewestRowsOfLoops) + 2 * reaches(96) + 4 * reaches(256)), 1);
      return !is_at_most(rows, kFewestRowsOfLoops - 1);
    }
    if (!is_at_most(row_bytes, kBandBytes / kFewestRows) || row_bytes.is(0)) return false;
    const std::int64_t fitting = kBandBytes / row_bytes.constant() / 6 * 6;
    plan_.band_rows = fitting;
    // A divisor lets the height be compiled in.
    for (std::int64_t height = fitting * 5 / 4; rows.is_constant() && height > fitting * 3 / 4; --height) {
      if (rows.constant() % height != 0) continue;
      plan_.band_rows = height;
      break;
    }
    // An unknown batch is seldom large enough to outgrow the cache, unless each row takes much of it.
    return rows.is_constant() ? rows.constant() > kFewestBands * fitting : fitting <= kMostRowsForUnknownBatch;
  }

  const Dimensions& dimensions_;
  BandPlan plan_;
  bool has_loops_ = false;
};

}  // namespace

bool may_suit_bands(const Block& program) {
  std::int64_t products = 0, weight_bytes = 0;
  bool has_loops = false;
  ValueSet weights;
  for (const Operation* op : all_operations(program)) {
    if (op->has(kBindsSizes)) return false;
    if (!op->has(kContraction)) continue;
    ++products;
    has_loops |= op->block() != &program;
    const Value weight = viewed(op->operand(1));
    if (weight.definer() || !weight.numel().is_constant() || !weights.insert(weight).second) continue;
    weight_bytes += weight.numel().constant() * size_of(weight.dtype());
  }
  if (weights.empty()) return false;
  return has_loops ? weight_bytes <= kMostWeightBytesOfLoops
                   : products >= kFewestProducts && weight_bytes <= kMostWeightBytes;
}

std::optional<BandPlan> plan_bands(const Block& program, const Dimensions& dimensions) {
  // The batch is among the rows of the first products.
  constexpr std::size_t kMostTried = 4;
  std::vector<int> tried;
  for (const Operation* op : all_operations(program)) {
    for (int axis = 0; op->has(kContraction) && axis < op->result().rank() - 1; ++axis) {
      const int dimension = dimensions.dimension_of(op->result(), axis);
      if (dimension < 0 || op->result().dim(axis).is(1) || std::ranges::count(tried, dimension) > 0) continue;
      if (tried.size() == kMostTried) return std::nullopt;
      tried.push_back(dimension);
      if (auto plan = Planner(dimensions, dimension).run(program, op->result().dim(axis))) return plan;
    }
  }
  return std::nullopt;
}

}  // namespace piragua
