#include "backends/cpu/packing.h"

namespace piragua::cpu {
namespace {

void transpose(const IrWriter& ir, Registers& square) {
  const auto lanes = static_cast<int>(square.size());
  for (int distance = 1; distance < lanes; distance *= 2) {
    std::vector<int> upper, lower;
    for (int lane = 0; lane < lanes; ++lane) {
      upper.push_back((lane & distance) == 0 ? lane : lanes + lane - distance);
      lower.push_back(upper.back() + distance);
    }
    for (int i = 0; i < lanes; ++i) {
      if ((i & distance) != 0) continue;
      Register first = square[i], second = square[i + distance];
      square[i] = ir.shuffle(first, second, upper);
      square[i + distance] = ir.shuffle(first, second, lower);
    }
  }
}

/// Copies one run of one panel.
class RunPacker {
 public:
  /// `target` is where the run's step 0 would go.
  RunPacker(KernelWriter& w, const Product& product, const Panel& panel, Register target)
      : w_(w), ir_(w.ir), product_(product), panel_(panel), target_(target), last_axis_(w.kernel.rank() - 1) {}

  void pack(Register begin, Register end) const {
    if (is_transposed()) {
      panel_.for_each_vector(true, [&](Register offset) {
        for_each_step(pack_squares(offset, begin, end), end, [&](Register step) { copy(step, offset); });
      });
    } else {
      for_each_step(begin, end,
                    [&](Register step) { panel_.for_each_vector(true, [&](Register offset) { copy(step, offset); }); });
    }
  }

 private:
  bool is_transposed() const {
    const Node& b = w_.kernel.nodes[product_.b];
    const Size& length = w_.kernel.extents.back();
    return b.op == ScalarOp::kLoad && b.operands[0] < 0 && b.index.stride_of(last_axis_) == Size(1) &&
           !(length.is_constant() && length.constant() < product_.lanes);
  }

  void put(Register step, Register offset, Register value) const {
    Register index = ir_.add(ir_.multiply(step, ir_.integer(product_.panel_width())), offset);
    ir_.store(ir_.element_pointer(target_, product_.dtype, index), product_.dtype, value);
  }

  void copy(Register step, Register offset) const { put(step, offset, panel_.padded(product_.b)); }

  void for_each_step(Register begin, Register end, const std::function<void(Register)>& body) const {
    w_.hoist({product_.b}, {}, 0);
    ir_.loop(begin, end, 1, {}, [&](Register step, const Registers&) {
      const KernelWriter::Scope scope(w_);
      w_.bind(last_axis_, step);
      body(step);
      return Registers();
    });
  }

  /// Shuffles beat gathers several times over. Returns where it stopped.
  Register pack_squares(Register offset, Register begin, Register end) const {
    const int lanes = product_.lanes;
    Register stop = ir_.binary(LLVMAnd, end, ir_.integer(-lanes));
    Register first_column = ir_.add(panel_.first_column(), offset);
    Register last_column = ir_.subtract(panel_.end_column(), ir_.integer(1));
    const bool is_whole = product_.columns.is_constant() && product_.columns.constant() % lanes == 0;
    ir_.loop(begin, stop, lanes, {}, [&](Register step, const Registers&) {
      Registers square;
      for (int i = 0; i < lanes; ++i) {
        const KernelWriter::Scope scope(w_);
        Register column = ir_.add(first_column, ir_.integer(i));
        w_.bind(product_.column_axis, is_whole ? column : ir_.min(column, last_column));
        w_.bind_vector(last_axis_, step, lanes);
        square.push_back(w_.node(product_.b));
      }
      transpose(ir_, square);
      for (int i = 0; i < lanes; ++i) put(ir_.add(step, ir_.integer(i)), offset, square[i]);
      return Registers();
    });
    return stop;
  }

