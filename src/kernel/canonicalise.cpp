#include <algorithm>
#include <utility>

#include "kernel/expr.h"

namespace piragua {
namespace {

std::vector<bool> live_nodes(const Kernel& kernel) {
  std::vector<bool> live(kernel.nodes.size());
  const std::function<void(int)> mark = [&](int id) { live[id] = true; };
  for (const Store& store : kernel.stores) {
    mark(store.value);
    if (store.predicate >= 0) mark(store.predicate);
    for_each_node_in(store.address, mark);
  }
  for (std::size_t id = live.size(); id-- > 0;) {
    if (live[id]) for_each_input(kernel.nodes[id], mark);
  }
  return live;
}

/// Whether `axis` and the next can run as one.
bool walk_together(const Kernel& kernel, int axis) {
  const auto agrees = [&](const Size& index) {
    const std::optional<Size> outer = index.stride_of(axis), inner = index.stride_of(axis + 1);
    return outer && inner && *outer == *inner * kernel.extents[axis + 1];
  };
  return std::all_of(kernel.nodes.begin(), kernel.nodes.end(), [&](const Node& node) { return agrees(node.index); }) &&
         std::all_of(kernel.stores.begin(), kernel.stores.end(),
                     [&](const Store& store) { return agrees(store.address); });
}

int number(std::vector<int>& seen, int id) {
  const auto found = std::find(seen.begin(), seen.end(), id);
  if (found != seen.end()) return static_cast<int>(found - seen.begin());
  seen.push_back(id);
  return static_cast<int>(seen.size()) - 1;
}

Kernel merge_axes(const Kernel& kernel) {
  Shape extents, replacements(kernel.rank());
  int outer_rank = 0;
  Size run = 1;
  for (int axis = 0; axis < kernel.rank(); ++axis) {
    run = run * kernel.extents[axis];
    const bool ends_group = axis + 1 == kernel.outer_rank || axis + 1 == kernel.rank();
    if (run.is(1) || (!ends_group && !kernel.extents[axis + 1].is(1) && walk_together(kernel, axis))) continue;
    // The last axis of a run stands for all of it, and the others for 0.
    replacements[axis] = Size::axis(static_cast<int>(extents.size()), run);
    extents.push_back(std::exchange(run, 1));
    if (axis < kernel.outer_rank) ++outer_rank;
  }
  Kernel merged = rebuild(kernel, {.variable = [&](const Atom& atom) {
                            return atom.kind == Atom::Kind::kAxis ? std::optional(replacements[atom.id]) : std::nullopt;
                          }});
  merged.extents = std::move(extents);
  merged.outer_rank = outer_rank;
  return merged;
}

}  // namespace

Kernel rebuild(const Kernel& kernel, const KernelEdit& edit) {
  ExprPool pool;
  std::vector<int> new_ids(kernel.nodes.size(), -1);
  const auto new_id = [&](int id) { return id < 0 ? id : new_ids[id]; };
  const std::function<std::optional<Size>(const Atom&)> variable = [&](const Atom& atom) -> std::optional<Size> {
    if (atom.kind == Atom::Kind::kNode) return Size::node(new_ids[atom.id], atom.left.substitute(variable));
    return edit.variable ? edit.variable(atom) : std::nullopt;
  };

  Kernel result{{}, kernel.outer_rank, kernel.reduces_rows, kernel.is_contraction, kernel.is_ordered};
  for (const Size& extent : kernel.extents) result.extents.push_back(extent.substitute(variable));
  const std::vector<bool> live = live_nodes(kernel);
  for (std::size_t id = 0; id < live.size(); ++id) {
    if (!live[id]) continue;
    Node node = kernel.nodes[id];
    for (int& operand : node.operands) operand = new_id(operand);
    node.index = node.index.substitute(variable);
    if (node.op == ScalarOp::kLoad && edit.buffer) node.slot = edit.buffer(node.slot);
    if (node.op == ScalarOp::kCheck && edit.fault) node.slot = edit.fault(node.slot);
    const Expr expanded = edit.expand ? edit.expand(pool, node) : Expr();
    new_ids[id] = (expanded ? expanded : pool.make(std::move(node))).id();
  }
  for (const Store& store : kernel.stores) {
    result.stores.push_back({edit.buffer ? edit.buffer(store.buffer) : store.buffer, store.address.substitute(variable),
                             new_id(store.value), store.is_inner, store.combine, new_id(store.predicate)});
  }
  result.nodes = pool.nodes();
  return result;
}

KernelInstance canonicalise(const Kernel& kernel) {
  KernelInstance instance;
  instance.kernel = rebuild(merge_axes(rebuild(kernel, {})),
                            {.variable =
                                 [&](const Atom& atom) {
                                   return atom.kind == Atom::Kind::kSymbol
                                              ? std::optional(Size::symbol(number(instance.symbols, atom.id)))
                                              : std::nullopt;
                                 },
                             .buffer = [&](int buffer) { return number(instance.buffers, buffer); },
                             .fault = [&](int fault) { return number(instance.faults, fault); }});
  return instance;
}

}  // namespace piragua
