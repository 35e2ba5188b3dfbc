// Matrix products and convolutions. Rows and sums may each span several axes with any strides, which is all that a
// convolution needs. A group of panels of `b` stays in the second-level cache while the rows of `a` pass over it.
#include <algorithm>

#include "backends/cpu/matrix_plan.h"

namespace piragua::cpu {
namespace {

class MatrixSchedule final : public MatrixPlan {
 public:
  using MatrixPlan::MatrixPlan;

  void write(IrWriter& ir, const std::string& name) const override {
    if (packs()) write_packing(ir, kernel_, product_, *depth_, batch_axes_, name + kPrepareSuffix);
    KernelWriter w(ir, kernel_, name);
    w.hoist({}, analysis_.outer_stores(), 0);
    const Shape extents = task_extents();
    // Each turn takes a run of tiles that share a group of panels.
    ir.uneven_loop(w.first_task, w.end_task, {}, [&](Register task, const Registers&) {
      const KernelWriter::Scope scope(w);
      const Registers position = w.coordinates_of(task, extents);
      Run run{.packer = name + kPrepareSuffix, .split = position[batch_.size()], .first_tile = position.back()};
      Register batch = ir.integer(0);
      for (std::size_t i = 0; i < batch_axes_.size(); ++i) {
        w.bind(batch_axes_[i], position[i]);
        batch = ir.add(ir.multiply(batch, w.size(batch_[i])), position[i]);
      }
      run.first_panel = ir.multiply(position[batch_.size() + 1], w.size(group_));
      run.first_packed = ir.add(ir.multiply(batch, w.size(panels_)), run.first_panel);
      run.panels = group_.is(1) ? ir.integer(1) : ir.min(w.size(group_), ir.subtract(w.size(panels_), run.first_panel));
      run.tiles = ir.min(ir.subtract(w.end_task, task), ir.subtract(w.size(tiles_), run.first_tile));
      run.keeps_tiles = ir.less(ir.integer(1), w.size(depth_->blocks));
      run.tiles = ir.select(run.keeps_tiles, ir.min(run.tiles, w.size(kept_tiles_)), run.tiles);
      run.first_block = ir.multiply(run.split, w.size(blocks_per_split_));
      run.end_block = ir.min(ir.add(run.first_block, w.size(blocks_per_split_)), w.size(depth_->blocks));
      ir.loop(run.first_block, run.end_block, 1, {}, [&](Register block, const Registers&) {
        write_block(w, run, block);
        return Registers();
      });
      return Registers{ir.add(task, run.tiles)};
    });
    ir.end_function();
    if (!splits_.is(1)) write_finish(ir, name + kFinishSuffix);
  }

 private:
  struct Run {
    std::string packer;
    Register split, first_tile, tiles, keeps_tiles;
    /// `first_packed` counts the panels of earlier batches too.
    Register first_panel, first_packed, panels;
    Register first_block, end_block;
  };
  /// Memory that is walked while a tile is summed: where it starts, and the elements from one step to the next.
  struct Walk {
    Register start, stride;
  };
  /// Where a block of the group's first panel is, and the elements to the next panel's.
  struct Source {
    Walk first;
    Register panel_stride;
  };

  Register at(KernelWriter& w, Register base, Register index) const {
    return w.ir.element_pointer(base, dtype_, index);
  }

