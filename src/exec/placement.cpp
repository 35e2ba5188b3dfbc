#include "exec/placement.h"

#include <algorithm>

#include "exec/library_calls.h"
#include "kernel/expr.h"
#include "ops/op_def.h"
#include "ops/symbols.h"

namespace piragua {
namespace {

/// Halves are int16 in memory.
bool may_steer_loop(const Slot& slot) { return slot.scalar && !is_float(*slot.scalar) && slot.scalar != DType::kInt16; }

/// The kernel of some of a launch's stores.
KernelInstance part_of(const KernelInstance& launch, std::vector<Store> stores, bool drops_axes) {
  if (stores.size() == launch.kernel.stores.size() && (!drops_axes || launch.kernel.rank() == 0)) return launch;
  Kernel kernel = launch.kernel;
  kernel.stores = std::move(stores);
  if (drops_axes) kernel = {.nodes = std::move(kernel.nodes), .stores = std::move(kernel.stores)};
  KernelInstance part = canonicalise(kernel);
  std::map<int, Size> symbols;
  for (int id = 0; id < std::ssize(launch.symbols); ++id) symbols[id] = launch.symbols[id];
  for (int& buffer : part.buffers) buffer = launch.buffers[buffer];
  for (int& fault : part.faults) fault = launch.faults[fault];
  for (Size& symbol : part.symbols) symbol = substitute_symbols(symbol, symbols);
  return part;
}

}  // namespace

SlotPlacement::SlotPlacement(const HostProgram& program, const std::vector<bool>& inputs_on_host)
    : program_(program), is_used_in_loop_(program.slots.size()) {
  bool has_loops = false;
  const auto note_uses = [&](const Step& step) {
    for (const int slot : step.reads) is_used_in_loop_[slot] = true;
    for (const int slot : step.writes) is_used_in_loop_[slot] = true;
  };
  for_each_step(program.steps, [&](const Step& step) {
    if (step.kind != Step::Kind::kLoop) return;
    has_loops = true;
    note_uses(step);
    for_each_step(step.regions[0], note_uses);
  });
  // Whatever can be on the host starts there, so that a counter, which depends on itself, can stay.
  for (std::size_t id = 0; id < program.slots.size(); ++id) {
    const Slot& slot = program.slots[id];
    const bool comes_from_device = id < inputs_on_host.size() && !inputs_on_host[id];
    is_on_host_.push_back(comes_from_device ? has_loops && may_steer_loop(slot) : slot.scalar || slot.is_container);
  }
  do {
    has_moved_ = false;
    settle(program.steps, false);
  } while (has_moved_);
}

void SlotPlacement::move_to_device(int slot) {
  has_moved_ = has_moved_ || is_on_host_[slot];
  is_on_host_[slot] = false;
}

bool SlotPlacement::is_worth_fetching(int slot, bool is_in_loop) const {
  const Slot& described = program_.slots[slot];
  return !is_in_loop && is_used_in_loop_[slot] && may_steer_loop(described) && described.kind != Slot::Kind::kInput;
}

void SlotPlacement::settle(const std::vector<Step>& steps, bool is_in_loop) {
  for (const Step& step : steps) {
    ensure(step.kind != Step::Kind::kBands, "a program for a device has bands");
    if (step.kind == Step::Kind::kLaunch) settle_launch(step, is_in_loop);
    if (step.kind == Step::Kind::kCall) settle_call(step, is_in_loop);
    if (step.kind == Step::Kind::kCopy) {
      const int from = step.reads[0], to = step.writes[0];
      if (!is_on_host_[from] && !is_worth_fetching(to, is_in_loop)) move_to_device(to);
      if (!is_on_host_[to] && program_.slots[to].is_container) move_to_device(from);
    }
    for (const std::vector<Step>& region : step.regions) settle(region, is_in_loop || step.kind == Step::Kind::kLoop);
  }
}

std::vector<bool> SlotPlacement::stores_for_host(const KernelInstance& launch) const {
  const Kernel& kernel = launch.kernel;
  std::vector<bool> is_known(kernel.nodes.size()), result(kernel.stores.size());
  if (kernel.outer_rank > 0) return result;
  const KernelAnalysis analysis(kernel);
  bool all_known = true;
  const auto need = [&](int node) { all_known = all_known && (node < 0 || is_known[node]); };
  for (int id = 0; id < std::ssize(kernel.nodes); ++id) {
    const Node& node = kernel.nodes[id];
    all_known = node.op != ScalarOp::kReduce && analysis.axes_of(id) == 0 &&
                (node.op != ScalarOp::kLoad || is_on_host_[launch.buffers[node.slot]]);
    for_each_input(node, need);
    is_known[id] = all_known;
  }
  for (std::size_t i = 0; i < kernel.stores.size(); ++i) {
    const Store& store = kernel.stores[i];
    all_known = !store.is_inner && is_on_host_[launch.buffers[store.buffer]];
    need(store.value);
    need(store.predicate);
    for_each_node_in(store.address, need);
    result[i] = all_known;
  }
  return result;
}

void SlotPlacement::settle_launch(const Step& step, bool is_in_loop) {
  const Kernel& kernel = step.launch.kernel;
  const std::vector<bool> is_for_host = stores_for_host(step.launch);
  for (std::size_t i = 0; i < kernel.stores.size(); ++i) {
    const Store& store = kernel.stores[i];
    const int slot = step.launch.buffers[store.buffer];
    const bool needs_no_old_contents = kernel.outer_rank == 0 && !store.is_inner && store.predicate < 0 &&
                                       store.combine == Combine::kReplace && std::ranges::count(step.reads, slot) == 0;
    if (!is_for_host[i] && !(needs_no_old_contents && is_worth_fetching(slot, is_in_loop))) move_to_device(slot);
  }
}

void SlotPlacement::settle_call(const Step& step, bool is_in_loop) {
  if (!is_on_containers(step)) {
    if (!form_on_device(step.call)) return;
    for (const int slot : step.writes) move_to_device(slot);
    return;
  }
  // A container's entries are all in one place, which the containers that it meets share.
  bool is_for_device = false;
  for (std::size_t i = 0; i < step.reads.size(); ++i) {
    is_for_device |= !is_on_host_[step.reads[i]] || step.read_types[i].array != ArrayKind::kNoArray;
  }
  for (std::size_t i = 0; i < step.writes.size(); ++i) {
    const Slot& slot = program_.slots[step.writes[i]];
    is_for_device |= slot.is_container ? !is_on_host_[step.writes[i]] : !slot.scalar;
    is_for_device |= step.write_types[i].array != ArrayKind::kNoArray;
  }
  if (!is_for_device) return;
  for (const int slot : step.reads) {
    if (program_.slots[slot].is_container) move_to_device(slot);
  }
  // What has no gradient is no entry, but a length or a size, which the host knows.
  const bool gives_entries = step.call.def->rules.vjp != nullptr;
  for (const int slot : step.writes) {
    if (program_.slots[slot].is_container || (gives_entries && !is_worth_fetching(slot, is_in_loop))) {
      move_to_device(slot);
    }
  }
}

SlotPlacement::Parts SlotPlacement::split(const Step& launch) const {
  const KernelInstance& whole = launch.launch;
  const std::vector<bool> is_for_host = stores_for_host(whole);
  Parts parts;
  std::vector<Store> for_device, for_host;
  for (std::size_t i = 0; i < is_for_host.size(); ++i) {
    const Store& store = whole.kernel.stores[i];
    (is_for_host[i] ? for_host : for_device).push_back(store);
    const int slot = whole.buffers[store.buffer];
    if (!is_for_host[i] && is_on_host_[slot]) parts.fetched.push_back(slot);
  }
  if (!for_device.empty()) parts.on_device = part_of(whole, std::move(for_device), false);
  if (!for_host.empty()) parts.on_host = part_of(whole, std::move(for_host), true);
  return parts;
}

}  // namespace piragua
