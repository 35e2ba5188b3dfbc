// Matrix products and convolutions. A tile of rows x vectors stays in registers while it is summed: each step
// broadcasts one element of `a` for each row, and multiplies it by one row of a panel of `b`. Rows and sums may each
// span several axes with any strides, which is all that a convolution needs.
#include <algorithm>

#include "backends/cpu/arithmetic.h"
#include "backends/cpu/kernel_writer.h"
#include "backends/cpu/schedule.h"

namespace piragua::cpu {
namespace {

/// The depth of a panel, which then stays in the second-level cache, and the tiles that share it when there are
/// several.
constexpr std::int64_t kPanelDepth = 512, kTilesPerPanel = 96;

class MatrixSchedule final : public Schedule {
 public:
  MatrixSchedule(const Kernel& kernel, const Target& target, int sum)
      : kernel_(kernel),
        analysis_(kernel),
        sum_(sum),
        a_(kernel.nodes[kernel.nodes[sum].operands[0]].operands[0]),
        b_(kernel.nodes[kernel.nodes[sum].operands[0]].operands[1]),
        dtype_(kernel.nodes[sum].dtype),
        column_axis_(kernel.outer_rank - 1),
        columns_(kernel.extents[column_axis_]),
        depth_(Shape(kernel.extents.begin() + kernel.outer_rank, kernel.extents.end()), kPanelDepth),
        lanes_(target.vector_bytes / size_of(dtype_)) {
    for (int axis = 0; axis < column_axis_; ++axis) {
      const bool is_batch = (analysis_.axes_of(b_) >> axis & 1) != 0;
      (is_batch ? batch_axes_ : row_axes_).push_back(axis);
      (is_batch ? batch_ : rows_).push_back(kernel.extents[axis]);
    }
    choose_tiles(target.vector_registers / 8);
    choose_packing();
  }

  LaunchPlan plan() const override {
    const Size tiles_kept = depth_.blocks.is(1) ? 1 : kTilesPerPanel;
    return {.tasks = product(task_extents()),
            .work = floor_div(product(kernel_.extents), 2) +
                    product(batch_) * columns_ * product(rows_) * static_cast<int>(kernel_.nodes.size()),
            .scratch_bytes = (tiles_kept * tile_rows_ + kPanelDepth) * panel_width() * size_of(dtype_)};
  }

  void write(IrWriter& ir, const std::string& name) const override {
    KernelWriter w(ir, kernel_, name);
    w.hoist({}, analysis_.outer_stores(), 0);
    const Shape extents = task_extents();
    // Each turn takes a run of tiles that share a panel.
    ir.uneven_loop(w.first_task, w.end_task, {}, [&](Register task, const Registers&) {
      const KernelWriter::Scope scope(w);
      const Registers position = w.coordinates_of(task, extents);
      for (std::size_t i = 0; i < batch_axes_.size(); ++i) w.bind(batch_axes_[i], position[i]);
      Panel panel{ir.multiply(position[batch_.size()], ir.integer(panel_width()))};
      panel.end_column = ir.min(ir.add(panel.first_column, ir.integer(panel_width())), w.size(columns_));

      Register blocks = w.size(depth_.blocks), has_blocks = ir.less(ir.integer(1), blocks),
               first_tile = position.back();
      Register run = ir.min(ir.subtract(w.end_task, task), ir.subtract(w.size(extents.back()), first_tile));
      run = ir.select(has_blocks, ir.min(run, ir.integer(kTilesPerPanel)), run);
      ir.loop(ir.integer(0), blocks, 1, {}, [&](Register block, const Registers&) {
        panel.block = block;
        if (packs_) pack(w, panel);
        return ir.loop(ir.integer(0), run, 1, {}, [&](Register turn, const Registers&) {
          Register kept = ir.multiply(ir.select(has_blocks, turn, ir.integer(0)),
                                      ir.integer(std::int64_t{tile_rows_} * panel_width()));
          Register tile = ir.element_pointer(w.scratch, dtype_, ir.add(kept, ir.integer(kPanelDepth * panel_width())));
          Register first_row = ir.multiply(ir.add(first_tile, turn), ir.integer(tile_rows_));
          multiply(w, panel, first_row, tile);
          ir.when(ir.compare(LLVMIntEQ, ir.add(block, ir.integer(1)), blocks),
                  [&] { finish(w, panel, first_row, tile); });
          return Registers();
        });
      });
      return Registers{ir.add(task, run)};
    });
    ir.end_function();
  }

