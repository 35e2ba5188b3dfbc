#include <algorithm>

#include "ir/clone.h"
#include "ir/rewrite.h"
#include "ops/builder.h"
#include "ops/vocabulary.h"
#include "passes/band_plan.h"
#include "passes/passes.h"

namespace piragua {
namespace {

/// Each group of bands has sums of its own, so that their order does not depend on the number of threads.
constexpr std::int64_t kMostGroups = 16;

bool is_free(const Operation& op) {
  return op.operands().empty() && op.result_count() == 1 && (op.has(kSource) || op.result().type().is_container());
}

/// Zeros that were merged would tie together the axes of all that use them.
void separate_sources(Block& program) {
  for (Operation* op : all_operations(program)) {
    for (int i = 0; i < std::ssize(op->operands()); ++i) {
      const Value operand = op->operand(i);
      if (!operand.definer() || !is_free(*operand.definer()) || operand.uses().size() == 1) continue;
      ValueMap twins;
      op->set_operand(i, clone_operation(*operand.definer(), *operand.block(), twins, operand.definer()).result());
    }
  }
}

/// Emits the operations of a plan again, for one band.
class BandWriter {
 public:
  BandWriter(const BandPlan& plan, const Dimensions& dimensions, Block& region, Size height)
      : plan_(plan), dimensions_(dimensions), region_(region), height_(std::move(height)) {}

  /// Of the region's arguments.
  Values inputs;
  Ints axes;

  /// What comes from before the bands is an input. Elementwise work on its rows is done again, band by band.
  Value twin_of(Value value) {
    if (const auto found = twins_.find(value); found != twins_.end()) return found->second;
    const Operation* op = value.definer();
    const Dimensions::Use use =
        op && op->regions().empty() ? dimensions_.use_of(*op, plan_.dimension) : Dimensions::Use::kMixes;
    const bool is_repeated = use == Dimensions::Use::kMaps
                                 ? is_free(*op) || (rules_of(*op).element && !rules_of(*op).reduced)
                                 : use == Dimensions::Use::kNone && (is_free(*op) || op->has(kIndexMap));
    if (is_repeated && depth_ < kDeepestRepeat) {
      ++depth_;
      copy(*op);
      --depth_;
      return twins_.at(value);
    }
    inputs.push_back(value);
    axes.push_back(axis_in(value));
    return twins_[value] = region_.add_argument(type_in_band(value));
  }

  void copy(const Operation& op) {
    for (const Value input : inputs_of(op)) twin_of(input);
    Call call(op);
    for (Value& operand : call.operands) operand = twins_.at(operand);
    const Value shaped = op.result_count() > 0 ? op.result(op.result_count() - 1) : Value();
    if (op.info().find("shape") >= 0 && axis_in(shaped) >= 0) call.set_literal("shape", type_in_band(shaped).shape);
    Region body;
    if (op.has(kLoop)) {
      const Builder inside(*(body = std::make_unique<Block>(&Builder::current().block())));
      for (const Value argument : op.body().arguments()) twins_[argument] = body->add_argument(type_in_band(argument));
      for (const Operation* inner : op.body().operations()) copy(*inner);
    }
    Builder::current().stand_in_for(op);
    const Values results = Builder::current().emit(std::move(call), std::move(body));
    for (int i = 0; i < op.result_count(); ++i) twins_[op.result(i)] = results[i];
  }

  int axis_in(Value value) const { return dimensions_.axis_in(value, plan_.dimension); }

 private:
  /// This bounds the recursion.
  static constexpr int kDeepestRepeat = 32;

  Type type_in_band(Value value) const {
    Type type = value.type().without_contents();
    if (!type.is_container() && axis_in(value) >= 0) type.shape[axis_in(value)] = height_;
    return type;
  }

  const BandPlan& plan_;
  const Dimensions& dimensions_;
  Block& region_;
  Size height_;
  ValueMap twins_;
  int depth_ = 0;
};

/// What the bands need, and the checks. All else follows them, so that nothing is overwritten before they can fail.
std::unordered_set<const Operation*> operations_before(const Block& source, const BandPlan& plan) {
  std::unordered_set<const Operation*> before;
  const std::vector<Operation*> operations = source.operations();
  for (auto op = operations.rbegin(); op != operations.rend(); ++op) {
    if (must_run(**op) && !plan.inside.contains(*op) && !plan.after.contains(*op)) before.insert(*op);
    if (!before.contains(*op) && !plan.inside.contains(*op)) continue;
    for (const Value input : inputs_of(**op)) {
      if (!plan.inside.contains(input.definer())) before.insert(input.definer());
    }
  }
  return before;
}

Program with_bands(const Block& source, const BandPlan& plan, const Dimensions& dimensions, Symbols& symbols) {
  Program result;
  ValueMap twins;
  for (const Value argument : source.arguments()) twins[argument] = result.block().add_argument(argument.type());
  const std::unordered_set<const Operation*> before = operations_before(source, plan);
  Values rows, sums;
  for (const Operation* op : source.operations()) {
    if (before.contains(op)) clone_operation(*op, result.block(), twins);
    for (const Value input : plan.after.contains(op) ? inputs_of(*op) : Values()) {
      Values& list = plan.partial.contains(input) ? sums : rows;
      if (plan.inside.contains(input.definer()) && std::ranges::count(list, input) == 0) list.push_back(input);
    }
  }

  Builder builder(result.block(), symbols, Builder::Inlining::kAll);
  const bool is_even = plan.band_rows.is_constant() && mod(plan.rows, plan.band_rows).is(0);
  const Size height = is_even ? plan.band_rows : symbols.add();
  Region region = std::make_unique<Block>(&result.block());
  BandWriter writer(plan, dimensions, *region, height);
  {
    const Builder inside(*region);
    for (const Operation* op : source.operations()) {
      if (plan.inside.contains(op)) writer.copy(*op);
    }
    Values yielded;
    for (const Value value : rows) yielded.push_back(move_axis(writer.twin_of(value), writer.axis_in(value), 0));
    for (const Value value : sums) yielded.push_back(region->add_argument(value.type()) + writer.twin_of(value));
    emit_all("yield", {yielded});
  }
  for (Value& input : writer.inputs) input = twins.at(input);
  const Size groups = max(min(ceil_div(plan.rows, plan.band_rows), kMostGroups), 1);
  const Values made =
      builder.emit(make_call("prim.bands", {writer.inputs, writer.axes, std::ssize(sums), Shape{plan.rows},
                                            Shape{plan.band_rows}, Shape{height}, Shape{groups}}),
                   std::move(region));
  for (std::size_t i = 0; i < rows.size(); ++i) twins[rows[i]] = move_axis(made[i], 0, writer.axis_in(rows[i]));
  for (const Operation* op : source.operations()) {
    if (before.contains(op) || plan.inside.contains(op)) continue;
    // Each is added up where it is first needed, so that it fuses with what needs it.
    for (const Value input : inputs_of(*op)) {
      if (twins.contains(input)) continue;
      builder.stand_in_for(*input.definer());
      twins[input] = sum(made[rows.size() + (std::ranges::find(sums, input) - sums.begin())], Ints{0});
    }
    clone_operation(*op, result.block(), twins);
  }
  erase_dead_operations(result.block());
  return result;
}

}  // namespace

void split_batch(Program& program, Symbols& symbols) {
  if (!may_suit_bands(program.block())) return;
  separate_sources(program.block());
  const Dimensions dimensions(program.block());
  if (const std::optional<BandPlan> plan = plan_bands(program.block(), dimensions)) {
    program = with_bands(program.block(), *plan, dimensions, symbols);
  }
}

}  // namespace piragua
