#include "exec/executor.h"

#include <algorithm>

#include "base/fork_safe_mutex.h"
#include "ir/text.h"
#include "runtime/random.h"

namespace piragua {
namespace {

constexpr std::size_t kMostPrepared = 64;

Function::Options options_for(const Functional& functional, std::size_t fetch_count, ExecutionMode mode) {
  Function::Options options{
      .mode = mode, .trusts_declared_sizes = true, .results = std::vector<ResultPolicy>(fetch_count)};
  std::unordered_map<std::string, int> positions;
  for (const Functional::Input& input : functional.inputs) {
    if (input.is_persistable) positions[input.name] = static_cast<int>(&input - functional.inputs.data());
  }
  for (const std::string& name : functional.scope_writes) {
    options.results.push_back({.overwrites = positions.contains(name) ? positions[name] : -1});
  }
  return options;
}

std::vector<const Array*> pointers_to(const std::vector<Array>& arrays) {
  std::vector<const Array*> pointers;
  pointers.reserve(arrays.size());
  for (const Array& array : arrays) pointers.push_back(&array);
  return pointers;
}

/// The numbers in a program were converted for its declared dtypes, so only a dtype of the same kind can stand in.
void require_declared_kinds(const Block& program, const std::vector<Array>& inputs) {
  const Values arguments = program.arguments();
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const DType declared = arguments[i].dtype(), given = inputs[i].dtype;
    require(is_integer(declared) == is_integer(given) && is_float(declared) == is_float(given) &&
                is_complex(declared) == is_complex(given),
            "an input is another kind of number than was declared; convert it first");
  }
}

bool agrees(const Array& array, const Type& declared) {
  return array.dtype == declared.dtype &&
         std::equal(declared.shape.begin(), declared.shape.end(), array.shape.begin(), array.shape.end(),
                    [](const Size& size, std::int64_t real) { return !size.is_constant() || size.is(real); });
}

}  // namespace

PreparedProgram::PreparedProgram(const Program& program, const Values& fetches, ExecutionMode mode, Device* device)
    : PreparedProgram(functionalise(program, fetches), fetches.size(), mode, device) {}

PreparedProgram::PreparedProgram(Functional functional, std::size_t fetch_count, ExecutionMode mode, Device* device)
    : inputs_(functional.inputs),
      scope_writes_(functional.scope_writes),
      takes_random_key_(functional.takes_random_key),
      device_(mode == ExecutionMode::kInterpreted ? nullptr : device),
      function_(std::move(functional.program), options_for(functional, fetch_count, mode)) {}

std::vector<Array> PreparedProgram::gather_inputs(const Feeds& feeds, const Scope& scope,
                                                  std::int64_t random_key) const {
  std::vector<Array> arrays;
  arrays.reserve(inputs_.size() + 1);
  for (const Functional::Input& input : inputs_) {
    if (const auto fed = feeds.find(input.name); fed != feeds.end()) {
      // A persistable input may be overwritten, and the feed is the caller's.
      arrays.push_back(input.is_persistable ? fed->second.copy() : fed->second);
    } else if (!input.is_persistable) {
      fail(ErrorKind::kKey, "the program needs a feed named '{}'", input.name);
    } else if (std::optional<Array> stored = scope.find(input.name)) {
      arrays.push_back(std::move(*stored));
    } else {
      fail(ErrorKind::kRuntime, "'{}' is not in the scope; run the startup program first", input.name);
    }
  }
  if (takes_random_key_) arrays.push_back(Array::of(random_key, DType::kInt64));
  return arrays;
}

void PreparedProgram::place_inputs(std::vector<Array>& inputs, const Feeds& feeds, Scope* scope) const {
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    const Functional::Input& input = inputs_[i];
    // A single number may be a loop's limit, which the host needs.
    const bool stays_on_host = !inputs[i].device() && !input.is_persistable && inputs[i].numel() == 1;
    if (inputs[i].device() == device_ || stays_on_host) continue;
    inputs[i] = inputs[i].on(device_);
    if (scope && !feeds.contains(input.name)) scope->set(input.name, inputs[i]);
  }
}

void PreparedProgram::explain(Error& error, const std::vector<Array>& inputs) const {
  const Values arguments = function_.program().block().arguments();
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    Type declared = arguments[i].type();
    if (agrees(inputs[i], declared)) continue;
    for (Size& size : declared.shape) size = size.is_constant() ? size : -1;
    error.add_note(fmt::format("'{}' was declared as {} but is {}{}", inputs_[i].name, declared.to_string(),
                               inputs[i].dtype, to_string(std::span(inputs[i].shape.begin(), inputs[i].shape.end()))));
  }
}

Function::Results PreparedProgram::run(const Feeds& feeds, Scope& scope) {
  std::vector<Array> inputs = gather_inputs(feeds, scope, takes_random_key_ ? draw_random_key() : 0);
  place_inputs(inputs, feeds, &scope);
  const std::vector<const Array*> pointers = pointers_to(inputs);
  Function::Results results;
  try {
    require_declared_kinds(function_.program().block(), inputs);
    results = function_.run(pointers, device_);
  } catch (Error& error) {
    explain(error, inputs);
    throw;
  }
  const std::size_t fetch_count = results.tensors.size() - scope_writes_.size();
  for (std::size_t i = 0; i < scope_writes_.size(); ++i) {
    scope.set(scope_writes_[i], std::move(results.tensors[fetch_count + i]));
  }
  results.tensors.resize(fetch_count);
  return results;
}

void PreparedProgram::show_stages(const Feeds& feeds, const Scope& scope, const StageObserver& observe) const {
  observe("functionalise", to_text(function_.program().block()));
  std::vector<Array> inputs = gather_inputs(feeds, scope, 0);
  place_inputs(inputs, feeds, nullptr);
  function_.show_stages(pointers_to(inputs), observe, device_);
}

std::shared_ptr<PreparedProgram> Executor::prepare(const Program& program, std::uint64_t revision,
                                                   const Values& fetches) {
  std::vector<std::uint64_t> key{revision};
  for (const Value fetch : fetches) key.push_back(fetch.marks().id);
  const std::lock_guard lock(shared_lock(SharedLock::kFunctions));
  auto found = prepared_.find(key);
  if (found == prepared_.end()) {
    if (prepared_.size() >= kMostPrepared) {
      prepared_.erase(std::min_element(prepared_.begin(), prepared_.end(), [](const auto& a, const auto& b) {
        return a.second.last_use < b.second.last_use;
      }));
    }
    found =
        prepared_.emplace(std::move(key), Entry{std::make_shared<PreparedProgram>(program, fetches, mode_, device_)})
            .first;
  }
  found->second.last_use = ++uses_;
  return found->second.program;
}

void Executor::clear() {
  const std::lock_guard lock(shared_lock(SharedLock::kFunctions));
  prepared_.clear();
}

}  // namespace piragua
