#include "api/static_program.h"

#include <algorithm>
#include <atomic>
#include <charconv>
#include <unordered_set>

#include "api/tensor.h"
#include "autodiff/reverse.h"
#include "ir/clone.h"
#include "ir/text.h"
#include "ops/vocabulary.h"
#include "passes/functionalise.h"
#include "runtime/call_stack.h"

namespace piragua {
namespace {

/// Passes recurse into regions, and some take time that is cubic in their depth.
constexpr std::size_t kDeepestRegion = 256;
/// What tracing a region needs for its ops, short of the regions within it.
constexpr std::int64_t kStackForRegion = 32 << 10;

std::atomic<std::uint64_t> last_number{0};

std::uint64_t fresh_number() { return ++last_number; }

/// A value without a name goes by "_value_" and its id. A saved program keeps such names, so no later value may get
/// them.
void reserve_made_up_name(std::string_view name) {
  constexpr std::string_view kPrefix = "_value_";
  std::uint32_t id = 0;
  if (name.starts_with(kPrefix)) std::from_chars(name.data() + kPrefix.size(), name.data() + name.size(), id);
  if (const std::uint64_t last = last_number; id > last) last_number += id - last;
}

/// Of the primitives, a user's program may hold only the one that stops a run.
const OpInfo* find_users_op(std::string_view name) {
  return name.starts_with("prim.") && name != "prim.fail" ? nullptr : find_op(name);
}

bool is_callable(const OpInfo& op) { return !op.has(kStructural) || op.has(kScopeWrite | kOnArrays); }

bool needs_gradient(Value value) { return !value.marks().stop_gradient && is_inexact(value.dtype()); }

/// Which results of a composite or primitive pass a gradient to an operand that needs one.
std::vector<bool> differentiable_results(const Operation& op) {
  Values sources = op.operands();
  std::erase_if(sources, [](Value value) { return !needs_gradient(value); });
  std::vector<bool> found(op.result_count());
  if (sources.empty() || !is_callable(op.info()) || op.has(kScopeWrite)) return found;
  Block scratch(op.block());
  Builder builder(scratch, Builder::current().symbols(), Builder::Inlining::kAll);
  const Values results = builder.emit(Call(op));
  const std::vector<std::uint64_t> reached = gradient_sources(scratch, sources, results);
  for (std::size_t i = 0; i < found.size(); ++i) found[i] = reached[i] != 0;
  return found;
}

/// The values that a gradient may reach from the targets. An update joins its op's inputs to what it updates.
std::unordered_set<Value, ValueHash> gradient_reach(const Block& innermost, const Values& targets,
                                                    const Values& blocked) {
  std::unordered_map<Value, std::vector<const Operation*>, ValueHash> updaters;
  for (const Block* block = &innermost; block; block = block->enclosing()) {
    for (const Operation* op : block->operations()) {
      if (op->role == Role::kOptimize) continue;
      for (const Value value : updated_values(*op)) updaters[value].push_back(op);
    }
  }
  const std::unordered_set<Value, ValueHash> stops(blocked.begin(), blocked.end());
  std::unordered_set<Value, ValueHash> reached;
  std::unordered_set<const Operation*> followed;
  for (Values pending = targets; !pending.empty();) {
    const Value value = pending.back();
    pending.pop_back();
    if (!needs_gradient(value) || stops.contains(value) || !reached.insert(value).second) continue;
    std::vector<const Operation*>& writers = updaters[value];
    if (value.definer()) writers.push_back(value.definer());
    for (const Operation* op : writers) {
      if (!followed.insert(op).second) continue;
      for (const Value input : inputs_of(*op)) pending.push_back(input);
    }
  }
  return reached;
}

}  // namespace

StaticProgram::StaticProgram() { touch(); }

StaticProgram::~StaticProgram() {
  // An inner body ends first, and uses the values of those around it.
  for (Region& region : traced_) region.reset();
}

void StaticProgram::touch() { revision_ = fresh_number(); }

void StaticProgram::identify(Value value) {
  if (value.marks().id == 0) value.marks().id = fresh_number();
  if (value.block() == &program_.block()) by_id_[value.marks().id] = value;
}

void StaticProgram::identify_all() {
  for (const Operation* op : all_operations(program_.block())) {
    for (const Value result : op->results()) {
      identify(result);
      for (const Size& size : result.shape()) {
        size.for_each_variable([&](const Atom& atom) { symbols_.reserve(atom.id + 1); });
      }
    }
  }
}

std::shared_ptr<StaticProgram> StaticProgram::parse(std::string_view text) {
  auto parsed = std::make_shared<StaticProgram>();
  parsed->program_ = parse_program(text, find_users_op);
  const Block& block = parsed->program_.block();
  require(block.arguments().empty() && !(block.back() && block.back()->has(kTerminator)),
          "a user's program has no arguments and no yield");
  for (const Operation* op : all_operations(block)) {
    for (const Value result : op->results()) reserve_made_up_name(result.marks().name);
    if (op->name() == "prim.fail") {
      const std::int64_t kind = Call(*op).integer("kind");
      require(kind >= 0 && kind <= static_cast<int>(ErrorKind::kSystem), "there is no kind of error {}", kind);
    }
    for (const Attribute& attribute : op->attributes()) {
      const auto* sizes = std::get_if<Shape>(&attribute);
      require(!sizes || std::all_of(sizes->begin(), sizes->end(), [](const Size& size) { return size.is_constant(); }),
              "{}: the sizes that a user's program passes must be numbers or tensors", op->name());
    }
  }
  parsed->identify_all();
  return parsed;
}

std::shared_ptr<StaticProgram> StaticProgram::clone(bool for_test) const {
  auto copy = std::make_shared<StaticProgram>();
  ValueMap map;
  with_deep_stack([&] {
    for (const Operation* op : program_.block().operations()) {
      const bool has_inputs = std::ranges::all_of(inputs_of(*op), [&](Value input) { return map.contains(input); });
      if (!for_test || (op->role == Role::kForward && has_inputs)) clone_operation(*op, copy->program_.block(), map);
    }
  });
  for (Operation* op : all_operations(copy->program_.block())) {
    if (for_test && op->has(kHasTestMode)) op->set_attribute("is_test", Scalar(true));
  }
  copy->identify_all();
  return copy;
}

Value StaticProgram::find(const std::string& name) const {
  for (const Operation* op : program_.block().operations()) {
    for (const Value result : op->results()) {
      if (!name.empty() && result.marks().name == name) return result;
    }
  }
  return {};
}

Value StaticProgram::find_twin(Value value) const {
  const auto found = by_id_.find(value.marks().id);
  if (found != by_id_.end()) return found->second;
  return value.marks().persistable ? find(value.marks().name) : Value();
}

Value StaticProgram::adopt(Value value) {
  if (open_block().is_within(value.block())) return value;
  require(!value.block()->is_within(&program_.block()),
          "a value that was made inside a loop's body or a branch is used outside it; return it from there");
  if (const Value twin = find_twin(value)) return twin;
  const Operation* input = value.definer();
  require(input && input->has(kInput) && value.marks().persistable, "a value of another program is used in this one");
  const Value declared = emit_input(Call(*input), input->location)[0];
  declared.marks() = value.marks();
  identify(declared);
  return declared;
}

/// Paddle's order: a parameter goes to the very top, and a feed after the feeds that are there.
Values StaticProgram::emit_input(Call call, Location location) {
  const bool is_parameter = call.def->name == "parameter";
  const std::string name = call.text("name");
  Operation* before = program_.block().front();
  if (!is_parameter) {
    const std::vector<Operation*> operations = program_.block().operations();
    const auto found = std::find_if(operations.begin(), operations.end(),
                                    [&](const Operation* op) { return &op->info() != call.def; });
    before = found == operations.end() ? nullptr : *found;
  }
  Builder builder(program_.block(), symbols_, Builder::Inlining::kNone, before);
  builder.location = location;
  builder.role = is_parameter ? Role::kForward : role;
  const Value value = builder.emit(std::move(call))[0];
  value.marks() = {.name = name, .stop_gradient = !is_parameter, .persistable = is_parameter};
  identify(value);
  touch();
  return {value};
}

void StaticProgram::mark_results(const Operation& op, const std::vector<bool>& needs_gradient) {
  for (int i = 0; i < op.result_count(); ++i) {
    ValueMarks& marks = op.result(i).marks();
    marks.cuts_gradient = !is_grad_enabled();
    marks.stop_gradient = marks.cuts_gradient || !needs_gradient[i];
    identify(op.result(i));
  }
  touch();
}

Values StaticProgram::emit(Call call, Location location) {
  if (call.def->has(kInput)) return emit_input(std::move(call), location);
  require(is_callable(*call.def), "{} cannot be called directly", call.def->name);
  require(!call.def->has(kScopeWrite) || open_.empty(), "{} cannot stand in a loop or a branch", call.def->name);
  for (Value& operand : call.operands) operand = adopt(operand);
  Builder builder(open_block(), symbols_, Builder::Inlining::kNone);
  builder.location = location;
  builder.role = role;
  Values results = builder.emit(std::move(call));
  const Operation& op = *open_block().back();
  mark_results(op, differentiable_results(op));

  const std::vector<int> updated = op.updated_operands();
  const std::size_t plain_count = results.size() - updated.size();
  for (std::size_t i = 0; i < updated.size(); ++i) {
    const Value target = op.operand(updated[i]);
    target.marks().stop_gradient &= results[plain_count + i].marks().stop_gradient;
    target.data()->type.contents.reset();
    if (target.type().is_array()) target.data()->type = results[plain_count + i].type();
  }
  results.resize(plain_count);
  return results;
}

Value StaticProgram::emit_constant(const Array& array, Location location) {
  const Array dense = array.copy_to(nullptr);
  if (dense.rank() == 0) {
    return emit(make_call("full", {Shape(), Scalar::load(dense.dtype, dense.data()), dense.dtype}), location)[0];
  }
  const Bytes bytes{std::make_shared<const std::string>(dense.data(), dense.numel() * size_of(dense.dtype))};
  return emit(make_call("assign_value", {bytes, to_shape(dense.shape), dense.dtype}), location)[0];
}

void StaticProgram::emit_failure(const std::string& problem, Location location) {
  Builder builder(open_block(), symbols_, Builder::Inlining::kNone);
  builder.location = location;
  emit_all("prim.fail", {static_cast<int>(ErrorKind::kRuntime), problem});
  touch();
}

void StaticProgram::forget_size(Value value, std::size_t axis) {
  require(axis < value.shape().size(), "a value of rank {} has no axis {}", value.rank(), axis);
  value.data()->type.shape[axis] = symbols_.add();
  value.data()->type.contents.reset();
  touch();
}

Values StaticProgram::gradients(const Values& targets, Values cotangents, const Values& inputs, const Values& blocked,
                                Location location) {
  require(targets.size() == cotangents.size(), "there are {} targets but {} gradients for them", targets.size(),
          cotangents.size());
  const auto adopted = [&](Values values) {
    for (Value& value : values) value = value ? adopt(value) : value;
    return values;
  };
  const Values own_targets = adopted(targets), own_inputs = adopted(inputs), own_blocked = adopted(blocked);
  cotangents = adopted(cotangents);
  const std::unordered_set<Value, ValueHash> reached = gradient_reach(open_block(), own_targets, own_blocked);
  Values connected;
  std::copy_if(own_inputs.begin(), own_inputs.end(), std::back_inserter(connected),
               [&](Value input) { return reached.contains(input); });
  Values gradients(inputs.size());
  if (connected.empty()) return gradients;

  Builder builder(open_block(), symbols_, Builder::Inlining::kNone);
  builder.location = location;
  builder.role = role == Role::kForward ? Role::kBackward : role;
  for (std::size_t i = 0; i < cotangents.size(); ++i) {
    if (!cotangents[i]) identify(cotangents[i] = piragua::emit("full_like", {own_targets[i], 1}));
  }
  const Values results = emit_all("grad", {own_targets, cotangents, connected, own_blocked});
  mark_results(*open_block().back(), std::vector<bool>(results.size(), true));
  for (std::size_t i = 0, next = 0; i < inputs.size(); ++i) {
    if (reached.contains(own_inputs[i])) gradients[i] = results[next++];
  }
  return gradients;
}

Block& StaticProgram::trace_draft(const Types& arguments, const std::function<void(const Block&)>& trace) {
  require(open_.size() < kDeepestRegion, "loops and branches are nested more than {} deep", kDeepestRegion);
  require(stack_bytes_left() >= kStackForRegion,
          "this thread's stack is too small for loops and branches that are nested {} deep", open_.size() + 1);
  Region draft = std::make_unique<Block>(&open_block());
  for (const Type& type : arguments) {
    const Value argument = draft->add_argument(type.without_contents());
    // It may need a gradient on a later trip, even if it does not on the first.
    argument.marks().stop_gradient = !is_inexact(type.dtype);
    identify(argument);
  }
  open_.push_back(draft.get());
  const auto retire = [&] {
    open_.pop_back();
    traced_.push_back(std::move(draft));
  };
  try {
    trace(*draft);
  } catch (...) {
    retire();
    throw;
  }
  retire();
  return *traced_.back();
}

void StaticProgram::finish_region(const Block& draft, Block& body, ValueMap& map, Values yielded) {
  with_deep_stack([&] {
    for (const Operation* op : draft.operations()) clone_operation(*op, body, map);
  });
  for (Value& value : yielded) value = map.contains(value) ? map[value] : adopt(value);
  const Builder inside(body, symbols_, Builder::Inlining::kNone);
  emit_all("yield", {yielded});
}

Values StaticProgram::emit_with_regions(Call call, Location location, Region first, Region second) {
  Builder builder(open_block(), symbols_, Builder::Inlining::kNone);
  builder.location = location;
  builder.role = role;
  Values results = builder.emit(std::move(call), std::move(first), std::move(second));
  const Operation& op = *open_block().back();
  const Values inputs = inputs_of(op);
  const bool is_differentiable = std::any_of(inputs.begin(), inputs.end(), needs_gradient);
  std::vector<bool> needs;
  for (const Value result : results) needs.push_back(is_differentiable && is_inexact(result.dtype()));
  mark_results(op, needs);
  for (const Value value : updated_values(op)) {
    value.data()->type.contents.reset();
    if (is_differentiable && is_grad_enabled() && is_inexact(value.dtype()) && !value.marks().persistable) {
      value.marks().stop_gradient = false;
    }
  }
  return results;
}

Values StaticProgram::while_loop(Value condition, const Values& initial, const LoopTracer& trace,
                                 std::optional<std::int64_t> memory_budget, Location location) {
  condition = adopt(condition);
  Values variables = initial, next;
  for (Value& variable : variables) variable = adopt(variable);
  const Block& draft = trace_draft(types_of(variables), [&](const Block& block) { next = trace(block.arguments()); });
  require(next.size() == variables.size() + 1, "the body returns {} values for {} loop variables", next.size() - 1,
          variables.size());

  // A variable that comes back in its own position is the caller's value throughout.
  const Values arguments = draft.arguments();
  Region body = std::make_unique<Block>(&open_block());
  ValueMap map;
  Values carried, yielded{next[0]};
  for (std::size_t i = 0; i < variables.size(); ++i) {
    const bool is_replaced = next[i + 1] != arguments[i];
    map[arguments[i]] = is_replaced ? body->add_argument(arguments[i].type()) : variables[i];
    if (variables[i].type().is_array() && !is_replaced)
      variables[i].data()->type = joined_arrays(variables[i].type(), arguments[i].type());
    if (!is_replaced) continue;
    map[arguments[i]].marks() = arguments[i].marks();
    carried.push_back(variables[i]);
    yielded.push_back(next[i + 1]);
  }
  finish_region(draft, *body, map, yielded);

  const Values results =
      emit_with_regions(make_call("while", {condition, carried, memory_budget ? Argument(*memory_budget) : Argument()}),
                        location, std::move(body));
  for (std::size_t i = 0, position = 0; i < variables.size(); ++i) {
    if (next[i + 1] != arguments[i]) variables[i] = results[position++];
  }
  return variables;
}

Values StaticProgram::branch(Value condition, const std::function<void(bool)>& trace,
                             const std::function<Values(bool)>& results, Location location) {
  condition = adopt(condition);
  Block& if_true = trace_draft({}, [&](const Block&) { trace(true); });
  Block& if_false = trace_draft({}, [&](const Block&) { trace(false); });
  const auto finished = [&](Block& draft, bool side) {
    const auto close = [&](Block* /*block*/) { open_.pop_back(); };
    std::unique_ptr<Block, decltype(close)> reopened(open_.emplace_back(&draft), close);
    const Values given = results(side);
    reopened.reset();
    Region region = std::make_unique<Block>(&open_block());
    ValueMap map;
    finish_region(draft, *region, map, given);
    return region;
  };
  Region first = finished(if_true, true);
  return emit_with_regions(make_call("if", {condition}), location, std::move(first), finished(if_false, false));
}

}  // namespace piragua
