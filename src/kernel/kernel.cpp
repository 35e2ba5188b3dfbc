#include "kernel/kernel.h"

#include <algorithm>

namespace piragua {

void for_each_node_in(const Size& index, const std::function<void(int)>& visit) {
  index.for_each_variable([&](const Atom& atom) {
    if (atom.kind == Atom::Kind::kNode) visit(atom.id);
  });
}

void for_each_input(const Node& node, const std::function<void(int)>& visit) {
  for (const int operand : node.operands) {
    if (operand >= 0) visit(operand);
  }
  for_each_node_in(node.index, visit);
}

bool is_indirect(const Size& index) {
  bool found = false;
  for_each_node_in(index, [&](int) { found = true; });
  return found;
}

std::string to_text(const Kernel& kernel) {
  const auto split = kernel.extents.begin() + kernel.outer_rank;
  std::string text = fmt::format("{} over {}", kernel.is_contraction ? "contraction" : "kernel",
                                 to_string(Shape(kernel.extents.begin(), split)));
  if (split != kernel.extents.end()) {
    text += fmt::format(" reducing {} {}", kernel.reduces_rows ? "rows" : "columns",
                        to_string(Shape(split, kernel.extents.end())));
  }
  if (kernel.winograd_tile > 0) text += fmt::format(" in squares of {}", kernel.winograd_tile);
  text += kernel.is_ordered ? " in order\n" : "\n";
  for (std::size_t id = 0; id < kernel.nodes.size(); ++id) {
    const Node& node = kernel.nodes[id];
    text += fmt::format("  v{} = {} {}", id, node.dtype, name_of(node.op));
    if (node.op == ScalarOp::kConstant) text += " " + node.constant.to_string();
    if (node.op == ScalarOp::kIndex) text += " " + node.index.to_string();
    if (node.op == ScalarOp::kLoad) text += fmt::format(" b{}[{}]", node.slot, node.index.to_string());
    if (node.op == ScalarOp::kCheck) text += fmt::format(" fault{}", node.slot);
    if (node.op == ScalarOp::kReduce) {
      text += fmt::format(" {}", name_of(scalar_op_of(static_cast<Combine>(node.slot))));
    }
    for (const int operand : node.operands) {
      if (operand >= 0) text += fmt::format(" v{}", operand);
    }
    text += '\n';
  }
  for (const Store& store : kernel.stores) {
    text += fmt::format("  {}b{}[{}] {}= v{}", store.is_inner ? "inner " : "", store.buffer, store.address.to_string(),
                        store.combine == Combine::kReplace ? "" : name_of(scalar_op_of(store.combine)), store.value);
    text += store.predicate < 0 ? "\n" : fmt::format(" if v{}\n", store.predicate);
  }
  return text;
}

KernelAnalysis::KernelAnalysis(const Kernel& kernel) : kernel_(kernel) {
  for (int axis = kernel.outer_rank; axis < kernel.rank(); ++axis) inner_axes_ |= AxisSet{1} << axis;
  for (const Node& node : kernel.nodes) {
    AxisSet axes = axes_of(node.index);
    int stage = 0;
    for_each_input(node, [&](int input) {
      axes |= axes_[input];
      stage = std::max(stage, stages_[input]);
    });
    if (node.op == ScalarOp::kReduce) {
      axes &= ~inner_axes_;
      stage_count_ = std::max(stage_count_, ++stage);
    }
    axes_.push_back(axes);
    stages_.push_back(stage);
  }
  for (const Store& store : kernel.stores) {
    if (store.is_inner) stage_count_ = std::max(stage_count_, stages_[store.value] + 1);
  }
}

AxisSet KernelAnalysis::axes_of(const Size& index) const {
  AxisSet axes = 0;
  index.for_each_variable([&](const Atom& atom) {
    if (atom.kind == Atom::Kind::kAxis) axes |= AxisSet{1} << atom.id;
    if (atom.kind == Atom::Kind::kNode) axes |= axes_[atom.id];
  });
  return axes;
}

std::vector<int> KernelAnalysis::reductions_in(int stage) const {
  std::vector<int> found;
  for (int id = 0; id < static_cast<int>(stages_.size()); ++id) {
    if (kernel_.nodes[id].op == ScalarOp::kReduce && stages_[id] == stage + 1) found.push_back(id);
  }
  return found;
}

std::vector<const Store*> KernelAnalysis::inner_stores_in(int stage) const {
  std::vector<const Store*> found;
  for (const Store& store : kernel_.stores) {
    if (store.is_inner && stages_[store.value] == stage) found.push_back(&store);
  }
  return found;
}

std::vector<const Store*> KernelAnalysis::outer_stores() const {
  std::vector<const Store*> found;
  for (const Store& store : kernel_.stores) {
    if (!store.is_inner) found.push_back(&store);
  }
  return found;
}

}  // namespace piragua
