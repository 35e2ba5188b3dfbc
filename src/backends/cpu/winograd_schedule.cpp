// 3x3 convolutions by Winograd's minimal filtering (Lavin and Gray, 2016). The image is cut into overlapping squares.
// Transformed, each point of a square is a matrix product over the channels, and the products transform back into a
// smaller square of outputs. A task does all of that for a few squares, so that nothing in between leaves the cache.
#include <algorithm>

#include "backends/cpu/tiles.h"
#include "backends/cpu/winograd_transforms.h"

namespace piragua::cpu {
namespace {

constexpr DType kFloat = DType::kFloat32;
constexpr int kTaps = 3;
/// In a block.
constexpr std::int64_t kFewestSquares = 24, kMostSquares = 48;

class WinogradSchedule final : public Schedule {
 public:
  WinogradSchedule(const Kernel& kernel, const Target& target, Product found, Preparation preparation)
      : kernel_(kernel),
        analysis_(kernel),
        product_(std::move(found)),
        preparation_(std::move(preparation)),
        derived_(kernel),
        tile_(kernel.winograd_tile),
        side_(tile_ + kTaps - 1),
        points_(side_ * side_),
        width_(product_.panel_width()),
        y_(product_.column_axis - 2),
        x_(y_ + 1),
        i_(kernel.outer_rank),
        channel_axis_(i_ + 2),
        channels_(kernel.extents.back()) {
    grid_ = {y_ > 0 ? kernel.extents[0] : 1, derived_.add(ceil_div(kernel.extents[y_], tile_)),
             derived_.add(ceil_div(kernel.extents[x_], tile_))};
    squares_ = derived_.add(product(grid_));
    panels_ = derived_.add(product_.panels());
    depth_ = derived_.add(ceil_div(channels_, product_.lanes) * product_.lanes);
    // One more line, so that the rows of a tile do not compete for one place in the cache.
    square_size_ = derived_.add(depth_ * points_ + kLineBytes / 4);

    // Each block reads all the filters, so one that is too small for the cache's sake would wait for them instead.
    const Size fitting = floor_div(target.cache_bytes / 4 / 2, square_size_ + points_ * width_);
    const Size most = derived_.add(max(min(fitting, kMostSquares), kFewestSquares));
    Size blocks = derived_.add(max(floor_div(squares_ + floor_div(most, 2), most), 1));
    if (blocks.is_constant() && blocks.constant() % 2 != 0 && panels_.is_constant() && panels_.constant() % 2 != 0) {
      blocks = blocks + 1;
    }
    const Size block = derived_.add(max(ceil_div(squares_, blocks), 1));
    tile_rows_ = product_.tile_rows_for(block);
    block_ = derived_.add(ceil_div(block, tile_rows_) * tile_rows_);
    blocks_ = derived_.add(ceil_div(squares_, block_));
  }

  LaunchPlan plan() const override {
    LaunchPlan plan{.tasks = blocks_ * panels_,
                    .work = floor_div(product(kernel_.extents), 4),
                    .scratch_bytes = block_ * (square_size_ + points_ * width_) * 4,
                    .derived = derived_,
                    .preparation = preparation_};
    plan.preparation->tasks = panels_ * channels_;
    plan.preparation->bytes = panels_ * channels_ * points_ * width_ * 4;
    plan.preparation->is_required = true;
    return plan;
  }

