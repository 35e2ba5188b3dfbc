#include "formats/legacy/graph_builder.h"

#include <algorithm>
#include <utility>

#include "base/error.h"

namespace piragua::saved::legacy {

using Kind = Attribute::Kind;

Attribute flag(bool value) { return {Kind::kBool, value}; }
Attribute int32(std::int64_t value) { return {Kind::kInt32, value}; }
Attribute float32(double value) { return {Kind::kFloat32, value}; }
Attribute string(std::string value) { return {Kind::kString, std::move(value)}; }
Attribute dtype_attribute(DType dtype) { return {Kind::kDType, std::string(name_of(dtype))}; }
Attribute any_place() { return {Kind::kPlace, Integers{0, 0}}; }

Attribute array_of(Kind kind, const Integers& items) {
  std::vector<Attribute> tagged;
  for (const std::int64_t item : items) tagged.push_back({kind, item});
  return {Kind::kArray, std::move(tagged)};
}

Attribute array_of(Kind kind, const std::vector<double>& items) {
  std::vector<Attribute> tagged;
  for (const double item : items) tagged.push_back({kind, item});
  return {Kind::kArray, std::move(tagged)};
}

Type tensor_of(DType dtype, Integers dims) { return {Type::Kind::kTensor, dtype, std::move(dims)}; }

GraphBuilder::Scope GraphBuilder::close() {
  Scope closed = std::move(scopes_.back());
  scopes_.pop_back();
  return closed;
}

ValueId GraphBuilder::add_argument(const Type& type) {
  const ValueId id = --last_argument_;
  scopes_.back().block.arguments.push_back(values_[id] = {id, type, !is_inexact(type.dtype)});
  return id;
}

const Type& GraphBuilder::declared(const std::string& variable) const {
  const auto found = declared_.find(variable);
  require(found != declared_.end(), "the variable '{}' is not declared", variable);
  require(found->second.kind != Type::Kind::kNone, "the variable '{}' is not a tensor of a known dtype", variable);
  return found->second;
}

ValueId GraphBuilder::find(const std::string& variable) const {
  for (auto scope = scopes_.rbegin(); scope != scopes_.rend(); ++scope) {
    if (const auto found = scope->bindings.find(variable); found != scope->bindings.end()) return found->second;
  }
  return 0;
}

ValueId GraphBuilder::read(const std::string& variable) const {
  const ValueId id = find(variable);
  require(id != 0, "the variable '{}' is read before anything writes it", variable);
  require(std::none_of(scopes_.begin(), scopes_.end(), [&](const Scope& scope) { return scope.spent.contains(id); }),
          "the tensor array '{}' is used after a copy of it was changed, which is not supported", variable);
  return id;
}

Ids GraphBuilder::emit_all(const std::string& name, Ids operands, Attributes attributes, const std::vector<Type>& types,
                           std::vector<Block> regions) {
  const bool is_constant = regions.empty() && std::all_of(operands.begin(), operands.end(), [&](ValueId id) {
                             return id == 0 || values_.at(id).stop_gradient;
                           });
  Operation op{name.find('.') == std::string::npos ? "pd_op." + name : name,
               std::move(operands),
               {},
               std::move(attributes),
               std::move(regions)};
  Ids ids;
  for (const Type& type : types) {
    const ValueId id = ids.emplace_back(++last_result_);
    op.results.push_back(values_[id] = {id, type, is_constant || !is_inexact(type.dtype)});
  }
  scopes_.back().block.operations.push_back(std::move(op));
  return ids;
}

ValueId GraphBuilder::emit(const std::string& name, Ids operands, Attributes attributes, const Type& type) {
  return emit_all(name, std::move(operands), std::move(attributes), {type})[0];
}

void GraphBuilder::add_parameter(const VarDesc& variable, bool is_trainable) {
  const ValueId id = emit("builtin.parameter", {},
                          {{"parameter_name", string(variable.name)},
                           {"trainable", flag(is_trainable)},
                           {"need_clip", flag(true)},
                           {"is_distributed", flag(false)},
                           {"is_parameter", flag(true)}},
                          variable.type);
  scopes_.back().block.operations.back().results[0] = values_[id] = {id, variable.type, !is_trainable, true};
  bind(variable.name, id);
}

ValueId GraphBuilder::full(const Integers& shape, double value, DType dtype) {
  return emit("full", {},
              {{"shape", {Kind::kIntArray, shape}},
               {"value", {Kind::kFloat64, value}},
               {"dtype", dtype_attribute(dtype)},
               {"place", any_place()}},
              tensor_of(dtype, shape));
}

ValueId GraphBuilder::placeholder(const Type& type) {
  if (type.kind == Type::Kind::kTensorArray) {
    return emit("create_array", {}, {{"dtype", dtype_attribute(type.dtype)}}, type);
  }
  Integers shape = type.dims;
  std::replace(shape.begin(), shape.end(), -1, 1);
  const ValueId id = full(shape, 0, type.dtype);
  scopes_.back().block.operations.back().results[0].type = values_[id].type = type;
  return id;
}

ValueId GraphBuilder::int_array(const Integers& items) {
  return emit("full_int_array", {},
              {{"value", array_of(Kind::kInt64, items)},
               {"dtype", dtype_attribute(DType::kInt64)},
               {"place", {Kind::kPlace, Integers{1, 0}}}},
              tensor_of(DType::kInt64, {std::ssize(items)}));
}

ValueId GraphBuilder::int_array_of(const Ids& items) {
  Ids numbers;
  for (const ValueId item : items) numbers.push_back(cast(rank(item) == 0 ? item : reshape(item, {}), DType::kInt64));
  return emit("stack", {combine(numbers)}, {{"axis", int32(0)}}, tensor_of(DType::kInt64, {std::ssize(items)}));
}

ValueId GraphBuilder::combine(const Ids& members) {
  Type vector{.kind = Type::Kind::kVector};
  for (const ValueId member : members) vector.members.push_back(type(member));
  return emit("builtin.combine", members, {}, vector);
}

ValueId GraphBuilder::cast(ValueId x, DType to) {
  return dtype(x) == to ? x : emit("cast", {x}, {{"dtype", dtype_attribute(to)}}, tensor_of(to, type(x).dims));
}

ValueId GraphBuilder::reshape(ValueId x, const Integers& shape) {
  return emit("reshape", {x, int_array(shape)}, {}, tensor_of(dtype(x), shape));
}

ValueId GraphBuilder::scale(ValueId x, double factor, double bias) {
  return emit("scale", {x, full({1}, factor, DType::kFloat32)},
              {{"bias", float32(bias)}, {"bias_after_scale", flag(true)}}, type(x));
}

ValueId GraphBuilder::sizes(ValueId x, std::int64_t first_axis, std::int64_t count) {
  require(first_axis >= 0 && first_axis <= rank(x) - count, "a tensor of {} axes has no axis {}", rank(x), first_axis);
  const ValueId all = emit("shape64", {x}, {}, tensor_of(DType::kInt64, {rank(x)}));
  if (count == rank(x)) return all;
  return emit("slice", {all, int_array({first_axis}), int_array({first_axis + count})},
              {{"axes", array_of(Kind::kInt64, Integers{0})},
               {"infer_flags", array_of(Kind::kInt64, Integers{1})},
               {"decrease_axis", array_of(Kind::kInt64, Integers{})}},
              tensor_of(DType::kInt64, {count}));
}

}  // namespace piragua::saved::legacy
