// Walks a saved graph: its inputs and outputs, vectors, regions and in-place ops.
#include <algorithm>
#include <array>
#include <deque>
#include <map>
#include <memory>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "formats/import_site.h"
#include "formats/translation.h"

namespace piragua::saved {
namespace {

constexpr auto kWalked = std::to_array<std::string_view>(
    {"builtin.combine", "builtin.parameter", "builtin.set_parameter", "builtin.shadow_output", "builtin.slice",
     "builtin.split", "cf.yield", "pd_op.data", "pd_op.feed", "pd_op.fetch", "pd_op.if", "pd_op.while"});

/// How a saved op is computed: by a rule, or else by our op with the same signature.
struct Translation {
  Rule rule = nullptr;
  const OpDef* def = nullptr;
  /// The operand that the first result overwrites, where we compute that result apart.
  std::optional<std::size_t> overwritten;
};

const OpDef* find_public_op(std::string_view name) {
  const OpDef* def = name.starts_with("prim.") ? nullptr : find_op(name);
  // Our `accuracy` takes scores, and Paddle's the best indices.
  return def && (!def->has(kStructural) || def->has(kOnArrays)) && name != "accuracy" ? def : nullptr;
}

Translation find_translation(std::string_view name) {
  if (!name.starts_with("pd_op.") && !name.starts_with("cf.")) return {};
  name.remove_prefix(name.find('.') + 1);
  if (!name.ends_with('_')) return {find_rule(name), find_public_op(name)};
  const std::string_view pure = name.substr(0, name.size() - 1);
  Translation found{find_rule(name) ? find_rule(name) : find_rule(pure), find_public_op(pure), 0};
  if (!found.rule && !found.def) return {nullptr, find_public_op(name)};
  if (pure == "assign_out" || pure == "where") found.overwritten = 1;
  // These update their state alone, if anything.
  if (pure.ends_with("batch_norm") || pure == "rnn" || pure == "share_data") found.overwritten.reset();
  return found;
}

void find_unknown_ops(const Block& block, std::map<std::string, int>& unknown) {
  for (const Operation& op : block.operations) {
    const Translation translation = find_translation(op.name);
    if (!translation.rule && !translation.def && std::find(kWalked.begin(), kWalked.end(), op.name) == kWalked.end()) {
      ++unknown[op.name];
    }
    for (const Block& region : op.regions) find_unknown_ops(region, unknown);
  }
}

void require_known_ops(const Block& block) {
  std::map<std::string, int> unknown;
  find_unknown_ops(block, unknown);
  std::string names;
  for (const auto& [name, count] : unknown) names += (names.empty() ? "" : ", ") + name;
  if (!names.empty()) fail(ErrorKind::kNotImplemented, "the model has ops that Piragua lacks: {}", names);
}

Shape declared_shape(const Ints& dims) {
  Shape shape;
  for (const std::int64_t size : dims) shape.push_back(size < 0 ? Builder::current().symbols().add() : Size(size));
  return shape;
}

/// Declared types are hints for the type rules of later ops, which Paddle has checked against its own hints. So where
/// those know more, such as the rank of an array's element or of a placeholder, they are taken.
void take_hint(Value value, const Type& saved) {
  piragua::Type& type = value.data()->type;
  if (saved.kind != Type::Kind::kTensor || type.is_container()) return;
  if (type.shape.size() == saved.dims.size()) {
    for (std::size_t axis = 0; axis < saved.dims.size(); ++axis) {
      if (!type.shape[axis].is_constant() && saved.dims[axis] > 0) type.shape[axis] = saved.dims[axis];
    }
  } else if (!type.numel().is(1) || std::count(saved.dims.begin(), saved.dims.end(), 1) != std::ssize(saved.dims)) {
    type = {type.dtype, declared_shape(saved.dims)};
  }
}

class Importer {
 public:
  explicit Importer(const Graph& graph) : graph_(graph) {}

  Interface run() {
    import_block(graph_.block);
    Interface interface { in_order(std::move(inputs_)), in_order(std::move(fetches_.empty() ? shadows_ : fetches_)) };
    std::unordered_set<Value, ValueHash> outputs;
    for (const auto& [name, value] : interface.outputs) {
      outputs.insert(value);
      if (value.marks().name.empty()) value.marks().name = name;
    }
    for (piragua::Operation* op : constants_) {
      if (op->is_unused() && !outputs.contains(op->result())) op->block()->erase(*op);
    }
    return interface;
  }

