#include <algorithm>
#include <cmath>
#include <utility>

#include "base/error.h"
#include "formats/file_limits.h"
#include "formats/graph_checks.h"
#include "formats/json.h"
#include "formats/pir_json.h"
#include "formats/pir_schema.h"

namespace piragua::saved {
namespace {

template <class T>
const T& held(const Attribute& attribute) {
  const T* value = std::get_if<T>(&attribute.value);
  ensure(value != nullptr, "a saved attribute does not hold what its kind says");
  return *value;
}

bool flag_of(const Operation& op, const char* name, bool otherwise) {
  const auto found = op.attributes.find(name);
  return found == op.attributes.end() ? otherwise : held<bool>(found->second);
}

/// Keys come in sorted order and without spaces, as in Paddle's own files.
class Writer {
 public:
  explicit Writer(bool is_trainable) : is_trainable_(is_trainable) {}

  std::string program(const Block& block) && {
    out_ = fmt::format(R"({{"base_code":{{"magic":"pir","trainable":{},"version":{}}},"program":{{"regions":[)",
                       is_trainable_, pir::kVersion);
    write(block);
    out_ += "]}}";
    return std::move(out_);
  }

 private:
  /// Every item is written with a comma after it, and the last comma is taken back.
  void close(char bracket) {
    if (out_.back() == ',') out_.pop_back();
    out_ += bracket;
  }

  template <class T>
  void write(const std::vector<T>& items) {
    out_ += '[';
    for (const T& item : items) {
      write(item);
      out_ += ',';
    }
    close(']');
  }

  void write(std::int64_t value) { out_ += std::to_string(value); }

  void open_tagged(std::string_view tag) {
    out_ += R"({"#":)";
    append_json_string(out_, tag);
  }

