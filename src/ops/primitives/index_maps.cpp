// Primitives that only say where in their operand each element comes from.
#include <algorithm>
#include <numeric>
#include <utility>

#include "ops/primitives/rules.h"

namespace piragua {
namespace {

constexpr std::uint32_t kMap = kIndexMap | kKeepsHalves;

Types reshaped_type(const Call& op) { return {{op[0].dtype(), op.sizes("shape")}}; }

/// The operation that made the first operand, if it is the same op.
const Operation* repeated(const Call& op) {
  const Operation* inner = op[0].definer();
  return inner && &inner->info() == op.def ? inner : nullptr;
}

/// Axes that both shapes share at either end are kept apart, so their indices stay simple.
Expr reshaped_element(Element& e) {
  const Shape &from = e.op[0].shape(), &to = e.type.shape;
  Shape position(from.size());
  std::size_t first = 0, end = from.size(), to_first = 0, to_end = to.size();
  while (first < end && to_first < to_end) {
    if (from[first] == to[to_first]) {
      position[first++] = e.index[to_first++];
    } else if (from[end - 1] == to[to_end - 1]) {
      position[--end] = e.index[--to_end];
    } else if (from[first].is(1) || to[to_first].is(1)) {
      ++(from[first].is(1) ? first : to_first);
    } else {
      break;
    }
  }
  const auto part = [](const Shape& shape, std::size_t begin, std::size_t stop) {
    return Shape(shape.data() + begin, shape.data() + stop);
  };
  const Shape middle = unflatten_index(flatten_index(part(e.index, to_first, to_end), part(to, to_first, to_end)),
                                       part(from, first, end));
  std::copy(middle.begin(), middle.end(), position.data() + first);
  return e.at(0, position);
}

Ints inverse_of(const Ints& permutation) {
  Ints inverse(permutation.size());
  for (std::size_t axis = 0; axis < permutation.size(); ++axis) {
    inverse.at(permutation[axis]) = static_cast<std::int64_t>(axis);
  }
  return inverse;
}

Shape permuted(const Shape& shape, const Ints& permutation) {
  Shape result;
  for (const std::int64_t axis : permutation) result.push_back(shape.at(axis));
  return result;
}

Value merge_transposes(const Call& op) {
  const Operation* inner = repeated(op);
  if (!inner) return {};
  const Ints first = Call(*inner).ints("permutation");
  Ints combined = op.ints("permutation");
  for (std::int64_t& axis : combined) axis = first[axis];
  return transpose(inner->operand(0), combined);
}

Expr broadcast_element(Element& e) {
  const Shape& from = e.op[0].shape();
  Shape position(e.index.end() - static_cast<std::ptrdiff_t>(from.size()), e.index.end());
  for (std::size_t axis = 0; axis < from.size(); ++axis) {
    if (from[axis].is(1)) position[axis] = 0;
  }
  return e.at(0, position);
}

Expr is_within(ExprPool& exprs, const Size& position, const Size& extent) {
  return exprs.is_below(-1, position) & exprs.is_below(position, extent);
}

Expr sliced_element(Element& e) {
  const Shape position = stepped_index(e.index, e.op.sizes("starts"), e.op.ints("steps"));
  if (!e.op.flag("clips")) return e.at(0, position);
  Expr is_inside = e.exprs.constant(true, DType::kBool);
  for (int axis = 0; axis < e.type.rank(); ++axis) {
    is_inside = is_inside & is_within(e.exprs, position[axis], e.op[0].dim(axis));
  }
  return select(is_inside, e.at(0, position, is_inside), 0);
}

Expr embedded_element(Element& e) {
  const auto [position, is_inside] = find_placement(e, e.op[0].shape(), e.op.sizes("starts"), e.op.ints("steps"));
  const Expr fill = constant_part(e, e.op.literal("fill")), inside = e.at(0, position, is_inside);
  // A load that is switched off gives zero already.
  const bool is_masked_load = inside.node().op == ScalarOp::kLoad && inside.node().operands[0] == is_inside.id();
  return is_masked_load && fill.id() == e.exprs.constant(0, fill.dtype()).id() ? inside
                                                                               : select(is_inside, inside, fill);
}

bool windows_overlap(const Size& taps, const Call& op) {
  return !provably_non_negative(op.integer("stride") - 1 - (taps - 1) * op.integer("dilation"));
}

/// One of the windows that may hold the element: its position and tap follow from the index.
Expr folded_term(Element& e) {
  const std::int64_t axis = e.op.integer("axis"), stride = e.op.integer("stride"), dilation = e.op.integer("dilation");
  const Size target = e.index[axis], step = e.index.back();
  const Size tap = dilation == 1 ? mod(target, stride) + step * stride : step;
  const Size window = floor_div(target - tap * dilation, stride);
  const Expr is_inside = is_within(e.exprs, window, e.op[0].dim(axis)) & e.exprs.is_below(tap, e.op[0].dim(-1)) &
                         e.exprs.is_below(mod(target - tap * dilation, stride), 1);
  Shape position = e.index;
  position[axis] = window;
  position.back() = tap;
  return select(is_inside, e.at(0, position, is_inside), 0);
}

Expr strided_element(Element& e) {
  Size position = e.op.sizes("offset").at(0);
  for (int axis = 0; axis < e.type.rank(); ++axis) position = position + e.index[axis] * e.op.sizes("strides")[axis];
  return e.at(0, {position});
}

Results strided_gradient(const Backward& op) {
  Value position = size_value(op.sizes("offset")[0]);
  for (int axis = 0; axis < op.g.rank(); ++axis) {
    position = position + iota(op.g.shape(), axis) * size_value(op.sizes("strides")[axis]);
  }
  return scatter(zeros_like(op[0]), op.g, {position}, {-1}, Combine::kSum);
}

const OpFamily kFamily({
    {.name = "prim.reshape",
     .signature = "Tensor x, sizes shape",
     .traits = kMap,
     .infer = reshaped_type,
     .vjp = [](const Backward& op) -> Results { return reshape(op.g, op[0].shape()); },
     .element = reshaped_element,
     .simplify =
         [](const Call& op) { return repeated(op) ? reshape(repeated(op)->operand(0), op.sizes("shape")) : Value(); }},
    {.name = "prim.transpose",
     .signature = "Tensor x, ints permutation",
     .traits = kMap,
     .infer = [](const Call& op) -> Types {
       return {{op[0].dtype(), permuted(op[0].shape(), op.ints("permutation"))}};
     },
     .vjp = [](const Backward& op) -> Results { return transpose(op.g, inverse_of(op.ints("permutation"))); },
     .element = [](Element& e) { return e.at(0, permuted(e.index, inverse_of(e.op.ints("permutation")))); },
     .simplify = merge_transposes},
    {.name = "prim.broadcast",
     .signature = "Tensor x, sizes shape",
     .traits = kMap,
     .infer = reshaped_type,
     .vjp = [](const Backward& op) -> Results { return sum_to(op.g, op[0].shape()); },
     .element = broadcast_element,
     .rereads = [](const Call& op) { return op[0].numel() != product(op.sizes("shape")); },
     .simplify =
         [](const Call& op) {
           return repeated(op) ? emit("prim.broadcast", {repeated(op)->operand(0), op.sizes("shape")}) : Value();
         }},
    {.name = "prim.slice",
     .signature = "Tensor x, sizes starts, sizes shape, ints steps, bool clips = false",
     .traits = kMap,
     .infer = reshaped_type,
     .vjp = [](const Backward& op) -> Results {
       return embed(op.g, op[0].shape(), op.sizes("starts"), op.ints("steps"));
     },
     .element = sliced_element},
    {.name = "prim.embed",
     .signature = "Tensor x, sizes starts, sizes shape, ints steps, float fill = 0",
     .traits = kMap | kEmbeds,
     .infer = reshaped_type,
     .vjp = [](const Backward& op) -> Results {
       return emit("prim.slice", {op.g, op.sizes("starts"), op[0].shape(), op.ints("steps"), true});
     },
     .element = embedded_element},
    {.name = "prim.strided",
     .signature = "Tensor x, sizes shape, sizes strides, sizes offset",
     .traits = kMap,
     .infer = reshaped_type,
     .vjp = strided_gradient,
     .element = strided_element,
     .rereads = [](const Call&) { return true; }},
    {.name = "prim.windows",
     .signature = "Tensor x, int axis, sizes count_and_taps, int stride, int dilation",
     .traits = kMap | kSlides,
     .infer = [](const Call& op) -> Types {
       Shape shape = op[0].shape();
       shape.at(op.integer("axis")) = op.sizes("count_and_taps").at(0);
       shape.push_back(op.sizes("count_and_taps").at(1));
       return {{op[0].dtype(), shape}};
     },
     .vjp = [](const Backward& op) -> Results {
       const std::int64_t axis = op.integer("axis");
       return emit("prim.fold", {op.g, axis, Shape{op[0].dim(axis)}, op.integer("stride"), op.integer("dilation")});
     },
     .element =
         [](Element& e) {
           Shape position(e.index.begin(), e.index.end() - 1);
           Size& along = position[e.op.integer("axis")];
           along = along * e.op.integer("stride") + e.index.back() * e.op.integer("dilation");
           return e.at(0, position);
         },
     .rereads = [](const Call& op) { return windows_overlap(op.sizes("count_and_taps")[1], op); }},
    {.name = "prim.fold",
     .signature = "Tensor x, int axis, sizes extent, int stride, int dilation",
     .infer = [](const Call& op) -> Types {
       Shape shape(op[0].shape().begin(), op[0].shape().end() - 1);
       shape.at(op.integer("axis")) = op.sizes("extent").at(0);
       return {{op[0].dtype(), shape}};
     },
     .vjp = [](const Backward& op) -> Results {
       const auto axis = static_cast<int>(op.integer("axis"));
       return windows(op.g, axis, op[0].dim(axis), op[0].dim(-1), op.integer("stride"), op.integer("dilation"));
     },
     .element = folded_term,
     .reduced = [](const Call& op) -> Shape {
       return {op.integer("dilation") == 1 ? ceil_div(op[0].dim(-1), op.integer("stride")) : op[0].dim(-1)};
     },
     .combine = [](const Call&) { return Combine::kSum; }},
});

/// Where each element of `shape` comes from, along an axis whose `extent` is either the same or 1.
Value clamped_positions(const Shape& shape, int axis, const Size& extent) {
  return minimum(iota(shape, axis), size_value(extent - 1));
}

bool is_whole(Value x, const Shape& shape, const Shape& starts, const Ints& steps) {
  return x.shape() == shape && starts == Shape(shape.size(), 0) && steps == Ints(shape.size(), 1);
}

}  // namespace

Shape stepped_index(const Shape& index, const Shape& starts, const Ints& steps) {
  Shape position;
  for (std::size_t axis = 0; axis < index.size(); ++axis) {
    position.push_back(starts.at(axis) + index[axis] * steps.at(axis));
  }
  return position;
}

Placement find_placement(Element& e, const Shape& extents, const Shape& starts, const Ints& steps) {
  Placement placement{{}, e.exprs.constant(true, DType::kBool)};
  for (std::size_t axis = 0; axis < extents.size(); ++axis) {
    const std::int64_t step = std::abs(steps.at(axis));
    const Size distance = (e.index[axis] - starts.at(axis)) * (steps[axis] < 0 ? -1 : 1);
    placement.position.push_back(floor_div(distance, step));
    placement.is_inside = placement.is_inside & is_within(e.exprs, placement.position.back(), extents[axis]) &
                          e.exprs.is_below(mod(distance, step), 1);
  }
  return placement;
}

Ints all_axes(int count) {
  Ints axes(count);
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

Ints axes_but(int rank, int indexed) {
  Ints axes = all_axes(rank);
  axes[indexed] = -1;
  return axes;
}

Value reshape(Value x, const Shape& shape) { return x.shape() == shape ? x : emit("prim.reshape", {x, shape}); }

Value flattened(Value x) { return reshape(x, {x.numel()}); }

Value transpose(Value x, const Ints& permutation) {
  return permutation == all_axes(x.rank()) ? x : emit("prim.transpose", {x, permutation});
}

Value move_axis(Value x, int from, int to) {
  if (from == to) return x;
  Ints permutation = all_axes(x.rank());
  permutation.erase(permutation.begin() + from);
  permutation.insert(permutation.begin() + to, from);
  return transpose(x, permutation);
}

Value insert_axis(Value x, int axis) {
  Shape shape = x.shape();
  shape.insert(shape.begin() + axis, 1);
  return reshape(x, shape);
}

Value broadcast_to(Value x, const Shape& shape) {
  if (x.shape() == shape) return x;
  const auto problem = [&] {
    return fmt::format("shape {} cannot be broadcast to {}", describe(x.shape()), describe(shape));
  };
  if (x.shape().size() > shape.size()) fail(ErrorKind::kValue, "{}", problem());
  // The primitive repeats exactly the axes whose size is the constant 1.
  Shape source = x.shape();
  for (int axis = 0; axis < x.rank(); ++axis) {
    const Size& wanted = shape[shape.size() - source.size() + axis];
    if (source[axis].is(1) || is_equal(source[axis], wanted)) continue;
    if (is_equal(source[axis], 1)) {
      source[axis] = 1;
    } else {
      require_broadcastable(source[axis], wanted, problem());
      if (!is_broadcast_open(source[axis], wanted)) continue;
      const Size extent = std::exchange(source[axis], wanted);
      Shape stretched = x.shape();
      stretched[axis] = wanted;
      x = gather(x, {clamped_positions(stretched, axis, extent)}, axes_but(x.rank(), axis), stretched);
    }
  }
  return emit("prim.broadcast", {reshape(x, source), shape});
}

Value sum_to(Value x, const Shape& shape) {
  const int added = x.rank() - static_cast<int>(shape.size());
  Ints axes;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (x.dim(axis).is(1)) continue;
    if (axis < added || shape[axis - added].is(1) ||
        (!is_equal(shape[axis - added], x.dim(axis)) && is_equal(shape[axis - added], 1))) {
      axes.push_back(axis);
    }
  }
  for (int axis = std::max(added, 0); axis < x.rank(); ++axis) {
    const Size& extent = shape[axis - added];
    if (!is_broadcast_open(extent, x.dim(axis))) continue;
    Shape narrow = x.shape();
    narrow[axis] = extent;
    x = scatter(constant(0, x.dtype(), narrow), x, {clamped_positions(x.shape(), axis, extent)},
                axes_but(x.rank(), axis), Combine::kSum);
  }
  return reshape(sum(x, axes), shape);
}

Value slice(Value x, const Shape& starts, const Shape& sizes, const Ints& steps) {
  return is_whole(x, sizes, starts, steps) ? x : emit("prim.slice", {x, starts, sizes, steps});
}

Value slice_axis(Value x, int axis, const Size& start, const Size& size, std::int64_t step) {
  Shape starts(x.rank(), 0), sizes = x.shape();
  Ints steps(x.rank(), 1);
  starts.at(axis) = start;
  sizes[axis] = size;
  steps[axis] = step;
  return slice(x, starts, sizes, steps);
}

Value flip(Value x, const Ints& axes) {
  for (const std::int64_t axis : axes) x = slice_axis(x, static_cast<int>(axis), x.dim(axis) - 1, x.dim(axis), -1);
  return x;
}

Value embed(Value x, const Shape& shape, const Shape& starts, const Ints& steps, Scalar fill) {
  return is_whole(x, shape, starts, steps) ? x : emit("prim.embed", {x, starts, shape, steps, fill});
}

Value pad(Value x, const Shape& low, const Shape& high, Scalar fill) {
  Shape shape;
  for (int axis = 0; axis < x.rank(); ++axis) {
    shape.push_back(
        checked_size(x.dim(axis) + low.at(axis) + high.at(axis), "the padding takes away more than there is"));
  }
  return embed(x, shape, low, Ints(x.rank(), 1), fill);
}

Value windows(Value x, int axis, const Size& count, const Size& size, std::int64_t stride, std::int64_t dilation) {
  return emit("prim.windows", {x, axis, Shape{count, size}, stride, dilation});
}

}  // namespace piragua
