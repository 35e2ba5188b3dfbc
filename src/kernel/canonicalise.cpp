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
  if (kernel.winograd_tile > 0) return false;
  const auto agrees = [&](const Size& index) {
    const std::optional<Size> outer = index.stride_of(axis), inner = index.stride_of(axis + 1);
    return outer && inner && *outer == *inner * kernel.extents[axis + 1];
  };
  return std::all_of(kernel.nodes.begin(), kernel.nodes.end(), [&](const Node& node) { return agrees(node.index); }) &&
         std::all_of(kernel.stores.begin(), kernel.stores.end(),
                     [&](const Store& store) { return agrees(store.address); });
}

template <class T>
int number(std::vector<T>& seen, const T& item) {
  const auto found = std::find(seen.begin(), seen.end(), item);
  if (found != seen.end()) return static_cast<int>(found - seen.begin());
  seen.push_back(item);
  return static_cast<int>(seen.size()) - 1;
}

/// Symbols are never negative, so an expression that may be becomes the difference of two.
Size as_host_symbol(const Size& value, Shape& symbols) {
  if (value.is_constant()) return value;
  const auto symbol_for = [&](const Size& part) { return Size::symbol(number(symbols, part)); };
  const Size varying = value - value.constant();
  if (provably_non_negative(varying)) return symbol_for(varying) + value.constant();
  if (provably_non_negative(-varying)) return value.constant() - symbol_for(-varying);
  const Size positive = symbol_for(max(value, 0));
  return positive - symbol_for(max(-value, 0));
}

/// Replaces each part that no axis or node enters by a symbol of the kernel's own. That keeps long expressions out of
/// the machine code, and lets kernels that differ only in them be one.
Size with_host_symbols(const Size& size, Shape& symbols) {
  std::vector<std::pair<Size, std::vector<Term>>> factors_by_counters = {{1, {{size.constant(), {}}}}};
  for (const Term& term : size.terms()) {
    Size counters = 1;
    Term factor{term.coefficient, {}};
    for (const auto& atom : term.factors) {
      const Size part = Size::from_atom(*atom);
      if (!has_counter(part)) {
        factor.factors.push_back(atom);
        continue;
      }
      const Size left = with_host_symbols(atom->left, symbols);
      counters = counters * (atom->is_variable() ? Size::from_atom({atom->kind, atom->id, left})
                                                 : apply(atom->kind, left, with_host_symbols(atom->right, symbols)));
    }
    const auto same = std::find_if(factors_by_counters.begin(), factors_by_counters.end(),
                                   [&](const auto& entry) { return entry.first == counters; });
    if (same == factors_by_counters.end()) {
      factors_by_counters.push_back({counters, {factor}});
    } else {
      same->second.push_back(factor);
    }
  }
  Size total = 0;
  for (const auto& [counters, factor] : factors_by_counters)
    total = total + counters * as_host_symbol(Size::from_terms(factor, 0), symbols);
  return total;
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
  const auto replaced = [&](const Atom& atom) {
    return atom.kind == Atom::Kind::kAxis ? std::optional(replacements[atom.id]) : std::nullopt;
  };
  Kernel merged = rebuild(kernel, {.size = [&](const Size& size) { return size.substitute(replaced); }});
  merged.extents = std::move(extents);
  merged.outer_rank = outer_rank;
  return merged;
}

}  // namespace

Kernel rebuild(const Kernel& kernel, const KernelEdit& edit) {
  ExprPool pool;
  std::vector<int> new_ids(kernel.nodes.size(), -1);
  const auto new_id = [&](int id) { return id < 0 ? id : new_ids[id]; };
  const auto edited = [&](const Size& size) {
    const Size renumbered = size.substitute([&](const Atom& atom) {
      return atom.kind == Atom::Kind::kNode ? std::optional(Size::node(new_ids[atom.id], atom.left)) : std::nullopt;
    });
    return edit.size ? edit.size(renumbered) : renumbered;
  };

  Kernel result{
      {}, kernel.outer_rank, kernel.reduces_rows, kernel.is_contraction, kernel.is_ordered, kernel.winograd_tile};
  for (const Size& extent : kernel.extents) result.extents.push_back(edited(extent));
  const std::vector<bool> live = live_nodes(kernel);
  for (std::size_t id = 0; id < live.size(); ++id) {
    if (!live[id]) continue;
    Node node = kernel.nodes[id];
    for (int& operand : node.operands) operand = new_id(operand);
    node.index = edited(node.index);
    if (node.op == ScalarOp::kLoad && edit.buffer) node.slot = edit.buffer(node.slot);
    if (node.op == ScalarOp::kCheck && edit.fault) node.slot = edit.fault(node.slot);
    const Expr expanded = edit.expand ? edit.expand(pool, node) : Expr();
    new_ids[id] = (expanded ? expanded : pool.make(std::move(node))).id();
  }
  for (const Store& store : kernel.stores) {
    result.stores.push_back({edit.buffer ? edit.buffer(store.buffer) : store.buffer, edited(store.address),
                             new_id(store.value), store.is_inner, store.combine, new_id(store.predicate)});
  }
  result.nodes = pool.nodes();
  return result;
}

KernelInstance canonicalise(const Kernel& kernel) {
  KernelInstance instance;
  instance.kernel = rebuild(merge_axes(rebuild(kernel, {})),
                            {.size = [&](const Size& size) { return with_host_symbols(size, instance.symbols); },
                             .buffer = [&](int buffer) { return number(instance.buffers, buffer); },
                             .fault = [&](int fault) { return number(instance.faults, fault); }});
  return instance;
}

}  // namespace piragua
