#include "kernel/occasions.h"

namespace piragua {

Size occasions_for(const Kernel& kernel, const KernelAnalysis& analysis, int node) {
  if ((analysis.axes_of(node) & analysis.inner_axes()) != 0) return 1;
  Size fewest = 1;
  for (int axis = kernel.outer_rank; axis < kernel.rank(); ++axis) fewest = min(fewest, kernel.extents[axis]);
  if (fewest.is(1)) return 1;

  std::vector<bool> is_needed_outside(kernel.nodes.size());
  const std::function<void(int)> need = [&](int id) {
    if (id >= 0) is_needed_outside[id] = true;
  };
  for (const Store* store : analysis.outer_stores()) {
    need(store->value);
    need(store->predicate);
    for_each_node_in(store->address, need);
  }
  for (auto id = std::ssize(kernel.nodes); id-- > node;) {
    if (is_needed_outside[id] && kernel.nodes[id].op != ScalarOp::kReduce) for_each_input(kernel.nodes[id], need);
  }
  return is_needed_outside[node] ? 1 : fewest;
}

}  // namespace piragua
