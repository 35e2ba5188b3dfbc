#include "formats/export_writer.h"

#include <algorithm>
#include <set>
#include <utility>

namespace piragua::exporting {
namespace {

using Tag = saved::Attribute::Kind;
constexpr std::int64_t kAnyPlace = 0, kHost = 1;

saved::Type tensor_type(DType dtype, Ints dims) { return {saved::Type::Kind::kTensor, dtype, std::move(dims)}; }

saved::Attribute place(std::int64_t kind) { return {Tag::kPlace, Ints{kind, 0}}; }

saved::Attribute dtype_attribute(DType dtype) { return {Tag::kDType, std::string(name_of(dtype))}; }

saved::Attribute integers(const Ints& numbers, Tag tag = Tag::kInt64) {
  std::vector<saved::Attribute> items;
  for (const std::int64_t number : numbers) {
    items.push_back({tag, tag == Tag::kInt32 ? std::clamp<std::int64_t>(number, INT32_MIN, INT32_MAX) : number});
  }
  return {Tag::kArray, std::move(items)};
}

std::optional<saved::Attribute> number_attribute(const Scalar& number, Kind kind, bool is_wide) {
  if (number.imag() != 0) return std::nullopt;
  const bool is_whole = static_cast<double>(number.integer()) == number.real();
  switch (kind) {
    case Kind::kBool:
      return saved::Attribute{Tag::kBool, number.truth()};
    case Kind::kInt:
      if (!is_whole || number.integer() != static_cast<std::int32_t>(number.integer())) return std::nullopt;
      return saved::Attribute{Tag::kInt32, number.integer()};
    case Kind::kLong:
      return is_whole ? std::optional(saved::Attribute{Tag::kInt64, number.integer()}) : std::nullopt;
    case Kind::kFloat:
    case Kind::kScalar:
    case Kind::kDouble: {
      const double narrow = number.converted(DType::kFloat32).real();
      const bool widens = kind == Kind::kDouble || (kind == Kind::kScalar && is_wide && narrow != number.real());
      return widens ? saved::Attribute{Tag::kFloat64, number.real()} : saved::Attribute{Tag::kFloat32, narrow};
    }
    default:
      return std::nullopt;
  }
}

/// What stands for a parameter that our op does not have, or that was left out.
saved::Attribute blank_attribute(Kind kind) {
  if (const auto number = number_attribute(0, kind, false)) return *number;
  if (kind == Kind::kPlace) return place(kAnyPlace);
  if (kind == Kind::kString) return {Tag::kString, std::string()};
  return kind == Kind::kSizes ? saved::Attribute{Tag::kIntArray, Ints()} : integers({});
}

/// Ops that end in an underscore write to an operand. Paddle differentiates an op only if its vectors are split.
bool has_effect(const saved::Operation& op) {
  return op.results.empty() || !op.regions.empty() || op.name.ends_with('_') || op.name == "pd_op.data" ||
         op.name == "pd_op.fetch" || op.name == "builtin.split";
}

void sweep(saved::Block& block, std::set<ValueId>& used, const std::map<ValueId, saved::Definition>& definitions) {
  std::vector<saved::Operation> kept;
  for (auto op = block.operations.rbegin(); op != block.operations.rend(); ++op) {
    const auto is_used = [&](const saved::Definition& result) { return used.contains(result.id); };
    if (!has_effect(*op) && std::none_of(op->results.begin(), op->results.end(), is_used)) continue;
    for (saved::Block& region : op->regions) sweep(region, used, definitions);
    used.insert(op->operands.begin(), op->operands.end());
    for (saved::Definition& result : op->results) result = definitions.at(result.id);
    kept.push_back(std::move(*op));
  }
  std::reverse(kept.begin(), kept.end());
  block.operations = std::move(kept);
}

}  // namespace

saved::Type saved_type(const Type& type) {
  // Paddle wants an array to have one type throughout, though each write may tell more of its elements.
  if (type.is_array()) return {saved::Type::Kind::kTensorArray, type.dtype, {-1}};
  saved::Type written{saved::Type::Kind::kTensor, type.dtype};
  for (const Size& size : type.shape) written.dims.push_back(size.is_constant() ? size.constant() : -1);
  return written;
}

std::optional<saved::Attribute> saved_attribute(const Attribute& literal, Kind kind, bool is_wide) {
  if (literal.index() == 0) return blank_attribute(kind);
  if (const auto* number = std::get_if<Scalar>(&literal)) return number_attribute(*number, kind, is_wide);
  if (const auto* dtype = std::get_if<DType>(&literal)) return dtype_attribute(*dtype);
  if (const auto* text = std::get_if<std::string>(&literal)) return saved::Attribute{Tag::kString, *text};
  if (const auto* bytes = std::get_if<Bytes>(&literal)) {
    std::vector<saved::Attribute> items;
    for (std::size_t at = 0; at < bytes->data->size(); at += sizeof(double)) {
      items.push_back({kind == Kind::kFloats ? Tag::kFloat32 : Tag::kFloat64,
                       Scalar::load(DType::kFloat64, &(*bytes->data)[at]).real()});
    }
    return saved::Attribute{Tag::kArray, std::move(items)};
  }
  const auto* sizes = std::get_if<Shape>(&literal);
  if (!sizes) return std::nullopt;
  Ints numbers;
  for (const Size& size : *sizes) {
    if (!size.is_constant()) return std::nullopt;
    numbers.push_back(size.constant());
  }
  if (kind == Kind::kSizes) return saved::Attribute{Tag::kIntArray, numbers};
  if (kind == Kind::kInts || kind == Kind::kLongs) {
    return integers(numbers, kind == Kind::kInts ? Tag::kInt32 : Tag::kInt64);
  }
  return numbers.size() == 1 ? number_attribute(numbers[0], kind, is_wide) : std::nullopt;
}

Ids GraphWriter::add(std::string name, Ids operands, SavedAttributes attributes, const std::vector<saved::Type>& types,
                     std::vector<saved::Block> regions) {
  const bool needs_gradient = !regions.empty() || std::any_of(operands.begin(), operands.end(), [&](ValueId operand) {
    return operand != 0 && !definition(operand).stop_gradient;
  });
  saved::Operation op{std::move(name), std::move(operands), {}, std::move(attributes), std::move(regions)};
  Ids results;
  for (const saved::Type& type : types) {
    const DType dtype = type.members.empty() ? type.dtype : type.members[0].dtype;
    results.push_back(++last_result_);
    op.results.push_back(definitions_[last_result_] = {last_result_, type, !(needs_gradient && is_inexact(dtype))});
  }
  open_.back().operations.push_back(std::move(op));
  return results;
}

ValueId GraphWriter::add_one(const std::string& name, Ids operands, SavedAttributes attributes,
                             const saved::Type& type) {
  return add("pd_op." + name, std::move(operands), std::move(attributes), {type})[0];
}

ValueId GraphWriter::combine(const Ids& members) {
  saved::Type type{saved::Type::Kind::kVector};
  for (const ValueId member : members) type.members.push_back(definition(member).type);
  return add("builtin.combine", members, {}, {type})[0];
}

ValueId GraphWriter::copy(ValueId value) {
  const saved::Type& type = definition(value).type;
  return add_one(type.kind == saved::Type::Kind::kTensorArray ? "assign_array" : "assign", {value}, {}, type);
}

ValueId GraphWriter::cast(ValueId value, DType dtype) {
  const saved::Type& type = definition(value).type;
  if (type.dtype == dtype) return value;
  return add_one("cast", {value}, {{"dtype", dtype_attribute(dtype)}}, tensor_type(dtype, type.dims));
}

ValueId GraphWriter::number(const Scalar& value, DType dtype, const Ints& dims) {
  // `full` holds a double, which a large integer does not fit.
  if (dtype == DType::kInt64 && Scalar(value.real()).integer() != value.integer()) {
    return add_one("assign_value", {},
                   {{"shape", integers(dims, Tag::kInt32)},
                    {"values", integers({value.integer()})},
                    {"dtype", dtype_attribute(dtype)},
                    {"place", place(kHost)}},
                   tensor_type(dtype, dims));
  }
  return add_one("full", {},
                 {{"shape", {Tag::kIntArray, dims}},
                  {"value", {Tag::kFloat64, value.real()}},
                  {"dtype", dtype_attribute(dtype)},
                  {"place", place(kHost)}},
                 tensor_type(dtype, dims));
}

void GraphWriter::open(saved::Block block) { open_.push_back(std::move(block)); }

ValueId GraphWriter::add_argument(const Type& type) {
  --last_argument_;
  open_.back().arguments.push_back(
      definitions_[last_argument_] = {last_argument_, saved_type(type), !is_inexact(type.dtype)});
  return last_argument_;
}

saved::Block GraphWriter::close() {
  saved::Block block = std::move(open_.back());
  open_.pop_back();
  return block;
}

bool GraphWriter::is_made_in_open_block(ValueId value) const {
  return std::any_of(open_.back().operations.begin(), open_.back().operations.end(), [&](const saved::Operation& op) {
    return !op.results.empty() && op.results.front().id <= value && value <= op.results.back().id;
  });
}

const GraphWriter::Source* GraphWriter::source_of(const Size& size) const {
  const auto found =
      std::find_if(sources_.rbegin(), sources_.rend(), [&](const Source& each) { return each.size == size; });
  return found == sources_.rend() ? nullptr : &*found;
}

void GraphWriter::note_dims(ValueId tensor, const Shape& shape) {
  for (std::int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    const Size& size = shape[axis];
    if (!size.is_constant() && !source_of(size)) sources_.push_back({size, Source::Place::kDim, tensor, axis});
  }
}

void GraphWriter::note_element(ValueId tensor, std::int64_t position, const Size& size) {
  sources_.push_back({size, Source::Place::kElement, tensor, position});
}

void GraphWriter::note_parts(ValueId tensor, std::int64_t position, const Size& above, const Size& below) {
  sources_.push_back({above, Source::Place::kAbove, tensor, position});
  sources_.push_back({below, Source::Place::kBelow, tensor, position});
  note_element(tensor, position, above - below);
}

ValueId GraphWriter::shape_of(ValueId tensor) {
  return add_one("shape64", {tensor}, {}, tensor_type(DType::kInt64, {std::ssize(definition(tensor).type.dims)}));
}

ValueId GraphWriter::element(ValueId tensor, std::int64_t position) {
  const saved::Type& type = definition(tensor).type;
  if (type.dims.size() > 1) tensor = add_one("reshape", {tensor, sizes({-1})}, {}, tensor_type(type.dtype, {-1}));
  if (!type.dims.empty()) {
    tensor = add_one("slice", {tensor, sizes({position}), sizes({position + 1})},
                     {{"axes", integers({0})}, {"infer_flags", integers({1})}, {"decrease_axis", integers({0})}},
                     tensor_type(type.dtype, {}));
  }
  return cast(tensor, DType::kInt64);
}

ValueId GraphWriter::computed(const Size& size) {
  const auto apply = [&](const char* op, ValueId a, ValueId b) {
    return a == 0 ? b : add_one(op, {a, b}, {}, tensor_type(DType::kInt64, {}));
  };
  if (const Atom* atom = size.as_atom()) {
    if (atom->is_variable()) fail(ErrorKind::kNotImplemented, "it has a size that no tensor holds");
    const char* op = atom->kind == Atom::Kind::kFloorDiv ? "floor_divide"
                     : atom->kind == Atom::Kind::kMin    ? "minimum"
                                                         : "maximum";
    const ValueId left = this->size(atom->left);
    return apply(op, left, this->size(atom->kind == Atom::Kind::kFloorDiv ? max(atom->right, 1) : atom->right));
  }
  ValueId total = size.constant() == 0 ? 0 : this->size(size.constant());
  for (const Term& term : size.terms()) {
    ValueId product = term.coefficient == 1 ? 0 : this->size(term.coefficient);
    for (const auto& factor : term.factors) product = apply("multiply", product, this->size(Size::from_atom(*factor)));
    total = apply("add", total, product);
  }
  return total;
}

ValueId GraphWriter::size(const Size& size) {
  if (size.is_constant()) return number(size.constant(), DType::kInt64, {});
  ValueId made = 0;
  if (const Source* found = source_of(size); !found) {
    made = computed(size);
  } else {
    const Source source = *found;
    const saved::Type type = tensor_type(DType::kInt64, {});
    made = element(source.place == Source::Place::kDim ? shape_of(source.tensor) : source.tensor, source.position);
    if (source.place == Source::Place::kBelow) made = add_one("multiply", {made, this->size(-1)}, {}, type);
    if (source.place >= Source::Place::kAbove) made = add_one("maximum", {made, this->size(0)}, {}, type);
  }
  note_element(made, 0, size);
  return made;
}

ValueId GraphWriter::sizes(const Shape& sizes) {
  const saved::Type type = tensor_type(DType::kInt64, {std::ssize(sizes)});
  if (const auto numbers = saved_attribute(sizes, Kind::kLongs)) {
    return add_one("full_int_array", {},
                   {{"value", *numbers}, {"dtype", dtype_attribute(DType::kInt64)}, {"place", place(kHost)}}, type);
  }
  Ids members;
  for (const Size& each : sizes) members.push_back(size(each));
  return add_one("stack", {combine(members)}, {{"axis", {Tag::kInt32, std::int64_t{0}}}}, type);
}

saved::Graph GraphWriter::finish() {
  saved::Graph graph{close(), true};
  std::set<ValueId> used;
  sweep(graph.block, used, definitions_);
  return graph;
}

}  // namespace piragua::exporting
