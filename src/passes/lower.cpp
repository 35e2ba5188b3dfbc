#include "passes/lower.h"

#include <algorithm>

#include "ops/primitives/regions.h"
#include "passes/buffer_limit.h"
#include "passes/estimate.h"
#include "passes/fusion.h"
#include "passes/inlining.h"

namespace piragua {
namespace {

Shape row_major(const Shape& shape) { return dense_strides(shape, all_axes(static_cast<int>(shape.size()))); }

/// Whether two sets of strides give the same addresses.
bool same_strides(const Shape& shape, const Shape& a, const Shape& b) {
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (!shape[axis].is(1) && a[axis] != b[axis]) return false;
  }
  return true;
}

Step copy_step(int from, int to, bool is_write_back = false) {
  return {.kind = Step::Kind::kCopy, .reads = {from}, .writes = {to}, .is_write_back = is_write_back};
}

class Lowering {
 public:
  Lowering(const Block& top, const std::vector<InputLayout>& inputs, bool fuses)
      : top_(top), inputs_(inputs), fuses_(fuses), policy_(top_) {}

  HostProgram run(const std::vector<ResultPolicy>& policies) {
    const Values arguments = top_.arguments();
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      stored_.add(arguments[i], {add_slot(arguments[i].type(), Slot::Kind::kInput), inputs_[i].strides});
    }
    Fuser& fuser = open(top_);

    // Each result is reserved its slot beforehand, so that it is stored by the kernel that first computes it.
    const Values& results = top_.yielded();
    std::vector<std::optional<Place>> targets(results.size());
    std::vector<int> overwritten(results.size(), -1);
    for (std::size_t i = 0; i < results.size(); ++i) {
      const int input = policies[i].overwrites;
      const Type type = results[i].type().without_contents();
      if (input >= 0 && inputs_[input].is_dense && arguments[input].type().without_contents() == type) {
        overwritten[i] = input;
        if (results[i] != arguments[input]) {
          targets[i] = reserve(results[i], {add_slot(type), inputs_[input].strides}, top_);
        }
      } else if (policies[i].layout != ResultPolicy::Layout::kView) {
        const bool is_free = policies[i].layout == ResultPolicy::Layout::kAnyOrder || type.is_container();
        targets[i] =
            reserve(results[i], {add_slot(type, Slot::Kind::kOutput), is_free ? Shape() : row_major(type.shape)}, top_);
      }
    }
    lower_block(top_);

    for (std::size_t i = 0; i < results.size(); ++i) {
      if (!targets[i] && overwritten[i] < 0) targets[i] = view_of_input(results[i]);
      if (!targets[i] && overwritten[i] < 0) targets[i] = {add_slot(results[i].type(), Slot::Kind::kOutput)};
      const bool is_placed = !targets[i] || program_.slots[targets[i]->slot].kind == Slot::Kind::kInput;
      if (!is_placed) targets[i] = deliver(results[i], *targets[i], top_);
      program_.results.push_back(
          {results[i].type(), overwritten[i] < 0 ? *targets[i] : *stored_.find(arguments[overwritten[i]])});
    }
    for (std::size_t i = 0; i < results.size(); ++i) {
      if (overwritten[i] >= 0 && targets[i]) fuser.add(copy_step(targets[i]->slot, overwritten[i], true));
    }
    program_.steps = fuser.finish(program_.faults);
    return std::move(program_);
  }

 private:
  int add_slot(const Type& type, Slot::Kind kind = Slot::Kind::kTemporary) {
    const bool is_scalar = !type.is_container() && type.numel().is(1) && !is_complex(type.dtype);
    program_.slots.push_back({kind, type.is_container() ? 0 : type.numel() * size_of(type.dtype), type.is_container(),
                              is_scalar ? std::optional(storage_dtype(type.dtype)) : std::nullopt});
    is_read_.push_back(kind != Slot::Kind::kTemporary);
    return static_cast<int>(program_.slots.size()) - 1;
  }

