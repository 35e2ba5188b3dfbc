// Elementwise kernels and reductions. The axis that is innermost in memory is vectorised: along the rows that are
// reduced, or across the columns.
#include <algorithm>

#include "backends/cpu/arithmetic.h"
#include "backends/cpu/kernel_writer.h"
#include "backends/cpu/schedule.h"
#include "kernel/evaluate.h"

namespace piragua::cpu {
namespace {

/// The elements of the vector axis in one task, without and with reductions.
constexpr std::int64_t kElementChunk = 2048, kColumnChunk = 256;
/// The points in one block of a reduction.
constexpr std::int64_t kRowBlock = 8192, kColumnBlock = 256;
constexpr std::int64_t kFewRows = 8, kManyLoads = 12;
constexpr int kPartialBytes = 8;

bool is_at_most(const Size& size, std::int64_t limit) { return size.is_constant() && size.constant() <= limit; }

/// Divides a space whose last axis is long into blocks of about `target` points, whatever the thread count. An item is
/// one chunk of the last axis at one position of the others; the chunk is an item's first coordinate.
struct Blocking {
  Blocking(const Shape& extents, std::int64_t target);

  std::int64_t chunk;
  Shape items;
  Size items_per_block, blocks;
};

Blocking::Blocking(const Shape& extents, std::int64_t target)
    : chunk(target),
      items{ceil_div(extents.back(), target)},
      items_per_block(extents.size() == 1 ? 1 : floor_div(target, max(min(extents.back(), target), 1))) {
  items.insert(items.end(), extents.begin(), extents.end() - 1);
  blocks = max(ceil_div(product(items), items_per_block), 1);
}

class LoopSchedule final : public Schedule {
 public:
  LoopSchedule(const Kernel& kernel, const Target& target)
      : kernel_(kernel),
        analysis_(kernel),
        outer_(kernel.extents.begin(), kernel.extents.begin() + kernel.outer_rank),
        inner_(kernel.extents.begin() + kernel.outer_rank, kernel.extents.end()),
        is_rows_(kernel.reduces_rows && !inner_.empty()),
        vector_axis_((is_rows_ ? kernel.rank() : kernel.outer_rank) - 1) {
    choose_widths(target);
    if (inner_.empty()) return;
    const std::int64_t block = is_rows_ ? kRowBlock : kColumnBlock;
    const bool has_few_tasks = is_rows_ ? is_at_most(product(outer_), kFewRows) : outer_.size() <= 2;
    is_split_ = has_few_tasks && analysis_.stage_count() == 1 && !analysis_.reductions_in(0).empty() &&
                !is_at_most(product(inner_), 2 * block);
    blocking_.emplace(inner_, is_split_ ? block : 2 * block);
  }

  LaunchPlan plan() const override {
    LaunchPlan plan{.tasks = product(task_extents(task_blocks()))};
    std::int64_t cost = 2 * static_cast<std::int64_t>(kernel_.stores.size());
    for (const Node& node : kernel_.nodes) {
      cost += node.op >= ScalarOp::kPow ? 200 : node.op == ScalarOp::kLoad ? 3 : node.op != ScalarOp::kConstant;
    }
    if (!kernel_.is_ordered) plan.work = product(kernel_.extents) * cost;
    if (is_split_) {
      plan.finishing_tasks = product(task_extents(1));
      plan.shared_bytes = partial_count() * kPartialBytes * static_cast<int>(analysis_.reductions_in(0).size());
    }
    return plan;
  }

  void write(IrWriter& ir, const std::string& name) const override {
    KernelWriter w(ir, kernel_, name);
    if (blocking_) {
      for (const Size& size : {blocking_->items_per_block, blocking_->blocks}) w.hoist_size(size, 0);
    }
    for_each_outer_point(w, task_blocks(), [&] {
      if (is_split_) return write_partials(w);
      for (int stage = 0; stage < analysis_.stage_count(); ++stage) {
        w.hoist(analysis_.reductions_in(stage), analysis_.inner_stores_in(stage), stage);
        combine_blocks(w, analysis_.reductions_in(stage), [&] { return reduce_block(w, stage); });
      }
      w.perform(analysis_.outer_stores());
    });
    ir.end_function();
    if (is_split_) write_finish(ir, name + kFinishSuffix);
  }

