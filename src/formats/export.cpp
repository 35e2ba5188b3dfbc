// Each op becomes Paddle's op of that name if its arguments fit. Otherwise it is rewritten or decomposed, and its parts
// are tried in turn.
#include <algorithm>
#include <functional>
#include <set>
#include <unordered_map>
#include <utility>

#include "formats/export_parts.h"
#include "formats/export_writer.h"
#include "ir/rewrite.h"
#include "ops/builder.h"
#include "ops/collective.h"
#include "ops/vocabulary.h"
#include "passes/passes.h"
#include "runtime/call_stack.h"

namespace piragua::exporting {
namespace {

using saved::PaddleOp;
using Tag = saved::Attribute::Kind;

/// Paddle's names for parameters, and ours.
const std::map<std::string_view, std::string_view> kOurNames = {
    {"keep_dim", "keepdim"}, {"lambda", "threshold"}, {"input", "x"},  {"value", "values"}, {"uplo", "UPLO"},
    {"padding", "paddings"}, {"atol_tensor", "tol"},  {"row", "rows"}, {"col", "cols"}};

const PaddleOp* paddle_op_for(const std::string& name) {
  if (name == "set_value") return saved::find_paddle_op("set_value_with_tensor");
  if (name == "batch_norm") return saved::find_paddle_op("batch_norm_");
  return saved::find_paddle_op(name);
}

/// -1 if our op has no such parameter.
int position_in(const OpInfo& ours, const std::string& theirs) {
  const int position = ours.find(theirs);
  return position < 0 && kOurNames.contains(theirs) ? ours.find(kOurNames.at(theirs)) : position;
}

saved::Attribute text(const std::string& value) { return {Tag::kString, value}; }

/// A type that holds the values of both. -1 stands for a size that differs.
Type widened(Type type, const Type& other) {
  if (type.is_array()) return joined_arrays(type, other);
  for (int axis = 0; axis < type.rank(); ++axis) {
    if (type.rank() != other.rank() || type.shape[axis] != other.shape[axis]) type.shape[axis] = -1;
  }
  return type.without_contents();
}

/// Only a backward loop needs one, for the values of each forward step.
bool uses_stack(const Operation& op) {
  const auto is_stack = [](Value value) { return value.type().stack_depth > 0; };
  return std::ranges::any_of(op.operands(), is_stack) || std::ranges::any_of(op.results(), is_stack);
}

class Exporter {
 public:
  saved::Graph run(Needed needed, const saved::Interface& interface) {
    // An unknown size may turn out to be a 1 that broadcasts, and a saved model cannot be compiled again.
    symbols_.outcomes[kBroadcastSite] = 1;
    const std::vector<Operation*> operations = all_operations(needed.program.block());
    is_users_ =
        std::none_of(operations.begin(), operations.end(), [](const Operation* op) { return op->has(kGradient); });
    std::vector<bool> is_used;
    for (const Value argument : needed.program.block().arguments()) is_used.push_back(!argument.uses().empty());
    if (!is_users_) needed.program = with_backward_passes(needed.program);

    const Block& block = needed.program.block();
    const Values arguments = block.arguments();
    for (const bool persistable : {true, false}) {
      for (std::size_t i = 0; i < needed.inputs.size(); ++i) {
        const Needed::Input& input = needed.inputs[i];
        if (input.is_persistable == persistable && (is_used[i] || i < interface.inputs.size())) {
          declare(input, arguments[i]);
        }
      }
    }
    walk(block);
    if (!missing_.empty()) {
      std::string list;
      for (const std::string& name : missing_) list += (list.empty() ? "" : ", ") + name;
      fail(ErrorKind::kNotImplemented, "the program cannot be written in Paddle's ops, because of these: {}", list);
    }

    Ids outputs;
    for (std::size_t i = 0; i < interface.outputs.size(); ++i) {
      const ValueId value = id(block.yielded()[i]);
      const bool is_shared = inputs_.contains(value) || std::count(outputs.begin(), outputs.end(), value) > 0;
      outputs.push_back(is_shared ? graph_.copy(value) : value);
    }
    for (std::size_t i = 0; i < needed.inputs.size(); ++i) {
      if (needed.inputs[i].update < 0) continue;
      const ValueId contents = id(block.yielded()[needed.inputs[i].update]), target = id(arguments[i]);
      if (contents != target) graph_.add_one("assign_out_", {contents, target}, {}, graph_.definition(target).type);
    }
    for (std::int64_t i = 0; i < std::ssize(outputs); ++i) {
      const ValueId fetched =
          graph_.add_one("fetch", {outputs[i]}, {{"name", text(interface.outputs[i].name)}, {"col", {Tag::kInt32, i}}},
                         graph_.definition(outputs[i]).type);
      graph_.definition(fetched).persistable = true;
    }
    return graph_.finish();
  }