  /// Packs the group's block, unless it was prepared or is read in place.
  Source find_source(KernelWriter& w, const Run& run, const DepthBlock& block, Register index) const {
    IrWriter& ir = w.ir;
    Register width = ir.integer(width_), steps = w.size(depth_->steps);
    const auto packed_offset = [&](Register panel) {
      return ir.multiply(ir.add(ir.multiply(panel, steps), block.first_step), width);
    };
    const auto in_place = [&] {
      const KernelWriter::Scope scope(w);
      block.bind_start();
      w.bind(product_.column_axis, ir.multiply(run.first_panel, width));
      return Registers{w.address_of(b().slot, dtype_, b().index), w.size(b_stride_), width};
    };
    const auto packed = [&] {
      Register room = w.size(depth_->block_steps * width_);
      ir.loop(ir.integer(0), run.panels, 1, {}, [&](Register turn, const Registers&) {
        Register panel = ir.add(run.first_packed, turn);
        w.call_task(run.packer, ir.add(ir.multiply(panel, w.size(depth_->blocks)), index),
                    at(w, w.scratch, ir.subtract(ir.multiply(turn, room), packed_offset(panel))));
        return Registers();
      });
      return Registers{w.scratch, width, room};
    };
    const auto unprepared = [&] {
      if (reads_in_place_.is_constant()) return reads_in_place_.is(1) ? in_place() : packed();
      return ir.choose(ir.less(ir.integer(0), w.size(reads_in_place_)), in_place, packed);
    };
    const auto prepared = [&] {
      return Registers{at(w, w.prepared, packed_offset(run.first_packed)), width, ir.multiply(steps, width)};
    };
    const Registers found =
        packs() ? ir.choose(LLVMBuildIsNull(ir.builder(), w.prepared, ""), unprepared, prepared) : in_place();
    return {{found[0], reads_in_place_.is(0) ? width : found[1]}, found[2]};
  }

  /// The memory that the next block of `b` will come from, as far as that is easy to say.
  struct Ahead {
    Walk walk;
    /// From one panel to the next, and from one tile's share to the next one's.
    Register panel_stride, share;
  };

  Ahead find_ahead(KernelWriter& w, const Run& run, const DepthBlock& block, Register index) const {
    IrWriter& ir = w.ir;
    Register is_last = ir.compare(LLVMIntEQ, ir.add(index, ir.integer(1)), w.size(depth_->blocks));
    Register line = ir.integer(kLineBytes / size_of(dtype_)), width = ir.integer(width_), zero = ir.integer(0);
    Register panels = ir.select(is_last, run.panels, zero);
    Register step = ir.select(is_last, zero, ir.add(block.first_step, block.step_count));
    Register panel_size = w.size(depth_->steps * width_);
    Ahead packed{
        {at(w, w.prepared, ir.add(ir.multiply(ir.add(run.first_packed, panels), panel_size), ir.multiply(step, width))),
         line},
        panel_size,
        ir.multiply(block.step_count, line)};
    Ahead plain{{w.scratch, zero}, zero, zero};
    const std::optional<Size> across =
        b().op == ScalarOp::kLoad ? b().index.stride_of(product_.column_axis) : std::nullopt;
    const bool is_by_columns =
        depth_->runs.is(1) && across == depth_->length && b().index.stride_of(depth_->last_axis) == Size(1);
    if (b().operands[0] < 0 && (is_by_columns || !b_stride_.is(0))) {
      const KernelWriter::Scope scope(w);
      for (int axis = depth_->first_axis; axis <= depth_->last_axis; ++axis) w.bind(axis, zero);
      w.bind(product_.column_axis, ir.multiply(ir.add(run.first_panel, panels), width));
      Register start = w.address_of(b().slot, dtype_, b().index);
      plain = is_by_columns
                  ? Ahead{{start, ir.select(is_last, line, zero)}, panel_size, packed.share}
                  : Ahead{{at(w, start, ir.multiply(step, w.size(b_stride_))), w.size(b_stride_)}, width, line};
    }
    Register is_plain = LLVMBuildIsNull(ir.builder(), w.prepared, "");
    const auto pick = [&](Register if_plain, Register otherwise) { return ir.select(is_plain, if_plain, otherwise); };
    return {{pick(plain.walk.start, packed.walk.start), pick(plain.walk.stride, packed.walk.stride)},
            pick(plain.panel_stride, packed.panel_stride),
            pick(plain.share, packed.share)};
  }

