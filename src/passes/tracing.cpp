#include "passes/tracing.h"

#include "base/hash.h"
#include "kernel/evaluate.h"
#include "ops/element.h"
#include "ops/op_def.h"

namespace piragua {

class Tracer::RuleElement final : public Element {
 public:
  RuleElement(Tracer& tracer, const Operation& operation, const Call& call, const Shape& index, Expr predicate)
      : Element(call, operation.result().type(), index, tracer.exprs),
        tracer_(tracer),
        operation_(operation),
        predicate_(predicate) {}

  Expr part_at(int operand, const Shape& position, Expr predicate, int which_part) override {
    if (predicate && predicate.is_constant() && predicate.node().constant.truth()) predicate = {};
    return tracer_.value_at(op[operand], position, both(predicate_, predicate),
                            is_complex(op[operand].dtype()) ? which_part : 0);
  }

  Expr check(Expr holds, Expr culprit, Fault fault) override {
    fault.op = operation_.origin_or_self().name;
    fault.location = operation_.location;
    tracer_.faults_.push_back(std::move(fault));
    return exprs.check(static_cast<int>(tracer_.faults_.size()) - 1, predicate_ ? holds | ~predicate_ : holds, culprit);
  }

 private:
  Tracer& tracer_;
  const Operation& operation_;
  Expr predicate_;
};

const Place* StoredValues::find(Value value, int known) const {
  const auto found = places_.find(value);
  return found != places_.end() && found->second.serial < known ? &found->second.place : nullptr;
}

std::size_t Tracer::KeyHash::operator()(const Key& key) const {
  std::uint64_t hash = hash_combine(ValueHash()(key.value), key.predicate * 2 + key.part);
  for (const Size& size : key.index) hash = hash_combine(hash, size.hash());
  return hash;
}

Expr Tracer::value_at(Value value, const Shape& index, Expr predicate, int part) {
  const DType dtype = value.dtype();
  if (const Place* place = stored_.find(value, known)) {
    if (const auto found = forwarded.find({place->slot, part}); found != forwarded.end()) return found->second;
    return from_storage(
        exprs.load(place->slot, part_address(*place, index, dtype, part), storage_dtype(dtype), predicate), dtype);
  }
  Key key{value, index, predicate.id(), part};
  if (const auto found = traced_.find(key); found != traced_.end()) return found->second;
  ensure(value.definer() && rules_of(*value.definer()).element,
         "a kernel reads a value that is neither stored nor computable");
  Expr result = computed_at(*value.definer(), index, predicate, part);
  if (!value.definer()->has(kKeepsHalves)) result = from_storage(to_storage(result, dtype), dtype);
  return traced_[std::move(key)] = result;
}

Expr Tracer::computed_at(const Operation& op, const Shape& index, Expr predicate, int part) {
  const OpRecord& rules = rules_of(op);
  if (!rules.reduced) return term_at(op, index, predicate, part);
  const Call call(op);
  const Shape extents = rules.reduced(call);
  const Combine combine = rules.combine(call);
  const DType dtype = compute_dtype(real_dtype(op.result().dtype()));
  Expr total = exprs.constant(identity_of(combine, dtype), dtype);
  for (std::int64_t term = 0; term < product(extents).constant(); ++term) {
    Shape position = index;
    for (const Size& coordinate : unflatten_index(term, extents)) position.push_back(coordinate);
    const Expr next = term_at(op, position, predicate, part);
    const Node& made = next.node();
    if (term > 0 && op.has(kContraction) && is_float(dtype) && made.op == ScalarOp::kMul) {
      total = fused_multiply_add(Expr(exprs, made.operands[0]), Expr(exprs, made.operands[1]), total);
    } else {
      total = term == 0 ? next : apply(scalar_op_of(combine), total, next);
    }
  }
  return total;
}

Expr Tracer::term_at(const Operation& op, const Shape& index, Expr predicate, int part) {
  const Call call(op);
  RuleElement element(*this, op, call, index, predicate);
  element.part = part;
  return rules_of(op).element(element);
}

std::pair<Shape, Expr> Tracer::destination_of(const Operation& op, const Shape& index) {
  const Call call(op);
  RuleElement element(*this, op, call, index, {});
  Shape position = rules_of(op).destination(element);
  return {std::move(position), element.valid};
}

Size part_address(const Place& place, const Shape& index, DType dtype, int part) {
  return is_complex(dtype) ? place.address_of(index) * 2 + part : place.address_of(index);
}

Shape axis_variables(const Shape& extents) {
  Shape index;
  for (const Size& extent : extents) index.push_back(Size::axis(static_cast<int>(index.size()), extent));
  return index;
}

}  // namespace piragua