 private:
  /// By column. Equal ones keep their order.
  using Ports = std::multimap<std::int64_t, Interface::Port>;

  static std::vector<Interface::Port> in_order(Ports ports) {
    std::vector<Interface::Port> ordered;
    for (auto& [column, port] : ports) ordered.push_back(std::move(port));
    return ordered;
  }

  Binding& binding_of(ValueId id) const {
    const auto found = bindings_.find(id);
    require(found != bindings_.end(), "the value {} is not defined", id);
    return *found->second;
  }

  Binding& new_binding(const Operation& op, std::size_t position, Value value) {
    return storage_.emplace_back(Binding{.value = value, .source = &op, .position = position});
  }

  bool was_saved_with_gradient(const Definition& saved) const { return graph_.is_trainable && !saved.stop_gradient; }

  /// Gradients are cut where Paddle stopped them although an operand had one.
  void mark(const Operation& op, const Definition& saved, Binding& binding) const {
    binding.was_saved_with_gradient = was_saved_with_gradient(saved);
    if (!graph_.is_trainable || !binding.value || !is_inexact(binding.value.dtype())) return;
    const bool had_gradient = std::any_of(op.operands.begin(), op.operands.end(), [&](ValueId id) {
      return id != 0 && &binding_of(id) != &binding && binding_of(id).was_saved_with_gradient;
    });
    ValueMarks& marks = binding.value.marks();
    marks.cuts_gradient = saved.stop_gradient && had_gradient && op.regions.empty();
    marks.stop_gradient = marks.cuts_gradient || (marks.stop_gradient && saved.stop_gradient);
  }

  /// Paddle often declares a wrong rank for what it takes from an array.
  bool knows_elements(const Operation& op) const {
    const Value first = op.operands.empty() || op.operands[0] == 0 ? Value() : binding_of(op.operands[0]).value;
    return first && first.type().array == ArrayKind::kOneRank;
  }

  /// Hands out `values` to the saved results from `first` on.
  void define_results(const Operation& op, const Values& values, std::size_t first = 0) {
    std::size_t next = first;
    const auto define = [&](std::size_t position, const Type& type) -> Binding& {
      Binding& binding = new_binding(op, position, next < values.size() ? values[next] : Value());
      ++next;
      if (binding.value && !knows_elements(op)) take_hint(binding.value, type);
      mark(op, op.results[position], binding);
      return binding;
    };
    for (std::size_t i = first; i < op.results.size(); ++i) {
      const Definition& result = op.results[i];
      if (result.type.kind != Type::Kind::kVector) {
        bindings_[result.id] = &define(i, result.type);
        continue;
      }
      std::vector<Binding*> members;
      for (const Type& type : result.type.members) members.push_back(&define(i, type));
      define_vector(op, i, std::move(members));
    }
  }

  void define_vector(const Operation& op, std::size_t position, std::vector<Binding*> members) {
    Binding& vector = new_binding(op, position, {});
    vector.was_saved_with_gradient = std::any_of(members.begin(), members.end(),
                                                 [](const Binding* member) { return member->was_saved_with_gradient; });
    vector.members = std::move(members);
    bindings_[op.results[position].id] = &vector;
  }

  static const Definition& only_result(const Operation& op) {
    require(op.results.size() == 1, "it must have one result, not {}", op.results.size());
    return op.results[0];
  }

  static const std::vector<Binding*>& members_of(const Binding* operand) {
    if (!operand || !operand->members) fail(ErrorKind::kValue, "its operand must be a vector");
    return *operand->members;
  }

  void import_input(Site& site) {
    const Definition& result = only_result(site.op);
    const bool is_parameter = site.op.name == "builtin.parameter";
    const std::string name = site.text(is_parameter ? "parameter_name" : "name");
    require(result.type.kind == Type::Kind::kTensor, "the input '{}' must be a tensor", name);
    require(!Builder::current().block().enclosing(), "the input '{}' must not stand in a loop or a branch", name);
    const bool persists = is_parameter || (site.op.name == "pd_op.data" && result.persistable);
    Binding*& binding = named_inputs_[name];
    if (!binding) {
      const Value value = append(is_parameter ? "parameter" : "data", {name, result.type.dims, result.type.dtype});
      const bool is_learned = is_parameter && site.number("trainable", true).truth();
      const bool has_gradient = graph_.is_trainable ? !result.stop_gradient : is_learned;
      value.marks() = {
          .name = name, .stop_gradient = !has_gradient || !is_inexact(value.dtype()), .persistable = persists};
      binding = &new_binding(site.op, 0, value);
      binding->was_saved_with_gradient = was_saved_with_gradient(result);
      if (!persists) inputs_.emplace(site.number("col", 0).integer(), Interface::Port{name, value});
    }
    bindings_[result.id] = binding;
  }