  void write_block(KernelWriter& w, const Run& run, Register index) const {
    IrWriter& ir = w.ir;
    const KernelWriter::Scope scope(w);
    const DepthBlock block(w, *depth_, index);
    const Source source = find_source(w, run, block, index);
    const Ahead ahead = find_ahead(w, run, block, index);
    Register is_first = ir.compare(LLVMIntEQ, index, run.first_block);
    Register is_last = ir.compare(LLVMIntEQ, ir.add(index, ir.integer(1)), run.end_block);
    Register is_split = ir.less(ir.integer(1), w.size(splits_));
    Register finishes = ir.select(is_split, ir.constant(false, DType::kBool), is_last);
    Register kept = at(w, w.scratch, w.size(depth_->block_steps * group_ * width_));
    Register tile_size = ir.integer(tile_rows_ * width_), height = ir.integer(tile_rows_);
    const Registers start = w.coordinates_of(ir.multiply(run.first_tile, height), rows_);
    ir.loop(ir.integer(0), run.tiles, 1, start, [&](Register turn, const Registers& coordinates) {
      Register tile = ir.add(run.first_tile, turn), first_row = ir.multiply(tile, height);
      Registers next = coordinates;
      Registers rows = row_pointers(w, first_row, next);
      if (packs_rows_) rows = packed_rows(w, block, rows);
      Register has_share = ir.less(turn, ir.integer(std::max<std::int64_t>(1, width_ * size_of(dtype_) / kLineBytes)));
      ir.loop(ir.integer(0), run.panels, 1, {}, [&](Register member, const Registers&) {
        const KernelWriter::Scope inner(w);
        const Panel panel(w, product_, ir.add(run.first_panel, member));
        Register own = ir.select(run.keeps_tiles, ir.add(ir.multiply(turn, run.panels), member), ir.integer(0));
        Register place = at(w, kept, ir.multiply(own, tile_size));
        if (!splits_.is(1)) {
          place = ir.select(
              is_split,
              partial_at(w, run.split, ir.add(ir.multiply(tile, w.size(panels_)), ir.add(run.first_panel, member))),
              place);
        }
        Register coming = ir.add(ir.multiply(member, ahead.panel_stride), ir.multiply(turn, ahead.share));
        const Walk fetched{ir.select(has_share, at(w, ahead.walk.start, coming), place),
                           ir.select(has_share, ahead.walk.stride, ir.integer(0))};
        const Walk b_rows{at(w, source.first.start, ir.multiply(member, source.panel_stride)), source.first.stride};
        if (prefetches_results()) ir.when(finishes, [&] { prefetch_results(w, panel, first_row, coordinates); });
        panel.with_width([&](int vectors) {
          const auto sum_rows = [&](int count) {
            const Tile sums(ir, product_, count, vectors);
            Register stride = ir.integer(width_);
            const Registers earlier = known_value(is_first) ? sums.zeros()
                                                            : ir.choose(
                                                                  is_first, [&] { return sums.zeros(); },
                                                                  [&] { return sums.load(place, stride); });
            sums.store(multiply(w, block, sums, earlier, rows, b_rows, fetched, vectors), place, stride);
            return Registers();
          };
          if (low_tile_rows_ == 0) {
            sum_rows(tile_rows_);
            return;
          }
          Register is_tall = ir.less(ir.add(first_row, ir.integer(low_tile_rows_)), w.size(row_count_));
          ir.choose(
              is_tall, [&] { return sum_rows(tile_rows_); }, [&] { return sum_rows(low_tile_rows_); });
        });
        ir.when(finishes, [&] { finish(w, panel, first_row, coordinates, place); });
        return Registers();
      });
      return next;
    });
  }

  Register partial_at(KernelWriter& w, Register split, Register tile) const {
    IrWriter& ir = w.ir;
    return at(w, w.shared,
              ir.add(ir.multiply(split, w.size(partial_size())), ir.multiply(tile, ir.integer(tile_rows_ * width_))));
  }