 private:
  struct Panel {
    Register first_column, end_column, block;
  };
  using RunBody = std::function<Registers(Register begin, Register end, Register packed_row, const Registers& carried)>;

  /// The last panel may be narrower, so it has a tile of its own; with unknown columns there are several to choose
  /// from.
  void choose_tiles(int most_vectors) {
    if (!columns_.is_constant()) {
      for (int vectors = most_vectors; vectors > 0; vectors /= 2) widths_.push_back(vectors);
    } else {
      const std::int64_t needed = std::max<std::int64_t>(1, ceil_div(columns_, lanes_).constant());
      if (needed >= most_vectors) widths_.push_back(most_vectors);
      if (needed % most_vectors != 0) widths_.push_back(static_cast<int>(needed % most_vectors));
    }
    // Each row takes a general register, so a narrow tile cannot be much taller.
    const int tallest = widths_[0] < most_vectors ? 8 : 6;
    const Size rows = product(rows_);
    tile_rows_ = tallest;
    if (rows.is_constant() && rows.constant() > 0) {
      tile_rows_ = static_cast<int>(ceil_div(rows, ceil_div(rows, tallest)).constant());
    }
  }

  /// `b` is read in place if it already lies like a panel, or if too few tiles would share a copy.
  void choose_packing() {
    const Node& b = kernel_.nodes[b_];
    if (b.op != ScalarOp::kLoad || b.operands[0] >= 0 || b.index.stride_of(column_axis_) != Size(1)) return;
    if (!columns_.is_constant() || columns_.constant() % lanes_ != 0) return;
    const Size rows = product(rows_);
    packs_ = columns_.constant() > panel_width() && !(rows.is_constant() && rows.constant() <= 3 * tile_rows_);
  }

  int panel_width() const { return widths_[0] * lanes_; }

  Shape task_extents() const {
    Shape extents = batch_;
    extents.push_back(ceil_div(columns_, panel_width()));
    extents.push_back(ceil_div(product(rows_), tile_rows_));
    return extents;
  }

  /// Whether the tile with `widths_[i]` vectors is the one for this panel.
  Register is_chosen(IrWriter& ir, const Panel& panel, std::size_t i) const {
    Register width = ir.subtract(panel.end_column, panel.first_column);
    Register fits = i == 0 ? nullptr : ir.less(width, ir.integer(std::int64_t{widths_[i]} * lanes_ + 1));
    Register is_needed =
        i + 1 == widths_.size() ? nullptr : ir.less(ir.integer(std::int64_t{widths_[i + 1]} * lanes_), width);
    return fits || is_needed ? ir.both(fits, is_needed) : ir.constant(true, DType::kBool);
  }

  /// Walks one block of the sum: binds every inner axis but the last, and hands `body` a range of that one.
  Registers for_each_run(KernelWriter& w, const Panel& panel, Registers carried, const RunBody& body) const {
    IrWriter& ir = w.ir;
    const Size& last = kernel_.extents.back();
    Register per_block = w.size(depth_.items_per_block), first = ir.multiply(panel.block, per_block);
    carried.push_back(ir.integer(0));
    carried = w.for_each_flat(depth_.items, first, ir.min(ir.add(first, per_block), w.size(product(depth_.items))),
                              carried, [&](const Registers& item, const Registers& values) {
                                for (std::size_t i = 1; i < item.size(); ++i) {
                                  w.bind(kernel_.outer_rank + static_cast<int>(i) - 1, item[i]);
                                }
                                Register begin = ir.multiply(item[0], ir.integer(kPanelDepth)),
                                         end = ir.min(ir.add(begin, ir.integer(kPanelDepth)), w.size(last));
                                Registers next = body(begin, end, ir.subtract(values.back(), begin),
                                                      Registers(values.begin(), values.end() - 1));
                                next.push_back(ir.add(values.back(), ir.subtract(end, begin)));
                                return next;
                              });
    carried.pop_back();
    return carried;
  }