  void write(IrWriter& ir, const std::string& name) const override {
    write_filters(ir, name + kPrepareSuffix);
    KernelWriter w(ir, kernel_, name);
    w.hoist({product_.a}, analysis_.outer_stores(), 0);
    Register images = w.scratch, products = at(ir, images, w.size(block_ * square_size_));
    ir.uneven_loop(w.first_task, w.end_task, {}, [&](Register task, const Registers&) {
      const KernelWriter::Scope scope(w);
      const Registers position = w.coordinates_of(task, {blocks_, panels_});
      Register first = ir.multiply(position[0], w.size(block_));
      Register end = ir.min(ir.add(first, w.size(block_)), w.size(squares_));
      Register run = ir.min(ir.subtract(w.end_task, task), ir.subtract(w.size(panels_), position[1]));
      for_each_square(w, first, end, images, square_size_,
                      [&](Register y, Register x, Register place) { transform_image(w, y, x, place); });
      ir.loop(position[1], ir.add(position[1], run), 1, {}, [&](Register index, const Registers&) {
        const KernelWriter::Scope inner(w);
        const Panel panel(w, product_, index);
        Register filters = at(ir, w.prepared, ir.multiply(index, w.size(channels_ * points_ * width_)));
        panel.with_width(
            [&](int vectors) { multiply(w, images, ir.subtract(end, first), filters, products, vectors); });
        for_each_square(w, first, end, products, points_ * width_,
                        [&](Register y, Register x, Register place) { finish(w, panel, y, x, place); });
        return Registers();
      });
      return Registers{ir.add(task, run)};
    });
    ir.end_function();
  }

 private:
  using Transform = Registers (WinogradTransforms::*)(const Registers&) const;

  static Register at(const IrWriter& ir, Register base, Register index) {
    return ir.element_pointer(base, kFloat, index);
  }

  static void count(KernelWriter& w, Register end, std::int64_t step, const std::function<void(Register)>& body) {
    w.ir.loop(w.ir.integer(0), end, step, {}, [&](Register counter, const Registers&) {
      const KernelWriter::Scope scope(w);
      body(counter);
      return Registers();
    });
  }

  void put(KernelWriter& w, const Registers& values, Register place, const Size& stride) const {
    for (int k = 0; k < std::ssize(values); ++k) w.ir.store(at(w.ir, place, w.size(stride * k)), kFloat, values[k]);
  }

  void transform_in_place(KernelWriter& w, Transform transform, int length, Register place, const Size& stride) const {
    Registers values;
    for (int k = 0; k < length; ++k) {
      values.push_back(w.ir.load(at(w.ir, place, w.size(stride * k)), kFloat, product_.lanes));
    }
    put(w, (WinogradTransforms(w.ir, tile_).*transform)(values), place, stride);
  }

  /// To [panel, point, channel, column of the panel]. A task is one channel of one panel.
  void write_filters(IrWriter& ir, const std::string& name) const {
    KernelWriter w(ir, kernel_, name);
    const Size point = channels_ * width_;
    w.for_each_flat({panels_, channels_}, w.first_task, w.end_task, {}, [&](const Registers& task, const Registers&) {
      const Panel panel(w, product_, task[0]);
      w.bind(channel_axis_, task[1]);
      Register start = ir.add(ir.multiply(task[0], w.size(point * points_)), ir.multiply(task[1], ir.integer(width_)));
      panel.for_each_vector(true, [&](Register offset) {
        Register place = at(ir, w.prepared, ir.add(start, offset));
        count(w, ir.integer(kTaps), 1, [&](Register i) {
          w.bind(i_, i);
          Registers taps;
          for (int j = 0; j < kTaps; ++j) {
            const KernelWriter::Scope scope(w);
            w.bind(i_ + 1, ir.integer(j));
            taps.push_back(panel.padded(product_.b));
          }
          put(w, WinogradTransforms(ir, tile_).of_filter(taps), at(ir, place, ir.multiply(i, w.size(point * side_))),
              point);
        });
        count(w, ir.integer(side_), 1, [&](Register j) {
          transform_in_place(w, &WinogradTransforms::of_filter, kTaps, at(ir, place, ir.multiply(j, w.size(point))),
                             point * side_);
        });
      });
      return Registers();
    });
    ir.end_function();
  }