  void import_output(Site& site) {
    const bool is_fetch = site.op.name == "pd_op.fetch";
    const std::string name = site.text(is_fetch ? "name" : "output_name");
    require(!Builder::current().block().enclosing(), "the output '{}' must not stand in a loop or a branch", name);
    (is_fetch ? fetches_ : shadows_)
        .emplace(site.number("col", 0).integer(), Interface::Port{name, site.next_tensor()});
    for (const Definition& result : site.op.results) bindings_[result.id] = &binding_of(site.op.operands[0]);
  }

  /// What a region overwrites is no constant, not even before that happens: it may be on a later trip.
  void forget_overwritten(const Block& block) {
    for (const Operation& op : block.operations) {
      for (const Block& region : op.regions) forget_overwritten(region);
      const std::optional<std::size_t> position = find_translation(op.name).overwritten;
      const auto found = op.name.ends_with('_') && position.value_or(0) < op.operands.size()
                             ? bindings_.find(op.operands[position.value_or(0)])
                             : bindings_.end();
      if (found == bindings_.end() || !found->second->value) continue;
      found->second->known.reset();
      found->second->value.data()->type.contents.reset();
    }
  }

  /// Gives what the block yields.
  Values import_block(const Block& block) {
    for (const Operation& op : block.operations) {
      std::vector<Binding*> operands;
      for (const ValueId id : op.operands) operands.push_back(id == 0 ? nullptr : &binding_of(id));
      Site site(op, std::move(operands));
      try {
        if (op.name != "cf.yield") {
          import_operation(site);
          continue;
        }
        Values yielded;
        for (std::size_t i = 0; i < op.operands.size(); ++i) yielded.push_back(site.next_tensor());
        return yielded;
      } catch (Error& error) {
        const std::string result = op.results.empty() ? "" : fmt::format(" that gives %{}", op.results[0].id);
        error.add_note(fmt::format("in the saved {}{}", op.name, result));
        throw;
      }
    }
    return {};
  }

  /// An array is not carried: the body works on the caller's, as it does in Paddle.
  void import_loop(Site& site) {
    const Operation& op = site.op;
    const std::size_t count = op.results.size();
    require(op.regions.size() == 1 && op.operands.size() == count + 1 && op.regions[0].arguments.size() == count,
            "it must have one body, and as many variables as arguments and results");
    forget_overwritten(op.regions[0]);
    const Value condition = site.next_tensor();
    Region body = std::make_unique<piragua::Block>(&Builder::current().block());
    Values initial, carried;
    for (std::size_t i = 0; i < count; ++i) {
      const Definition& saved = op.regions[0].arguments[i];
      const Value value = initial.emplace_back(site.next_tensor());
      if (value.type().is_array()) {
        bindings_[saved.id] = &binding_of(op.operands[i + 1]);
        continue;
      }
      carried.push_back(value);
      const Shape shape = saved.type.kind == Type::Kind::kTensor ? declared_shape(saved.type.dims) : value.shape();
      const Value argument = body->add_argument({value.dtype(), shape});
      argument.marks().stop_gradient = !is_inexact(value.dtype());
      bindings_[saved.id] = &new_binding(op, i, argument);
    }
    {
      const Builder inside(*body);
      const Values yielded = import_block(op.regions[0]);
      require(yielded.size() == count + 1, "the body must yield a condition and {} values", count);
      Values next{yielded[0]};
      std::vector<std::pair<Value, Value>> replaced;
      for (std::size_t i = 0; i < count; ++i) {
        if (!initial[i].type().is_array()) {
          next.push_back(yielded[i + 1]);
        } else if (yielded[i + 1] != initial[i]) {
          replaced.emplace_back(append("assign", {yielded[i + 1]}), initial[i]);
        }
      }
      for (const auto& [source, array] : replaced) append("assign_out_", {source, array});
      append("yield", {next});
    }
    Values results = append(make_call("while", {condition, carried}), std::move(body));
    for (std::size_t i = 0; i < count; ++i) {
      if (initial[i].type().is_array()) results.insert(results.begin() + static_cast<std::ptrdiff_t>(i), Value());
    }
    define_results(op, results);
    for (std::size_t i = 0; i < count; ++i) {
      if (!results[i]) bindings_[op.results[i].id] = &binding_of(op.operands[i + 1]);
    }
  }

