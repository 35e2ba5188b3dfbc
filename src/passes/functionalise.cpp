#include "passes/functionalise.h"

#include <algorithm>
#include <map>
#include <unordered_set>
#include <utility>

#include "ops/builder.h"
#include "ops/vocabulary.h"
#include "runtime/call_stack.h"

namespace piragua {
namespace {

void add_once(Values& values, Value value) {
  if (std::find(values.begin(), values.end(), value) == values.end()) values.push_back(value);
}

Values updated_in(const Block& block) {
  Values updated;
  for (const Operation* op : block.operations()) {
    for (const Value value : updated_values(*op)) add_once(updated, value);
  }
  return updated;
}

bool needs_key(const Operation& op) { return op.has(kRandom) && op.attribute("state").index() == 0; }

bool draws_in(const Block& block) {
  const std::vector<Operation*> operations = all_operations(block);
  return std::any_of(operations.begin(), operations.end(), [](const Operation* op) { return needs_key(*op); });
}

const std::string& name_parameter(const Operation& op) { return std::get<std::string>(op.attribute("name")); }

/// Appends a call without running its type rule again: declared types are only hints.
Operation& append(const Call& call, const Types& types, const Operation& original) {
  Operation& op =
      Builder::current().block().insert(std::make_unique<Operation>(*call.def, call.operands, call.attributes, types));
  op.location = original.location;
  op.role = original.role;
  return op;
}

class Functionaliser {
 public:
  Functional run(const Program& program, const Values& fetches) {
    const Block& source = program.block();
    const Builder builder(result_.program.block(), symbols_, Builder::Inlining::kNone);
    for (const Operation* op : all_operations(source)) {
      if (!op->has(kGradient)) continue;
      for (const char* parameter : {"inputs", "blocked"}) {
        for (const Value value : Call(*op).tensors(parameter)) {
          if (!value.type().is_array()) differentiated_.insert(value);
        }
      }
    }
    fetched_.insert(fetches.begin(), fetches.end());
    declare_inputs(source);
    if (draws_in(source)) key_ = result_.program.block().add_argument({DType::kInt64});
    result_.takes_random_key = static_cast<bool>(key_);
    for (const Operation* op : source.operations()) convert(*op);

    Values results = current(fetches);
    for (const Operation* op : source.operations()) {
      for (const Value value : op->results()) {
        const bool is_written = !op->has(kInput) || changed_.contains(value);
        if (value.marks().persistable && is_written && !value.type().is_array())
          writes_[value.marks().name] = current(value);
      }
    }
    for (const auto& [name, value] : writes_) {
      result_.scope_writes.push_back(name);
      results.push_back(value);
    }
    emit_all("yield", {results});
    return std::move(result_);
  }

 private:
  struct Start {
    int time;
    Value contents;
  };

  /// A feed is an argument even if unused. A scope entry is one only if it is read before it is written.
  void declare_inputs(const Block& source) {
    std::unordered_set<Value, ValueHash> read;
    std::unordered_set<std::string> written;
    for (const Operation* op : source.operations()) {
      for (const Value value : inputs_of(*op)) {
        if (!written.contains(value.marks().name)) read.insert(value);
      }
      if (op->has(kScopeWrite)) written.insert(name_parameter(*op));
    }
    for (const Operation* op : source.operations()) {
      if (!op->has(kInput)) continue;
      const Value value = op->result();
      const std::string& name = value.marks().name;
      const bool is_persistable = value.marks().persistable;
      if (is_persistable) scope_entries_.emplace(name, value);
      if (is_persistable && !read.contains(value) && (written.contains(name) || !fetched_.contains(value))) continue;
      result_.inputs.push_back({name, is_persistable});
      define(value, result_.program.block().add_argument(value.type()), true);
    }
  }

  Value current(Value value) const { return contents_.at(value); }

  Values current(Values values) const {
    for (Value& value : values) value = current(value);
    return values;
  }

  void define(Value value, Value contents, bool starts_history) {
    if (starts_history && differentiated_.contains(value)) {
      // The marker keeps this value apart from others that a rule may return in its place.
      contents = emit("assign", {contents});
      starts_[value].push_back({time_, contents});
    }
    contents_[value] = contents;
    last_written_[value] = time_;
  }