 private:
  struct Written {
    ValueId id = 0;
    /// -1 stands for each size that is not a constant.
    Type type;
  };

  Program with_backward_passes(const Program& program) {
    Types types = types_of(program.block().arguments());
    Symbols symbols;
    for (Type& type : types) {
      for (Size& size : type.shape) size = size.is_constant() ? size : symbols.add();
    }
    Program expanded = specialise(program, types, symbols);
    expand_gradients(expanded, symbols);
    prune_regions(expanded);
    erase_dead_operations(expanded.block());
    symbols_.reserve(symbols.count());
    return expanded;
  }

  ValueId id(Value value) const { return written_.at(value).id; }

  Ids ids(const Values& values) const {
    Ids found;
    for (const Value value : values) found.push_back(id(value));
    return found;
  }

  void define(Value value, ValueId id, Type type) {
    if (!type.is_array() && !is_users_) graph_.note_dims(id, value.shape());
    for (Size& size : type.shape) size = size.is_constant() ? size : -1;
    written_[value] = {id, std::move(type)};
  }

  void declare(const Needed::Input& input, Value argument) {
    const saved::Type type = saved_type(argument.type());
    const auto flag = [](bool value) { return saved::Attribute{Tag::kBool, value}; };
    const ValueId value = input.is_persistable
                              ? graph_.add("builtin.parameter", {},
                                           {{"parameter_name", text(input.name)},
                                            {"trainable", flag(!input.stop_gradient)},
                                            {"need_clip", flag(true)},
                                            {"is_distributed", flag(false)},
                                            {"is_parameter", flag(true)}},
                                           {type})[0]
                              : graph_.add_one("data", {},
                                               {{"name", text(input.name)},
                                                {"shape", {Tag::kIntArray, type.dims}},
                                                {"dtype", {Tag::kDType, std::string(name_of(type.dtype))}},
                                                {"place", {Tag::kPlace, Ints{0, 0}}}},
                                               type);
    graph_.definition(value).stop_gradient = input.stop_gradient;
    graph_.definition(value).persistable = input.is_persistable;
    inputs_.insert(value);
    define(argument, value, argument.type());
  }

  void walk(const Block& block) {
    for (const Operation* op : block.operations()) {
      if (op->has(kTerminator)) continue;
      if (op->has(kLoop)) {
        write_loop(*op);
      } else if (op->has(kBranch)) {
        write_branch(*op);
      } else if (is_users_) {
        write_users(*op);
      } else {
        write(*op);
      }
    }
  }

  /// The sizes that a user's program declares are hints: two that look equal may differ, and a loop may change one. So
  /// each op is typed again, with a symbol of its own for each size of its operands that is not certain.
  void write_users(const Operation& op) {
    const std::size_t mark = graph_.size_mark();
    is_users_ = false;
    users_op_ = &op;
    expand(op, [&] {
      Call call(op);
      for (Value& operand : call.operands) operand = with_own_symbols(written_.at(operand));
      for (const Parameter& parameter : op.info().parameters) {
        if (parameter.kind != Parameter::Kind::kSizes || call.operand_index(parameter.name) < 0) continue;
        Shape sizes;
        for (const Value tensor : call.tensors(parameter.name)) {
          for (const Size& size : contents_of(tensor)) sizes.push_back(size);
        }
        call.set_literal(parameter.name, std::move(sizes));
      }
      return Builder::current().emit(std::move(call));
    });
    users_op_ = nullptr;
    is_users_ = true;
    graph_.forget_sizes(mark);
  }

