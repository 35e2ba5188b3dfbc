// The gradient of a loop whose saved values would not fit its memory budget. The forward loop keeps only its carried
// values, now and then. Backward takes the stretches between these checkpoints from the last to the first: it runs one
// again and differentiates that, or divides it by more checkpoints if it is too long. Half of the budget goes to the
// checkpoints, and half to the values that one stretch saves.
#include <utility>

#include "ir/clone.h"
#include "ops/builder.h"
#include "ops/primitives/regions.h"

namespace piragua {
namespace {

constexpr std::int64_t kFewestCheckpoints = 4, kShortestStretch = 64;
/// Checkpoints at a fixed share of the distance take this many times the share's inverse for 2^63 trips, at most.
constexpr std::int64_t kGeometricReserve = 96;

Values operator+(Values a, const Values& b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

/// Hands out a list in consecutive parts.
class Parts {
 public:
  explicit Parts(const Values& values) : next_(values.begin()) {}
  Value one() { return *next_++; }
  Values like(const Values& model) { return {std::exchange(next_, next_ + std::ssize(model)), next_}; }

 private:
  Values::const_iterator next_;
};

Values push_each(const Values& stacks, const Values& entries) {
  Values pushed;
  for (std::size_t i = 0; i < stacks.size(); ++i) pushed.push_back(push(stacks[i], entries[i]));
  return pushed;
}

class Checkpointing {
 public:
  Checkpointing(const Backward& op, const std::vector<std::size_t>& positions, std::int64_t trips_that_fit)
      : op_(op),
        loop_(*op.operation),
        positions_(positions),
        inputs_(inputs_of(loop_)),
        arguments_(loop_.body().arguments()),
        yielded_(loop_.body().yielded()),
        operations_(loop_.body().operations()),
        longest_(std::max<std::int64_t>(1, trips_that_fit / 2)) {
    Size state_bytes = 0, most = INT32_MAX;
    for (const Value argument : arguments_) {
      if (argument.type().is_container()) {
        most = longest_;  // its size is unknown, and is taken to be that of what a trip saves
      } else {
        state_bytes = state_bytes + argument.numel() * size_of(argument.dtype());
      }
    }
    slots_ = max(min(floor_div(memory_budget_of(op) / 2, state_bytes + 8), most), kFewestCheckpoints);
  }

  Values gradients(const Values& arriving) {
    const Values forward = keep_checkpoints();
    const Values stacks(forward.begin() + 3, forward.end());
    Values totals = arriving;
    for (std::size_t i = arriving.size(); i < positions_.size(); ++i)
      totals.push_back(zeros_like(inputs_[positions_[i]]));
    const Values results = emit_loop(forward[0] > 0, Values{forward[0]} + stacks + totals, [&](const Values& carried) {
      Parts parts(carried);
      const Value end = parts.one();
      const Values kept = parts.like(stacks), sums = parts.like(totals);
      const Values next = step_back(end, kept, sums);
      return Values{next[0] > 0} + next;
    });
    return {results.end() - std::ssize(totals), results.end()};
  }

 private:
  /// Stretches start short, which keeps them in cache, and grow with the trips, whose number is not known.
  Value stretch_from(Value trip, Value checkpoints) const {
    const Value slots = size_value(slots_), longest = constant(longest_, DType::kInt64);
    const Value early = maximum(longest * checkpoints / slots, minimum(longest, Scalar(kShortestStretch)));
    const Value late = maximum(longest, trip / size_value(max(floor_div(slots_, kGeometricReserve), 1)));
    return where(checkpoints * 2 < slots, early, late);
  }

  /// Gives the trips, the next checkpoint's trip, the number of checkpoints, and stacks of their trips and values.
  Values keep_checkpoints() {
    const auto initial = [&] {
      const Value zero = constant(0, DType::kInt64);
      Values values(3, zero);
      for (const Value value : Values{zero} + arguments_) values.push_back(zeros_of(stack_of(value.type())));
      return values;
    };
    return add_carried(loop_, operations_.front(), initial, [&](const Values& carried) {
      const Value trip = carried[0], due = carried[1], count = carried[2];
      const Values stacks(carried.begin() + 3, carried.end());
      const auto keep = [&] {
        return Values{trip + stretch_from(trip, count), count + 1} + push_each(stacks, Values{trip} + arguments_);
      };
      return Values{trip + 1} + emit_branch(equal(trip, due), keep, [&] { return Values{due, count} + stacks; });
    });
  }

  Values run_trips(const Values& state, Value count) const {
    const Values results = emit_loop(count > 0, Values{count} + state, [&](const Values& carried) {
      ValueMap map;
      for (std::size_t i = 0; i < arguments_.size(); ++i) map[arguments_[i]] = carried[i + 1];
      for (const Operation* op : operations_) {
        if (!op->has(kTerminator)) clone_operation(*op, Builder::current().block(), map);
      }
      Values next{carried[0] > 1, carried[0] - 1};
      for (std::size_t i = 1; i < yielded_.size(); ++i) {
        next.push_back(map.contains(yielded_[i]) ? map[yielded_[i]] : yielded_[i]);
      }
      return next;
    });
    return {results.begin() + 1, results.end()};
  }

  Values differentiate_trips(const Values& state, Value count, const Values& sums) const {
    const Values results = run_trips(state, count);
    Values outputs, sources;
    for (const std::size_t position : positions_) {
      const bool is_carried = position <= state.size();
      if (is_carried) outputs.push_back(results[position - 1]);
      sources.push_back(is_carried ? state[position - 1] : inputs_[position]);
    }
    Values next = op_.pull_back(Builder::current().block(), outputs,
                                Values(sums.begin(), sums.begin() + std::ssize(outputs)), sources);
    for (std::size_t i = 0; i < next.size(); ++i) {
      if (i < outputs.size()) {
        if (!next[i]) next[i] = zeros_like(sums[i]);
      } else {
        next[i] = next[i] ? add_gradients(sums[i], next[i]) : sums[i];
      }
    }
    return next;
  }

  /// Deals with the stretch from the newest checkpoint to `end`, and gives its three arguments anew.
  Values step_back(Value end, const Values& stacks, const Values& sums) const {
    Values rest, state;
    for (std::size_t i = 0; i < stacks.size(); ++i) {
      const Popped popped = pop(stacks[i], i == 0 ? end.type() : arguments_[i - 1].type());
      rest.push_back(popped.rest);
      state.push_back(popped.entry);
    }
    const Value start = state[0], length = end - start;
    state.erase(state.begin());
    const auto divide = [&] {
      const Value part = maximum(length / size_value(max(floor_div(slots_, kGeometricReserve), 2)), Scalar(longest_));
      return Values{end} + push_each(stacks, Values{start + part} + run_trips(state, part)) + sums;
    };
    return emit_branch(length > Scalar(longest_), divide,
                       [&] { return Values{start} + rest + differentiate_trips(state, length, sums); });
  }

  const Backward& op_;
  Operation& loop_;
  const std::vector<std::size_t>& positions_;
  /// The loop as it was before it kept checkpoints.
  Values inputs_, arguments_, yielded_;
  std::vector<Operation*> operations_;
  /// The most trips in a stretch that is differentiated, and the checkpoints that there is room for.
  std::int64_t longest_;
  Size slots_;
};

}  // namespace

Values checkpointed_gradient(const Backward& op, const std::vector<std::size_t>& positions, const Values& arriving,
                             std::int64_t trips_that_fit) {
  return Checkpointing(op, positions, trips_that_fit).gradients(arriving);
}

}  // namespace piragua