  Size row_address() const {
    return a().index.substitute([&](const Atom& atom) {
      return atom.kind == Atom::Kind::kAxis && atom.id >= kernel_.outer_rank ? std::optional(Size(0)) : std::nullopt;
    });
  }

  /// Where each of a tile's rows starts in `a`; rows past the end repeat the first. Moves on to the next tile.
  Registers row_pointers(KernelWriter& w, Register first_row, Registers& coordinates) const {
    IrWriter& ir = w.ir;
    const Size address = row_address();
    const auto pointer_at = [&](const Registers& position) {
      const KernelWriter::Scope scope(w);
      for (std::size_t i = 0; i < row_axes_.size(); ++i) w.bind(row_axes_[i], position[i]);
      return w.address_of(a().slot, dtype_, address);
    };
    Register first = pointer_at(coordinates), height = ir.integer(tile_rows_);
    if (rows_.empty()) return {first};

    // Both give the pointers, and then the coordinates.
    const auto in_line = [&] {
      Registers found, position = coordinates;
      for (int row = 0; row < tile_rows_; ++row) found.push_back(at(w, first, w.size(row_stride_ * row)));
      position.back() = ir.add(position.back(), ir.integer(tile_rows_ - 1));
      for (Register each : w.advanced(position, rows_)) found.push_back(each);
      return found;
    };
    const auto one_by_one = [&] {
      Register table = ir.local(tile_rows_ * 8), left = ir.subtract(w.size(row_count_), first_row);
      const Registers last =
          ir.loop(ir.integer(0), height, 1, coordinates, [&](Register row, const Registers& position) {
            Register pointer = ir.select(ir.less(row, left), pointer_at(position), first);
            ir.store(ir.element_pointer(table, DType::kInt64, row), DType::kInt64,
                     LLVMBuildPtrToInt(ir.builder(), pointer, ir.type(DType::kInt64), ""));
            return w.advanced(position, rows_);
          });
      Registers found;
      for (int row = 0; row < tile_rows_; ++row) found.push_back(ir.load_pointer(table, row));
      found.insert(found.end(), last.begin(), last.end());
      return found;
    };
    const Size& line = rows_.back();
    Registers found = line.is_constant() && line.constant() % tile_rows_ == 0
                          ? in_line()
                          : ir.choose(ir.less(w.size(line), ir.add(coordinates.back(), height)), one_by_one, in_line);
    coordinates.assign(found.begin() + tile_rows_, found.end());
    found.resize(tile_rows_);
    return found;
  }

  /// Read in place, each step would take another cache line, and again for every panel.
  Registers packed_rows(KernelWriter& w, const DepthBlock& block, const Registers& rows) const {
    IrWriter& ir = w.ir;
    Register start = at(w, w.scratch, w.size(panels_scratch()));
    const Size depth_address = a().index - row_address();
    const auto copy = [&](int lanes) {
      return block.for_each_run({start}, [&](Register, const Registers& first) {
        return ir.loop(block.begin, block.end, 1, first, [&](Register position, const Registers& target) {
          const KernelWriter::Scope scope(w);
          w.bind(depth_->last_axis, position);
          Register offset = w.size(depth_address);
          for (int row = 0; row < tile_rows_; row += lanes) {
            ir.store(at(w, target[0], ir.integer(row)), dtype_, ir.load(at(w, rows[row], offset), dtype_, lanes));
          }
          return Registers{at(w, target[0], ir.integer(tile_rows_))};
        });
      });
    };
    Register are_neighbours = ir.constant(true, DType::kBool);
    for (int row = 1; row < tile_rows_; ++row) {
      are_neighbours = ir.both(are_neighbours, ir.compare(LLVMIntEQ, rows[row], at(w, rows[0], ir.integer(row))));
    }
    ir.choose(
        are_neighbours, [&] { return copy(tile_rows_); }, [&] { return copy(1); });
    Registers packed;
    for (int row = 0; row < tile_rows_; ++row) packed.push_back(at(w, start, ir.integer(row)));
    return packed;
  }