  Register packed_at(KernelWriter& w, Register row, Register column) const {
    return w.ir.element_pointer(w.scratch, dtype_, w.ir.add(w.ir.multiply(row, w.ir.integer(panel_width())), column));
  }

  void for_each_vector(KernelWriter& w, const Panel& panel, Register width,
                       const std::function<void(Register offset)>& body) const {
    const bool is_whole = columns_.is_constant() && columns_.constant() % lanes_ == 0;
    w.ir.loop(w.ir.integer(0), width, lanes_, {}, [&](Register offset, const Registers&) {
      const KernelWriter::Scope scope(w);
      w.bind_vector(column_axis_, w.ir.add(panel.first_column, offset), lanes_, is_whole ? nullptr : panel.end_column);
      body(offset);
      return Registers();
    });
  }

  /// Columns past the end become zeros, since leftovers could be subnormal and slow.
  void pack(KernelWriter& w, const Panel& panel) const {
    IrWriter& ir = w.ir;
    Register width = ir.integer(panel_width());
    for (std::size_t i = 1; i < widths_.size(); ++i) {
      width = ir.select(is_chosen(ir, panel, i), ir.integer(std::int64_t{widths_[i]} * lanes_), width);
    }
    const int last_axis = kernel_.rank() - 1;
    const auto copy = [&](Register row, Register offset) {
      Register value = ir.splat(w.node(b_), lanes_);
      ir.store(packed_at(w, row, offset), dtype_,
               w.mask() ? ir.select(w.mask(), value, ir.constant(0, dtype_)) : value);
    };
    const auto for_each_row = [&](Register begin, Register end, const std::function<void(Register)>& body) {
      w.hoist({b_}, {}, 0);
      ir.loop(begin, end, 1, {}, [&](Register position, const Registers&) {
        const KernelWriter::Scope scope(w);
        w.bind(last_axis, position);
        body(position);
        return Registers();
      });
    };
    for_each_run(w, panel, {}, [&](Register begin, Register end, Register row, const Registers&) {
      if (is_transposed()) {
        for_each_vector(w, panel, width, [&](Register offset) {
          Register rest = pack_squares(w, panel, offset, begin, end, row);
          for_each_row(rest, end, [&](Register position) { copy(ir.add(row, position), offset); });
        });
      } else {
        for_each_row(begin, end, [&](Register position) {
          for_each_vector(w, panel, width, [&](Register offset) { copy(ir.add(row, position), offset); });
        });
      }
      return Registers();
    });
  }

  bool is_transposed() const {
    const Node& b = kernel_.nodes[b_];
    const Size& depth = kernel_.extents.back();
    return b.op == ScalarOp::kLoad && b.operands[0] < 0 && b.index.stride_of(kernel_.rank() - 1) == Size(1) &&
           !(depth.is_constant() && depth.constant() < lanes_);
  }

  /// Packs squares of a transposed `b` by shuffles, which beat gathers several times over. Returns where it stopped.
  Register pack_squares(KernelWriter& w, const Panel& panel, Register offset, Register begin, Register end,
                        Register row) const {
    IrWriter& ir = w.ir;
    Register stop = ir.binary(LLVMAnd, end, ir.integer(-lanes_)),
             last_column = ir.subtract(panel.end_column, ir.integer(1));
    ir.loop(begin, stop, lanes_, {}, [&](Register position, const Registers&) {
      Registers square;
      for (int i = 0; i < lanes_; ++i) {
        const KernelWriter::Scope scope(w);
        w.bind(column_axis_, ir.min(ir.add(ir.add(panel.first_column, offset), ir.integer(i)), last_column));
        w.bind_vector(kernel_.rank() - 1, position, lanes_);
        square.push_back(w.node(b_));
      }
      for (int distance = 1; distance < lanes_; distance *= 2) {
        std::vector<int> upper, lower;
        for (int lane = 0; lane < lanes_; ++lane) {
          upper.push_back((lane & distance) == 0 ? lane : lanes_ + lane - distance);
          lower.push_back(upper.back() + distance);
        }
        for (int i = 0; i < lanes_; ++i) {
          if ((i & distance) != 0) continue;
          Register first = square[i], second = square[i + distance];
          square[i] = ir.shuffle(first, second, upper);
          square[i + distance] = ir.shuffle(first, second, lower);
        }
      }
      for (int i = 0; i < lanes_; ++i) {
        ir.store(packed_at(w, ir.add(ir.add(row, position), ir.integer(i)), offset), dtype_, square[i]);
      }
      return Registers();
    });
    return stop;
  }