  /// Binds the batch, and gives `body` each square's corner and its own part of `memory`.
  void for_each_square(KernelWriter& w, Register first, Register end, Register memory, const Size& each,
                       const std::function<void(Register y, Register x, Register place)>& body) const {
    IrWriter& ir = w.ir;
    w.for_each_flat(grid_, first, end, {memory}, [&](const Registers& square, const Registers& place) {
      if (y_ > 0) w.bind(0, square[0]);
      body(ir.multiply(square[1], ir.integer(tile_)), ir.multiply(square[2], ir.integer(tile_)), place[0]);
      return Registers{at(ir, place[0], w.size(each))};
    });
  }

  /// Binds a position and a tap that add up to `sum`. Past the image the last ones stand in: no output that is kept
  /// depends on them, but for rounding.
  void bind_sum(KernelWriter& w, int axis, int tap_axis, Register sum) const {
    IrWriter& ir = w.ir;
    Register position = ir.min(sum, w.size(kernel_.extents[axis] - 1));
    w.bind(axis, position);
    w.bind(tap_axis, ir.min(ir.subtract(sum, position), ir.integer(kTaps - 1)));
  }

  /// To [point, channel].
  void transform_image(KernelWriter& w, Register y, Register x, Register place) const {
    IrWriter& ir = w.ir;
    const KernelWriter::Scope scope(w);
    const int lanes = product_.lanes;
    std::vector<KernelWriter::Point> columns;
    for (int j = 0; j < side_; ++j) {
      const KernelWriter::Scope column(w);
      bind_sum(w, x_, i_ + 1, ir.add(x, ir.integer(j)));
      w.hoist({product_.a}, {}, 0);
      columns.push_back(w.point());
    }
    count(w, ir.integer(side_), 1, [&](Register i) {
      for (KernelWriter::Point& column : columns) {
        w.move_to(column);
        bind_sum(w, y_, i_, ir.add(y, i));
        w.hoist({product_.a}, {}, 0);
        column = w.point();
      }
      Register row = at(ir, place, ir.multiply(i, w.size(depth_ * side_)));
      count(w, w.size(depth_), lanes, [&](Register channel) {
        Registers values;
        for (const KernelWriter::Point& column : columns) {
          w.move_to(column);
          w.bind_vector(channel_axis_, channel, lanes, depth_ == channels_ ? nullptr : w.size(channels_));
          values.push_back(ir.splat(w.node(product_.a), lanes));
        }
        put(w, WinogradTransforms(ir, tile_).of_image(values), at(ir, row, channel), depth_);
      });
    });
    count(w, w.size(depth_ * side_), lanes, [&](Register offset) {
      transform_in_place(w, &WinogradTransforms::of_image, side_, at(ir, place, offset), depth_ * side_);
    });
  }

  /// To [square, point, column of the panel]. Each tile fetches a share of the next point's filters.
  void multiply(KernelWriter& w, Register images, Register squares, Register filters, Register products,
                int vectors) const {
    IrWriter& ir = w.ir;
    const Tile tile(ir, product_, tile_rows_, vectors);
    Register point_size = w.size(channels_ * width_), line = ir.integer(kLineBytes / 4);
    Register last = ir.subtract(squares, ir.integer(1));
    count(w, ir.integer(points_), 1, [&](Register point) {
      Register b = at(ir, filters, ir.multiply(point, point_size));
      Register a = at(ir, images, ir.multiply(point, w.size(depth_)));
      Register results = at(ir, products, ir.multiply(point, ir.integer(width_)));
      ir.loop(ir.integer(0), squares, tile_rows_, {point_size}, [&](Register square, const Registers& fetched) {
        Registers rows;
        for (int row = 0; row < tile_rows_; ++row) {
          rows.push_back(at(ir, a, ir.multiply(ir.min(ir.add(square, ir.integer(row)), last), w.size(square_size_))));
        }
        Register ahead = at(ir, b, fetched[0]);
        const Registers sums =
            ir.loop(ir.integer(0), w.size(channels_), 1, tile.zeros(), [&](Register channel, Registers next) {
              ir.prefetch(at(ir, ahead, ir.multiply(channel, line)), 2);
              tile.add_products(next, rows, channel, at(ir, b, ir.multiply(channel, ir.integer(width_))));
              return next;
            });
        Register stride = ir.integer(points_ * width_);
        tile.store(sums, at(ir, results, ir.multiply(square, stride)), stride);
        return Registers{
            ir.min(ir.add(fetched[0], ir.multiply(w.size(channels_), line)), ir.add(point_size, point_size))};
      });
    });
  }

