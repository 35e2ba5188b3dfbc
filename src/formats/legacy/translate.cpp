// From blocks that assign variables to regions that yield values.
#include <set>
#include <utility>

#include "base/error.h"
#include "formats/file_limits.h"
#include "formats/legacy.h"
#include "formats/legacy/step.h"

namespace piragua::saved::legacy {
namespace {

bool is_branch(const OpDesc& op) { return op.type == "conditional_block" || op.type == "conditional_block_infer"; }
bool has_block(const OpDesc& op) { return is_branch(op) || op.type == "while"; }

const Names& slot_of(const OpDesc& op, const std::map<std::string, Names, std::less<>>& slots, std::string_view slot) {
  const auto found = slots.find(slot);
  require(found != slots.end(), "the legacy op '{}' lacks its '{}'", op.type, slot);
  return found->second;
}
const std::string& input_of(const OpDesc& op, std::string_view slot) { return slot_of(op, op.inputs, slot)[0]; }
const std::string& output_of(const OpDesc& op) { return slot_of(op, op.outputs, "Out")[0]; }

std::int64_t integer_of(const OpDesc& op, std::string_view name) {
  const auto found = op.settings.find(name);
  require(found != op.settings.end() && !found->second.integers.empty(), "the legacy op '{}' lacks its '{}'", op.type,
          name);
  return found->second.integers[0];
}

class Translator {
 public:
  explicit Translator(std::vector<BlockDesc> blocks) : blocks_(std::move(blocks)), is_reached_(blocks_.size()) {}

  Graph run() {
    survey(0, 0);
    if (!unknown_.empty()) {
      std::string list;
      for (const std::string& name : unknown_) list += (list.empty() ? "" : ", ") + name;
      fail(ErrorKind::kNotImplemented, "the legacy program has ops that Piragua cannot translate: {}", list);
    }
    builder_.open();
    declare_variables();
    std::set<std::string> port_names;
    for (const OpDesc* const feed : by_column("feed")) {
      const std::string& name = output_of(*feed);
      require(port_names.insert(name).second, "two inputs are named '{}'", name);
      const Type& type = builder_.declared(name);
      builder_.bind(name, builder_.emit("data", {},
                                        {{"name", string(name)},
                                         {"shape", {Attribute::Kind::kIntArray, type.dims}},
                                         {"dtype", dtype_attribute(type.dtype)},
                                         {"place", any_place()}},
                                        type));
    }
    translate_block(0);
    std::int64_t column = 0;
    for (const OpDesc* const fetch : by_column("fetch")) {
      std::string name = input_of(*fetch, "X");
      const ValueId value = builder_.read(name);
      // A variable may be both fed and fetched, but PIR gives a name to one value only.
      while (!port_names.insert(name).second) name += fmt::format("_{}", column);
      builder_.emit("fetch", {value}, {{"name", string(name)}, {"col", int32(column++)}}, builder_.type(value));
    }
    require(column > 0, "the legacy program has no outputs, so it is not a model that was saved for inference");
    return {builder_.close().block, true};
  }

 private:
  /// Checks that the blocks form a tree, and finds the unknown ops and how each variable is used.
  void survey(std::int64_t block, int depth) {
    require(depth <= kMaxRegionDepth, "blocks are nested more than {} deep", kMaxRegionDepth);
    require(block >= 0 && block < std::ssize(blocks_), "an op refers to block {}, which does not exist", block);
    require(!is_reached_[block], "block {} is used twice, or within itself", block);
    is_reached_[block] = true;
    for (const OpDesc& op : blocks_[block].ops) {
      if (has_block(op)) {
        ++reads_[input_of(op, is_branch(op) ? "Cond" : "Condition")];
        survey(integer_of(op, "sub_block"), depth + 1);
        continue;
      }
      const bool is_port = op.type == "feed" || op.type == "fetch", is_choice = op.type == "select_input";
      if (!(is_port && depth == 0) && !is_choice && !has_rule(op.type)) unknown_.insert(op.type);
      for (const auto& [slot, variables] : op.inputs) {
        for (const std::string& variable : variables) ++reads_[variable];
        if (slot == "Mean" || slot == "Variance") statistics_.insert(variables[0]);
      }
      for (const auto& [name, setting] : op.settings) {
        for (const std::string& variable : setting.variables) ++reads_[variable];
      }
      if (op.type == "write_to_array") ++reads_[output_of(op)];
    }
  }

  /// The file of parameters holds every persistable tensor, used or not.
  void declare_variables() {
    for (std::int64_t block = 0; block < std::ssize(blocks_); ++block) {
      for (const VarDesc& variable : blocks_[block].variables) {
        if (!homes_.emplace(variable.name, block).second) continue;
        builder_.declare(variable);
        if (!variable.persistable || variable.type.kind != Type::Kind::kTensor) continue;
        builder_.add_parameter(variable, is_inexact(variable.type.dtype) && !variable.stop_gradient &&
                                             !statistics_.contains(variable.name));
      }
    }
  }

