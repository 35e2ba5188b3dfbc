#pragma once

#include "backends/cpu/kernel_writer.h"
#include "backends/cpu/schedule.h"

// What the schedules of contractions share. A tile of rows x vectors stays in registers while it is summed: each step
// broadcasts one element of `a` for each row, and multiplies it by one row of a panel of `b`.
namespace piragua::cpu {

inline constexpr std::int64_t kLineBytes = 64;

/// The nodes of a sum of `a * b`, and how its columns are divided into panels.
struct Product {
  /// Null unless the kernel is one such sum.
  static std::optional<Product> of(const Kernel& kernel, const Target& target);

  int sum = 0, a = 0, b = 0;
  DType dtype = DType::kFloat32;
  int column_axis = 0;
  Size columns;
  int lanes = 1;
  /// The vectors in each kind of tile, widest first. The last panel may be narrower, so it has a tile of its own; with
  /// unknown columns there are several to choose from.
  std::vector<int> widths;
  /// The most rows that a tile has registers for.
  int tallest = 1;

  std::int64_t panel_width() const { return std::int64_t{widths[0]} * lanes; }
  Size panels() const { return ceil_div(columns, panel_width()); }
  /// As many as are needed to cover `rows` with the fewest tiles.
  int tile_rows_for(const Size& rows) const;
  /// What `b` reads and depends on; null if it may fail, and so must not run early.
  std::optional<Preparation> preparation(const Kernel& kernel) const;
};

/// The columns of one panel, in the function that is being written.
class Panel {
 public:
  Panel(KernelWriter& w, const Product& product, Register index);

  Register first_column() const { return first_; }
  Register end_column() const { return end_; }
  /// Writes `body` once for each kind of tile, and runs the one that this panel has.
  void with_width(const std::function<void(int vectors)>& body) const;
  /// Binds the columns to each vector of the panel in turn: up to the last column, or to the end of its tile.
  void for_each_vector(bool fills_tile, const std::function<void(Register offset)>& body) const;
  /// Performs the kernel's stores for the sums of one row, which are at `sums`.
  void finish_row(Register sums) const;
  /// The bound vector of a node, with zeros past the last column, since leftovers could be subnormal and slow.
  Register padded(int node) const;

 private:
  Register is_chosen(std::size_t kind) const;

  KernelWriter& w_;
  const Product& product_;
  Register first_, end_;
};

/// The sums of one tile, row by row.
class Tile {
 public:
  Tile(IrWriter& ir, const Product& product, int rows, int vectors);

  Registers zeros() const;
  /// `stride` counts the elements from one row to the next.
  Registers load(Register place, Register stride) const;
  void store(const Registers& sums, Register place, Register stride) const;
  /// One step, for the elements at `offset` from each of the `rows`.
  void add_products(Registers& sums, const Registers& rows, Register offset, Register b_row) const;

 private:
  Register vector_at(Register place, Register stride, int index) const;

  IrWriter& ir_;
  DType dtype_;
  int lanes_, rows_, vectors_;
};

/// 1 if `a <= b`, and otherwise 0.
Size indicator_at_most(const Size& a, const Size& b);
/// The size of each part, when `total` is divided evenly into the fewest parts of at most `most`. It is at least 1.
Size even_part(const Size& total, const Size& most);

}  // namespace piragua::cpu
