#include <algorithm>

#include "ops/composite.h"
#include "ops/primitives/rules.h"

namespace piragua {
namespace {

bool contains(const Ints& list, std::int64_t item) { return std::find(list.begin(), list.end(), item) != list.end(); }

/// The sizes of the axes that are in `axes`, or of those that are not.
Shape sizes_where(const Shape& shape, const Ints& axes, bool listed) {
  Shape sizes;
  for (int axis = 0; axis < static_cast<int>(shape.size()); ++axis) {
    if (contains(axes, axis) == listed) sizes.push_back(shape[axis]);
  }
  return sizes;
}

Expr reduced_term(Element& e) {
  const Ints axes = e.op.ints("axes");
  Shape position;
  std::size_t next_kept = 0, next_reduced = e.type.shape.size();
  for (int axis = 0; axis < e.op[0].rank(); ++axis) {
    position.push_back(e.index[contains(axes, axis) ? next_reduced++ : next_kept++]);
  }
  return e.at(0, position);
}

/// The product of all the other elements, without dividing by zero. Right to the second order at zeros too.
Value product_of_others(Value x, const Ints& axes) {
  const Value is_zero = equal(x, 0), nonzero = where(is_zero, 1, x), zero = where(is_zero, x, 0);
  const Value count = cast(is_zero, DType::kInt32), other_zeros = sum(count, axes, true) - count;
  const Value zero_factor =
      where(equal(other_zeros, 0), 1, where(equal(other_zeros, 1), sum(zero, axes, true) - zero, 0));
  return reduce(nonzero, Combine::kProduct, axes, true) / nonzero * zero_factor;
}

Results reduce_gradient(const Backward& op) {
  const Ints axes = op.ints("axes");
  const Shape kept = collapse_axes(op[0].shape(), axes);
  const Value g = reshape(op.g, kept);
  switch (combine_parameter(op)) {
    case Combine::kSum:
      return broadcast_to(g, op[0].shape());
    case Combine::kProduct:
      return g * conj(product_of_others(op[0], axes));
    default:
      return where(equal(op[0], reshape(op.y, kept)), g, 0);
  }
}

Value complex_reduce(const Call& op) {
  if (combine_parameter(op) != Combine::kProduct) return {};
  const Value radius = reduce(abs(op[0]), Combine::kProduct, op.ints("axes"));
  const Value angle = sum(atan2(imag(op[0]), real(op[0])), op.ints("axes"));
  return make_complex(radius * cos(angle), radius * sin(angle));
}

/// The size of each label of a contraction: the result's, then the summed ones.
Shape label_sizes(const Call& op) {
  Shape sizes;
  for (int side = 1; side >= 0; --side) {
    const Ints labels = op.ints(side == 0 ? "a_labels" : "b_labels");
    for (std::size_t axis = 0; axis < labels.size(); ++axis) {
      sizes.resize(std::max<std::size_t>(sizes.size(), labels[axis] + 1), 1);
      sizes[labels[axis]] = op[side].shape().at(axis);
    }
  }
  return sizes;
}

Expr contracted_term(Element& e) {
  const auto read = [&](int side, const Ints& labels) {
    Shape position;
    for (const std::int64_t label : labels) position.push_back(e.index[label]);
    return e.at(side, position);
  };
  const Expr a = read(0, e.op.ints("a_labels"));
  return a * read(1, e.op.ints("b_labels"));
}

/// The gradient of the operand labelled `own`: the cotangent contracted with the other operand.
Value contract_back(const Backward& op, Value own_value, const Ints& own, Value other, const Ints& other_labels) {
  Ints renamed(label_sizes(op).size(), -1);
  std::int64_t next = 0;
  for (const std::int64_t label : own) renamed[label] = next++;
  const auto rename = [&](Ints labels) {
    for (std::int64_t& label : labels) label = renamed[label] >= 0 ? renamed[label] : renamed[label] = next++;
    return labels;
  };
  const Ints g_labels = rename(all_axes(op.g.rank()));
  return reshape(contract(op.g, g_labels, conj(other), rename(other_labels), own_value.rank()), own_value.shape());
}

Value complex_contraction(const Call& op) {
  const auto times = [&](Value a, Value b) {
    return contract(a, op.ints("a_labels"), b, op.ints("b_labels"), static_cast<int>(op.integer("rank")));
  };
  const Value a = real(op[0]), b = imag(op[0]), c = real(op[1]), d = imag(op[1]);
  return make_complex(times(a, c) - times(b, d), times(a, d) + times(b, c));
}

const OpFamily kFamily({
    {.name = "prim.reduce",
     .signature = "Tensor x, ints axes, int combine = 1",
     .infer = [](const Call& op) -> Types {
       if (combine_parameter(op) >= Combine::kMax) require_real(op[0]);
       return {{op[0].dtype(), sizes_where(op[0].shape(), op.ints("axes"), false)}};
     },
     .vjp = reduce_gradient,
     .element = reduced_term,
     .reduced = [](const Call& op) { return sizes_where(op[0].shape(), op.ints("axes"), true); },
     .combine = combine_parameter,
     .on_complex = complex_reduce},
    {.name = "prim.contract",
     .signature = "Tensor a, Tensor b, ints a_labels, ints b_labels, int rank, int winograd_tile = 0",
     .traits = kContraction,
     .infer = [](const Call& op) -> Types {
       Shape shape = label_sizes(op);
       shape.resize(op.integer("rank"));
       return {{op[0].dtype(), shape}};
     },
     .vjp = [](const Backward& op) -> Results {
       const Ints a = op.ints("a_labels"), b = op.ints("b_labels");
       return {contract_back(op, op[0], a, op[1], b), contract_back(op, op[1], b, op[0], a)};
     },
     .element = contracted_term,
     .reduced =
         [](const Call& op) {
           const Shape sizes = label_sizes(op);
           return Shape(sizes.begin() + op.integer("rank"), sizes.end());
         },
     .combine = [](const Call&) { return Combine::kSum; },
     .on_complex = complex_contraction},
});

}  // namespace

Value reduce(Value x, Combine combine, const Ints& axes, bool keepdim) {
  if (axes.empty()) return x;
  const Value result = emit("prim.reduce", {x, axes, static_cast<int>(combine)});
  return keepdim ? reshape(result, collapse_axes(x.shape(), axes)) : result;
}

Value sum(Value x, const Ints& axes, bool keepdim) { return reduce(x, Combine::kSum, axes, keepdim); }

Value mean(Value x, const Ints& axes, bool keepdim) {
  return axes.empty() ? x : sum(x, axes, keepdim) / size_value(product(sizes_where(x.shape(), axes, true)), x.dtype());
}

Value contract(Value a, const Ints& a_labels, Value b, const Ints& b_labels, int rank) {
  // The primitive packs its second operand, which must be the one that has the result's last axis.
  if (!contains(b_labels, rank - 1) && contains(a_labels, rank - 1)) return contract(b, b_labels, a, a_labels, rank);
  const DType dtype = promoted_dtype(a, b), wide = compute_dtype(dtype);
  return cast(emit("prim.contract", {cast(a, wide), cast(b, wide), a_labels, b_labels, rank}), dtype);
}

}  // namespace piragua
