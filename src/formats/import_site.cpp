// Binds the operands and attributes of a saved op to the parameters of ours.
#include "formats/import_site.h"

#include <algorithm>
#include <array>
#include <memory>
#include <utility>

#include "passes/functionalise.h"

namespace piragua::saved {
namespace {

using Kind = Parameter::Kind;
using Numbers = std::vector<Scalar>;

/// They say where an op came from, or which of Paddle's devices and libraries runs it.
constexpr auto kBookkeeping = std::to_array<std::string_view>(
    {"chunk_id", "mkldnn_data_type", "onednn_data_type", "op_callstack", "op_device", "op_namescope", "op_role",
     "origin_id", "persistable", "place", "stop_gradient", "struct_name", "sym_shape_str", "trainable", "use_cudnn",
     "use_mkldnn", "use_onednn"});

/// Our name for a parameter, and the one that some of Paddle's ops have for it.
constexpr auto kOtherNames = std::to_array<std::pair<std::string_view, const char*>>({
    {"UPLO", "uplo"},
    {"cols", "col"},
    {"data_format", "data_layout"},
    {"keepdim", "keep_dim"},
    {"paddings", "padding"},
    {"rows", "row"},
    {"threshold", "lambda"},
});

Scalar to_number(const Attribute& attribute, const std::string& name) {
  if (const auto* flag = std::get_if<bool>(&attribute.value)) return *flag;
  if (const auto* integer = std::get_if<std::int64_t>(&attribute.value)) return *integer;
  if (const auto* real = std::get_if<double>(&attribute.value)) return *real;
  if (const auto* both = std::get_if<std::complex<double>>(&attribute.value)) return {both->real(), both->imag()};
  fail(ErrorKind::kValue, "the attribute '{}' must be a number", name);
}

Numbers to_numbers(const Attribute& attribute, const std::string& name) {
  if (const auto* integers = std::get_if<Ints>(&attribute.value)) return {integers->begin(), integers->end()};
  const auto* items = std::get_if<std::vector<Attribute>>(&attribute.value);
  if (!items) return {to_number(attribute, name)};
  Numbers numbers;
  for (const Attribute& item : *items) numbers.push_back(to_number(item, name));
  return numbers;
}

const std::string& to_text(const Attribute& attribute, const std::string& name) {
  const auto* text = std::get_if<std::string>(&attribute.value);
  require(text != nullptr, "the attribute '{}' must be a string", name);
  return *text;
}

/// Empty for Paddle's "Undefined".
std::optional<DType> to_dtype(const Attribute& attribute, const std::string& name) {
  const std::string& text = to_text(attribute, name);
  const std::optional<DType> dtype = parse_dtype(text);
  require(dtype || text.starts_with("Undefined"), "the dtype '{}' is not supported", text);
  return dtype;
}

piragua::Attribute to_literal(const Parameter& parameter, const Numbers& numbers) {
  if (parameter.kind == Kind::kInts || parameter.kind == Kind::kSizes) {
    Shape sizes;
    for (const Scalar& number : numbers) sizes.emplace_back(number.integer());
    return sizes;
  }
  if (parameter.kind == Kind::kBytes) {
    std::vector<double> reals;
    for (const Scalar& number : numbers) reals.push_back(number.real());
    const auto* first = reinterpret_cast<const char*>(reals.data());
    return Bytes{std::make_shared<const std::string>(first, first + reals.size() * sizeof(double))};
  }
  require(numbers.size() == 1, "'{}' must be one number, not {}", parameter.name, numbers.size());
  if (parameter.kind == Kind::kBool) return Scalar(numbers[0].truth());
  return parameter.kind == Kind::kInt ? Scalar(numbers[0].integer()) : numbers[0];
}

piragua::Attribute to_literal(const Parameter& parameter, const Attribute& attribute) {
  if (parameter.kind == Kind::kString) {
    const std::string& text = to_text(attribute, parameter.name);
    // The default of Paddle 1's convolutions and poolings, which its kernels take as channels first.
    return parameter.name == "data_format" && text == "AnyLayout" ? std::string("NCHW") : text;
  }
  if (parameter.kind != Kind::kDType) return to_literal(parameter, to_numbers(attribute, parameter.name));
  const std::optional<DType> dtype = to_dtype(attribute, parameter.name);
  return dtype ? piragua::Attribute(*dtype) : parameter.default_value;
}

/// `trusts_types` also takes what follows from declared sizes, which a feed may yet contradict.
std::optional<Numbers> constant_elements(const Binding& binding, bool trusts_types) {
  if (binding.known) return binding.known;
  Numbers numbers;
  if (binding.members) {
    for (const Binding* member : *binding.members) {
      const std::optional<Numbers> part = constant_elements(*member, trusts_types);
      if (!part) return std::nullopt;
      numbers.insert(numbers.end(), part->begin(), part->end());
    }
    return numbers;
  }
  const std::optional<Shape>& contents = binding.tensor().type().contents;
  if (!trusts_types || !contents) return std::nullopt;
  for (const Size& size : *contents) {
    if (!size.is_constant()) return std::nullopt;
    numbers.emplace_back(size.constant());
  }
  return numbers;
}

bool needs_gradient(Value value) { return !value.marks().stop_gradient; }

}  // namespace

Value Binding::tensor() const {
  require(!members, "an operand is a vector, where one tensor is needed");
  if (!value) {
    fail(ErrorKind::kNotImplemented, "result {} of {} is used, and Piragua does not compute it", position,
         source->name);
  }
  return value;
}

Values Binding::tensors() const {
  if (!members) return {tensor()};
  Values values;
  for (const Binding* member : *members) values.push_back(member->tensor());
  return values;
}

Binding* Site::next() { return next_operand_ < operands_.size() ? operands_[next_operand_++] : nullptr; }

Value Site::next_tensor() {
  const Binding* operand = next();
  require(operand != nullptr, "an operand is missing");
  return operand->tensor();
}

const Attribute* Site::take(const std::string& name) {
  const auto found = op.attributes.find(name);
  if (found == op.attributes.end()) return nullptr;
  taken_.insert(name);
  return &found->second;
}

const Attribute& Site::required(const std::string& name) {
  const Attribute* attribute = take(name);
  require(attribute != nullptr, "the attribute '{}' is missing", name);
  return *attribute;
}

Scalar Site::number(const std::string& name, std::optional<Scalar> fallback) {
  return fallback && !op.attributes.contains(name) ? *fallback : to_number(required(name), name);
}

Numbers Site::numbers(const std::string& name) { return to_numbers(required(name), name); }

std::string Site::text(const std::string& name) { return to_text(required(name), name); }

DType Site::dtype(const std::string& name) {
  const std::optional<DType> dtype = to_dtype(required(name), name);
  if (!dtype) fail(ErrorKind::kValue, "the attribute '{}' must name a dtype", name);
  return *dtype;
}

void Site::bind(Call& call, std::string_view name) {
  const Parameter& parameter = call.def->parameters.at(call.def->find(name));
  if (call.def->has(kRandom) && name == "state") {
    // With a seed of its own, an op draws the same numbers on every run.
    const Scalar seed = number("seed", 0);
    if (number("fix_seed", seed).truth()) call.set_literal(name, seed);
    return;
  }
  const Attribute* attribute = parameter.is_tensor() ? nullptr : take(parameter.name);
  for (const auto& [ours, theirs] : kOtherNames) {
    if (!attribute && ours == name) attribute = take(theirs);
  }
  if (attribute) return call.set_literal(name, to_literal(parameter, *attribute));

  const bool may_be_operand = parameter.kind != Kind::kString && parameter.kind != Kind::kDType &&
                              parameter.kind != Kind::kBool && parameter.kind != Kind::kBytes;
  Binding* operand = may_be_operand ? next() : nullptr;
  if (!operand) return;
  if (parameter.updated) operand->known.reset();
  if (!parameter.is_tensor()) {
    const std::optional<Numbers> elements = constant_elements(*operand, !parameter.is_run_time());
    if (elements) return call.set_literal(name, to_literal(parameter, *elements));
    if (!parameter.is_run_time()) {
      fail(ErrorKind::kNotImplemented, "'{}' is compiled in, so it must not be computed from the inputs", name);
    }
  }
  const bool takes_several = parameter.kind == Kind::kTensors || parameter.kind == Kind::kSizes;
  call.set(name, takes_several ? operand->tensors() : Values{operand->tensor()});
}

Call Site::bind_all(std::string_view op_name) {
  Call call = blank_call(op_name);
  for (const Parameter& parameter : call.def->parameters) bind(call, parameter.name);
  return call;
}

void Site::require_all_read() const {
  for (std::size_t i = next_operand_; i < operands_.size(); ++i) {
    if (operands_[i]) fail(ErrorKind::kNotImplemented, "its operand {} is not supported", i);
  }
  for (const auto& [name, attribute] : op.attributes) {
    if (!taken_.contains(name) && std::find(kBookkeeping.begin(), kBookkeeping.end(), name) == kBookkeeping.end()) {
      fail(ErrorKind::kNotImplemented, "its attribute '{}' is not supported", name);
    }
  }
}

Values append(Call call, Region first, Region second) {
  Values results = Builder::current().emit(std::move(call), std::move(first), std::move(second));
  const piragua::Operation& op = *Builder::current().block().back();
  const Values inputs = inputs_of(op);
  const bool is_differentiable = std::any_of(inputs.begin(), inputs.end(), needs_gradient);
  for (const Value result : results) result.marks().stop_gradient = !is_differentiable || !is_inexact(result.dtype());

  for (const Value target : updated_values(op)) {
    target.data()->type.contents.reset();
    if (is_differentiable && is_inexact(target.dtype()) && !target.marks().persistable) {
      target.marks().stop_gradient = false;
    }
  }
  const std::vector<int> updated = op.updated_operands();
  const std::size_t plain_count = results.size() - updated.size();
  for (std::size_t i = 0; i < updated.size(); ++i) {
    const Value target = op.operand(updated[i]);
    if (target.type().is_array()) target.data()->type = results[plain_count + i].type();
  }
  results.resize(plain_count);
  return results;
}

Value append(std::string_view op_name, const std::vector<Argument>& arguments) {
  const Values results = append(make_call(op_name, arguments));
  return results.empty() ? Value() : results[0];
}

}  // namespace piragua::saved
