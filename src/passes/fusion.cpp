#include "passes/fusion.h"

#include <algorithm>
#include <set>

#include "ops/vocabulary.h"
#include "passes/buffer_limit.h"
#include "passes/estimate.h"
#include "passes/inlining.h"
#include "passes/provenance.h"

namespace piragua {
namespace {

/// Limits on one kernel, which keep its registers and its compile time in check.
constexpr std::size_t kMostRoots = 32, kMostNodes = 600;
constexpr int kSiblingsTried = 4;
constexpr std::int64_t kMostEarlyElements = 4096;

int result_rank(const Root& root) {
  return root.kind == Root::Kind::kUpdate ? static_cast<int>(root.extents.size()) : root.value.rank();
}

int part_count(const Root& root) { return is_complex(root.value.dtype()) ? 2 : 1; }

/// The loops of a kernel.
struct Space {
  /// In memory order.
  Shape extents;
  std::vector<bool> is_reduced;
  bool is_contraction = false;

  explicit Space(const Root& root) : is_contraction(root.kind == Root::Kind::kContraction) {
    for (const std::int64_t axis : root.order) {
      if (root.extents[axis].is(1)) continue;
      extents.push_back(root.extents[axis]);
      is_reduced.push_back(axis >= result_rank(root));
    }
  }

  enum class Part : std::uint8_t { kOuter, kInner, kAll };

  bool has(std::size_t axis, Part part) const {
    return part == Part::kAll || is_reduced[axis] == (part == Part::kInner);
  }

  Shape extents_of(Part part) const {
    Shape chosen;
    for (std::size_t axis = 0; axis < extents.size(); ++axis) {
      if (has(axis, part)) chosen.push_back(extents[axis]);
    }
    return chosen;
  }

  /// A kernel numbers its outer axes first.
  Shape variables_of(Part part) const {
    Shape chosen;
    int next_outer = 0, next_inner = outer_rank();
    for (std::size_t axis = 0; axis < extents.size(); ++axis) {
      const int id = is_reduced[axis] ? next_inner++ : next_outer++;
      if (has(axis, part)) chosen.push_back(Size::axis(id, extents[axis]));
    }
    return chosen;
  }

  Size count(Part part) const { return product(extents_of(part)); }
  int outer_rank() const { return static_cast<int>(std::count(is_reduced.begin(), is_reduced.end(), false)); }
  bool reduces() const { return outer_rank() < static_cast<int>(extents.size()); }
  bool reduces_rows() const { return !is_contraction && reduces() && is_reduced.back(); }
  int vector_axis() const { return (reduces_rows() ? static_cast<int>(extents.size()) : outer_rank()) - 1; }

