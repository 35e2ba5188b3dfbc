#include "kernel/jam.h"

#include <algorithm>

#include "kernel/expr.h"

namespace piragua {
namespace {

constexpr std::int64_t kMostTaps = 7, kFewestLoads = 5;
constexpr std::size_t kMostNodes = 480;

std::ptrdiff_t count_loads(const Kernel& kernel, AxisSet along) {
  const KernelAnalysis analysis(kernel);
  return std::ranges::count_if(kernel.nodes, [&](const Node& node) {
    return node.op == ScalarOp::kLoad && (analysis.axes_of(node.index) & along) == along;
  });
}

bool is_plain(const Kernel& kernel) {
  if (kernel.is_contraction || kernel.reduces_rows || kernel.is_ordered || kernel.outer_rank < 2) return false;
  for (const Node& node : kernel.nodes) {
    if (node.op == ScalarOp::kCheck || is_indirect(node.index)) return false;
  }
  for (const Store& store : kernel.stores) {
    if (store.is_inner || store.combine != Combine::kReplace || is_indirect(store.address)) return false;
  }
  return KernelAnalysis(kernel).stage_count() <= 1;
}

class Jammer {
 public:
  /// With `taps` above 1, the last inner axis is written out too.
  Jammer(const Kernel& kernel, int points, std::int64_t taps)
      : kernel_(kernel), analysis_(kernel), axis_(kernel.outer_rank - 2), points_(points), taps_(taps) {}

  Kernel run() {
    Kernel jammed{kernel_.extents, kernel_.outer_rank};
    const Size& extent = kernel_.extents[axis_];
    jammed.extents[axis_] = ceil_div(extent, points_);
    if (taps_ > 1) jammed.extents.pop_back();
    for (int point = 0; point < points_; ++point) {
      position_ = Size::axis(axis_, jammed.extents[axis_]) * points_ + point;
      is_inside_ = point == 0 ? Expr() : pool_.is_below(position_, extent);
      totals_.assign(kernel_.nodes.size(), {});
      for (tap_ = 0; tap_ < taps_; ++tap_) add_terms();
      for (const Store& store : kernel_.stores) {
        const Expr predicate = both(store.predicate < 0 ? Expr() : copy(store.predicate), is_inside_);
        jammed.stores.push_back(
            {store.buffer, moved(store.address), copy(store.value).id(), false, store.combine, predicate.id()});
      }
    }
    jammed.nodes = pool_.nodes();
    return rebuild(jammed, {});
  }

 private:
  Size moved(const Size& index) const {
    return index.substitute([&](const Atom& atom) -> std::optional<Size> {
      if (atom.kind != Atom::Kind::kAxis) return std::nullopt;
      if (atom.id == axis_) return position_;
      return taps_ > 1 && atom.id == kernel_.rank() - 1 ? std::optional<Size>(tap_) : std::nullopt;
    });
  }

  void add_terms() {
    copies_.assign(kernel_.nodes.size(), {});
    for (const int id : analysis_.reductions_in(0)) {
      const auto combine = static_cast<Combine>(kernel_.nodes[id].slot);
      const Expr term = copy(kernel_.nodes[id].operands[0]);
      const Node& made = term.node();
      Expr& total = totals_[id];
      if (total && combine == Combine::kSum && made.op == ScalarOp::kMul && is_float(made.dtype)) {
        total = fused_multiply_add(Expr(pool_, made.operands[0]), Expr(pool_, made.operands[1]), total);
      } else {
        total = total ? apply(scalar_op_of(combine), total, term) : term;
      }
    }
  }

  Expr copy(int id) {
    if (copies_[id]) return copies_[id];
    Node node = kernel_.nodes[id];
    if (node.op == ScalarOp::kReduce) return pool_.reduce(static_cast<Combine>(node.slot), totals_[id]);
    for (int& operand : node.operands) operand = operand < 0 ? operand : copy(operand).id();
    const bool moves = node.index.has_axis(axis_);
    node.index = moved(node.index);
    if (node.op == ScalarOp::kLess && node.operands[0] >= 0) {
      const auto a = Expr(pool_, node.operands[0]).as_size(), b = Expr(pool_, node.operands[1]).as_size();
      if (a && b && Expr(pool_, node.operands[0]).dtype() == DType::kInt64) return copies_[id] = pool_.is_below(*a, *b);
    }
    if (node.op != ScalarOp::kLoad || !moves) return copies_[id] = pool_.make(std::move(node));

    // The first point that reads an element says whether it may be read: the later ones are inside only if that is.
    const auto known = std::ranges::find_if(loads_, [&](const auto& entry) { return entry.first == node; });
    if (known != loads_.end()) return copies_[id] = known->second;
    const Expr predicate = both(node.operands[0] < 0 ? Expr() : Expr(pool_, node.operands[0]), is_inside_);
    loads_.emplace_back(node, pool_.load(node.slot, node.index, node.dtype, predicate));
    return copies_[id] = loads_.back().second;
  }

  const Kernel& kernel_;
  KernelAnalysis analysis_;
  int axis_, points_;
  std::int64_t taps_, tap_ = 0;
  ExprPool pool_;
  Size position_;
  Expr is_inside_;
  std::vector<Expr> copies_, totals_;
  std::vector<std::pair<Node, Expr>> loads_;
};

}  // namespace

std::optional<Kernel> jam_windows(const Kernel& kernel, int vector_registers) {
  if (!is_plain(kernel)) return std::nullopt;
  const Size &extent = kernel.extents[kernel.outer_rank - 2], &last = kernel.extents.back();
  const bool reduces = kernel.rank() > kernel.outer_rank;
  if (reduces && (kernel.rank() < kernel.outer_rank + 2 || !last.is_constant() || last.constant() > kMostTaps)) {
    return std::nullopt;
  }
  const std::int64_t taps = reduces ? last.constant() : 1;
  const AxisSet both_axes = AxisSet{3} << (kernel.outer_rank - 2);
  const std::ptrdiff_t loads = count_loads(kernel, both_axes) * taps;
  if (loads < kFewestLoads || (reduces && taps < 2)) return std::nullopt;

  // Sums that are carried through a loop need to be many, to hide how long each addition takes.
  int points = reduces ? vector_registers / 4 : 4;
  if (extent.is_constant()) {
    if (extent.constant() < 2) return std::nullopt;
    points = static_cast<int>(ceil_div(extent, ceil_div(extent, points)).constant());
  }
  Kernel jammed = Jammer(kernel, points, taps).run();
  const bool shares_loads = 10 * count_loads(jammed, AxisSet{1} << (kernel.outer_rank - 1)) <=
                            7 * count_loads(kernel, AxisSet{1} << (kernel.outer_rank - 1)) * taps * points;
  const bool shares_inputs = count_loads(jammed, both_axes) < loads * points;
  return shares_loads && shares_inputs && jammed.nodes.size() <= kMostNodes ? std::optional(std::move(jammed))
                                                                            : std::nullopt;
}

}  // namespace piragua