  std::vector<const OpDesc*> by_column(std::string_view type) const {
    std::map<std::int64_t, const OpDesc*> columns;
    for (const OpDesc& op : blocks_[0].ops) {
      if (op.type != type) continue;
      require(columns.emplace(integer_of(op, "col"), &op).second, "two '{}' ops have the same position", type);
    }
    std::vector<const OpDesc*> ops;
    for (const auto& [column, op] : columns) ops.push_back(op);
    return ops;
  }

  void translate_block(std::int64_t block) {
    open_blocks_.insert(block);
    for (const VarDesc& variable : blocks_[block].variables) {
      const bool is_new_array = variable.type.kind == Type::Kind::kTensorArray && builder_.find(variable.name) == 0 &&
                                reads_.contains(variable.name);
      if (is_new_array) builder_.bind(variable.name, builder_.placeholder(variable.type));
    }
    const std::vector<OpDesc>& ops = blocks_[block].ops;
    for (std::size_t at = 0; at < ops.size(); ++at) {
      const OpDesc& op = ops[at];
      if (op.type == "while") {
        translate_loop(op);
      } else if (is_branch(op)) {
        at += translate_branches(ops, at);
      } else if (op.type == "select_input") {
        translate_choice(op);
      } else if (op.type != "feed" && op.type != "fetch") {
        translate_op(op);
      }
    }
    open_blocks_.erase(block);
  }

  void translate_op(const OpDesc& op) {
    try {
      translate_by_rule(builder_, op);
    } catch (const Error& error) {
      fail(error.kind(), "the legacy op '{}' cannot be translated: {}", op.type, error.what());
    }
  }

  /// Whether a variable that an inner block assigns lives on after it.
  bool outlives_inner_block(const std::string& variable) {
    const auto home = homes_.find(variable);
    return home != homes_.end() && open_blocks_.contains(home->second) && reads_[variable] > 0;
  }

  void add_assigned(std::int64_t block, std::set<std::string>& assigned) const {
    for (const OpDesc& op : blocks_[block].ops) {
      if (has_block(op)) {
        add_assigned(integer_of(op, "sub_block"), assigned);
        continue;
      }
      for (const auto& [slot, variables] : op.outputs) {
        // A batch norm updates its statistics in place.
        if (slot != "MeanOut" && slot != "VarianceOut") assigned.insert(variables.begin(), variables.end());
      }
    }
  }

  ValueId current_or_placeholder(const std::string& variable) {
    const ValueId value = builder_.find(variable);
    return value != 0 ? value : builder_.placeholder(builder_.declared(variable));
  }

  Block closed_with(Ids yielded) {
    builder_.emit_all("cf.yield", std::move(yielded), {}, {});
    return builder_.close().block;
  }

  void translate_loop(const OpDesc& op) {
    const std::int64_t body = integer_of(op, "sub_block");
    const std::string& condition = input_of(op, "Condition");
    std::set<std::string> assigned;
    add_assigned(body, assigned);
    Names carried;
    Ids operands{builder_.read(condition)};
    std::vector<Type> types;
    for (const std::string& variable : assigned) {
      if (!outlives_inner_block(variable)) continue;
      carried.push_back(variable);
      operands.push_back(current_or_placeholder(variable));
      types.push_back(builder_.type(operands.back()));
    }
    builder_.open();
    for (std::size_t at = 0; at < carried.size(); ++at) builder_.bind(carried[at], builder_.add_argument(types[at]));
    translate_block(body);
    Ids yielded{builder_.read(condition)};
    for (const std::string& variable : carried) yielded.push_back(builder_.read(variable));
    const Ids results = builder_.emit_all("while", operands, {}, types, {closed_with(yielded)});
    for (std::size_t at = 0; at < carried.size(); ++at) builder_.bind(carried[at], results[at]);
    for (const ValueId operand : operands) {
      if (builder_.is_array(operand)) builder_.spend(operand);
    }
  }

  /// The `select_input` ops after a pair of branches that choose by their condition among what they left.
  static std::vector<const OpDesc*> choices_after(const std::vector<OpDesc>& ops, std::size_t at,
                                                  const std::string& condition) {
    std::vector<const OpDesc*> choices;
    std::set<std::string> masks, assigned;
    for (; at < ops.size() && !has_block(ops[at]) && !assigned.contains(condition); ++at) {
      const OpDesc& op = ops[at];
      if (op.type == "select_input" && masks.contains(input_of(op, "Mask"))) {
        const Names& options = slot_of(op, op.inputs, "X");
        if (options.size() == 2 && !assigned.contains(options[0]) && !assigned.contains(options[1])) {
          choices.push_back(&op);
        }
      }
      for (const auto& [slot, variables] : op.outputs) {
        assigned.insert(variables.begin(), variables.end());
        masks.erase(variables[0]);
      }
      if (op.type == "cast" && input_of(op, "X") == condition) masks.insert(output_of(op));
    }
    return choices;
  }