 private:
  void choose_widths(const Target& target) {
    if (vector_axis_ < 0) return;
    int element_bytes = 4;
    bool calls_library = false;
    for (const Node& node : kernel_.nodes) {
      if (node.dtype == DType::kFloat64) element_bytes = 8;
      calls_library |= node.op >= ScalarOp::kPow ||
                       (!is_float(node.dtype) && (node.op == ScalarOp::kDiv || node.op == ScalarOp::kRem));
    }
    // Lanes whose stores may collide have to go one at a time.
    for (const Store& store : kernel_.stores) {
      bool is_indirect = false;
      for_each_node_in(store.address, [&](int id) { is_indirect |= (analysis_.axes_of(id) >> vector_axis_ & 1) != 0; });
      const bool moves_evenly = !store.address.stride_of(vector_axis_).value_or(0).is(0);
      if (kernel_.is_ordered && (is_indirect || !moves_evenly)) return;
    }
    lanes_ = target.vector_bytes / element_bytes;
    // Several vectors at once hide latency, but cost compile time, and a tail loop where the extent is unknown.
    const Size& extent = kernel_.extents[vector_axis_];
    const std::size_t nodes = kernel_.nodes.size();
    const bool is_roomy = extent.is_constant() || lanes_ <= 8;
    const bool has_many_chains = std::ranges::count_if(kernel_.nodes, [&](const Node& node) {
                                   return node.op == ScalarOp::kLoad && node.index.has_axis(vector_axis_);
                                 }) >= kManyLoads;
    // Four long chains at once would spill from 16 registers.
    const std::size_t most_nodes_for_four = target.vector_registers > 16 ? 160 : 40;
    wide_lanes_ = lanes_ * (calls_library || has_many_chains || nodes > 300                  ? 1
                            : is_roomy && nodes <= most_nodes_for_four && element_bytes == 4 ? 4
                                                                                             : 2);
    while (wide_lanes_ > lanes_ && is_at_most(extent, wide_lanes_ - 1)) wide_lanes_ /= 2;
  }

  bool is_columns() const { return !is_rows_ && vector_axis_ >= 0; }
  std::int64_t chunk() const { return inner_.empty() ? kElementChunk : kColumnChunk; }
  bool is_chunked() const { return is_columns() && lanes_ > 1; }
  Size task_blocks() const { return is_split_ ? blocking_->blocks : 1; }
  int block_axis() const { return kernel_.rank(); }

  /// A task's coordinates are a chunk of the vector axis, a block of the reduction, and the other outer axes.
  Shape task_extents(const Size& blocks) const {
    Shape extents = {is_chunked() ? ceil_div(outer_.back(), chunk()) : 1, blocks};
    extents.insert(extents.end(), outer_.begin(), outer_.end() - (is_chunked() ? 1 : 0));
    return extents;
  }

  Size partial_count() const { return blocking_->blocks * product(outer_); }

  Size partial_address() const {
    Size address = Size::axis(block_axis(), blocking_->blocks);
    for (int axis = 0; axis < kernel_.outer_rank; ++axis) {
      address = address * outer_[axis] + Size::axis(axis, outer_[axis]);
    }
    return address;
  }

  Register partials_of(KernelWriter& w, int id) const {
    const std::vector<int> all = analysis_.reductions_in(0);
    const auto position = static_cast<int>(std::find(all.begin(), all.end(), id) - all.begin());
    return w.ir.element_pointer(w.shared, DType::kInt64, w.size(partial_count() * position));
  }

  /// Wide steps and then masked ones. `body` is told which it is in.
  Registers vector_loop(KernelWriter& w, Register begin, Register end, Registers carried,
                        const std::function<Registers(bool is_wide, const Registers&)>& body) const {
    IrWriter& ir = w.ir;
    const Size& extent = kernel_.extents[vector_axis_];
    const auto is_multiple_of = [&](int lanes) {
      return lanes == 1 || (extent.is_constant() && extent.constant() % lanes == 0);
    };
    const auto steps = [&](Register from, Register to, int lanes, bool is_wide) {
      carried = ir.loop(from, to, lanes, carried, [&](Register first, const Registers& values) {
        const KernelWriter::Scope scope(w);
        w.bind_vector(vector_axis_, first, lanes, is_wide || is_multiple_of(lanes) ? nullptr : end);
        return body(is_wide, values);
      });
    };
    Register middle = is_multiple_of(wide_lanes_) ? end : ir.binary(LLVMAnd, end, ir.integer(-wide_lanes_));
    steps(begin, middle, wide_lanes_, true);
    if (!is_multiple_of(wide_lanes_)) steps(middle, end, lanes_, false);
    return carried;
  }