  Value with_own_symbols(const Written& operand) {
    Type type = operand.type;
    for (Size& size : type.shape) size = size.is(-1) && !type.is_array() ? symbols_.add() : size;
    for (std::int64_t i = 0; type.contents && i < std::ssize(*type.contents); ++i) {
      Size& element = (*type.contents)[i];
      if (element.is_constant()) continue;
      if (provably_non_negative(element)) {
        graph_.note_element(operand.id, i, element = symbols_.add());
      } else {
        const Size above = symbols_.add(), below = symbols_.add();
        graph_.note_parts(operand.id, i, above, below);
        element = above - below;
      }
    }
    const Value value = Builder::current().block().add_argument(type);
    define(value, operand.id, type);
    return value;
  }

  /// Writes what `replacement` emits in place of an op. False if it declines.
  bool expand(const Operation& op, const std::function<Values()>& replacement) {
    Block scratch(op.block());
    Values results;
    {
      Builder builder(scratch, symbols_, Builder::Inlining::kNone);
      builder.location = op.location;
      results = replacement();
      if (results.empty() && scratch.size() == 0) return false;
      Values used;
      for (const Value result : op.results()) {
        if (!result.uses().empty()) used.push_back(results.at(result.position()));
      }
      emit_all("yield", {used});
    }
    erase_dead_operations(scratch);
    walk(scratch);
    for (const Value result : op.results()) {
      if (result.uses().empty()) continue;
      const Value made = results[result.position()];
      define(result, id(made), &op == users_op_ ? made.type() : result.type());
    }
    return true;
  }

  void write(const Operation& op) {
    if (write_special(op)) return;
    if (!is_final(op) && !is_collective(op.info()) && expand(op, [&] { return rewritten(op); })) return;
    if (write_as_paddles(op)) return;
    const auto decompose = rules_of(op).decompose;
    if (!is_final(op) && decompose && expand(op, [&] { return decompose(Call(op)); })) return;
    const OpInfo* named = users_op_ ? &users_op_->info() : op.origin;
    missing_.insert(uses_stack(op) ? "the gradient of a loop" : named ? named->name : op.name());
    for (const Value result : op.results()) {
      define(result, graph_.add_one(op.name(), {}, {}, saved_type(result.type())), result.type());
    }
  }

  bool write_special(const Operation& op) {
    const Call call(op);
    if (op.has(kBindsSizes)) {
      const Shape& parts = call.sizes("symbols");
      for (std::int64_t i = 0; 2 * i < std::ssize(parts); ++i) {
        graph_.note_parts(id(call[0]), i, parts[2 * i], parts[2 * i + 1]);
      }
    } else if (op.name() == "prim.fail") {
      const ValueId never = graph_.number(false, DType::kBool, {1});
      graph_.add("pd_op.assert", {never, graph_.combine({never})}, {{"summarize", {Tag::kInt64, std::int64_t{1}}}}, {});
    } else if (op.has(kEffect | kRecalls) && !is_collective(op.info())) {
      // Paddle's own ops check their sizes.
    } else if (op.has(kIdentity)) {
      const bool cuts = op.name() == "prim.detach";
      const ValueId source = id(call[0]);
      const bool is_same = cuts && (graph_.definition(source).stop_gradient || call[0].type().is_array());
      define(op.result(), is_same ? source : graph_.copy(source), op.result().type());
      if (cuts && !is_same) graph_.definition(id(op.result())).stop_gradient = true;
    } else if (op.name() == "prim.sizes" && call.sizes("shape").size() <= 1) {
      const Shape& sizes = call.sizes("values");
      const ValueId made = op.result().rank() == 0 ? graph_.size(sizes[0]) : graph_.sizes(sizes);
      define(op.result(), graph_.cast(made, op.result().dtype()), op.result().type());
    } else if (op.name() == "assign_value" && is_final(op)) {
      write_literal(call, op.result());
    } else {
      return false;
    }
    return true;
  }