  void update(Value value, Value contents, bool restarts_history) {
    const bool is_cut = value.type().is_array() && value.marks().cuts_gradient && value.marks().stop_gradient;
    define(value, is_cut ? detach(contents) : contents, restarts_history);
    if (restarts_history) last_restarted_[value] = time_;
    changed_.insert(value);
  }

  /// What a region makes cannot be named outside it.
  void forget_starts_since(int time, const Values& values) {
    for (const Value value : values) {
      if (differentiated_.contains(value))
        std::erase_if(starts_[value], [&](const Start& start) { return start.time >= time; });
    }
  }

  /// Where a gradient is taken: at the last start of a value's history that precedes the targets.
  Values starting_contents(const Values& values, const Values& targets) const {
    int target_time = 0;
    for (const Value target : targets) target_time = std::max(target_time, last_written_.at(target));
    Values contents;
    for (const Value value : values) {
      const std::vector<Start>& starts = starts_.at(value);
      const auto found =
          std::find_if(starts.rbegin(), starts.rend(), [&](const Start& start) { return start.time <= target_time; });
      contents.push_back((found != starts.rend() ? *found : starts.front()).contents);
    }
    return contents;
  }

  void convert(const Operation& op) {
    ++time_;

    Builder::current().stand_in_for(op);
    if (op.has(kInput | kTerminator)) return;
    if (op.has(kLoop)) return convert_loop(op);
    if (op.has(kBranch)) return convert_branch(op);
    if (op.has(kGradient)) return convert_gradient(op);
    if (op.has(kScopeWrite)) {
      const Value contents = writes_[name_parameter(op)] = current(op.operand(0));
      if (const auto entry = scope_entries_.find(name_parameter(op)); entry != scope_entries_.end()) {
        update(entry->second, contents, true);
      }
      return;
    }

    Call call(op);
    call.operands = current(call.operands);
    if (needs_key(op)) call.set("state", {std::exchange(key_, key_ + 1)});

    const Values results = append(call, types_of(op.results()), op).results();
    const std::vector<int> updated = op.updated_operands();
    const std::size_t plain_count = results.size() - updated.size();
    for (std::size_t i = 0; i < results.size(); ++i) {
      const Value result = op.result(static_cast<int>(i)),
                  contents = result.marks().cuts_gradient ? detach(results[i]) : results[i];
      define(result, contents, true);
      if (i >= plain_count) update(op.operand(updated[i - plain_count]), contents, op.has(kRestartsHistory));
    }
  }

  /// An array starts empty, so its gradient is zeros, which take the length and the shapes that it has by now.
  void convert_gradient(const Operation& op) {
    const Call original(op);
    Call call = original;
    call.operands = current(call.operands);
    Types types;
    for (const char* parameter : {"blocked", "inputs"}) {
      Values tensors = original.tensors(parameter);
      std::erase_if(tensors, [](Value value) { return value.type().is_array(); });
      call.set(parameter, starting_contents(tensors, original.tensors("targets")));
      types = types_of(tensors);
    }
    const Values inputs = original.tensors("inputs"), gradients = append(call, types, op).results();
    for (std::size_t i = 0, next = 0; i < inputs.size(); ++i) {
      const Value result = op.result(static_cast<int>(i));
      const Value gradient =
          inputs[i].type().is_array()
              ? append(make_call("prim.array_zeros", {current(inputs[i])}), {result.type()}, op).result()
              : gradients[next++];
      define(result, result.marks().cuts_gradient ? detach(gradient) : gradient, true);
    }
  }

  /// `first` if the flag is set, and else `second`, whatever their shapes turn out to be.
  static Value either(Value flag, Value first, Value second, const Operation& origin) {
    Operation& branch = append(make_call("if", {flag}), {second.type().without_contents()}, origin);
    for (const Value value : {first, second}) {
      branch.add_region(std::make_unique<Block>(branch.block()));
      const Builder inside(*branch.regions().back());
      emit_all("yield", {Values{value}});
    }
    return branch.result();
  }