  /// Where each of a tile's rows starts in `a`. Rows past the end repeat the first.
  Registers row_pointers(KernelWriter& w, Register first_row, const Size& row_address) const {
    IrWriter& ir = w.ir;
    const Size rows = product(rows_);
    const bool is_whole = rows.is_constant() && rows.constant() % tile_rows_ == 0;
    Registers pointers, coordinates = w.coordinates_of(first_row, rows_);
    for (int row = 0; row < tile_rows_; ++row) {
      const KernelWriter::Scope scope(w);
      if (row > 0) coordinates = w.advanced(coordinates, rows_);
      for (std::size_t i = 0; i < row_axes_.size(); ++i) w.bind(row_axes_[i], coordinates[i]);
      Register pointer = ir.element_pointer(w.buffer(kernel_.nodes[a_].slot), dtype_, w.size(row_address));
      pointers.push_back(row == 0 || is_whole ? pointer
                                              : ir.select(ir.less(ir.add(first_row, ir.integer(row)), w.size(rows)),
                                                          pointer, pointers[0]));
    }
    return pointers;
  }

  void multiply(KernelWriter& w, const Panel& panel, Register first_row, Register tile) const {
    const Size& address = kernel_.nodes[a_].index;
    const Size row_address = address.substitute([&](const Atom& atom) {
      return atom.kind == Atom::Kind::kAxis && atom.id >= kernel_.outer_rank ? std::optional(Size(0)) : std::nullopt;
    });
    const Registers rows = row_pointers(w, first_row, row_address);
    for (std::size_t i = 0; i < widths_.size(); ++i) {
      w.ir.when(is_chosen(w.ir, panel, i),
                [&] { multiply_tile(w, panel, rows, address - row_address, widths_[i], tile); });
    }
  }

  void multiply_tile(KernelWriter& w, const Panel& panel, const Registers& rows, const Size& depth_address, int vectors,
                     Register tile) const {
    IrWriter& ir = w.ir;
    const auto place_of = [&](int i) {
      return ir.element_pointer(
          tile, dtype_, ir.integer(std::int64_t{i / vectors} * panel_width() + std::int64_t{i % vectors} * lanes_));
    };
    Registers sums(static_cast<std::size_t>(tile_rows_) * vectors, ir.constant(0, dtype_, lanes_));
    sums = ir.loop(ir.integer(0), ir.min(panel.block, ir.integer(1)), 1, sums, [&](Register, const Registers& zeros) {
      Registers earlier;
      for (int i = 0; i < static_cast<int>(zeros.size()); ++i) earlier.push_back(ir.load(place_of(i), dtype_, lanes_));
      return earlier;
    });

    const Size& depth = kernel_.extents.back();
    const int unrolled = !depth.is_constant()        ? 1
                         : depth.constant() <= 4     ? static_cast<int>(depth.constant())
                         : depth.constant() % 2 == 0 ? 2
                                                     : 1;
    const auto step = [&](Register position, Register packed_row, Registers& next) {
      const KernelWriter::Scope scope(w);
      w.bind(kernel_.rank() - 1, position);
      Registers b;
      for (int v = 0; v < vectors; ++v) {
        const KernelWriter::Scope vector_scope(w);
        Register offset = ir.integer(std::int64_t{v} * lanes_);
        w.bind_vector(column_axis_, ir.add(panel.first_column, offset), lanes_);
        b.push_back(packs_ ? ir.load(packed_at(w, ir.add(packed_row, position), offset), dtype_, lanes_) : w.node(b_));
      }
      Register offset = w.size(depth_address);
      for (int row = 0; row < tile_rows_; ++row) {
        Register a = ir.splat(ir.load(ir.element_pointer(rows[row], dtype_, offset), dtype_), lanes_);
        for (int v = 0; v < vectors; ++v) {
          Register& sum = next[row * vectors + v];
          sum = emit_arithmetic(ir, ScalarOp::kFma, dtype_, dtype_, {a, b[v], sum});
        }
      }
    };
    sums =
        for_each_run(w, panel, sums, [&](Register begin, Register end, Register packed_row, const Registers& values) {
          return ir.loop(begin, end, unrolled, values, [&](Register position, Registers next) {
            for (int i = 0; i < unrolled; ++i) step(ir.add(position, ir.integer(i)), packed_row, next);
            return next;
          });
        });
    for (int i = 0; i < static_cast<int>(sums.size()); ++i) ir.store(place_of(i), dtype_, sums[i]);
  }

