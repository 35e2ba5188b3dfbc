#include "autodiff/reverse.h"

#include <algorithm>
#include <unordered_set>

#include "ops/builder.h"
#include "ops/vocabulary.h"

namespace piragua {
namespace {

class ReverseSweep {
 public:
  ReverseSweep(std::span<Operation* const> forward, const GradientRequest& request) : request_(request) {
    const std::unordered_set<Value, ValueHash> blocked(request.blocked.begin(), request.blocked.end());
    const auto activate = [&](const Values& values) {
      for (const Value value : values) {
        if (is_inexact(value.dtype()) && !blocked.contains(value)) active_.insert(value);
      }
    };
    activate(request.inputs);
    for (Operation* op : forward) {
      const Values inputs = inputs_of(*op);
      if (!rules_of(*op).vjp ||
          std::none_of(inputs.begin(), inputs.end(), [&](Value v) { return active_.contains(v); })) {
        continue;
      }
      activate(op->results());
      path_.push_back(op);
    }
  }

  Values run() {
    for (std::size_t i = 0; i < request_.outputs.size(); ++i) accumulate(request_.outputs[i], request_.cotangents[i]);
    std::for_each(path_.rbegin(), path_.rend(), [&](Operation* op) { pull_back(*op); });
    return gradients_of(request_.inputs);
  }

 private:
  Values gradients_of(const Values& values) const {
    Values gradients;
    for (const Value value : values) {
      const auto found = gradients_.find(value);
      gradients.push_back(found != gradients_.end() ? found->second : Value());
    }
    return gradients;
  }

  void accumulate(Value value, Value gradient) {
    if (!gradient || !active_.contains(value)) return;
    // A rule may give a size in another form, which the forward op has shown to be equal.
    if (!value.type().is_container()) gradient = reshape(cast(gradient, value.dtype()), value.shape());
    Value& total = gradients_[value];
    total = total ? add_gradients(total, gradient) : gradient;
  }

  void pull_back(Operation& op) {
    Backward backward{Call(op), op.results(), gradients_of(op.results())};
    if (std::none_of(backward.cotangents.begin(), backward.cotangents.end(),
                     [](Value g) { return static_cast<bool>(g); })) {
      return;
    }
    const Values inputs = inputs_of(op);
    backward.y = backward.results[0];
    backward.g = backward.cotangents[0];
    backward.operation = &op;
    for (const Value input : inputs) backward.wanted.push_back(active_.contains(input));
    backward.pull_back = [](const Block& block, const Values& outputs, const Values& cotangents,
                            const Values& sources) {
      return reverse_mode(block.operations(), {outputs, cotangents, sources});
    };

    Builder& builder = Builder::current();
    builder.stand_in_for(op);
    builder.role = Role::kBackward;
    const Values gradients = rules_of(op).vjp(backward);
    for (std::size_t i = 0; i < std::min(inputs.size(), gradients.size()); ++i) accumulate(inputs[i], gradients[i]);
  }

  const GradientRequest& request_;
  /// The values that depend on an input, and the operations that make them.
  std::unordered_set<Value, ValueHash> active_;
  std::vector<Operation*> path_;
  ValueMap gradients_;
};

}  // namespace

Values reverse_mode(std::span<Operation* const> forward, const GradientRequest& request) {
  return ReverseSweep(forward, request).run();
}

std::vector<std::uint64_t> gradient_sources(const Block& block, const Values& sources, const Values& results) {
  std::unordered_map<Value, std::uint64_t, ValueHash> sets;
  for (std::size_t i = 0; i < sources.size(); ++i) {
    if (is_inexact(sources[i].dtype())) sets[sources[i]] |= source_bit(i);
  }
  for (const Operation* op : block.operations()) {
    if (!rules_of(*op).vjp) continue;
    std::uint64_t reached = 0;
    for (const Value input : inputs_of(*op)) reached |= sets[input];
    for (const Value result : op->results()) sets[result] = is_inexact(result.dtype()) ? reached : 0;
  }
  std::vector<std::uint64_t> found;
  for (const Value result : results) found.push_back(sets[result]);
  return found;
}

}  // namespace piragua
