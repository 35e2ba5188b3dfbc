// Finds types for a loop's variables that hold on every trip.
#include <algorithm>
#include <utility>

#include "ops/primitives/regions.h"
#include "ops/size_checks.h"
#include "passes/replay.h"

namespace piragua {
namespace {

/// A rank can fall at most 9 times. In the top block, where a fork copies nothing, a size of 1 gets two trips to
/// broadcast before it is taken to keep changing: kernels are better where sizes are known.
constexpr int kMostPeeledForRanks = 10, kMostPeeledForOnes = 2;
/// The guesses that a nested loop takes a trip lie below those about the path through the top block.
constexpr std::int64_t kPeelSites = -(std::int64_t{1} << 32);

}  // namespace

/// How a loop carries its variables. One whose size changes travels as the only entry of a stack, and its sizes in a
/// tensor after the variables; so the loop itself has steady types, and its gradient needs nothing new.
struct Replayer::Carried {
  /// A size of -1 changes.
  Types types;
  bool has_changed = false, must_peel = false;

  static bool is_packed(const Type& type) {
    return !type.is_container() && std::count(type.shape.begin(), type.shape.end(), Size(-1)) > 0;
  }

  /// Makes the types hold for what a trip gives too.
  void widen(const Values& next, int first_local_symbol, bool peels_ones) {
    for (std::size_t i = 0; i < types.size(); ++i) {
      Type given = next[i].type(), wide = types[i];
      if (wide.is_array() && given.is_array()) {
        for (Size& size : given.shape) {
          bool is_local = false;
          size.for_each_variable([&](const Atom& atom) { is_local |= atom.id >= first_local_symbol; });
          if (is_local) size = -1;
        }
        must_peel |= wide.array != ArrayKind::kEmpty && given.array != ArrayKind::kEmpty && wide.rank() != given.rank();
        wide = joined_arrays(wide, given);
      } else if (!wide.is_container() && !given.is_container()) {
        must_peel |= wide.rank() != given.rank();
        for (int axis = 0; wide.rank() == given.rank() && axis < wide.rank(); ++axis) {
          if (wide.shape[axis].is(-1) || is_equal(wide.shape[axis], given.shape[axis])) continue;
          must_peel |= peels_ones && is_equal(wide.shape[axis], 1);
          wide.shape[axis] = -1;
        }
      }
      has_changed |= wide != types[i];
      types[i] = std::move(wide);
    }
  }

  Values pack(Values variables) const {
    Shape sizes;
    for (std::size_t i = 0; i < types.size(); ++i) {
      if (types[i].is_container() || variables[i].type().is_container()) continue;
      Shape shape = types[i].shape;
      for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        if (shape[axis].is(-1)) sizes.push_back(shape[axis] = variables[i].shape()[axis]);
      }
      variables[i] = reshape(variables[i], shape);
      if (is_packed(types[i])) variables[i] = push(zeros_of(stack_of(variables[i].type())), variables[i]);
    }
    if (!sizes.empty()) variables.push_back(sizes_value(sizes));
    return variables;
  }

  Values unpack(Values packed) const {
    if (packed.size() == types.size()) return packed;
    const Shape sizes = contents_of(packed.back());
    packed.pop_back();
    for (std::size_t i = 0, next = 0; i < types.size(); ++i) {
      if (!is_packed(types[i])) continue;
      Type type = types[i];
      for (Size& size : type.shape) {
        // Sizes are not negative, so the symbol for the positive part is all of it.
        if (size.is(-1)) size = Size::from_terms({sizes[next++].terms()[0]}, 0);
      }
      packed[i] = pop(packed[i], type).entry;
    }
    return packed;
  }
};

std::optional<Values> Replayer::try_loop(const Operation& op, const Values& state, int peeled) {
  Builder& builder = Builder::current();
  Values initial(state.begin() + 1, state.end());
  Carried carried;
  for (const Value value : initial) carried.types.push_back(value.type().without_contents());
  for (;;) {
    const Carried assumed = carried;
    const Values packed = assumed.pack(initial);
    const int first_local_symbol = builder.symbols().count();
    Region body = std::make_unique<Block>(&builder.block());
    for (std::size_t i = 0; i < packed.size(); ++i) {
      body->add_argument(packed[i].type().is_array() ? assumed.types[i] : packed[i].type().without_contents());
    }
    const Continuation finish = [&](const Values& yielded) {
      Values next(yielded.begin() + 1, yielded.end());
      if (settles_)
        carried.widen(next, first_local_symbol, peeled < kMostPeeledForOnes && !builder.block().enclosing());
      // This body is thrown away if the types did not hold.
      next = carried.has_changed || carried.must_peel ? body->arguments() : assumed.pack(next);
      require_condition(yielded[0]);
      next.insert(next.begin(), reshape(yielded[0], {}));
      emit_all("yield", {next});
    };
    try {
      const Builder inside(*body);
      replay(op.body(), assumed.unpack(body->arguments()), finish);
    } catch (const Error& error) {
      // A body that does not suit these sizes is no fault if there is no trip.
      const auto refuse = [&] {
        emit_failure(error);
        return Values();
      };
      emit_branch(state[0], refuse, [] { return Values(); });
      return initial;
    }
    if (carried.must_peel) return std::nullopt;
    if (std::exchange(carried.has_changed, false)) continue;
    builder.stand_in_for(op);
    Call call(op);
    call.operands[0] = state[0];
    call.set("initial", packed);
    return assumed.unpack(builder.emit(std::move(call), std::move(body)));
  }
}

void Replayer::peel(const Operation& op, const Values& state, int peeled, const Continuation& then) {
  if (peeled == kMostPeeledForRanks) {
    throw Refusal{{ErrorKind::kValue, "the rank of a loop variable keeps changing; it must settle within a few trips",
                   op.name(), op.location}};
  }
  const Continuation go_on = [&](const Values& next) {
    const std::optional<Values> results = try_loop(op, next, peeled + 1);
    results ? then(*results) : peel(op, next, peeled + 1, then);
  };
  const Values variables(state.begin() + 1, state.end());
  const Call loop(op);
  const std::int64_t site = loop.has("site") ? kPeelSites - loop.integer("site") * kMostPeeledForRanks - peeled : 0;
  fork(
      state[0], [&] { replay(op.body(), variables, go_on); }, [&] { then(variables); }, site);
}

}  // namespace piragua
