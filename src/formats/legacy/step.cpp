#include "formats/legacy/step.h"

#include <charconv>
#include <optional>
#include <utility>

#include "base/error.h"

namespace piragua::saved::legacy {
namespace {

using Kind = Attribute::Kind;

/// Takes `separator` and what follows off the word, and returns the latter.
std::string_view cut(std::string_view& word, char separator) {
  const std::size_t at = word.find(separator);
  if (at == std::string_view::npos) return {};
  const std::string_view rest = word.substr(at + 1);
  word = word.substr(0, at);
  return rest;
}

bool take_suffix(std::string_view& word, char mark) {
  const bool is_there = word.ends_with(mark);
  if (is_there) word.remove_suffix(1);
  return is_there;
}

Setting default_setting(std::string_view text) {
  Setting setting{.text = std::string(text)};
  for (const std::string_view item : words_of(text, ',')) {
    double number = 0;
    if (std::from_chars(item.data(), item.data() + item.size(), number).ec == std::errc()) {
      setting.reals.push_back(number);
    }
  }
  return setting;
}

}  // namespace

std::vector<std::string_view> words_of(std::string_view text, char separator) {
  std::vector<std::string_view> words;
  while (!text.empty()) {
    const std::string_view rest = cut(text, separator);
    if (!text.empty()) words.push_back(text);
    text = rest;
  }
  return words;
}

Step::Step(GraphBuilder& builder, OpDesc op, std::string target, std::string_view recipe)
    : builder(builder), op(std::move(op)), target(std::move(target)), recipe_(recipe) {}

Ids Step::inputs(std::string_view slot) {
  used_.emplace(slot);
  if (const auto found = replaced.find(slot); found != replaced.end()) return {found->second};
  const auto found = op.inputs.find(slot);
  require(found != op.inputs.end(), "its input '{}' is missing", slot);
  Ids ids;
  for (const std::string& variable : found->second) ids.push_back(builder.read(variable));
  return ids;
}

ValueId Step::input(std::string_view slot) {
  const Ids ids = inputs(slot);
  require(ids.size() == 1, "its input '{}' must be one variable, not {}", slot, ids.size());
  return ids[0];
}

const std::string& Step::output(std::string_view slot) const {
  const auto found = op.outputs.find(slot);
  require(found != op.outputs.end(), "its output '{}' is missing", slot);
  return found->second[0];
}

const Setting* Step::literal(std::string_view name) const {
  const auto found = op.settings.find(name);
  if (found == op.settings.end()) return nullptr;
  require(found->second.variables.empty(), "its attribute '{}' is a tensor, which is not supported", name);
  return &found->second;
}

Integers Step::integers(std::string_view name) const {
  const Setting* const setting = literal(name);
  if (setting == nullptr) return {};
  Integers all = setting->integers;
  for (const double number : setting->reals) {
    require(number > -0x1p63 && number < 0x1p63, "its attribute '{}' must hold integers, not {}", name, number);
    all.push_back(static_cast<std::int64_t>(number));
  }
  return all;
}

std::vector<double> Step::reals(std::string_view name) const {
  const Setting* const setting = literal(name);
  if (setting == nullptr) return {};
  std::vector<double> all = setting->reals;
  for (const std::int64_t number : setting->integers) all.push_back(static_cast<double>(number));
  return all;
}

std::string Step::text(std::string_view name) const {
  const Setting* const setting = literal(name);
  return setting == nullptr ? "" : setting->text;
}

std::int64_t Step::integer(std::string_view name, std::int64_t fallback) const {
  const Integers all = integers(name);
  return all.empty() ? fallback : all[0];
}

double Step::real(std::string_view name, double fallback) const {
  const std::vector<double> all = reals(name);
  return all.empty() ? fallback : all[0];
}

ValueId Step::operand(std::string_view word) {
  const bool is_list = word.starts_with('@');
  if (!is_list && !word.starts_with('#')) {
    const bool is_optional = take_suffix(word, '?'), is_vector = take_suffix(word, '*');
    if (is_optional && !has_input(word)) return 0;
    return is_vector ? builder.combine(inputs(word)) : input(word);
  }
  word.remove_prefix(1);
  ValueId given = 0;
  for (std::string_view slot : words_of(cut(word, '/'), '/')) {
    const bool is_vector = take_suffix(slot, '*');
    used_.emplace(slot);
    if (given == 0 && has_input(slot)) given = is_vector ? builder.int_array_of(inputs(slot)) : input(slot);
  }
  if (given != 0) return given;
  const std::string_view fallback = cut(word, '=');
  const Setting& setting = op.settings.emplace(word, default_setting(fallback)).first->second;
  if (!setting.variables.empty()) {
    Ids ids;
    for (const std::string& variable : setting.variables) ids.push_back(builder.read(variable));
    return ids.size() == 1 ? ids[0] : builder.int_array_of(ids);
  }
  if (is_list) return builder.int_array(integers(word));
  require(!reals(word).empty(), "its attribute '{}' is missing", word);
  return builder.full({1}, real(word, 0), fallback.find('.') == fallback.npos ? DType::kInt64 : DType::kFloat32);
}

void Step::add_attribute(std::string_view word, std::string_view first_result, Attributes& attributes) {
  const char kind = word[0];
  word.remove_prefix(2);
  const bool has_default = word.find('=') != word.npos, is_renamed = word.find('<') != word.npos;
  const std::string_view fallback = cut(word, '='), renamed = cut(word, '<'), name = is_renamed ? renamed : word;
  if (name.empty()) op.settings.erase("");
  if (has_default) op.settings.emplace(name, default_setting(fallback));
  if (kind == '!') {
    const double only = default_setting(fallback).reals.at(0);
    return require(real(name, only) == only, "its attribute '{}' is {}, but only {} is supported", name,
                   real(name, only), only);
  }
  require(kind == 't' || kind == 'p' || op.settings.contains(name), "its attribute '{}' is missing", name);
  const auto narrow = [&] {
    Integers all = integers(name);
    for (const std::int64_t item : all)
      require(std::in_range<int>(item), "its attribute '{}' is absurd: {}", name, item);
    return all;
  };
  Attribute& attribute = attributes[std::string(word)];
  switch (kind) {
    case 'b':
      attribute = flag(integer(name, 0) != 0);
      break;
    case 'i':
      attribute = int32(narrow().empty() ? 0 : integer(name, 0));
      break;
    case 'l':
      attribute = {Kind::kInt64, integer(name, 0)};
      break;
    case 'f':
      attribute = float32(real(name, 0));
      break;
    case 'd':
      attribute = {Kind::kFloat64, real(name, 0)};
      break;
    case 's':
      attribute = string(text(name));
      break;
    case 'I':
      attribute = array_of(Kind::kInt32, narrow());
      break;
    case 'L':
      attribute = array_of(Kind::kInt64, integers(name));
      break;
    case 'F':
      attribute = array_of(Kind::kFloat32, reals(name));
      break;
    case 'D':
      attribute = array_of(Kind::kFloat64, reals(name));
      break;
    case 'p':
      attribute = any_place();
      break;
    default:
      ensure(kind == 't', "a recipe has an unknown kind of attribute");
      take_suffix(first_result, '!');
      const std::int64_t code = integer(name, -1);
      attribute = dtype_attribute(code < 0 ? output_type(first_result).dtype : dtype_of_code(code));
  }
}

bool Step::gives_one_number() {
  if (integer("keep_dim", 0) != 0 || integer("keepdim", 0) != 0 || integer("keepdims", 0) != 0) return false;
  if (target == "matmul") return builder.rank(input("X")) == 1 && builder.rank(input("Y")) == 1;
  if (integer("flatten", 0) != 0 || integer("asvector", 0) != 0) return true;
  for (const char* const name : {"dim", "axis"}) {
    if (const auto axes = op.settings.find(name); axes != op.settings.end()) {
      const auto count = std::ssize(axes->second.integers) + std::ssize(axes->second.reals);
      return count == 0 || count >= builder.rank(input("X"));
    }
  }
  return true;
}

ValueId Step::apply(std::string_view recipe) {
  std::string_view attribute_words = cut(recipe, '|');
  const std::vector<std::string_view> result_words = words_of(cut(attribute_words, '|'));
  Ids operands;
  for (const std::string_view word : words_of(recipe)) {
    const ValueId id = operands.emplace_back(operand(word));
    require(id == 0 || !builder.is_array(id) || target.starts_with("array_"), "it does not take a tensor array");
  }
  Attributes attributes;
  for (const std::string_view word : words_of(attribute_words)) add_attribute(word, result_words[0], attributes);

  struct Result {
    Names variables;
    bool needs_axis = false;
  };
  std::vector<Result> results;
  std::vector<Type> types;
  for (std::string_view slot : result_words) {
    const bool is_unassigned = slot.starts_with('~');
    slot.remove_prefix(is_unassigned ? 1 : 0);
    const std::optional<DType> own_dtype = parse_dtype(cut(slot, ':'));
    const bool may_be_number = take_suffix(slot, '!'), is_vector = take_suffix(slot, '*');
    Result& result = results.emplace_back();
    Type& type = types.emplace_back();
    // Exports drop the outputs that only training needs, but PIR wants a type for each.
    const bool is_needed = results.size() == 1;
    if (!is_needed && (!op.outputs.contains(slot) || !builder.is_declared(output(slot)))) {
      type = tensor_of(own_dtype.value_or(types[0].dtype), {-1});
      if (is_vector) type = {.kind = Type::Kind::kVector};
      continue;
    }
    type = output_type(slot);
    const Names& variables = op.outputs.find(slot)->second;
    if (is_vector) {
      type = {.kind = Type::Kind::kVector};
      for (const std::string& variable : variables) type.members.push_back(builder.declared(variable));
    }
    if (!is_unassigned) result.variables = variables;
    result.needs_axis = may_be_number && type.dims == Integers{1} && gives_one_number();
    if (result.needs_axis) type.dims.clear();
  }
  Ids ids = builder.emit_all(target, std::move(operands), std::move(attributes), types);
  for (std::size_t at = 0; at < ids.size(); ++at) {
    const auto& [variables, needs_axis] = results[at];
    if (variables.empty()) continue;
    if (needs_axis) ids[at] = builder.reshape(ids[at], {1});
    Ids values{ids[at]};
    if (types[at].kind == Type::Kind::kVector)
      values = builder.emit_all("builtin.split", values, {}, types[at].members);
    for (std::size_t i = 0; i < values.size(); ++i) builder.bind(variables[i], values[i]);
  }
  return ids[0];
}

void Step::require_inputs_used() const {
  for (const auto& [slot, variables] : op.inputs)
    require(used_.contains(slot), "its input '{}' is not supported", slot);
}

}  // namespace piragua::saved::legacy
