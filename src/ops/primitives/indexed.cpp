// Reads and writes at positions that are computed.
#include "ops/primitives/rules.h"

namespace piragua {
namespace {

ErrorKind fault_of(const Call& op) { return static_cast<ErrorKind>(op.integer("fault")); }

/// The position in the first operand that the `axes` and `indices` of a gather or scatter select.
Shape selected_position(Element& e) {
  Shape position;
  int next_index = e.op.operand_index("indices");
  for (const std::int64_t axis : e.op.ints("axes")) {
    if (axis >= 0) {
      position.push_back(e.index.at(axis));
      continue;
    }
    const Size& extent = e.op[0].dim(static_cast<int>(position.size()));
    const Expr index = convert(e[next_index++], DType::kInt64);
    const std::optional<Size> known = index.as_size();
    const Expr holds = known ? e.exprs.is_below(-1, *known) & e.exprs.is_below(*known, extent)
                             : (0 <= index) & (index < e.exprs.index(extent));
    const Expr is_legal =
        e.check(holds, index, {fault_of(e.op), "index ", " is out of range for an axis of size ", extent});
    e.valid = both(e.valid, is_legal);
    position.push_back(known ? *known : Size::node(select(is_legal, index, 0).id(), extent));
  }
  return position;
}

Expr gathered_element(Element& e) {
  const Shape position = selected_position(e);
  const Expr element = e.at(0, position, e.valid);
  // The check lives only while something needs it, and the element may be a constant.
  return e.valid && element.node().op != ScalarOp::kLoad ? select(e.valid, element, 0) : element;
}

/// Everything that ties for a maximum or minimum has an equal share.
Results shared_among_ties(const Backward& op, const Values& indices, const Ints& axes) {
  const auto at_updates = [&](Value x) { return gather(x, indices, axes, op[1].shape(), fault_of(op)); };
  const Value base_wins = equal(op[0], op.y), update_wins = equal(op[1], at_updates(op.y));
  const Value winners = scatter(cast(base_wins, op.g.dtype()), update_wins, indices, axes, Combine::kSum, fault_of(op));
  const Value share = op.g / maximum(winners, 1);
  return {where(base_wins, share, 0), where(update_wins, at_updates(share), 0)};
}

/// Each factor gets the product of the others. Zeros are counted apart, since they cannot be divided out.
Results products_of_others(const Backward& op, const Values& indices, const Ints& axes) {
  const auto at_updates = [&](Value x) { return gather(x, indices, axes, op[1].shape(), fault_of(op)); };
  const auto is_zero = [](Value x) { return cast(equal(x, 0), DType::kInt64); };
  const auto unless_zero = [](Value x) { return where(equal(x, 0), 1, x); };
  const auto others = [&](Value x, Value whole, Value zeros) {
    return where(equal(zeros, is_zero(x)), whole / unless_zero(x), 0);
  };
  const Value zeros = scatter(is_zero(op[0]), is_zero(op[1]), indices, axes, Combine::kSum, fault_of(op));
  const Value whole =
      op.g * scatter(unless_zero(op[0]), unless_zero(op[1]), indices, axes, Combine::kProduct, fault_of(op));
  return {others(op[0], whole, zeros), others(op[1], at_updates(whole), at_updates(zeros))};
}

bool may_collide(const Shape& updates, const Ints& axes) {
  for (int axis = 0; axis < std::ssize(updates); ++axis) {
    if (!updates[axis].is(1) && std::find(axes.begin(), axes.end(), axis) == axes.end()) return true;
  }
  return false;
}

Results scatter_gradient(const Backward& op) {
  const Values indices = op.tensors("indices");
  const Ints axes = op.ints("axes");
  if (combine_parameter(op) == Combine::kProduct) return products_of_others(op, indices, axes);
  if (combine_parameter(op) >= Combine::kMax) return shared_among_ties(op, indices, axes);
  const Shape& shape = op[1].shape();
  const Value arriving = gather(op.g, indices, axes, shape, fault_of(op));
  if (combine_parameter(op) == Combine::kSum) return {op.g, arriving};
  if (!may_collide(shape, axes)) {
    return {scatter(op.g, zeros_like(op[1]), indices, axes, Combine::kReplace, fault_of(op)), arriving};
  }
  // Of several writes to one place, only the last one counts.
  const Value order = reshape(iota({product(shape)}, 0), shape);
  const Value last =
      scatter(constant(-1, DType::kInt64, op[0].shape()), order, indices, axes, Combine::kMax, fault_of(op));
  return {where(last < 0, op.g, 0), where(equal(gather(last, indices, axes, shape, fault_of(op)), order), arriving, 0)};
}

Expr updated_element(Element& e) {
  const auto [position, is_inside] = find_placement(e, e.op[1].shape(), e.op.sizes("starts"), e.op.ints("steps"));
  return select(is_inside, e.at(1, position, is_inside), e[0]);
}

Results concatenate_by_updates(const Call& op) {
  const auto axis = static_cast<int>(op.integer("axis"));
  Shape shape = op[0].shape(), starts(shape.size(), 0);
  shape.at(axis) = 0;
  for (const Value part : op.operands) shape[axis] = shape[axis] + part.dim(axis);
  Value whole = emit("prim.undefined", {op[0].dtype(), shape});
  for (const Value part : op.operands) {
    whole = update_slice(whole, part, starts, Ints(shape.size(), 1));
    starts[axis] = starts[axis] + part.dim(axis);
  }
  return whole;
}

Results split_gradient(const Backward& op) {
  const auto axis = static_cast<int>(op.integer("axis"));
  Values parts;
  Size start = 0;
  for (const Value part : op.operands) {
    parts.push_back(slice_axis(op.g, axis, start, part.dim(axis)));
    start = start + part.dim(axis);
  }
  return parts;
}

const OpFamily kFamily({
    {.name = "prim.gather",
     .signature = "Tensor x, Tensor[] indices, ints axes, sizes shape, int fault = 2",
     .traits = kKeepsHalves,
     .infer = [](const Call& op) -> Types {
       return {{op[0].dtype(), op.sizes("shape")}};
     },
     .vjp = [](const Backward& op) -> Results {
       return scatter(zeros_like(op[0]), op.g, op.tensors("indices"), op.ints("axes"), Combine::kSum, fault_of(op));
     },
     .element = gathered_element,
     .rereads = [](const Call&) { return true; }},
    {.name = "prim.scatter",
     .signature = "Tensor base, Tensor updates, Tensor[] indices, ints axes, int combine, int fault = 2",
     .traits = kKeepsHalves,
     .infer = same_type,
     .vjp = scatter_gradient,
     .destination = selected_position,
     .combine = combine_parameter},
    {.name = "prim.update_slice",
     .signature = "Tensor base, Tensor update, sizes starts, ints steps",
     .traits = kKeepsHalves,
     .infer = same_type,
     .vjp = [](const Backward& op) -> Results {
       // The part is read first, so that it can then be cleared in place.
       const Value part = slice(op.g, op.sizes("starts"), op[1].shape(), op.ints("steps"));
       return {update_slice(op.g, zeros_like(op[1]), op.sizes("starts"), op.ints("steps")), part};
     },
     .element = updated_element,
     .destination = [](Element& e) { return stepped_index(e.index, e.op.sizes("starts"), e.op.ints("steps")); }},
    {.name = "prim.concatenate",
     .signature = "Tensor[] parts, int axis",
     .traits = kKeepsHalves,
     .decompose = concatenate_by_updates,
     .vjp = split_gradient},
});

Values fitted(const Values& indices, const Shape& shape) {
  Values result;
  for (const Value index : indices) {
    require(is_integer(index.dtype()), "an index must be an integer tensor, not {}", index.dtype());
    result.push_back(broadcast_to(index, shape));
  }
  return result;
}

}  // namespace

Value gather(Value x, const Values& indices, const Ints& axes, const Shape& shape, ErrorKind fault) {
  return emit("prim.gather", {x, fitted(indices, shape), axes, shape, static_cast<int>(fault)});
}

Value scatter(Value base, Value updates, const Values& indices, const Ints& axes, Combine combine, ErrorKind fault) {
  if (base.dtype() == DType::kBool && combine == Combine::kSum) combine = Combine::kMax;
  if (base.dtype() == DType::kBool && combine == Combine::kProduct) combine = Combine::kMin;
  // Memory holds the running sum, and kernels do no arithmetic on halves.
  const DType dtype = combine == Combine::kReplace ? base.dtype() : compute_dtype(base.dtype());
  return cast(emit("prim.scatter", {cast(base, dtype), cast(updates, dtype), fitted(indices, updates.shape()), axes,
                                    static_cast<int>(combine), static_cast<int>(fault)}),
              base.dtype());
}

Value update_slice(Value base, Value update, const Shape& starts, const Ints& steps) {
  return emit("prim.update_slice", {base, update, starts, steps});
}

Value concatenate(const Values& parts, int axis) {
  return parts.size() == 1 ? parts[0] : emit("prim.concatenate", {parts, axis});
}

}  // namespace piragua