  /// Several passes pay only if what one outer point reads stays in cache, and the outer points fill the threads.
  bool allows_stages() const {
    constexpr std::int64_t kSmall = 1 << 14, kFewRows = 8;
    const Size all = count(Part::kAll), rows = count(Part::kOuter);
    if (is_contraction) return false;
    return (all.is_constant() && all.constant() <= kSmall) ||
           (reduces_rows() && !(rows.is_constant() && rows.constant() < kFewRows));
  }
};

using Part = Space::Part;

/// A root in a kernel. Its elements meet the kernel's points in memory order.
struct Member {
  Root root;
  bool is_inner = false;
  int stage = 0;
};

Shape index_in(const Space& space, const Member& member) {
  const Root& root = member.root;
  Shape index(root.extents.size());
  const auto map = [&](bool reduced, Part part) {
    Ints axes;
    Shape own;
    for (const std::int64_t axis : root.order) {
      if ((axis >= result_rank(root)) != reduced || root.extents[axis].is(1)) continue;
      axes.push_back(axis);
      own.push_back(root.extents[axis]);
    }
    const Shape extents = space.extents_of(part), variables = space.variables_of(part);
    const Shape coordinates = own == extents ? variables : unflatten_index(flatten_index(variables, extents), own);
    for (std::size_t i = 0; i < axes.size(); ++i) index[axes[i]] = coordinates[i];
  };
  map(false, member.is_inner ? Part::kAll : Part::kOuter);
  map(true, Part::kInner);
  return index;
}

/// Names a kernel after its costliest root: the first that is not elementwise, or else the last.
void attribute_to_source(Step& step, const std::vector<Member>& members) {
  for (const Member& member : members) {
    const Operation* op = member.root.value.definer();
    if (!op) continue;
    step.origin = &op->origin_or_self();
    if (op->location) step.location = op->location;
    if (member.root.kind != Root::Kind::kPointwise) return;
  }
}

/// Adds a root's stores to a kernel, and lets later roots use its value.
void trace_root(Tracer& tracer, const Root& root, const Shape& index, bool is_inner, std::vector<Store>& stores) {
  tracer.known = root.known;
  const DType dtype = root.value.dtype();
  const Operation* op = root.value.definer();
  for (int part = 0; part < part_count(root); ++part) {
    Store store{.buffer = root.place.slot, .is_inner = is_inner};
    Shape position = index;
    Expr value;
    if (root.kind == Root::Kind::kPointwise) {
      value = tracer.value_at(root.value, index, {}, part);
    } else if (root.kind == Root::Kind::kUpdate) {
      value = tracer.value_at(op->operand(1), index, {}, part);
      Expr is_valid;
      std::tie(position, is_valid) = tracer.destination_of(*op, index);
      store.predicate = is_valid.id();
      if (rules_of(*op).combine) store.combine = rules_of(*op).combine(Call(*op));
    } else {
      value = tracer.exprs.reduce(rules_of(*op).combine(Call(*op)), tracer.term_at(*op, index, {}, part));
    }
    const Expr bits = to_storage(value, dtype);
    store.value = bits.id();
    store.address = part_address(root.place, position, dtype, part);
    stores.push_back(std::move(store));
    if (root.kind != Root::Kind::kUpdate) tracer.forwarded[{root.place.slot, part}] = from_storage(bits, dtype);
  }
}

/// How far apart neighbours along an axis are in memory, estimated with every symbol large.
/// A position that is computed from the axis is taken to follow it.
double estimated_stride(const Size& address, int axis, const Size& extent, const KernelAnalysis& analysis) {
  constexpr double kLongestWalk = 16;
  const auto at = [&](double position) {
    return estimate(address, [&](const Atom& atom) {
      const bool follows =
          atom.kind == Atom::Kind::kAxis ? atom.id == axis : (analysis.axes_of(atom.id) >> axis & 1) != 0;
      return follows ? position : 0;
    });
  };
  const double walk = std::clamp(estimate(extent) - 1, 1.0, kLongestWalk);
  return std::abs(at(walk) - at(0)) / walk;
}

}  // namespace

/// What a root reads and writes under one mapping of its axes.
struct Fuser::Trace {
  std::vector<Node> loads;
  std::vector<Store> stores;
  std::size_t node_count = 0;

  Trace(const StoredValues& stored, const Root& root, const Shape& index) {
    std::vector<Fault> faults;
    Tracer tracer(stored, faults);
    trace_root(tracer, root, index, false, stores);
    node_count = tracer.exprs.nodes().size();
    for (const Node& node : tracer.exprs.nodes()) {
      if (node.op == ScalarOp::kLoad) loads.push_back(node);
    }
  }

  void add_slots_to(std::set<int>& slots) const {
    for (const Node& load : loads) slots.insert(load.slot);
    for (const Store& store : stores) slots.insert(store.buffer);
  }