  /// `cond` was saved as a block, a negation, another block and the choices among their results, which together are one
  /// `if`. Returns how many more ops it took.
  std::size_t translate_branches(const std::vector<OpDesc>& ops, std::size_t at) {
    const std::string& condition = input_of(ops[at], "Cond");
    require(integer_of(ops[at], "is_scalar_condition") != 0, "a conditional_block needs a scalar condition");
    const bool is_pair = at + 2 < ops.size() && ops[at + 1].type == "logical_not" && is_branch(ops[at + 2]) &&
                         input_of(ops[at + 1], "X") == condition &&
                         input_of(ops[at + 2], "Cond") == output_of(ops[at + 1]);
    const ValueId test = builder_.read(condition);
    if (is_pair && reads_[output_of(ops[at + 1])] > 1) translate_op(ops[at + 1]);
    GraphBuilder::Scope sides[2];
    for (const int side : {0, 1}) {
      builder_.open();
      if (side == 0 || is_pair) translate_block(integer_of(ops[side == 0 ? at : at + 2], "sub_block"));
      sides[side] = builder_.close();
    }

    // Each result is a variable of the first side or, where the test fails, one of the second.
    std::vector<std::pair<std::string, std::string>> pairs;
    const auto choices = is_pair ? choices_after(ops, at + 3, condition) : std::vector<const OpDesc*>();
    for (const OpDesc* const choice : choices) {
      const Names& options = slot_of(*choice, choice->inputs, "X");
      pairs.emplace_back(options[1], options[0]);
      for (const std::string& option : options) --reads_[option];
    }
    std::set<std::string> assigned;
    for (const GraphBuilder::Scope& side : sides) {
      for (const auto& [variable, value] : side.bindings) {
        if (outlives_inner_block(variable) && assigned.insert(variable).second) pairs.emplace_back(variable, variable);
      }
    }
    Ids values[2];
    for (const int side : {0, 1}) {
      builder_.reopen(std::move(sides[side]));
      for (const auto& [first, second] : pairs)
        values[side].push_back(current_or_placeholder(side == 0 ? first : second));
      sides[side] = builder_.close();
    }
    const Ids results = emit_if(test, sides, values);
    for (std::size_t i = 0; i < results.size(); ++i) {
      if (i < choices.size()) {
        chosen_[choices[i]] = results[i];
      } else {
        builder_.bind(pairs[i].first, results[i]);
      }
    }
    return is_pair ? 2 : 0;
  }

  /// The value of each pair. One that both sides agree on needs no result.
  Ids emit_if(ValueId test, GraphBuilder::Scope (&sides)[2], const Ids (&values)[2]) {
    std::vector<Type> types;
    Ids yielded[2];
    for (std::size_t at = 0; at < values[0].size(); ++at) {
      if (values[0][at] == values[1][at]) continue;
      for (const int side : {0, 1}) yielded[side].push_back(values[side][at]);
      Type& type = types.emplace_back(builder_.type(values[0][at]));
      const Integers& other = builder_.type(values[1][at]).dims;
      for (std::size_t axis = 0; axis < type.dims.size(); ++axis) {
        if (axis >= other.size() || other[axis] != type.dims[axis]) type.dims[axis] = -1;
      }
    }
    std::vector<Block> regions;
    for (const int side : {0, 1}) {
      for (const ValueId array : sides[side].spent) builder_.spend(array);
      builder_.reopen(std::move(sides[side]));
      regions.push_back(closed_with(yielded[side]));
    }
    const Ids results = builder_.emit_all("if", {test}, {}, types, std::move(regions));
    Ids merged = values[0];
    for (std::size_t at = 0, next = 0; at < merged.size(); ++at) {
      if (values[0][at] != values[1][at]) merged[at] = results[next++];
    }
    return merged;
  }

  void translate_choice(const OpDesc& op) {
    if (const auto found = chosen_.find(&op); found != chosen_.end())
      return builder_.bind(output_of(op), found->second);
    const Names& options = slot_of(op, op.inputs, "X");
    require(options.size() == 2, "a select_input must choose between two variables, not {}", options.size());
    const ValueId test = builder_.cast(builder_.read(input_of(op, "Mask")), DType::kBool);
    GraphBuilder::Scope sides[2];
    builder_.bind(output_of(op), emit_if(test, sides, {{builder_.read(options[1])}, {builder_.read(options[0])}})[0]);
  }

  std::vector<BlockDesc> blocks_;
  std::vector<bool> is_reached_;
  GraphBuilder builder_;
  std::set<std::string> unknown_, statistics_;
  std::map<std::string, std::int64_t> reads_;
  /// The block that declares each variable.
  std::map<std::string, std::int64_t> homes_;
  std::set<std::int64_t> open_blocks_;
  /// The `select_input` ops that became results of an `if`.
  std::map<const OpDesc*, ValueId> chosen_;
};

}  // namespace
}  // namespace piragua::saved::legacy

namespace piragua::saved {

Graph read_legacy_program(std::string_view bytes) {
  return legacy::Translator(legacy::parse_program_desc(bytes)).run();
}

}  // namespace piragua::saved