  Place row_major_place(const Type& type) {
    return {add_slot(type), type.is_container() ? Shape() : row_major(type.shape)};
  }

  Fuser& open(const Block& block) { return *(fusers_[&block] = std::make_unique<Fuser>(stored_, is_read_, fuses_)); }

  /// Asks that a value be computed straight into `place`, whose strides may be left open.
  Place reserve(Value value, Place place, const Block& block) {
    if (value.block() == &block) reserved_.try_emplace(value, place);
    is_read_[place.slot] = true;
    return place;
  }

  /// Makes sure that `place` holds the value: it does already if the reservation was honoured.
  Place deliver(Value value, Place place, const Block& block) {
    const Place* stored = stored_.find(value);
    if (stored && stored->slot == place.slot) return *stored;
    is_read_[place.slot] = true;
    if (!value.type().is_container()) {
      return add_root({.value = value, .extents = value.shape(), .place = std::move(place)}, block);
    }
    fusers_.at(&block)->add(copy_step(stored->slot, place.slot));
    return place;
  }

  Place add_root(Root root, const Block& block) {
    root.known = stored_.count();
    const bool has_strides = static_cast<int>(root.place.strides.size()) == root.value.rank();
    root.order =
        has_strides && root.kind == Root::Kind::kPointwise ? order_of(root.place.strides) : memory_order(root, stored_);
    if (!has_strides) {
      Ints kept = root.order;
      std::erase_if(kept, [&](std::int64_t axis) { return axis >= root.value.rank(); });
      root.place.strides = dense_strides(root.value.shape(), kept);
    }
    Place place = root.place;
    fusers_.at(&block)->add(std::move(root));
    return place;
  }

  static Ints order_of(const Shape& strides) {
    Ints order = all_axes(static_cast<int>(strides.size()));
    std::ranges::stable_sort(order, std::greater(), [&](std::int64_t axis) { return estimate(strides[axis]); });
    return order;
  }

  /// Computes a value in its own block, which keeps it out of the loops that only use it.
  void store(Value value, Root root) {
    const auto reserved = reserved_.find(value);
    root.value = value;
    if (reserved != reserved_.end()) {
      root.place = reserved->second;
    } else {
      root.place.slot = add_slot(value.type());
    }
    stored_.add(value, add_root(std::move(root), *value.block()));
    policy_.note_stored(value);
  }

  void ensure_stored(Value value) {
    if (!stored_.find(value)) store(value, {.extents = value.shape()});
  }

  /// The load that reads a value, if that is all it takes and the address is linear in every axis.
  std::optional<Place> as_strided(Value value) {
    std::vector<Fault> faults;
    Tracer tracer(stored_, faults);
    Expr element = tracer.value_at(value, axis_variables(value.shape()));
    if (is_half(value.dtype())) element = to_storage(element, value.dtype());
    const Node& load = element.node();
    if (load.op != ScalarOp::kLoad || load.operands[0] >= 0) return std::nullopt;
    const Size address = is_complex(value.dtype()) ? floor_div(load.index, 2) : load.index;
    Place place{load.slot};
    for (int axis = 0; axis < value.rank(); ++axis) {
      const std::optional<Size> stride = address.stride_of(axis);
      if (!stride) return std::nullopt;
      place.strides.push_back(*stride);
    }
    place.offset = address - place.address_of(axis_variables(value.shape()));
    return place;
  }

  std::optional<Place> view_of_input(Value value) {
    Value base = value;
    while (base.definer() && base.definer()->has(kIndexMap)) base = base.definer()->operand(0);
    std::optional<Place> place = base.definer() ? std::nullopt : as_strided(value);
    if (!place || program_.slots[place->slot].kind != Slot::Kind::kInput) return std::nullopt;
    return std::all_of(place->strides.begin(), place->strides.end(), provably_non_negative) ? place : std::nullopt;
  }

