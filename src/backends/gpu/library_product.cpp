#include "backends/gpu/library_product.h"

#include <array>

namespace piragua::gpu {
namespace {

/// The axes of a kernel that make up each axis of a tensor.
using AxisGroups = std::array<std::vector<int>, 3>;

int bytes_of(PiraguaElement element) { return element == PIRAGUA_FLOAT64 ? 8 : element == PIRAGUA_FLOAT32 ? 4 : 2; }

/// The element in memory that a node stands for, and the node that holds it before a conversion of halves.
std::pair<PiraguaElement, int> unconverted(const Kernel& kernel, int id, ScalarOp float16, ScalarOp bfloat16) {
  const Node& node = kernel.nodes[id];
  if (node.op == float16) return {PIRAGUA_FLOAT16, node.operands[0]};
  if (node.op == bfloat16) return {PIRAGUA_BFLOAT16, node.operands[0]};
  return {node.dtype == DType::kFloat64 ? PIRAGUA_FLOAT64 : PIRAGUA_FLOAT32, id};
}

std::optional<PiraguaTensor> tensor_at(const Kernel& kernel, const Size& address, PiraguaElement element,
                                       const AxisGroups& groups, Symbols symbols) {
  if (is_indirect(address)) return std::nullopt;
  PiraguaTensor tensor{.element = element, .rank = 3};
  for (int i = 0; i < 3; ++i) {
    tensor.sizes[i] = 1;
    for (const int axis : groups[i]) {
      const std::optional<Size> form = address.stride_of(axis);
      if (!form) return std::nullopt;
      const std::int64_t extent = kernel.extents[axis].evaluate(symbols), stride = form->evaluate(symbols);
      if (extent == 1) continue;
      if (extent == 0 || stride < 0 || (tensor.sizes[i] > 1 && tensor.strides[i] != stride * extent))
        return std::nullopt;
      tensor.sizes[i] *= extent;
      tensor.strides[i] = stride;
    }
  }
  tensor.address = bytes_of(element) * address.evaluate([&](const Atom& atom) {
    return atom.kind == Atom::Kind::kSymbol ? symbols[atom.id] : 0;
  });
  return tensor;
}

}  // namespace

std::optional<LibraryProduct> LibraryProduct::of(const Kernel& kernel, Symbols symbols) {
  const std::optional<Product> product = Product::of(kernel);
  if (!product || !is_float(kernel.nodes[product->sum].dtype)) return std::nullopt;
  std::vector<int> inner;
  for (int axis = kernel.outer_rank; axis < kernel.rank(); ++axis) inner.push_back(axis);
  LibraryProduct found;
  const auto read = [&](int id, const AxisGroups& groups, int& buffer) -> std::optional<PiraguaTensor> {
    const auto [element, source] = unconverted(kernel, id, ScalarOp::kFromFloat16, ScalarOp::kFromBFloat16);
    const Node& load = kernel.nodes[source];
    if (load.op != ScalarOp::kLoad || load.operands[0] >= 0) return std::nullopt;
    buffer = load.slot;
    return tensor_at(kernel, load.index, element, groups, symbols);
  };
  const auto a = read(product->a, {product->batch_axes, product->row_axes, inner}, found.a_buffer);
  const auto b = read(product->b, {product->batch_axes, inner, product->column_axes}, found.b_buffer);
  if (!a || !b || a->element != b->element) return std::nullopt;

  const AxisGroups result_groups{product->batch_axes, product->row_axes, product->column_axes};
  const Store& store = kernel.stores[0];
  const auto [element, source] = unconverted(kernel, store.value, ScalarOp::kToFloat16, ScalarOp::kToBFloat16);
  std::optional<PiraguaTensor> out;
  if (kernel.stores.size() == 1 && source == product->sum && store.predicate < 0 &&
      store.combine == Combine::kReplace && (source == store.value || element == a->element)) {
    out = tensor_at(kernel, store.address, element, result_groups, symbols);
    if (out) found.out_buffer = store.buffer;
  }
  if (!out) {
    Size point = 0;
    for (int axis = 0; axis < kernel.outer_rank; ++axis) {
      point = point * kernel.extents[axis] + Size::axis(axis, kernel.extents[axis]);
    }
    out = tensor_at(kernel, point, a->element == PIRAGUA_FLOAT64 ? PIRAGUA_FLOAT64 : PIRAGUA_FLOAT32, result_groups,
                    symbols);
  }
  if (!out) return std::nullopt;
  found.call = {*a, *b, *out};
  return found;
}

}  // namespace piragua::gpu