  void write_literal(const Call& call, Value result) {
    const DType dtype = result.dtype();
    const std::string& bytes = *std::get<Bytes>(call.attribute("values")).data;
    const Kind kind = dtype == DType::kBool ? Kind::kBool : is_float(dtype) ? Kind::kDouble : Kind::kLong;
    std::vector<saved::Attribute> values;
    for (std::size_t at = 0; at < bytes.size(); at += size_of(dtype)) {
      values.push_back(saved_attribute(Scalar::load(dtype, &bytes[at]), kind).value_or(saved::Attribute()));
    }
    SavedAttributes attributes = {{"values", {Tag::kArray, std::move(values)}}};
    for (const PaddleOp::Parameter& parameter : saved::find_paddle_op("assign_value")->parameters) {
      const Attribute given = call.def->find(parameter.name) < 0 ? Attribute() : call.attribute(parameter.name);
      if (parameter.kind != Kind::kScalars) {
        attributes[parameter.name] = saved_attribute(given, parameter.kind).value_or(saved::Attribute());
      }
    }
    define(result, graph_.add_one("assign_value", {}, std::move(attributes), saved_type(result.type())), result.type());
  }

  /// Nothing if the argument cannot be one of Paddle's operands.
  std::optional<ValueId> operand_for(const PaddleOp::Parameter& parameter, const Attribute& given, const Operation& op,
                                     bool is_wide) {
    if (const auto* range = std::get_if<OperandRange>(&given)) {
      const auto first = op.operands().begin() + range->first;
      const Ids tensors = ids(Values(first, first + range->count));
      if (parameter.kind == Kind::kTensors) {
        return tensors.empty() ? std::nullopt : std::optional(graph_.combine(tensors));
      }
      // Paddle sends no gradient to an attribute.
      const bool fits =
          tensors.size() == 1 && (parameter.kind == Kind::kTensor || graph_.definition(tensors[0]).stop_gradient);
      return fits ? std::optional(tensors[0]) : std::nullopt;
    }
    if (const auto* sizes = std::get_if<Shape>(&given)) {
      if (parameter.is_optional) return sizes->empty() ? 0 : graph_.cast(graph_.sizes(*sizes), DType::kInt32);
      if (parameter.kind == Kind::kSizes) return graph_.sizes(*sizes);
      return sizes->size() == 1 ? std::optional(graph_.size((*sizes)[0])) : std::nullopt;
    }
    if (const auto* number = std::get_if<Scalar>(&given); number && number->imag() == 0) {
      const DType real = is_wide || parameter.kind == Kind::kDouble ? DType::kFloat64 : DType::kFloat32;
      const bool is_long =
          parameter.kind == Kind::kLong || (number->dtype() == DType::kInt64 && op.result().dtype() == DType::kInt64);
      return graph_.number(*number, parameter.kind == Kind::kInt ? DType::kInt32 : is_long ? DType::kInt64 : real, {1});
    }
    return given.index() == 0 && parameter.is_optional ? std::optional<ValueId>(0) : std::nullopt;
  }

  bool write_as_paddles(const Operation& op) {
    const PaddleOp* theirs = paddle_op_for(op.name());
    if (!theirs) return false;
    const std::vector<Parameter>& ours = op.info().parameters;
    const bool is_wide = size_of(real_dtype(op.result().dtype())) == 8;
    Attributes unread = op.attributes();
    Ids operands;
    SavedAttributes attributes;
    for (const PaddleOp::Parameter& parameter : theirs->parameters) {
      const int position = position_in(op.info(), parameter.name);
      Attribute given = position < 0 ? Attribute() : std::exchange(unread[position], ours[position].default_value);
      if (parameter.name == "is_sorted") given = Scalar(true);
      if (parameter.kind == Kind::kDType && given.index() == 0) given = op.result().dtype();
      if (parameter.is_operand) {
        const std::optional<ValueId> operand = operand_for(parameter, given, op, is_wide);
        if (!operand) return false;
        operands.push_back(*operand);
      } else {
        std::optional<saved::Attribute> attribute = saved_attribute(given, parameter.kind, is_wide);
        if (!attribute) return false;
        attributes[parameter.name] = std::move(*attribute);
      }
    }
    for (std::size_t i = 0; i < ours.size(); ++i) {
      if (!(unread[i] == ours[i].default_value) && ours[i].name != "state") return false;
    }
    return write_results(op, *theirs, std::move(operands), std::move(attributes));
  }

