#include <algorithm>
#include <limits>
#include <span>
#include <utility>

#include "base/error.h"
#include "formats/graph_checks.h"
#include "formats/json.h"
#include "formats/pir_json.h"
#include "formats/pir_schema.h"

namespace piragua::saved {
namespace {

/// The number of tags if it is none of them.
std::size_t place_of(std::span<const std::string_view> tags, std::string_view tag) {
  return std::ranges::find(tags, tag) - tags.begin();
}

std::vector<std::int64_t> read_integers(Json list) {
  const std::vector<Json> items = list.items();
  std::vector<std::int64_t> values(items.size());
  std::ranges::transform(items, values.begin(), &Json::integer);
  return values;
}

Type read_type(Json json) {
  using Kind = Type::Kind;
  const std::string_view tag = json["#"].string();
  Type type{.kind = static_cast<Kind>(place_of(pir::kTypeTags, tag))};
  if (type.kind == Kind::kOther) return {.kind = Kind::kOther, .tag = std::string(tag), .json = json.text()};
  if (type.kind == Kind::kVector) {
    for (const Json member : json["D"].items()) type.members.push_back(read_type(member));
  } else if (type.kind != Kind::kNone) {
    const std::vector<Json> fields = json["D"].items(2);
    const std::string_view element = fields[0]["#"].string();
    const std::size_t dtype = place_of(pir::kElementTags, element);
    if (dtype == kDTypeCount) return {.kind = Kind::kOther, .tag = std::string(element), .json = json.text()};
    type.dtype = static_cast<DType>(dtype);
    type.dims = read_integers(fields[1]);
    // Some of Paddle's rules do arithmetic on an unknown size.
    for (std::int64_t& size : type.dims) size = std::max<std::int64_t>(size, -1);
  }
  return type;
}

double read_real(Json json) {
  const std::optional<Json> special = json.find("VD");
  if (!special) return json["D"].real();
  const std::string_view word = special->string();
  if (word == "NaN" || word == "NAN") return std::numeric_limits<double>::quiet_NaN();
  require(word == "INF" || word == "-INF", "{} is not a number", excerpt(word));
  return std::numeric_limits<double>::infinity() * (word == "INF" ? 1 : -1);
}

Attribute read_complex(Json json, DType dtype) {
  const std::vector<Json> parts = json["D"].items(2);
  return {Attribute::Kind::kComplex, std::complex(parts[0].real(), parts[1].real()), dtype};
}

Attribute read_scalar(Json json) {
  constexpr auto kScalar = Attribute::Kind::kScalar;
  const std::vector<Json> fields = json["D"].items(2);
  const std::optional<DType> dtype = parse_dtype(fields[0].string());
  if (!dtype) return {Attribute::Kind::kOther, json.text()};
  if (is_complex(*dtype)) return {kScalar, std::complex(fields[1].real(), json["D"].items(3)[2].real()), *dtype};
  if (is_float(*dtype)) return {kScalar, fields[1].real(), *dtype};
  if (is_integer(*dtype)) return {kScalar, fields[1].integer(), *dtype};
  return {kScalar, fields[1].flag(), *dtype};
}

Attribute read_attribute(Json json) {
  using Kind = Attribute::Kind;
  const std::string_view tag = json["#"].string();
  if (tag == pir::kComplex64Tag) return read_complex(json, DType::kComplex64);
  const auto kind = static_cast<Kind>(place_of(pir::kAttributeTags, tag));
  switch (kind) {
    case Kind::kBool:
      return {kind, json["D"].flag()};
    case Kind::kInt32: {
      const std::int64_t value = json["D"].integer();
      require(std::in_range<std::int32_t>(value), "{} does not fit an int32", value);
      return {kind, value};
    }
    case Kind::kInt64:
      return {kind, json["D"].integer()};
    case Kind::kFloat32:
      return {kind, double{static_cast<float>(read_real(json))}};
    case Kind::kFloat64:
      return {kind, read_real(json)};
    case Kind::kComplex:
      return read_complex(json, DType::kComplex128);
    case Kind::kString:
      return {kind, std::string(json["D"].string())};
    case Kind::kArray: {
      const std::vector<Json> items = json["D"].items();
      std::vector<Attribute> values;
      values.reserve(std::min<std::size_t>(items.size(), 1024));
      for (const Json item : items) values.push_back(read_attribute(item));
      return {kind, std::move(values)};
    }
    case Kind::kIntArray:
      return {kind, read_integers(json["D"])};
    case Kind::kDType: {
      const std::string_view name = json["D"].string();
      return {kind, std::string(name == pir::kUndefinedDType ? "Undefined" : name)};
    }
    case Kind::kPlace: {
      const std::vector<Json> fields = json["D"].items(2);
      return {kind, std::vector{fields[0].integer(), fields[1].integer()}};
    }
    case Kind::kScalar:
      return read_scalar(json);
    default:
      return {Kind::kOther, json.text()};
  }
}

std::string read_op_name(std::string_view name) {
  if (name == "p") return "builtin.parameter";
  // Names go into errors and drawings as they are.
  const auto is_plain = [](unsigned char c) { return c >= ' ' && c != 127; };
  if (name.empty() || name.size() > 256 || !std::ranges::all_of(name, is_plain)) {
    fail(ErrorKind::kValue, "{} is not the name of an op", excerpt(name));
  }
  const auto dialect = static_cast<std::size_t>(name[0] - '0');
  if (dialect >= pir::kDialects.size() || name.find('.') != 1) return std::string(name);
  return std::string(pir::kDialects[dialect]).append(name.substr(1));
}

/// The short form that parameters have.
void read_parameter(Json json, Operation& op) {
  const auto set_flag = [&](const char* name, bool value) { op.attributes[name] = {Attribute::Kind::kBool, value}; };
  Definition& result = op.results.emplace_back(Definition{json["O"]["%"].integer(), read_type(json["O"]["TT"])});
  const std::vector<Json> fields = json["A"].items(4);
  set_flag("is_distributed", fields[0].flag());
  set_flag("is_parameter", fields[1].flag());
  set_flag("need_clip", fields[2].flag());
  op.attributes["parameter_name"] = {Attribute::Kind::kString, std::string(fields[3].string())};
  const std::optional<Json> marks = json.find("OA");
  result.persistable = true;
  result.stop_gradient = !marks || marks->items(3)[1].flag();
  set_flag("trainable", !marks || marks->items(3)[2].flag());
  if (!marks || marks->items(3)[0].flag() || fields[3].string().find("__non_persistable") == std::string::npos) return;
  // Scratch space, such as a recurrent layer's dropout state, is declared as a parameter and left out of their file.
  result.persistable = false;
  op.name = "pd_op.full";
  op.attributes = {{"shape", {Attribute::Kind::kIntArray, result.type.dims}},
                   {"value", {Attribute::Kind::kFloat64, 0.0}},
                   {"dtype", {Attribute::Kind::kDType, std::string(name_of(result.type.dtype))}},
                   {"place", {Attribute::Kind::kPlace, std::vector<std::int64_t>{0, 0}}}};
}

void read_result_marks(Json marks, Operation& op) {
  for (const Json mark : marks.items()) {
    const std::string_view name = mark["N"].string();
    if (name != "stop_gradient" && name != "persistable") continue;
    const auto member = name == "persistable" ? &Definition::persistable : &Definition::stop_gradient;
    const std::vector<Json> flags = mark["AT"]["D"].items();
    // Paddle's passes add and drop results without keeping these lists in step.
    for (std::size_t i = 0; i < std::min(flags.size(), op.results.size()); ++i) {
      op.results[i].*member = flags[i]["D"].flag();
    }
  }
}

/// All but the regions.
void read_operation(Json json, Operation& op) {
  const std::string_view name = json["#"].string();
  op.name = read_op_name(name);
  if (name == "p") return read_parameter(json, op);
  for (const Json operand : json["I"].items()) op.operands.push_back(operand["%"].integer());
  for (const Json result : json["O"].items()) op.results.push_back({result["%"].integer(), read_type(result["TT"])});
  for (const Json entry : json["A"].items()) op.attributes.emplace(entry["N"].string(), read_attribute(entry["AT"]));
  if (const std::optional<Json> marks = json.find("OA")) read_result_marks(*marks, op);
  pir::upgrade(op);
}

/// The limit on the JSON's depth bounds the recursion.
Block read_region(Json region) {
  const std::vector<Json> blocks = region["blocks"].items();
  require(blocks.size() <= 1, "a region has {} blocks, where one belongs", blocks.size());
  Block block;
  if (blocks.empty()) return block;
  for (const Json argument : blocks[0]["args"].items()) {
    block.arguments.push_back({argument["#"].integer(), read_type(argument["TT"])});
  }
  for (const Json json : blocks[0]["ops"].items()) {
    Operation& op = block.operations.emplace_back();
    try {
      read_operation(json, op);
    } catch (const Error& error) {
      fail(error.kind(), "op {} of its block{} is malformed: {}", block.operations.size() - 1,
           op.name.empty() ? "" : ", " + op.name + ",", error.what());
    }
    if (const std::optional<Json> regions = json.find("regions")) {
      for (const Json inner : regions->items()) op.regions.push_back(read_region(inner));
    }
  }
  return block;
}

}  // namespace

Graph read_pir_json(std::string_view text) {
  const JsonDocument document(text);
  const Json root = document.root();
  require(!root.is_object() || root.find("base_code") || !root.find("piragua_program"),
          "this is a whole program from static.save, which `paddle.load` reads; "
          "write a model for inference with save_inference_model, under another prefix");
  require(root.is_object() && root.find("base_code") && root["base_code"]["magic"].string() == "pir",
          "this is JSON, but not a Paddle program");
  const Json header = root["base_code"];
  const std::int64_t version = header["version"].integer();
  require(version >= 0, "{} is not a format version", version);
  require(version <= pir::kVersion,
          "format version {} is newer than {}, the last that Piragua reads; save the model with Paddle 3.3 or earlier",
          version, pir::kVersion);
  const std::vector<Json> regions = root["program"]["regions"].items();
  require(regions.size() == 1, "the program has {} regions, where one belongs", regions.size());
  const std::optional<Json> trainable = header.find("trainable");
  Graph graph{read_region(regions[0]), trainable && trainable->flag()};
  check_graph(graph);
  return graph;
}

}  // namespace piragua::saved