  /// The matrix kernel reads its first operand in place, so this stores as little as makes it a strided view.
  void make_strided(Value value) {
    if (stored_.find(value)) return;
    if (value.definer()->has(kIndexMap)) {
      // A padded copy is computed from scratch, so what it pads need not be stored as well.
      if (!has_predicate(*value.definer())) make_strided(value.definer()->operand(0));
      if (as_strided(value)) return;
    }
    ensure_stored(value);
  }

  /// The filter of a depthwise convolution is read at every position, along its channels. A copy saves gathering it.
  void align_filter(const Operation& contraction) {
    const Value filter = contraction.operand(1);
    const Ints labels = Call(contraction).ints("b_labels");
    const int last = contraction.result().rank() - 1;
    const auto kept = std::ranges::count_if(labels, [&](std::int64_t label) { return label <= last; });
    if (labels.size() < 2 || labels.back() != last || kept != 1 || last < 2 || stored_.find(filter) ||
        reserved_.contains(filter))
      return;
    const std::optional<Place> place = as_strided(filter);
    if (place && place->strides.back().is(1)) return;
    reserved_[filter] = row_major_place(filter.type());
    ensure_stored(filter);
  }

  bool has_predicate(const Operation& map) {
    StoredValues only_operand;
    only_operand.add(map.operand(0), {0, row_major(map.operand(0).shape())});
    std::vector<Fault> faults;
    Tracer tracer(only_operand, faults);
    const Node& element = tracer.value_at(map.result(), axis_variables(map.result().shape())).node();
    return element.op != ScalarOp::kLoad || element.operands[0] >= 0;
  }

  void lower_block(const Block& block) {
    for (const Operation* op : block.operations()) {
      if (op->has(kTerminator)) continue;
      if (op->has(kLoop)) {
        lower_loop(*op);
      } else if (op->has(kBranch)) {
        lower_branch(*op);
      } else if (!op->regions().empty()) {
        lower_bands(*op);
      } else if (rules_of(*op).run) {
        lower_call(*op);
      } else {
        buffers_.make_room(*op, stored_, [&](Value operand) { ensure_stored(operand); });
        is_update(*op) ? lower_update(*op) : lower_primitive(*op);
      }
    }
  }

  void lower_primitive(const Operation& op) {
    const Value value = op.result();
    if (op.has(kContraction) && !is_matrix_product(op)) align_filter(op);
    const bool is_wanted = reserved_.contains(value) || (!fuses_ && !op.has(kSource));
    if (!policy_.should_store(op) && !is_wanted) return;
    Root root{.extents = value.shape()};
    const Shape looped = looped_extents(op);
    root.extents.insert(root.extents.end(), looped.begin(), looped.end());
    if (!looped.empty()) root.kind = is_matrix_product(op) ? Root::Kind::kContraction : Root::Kind::kReduction;
    if (root.kind == Root::Kind::kContraction && (!fuses_ || winograd_tile_of(op) == 0)) make_strided(op.operand(0));
    store(value, std::move(root));
  }

  /// The base is copied first; planning memory removes the copy if nothing else needs the base.
  void lower_update(const Operation& op) {
    const Value base = op.operand(0), value = op.result();
    const auto reserved = reserved_.find(value);
    Place place = reserved != reserved_.end() ? reserved->second : Place{add_slot(value.type())};
    is_read_[place.slot] = true;
    const bool is_open = static_cast<int>(place.strides.size()) != value.rank();
    Root root{Root::Kind::kUpdate, value, op.operand(1).shape()};

    const Place* source = stored_.find(base);
    const bool is_dense =
        source && (source->slot >= static_cast<int>(inputs_.size()) || inputs_[source->slot].is_dense);
    if (is_dense && (is_open || same_strides(value.shape(), place.strides, source->strides))) {
      place.strides = source->strides;
      fusers_.at(op.block())->add(copy_step(source->slot, place.slot));
    } else if (!source && base.definer()->has(kUndefined) && !op.operand(1).numel().is(0)) {
      // A concatenation takes the order of its first part. An empty one has no kernel, so nothing would allocate the
      // slot.
      const Root part{.value = op.operand(1), .extents = root.extents, .known = stored_.count()};
      if (is_open) place.strides = dense_strides(value.shape(), memory_order(part, stored_));
    } else {
      place = deliver(base, place, *op.block());
    }
    root.place = place;
    root.known = stored_.count();
    // Where writes may collide, their order is part of the result.
    root.order = rules_of(op).combine ? all_axes(static_cast<int>(root.extents.size())) : order_of(place.strides);
    fusers_.at(op.block())->add(std::move(root));
    stored_.add(value, place);
  }