  /// Our results are Paddle's first ones, with a vector's members in its place. What an op updates stays the same
  /// value.
  bool write_results(const Operation& op, const PaddleOp& theirs, Ids operands, SavedAttributes attributes) {
    const std::vector<int> updated = op.updated_operands();
    const Values results = op.results();
    const std::size_t plain_count = results.size() - updated.size();
    std::vector<saved::Type> types;
    std::size_t next = 0;
    for (const PaddleOp::Result& result : theirs.results) {
      if (result.is_vector) {
        types.push_back({saved::Type::Kind::kVector});
        for (; next < plain_count; ++next) types.back().members.push_back(saved_type(results[next].type()));
      } else if (next < results.size() && (next == 0 || !results[next].uses().empty()) && updated.size() * next == 0) {
        types.push_back(saved_type(results[next++].type()));
      } else {
        const bool is_ours = next < plain_count;
        const DType dtype = is_ours ? results[next++].dtype() : compute_dtype(results[0].dtype());
        types.push_back({saved::Type::Kind::kTensor, result.dtype.value_or(dtype), {-1}});
      }
    }
    for (; next < plain_count; ++next) {
      if (!results[next].uses().empty()) return false;
    }

    Ids flat;
    for (const ValueId made : graph_.add("pd_op." + theirs.name, std::move(operands), std::move(attributes), types)) {
      const saved::Type& type = graph_.definition(made).type;
      const Ids members =
          type.kind == saved::Type::Kind::kVector ? graph_.add("builtin.split", {made}, {}, type.members) : Ids{made};
      flat.insert(flat.end(), members.begin(), members.end());
    }
    for (std::size_t i = 0; i < results.size(); ++i) {
      if (i >= plain_count) {
        define(results[i], id(op.operand(updated[i - plain_count])), results[i].type());
      } else if (!results[i].uses().empty()) {
        define(results[i], flat[i], results[i].type());
      }
    }
    for (std::size_t i = 1; i < flat.size(); ++i) {
      if (i >= plain_count || results[i].uses().empty()) {
        graph_.definition(flat[i]).stop_gradient |= !theirs.results[0].is_vector;
      }
    }
    if (op.result().type().is_array()) {
      graph_.definition(id(op.result())).stop_gradient &= graph_.definition(flat[0]).stop_gradient;
    }
    return true;
  }

  /// Paddle shares the storage of what a region yields, so each value must be the region's own.
  void write_yield(Ids values) {
    std::set<ValueId> seen;
    for (ValueId& value : values) {
      const bool is_array = graph_.definition(value).type.kind == saved::Type::Kind::kTensorArray;
      if (!is_array && (!seen.insert(value).second || !graph_.is_made_in_open_block(value))) value = graph_.copy(value);
    }
    graph_.add("cf.yield", std::move(values), {}, {});
  }

