#include "ops/call.h"

#include "ops/builder.h"
#include "ops/vocabulary.h"

namespace piragua {
namespace {

int position_of(const Call& call, std::string_view name) {
  const int position = call.def->find(name);
  if (position < 0) throw InternalError(fmt::format("{} has no parameter '{}'", call.def->name, name));
  return position;
}

/// Lays the operands out again after one parameter has changed to `replacement`, or to a literal.
void replace(Call& call, std::string_view name, Attribute attribute, const Values& replacement) {
  const int changed = position_of(call, name);
  call.attributes[changed] = std::move(attribute);
  Values operands;
  for (int i = 0; i < static_cast<int>(call.attributes.size()); ++i) {
    auto* range = std::get_if<OperandRange>(&call.attributes[i]);
    if (!range) continue;
    const auto first = (i == changed ? replacement : call.operands).begin() + range->first;
    range->first = static_cast<int>(operands.size());
    operands.insert(operands.end(), first, first + range->count);
  }
  call.operands = std::move(operands);
}

}  // namespace

Call::Call(const Operation& op)
    : def(&static_cast<const OpDef&>(op.info())), operands(op.operands()), attributes(op.attributes()) {}

const Attribute& Call::attribute(std::string_view name) const { return attributes[position_of(*this, name)]; }

int Call::operand_index(std::string_view name) const {
  const auto* range = std::get_if<OperandRange>(&attribute(name));
  return range ? range->first : -1;
}

Value Call::tensor(std::string_view name) const {
  const int index = operand_index(name);
  return index < 0 ? Value() : operands[index];
}

Values Call::tensors(std::string_view name) const {
  const auto* range = std::get_if<OperandRange>(&attribute(name));
  return range ? Values(operands.begin() + range->first, operands.begin() + range->first + range->count) : Values();
}

Ints Call::ints(std::string_view name) const {
  Ints numbers;
  for (const Size& size : sizes(name)) numbers.push_back(size.constant());
  return numbers;
}

Value Call::scalar(std::string_view name, DType dtype) const {
  const Value given = tensor(name);
  // A random op has no key until the program is functionalised, and its type does not depend on one.
  if (!has(name) && Builder::current().symbols().is_declaration()) return constant(0, dtype);
  if (!given) return constant(literal(name), dtype);
  require_equal(given.numel(), 1, fmt::format("'{}' must have one element", name));
  return cast(reshape(given, {}), dtype);
}

DType Call::scalar_dtype(std::string_view name) const {
  const Value given = tensor(name);
  return given ? given.dtype() : literal(name).dtype();
}

void Call::set(std::string_view name, const Values& tensors) {
  replace(*this, name, OperandRange{0, static_cast<int>(tensors.size())}, tensors);
}

void Call::set_literal(std::string_view name, Attribute value) { replace(*this, name, std::move(value), {}); }

Argument::Argument(Value tensor) : is_tensors_(static_cast<bool>(tensor)) {
  if (tensor) tensors_.push_back(tensor);
}

Call make_call(std::string_view op, const std::vector<Argument>& arguments) {
  Call call;
  call.def = &op_named(op);
  const std::vector<Parameter>& parameters = call.def->parameters;
  if (arguments.size() > parameters.size()) throw InternalError(fmt::format("too many arguments for {}", op));
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    const Argument* given = i < arguments.size() ? &arguments[i] : nullptr;
    if (given && given->is_tensors_) {
      call.attributes.emplace_back(
          OperandRange{static_cast<int>(call.operands.size()), static_cast<int>(given->tensors_.size())});
      call.operands.insert(call.operands.end(), given->tensors_.begin(), given->tensors_.end());
    } else {
      call.attributes.push_back(given && given->literal_.index() != 0 ? given->literal_ : parameters[i].default_value);
    }
  }
  return call;
}

Values emit_all(std::string_view op, const std::vector<Argument>& arguments) {
  return Builder::current().emit(make_call(op, arguments));
}

Value emit(std::string_view op, const std::vector<Argument>& arguments) { return emit_all(op, arguments).at(0); }

}  // namespace piragua