  void finish(KernelWriter& w, const Panel& panel, Register y, Register x, Register place) const {
    IrWriter& ir = w.ir;
    const std::vector<const Store*> stores = analysis_.outer_stores();
    const auto inside = [&](int axis, Register corner) {
      return ir.min(ir.integer(tile_), ir.subtract(w.size(kernel_.extents[axis]), corner));
    };
    count(w, ir.integer(side_ * width_), width_, [&](Register column) {
      panel.for_each_vector(false, [&](Register offset) {
        transform_in_place(w, &WinogradTransforms::of_products, side_, at(ir, place, ir.add(column, offset)),
                           side_ * width_);
      });
    });
    count(w, inside(y_, y), 1, [&](Register i) {
      Register row = at(ir, place, ir.multiply(i, ir.integer(side_ * width_)));
      panel.for_each_vector(false, [&](Register offset) {
        transform_in_place(w, &WinogradTransforms::to_outputs, side_, at(ir, row, offset), width_);
      });
      w.bind(y_, ir.add(y, i));
      w.hoist({}, stores, 0);
      count(w, inside(x_, x), 1, [&](Register j) {
        w.bind(x_, ir.add(x, j));
        panel.finish_row(at(ir, row, ir.multiply(j, ir.integer(width_))));
      });
    });
  }

  const Kernel& kernel_;
  KernelAnalysis analysis_;
  Product product_;
  Preparation preparation_;
  DerivedSymbols derived_;
  /// The sides of a square of outputs and of one of inputs, and the points of the latter.
  int tile_, side_, points_;
  std::int64_t width_;
  /// Axes. That of j follows that of i.
  int y_, x_, i_, channel_axis_;
  /// `depth_` is the channels in whole vectors.
  Size channels_, depth_, square_size_;
  /// The squares, by batch, row and column.
  Shape grid_;
  Size squares_, panels_;
  /// The squares in a block, and the blocks.
  Size block_, blocks_;
  int tile_rows_ = 0;
};

/// An image of ones is folded away, and the two factors of the term may then both be the filter's.
bool is_image_times_filter(const Kernel& kernel, const Product& product) {
  const KernelAnalysis analysis(kernel);
  const auto varies = [&](int node, int axis) { return (analysis.axes_of(node) >> axis & 1) != 0; };
  const int y = product.column_axis - 2, i = kernel.outer_rank;
  for (int axis = 0; axis < product.column_axis; ++axis) {
    if (varies(product.b, axis)) return false;
  }
  return !varies(product.a, product.column_axis) && varies(product.a, y) == varies(product.a, i) &&
         varies(product.a, y + 1) == varies(product.a, i + 1);
}

}  // namespace

std::unique_ptr<Schedule> schedule_winograd(const Kernel& kernel, const Target& target) {
  std::optional<Product> product = kernel.winograd_tile > 0 ? Product::of(kernel, target) : std::nullopt;
  if (!product || kernel.outer_rank < 3 || kernel.rank() != kernel.outer_rank + 3) return nullptr;
  if (!is_image_times_filter(kernel, *product)) return nullptr;
  std::optional<Preparation> preparation = product->preparation(kernel);
  if (!preparation) return nullptr;
  return std::make_unique<WinogradSchedule>(kernel, target, std::move(*product), std::move(*preparation));
}

}  // namespace piragua::cpu