  /// The new loop carries the listed variables, then each outer value that the body updates, then the random key.
  void convert_loop(const Operation& op) {
    const Block& source = op.body();
    const int entered = time_;
    const Values variables = source.arguments(), outer = updated_values(op);
    Values initial = current(op.operands());
    const Value condition = initial[0];
    initial.erase(initial.begin());
    for (const Value value : outer) initial.push_back(current(value));
    const bool draws = draws_in(source);
    if (draws) initial.push_back(key_);

    // A variable that is updated in place and also replaced shares the caller's storage for the first trip only.
    Values shared_at_first = updated_in(source);
    std::erase_if(shared_at_first, [&](Value value) { return value.data()->argument_of != &source; });
    if (!shared_at_first.empty()) initial.push_back(constant(true, DType::kBool));

    Types types;
    for (const Value value : initial) types.push_back(value.type().without_contents());
    Call call = make_call("while", {condition, initial, {}, loop_count_++});
    call.set_literal("memory_budget", op.attribute("memory_budget"));
    Operation& loop = append(call, types, op);
    loop.add_region(std::make_unique<Block>(loop.block()));
    {
      const Builder inside(loop.body());
      for (const Type& type : types) loop.body().add_argument(type);
      bind(variables, outer, draws, loop.body().arguments(), std::nullopt);
      for (const Operation* inner : source.operations()) convert(*inner);

      for (const Value variable : shared_at_first) {
        const Value caller = op.operand(variable.position() + 1);
        contents_[caller] = either(loop.body().arguments().back(), current(variable), current(caller), op);
      }
      Values next = current(source.yielded());
      for (const Value value : outer) next.push_back(current(value));
      if (draws) next.push_back(key_);
      if (!shared_at_first.empty()) next.push_back(constant(false, DType::kBool));
      emit_all("yield", {next});
    }
    ++time_;
    forget_starts_since(entered, outer);
    bind(op.results(), outer, draws, loop.results(), entered);
  }

  /// The new results are the listed ones, then each outer value that either side updates, then the random key.
  void convert_branch(const Operation& op) {
    const Values outer = updated_values(op), before = current(outer);
    const Value key_before = key_;
    const int entered = time_;
    const bool draws = draws_in(*op.regions()[0]) || draws_in(*op.regions()[1]);
    Types types = types_of(op.results());
    for (const Value value : before) types.push_back(value.type().without_contents());
    if (draws) types.push_back({DType::kInt64});

    Operation& branch = append(make_call("if", {current(op.operand(0))}), types, op);
    for (const Region& source : op.regions()) {
      branch.add_region(std::make_unique<Block>(branch.block()));
      const Builder inside(*branch.regions().back());
      for (std::size_t i = 0; i < outer.size(); ++i) contents_[outer[i]] = before[i];
      key_ = key_before;
      for (const Operation* inner : source->operations()) convert(*inner);
      Values results = current(source->yielded());
      for (const Value value : outer) results.push_back(current(value));
      if (draws) results.push_back(key_);
      emit_all("yield", {results});
      forget_starts_since(entered, outer);
    }
    ++time_;
    bind(op.results(), outer, draws, branch.results(), entered);
  }

  /// A gradient inside a trip is taken at the contents that the trip began with. After a region that was `entered` at
  /// some time, the history starts afresh of whatever had that happen in it.
  void bind(const Values& listed, const Values& outer, bool draws, const Values& carried, std::optional<int> entered) {
    auto next = carried.begin();
    for (const Value value : listed) {
      define(value, value.marks().cuts_gradient ? detach(*next) : *next, true);
      ++next;
    }
    for (const Value value : outer) {
      if (entered) {
        update(value, *next++, last_restarted_[value] > *entered);
      } else {
        define(value, *next++, true);
      }
    }
    if (draws) key_ = *next;
  }

  Functional result_;
  Symbols symbols_{true};
  ValueMap contents_;
  Value key_;
  std::map<std::string, Value> scope_entries_, writes_;
  std::unordered_set<Value, ValueHash> differentiated_, changed_, fetched_;
  std::unordered_map<Value, std::vector<Start>, ValueHash> starts_;
  std::unordered_map<Value, int, ValueHash> last_written_, last_restarted_;
  int time_ = 0, loop_count_ = 0;
};

}  // namespace

Values updated_values(const Operation& op) {
  Values updated;
  for (const int position : op.updated_operands()) add_once(updated, op.operand(position));
  for (const Region& region : op.regions()) {
    for (const Value value : updated_in(*region)) {
      if (value.block() != region.get()) {
        add_once(updated, value);
      } else if (!value.definer()) {
        add_once(updated, op.operand(value.position() + 1));
      }
    }
  }
  return updated;
}

Functional functionalise(const Program& program, const Values& fetches) {
  Functional result;
  with_deep_stack([&] { result = Functionaliser().run(program, fetches); });
  return result;
}

}  // namespace piragua