  int row_major_slot(Value value, const Block& block) {
    const Place* place = stored_.find(value);
    const bool is_ready =
        place && (value.type().is_container() || same_strides(value.shape(), place->strides, row_major(value.shape())));
    return is_ready ? place->slot : deliver(value, row_major_place(value.type()), block).slot;
  }

  /// The slot that holds a view's elements in row-major order and nothing else, as for a transpose of a transpose.
  std::optional<int> slot_of_view(Value value) {
    Value base = value;
    while (!stored_.find(base) && base.definer()->has(kIndexMap)) base = base.definer()->operand(0);
    if (base == value || !stored_.find(base) || base.numel() != value.numel() || base.dtype() != value.dtype()) {
      return std::nullopt;
    }
    const std::optional<Place> place = as_strided(value);
    const bool is_whole =
        place && place->offset.is(0) && same_strides(value.shape(), place->strides, row_major(value.shape()));
    return is_whole ? std::optional(place->slot) : std::nullopt;
  }

  void lower_call(const Operation& op) {
    Step step{.kind = Step::Kind::kCall,
              .call = Call(op),
              .read_types = types_of(op.operands()),
              .write_types = types_of(op.results()),
              .origin = &op.origin_or_self(),
              .location = op.location};
    step.call.operands.clear();
    const bool only_reads = !is_on_containers(step);
    for (const Value operand : op.operands()) {
      const std::optional<int> viewed = only_reads ? slot_of_view(operand) : std::nullopt;
      step.reads.push_back(viewed ? *viewed : row_major_slot(operand, *op.block()));
    }
    for (const Value result : op.results()) {
      const auto reserved = reserved_.find(result);
      const bool is_reserved = reserved != reserved_.end() &&
                               (result.type().is_container() || reserved->second.strides == row_major(result.shape()));
      stored_.add(result, is_reserved ? reserved->second : row_major_place(result.type()));
      step.writes.push_back(stored_.find(result)->slot);
    }
    fusers_.at(op.block())->add(std::move(step), op.has(kBindsSizes | kEffect));
  }

  /// The condition and each carried value have one slot for the whole loop, which then holds the result.
  void lower_loop(const Operation& op) {
    const Values arguments = op.body().arguments();
    Step step{.kind = Step::Kind::kLoop, .flushes_subnormals = op.role == Role::kBackward};
    std::vector<Place> carried;
    for (const Value initial : op.operands()) {
      carried.push_back(deliver(initial, row_major_place(initial.type()), *op.block()));
      step.reads.push_back(carried.back().slot);
    }
    for (std::size_t i = 0; i < arguments.size(); ++i) stored_.add(arguments[i], carried[i + 1]);
    step.writes = step.reads;
    step.regions.push_back(lower_region(op.body(), carried));
    if (const Call call(op); call.has("saves")) {
      step.memory_budget = memory_budget_of(call);
      step.site = call.integer("site");
    }
    fusers_.at(op.block())->add(std::move(step));
    for (int i = 0; i < op.result_count(); ++i) stored_.add(op.result(i), carried[i + 1]);
  }