  void import_branch(Site& site) {
    const Operation& op = site.op;
    require(op.regions.size() == 2, "it must have two regions, not {}", op.regions.size());
    const Value condition = site.next_tensor();
    std::array<Region, 2> sides;
    for (const Block& region : op.regions) forget_overwritten(region);
    for (std::size_t side = 0; side < 2; ++side) {
      sides[side] = std::make_unique<piragua::Block>(&Builder::current().block());
      const Builder inside(*sides[side]);
      Values yielded = import_block(op.regions[side]);
      require(yielded.size() == op.results.size(), "each side must yield {} values", op.results.size());
      append("yield", {yielded});
    }
    define_results(op, append(make_call("if", {condition}), std::move(sides[0]), std::move(sides[1])));
  }

  /// Within its own block a variable just takes the new value. Other blocks, and later runs, need a real update.
  static void overwrite(Binding& target, Value contents, const Site& site) {
    const Value old = target.tensor();
    if (old.block() == contents.block() && !old.marks().persistable) {
      target.value = contents;
      target.known = site.known;
    } else {
      append("assign_out_", {contents, old});
      target.known.reset();
    }
  }

  void import_computation(Site& site) {
    const Operation& op = site.op;
    const Translation translation = find_translation(op.name);
    const Values values = translation.rule ? translation.rule(site) : append(site.bind_all(translation.def->name));
    site.require_all_read();
    if (site.known) constants_.push_back(values[0].definer());
    const bool is_in_place = translation.overwritten || (values.empty() && op.name.ends_with('_'));
    const std::size_t position = translation.overwritten.value_or(0);
    if (!is_in_place) {
      define_results(op, values);
      if (site.known) binding_of(only_result(op).id).known = site.known;
      return;
    }
    require(position < op.operands.size() && !op.results.empty(), "it needs an operand to overwrite, and a result");
    Binding& target = binding_of(op.operands[position]);
    if (!values.empty()) {
      take_hint(values[0], op.results[0].type);
      overwrite(target, values[0], site);
    }
    target.was_saved_with_gradient |= was_saved_with_gradient(op.results[0]);
    bindings_[op.results[0].id] = &target;
    define_results(op, values, 1);
  }

  void import_operation(Site& site) {
    const Operation& op = site.op;
    if (op.name == "builtin.parameter" || op.name == "pd_op.data" || op.name == "pd_op.feed") return import_input(site);
    if (op.name == "pd_op.fetch" || op.name == "builtin.shadow_output") return import_output(site);
    if (op.name == "pd_op.while") return import_loop(site);
    if (op.name == "pd_op.if") return import_branch(site);
    if (op.name == "builtin.set_parameter") {
      require(!Builder::current().block().enclosing(), "it must not stand in a loop or a branch");
      append("set_parameter", {site.next_tensor(), site.text("parameter_name")});
    } else if (op.name == "builtin.combine") {
      only_result(op);
      std::vector<Binding*> members;
      for (const ValueId id : op.operands) members.push_back(&binding_of(id));
      require(std::none_of(members.begin(), members.end(), [](const Binding* member) { return member->members; }),
              "a vector must not hold another");
      define_vector(op, 0, std::move(members));
    } else if (op.name == "builtin.split") {
      const std::vector<Binding*>& members = members_of(site.next());
      require(members.size() == op.results.size(), "it has {} results for {} tensors", op.results.size(),
              members.size());
      for (std::size_t i = 0; i < members.size(); ++i) bindings_[op.results[i].id] = members[i];
    } else if (op.name == "builtin.slice") {
      const std::vector<Binding*>& members = members_of(site.next());
      const std::int64_t index = site.number("index").integer();
      require(index >= 0 && index < std::ssize(members), "a vector of {} has no member {}", members.size(), index);
      bindings_[only_result(op).id] = members[index];
    } else {
      import_computation(site);
    }
  }

  const Graph& graph_;
  std::deque<Binding> storage_;
  std::unordered_map<ValueId, Binding*> bindings_;
  std::unordered_map<std::string, Binding*> named_inputs_;
  Ports inputs_, fetches_, shadows_;
  /// Most of them end up as literals of the ops that used them.
  std::vector<piragua::Operation*> constants_;
};

}  // namespace

Interface import_graph(const Graph& graph, Program& program, Symbols& symbols) {
  require_known_ops(graph.block);
  const Builder builder(program.block(), symbols, Builder::Inlining::kNone);
  return Importer(graph).run();
}

}  // namespace piragua::saved