  static std::pair<Register, Register> chunk_bounds(KernelWriter& w, Register index, std::int64_t chunk,
                                                    const Size& extent) {
    if (is_at_most(extent, chunk)) return {w.ir.integer(0), w.size(extent)};
    Register begin = w.ir.multiply(index, w.ir.integer(chunk));
    return {begin, w.ir.min(w.ir.add(begin, w.ir.integer(chunk)), w.size(extent))};
  }

  void for_each_outer_point(KernelWriter& w, const Size& blocks, const std::function<void()>& body) const {
    std::vector<const Store*> stores;
    for (const Store& store : kernel_.stores) stores.push_back(&store);
    w.hoist({}, stores, 0);
    const Shape extents = task_extents(blocks);
    w.for_each_flat(extents, w.first_task, w.end_task, {}, [&](const Registers& task, const Registers&) {
      w.bind(block_axis(), task[1]);
      for (std::size_t i = 2; i < task.size(); ++i) w.bind(static_cast<int>(i) - 2, task[i]);
      if (!is_chunked()) {
        body();
        return Registers();
      }
      w.hoist({}, stores, 0);
      const auto [begin, end] = chunk_bounds(w, task[0], chunk(), outer_.back());
      return vector_loop(w, begin, end, {}, [&](bool, const Registers&) {
        body();
        return Registers();
      });
    });
  }

  Combine combine_of(int id) const { return static_cast<Combine>(kernel_.nodes[id].slot); }

  Registers identities(const IrWriter& ir, const std::vector<int>& reductions, int lanes) const {
    Registers values;
    for (const int id : reductions) {
      values.push_back(
          ir.constant(identity_of(combine_of(id), kernel_.nodes[id].dtype), kernel_.nodes[id].dtype, lanes));
    }
    return values;
  }

  /// Binds every inner axis but the last, and hands `body` the range of that one.
  Registers for_each_inner_run(KernelWriter& w, const Registers& carried,
                               const std::function<Registers(Register, Register, const Registers&)>& body) const {
    IrWriter& ir = w.ir;
    Register per_block = w.size(blocking_->items_per_block);
    Register first = ir.multiply(w.size(Size::axis(block_axis(), blocking_->blocks)), per_block);
    Register end = ir.min(w.size(product(blocking_->items)), ir.add(first, per_block));
    return w.for_each_flat(blocking_->items, first, end, carried, [&](const Registers& item, const Registers& values) {
      for (std::size_t i = 1; i < item.size(); ++i) w.bind(kernel_.outer_rank + static_cast<int>(i) - 1, item[i]);
      const auto [begin, stop] = chunk_bounds(w, item[0], blocking_->chunk, inner_.back());
      return body(begin, stop, values);
    });
  }

  /// Products are added as they are made.
  Register with_term_added(KernelWriter& w, int id, Register sum) const {
    const Node& term = kernel_.nodes[id];
    if (term.op != ScalarOp::kMul && term.op != ScalarOp::kFma) {
      return emit_combine(w.ir, Combine::kSum, term.dtype, sum, w.node(id));
    }
    if (term.op == ScalarOp::kFma) sum = with_term_added(w, term.operands[2], sum);
    return emit_arithmetic(w.ir, ScalarOp::kFma, term.dtype, term.dtype,
                           {w.node(term.operands[0]), w.node(term.operands[1]), sum});
  }

  /// One block of one pass; gives its part of each reduction.
  Registers reduce_block(KernelWriter& w, int stage) const {
    IrWriter& ir = w.ir;
    const std::vector<int> reductions = analysis_.reductions_in(stage);
    const std::vector<const Store*> stores = analysis_.inner_stores_in(stage);
    const std::size_t count = reductions.size();
    // Along rows there are two sets of sums: one for the wide steps and one for the rest.
    Registers sums = identities(ir, reductions, is_rows_ ? wide_lanes_ : w.lanes());
    if (is_rows_) {
      for (Register narrow : identities(ir, reductions, lanes_)) sums.push_back(narrow);
    }
    const auto accumulate = [&](bool is_first_set, Registers next) {
      for (std::size_t i = 0; i < count; ++i) {
        const Node& node = kernel_.nodes[reductions[i]];
        Register& sum = next[is_first_set ? i : count + i];
        Register updated = combine_of(reductions[i]) == Combine::kSum && is_float(node.dtype)
                               ? with_term_added(w, node.operands[0], sum)
                               : emit_combine(ir, combine_of(reductions[i]), node.dtype, sum, w.node(node.operands[0]));
        sum = is_rows_ && w.mask() ? ir.select(w.mask(), updated, sum) : updated;
      }
      w.perform(stores);
      return next;
    };

    w.hoist(reductions, stores, stage);
    if (inner_.empty()) {
      sums = accumulate(true, sums);
    } else {
      sums = for_each_inner_run(w, sums, [&](Register begin, Register end, const Registers& values) {
        w.hoist(reductions, stores, stage);
        if (is_rows_) return vector_loop(w, begin, end, values, accumulate);
        return ir.loop(begin, end, 1, values, [&](Register position, const Registers& running) {
          const KernelWriter::Scope scope(w);
          w.bind(kernel_.rank() - 1, position);
          return accumulate(true, running);
        });
      });
    }
    for (std::size_t i = 0; i < count; ++i) {
      const Combine combine = combine_of(reductions[i]);
      const DType dtype = kernel_.nodes[reductions[i]].dtype;
      if (is_rows_) {
        Register both =
            emit_combine(ir, combine, dtype, fold_lanes(ir, combine, dtype, sums[i], lanes_), sums[count + i]);
        sums[i] = fold_lanes(ir, combine, dtype, both, 1);
      }
    }
    sums.resize(count);
    return sums;
  }

