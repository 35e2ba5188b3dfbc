#include "passes/dimensions.h"

#include <algorithm>

#include "ops/op_def.h"
#include "passes/opaque_element.h"
#include "passes/tracing.h"
#include "runtime/array.h"

namespace piragua {
namespace {

/// A push or a pop: (stack, entry) -> stack, or stack -> (stack, entry). Null for any other op.
Value stack_entry(const Operation& op) {
  if (op.operands().empty() || op.operand(0).type().stack_depth != 1 || op.result_count() == 0) return {};
  const Value entry = op.result_count() == 2 ? op.result(1) : op.operands().back();
  return entry.type().is_container() ? Value() : entry;
}

}  // namespace

Dimensions::Dimensions(const Block& program) { add_block(program); }

int Dimensions::member(Value value, int axis) {
  std::vector<int>& members = members_[value];
  while (std::ssize(members) <= axis) {
    members.push_back(static_cast<int>(parents_.size()));
    parents_.push_back(members.back());
  }
  return members[axis];
}

int Dimensions::root(int member) const {
  while (parents_[member] != member) member = parents_[member] = parents_[parents_[member]];
  return member;
}

void Dimensions::join(int a, int b) { parents_[root(a)] = root(b); }

void Dimensions::join_axes(Value a, Value b, int rank) {
  for (int axis = 0; axis < rank; ++axis) join(member(a, axis), member(b, axis));
}

void Dimensions::add_block(const Block& block) {
  const auto join_all = [&](Value a, Value b) { join_axes(a, b, a.type().is_container() ? kMaxRank : a.rank()); };
  for (const Operation* op : block.operations()) {
    if (op->has(kLoop)) {
      add_block(op->body());
      for (const Value argument : op->body().arguments()) {
        const int position = argument.position();
        for (const Value same : {op->operand(position + 1), op->body().yielded()[position + 1], op->result(position)}) {
          join_all(argument, same);
        }
      }
    } else if (const Value entry = stack_entry(*op)) {
      join_all(op->operand(0), op->result());
      join_all(entry, op->result());
    } else if (rules_of(*op).element || rules_of(*op).destination) {
      add_rule(*op);
    }
  }
}

void Dimensions::add_rule(const Operation& op) {
  const OpRecord& rules = rules_of(op);
  const Call call(op);
  const Value result = op.result(), walked = rules.destination ? op.operand(1) : result;
  Shape extents = walked.shape();
  Variables& variables = variables_[&op];
  for (int axis = 0; axis < walked.rank(); ++axis) variables.all.push_back(member(walked, axis));
  variables.first_summed = walked.rank();
  for (const Size& extent : rules.reduced ? rules.reduced(call) : Shape()) {
    extents.push_back(extent);
    variables.all.push_back(static_cast<int>(parents_.size()));
    parents_.push_back(variables.all.back());
  }

  const Shape index = axis_variables(extents);
  ExprPool exprs;
  OpaqueElement recorder(call, result.type(), index, exprs);
  if (rules.destination) {
    recorder.reads.emplace_back(0, rules.destination(recorder));
    join_axes(op.operand(0), result, result.rank());
  } else {
    rules.element(recorder);
  }
  const std::function<void(const Atom&)> mix = [&](const Atom& atom) {
    if (atom.kind == Atom::Kind::kAxis) variables.mixed.push_back(variables.all[atom.id]);
  };
  for (const Node& node : exprs.nodes()) node.index.for_each_variable(mix);
  for (const auto& [operand, position] : recorder.reads) {
    for (int axis = 0; axis < std::ssize(position); ++axis) {
      const Atom* atom = position[axis].as_atom();
      if (atom && atom->kind == Atom::Kind::kAxis && extents[atom->id] == op.operand(operand).dim(axis)) {
        join(member(op.operand(operand), axis), variables.all[atom->id]);
      } else {
        position[axis].for_each_variable(mix);
        variables.mixed.push_back(member(op.operand(operand), axis));
      }
    }
  }
}

int Dimensions::dimension_of(Value value, int axis) const {
  const auto found = members_.find(value);
  return found != members_.end() && axis < std::ssize(found->second) ? root(found->second[axis]) : -1;
}

int Dimensions::axis_in(Value value, int dimension) const {
  const auto found = members_.find(value);
  int position = -1;
  for (int axis = 0; found != members_.end() && axis < std::ssize(found->second); ++axis) {
    if (root(found->second[axis]) == dimension) position = position == -1 ? axis : -2;
  }
  return position;
}

Dimensions::Use Dimensions::use_of(const Operation& op, int dimension) const {
  bool touches = false;
  for (const Values& values : {op.operands(), op.results()}) {
    for (const Value value : values) {
      const int axis = axis_in(value, dimension);
      if (axis == -2) return Use::kMixes;
      touches |= axis >= 0;
    }
  }
  if (!touches) return Use::kNone;
  const auto found = variables_.find(&op);
  if (found == variables_.end()) {
    return stack_entry(op) || (op.operands().empty() && op.result().type().is_container()) ? Use::kMaps : Use::kMixes;
  }
  const auto& [all, mixed, first_summed] = found->second;
  const auto is_it = [&](int member) { return root(member) == dimension; };
  if (std::ranges::any_of(mixed, is_it) || std::ranges::count_if(all, is_it) != 1) return Use::kMixes;
  if (std::ranges::find_if(all, is_it) - all.begin() < first_summed) {
    return axis_in(op.result(), dimension) >= 0 ? Use::kMaps : Use::kMixes;
  }
  const DType dtype = op.result().dtype();
  const bool is_sum = rules_of(op).combine(Call(op)) == Combine::kSum && is_float(dtype) && !is_half(dtype);
  return is_sum ? Use::kSums : Use::kMixes;
}

}  // namespace piragua
