// Matrix products and convolutions. A group copies slabs of both operands, which may be any expressions, into shared
// memory, and each of its threads keeps a square of sums in registers.
#include <algorithm>

#include "backends/gpu/dialect.h"
#include "backends/gpu/source_writer.h"

namespace piragua::gpu {
namespace {

/// The sums of one thread, on a side.
constexpr int kSquare = 4;
constexpr std::int64_t kThinnest = 8, kFewestTermsOfASplit = 256, kMostTermsOfASplit = 1 << 14, kMostTileSplits = 512;

/// The threads of a group on a side, and also the terms in a slab.
int side_of(const Target& target) { return target.group_size == 256 ? 16 : 8; }

bool lies_along_sum(const Kernel& kernel, int operand) {
  std::vector<bool> is_needed(operand + 1);
  is_needed[operand] = true;
  for (int id = operand; id >= 0; --id) {
    if (!is_needed[id]) continue;
    const Node& node = kernel.nodes[id];
    if (node.op == ScalarOp::kLoad && node.index.stride_of(kernel.rank() - 1) == Size(1)) return true;
    for_each_input(node, [&](int input) { is_needed[input] = true; });
  }
  return false;
}

/// Neighbouring threads go along whichever way the operand lies in memory. What is past an edge is zero.
void copy_slab(SourceWriter& w, int operand, const std::vector<int>& axes, const char* slab, const char* start) {
  const int side = side_of(w.schedule.target), tile = side * kSquare;
  w.open(fmt::format("UNROLL for (i32 round = 0; round < {}; ++round)", kSquare));
  if (lies_along_sum(w.kernel, operand)) {
    w.line("const i32 term = THREAD % {0}, place = THREAD / {0} + round * {0};", side);
  } else {
    w.line("const i32 place = THREAD % {0}, term = THREAD / {0} + round * {1};", tile, side / kSquare);
  }
  w.line("{} element = 0;", value_type(w.kernel.nodes[operand].dtype));
  w.open(fmt::format("if ({} + place < {} && first_term + term < end_term)", start, w.steps_over(axes)));
  w.bind(axes, fmt::format("{} + place", start));
  w.bind(w.schedule.inner_axes, "first_term + term");
  w.compute({operand});
  w.line("element = {};", w.value(operand));
  w.close();
  w.line("{}[term][place] = element;", slab);
  w.close();
}

void multiply_slabs(SourceWriter& w, DType dtype) {
  const int side = side_of(w.schedule.target);
  w.open(fmt::format("UNROLL for (i32 term = 0; term < {}; ++term)", side));
  w.open(fmt::format("UNROLL for (i32 i = 0; i < {}; ++i)", kSquare * kSquare));
  w.line("const {0} a = slab_a[term][THREAD / {1} + i / {2} * {1}], b = slab_b[term][THREAD % {1} + i % {2} * {1}];",
         value_type(dtype), side, kSquare);
  w.line("sums[i] = {};", is_float(dtype) ? arithmetic(w.dialect, ScalarOp::kFma, dtype, dtype, {"a", "b", "sums[i]"})
                                          : combined(w.dialect, Combine::kSum, dtype, "sums[i]",
                                                     combined(w.dialect, Combine::kProduct, dtype, "a", "b")));
  w.close();
  w.close();
}

}  // namespace

std::optional<Product> Product::of(const Kernel& kernel) {
  if (!kernel.is_contraction || kernel.outer_rank == kernel.rank()) return std::nullopt;
  const KernelAnalysis analysis(kernel);
  const std::vector<int> sums = analysis.reductions_in(0);
  if (analysis.stage_count() != 1 || sums.size() != 1 || !analysis.inner_stores_in(0).empty()) return std::nullopt;
  const Node &sum = kernel.nodes[sums[0]], &term = kernel.nodes[sum.operands[0]];
  if (static_cast<Combine>(sum.slot) != Combine::kSum || term.op != ScalarOp::kMul || term.dtype == DType::kBool) {
    return std::nullopt;
  }
  Product product{sums[0], term.operands[0], term.operands[1]};
  for (int axis = 0; axis < kernel.outer_rank; ++axis) {
    const bool in_a = (analysis.axes_of(product.a) >> axis & 1) != 0,
               in_b = (analysis.axes_of(product.b) >> axis & 1) != 0;
    (!in_a ? product.column_axes : in_b ? product.batch_axes : product.row_axes).push_back(axis);
  }
  return product;
}

std::optional<Pass> plan_tiles(const Schedule& schedule, Symbols symbols) {
  if (!schedule.product) return std::nullopt;
  const auto count = [&](const std::vector<int>& axes) { return schedule.extent_of(axes).evaluate(symbols); };
  const std::int64_t rows = count(schedule.product->row_axes), columns = count(schedule.product->column_axes);
  const std::int64_t terms = count(schedule.inner_axes), tile = std::int64_t{side_of(schedule.target)} * kSquare;
  const double work = static_cast<double>(count(schedule.outer_axes)) * static_cast<double>(terms);
  if (std::min({rows, columns, terms}) < kThinnest || work < 0x1p18) return std::nullopt;
  const std::int64_t tiles = count(schedule.product->batch_axes) * divide_up(rows, tile) * divide_up(columns, tile);
  const std::int64_t to_fill =
      std::min(schedule.target.threads / (2 * tiles * schedule.target.group_size), terms / kFewestTermsOfASplit);
  const std::int64_t splits =
      std::clamp<std::int64_t>(std::max(to_fill, terms / kMostTermsOfASplit), 1, kMostTileSplits);
  return Pass{{.kind = Form::Kind::kTiles, .split_stage = splits > 1 ? 0 : -1}, tiles * splits, 0, 0, splits};
}

void write_tiles(SourceWriter& w) {
  const Product& product = *w.schedule.product;
  const DType dtype = w.kernel.nodes[product.sum].dtype;
  const int side = side_of(w.schedule.target), tile = side * kSquare;
  const std::string rows = w.steps_over(product.row_axes), columns = w.steps_over(product.column_axes);
  // The odd length spreads a slab's columns over the banks.
  w.line("SHARED {0} slab_a[{1}][{2}], slab_b[{1}][{2}];", value_type(dtype), side, tile + 1);
  w.line("const ix split = GROUP % splits, tile = GROUP / splits;");
  w.line("const ix across = ({0} + {2} - 1) / {2}, down = ({1} + {2} - 1) / {2};", columns, rows, tile);
  w.line("const ix first_column = tile % across * {0}, first_row = tile / across % down * {0};", tile);
  w.line("const ix share = (({0} + {1} - 1) / {1} + splits - 1) / splits * {1};", w.steps_over(w.schedule.inner_axes),
         side);
  w.line("const ix end_term = min_{}({}, (split + 1) * share);", w.index_type, w.steps_over(w.schedule.inner_axes));
  w.bind(product.batch_axes, "tile / across / down");
  w.line("{} sums[{}] = {{0}};", value_type(dtype), kSquare * kSquare);

  w.open(fmt::format("for (ix first_term = split * share; first_term < end_term; first_term += {})", side));
  copy_slab(w, product.a, product.row_axes, "slab_a", "first_row");
  copy_slab(w, product.b, product.column_axes, "slab_b", "first_column");
  w.line("BARRIER;");
  multiply_slabs(w, dtype);
  w.line("BARRIER;");
  w.close();

  w.open(fmt::format("UNROLL for (i32 i = 0; i < {}; ++i)", kSquare * kSquare));
  w.line(
      "const ix row = first_row + THREAD / {0} + i / {1} * {0}, column = first_column + THREAD % {0} + i % {1} * {0};",
      side, kSquare);
  w.open(fmt::format("if (row < {} && column < {})", rows, columns));
  w.bind(product.row_axes, "row");
  w.bind(product.column_axes, "column");
  if (w.form.split_stage == 0) {
    w.line("{} = sums[i];", w.part_of(product.sum, "split"));
  } else {
    w.define(product.sum, 0, "sums[i]");
    w.perform(w.schedule.analysis.outer_stores());
  }
  w.close();
  w.close();
}

}  // namespace piragua::gpu