  /// Sets the reductions' nodes from what `parts` gives for each block.
  void combine_blocks(KernelWriter& w, const std::vector<int>& reductions,
                      const std::function<Registers()>& parts) const {
    IrWriter& ir = w.ir;
    Registers totals;
    if (!blocking_ || blocking_->blocks.is(1)) {
      totals = parts();
      for (std::size_t i = 0; i < totals.size(); ++i) w.set_node(reductions[i], totals[i]);
      return;
    }
    // There may be millions of blocks, and a float32 total would stop growing.
    const auto wide = [&](int id) {
      return is_float(kernel_.nodes[id].dtype) ? DType::kFloat64 : kernel_.nodes[id].dtype;
    };
    const auto converted = [&](Register value, DType from, DType to) {
      return from == to ? value : emit_arithmetic(ir, ScalarOp::kCast, from, to, {value});
    };
    for (const int id : reductions) {
      totals.push_back(ir.constant(identity_of(combine_of(id), wide(id)), wide(id), w.lanes()));
    }
    totals = ir.loop(ir.integer(0), w.size(blocking_->blocks), 1, totals, [&](Register block, Registers next) {
      const KernelWriter::Scope scope(w);
      w.bind(block_axis(), block);
      const Registers added = parts();
      for (std::size_t i = 0; i < next.size(); ++i) {
        const int id = reductions[i];
        next[i] =
            emit_combine(ir, combine_of(id), wide(id), next[i], converted(added[i], kernel_.nodes[id].dtype, wide(id)));
      }
      return next;
    });
    for (std::size_t i = 0; i < totals.size(); ++i) {
      w.set_node(reductions[i], converted(totals[i], wide(reductions[i]), kernel_.nodes[reductions[i]].dtype));
    }
  }

  void write_partials(KernelWriter& w) const {
    const std::vector<int> reductions = analysis_.reductions_in(0);
    const Registers parts = reduce_block(w, 0);
    for (std::size_t i = 0; i < parts.size(); ++i) {
      w.store(partials_of(w, reductions[i]), kernel_.nodes[reductions[i]].dtype, partial_address(), parts[i]);
    }
  }

  void write_finish(IrWriter& ir, const std::string& name) const {
    KernelWriter w(ir, kernel_, name);
    const std::vector<int> reductions = analysis_.reductions_in(0);
    for_each_outer_point(w, 1, [&] {
      combine_blocks(w, reductions, [&] {
        Registers parts;
        for (const int id : reductions) {
          parts.push_back(w.load(partials_of(w, id), kernel_.nodes[id].dtype, partial_address()));
        }
        return parts;
      });
      w.perform(analysis_.outer_stores());
    });
    ir.end_function();
  }

  const Kernel& kernel_;
  KernelAnalysis analysis_;
  Shape outer_, inner_;
  bool is_rows_;
  /// -1 if the kernel has no axes.
  int vector_axis_;
  int lanes_ = 1, wide_lanes_ = 1;
  /// Reductions go block by block, which bounds their rounding error. If split, each block is a task.
  std::optional<Blocking> blocking_;
  bool is_split_ = false;
};

}  // namespace

std::unique_ptr<Schedule> schedule_loops(const Kernel& kernel, const Target& target) {
  return std::make_unique<LoopSchedule>(kernel, target);
}

}  // namespace piragua::cpu