  /// The accesses that would be gathers or scatters.
  std::ptrdiff_t irregular_along(int axis) const {
    return std::count_if(loads.begin(), loads.end(), [&](const Node& load) { return !load.index.stride_of(axis); }) +
           std::count_if(stores.begin(), stores.end(),
                         [&](const Store& store) { return !store.address.stride_of(axis); });
  }
};

struct Fuser::Group {
  /// A step that is no kernel has no space and no members.
  std::optional<Space> space;
  std::vector<Member> members;
  /// One for each member, in the group's space.
  std::vector<Trace> traces;
  Step step;
  /// For a small kernel that needs nothing from the steps since the last barrier: that barrier, after which it runs.
  std::optional<int> runs_after;
};

Ints memory_order(const Root& root, const StoredValues& stored) {
  std::vector<Fault> faults;
  Tracer tracer(stored, faults);
  std::vector<Store> stores;
  trace_root(tracer, root, axis_variables(root.extents), false, stores);

  // A contraction's result keeps its logical order, and its sums follow the operand that is read in place.
  const bool is_contraction = root.kind == Root::Kind::kContraction;
  Ints logical = all_axes(static_cast<int>(root.extents.size()));
  if (is_contraction && winograd_tile_of(*root.value.definer()) > 0) return logical;
  const Kernel traced{.nodes = tracer.exprs.nodes()};
  const KernelAnalysis analysis(traced);
  Ints best = logical;
  std::size_t widest = 0;
  for (const Node& load : tracer.exprs.nodes()) {
    if (load.op != ScalarOp::kLoad) continue;
    Ints places;
    std::vector<double> strides(logical.size());
    for (int axis = is_contraction ? result_rank(root) : 0; axis < static_cast<int>(logical.size()); ++axis) {
      strides[axis] = estimated_stride(load.index, axis, root.extents[axis], analysis);
      if (strides[axis] > 0) places.push_back(axis);
    }
    Ints sorted = places, order = logical;
    std::stable_sort(sorted.begin(), sorted.end(),
                     [&](std::int64_t a, std::int64_t b) { return strides[a] > strides[b]; });
    for (std::size_t i = 0; i < places.size(); ++i) order[places[i]] = sorted[i];
    // At a tie the unusual order wins, so that channels-last carries on through a sum with a row-major tensor.
    if (places.size() > widest || (places.size() == widest && best == logical)) best = order;
    widest = std::max(widest, places.size());
    if (is_contraction) break;
  }
  return best;
}

Fuser::Fuser(const StoredValues& stored, std::vector<bool>& is_read, bool fuses)
    : stored_(stored), is_read_(is_read), fuses_(fuses) {}

Fuser::~Fuser() = default;

bool Fuser::try_join(int index, const Root& root, const Trace& own, bool reads_members) {
  Group& group = *groups_[index];
  if (!group.space || group.runs_after || group.members[0].root.kind == Root::Kind::kUpdate ||
      group.members.size() >= kMostRoots) {
    return false;
  }
  std::size_t nodes = own.node_count;
  for (const Trace& trace : group.traces) nodes += trace.node_count;
  if (nodes > kMostNodes) return false;
  if (const std::size_t most = BufferLimit::current(); most > 0) {
    std::set<int> slots;
    own.add_slots_to(slots);
    for (const Trace& trace : group.traces) trace.add_slots_to(slots);
    if (slots.size() > most) return false;
  }

  const Space own_space(root);
  Group joined{group.space, group.members, group.traces};
  Member member{root};
  if (root.kind == Root::Kind::kPointwise) {
    member.is_inner = root.value.numel() != joined.space->count(Part::kOuter);
    if (member.is_inner && (joined.space->is_contraction || root.value.numel() != joined.space->count(Part::kAll))) {
      return false;
    }
  } else if (joined.space->reduces()) {
    if (joined.space->is_contraction || joined.space->reduces_rows() != own_space.reduces_rows()) return false;
    for (const Part part : {Part::kOuter, Part::kInner}) {
      if (own_space.count(part) != joined.space->count(part)) return false;
    }
  } else {
    // An elementwise kernel moves inside the reduction's loops.
    if (own_space.count(Part::kAll) != joined.space->count(Part::kAll)) return false;
    joined.space = own_space;
    for (std::size_t i = 0; i < joined.members.size(); ++i) {
      joined.members[i].is_inner = true;
      Trace moved(stored_, joined.members[i].root, index_in(own_space, joined.members[i]));
      if (moved.irregular_along(own_space.vector_axis()) >
          joined.traces[i].irregular_along(group.space->vector_axis())) {
        return false;
      }
      joined.traces[i] = std::move(moved);
    }
  }

  Trace trace(stored_, root, index_in(*joined.space, member));
  if (trace.irregular_along(joined.space->vector_axis()) > own.irregular_along(own_space.vector_axis())) return false;
  bool shares_load = joined.space->count(Part::kAll).is(1);
  for (const Node& load : trace.loads) {
    for (std::size_t i = 0; i < joined.members.size(); ++i) {
      const Trace& other = joined.traces[i];
      shares_load |= load.index.has_axis(joined.space->vector_axis()) &&
                     std::any_of(other.loads.begin(), other.loads.end(),
                                 [&](const Node& same) { return same.slot == load.slot && same.index == load.index; });
      if (load.slot != joined.members[i].root.place.slot) continue;
      // Only the element that this very point computes is at hand.
      if (load.operands[0] >= 0 || std::none_of(other.stores.begin(), other.stores.end(),
                                                [&](const Store& store) { return store.address == load.index; })) {
        return false;
      }
      member.stage = std::max(member.stage, joined.members[i].stage);
    }
  }
  if (!reads_members && !shares_load) return false;
  const bool is_reduction = root.kind == Root::Kind::kReduction;
  if (member.stage > 0 && (member.is_inner || is_reduction) && !joined.space->allows_stages()) return false;
  if (is_reduction) ++member.stage;

  joined.members.push_back(std::move(member));
  joined.traces.push_back(std::move(trace));
  group = std::move(joined);
  return true;
}

void Fuser::add(Root root) {
  const Space space(root);
  Trace own(stored_, root, index_in(space, {root}));
  int producer = -1;
  for (const Node& load : own.loads) {
    if (const auto writer = writers_.find(load.slot);
        writer != writers_.end() && !groups_[writer->second]->runs_after) {
      producer = std::max(producer, writer->second);
    }
  }

  const int count = static_cast<int>(groups_.size());
  int home = count;
  // A factor for each channel, say, must not come between a product and the epilogue that reads it.
  const Size numel = root.value.numel();
  const bool is_early = fuses_ && root.kind == Root::Kind::kPointwise && producer <= barrier_ &&
                        !is_read_[root.place.slot] && has_products_ && numel.is_constant() && !numel.is(1) &&
                        numel.constant() <= kMostEarlyElements;
  has_products_ |= root.kind == Root::Kind::kContraction;
  if (fuses_ && !is_early && (root.kind == Root::Kind::kPointwise || root.kind == Root::Kind::kReduction)) {
    if (producer > barrier_ && try_join(producer, root, own, true)) home = producer;
    for (int sibling = count - 1; home == count && sibling > std::max({producer, barrier_, count - 1 - kSiblingsTried});
         --sibling) {
      if (try_join(sibling, root, own, false)) home = sibling;
    }
  }
  for (const Node& load : own.loads) {
    const auto writer = writers_.find(load.slot);
    if (writer == writers_.end() || writer->second != home) is_read_[load.slot] = true;
  }
  writers_[root.place.slot] = home;
  if (home < count) return;
  const int stage = space.reduces() ? 1 : 0;
  groups_.push_back(std::make_unique<Group>(Group{space, {{std::move(root), false, stage}}, {std::move(own)}}));
  if (is_early) groups_.back()->runs_after = barrier_;
}

void Fuser::add(Step step, bool is_barrier) {
  const int index = static_cast<int>(groups_.size());
  for (const int slot : step.reads) is_read_[slot] = true;
  for (const int slot : step.writes) writers_[slot] = index;
  if (is_barrier) barrier_ = index;
  groups_.push_back(std::make_unique<Group>(Group{.step = std::move(step)}));
}

std::vector<Step> Fuser::finish(std::vector<Fault>& faults) {
  std::vector<Step> steps;
  Ints order = all_axes(static_cast<int>(groups_.size()));
  std::ranges::stable_sort(order, {}, [&](std::int64_t index) {
    const std::optional<int>& barrier = groups_[index]->runs_after;
    return barrier ? 2 * std::int64_t{*barrier} + 1 : 2 * index;
  });
  for (const std::int64_t index : order) {
    const std::unique_ptr<Group>& group = groups_[index];
    if (!group->space) {
      steps.push_back(std::move(group->step));
      continue;
    }
    const Space& space = *group->space;
    const Root& first = group->members[0].root;
    Kernel kernel{space.extents_of(Part::kOuter), space.outer_rank(), space.reduces_rows(), space.is_contraction};
    for (const Size& extent : space.extents_of(Part::kInner)) kernel.extents.push_back(extent);
    if (space.is_contraction && fuses_) kernel.winograd_tile = winograd_tile_of(*first.value.definer());
    const bool is_update = first.kind == Root::Kind::kUpdate;
    kernel.is_ordered = is_update && rules_of(*first.value.definer()).combine;

    Tracer tracer(stored_, faults);
    for (const Member& member : group->members) {
      trace_root(tracer, member.root, index_in(space, member), member.is_inner, kernel.stores);
    }
    std::erase_if(kernel.stores, [&](const Store& store) { return !is_read_[store.buffer]; });
    if (kernel.stores.empty() || space.count(Part::kOuter).is(0)) continue;
    kernel.nodes = tracer.exprs.nodes();

    Step& step = steps.emplace_back(Step{.launch = canonicalise(kernel)});
    attribute_to_source(step, group->members);
    for (const Member& member : group->members) note_root(step, member.root.value, stored_, member.root.known);
    for (const Node& node : step.launch.kernel.nodes) {
      if (node.op == ScalarOp::kLoad) step.reads.push_back(step.launch.buffers[node.slot]);
    }
    for (const Store& store : kernel.stores) step.writes.push_back(store.buffer);
    if (is_update) step.reads.push_back(first.place.slot);
  }
  return steps;
}

}  // namespace piragua