  void write(const Type& type) {
    using Kind = Type::Kind;
    if (!type.json.empty()) {
      out_ += type.json;
      return;
    }
    open_tagged(type.kind == Kind::kOther ? type.tag : pir::kTypeTags.at(static_cast<std::size_t>(type.kind)));
    if (type.kind == Kind::kVector) {
      out_ += R"(,"D":)";
      write(type.members);
    } else if (type.kind == Kind::kTensor || type.kind == Kind::kTensorArray) {
      out_ += fmt::format(R"(,"D":[{{"#":"{}"}},)", pir::kElementTags.at(static_cast<std::size_t>(type.dtype)));
      write(type.dims);
      out_ += type.kind == Kind::kTensor ? R"(,"NCHW",[],0])" : R"(,"NCHW"])";
    }
    out_ += '}';
  }

  /// A complex number is two, without brackets.
  void write_number(const Attribute& attribute) {
    if (const auto* flag = std::get_if<bool>(&attribute.value)) {
      out_ += *flag ? "true" : "false";
    } else if (const auto* integer = std::get_if<std::int64_t>(&attribute.value)) {
      write(*integer);
    } else if (const auto* real = std::get_if<double>(&attribute.value)) {
      append_json_real(out_, *real);
    } else {
      const auto value = held<std::complex<double>>(attribute);
      require(std::isfinite(value.real()) && std::isfinite(value.imag()),
              "Paddle's format cannot hold a complex constant that is not finite");
      append_json_real(out_, value.real());
      out_ += ',';
      append_json_real(out_, value.imag());
    }
  }

  void write_real(double value, bool is_narrow) {
    if (is_narrow) value = static_cast<float>(value);
    open_tagged(is_narrow ? "0.a_f32" : "0.a_f64");
    if (std::isfinite(value)) {
      out_ += R"(,"D":)";
      append_json_real(out_, value);
    } else {
      // Paddle writes "NaN", and reads only "NAN".
      out_ += fmt::format(R"(,"VD":"{}")", std::isnan(value) ? "NAN" : value > 0 ? "INF" : "-INF");
    }
    out_ += '}';
  }

  void write(const Attribute& attribute) {
    using Kind = Attribute::Kind;
    const Kind kind = attribute.kind;
    if (kind == Kind::kOther) {
      out_ += held<std::string>(attribute);
      return;
    }
    // A scalar has no way to say that it is not finite, and Paddle takes a plain number wherever one belongs.
    const auto* real = std::get_if<double>(&attribute.value);
    if (real && (kind != Kind::kScalar || !std::isfinite(*real))) return write_real(*real, kind == Kind::kFloat32);
    const bool is_narrow_complex = kind == Kind::kComplex && attribute.scalar_dtype == DType::kComplex64;
    open_tagged(is_narrow_complex ? pir::kComplex64Tag : pir::kAttributeTags.at(static_cast<std::size_t>(kind)));
    out_ += R"(,"D":)";
    switch (kind) {
      case Kind::kString:
      case Kind::kDType: {
        const auto& text = held<std::string>(attribute);
        append_json_string(out_, kind == Kind::kDType && text == "Undefined" ? pir::kUndefinedDType : text);
        break;
      }
      case Kind::kArray:
        write(held<std::vector<Attribute>>(attribute));
        break;
      case Kind::kIntArray:
        write(held<std::vector<std::int64_t>>(attribute));
        break;
      case Kind::kPlace: {
        const auto& place = held<std::vector<std::int64_t>>(attribute);
        out_ += fmt::format(R"([{},{},""])", place.at(0), place.at(1));
        break;
      }
      case Kind::kComplex:
      case Kind::kScalar:
        out_ += kind == Kind::kScalar ? fmt::format(R"(["{}",)", attribute.scalar_dtype) : "[";
        write_number(attribute);
        out_ += ']';
        break;
      case Kind::kInt32:
        require(std::in_range<std::int32_t>(held<std::int64_t>(attribute)), "{} does not fit an int32 attribute",
                held<std::int64_t>(attribute));
        [[fallthrough]];
      default:
        write_number(attribute);
    }
    out_ += '}';
  }

  void write_entry(std::string_view name, const Attribute& attribute) {
    out_ += R"({"AT":)";
    write(attribute);
    out_ += R"(,"N":)";
    append_json_string(out_, name);
    out_ += "},";
  }

  void write(const Definition& value) {
    out_ += fmt::format(R"({{"{}":{},"TT":)", value.id < 0 ? '#' : '%', value.id);
    write(value.type);
    out_ += '}';
  }

  void write_parameter(const Operation& op) {
    const Definition& result = op.results.at(0);
    out_ += fmt::format(R"({{"#":"p","A":[{:d},{:d},{:d},)", flag_of(op, "is_distributed", false),
                        flag_of(op, "is_parameter", true), flag_of(op, "need_clip", true));
    append_json_string(out_, held<std::string>(op.attributes.at("parameter_name")));
    out_ += R"(],"DA":[],"O":)";
    write(result);
    // Paddle loads only what is marked persistable, so the mark is there whether the graph is trainable or not.
    out_ += fmt::format(R"(,"OA":[1,{:d},{:d}],"QA":[]}})", result.stop_gradient,
                        flag_of(op, "trainable", !result.stop_gradient));
  }

  void write_marks(std::string_view name, bool Definition::*member, const Operation& op) {
    std::vector<Attribute> flags;
    for (const Definition& result : op.results) flags.push_back({Attribute::Kind::kBool, result.*member});
    if (!flags.empty()) write_entry(name, {Attribute::Kind::kArray, std::move(flags)});
  }

  void write(const Operation& op) {
    if (op.name == "builtin.parameter") return write_parameter(op);
    const std::size_t dot = op.name.find('.');
    const auto dialect = std::ranges::find(pir::kDialects, std::string_view(op.name).substr(0, dot));
    const bool is_numbered = dialect != pir::kDialects.end() && dot != std::string::npos;
    open_tagged(is_numbered ? std::to_string(dialect - pir::kDialects.begin()) + op.name.substr(dot) : op.name);
    out_ += R"(,"A":[)";
    for (const auto& [name, attribute] : op.attributes) write_entry(name, attribute);
    close(']');
    out_ += R"(,"I":[)";
    for (const ValueId id : op.operands) out_ += fmt::format(R"({{"%":{}}},)", id);
    close(']');
    out_ += R"(,"O":)";
    write(op.results);
    const bool has_persistable = std::ranges::any_of(op.results, &Definition::persistable);
    if (is_trainable_ || has_persistable) {
      out_ += R"(,"OA":[)";
      if (has_persistable) write_marks("persistable", &Definition::persistable, op);
      write_marks("stop_gradient", &Definition::stop_gradient, op);
      close(']');
    }
    if (!op.regions.empty()) {
      out_ += R"(,"regions":)";
      write(op.regions);
    }
    out_ += '}';
  }

  void write(const Block& block) {
    out_ += fmt::format(R"({{"#":"region_{0}","blocks":[{{"#":"block_{0}","args":)", regions_++);
    write(block.arguments);
    out_ += R"(,"ops":)";
    write(block.operations);
    out_ += "}]}";
  }

  bool is_trainable_;
  int regions_ = 0;
  std::string out_;
};

}  // namespace

std::string write_pir_json(const Graph& graph) {
  // What could not be read back is not written.
  check_graph(graph);
  declared_parameters(graph);
  std::string text = Writer(graph.is_trainable).program(graph.block);
  require(std::ssize(text) <= kMaxProgramBytes,
          "the program is larger than the limit of {} MiB; keep large constants as parameters", kMaxProgramBytes >> 20);
  return text;
}

}  // namespace piragua::saved