  /// The epilogue reads the tile back from the first-level cache, so its code stands once and not once for each
  /// register.
  void finish(KernelWriter& w, const Panel& panel, Register first_row, Register tile) const {
    IrWriter& ir = w.ir;
    Register end_row = ir.min(ir.add(first_row, ir.integer(tile_rows_)), w.size(product(rows_)));
    const bool is_whole = columns_.is_constant() && (columns_.constant() % panel_width() == 0);
    w.for_each_flat(rows_, first_row, end_row, {tile}, [&](const Registers& coordinates, const Registers& row) {
      for (std::size_t i = 0; i < row_axes_.size(); ++i) w.bind(row_axes_[i], coordinates[i]);
      w.hoist({}, analysis_.outer_stores(), 0);
      for_each_vector(w, panel,
                      is_whole ? ir.integer(panel_width()) : ir.subtract(panel.end_column, panel.first_column),
                      [&](Register offset) {
                        w.set_node(sum_, ir.load(ir.element_pointer(row[0], dtype_, offset), dtype_, lanes_));
                        w.perform(analysis_.outer_stores());
                      });
      return Registers{ir.element_pointer(row[0], dtype_, ir.integer(panel_width()))};
    });
  }

  const Kernel& kernel_;
  KernelAnalysis analysis_;
  /// Nodes.
  int sum_, a_, b_;
  DType dtype_;
  int column_axis_;
  Size columns_;
  /// The outer axes that `b` varies along are batches, and the others are rows.
  std::vector<int> batch_axes_, row_axes_;
  Shape batch_, rows_;
  Blocking depth_;
  int lanes_;
  int tile_rows_ = 0;
  /// The vectors in each kind of tile, widest first.
  std::vector<int> widths_;
  bool packs_ = true;
};

}  // namespace

std::unique_ptr<Schedule> schedule_matrix(const Kernel& kernel, const Target& target) {
  const KernelAnalysis analysis(kernel);
  const std::vector<int> sums = analysis.reductions_in(0);
  if (!kernel.is_contraction || sums.size() != 1 || kernel.outer_rank == 0 || kernel.outer_rank == kernel.rank()) {
    return nullptr;
  }
  // Folding may have changed the term, when `b` is all ones for one.
  const Node& term = kernel.nodes[kernel.nodes[sums[0]].operands[0]];
  if (term.op != ScalarOp::kMul) return nullptr;
  const Node& a = kernel.nodes[term.operands[0]];
  if (a.op != ScalarOp::kLoad || a.operands[0] >= 0 || a.index.has_axis(kernel.outer_rank - 1)) return nullptr;
  for (int axis = 0; axis < kernel.rank(); ++axis) {
    if (!a.index.stride_of(axis)) return nullptr;
  }
  return std::make_unique<MatrixSchedule>(kernel, target, sums[0]);
}

}  // namespace piragua::cpu