  /// Running moments are updated in place, and need not be carried. Nor need arrays in an outermost loop, the only
  /// place where Paddle notices such a write. The body is written again until it is known what is carried, and which
  /// sizes change.
  void write_loop(const Operation& op) {
    const Block& body = op.body();
    const Values variables = body.arguments();
    Types types;
    std::vector<bool> is_carried;
    for (const Value variable : variables) {
      const Written& initial = written_.at(op.operand(variable.position() + 1));
      types.push_back(initial.type.without_contents());
      is_carried.push_back(initial.type.is_array() ? graph_.is_in_region()
                                                   : !graph_.definition(initial.id).persistable);
    }
    saved::Block block;
    for (bool is_settled = false; !is_settled;) {
      const std::size_t mark = graph_.size_mark();
      graph_.open();
      for (std::size_t i = 0; i < variables.size(); ++i) {
        define(variables[i], is_carried[i] ? graph_.add_argument(types[i]) : id(op.operands()[i + 1]), types[i]);
      }
      walk(body);
      is_settled = true;
      Ids yielded = {id(body.yielded()[0])};
      for (std::size_t i = 0; i < variables.size(); ++i) {
        const Written& next = written_.at(body.yielded()[i + 1]);
        const Type type = widened(types[i], next.type);
        const bool carries = is_carried[i] || next.id != id(variables[i]);
        is_settled &= type == types[i] && carries == is_carried[i];
        types[i] = type;
        is_carried[i] = carries;
        if (carries) yielded.push_back(next.id);
      }
      write_yield(std::move(yielded));
      block = graph_.close();
      graph_.forget_sizes(mark);
    }
    Ids operands = {graph_.copy(id(op.operand(0)))}, outer;
    for (std::size_t i = 0; i < variables.size(); ++i) {
      const ValueId initial = id(op.operands()[i + 1]);
      outer.push_back(is_carried[i] ? 0 : initial);
      if (is_carried[i]) operands.push_back(types[i].is_array() ? initial : graph_.copy(initial));
    }
    write_with_regions(op, std::move(operands), types, outer, {std::move(block)});
  }

  void write_branch(const Operation& op) {
    std::vector<saved::Block> sides;
    for (const Region& region : op.regions()) {
      const std::size_t mark = graph_.size_mark();
      graph_.open();
      walk(*region);
      sides.push_back(graph_.close());
      graph_.forget_sizes(mark);
    }
    Types types;
    Ids outer;
    for (const Value result : op.results()) {
      const Written &first = written_.at(op.regions()[0]->yielded()[result.position()]),
                    &second = written_.at(op.regions()[1]->yielded()[result.position()]);
      types.push_back(widened(first.type, second.type));
      // Paddle overlooks a write to an array that no result tells of.
      outer.push_back(first.id == second.id && !first.type.is_array() ? first.id : 0);
    }
    for (std::size_t side = 0; side < sides.size(); ++side) {
      Ids yielded;
      for (std::size_t i = 0; i < outer.size(); ++i) {
        if (outer[i] == 0) yielded.push_back(id(op.regions()[side]->yielded()[i]));
      }
      graph_.open(std::move(sides[side]));
      write_yield(std::move(yielded));
      sides[side] = graph_.close();
    }
    write_with_regions(op, {id(op.operand(0))}, types, outer, std::move(sides));
  }

  /// `outer` holds, for each of our results, the value that it is anyway, or 0.
  void write_with_regions(const Operation& op, Ids operands, const Types& types, const Ids& outer,
                          std::vector<saved::Block> regions) {
    std::vector<saved::Type> given;
    for (std::size_t i = 0; i < types.size(); ++i) {
      if (outer[i] == 0) given.push_back(saved_type(types[i]));
    }
    const Ids results = graph_.add("pd_op." + op.name(), std::move(operands), {}, given, std::move(regions));
    for (std::size_t i = 0, next = 0; i < types.size(); ++i) {
      define(op.result(static_cast<int>(i)), outer[i] != 0 ? outer[i] : results[next++], types[i]);
    }
  }

  GraphWriter graph_;
  Symbols symbols_{true};
  std::unordered_map<Value, Written, ValueHash> written_;
  std::set<ValueId> inputs_;
  std::set<std::string> missing_;
  /// Whether the ops in hand are the user's own, and if not, which of those they are part of.
  bool is_users_ = true;
  const Operation* users_op_ = nullptr;
};

}  // namespace
}  // namespace piragua::exporting

namespace piragua::saved {

Graph export_graph(const Program& program, const Interface& interface) {
  return result_with_deep_stack(
      [&] { return exporting::Exporter().run(exporting::needed_part(program, interface), interface); });
}

}  // namespace piragua::saved
