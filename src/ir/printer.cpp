#include "base/error.h"
#include "ir/text.h"

namespace piragua {
namespace {

std::string quote(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (byte < ' ' || byte > '~' || c == '"' || c == '\\') {
      quoted += fmt::format("\\{:02x}", byte);
    } else {
      quoted += c;
    }
  }
  return quoted + '"';
}

void append_item(std::string& list, const std::string& item) { list += (list.empty() ? "" : ", ") + item; }

class Printer {
 public:
  explicit Printer(bool with_locations) : with_locations_(with_locations) {}

  std::string print(const Block& block, int indent) {
    std::string arguments;
    for (const Value argument : block.arguments()) {
      append_item(arguments, name(argument) + ": " + declaration(argument));
    }
    std::string text = "(" + arguments + ") {\n";
    for (const Operation* op : block.operations()) text += std::string(indent + 2, ' ') + print(*op, indent + 2) + '\n';
    return text + std::string(indent, ' ') + '}';
  }

 private:
  std::string name(Value value) {
    return fmt::format("%{}", numbers_.try_emplace(value, numbers_.size()).first->second);
  }

  static std::string declaration(Value value) {
    const ValueMarks& marks = value.marks();
    std::string list;
    if (!marks.name.empty()) append_item(list, quote(marks.name));
    if (!marks.stop_gradient) append_item(list, "needs_gradient");
    if (marks.cuts_gradient) append_item(list, "cuts_gradient");
    if (marks.persistable) append_item(list, "persistable");
    return value.type().to_string() + (list.empty() ? "" : " <" + list + ">");
  }

  std::string argument(const Operation& op, const Parameter& parameter, const Attribute& attribute) {
    const auto* range = std::get_if<OperandRange>(&attribute);
    if (!range) return to_text(attribute);
    std::string list;
    for (int i = 0; i < range->count; ++i) append_item(list, name(op.operand(range->first + i)));
    return range->count == 1 && parameter.kind != Parameter::Kind::kTensors ? list : "(" + list + ")";
  }

  std::string print(const Operation& op, int indent) {
    std::string results, types, arguments;
    for (const Value result : op.results()) {
      append_item(results, name(result));
      append_item(types, declaration(result));
    }
    bool is_positional = true;
    for (std::size_t i = 0; i < op.attributes().size(); ++i) {
      const Parameter& parameter = op.info().parameters[i];
      const bool is_default = parameter.has_default && op.attributes()[i] == parameter.default_value;
      is_positional &= parameter.is_tensor() && !is_default;
      if (is_default) continue;
      append_item(arguments, (is_positional ? "" : parameter.name + "=") + argument(op, parameter, op.attributes()[i]));
    }
    std::string text = fmt::format("{}{}{}({})", results, results.empty() ? "" : " = ", op.name(), arguments);
    if (!types.empty()) text += " : " + types;
    if (op.role != Role::kForward) text += op.role == Role::kBackward ? " @backward" : " @optimize";
    if (with_locations_ && op.location) {
      text += fmt::format(" @at {}:{}", quote(op.location.file()), op.location.line());
    }
    for (const Region& region : op.regions()) text += " " + print(*region, indent);
    return text;
  }

  bool with_locations_;
  std::unordered_map<Value, std::size_t, ValueHash> numbers_;
};

}  // namespace

std::string to_text(const Attribute& literal) {
  if (const auto* number = std::get_if<Scalar>(&literal)) return number->to_string();
  if (const auto* dtype = std::get_if<DType>(&literal)) return std::string(name_of(*dtype));
  if (const auto* text = std::get_if<std::string>(&literal)) return quote(*text);
  if (const auto* sizes = std::get_if<Shape>(&literal)) return to_string(*sizes);
  if (const auto* bytes = std::get_if<Bytes>(&literal)) return "bytes " + quote(*bytes->data);
  return "none";
}

std::string to_text(const Block& block, bool with_locations) {
  return "program" + Printer(with_locations).print(block, 0) + '\n';
}

}  // namespace piragua
