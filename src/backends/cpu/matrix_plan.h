#pragma once

#include "backends/cpu/packing.h"

namespace piragua::cpu {

/// How a matrix product is divided into tiles, blocks and tasks. What depends on unknown sizes is left to each launch.
class MatrixPlan : public Schedule {
 public:
  MatrixPlan(const Kernel& kernel, const Target& target, Product found);
  LaunchPlan plan() const override;

 protected:
  const Node& a() const { return kernel_.nodes[product_.a]; }
  const Node& b() const { return kernel_.nodes[product_.b]; }
  bool packs() const { return !is_like_panel_.is(1); }
  Size partial_size() const { return tiles_ * tile_rows_ * panels_ * width_; }
  /// The scratch elements for a block of `b` and for the kept tiles. A packed tile of `a` follows them.
  Size panels_scratch() const { return (depth_->block_steps + kept_tiles_ * tile_rows_) * group_ * width_; }
  /// The batch, the part of a split sum, the group of panels, and the tile.
  Shape task_extents() const;

  const Kernel& kernel_;
  KernelAnalysis analysis_;
  Product product_;
  DType dtype_;
  std::int64_t width_, cached_elements_;
  DerivedSymbols derived_;
  /// The outer axes that `b` varies along are batches, and the others are rows.
  std::vector<int> batch_axes_, row_axes_;
  Shape batch_, rows_;
  int tile_rows_ = 0;
  /// The rows of a second, lower tile that is summed instead where no more are left; or 0.
  int low_tile_rows_ = 0;
  Size row_count_, tiles_, panels_;
  /// Of `a`. It is transposed if its rows lie side by side, as in the gradient of a weight.
  Size row_stride_, step_stride_;
  bool is_transposed_ = false;
  /// Whether each tile's part of `a` is copied to scratch memory, step by step, for all the group's panels to read.
  bool packs_rows_ = false;
  std::optional<Depth> depth_;
  Size splits_ = 1, blocks_per_split_;
  /// The panels in a group, and the groups.
  Size group_ = 1, groups_ = 1;
  Size kept_tiles_ = 1;
  /// From one step of `b` to the next, if its rows can be read in place; and two conditions, as 0 or 1.
  Size b_stride_ = 0, is_like_panel_ = 0, reads_in_place_ = 0;

 private:
  bool streams_b() const;
  void choose_blocks();
  void choose_packing();
};

}  // namespace piragua::cpu
