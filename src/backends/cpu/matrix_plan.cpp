#include "backends/cpu/matrix_plan.h"

#include <algorithm>
#include <utility>

namespace piragua::cpu {
namespace {

/// A deeper sum is taken in blocks. The tiles that share a block wait for the next one in scratch memory.
constexpr std::int64_t kMostSteps = 1024, kFewestSteps = 128;
/// A copy of a tile of `a` takes about as long as one panel.
constexpr std::int64_t kFewestSharingPanels = 3;
constexpr std::int64_t kMostTransposedSteps = 256, kFewRows = 2048, kFewTiles = 3;
/// A long sum with a small result is split between tasks, whose parts together may have this many elements.
constexpr std::int64_t kMostPartials = 1 << 16, kMostSplits = 16;

}  // namespace

MatrixPlan::MatrixPlan(const Kernel& kernel, const Target& target, Product found)
    : kernel_(kernel),
      analysis_(kernel),
      product_(std::move(found)),
      dtype_(product_.dtype),
      width_(product_.panel_width()),
      cached_elements_(target.cache_bytes / size_of(dtype_)),
      derived_(kernel) {
  for (int axis = 0; axis < product_.column_axis; ++axis) {
    const bool is_batch = (analysis_.axes_of(product_.b) >> axis & 1) != 0;
    (is_batch ? batch_axes_ : row_axes_).push_back(axis);
    (is_batch ? batch_ : rows_).push_back(kernel.extents[axis]);
  }
  row_count_ = derived_.add(product(rows_));
  tile_rows_ = product_.tile_rows_for(row_count_);
  tiles_ = derived_.add(ceil_div(row_count_, tile_rows_));
  panels_ = derived_.add(product_.panels());
  step_stride_ = *a().index.stride_of(kernel.rank() - 1);
  row_stride_ = row_axes_.empty() ? 0 : *a().index.stride_of(row_axes_.back());
  is_transposed_ = row_stride_.is(1) && !step_stride_.is(1);
  packs_rows_ = is_transposed_ && !(panels_.is_constant() && panels_.constant() < kFewestSharingPanels);
  choose_blocks();
  choose_packing();
  // Where there are few tiles, the rows that the last one sums for nothing are a good share of all.
  constexpr std::int64_t kLowTile = 4, kFewTilesToTrim = 8;
  if (!splits_.is(1) || tile_rows_ <= kLowTile) return;
  if (!row_count_.is_constant()) {
    low_tile_rows_ = kLowTile;
  } else if (tiles_.constant() <= kFewTilesToTrim) {
    low_tile_rows_ = static_cast<int>(row_count_.constant() % tile_rows_);
  }
}

/// With few rows the time goes to reading `b`. Threads that divide the sum each read one stretch of it, and the same
/// one that they write when they divide the rows of its gradient.
bool MatrixPlan::streams_b() const {
  constexpr std::int64_t kMostRows = 128, kShortestSum = 512, kSmallestB = 1 << 17;
  const Size& length = kernel_.extents.back();
  if (kernel_.rank() != kernel_.outer_rank + 1 || b().op != ScalarOp::kLoad ||
      b().index.stride_of(product_.column_axis) != Size(1)) {
    return false;
  }
  return row_count_.is_constant() && length.is_constant() && product_.columns.is_constant() &&
         row_count_.constant() <= kMostRows && length.constant() >= kShortestSum &&
         length.constant() * product_.columns.constant() >= kSmallestB &&
         2 * partial_size().constant() <= kMostPartials;
}

void MatrixPlan::choose_blocks() {
  Size most_steps = std::clamp(cached_elements_ / 4 / width_, kFewestSteps, kMostSteps);
  if (is_transposed_) {
    // Each step reads another line of `a`, and lines that are a power of two apart compete for few places.
    most_steps = derived_.add(
        max(min(floor_div(cached_elements_ / 2, max(step_stride_, 1)), kMostTransposedSteps), kFewestSteps));
  }
  const bool divides_depth = batch_.empty() && (is_transposed_ || streams_b());
  if (divides_depth && !is_transposed_) {
    const Size& length = kernel_.extents.back();
    most_steps = ceil_div(length, ceil_div(length, 2 * kFewestSteps) * 2);
  }
  depth_.emplace(kernel_, most_steps, derived_);
  const Size& blocks = depth_->blocks;

  blocks_per_split_ = blocks;
  if (divides_depth) {
    const Size most =
        derived_.add(min(min(floor_div(kMostPartials, partial_size()), kMostSplits), floor_div(blocks, 2)));
    blocks_per_split_ = derived_.add(ceil_div(blocks, max(floor_div(most, 2) * 2, 1)));
    splits_ = derived_.add(ceil_div(blocks, blocks_per_split_));
  }

  // Threads that divide the rows must each fetch all of `b`, so they divide the columns unless the rows are many.
  const Size fitting = derived_.add(max(floor_div(cached_elements_ / 4, depth_->block_steps * width_), 1));
  const Size has_few_rows =
      indicator_at_most(row_count_ * product(batch_), is_transposed_ ? product_.columns : kFewRows);
  const Size sharers = derived_.add(max(has_few_rows * floor_div(derived_.threads(), product(batch_) * splits_), 1));
  if (!panels_.is(1)) {
    group_ = derived_.add(even_part(derived_.add(ceil_div(panels_, sharers)), fitting));
    groups_ = derived_.add(ceil_div(panels_, group_));
  }
  if (!blocks.is(1)) {
    const Size most = derived_.add(max(floor_div(cached_elements_ * 3 / 8, group_ * width_ * tile_rows_), 1));
    kept_tiles_ = derived_.add(max(min(blocks - 1, 1) * even_part(tiles_, most), 1));
  }
}

/// `b` is read in place if it already lies like a panel, or if too few tiles would share a copy.
void MatrixPlan::choose_packing() {
  if (b().op != ScalarOp::kLoad || b().operands[0] >= 0 || b().index.stride_of(product_.column_axis) != Size(1)) return;
  const std::optional<Size> stride = b().index.stride_of(depth_->last_axis);
  if (!stride) return;
  Size expected = *stride;
  for (int axis = depth_->last_axis; axis > depth_->first_axis; --axis) {
    expected = expected * kernel_.extents[axis];
    if (b().index.stride_of(axis - 1) != expected) return;
  }
  b_stride_ = *stride;
  // No tile may reach past the last column.
  const Size rest = derived_.add(mod(product_.columns, width_));
  Size is_whole = indicator_at_most(rest, 0);
  for (const int vectors : product_.widths) {
    const Size tile = Size(vectors) * product_.lanes;
    is_whole = is_whole + derived_.add(indicator_at_most(rest, tile) * indicator_at_most(tile, rest));
  }
  is_whole = derived_.add(is_whole);
  is_like_panel_ = derived_.add(is_whole * indicator_at_most(b_stride_, width_));
  reads_in_place_ = derived_.add(max(is_like_panel_, is_whole * indicator_at_most(tiles_, kFewTiles)));
}

Shape MatrixPlan::task_extents() const {
  Shape extents = batch_;
  extents.insert(extents.end(), {splits_, groups_, tiles_});
  return extents;
}

LaunchPlan MatrixPlan::plan() const {
  LaunchPlan plan{.tasks = product(task_extents()), .derived = derived_};
  plan.work = floor_div(product(kernel_.extents), 2) +
              product(batch_) * product_.columns * row_count_ * static_cast<int>(kernel_.nodes.size());
  plan.scratch_bytes =
      (panels_scratch() + (packs_rows_ ? depth_->block_steps * tile_rows_ : Size(0))) * size_of(dtype_);
  if (!splits_.is(1)) {
    const Size is_split = min(splits_ - 1, 1);
    plan.finishing_tasks = is_split * tiles_ * panels_;
    plan.shared_bytes = is_split * splits_ * partial_size() * size_of(dtype_);
  }
  if (packs()) plan.preparation = product_.preparation(kernel_);
  if (plan.preparation) {
    const Size all_panels = product(batch_) * panels_;
    plan.preparation->tasks = all_panels * depth_->blocks;
    plan.preparation->bytes = (1 - is_like_panel_) * all_panels * depth_->steps * width_ * size_of(dtype_);
  }
  return plan;
}

}  // namespace piragua::cpu
