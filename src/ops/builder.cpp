#include "ops/builder.h"

#include <algorithm>
#include <array>
#include <utility>

#include "ir/verifier.h"
#include "ops/element.h"
#include "ops/vocabulary.h"

namespace piragua {
namespace {

thread_local Builder* current_builder = nullptr;

/// Runs an element rule on the known contents of its operands.
class KnownElement final : public Element {
 public:
  using Element::Element;

  Expr part_at(int operand, const Shape& position, Expr /*predicate*/, int /*part*/) override {
    const Type& source = op[operand].type();
    const Size flat = flatten_index(position, source.shape);
    if (!source.contents || !flat.is_constant()) return unknown(source.dtype);
    const auto at = static_cast<std::size_t>(flat.constant());
    return at < source.contents->size() ? exprs.index((*source.contents)[at], source.dtype) : unknown(source.dtype);
  }

  Expr check(Expr holds, Expr culprit, Fault /*fault*/) override { return exprs.check(0, holds, culprit); }

 private:
  Expr unknown(DType dtype) { return exprs.load(0, 0, compute_dtype(real_dtype(dtype))); }
};

void find_contents(const Call& call, Type& type) {
  const OpRecord& rules = call.def->rules;
  if (!rules.element || rules.reduced || !can_have_contents(type)) return;
  const Size count = type.numel();
  ExprPool exprs;
  Shape contents;
  for (std::int64_t i = 0; i < count.constant(); ++i) {
    const Shape index = unflatten_index(i, type.shape);
    KnownElement element(call, type, index, exprs);
    const std::optional<Size> size = rules.element(element).as_size();
    if (!size) return;
    contents.push_back(*size);
  }
  type.contents = std::move(contents);
}

/// Replaces the tensors that stand for `sizes` parameters by their contents.
void resolve_sizes(Call& call) {
  for (std::size_t i = 0; i < call.attributes.size(); ++i) {
    const Parameter& parameter = call.def->parameters[i];
    if (parameter.kind != Parameter::Kind::kSizes || !std::holds_alternative<OperandRange>(call.attributes[i])) {
      continue;
    }
    Shape sizes;
    for (const Value tensor : call.tensors(parameter.name)) {
      const Shape contents = contents_of(tensor);
      sizes.insert(sizes.end(), contents.begin(), contents.end());
    }
    call.set_literal(parameter.name, std::move(sizes));
  }
}

bool is_complex_value(Value value) { return is_complex(value.dtype()); }

void check_arguments(const Call& call) {
  for (std::size_t i = 0; i < call.attributes.size(); ++i) {
    const Parameter& parameter = call.def->parameters[i];
    if (!suits(parameter, call.attributes[i])) {
      fail(ErrorKind::kType, "'{}' is missing or of the wrong kind", parameter.name);
    }
  }
  if (call.def->has(kStructural | kIdentity | kOnArrays)) return;
  for (const Value operand : call.operands) {
    if (operand.type().is_container()) fail(ErrorKind::kType, "it takes tensors, not a tensor array");
  }
}

}  // namespace

Builder::Builder(Block& block, Symbols& symbols, Inlining inlining, Operation* before)
    : block_(block),
      before_(before),
      symbols_(symbols),
      inlining_(inlining),
      previous_(std::exchange(current_builder, this)) {}

Builder::Builder(Block& block, Operation* before) : Builder(block, current().symbols_, current().inlining_, before) {
  location = previous_->location;
  role = previous_->role;
  origin = previous_->origin;
}

Builder::~Builder() { current_builder = previous_; }

Builder& Builder::current() {
  ensure(current_builder != nullptr, "an op was emitted with no builder");
  return *current_builder;
}

void Builder::stand_in_for(const Operation& op) {
  location = op.location;
  role = op.role;
  origin = &op.origin_or_self();
}

Types Builder::infer(const Call& call) {
  const OpRecord& rules = call.def->rules;
  if (rules.decompose) return infer_types(call);
  Types types = rules.infer(call);
  if (types.size() == 1 && !types[0].is_container() && !types[0].contents) find_contents(call, types[0]);
  return types;
}

Values Builder::emit(Call call, Region first, Region second) {
  std::array<Region, 2> given = {std::move(first), std::move(second)};
  const std::span<Region> regions(given.data(), given[1] ? 2 : given[0] ? 1 : 0);
  const OpRecord& rules = call.def->rules;
  try {
    check_arguments(call);
    if (inlining_ != Inlining::kNone) resolve_sizes(call);
    if (rules.decompose &&
        (inlining_ == Inlining::kAll || (inlining_ == Inlining::kUnlessGradientRule && !rules.vjp))) {
      return rules.decompose(call);
    }
    call.regions = regions;
    const Types types = infer(call);
    if (inlining_ == Inlining::kAll && rules.on_complex &&
        std::any_of(call.operands.begin(), call.operands.end(), is_complex_value)) {
      if (const Value by_parts = rules.on_complex(call)) return {by_parts};
    }
    Operation& op = block_.insert(
        std::make_unique<Operation>(*call.def, call.operands, std::move(call.attributes), types), before_);
    op.location = location;
    op.role = role;
    op.origin = origin;
    for (Region& region : regions) op.add_region(std::move(region));
    return op.results();
  } catch (Error& error) {
    error.set_op(describe(call));
    error.set_location(location);
    throw;
  }
}

Types infer_types(const Call& call) {
  Builder& outer = Builder::current();
  Block scratch(&outer.block());
  Builder builder(scratch, outer.symbols(), Builder::Inlining::kAll);
  return types_of(builder.emit(call));
}

std::string describe(const Call& call) {
  constexpr int kMostShown = 8;
  std::string text;
  for (std::size_t i = 0; i < call.attributes.size(); ++i) {
    const Parameter& parameter = call.def->parameters[i];
    const auto* range = std::get_if<OperandRange>(&call.attributes[i]);
    if (!range || !parameter.is_tensor()) continue;
    text += (text.empty() ? "" : ", ") + parameter.name + ":";
    for (int k = 0; k < std::min(range->count, kMostShown); ++k) {
      const Value operand = call[range->first + k];
      text +=
          fmt::format(" {}{}", operand.dtype(), operand.type().is_container() ? " array" : describe(operand.shape()));
    }
    if (range->count > kMostShown) text += " ...";
  }
  return text.empty() ? call.def->name : fmt::format("{}({})", call.def->name, text);
}

}  // namespace piragua