  void lower_branch(const Operation& op) {
    const int condition = row_major_slot(op.operand(0), *op.block());
    std::vector<Place> results;
    std::vector<int> slots;
    for (const Value result : op.results()) slots.push_back(results.emplace_back(row_major_place(result.type())).slot);
    Step step{.kind = Step::Kind::kBranch, .reads = {condition}, .writes = slots};
    for (const Region& side : op.regions()) step.regions.push_back(lower_region(*side, results));
    fusers_.at(op.block())->add(std::move(step));
    for (int i = 0; i < op.result_count(); ++i) stored_.add(op.result(i), results[i]);
  }

  /// The region is a program of its own.
  void lower_bands(const Operation& op) {
    const Call call(op);
    const Ints axes = call.ints("axes");
    auto bands = std::make_shared<Bands>(
        Bands{{}, call.sizes("rows")[0], call.sizes("band_rows")[0], call.sizes("height")[0], call.sizes("groups")[0]});
    bands->sums = call.integer("sums");
    Step step{.kind = Step::Kind::kBands, .bands = bands};
    std::vector<InputLayout> layouts;
    for (std::size_t i = 0; i < axes.size(); ++i) {
      const Value input = op.operands()[i];
      ensure_stored(input);
      const Place& place = *stored_.find(input);
      const bool is_dense = place.slot >= std::ssize(inputs_) || inputs_[place.slot].is_dense;
      step.reads.push_back(place.slot);
      layouts.push_back({place.strides, is_dense && axes[i] < 0});
      bands->strides.push_back(axes[i] < 0 ? 0 : place.strides[axes[i]] * size_of(input.dtype()));
    }
    std::vector<ResultPolicy> policies;
    for (const Value result : op.results()) {
      const Place place = row_major_place(result.type());
      stored_.add(result, place);
      step.writes.push_back(place.slot);
      bands->strides.push_back(place.strides[0] * size_of(result.dtype()));
      const bool is_sum = policies.size() + bands->sums >= op.results().size();
      policies.push_back({.overwrites = is_sum ? static_cast<int>(layouts.size()) : -1});
      if (is_sum) layouts.push_back({Shape(place.strides.begin() + 1, place.strides.end())});
    }
    bands->body = Lowering(op.body(), layouts, fuses_).run(policies);
    plan_memory(bands->body);
    fusers_.at(op.block())->add(std::move(step));
  }

  /// The steps that leave what a block yields in `targets`.
  std::vector<Step> lower_region(const Block& block, const std::vector<Place>& targets) {
    // New contents wait in slots of their own, since the old ones may still be needed.
    const Values& yielded = block.yielded();
    std::vector<Place> staged;
    for (std::size_t i = 0; i < yielded.size(); ++i) {
      const Place* place = stored_.find(yielded[i]);
      const bool is_unchanged = place && place->slot == targets[i].slot;
      staged.push_back(is_unchanged ? Place() : reserve(yielded[i], row_major_place(yielded[i].type()), block));
    }
    Fuser& inside = open(block);
    lower_block(block);
    for (std::size_t i = 0; i < yielded.size(); ++i) {
      if (staged[i].slot >= 0) deliver(yielded[i], staged[i], block);
    }
    for (std::size_t i = 0; i < yielded.size(); ++i) {
      if (staged[i].slot >= 0) inside.add(copy_step(staged[i].slot, targets[i].slot, true));
    }
    return inside.finish(program_.faults);
  }

  const Block& top_;
  const std::vector<InputLayout>& inputs_;
  bool fuses_;
  InliningPolicy policy_;
  BufferCounter buffers_;
  HostProgram program_;
  StoredValues stored_;
  std::vector<bool> is_read_;
  std::unordered_map<Value, Place, ValueHash> reserved_;
  std::unordered_map<const Block*, std::unique_ptr<Fuser>> fusers_;
};

}  // namespace

HostProgram lower(const Program& program, const std::vector<InputLayout>& inputs,
                  const std::vector<ResultPolicy>& results, bool fuses) {
  return Lowering(program.block(), inputs, fuses).run(results);
}

}  // namespace piragua