  KernelWriter& w_;
  IrWriter& ir_;
  const Product& product_;
  const Panel& panel_;
  Register target_;
  int last_axis_;
};

}  // namespace

Depth::Depth(const Kernel& kernel, const Size& most_steps, DerivedSymbols& derived)
    : leading(kernel.extents.begin() + kernel.outer_rank, kernel.extents.end() - 1),
      first_axis(kernel.outer_rank),
      last_axis(kernel.rank() - 1),
      runs(derived.add(product(leading))),
      length(kernel.extents.back()),
      steps(derived.add(runs * length)) {
  constexpr std::int64_t kWidestVector = 16;
  chunk = derived.add(min(ceil_div(derived.add(even_part(length, most_steps)), kWidestVector) * kWidestVector, length));
  chunks = derived.add(max(ceil_div(length, chunk), 1));
  runs_per_block = runs.is(1) ? 1 : derived.add(even_part(runs, derived.add(max(floor_div(most_steps, length), 1))));
  blocks = derived.add(max(ceil_div(runs, runs_per_block), 1) * chunks);
  block_steps = derived.add(runs_per_block * chunk);
}

DepthBlock::DepthBlock(KernelWriter& w, const Depth& depth, Register index) : w_(w), depth_(depth) {
  IrWriter& ir = w.ir;
  const Registers at =
      w.coordinates_of(depth.blocks.is(1) ? ir.integer(0) : index, {depth.runs.is(1) ? 1 : depth.blocks, depth.chunks});
  first_run_ = ir.multiply(at[0], w.size(depth.runs_per_block));
  end_run_ = ir.min(ir.add(first_run_, w.size(depth.runs_per_block)), w.size(depth.runs));
  begin = ir.multiply(at[1], w.size(depth.chunk));
  end = ir.min(ir.add(begin, w.size(depth.chunk)), w.size(depth.length));
  first_step = ir.add(ir.multiply(first_run_, w.size(depth.length)), begin);
  step_count = ir.multiply(ir.subtract(end_run_, first_run_), ir.subtract(end, begin));
  start_ = w.coordinates_of(first_run_, depth.leading);
}

Registers DepthBlock::for_each_run(const Registers& carried,
                                   const std::function<Registers(Register done, const Registers&)>& body) const {
  IrWriter& ir = w_.ir;
  Registers state = carried;
  state.push_back(ir.integer(0));
  const auto run = [&](const Registers& coordinates, const Registers& values) {
    for (int i = 0; i < std::ssize(coordinates); ++i) w_.bind(depth_.first_axis + i, coordinates[i]);
    Registers next = body(values.back(), Registers(values.begin(), values.end() - 1));
    next.push_back(ir.add(values.back(), ir.subtract(end, begin)));
    return next;
  };
  state = w_.for_each_flat(depth_.leading, first_run_, end_run_, state, run, start_);
  state.pop_back();
  return state;
}

void DepthBlock::bind_start() const {
  for (int i = 0; i < std::ssize(start_); ++i) w_.bind(depth_.first_axis + i, start_[i]);
  w_.bind(depth_.last_axis, begin);
}

void write_packing(IrWriter& ir, const Kernel& kernel, const Product& product, const Depth& depth,
                   const std::vector<int>& batch_axes, const std::string& name) {
  KernelWriter w(ir, kernel, name);
  Shape extents;
  for (const int axis : batch_axes) extents.push_back(kernel.extents[axis]);
  extents.push_back(product.panels());
  ir.loop(w.first_task, w.end_task, 1, {}, [&](Register task, const Registers&) {
    const KernelWriter::Scope scope(w);
    const Registers at = w.coordinates_of(task, {piragua::product(extents), depth.blocks});
    const Registers position = w.coordinates_of(at[0], extents);
    for (std::size_t i = 0; i < batch_axes.size(); ++i) w.bind(batch_axes[i], position[i]);
    const Panel panel(w, product, position.back());
    const DepthBlock block(w, depth, at[1]);
    Register first_row = ir.add(ir.multiply(at[0], w.size(depth.steps)), ir.subtract(block.first_step, block.begin));
    return block.for_each_run({}, [&](Register done, const Registers&) {
      Register offset = ir.multiply(ir.add(first_row, done), ir.integer(product.panel_width()));
      RunPacker(w, product, panel, ir.element_pointer(w.prepared, product.dtype, offset)).pack(block.begin, block.end);
      return Registers();
    });
  });
  ir.end_function();
}

}  // namespace piragua::cpu
