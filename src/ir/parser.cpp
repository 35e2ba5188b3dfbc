#include <map>

#include "base/error.h"
#include "ir/scanner.h"
#include "ir/text.h"
#include "ir/verifier.h"

namespace piragua {
namespace {

class Parser {
 public:
  Parser(std::string_view text, const std::function<const OpInfo*(std::string_view)>& find_op)
      : scanner_(text), find_op_(find_op) {}

  Program program() {
    Program parsed;
    scanner_.expect("program");
    block(parsed.block(), 0);
    if (!scanner_.at_end()) scanner_.reject("expected the end");
    return parsed;
  }

 private:
  std::string_view value_name() {
    scanner_.expect("%");
    return scanner_.word();
  }

  void define(std::string_view name, Value value) {
    if (!values_.emplace(name, value).second) scanner_.reject(fmt::format("%{} is defined twice", name));
  }

  Value use() {
    const std::string_view name = value_name();
    const auto found = values_.find(name);
    if (found == values_.end()) scanner_.reject(fmt::format("%{} is not defined", name));
    return found->second;
  }

  void declaration(Value value) {
    Type& type = value.data()->type;
    for (; scanner_.accept("stack"); ++type.stack_depth) scanner_.expect("<");
    for (const ArrayKind kind : {ArrayKind::kEmpty, ArrayKind::kOneRank, ArrayKind::kManyRanks}) {
      if (type.array == ArrayKind::kNoArray && scanner_.accept(kArrayWords.at(static_cast<int>(kind))))
        type.array = kind;
    }
    const bool has_array = type.array != ArrayKind::kNoArray;
    if (has_array) scanner_.expect("<");
    type.dtype = scanner_.dtype();
    type.shape = scanner_.shape();
    if (scanner_.accept("=")) type.contents = scanner_.shape();
    for (int depth = 0; depth < type.stack_depth + (has_array ? 1 : 0); ++depth) scanner_.expect(">");
    if (!scanner_.accept("<")) return;
    ValueMarks& marks = value.marks();
    for (bool is_first = true; scanner_.next_item(">", is_first); is_first = false) {
      if (scanner_.accept("needs_gradient")) {
        marks.stop_gradient = false;
      } else if (scanner_.accept("cuts_gradient")) {
        marks.cuts_gradient = true;
      } else if (scanner_.accept("persistable")) {
        marks.persistable = true;
      } else {
        marks.name = scanner_.quoted();
      }
    }
  }

  void block(Block& parsed, int depth) {
    if (depth > Scanner::kDeepestNesting) {
      scanner_.reject(fmt::format("regions nest deeper than {}", Scanner::kDeepestNesting));
    }
    scanner_.expect("(");
    for (bool is_first = true; scanner_.next_item(")", is_first); is_first = false) {
      const Value argument = parsed.add_argument({});
      define(value_name(), argument);
      scanner_.expect(":");
      declaration(argument);
    }
    scanner_.expect("{");
    while (!scanner_.accept("}")) operation(parsed, depth);
  }

  Attribute argument(Values& operands, const Block& parent) {
    const int first = static_cast<int>(operands.size());
    if (scanner_.sees("%")) {
      operands.push_back(use());
    } else if (scanner_.accept("(")) {
      for (bool is_first = true; scanner_.next_item(")", is_first); is_first = false) operands.push_back(use());
    } else {
      return scanner_.literal();
    }
    for (std::size_t i = first; i < operands.size(); ++i) {
      if (!parent.is_within(operands[i].block())) scanner_.reject("a region's value is used outside it");
    }
    return OperandRange{first, static_cast<int>(operands.size()) - first};
  }

  std::unique_ptr<Operation> call(const Block& parent) {
    const std::string_view name = scanner_.word();
    const OpInfo* info = find_op_(name);
    if (!info) scanner_.reject(fmt::format("there is no op '{}'", name));
    Values operands;
    Attributes attributes;
    for (const Parameter& parameter : info->parameters) attributes.push_back(parameter.default_value);
    scanner_.expect("(");
    for (int next = 0; scanner_.next_item(")", next == 0); ++next) {
      const std::string_view keyword = scanner_.keyword();
      const int position = keyword.empty() ? next : info->find(keyword);
      if (position < next || position >= static_cast<int>(attributes.size())) {
        scanner_.reject(fmt::format("{} has no such parameter at this place", name));
      }
      attributes[position] = argument(operands, parent);
      next = position;
    }
    return std::make_unique<Operation>(*info, operands, std::move(attributes), Types{});
  }

  void operation(Block& parent, int depth) {
    std::vector<std::string_view> names;
    if (scanner_.sees("%")) {
      while (scanner_.next_item("=", names.empty())) names.push_back(value_name());
    }
    Operation& op = parent.insert(call(parent));
    for (std::size_t i = 0; i < names.size(); ++i) {
      scanner_.expect(i == 0 ? ":" : ",");
      declaration(op.add_result({}));
    }
    if (scanner_.accept("@backward")) op.role = Role::kBackward;
    if (scanner_.accept("@optimize")) op.role = Role::kOptimize;
    if (scanner_.accept("@at")) {
      const std::string file = scanner_.quoted();
      scanner_.expect(":");
      op.location = Location(file, static_cast<int>(scanner_.integer()));
    }
    while (scanner_.sees("(")) {
      op.add_region(std::make_unique<Block>(&parent));
      block(*op.regions().back(), depth + 1);
    }
    for (std::size_t i = 0; i < names.size(); ++i) define(names[i], op.result(static_cast<int>(i)));
  }

  Scanner scanner_;
  const std::function<const OpInfo*(std::string_view)>& find_op_;
  std::map<std::string_view, Value> values_;
};

}  // namespace

Program parse_program(std::string_view text, const std::function<const OpInfo*(std::string_view)>& find_op) {
  Program program = Parser(text, find_op).program();
  verify(program.block());
  return program;
}

}  // namespace piragua