  /// What a tile fetches for later ones is spread over its steps, so that the arithmetic never waits for it.
  Registers multiply(KernelWriter& w, const DepthBlock& block, const Tile& tile, const Registers& earlier,
                     const Registers& rows, const Walk& b_rows, const Walk& fetched, int vectors) const {
    IrWriter& ir = w.ir;
    const Size depth_address = a().index - row_address();
    const Size& length = depth_->length;
    const int unrolled = !length.is_constant() || !depth_->chunks.is(1) ? 1
                         : length.constant() <= 4                       ? static_cast<int>(length.constant())
                         : length.constant() % 2 == 0 && vectors <= 2   ? 2
                                                                        : 1;
    const bool is_deep = !depth_->steps.is_constant() || depth_->steps.constant() >= 64;
    const bool has_dense_rows = depth_->runs.is(1) && step_stride_.is(1) && row_stride_ == length;
    const std::int64_t line = kLineBytes / size_of(dtype_);
    const auto step = [&](Register position, Register b_row, Register fetched_row, Register packed_step, bool leads,
                          Registers& sums) {
      const KernelWriter::Scope scope(w);
      w.bind(depth_->last_axis, position);
      if (is_deep) ir.prefetch(fetched_row, 2);
      if (packs_rows_) {
        Registers elements;
        for (int row = 0; row < tile_rows_; ++row) elements.push_back(at(w, packed_step, ir.integer(row)));
        return tile.add_products(sums, elements, ir.integer(0), b_row);
      }
      Register offset = w.size(depth_address);
      if (is_transposed_) {
        ir.prefetch(at(w, rows[0], ir.add(offset, ir.integer(2 * line))), 2);
        ir.prefetch(at(w, rows.back(), ir.add(offset, w.size(step_stride_ * 8))), 1);
      } else if (has_dense_rows && leads) {
        ir.prefetch(at(w, rows[0], ir.multiply(ir.add(position, w.size(length)), ir.integer(tile_rows_))), 2);
      }
      tile.add_products(sums, rows, offset, b_row);
    };
    Registers state = earlier;
    state.insert(state.end(), {rows[0], b_rows.start, fetched.start});
    state = block.for_each_run(state, [&](Register, const Registers& values) {
      return ir.loop(block.begin, block.end, unrolled, values, [&](Register position, Registers next) {
        Register &packed_step = next[next.size() - 3], &b_row = next[next.size() - 2], &fetched_row = next.back();
        for (int i = 0; i < unrolled; ++i) {
          step(ir.add(position, ir.integer(i)), b_row, fetched_row, packed_step, i == 0, next);
          if (packs_rows_) packed_step = at(w, packed_step, ir.integer(tile_rows_));
          b_row = at(w, b_row, b_rows.stride);
          fetched_row = at(w, fetched_row, fetched.stride);
        }
        return next;
      });
    });
    state.resize(earlier.size());
    return state;
  }

  void for_each_row(KernelWriter& w, Register first_row, const Registers& coordinates, Register place,
                    const std::function<void(Register row)>& body) const {
    IrWriter& ir = w.ir;
    Register end_row = ir.min(ir.add(first_row, ir.integer(tile_rows_)), w.size(row_count_));
    const auto visit = [&](const Registers& position, const Registers& row) {
      for (std::size_t i = 0; i < row_axes_.size(); ++i) w.bind(row_axes_[i], position[i]);
      body(row[0]);
      return Registers{at(w, row[0], ir.integer(width_))};
    };
    w.for_each_flat(rows_, first_row, end_row, {place}, visit, coordinates);
  }

  /// A small result is in the cache already, and a short sum leaves no time to fetch one.
  bool prefetches_results() const {
    const Size count = product(batch_) * row_count_ * product_.columns;
    return !(count.is_constant() && count.constant() <= cached_elements_ / 4) &&
           !(depth_->steps.is_constant() && depth_->steps.constant() < 32);
  }

