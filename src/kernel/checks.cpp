#include "kernel/checks.h"

namespace piragua {

Size occasions_for_check(const Kernel& kernel, const KernelAnalysis& analysis, int check) {
  if ((analysis.axes_of(check) & analysis.inner_axes()) != 0) return 1;
  std::vector<bool> is_needed_outside(kernel.nodes.size());
  const std::function<void(int)> need = [&](int id) {
    if (id >= 0) is_needed_outside[id] = true;
  };
  for (const Store* store : analysis.outer_stores()) {
    need(store->value);
    need(store->predicate);
    for_each_node_in(store->address, need);
  }
  for (auto id = std::ssize(kernel.nodes); id-- > check;) {
    if (is_needed_outside[id] && kernel.nodes[id].op != ScalarOp::kReduce) for_each_input(kernel.nodes[id], need);
  }
  if (is_needed_outside[check]) return 1;
  Size fewest = 1;
  for (int axis = kernel.outer_rank; axis < kernel.rank(); ++axis) fewest = min(fewest, kernel.extents[axis]);
  return fewest;
}

}  // namespace piragua
