#include "backends/cpu/tiles.h"

#include <algorithm>

#include "backends/cpu/arithmetic.h"

namespace piragua::cpu {
namespace {

std::vector<int> tile_widths(const Size& columns, int lanes, int most) {
  std::vector<int> widths;
  if (!columns.is_constant()) {
    for (int vectors = most; vectors > 0; vectors /= 2) widths.push_back(vectors);
    return widths;
  }
  const std::int64_t needed = std::max<std::int64_t>(1, ceil_div(columns, lanes).constant());
  // Three vectors are as fast as four, and a narrow last panel is not.
  if (most == 4 && needed % 4 != 0 && (needed % 3 == 0 || needed == 5)) most = 3;
  if (needed >= most) widths.push_back(most);
  if (needed % most != 0) widths.push_back(static_cast<int>(needed % most));
  return widths;
}

}  // namespace

std::optional<Product> Product::of(const Kernel& kernel, const Target& target) {
  const std::vector<int> sums = KernelAnalysis(kernel).reductions_in(0);
  if (!kernel.is_contraction || sums.size() != 1 || kernel.outer_rank == 0 || kernel.outer_rank == kernel.rank()) {
    return std::nullopt;
  }
  // Folding may have changed the term, when `b` is all ones for one.
  const Node& term = kernel.nodes[kernel.nodes[sums[0]].operands[0]];
  if (term.op != ScalarOp::kMul) return std::nullopt;
  Product product{sums[0], term.operands[0], term.operands[1], term.dtype, kernel.outer_rank - 1};
  product.columns = kernel.extents[product.column_axis];
  product.lanes = target.vector_bytes / size_of(term.dtype);
  const int most = target.vector_registers / 8;
  product.widths = tile_widths(product.columns, product.lanes, most);
  // Each row takes a general register, so a narrow tile cannot be much taller.
  product.tallest = product.widths[0] < most ? 8 : 6;
  return product;
}

int Product::tile_rows_for(const Size& rows) const {
  return rows.is_constant() ? static_cast<int>(even_part(rows, tallest).constant()) : tallest;
}

std::optional<Preparation> Product::preparation(const Kernel& kernel) const {
  Preparation found;
  const std::function<void(const Atom&)> note_size = [&](const Atom& atom) {
    if (atom.kind == Atom::Kind::kNode) return;
    const Size size = atom.kind == Atom::Kind::kAxis ? kernel.extents[atom.id] : Size::symbol(atom.id);
    if (!size.is_constant() && std::ranges::find(found.sizes, size) == found.sizes.end()) found.sizes.push_back(size);
  };
  for (int axis = column_axis; axis < kernel.rank(); ++axis) note_size({Atom::Kind::kAxis, axis});
  std::vector<bool> is_needed(b + 1);
  is_needed[b] = true;
  for (int id = b; id >= 0; --id) {
    if (!is_needed[id]) continue;
    const Node& node = kernel.nodes[id];
    if (node.op == ScalarOp::kCheck) return std::nullopt;
    for_each_input(node, [&](int input) { is_needed[input] = true; });
    node.index.for_each_variable(note_size);
    if (node.op == ScalarOp::kLoad && std::ranges::find(found.sources, node.slot) == found.sources.end()) {
      found.sources.push_back(node.slot);
    }
  }
  const Node& node = kernel.nodes[b];
  if (node.op != ScalarOp::kLoad || node.operands[0] >= 0) {
    found.form = to_text(kernel);
    return found;
  }
  found.form = fmt::format("{} {} {} {} {} {}", dtype, panel_width(), kernel.winograd_tile, column_axis,
                           node.index.to_string(), to_string(found.sizes));
  for (int axis = 0; axis < kernel.rank(); ++axis) {
    if (axis >= column_axis || node.index.has_axis(axis)) found.form += " " + kernel.extents[axis].to_string();
  }
  return found;
}

Panel::Panel(KernelWriter& w, const Product& product, Register index) : w_(w), product_(product) {
  IrWriter& ir = w.ir;
  Register width = ir.integer(product.panel_width());
  first_ = product.panels().is(1) ? ir.integer(0) : ir.multiply(index, width);
  end_ = ir.min(ir.add(first_, width), w.size(product.columns));
}

Register Panel::is_chosen(std::size_t kind) const {
  IrWriter& ir = w_.ir;
  const std::vector<int>& widths = product_.widths;
  const std::int64_t lanes = product_.lanes;
  Register width = ir.subtract(end_, first_);
  Register fits = kind == 0 ? nullptr : ir.less(width, ir.integer(widths[kind] * lanes + 1));
  Register is_needed = kind + 1 == widths.size() ? nullptr : ir.less(ir.integer(widths[kind + 1] * lanes), width);
  return fits || is_needed ? ir.both(fits, is_needed) : ir.constant(true, DType::kBool);
}

void Panel::with_width(const std::function<void(int vectors)>& body) const {
  for (std::size_t kind = 0; kind < product_.widths.size(); ++kind) {
    w_.ir.when(is_chosen(kind), [&] {
      const KernelWriter::Scope scope(w_);
      body(product_.widths[kind]);
    });
  }
}

void Panel::for_each_vector(bool fills_tile, const std::function<void(Register offset)>& body) const {
  IrWriter& ir = w_.ir;
  const Size& columns = product_.columns;
  const std::int64_t lanes = product_.lanes;
  Register width = ir.integer(product_.panel_width());
  if (product_.widths.size() > 1 && !fills_tile) width = ir.subtract(end_, first_);
  for (std::size_t kind = 1; fills_tile && kind < product_.widths.size(); ++kind) {
    width = ir.select(is_chosen(kind), ir.integer(product_.widths[kind] * lanes), width);
  }
  const bool is_whole = columns.is_constant() && columns.constant() % lanes == 0;
  ir.loop(ir.integer(0), width, lanes, {}, [&](Register offset, const Registers&) {
    const KernelWriter::Scope scope(w_);
    w_.bind_vector(product_.column_axis, ir.add(first_, offset), product_.lanes, is_whole ? nullptr : end_);
    body(offset);
    return Registers();
  });
}

void Panel::finish_row(Register sums) const {
  IrWriter& ir = w_.ir;
  const std::vector<const Store*> stores = w_.analysis.outer_stores();
  const auto finish = [&](Register offset) {
    w_.set_node(product_.sum, ir.load(ir.element_pointer(sums, product_.dtype, offset), product_.dtype, w_.lanes()));
    w_.perform(stores);
  };
  w_.hoist({}, stores, 0);
  // A long epilogue is one chain, which waits for itself unless two vectors go through it together.
  constexpr std::size_t kLongEpilogue = 32, kLongestPaired = 200;
  const std::size_t nodes = w_.kernel.nodes.size();
  const int pair = 2 * product_.lanes;
  const Size& columns = product_.columns;
  if (nodes < kLongEpilogue || nodes > kLongestPaired || product_.widths[0] % 2 != 0 || !columns.is_constant() ||
      (columns.constant() % pair != 0 && columns.constant() < 2 * pair)) {
    return for_each_vector(false, finish);
  }
  Register width = product_.widths.size() > 1 ? ir.subtract(end_, first_) : ir.integer(product_.panel_width());
  ir.loop(ir.integer(0), width, pair, {}, [&](Register offset, const Registers&) {
    const KernelWriter::Scope scope(w_);
    w_.bind_vector(product_.column_axis, ir.add(first_, offset), pair, columns.constant() % pair == 0 ? nullptr : end_);
    finish(offset);
    return Registers();
  });
}

Register Panel::padded(int node) const {
  Register value = w_.ir.splat(w_.node(node), product_.lanes);
  return w_.mask() ? w_.ir.select(w_.mask(), value, w_.ir.constant(0, product_.dtype)) : value;
}

Tile::Tile(IrWriter& ir, const Product& product, int rows, int vectors)
    : ir_(ir), dtype_(product.dtype), lanes_(product.lanes), rows_(rows), vectors_(vectors) {}

Registers Tile::zeros() const {
  return Registers(static_cast<std::size_t>(rows_) * vectors_, ir_.constant(0, dtype_, lanes_));
}

Register Tile::vector_at(Register place, Register stride, int index) const {
  Register row = ir_.multiply(stride, ir_.integer(index / vectors_));
  return ir_.element_pointer(place, dtype_, ir_.add(row, ir_.integer(std::int64_t{index % vectors_} * lanes_)));
}

Registers Tile::load(Register place, Register stride) const {
  Registers sums;
  for (int i = 0; i < rows_ * vectors_; ++i) sums.push_back(ir_.load(vector_at(place, stride, i), dtype_, lanes_));
  return sums;
}

void Tile::store(const Registers& sums, Register place, Register stride) const {
  for (int i = 0; i < rows_ * vectors_; ++i) ir_.store(vector_at(place, stride, i), dtype_, sums[i]);
}

void Tile::add_products(Registers& sums, const Registers& rows, Register offset, Register b_row) const {
  ir_.mark_loop_hot();
  Registers b;
  for (int v = 0; v < vectors_; ++v) b.push_back(ir_.load(vector_at(b_row, ir_.integer(0), v), dtype_, lanes_));
  for (int row = 0; row < rows_; ++row) {
    Register a = ir_.splat(ir_.load(ir_.element_pointer(rows[row], dtype_, offset), dtype_), lanes_);
    for (int v = 0; v < vectors_; ++v) {
      Register& sum = sums[row * vectors_ + v];
      sum = emit_arithmetic(ir_, ScalarOp::kFma, dtype_, dtype_, {a, b[v], sum});
    }
  }
}

Size indicator_at_most(const Size& a, const Size& b) { return min(max(b - a + 1, 0), 1); }

Size even_part(const Size& total, const Size& most) { return max(ceil_div(total, max(ceil_div(total, most), 1)), 1); }

}  // namespace piragua::cpu