  void prefetch_results(KernelWriter& w, const Panel& panel, Register first_row, const Registers& coordinates) const {
    struct Access {
      int buffer;
      DType dtype;
      Size address;
    };
    std::vector<Access> accesses;
    const auto note = [&](int buffer, DType dtype, const Size& address) {
      const AxisSet axes = analysis_.axes_of(address);
      const bool is_whole = axes == (AxisSet{1} << kernel_.outer_rank) - 1;
      if (is_whole && !is_indirect(address) && address.stride_of(product_.column_axis) == Size(1)) {
        accesses.push_back({buffer, dtype, address});
      }
    };
    for (const Store& store : kernel_.stores) note(store.buffer, kernel_.nodes[store.value].dtype, store.address);
    for (const Node& node : kernel_.nodes) {
      if (node.op == ScalarOp::kLoad) note(node.slot, node.dtype, node.index);
    }
    for_each_row(w, first_row, coordinates, w.scratch, [&](Register) {
      w.bind(product_.column_axis, panel.first_column());
      for (const auto& [buffer, dtype, address] : accesses) {
        Register start = w.address_of(buffer, dtype, address);
        for (std::int64_t byte = 0; byte < width_ * size_of(dtype); byte += kLineBytes) {
          w.ir.prefetch(w.ir.element_pointer(start, DType::kInt8, w.ir.integer(byte)), 2);
        }
      }
    });
  }

  /// The epilogue reads the tile back from the first-level cache, so its code stands once and not once for each
  /// register.
  void finish(KernelWriter& w, const Panel& panel, Register first_row, const Registers& coordinates,
              Register place) const {
    for_each_row(w, first_row, coordinates, place, [&](Register row) { panel.finish_row(row); });
  }

  /// Adds up the parts of a split sum, one tile in each task.
  void write_finish(IrWriter& ir, const std::string& name) const {
    KernelWriter w(ir, kernel_, name);
    w.hoist({}, analysis_.outer_stores(), 0);
    ir.loop(w.first_task, w.end_task, 1, {}, [&](Register task, const Registers&) {
      const KernelWriter::Scope scope(w);
      const Registers position = w.coordinates_of(task, {tiles_, panels_});
      const Panel panel(w, product_, position[1]);
      Register total = partial_at(w, ir.integer(0), task), first_row = ir.multiply(position[0], ir.integer(tile_rows_));
      ir.loop(ir.integer(1), w.size(splits_), 1, {}, [&](Register split, const Registers&) {
        Register part = partial_at(w, split, task);
        return ir.loop(ir.integer(0), ir.integer(tile_rows_ * width_), width_, {}, [&](Register row, const Registers&) {
          panel.for_each_vector(false, [&](Register offset) {
            const auto read = [&](Register tile) {
              return ir.load(at(w, tile, ir.add(row, offset)), dtype_, product_.lanes);
            };
            ir.store(at(w, total, ir.add(row, offset)), dtype_, ir.binary(LLVMFAdd, read(total), read(part)));
          });
          return Registers();
        });
      });
      finish(w, panel, first_row, w.coordinates_of(first_row, rows_), total);
      return Registers();
    });
    ir.end_function();
  }
};

}  // namespace

std::unique_ptr<Schedule> schedule_matrix(const Kernel& kernel, const Target& target) {
  std::optional<Product> product = Product::of(kernel, target);
  if (!product) return nullptr;
  const Node& a = kernel.nodes[product->a];
  if (a.op != ScalarOp::kLoad || a.operands[0] >= 0 || a.index.has_axis(product->column_axis)) return nullptr;
  for (int axis = 0; axis < kernel.rank(); ++axis) {
    if (!a.index.stride_of(axis)) return nullptr;
  }
  return std::make_unique<MatrixSchedule>(kernel, target, std::move(*product));
}

}  // namespace piragua::cpu
