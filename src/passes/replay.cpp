#include "passes/replay.h"

#include <algorithm>
#include <array>

#include "ops/primitives/regions.h"

#include "passes/passes.h"

namespace piragua {
namespace {

constexpr int kMostForks = 2000;

Values emit_widened(Call call) {
  Builder& builder = Builder::current();
  const bool has_half =
      std::any_of(call.operands.begin(), call.operands.end(), [](Value v) { return is_half(v.dtype()); });
  if (!has_half || call.def->has(kKeepsHalves) || !call.def->rules.decompose) return builder.emit(std::move(call));
  const Types types = infer_types(call);
  for (Value& operand : call.operands) operand = cast(operand, compute_dtype(operand.dtype()));
  Values results = builder.emit(std::move(call));
  for (std::size_t i = 0; i < results.size(); ++i) results[i] = cast(results[i], types[i].dtype);
  return results;
}

void emit_yield(const Values& values) { emit_all("yield", {values}); }

}  // namespace

void Replayer::replay(const Block& source, const Values& arguments, const Continuation& then) {
  const Values old_arguments = source.arguments();
  for (std::size_t i = 0; i < arguments.size(); ++i) map_[old_arguments[i]] = arguments[i];
  replay_from(source.operations(), 0, then);
}

void Replayer::bind_results(const Operation& op, const Values& results) {
  if (static_cast<int>(results.size()) != op.result_count()) {
    throw Error(ErrorKind::kValue,
                fmt::format("it has {} results for these inputs, but had {} for the declared ones", results.size(),
                            op.result_count()),
                op.name(), op.location);
  }
  for (int i = 0; i < op.result_count(); ++i) map_[op.result(i)] = results[i];
}

void Replayer::replay_from(const std::vector<Operation*>& operations, std::size_t first, const Continuation& then) {
  for (std::size_t at = first; at < operations.size(); ++at) {
    const Operation& op = *operations[at];
    Builder::current().stand_in_for(op);
    Call call(op);
    for (Value& operand : call.operands) operand = map_.at(operand);
    if (op.has(kTerminator)) return then(call.operands);
    if (op.regions().empty()) {
      bind_results(op, emit_widened(std::move(call)));
      continue;
    }
    if (const std::optional<Values> results =
            op.has(kLoop) ? try_loop(op, call.operands, 0) : try_branch(op, call[0])) {
      bind_results(op, *results);
      continue;
    }
    const Continuation rest = [&](const Values& results) {
      bind_results(op, results);
      replay_from(operations, at + 1, then);
    };
    if (op.has(kLoop)) return peel(op, call.operands, 0, rest);
    return fork(
        call[0], [&] { replay(*op.regions()[0], {}, rest); }, [&] { replay(*op.regions()[1], {}, rest); });
  }
}

std::optional<Values> Replayer::try_branch(const Operation& op, Value condition) {
  struct MustFork {};
  std::optional<Types> first;
  const Continuation finish = [&](const Values& results) {
    if (!first) first = types_of(results);
    for (std::size_t i = 0; settles_ && i < results.size(); ++i) {
      if (!results[i].type().is_container() && results[i].rank() != (*first)[i].rank()) throw MustFork();
    }
    emit_yield(results);
  };
  try {
    return emit_sides(
        condition, [&] { replay(*op.regions()[0], {}, finish); }, [&] { replay(*op.regions()[1], {}, finish); });
  } catch (const MustFork&) {
    return std::nullopt;
  }
}

void Replayer::fork(Value condition, const Path& if_true, const Path& if_false, std::int64_t site) {
  Builder& builder = Builder::current();
  if (++forks_ > kMostForks) {
    throw Refusal{{ErrorKind::kValue,
                   "too many nested loops change the rank of a variable; start each in its final shape", "while",
                   builder.location}};
  }
  require_condition(condition);
  if (!builder.block().enclosing()) {
    site = builder.symbols().next_path_site();
    const bool holds = builder.symbols().outcome(site) == 0;
    emit_all("prim.expect", {condition, holds, site});
    return holds ? if_true() : if_false();
  }
  const ValueMap before = map_;
  emit_yield(emit_sides(
      condition, if_true,
      [&] {
        map_ = before;
        if_false();
      },
      site));
}

void Replayer::emit_failure(const Error& error) {
  Builder::current().location = {};  // the message has the line already

  emit_all("prim.fail", {static_cast<int>(error.kind()), error.what()});
}

/// A side that does not suit these sizes is often the one that the condition rules out, so it fails only if it is
/// taken.
Values Replayer::emit_sides(Value condition, const Path& if_true, const Path& if_false, std::int64_t site) {
  const bool is_guessed = site != 0 && Builder::current().symbols().outcome(site) == 0;
  Block& outer = Builder::current().block();
  std::array<Region, 2> sides;
  std::array<std::optional<Error>, 2> failures;
  for (int side = 0; side < (is_guessed && !failures[0] ? 1 : 2); ++side) {
    const Builder inside(*(sides[side] = std::make_unique<Block>(&outer)));
    try {
      side == 0 ? if_true() : if_false();
    } catch (const Error& error) {
      if (side == 1 && failures[0]) throw;
      failures[side] = error;
    }
  }
  for (int side = 0; side < 2; ++side) {
    const std::optional<Error>& failure = failures[side];
    if (!failure && sides[side]) continue;
    const Builder inside(*(sides[side] = std::make_unique<Block>(&outer)));
    failure ? emit_failure(*failure) : void(emit_all("prim.expect", {condition, true, site}));
    Values unused;
    for (const Value other : sides[1 - side]->yielded()) {
      Type type = outside(other.type(), *sides[1 - side]);
      std::replace(type.shape.begin(), type.shape.end(), Size(-1), Size(0));
      unused.push_back(zeros_of(type));
    }
    emit_yield(unused);
  }
  return emit_branch(condition, std::move(sides[0]), std::move(sides[1]));
}

Program specialise(const Program& program, const Types& arguments, Symbols& symbols) {
  Program result;
  const Builder builder(result.block(), symbols, Builder::Inlining::kUnlessGradientRule);
  for (const Type& type : arguments) result.block().add_argument(type);
  try {
    Replayer(true).replay(program.block(), result.block().arguments(), emit_yield);
  } catch (const Replayer::Refusal& refusal) {
    throw refusal.error;
  } catch (const Error& error) {
    // The fault may lie on a path that was guessed wrong.
    if (!symbols.has_guessed_path()) throw;
    Replayer::emit_failure(error);
    emit_yield(Values(program.block().yielded().size(), constant(0, DType::kBool)));
  }
  return result;
}

Program decompose(const Program& program, Symbols& symbols) {
  Program result;
  const Builder builder(result.block(), symbols, Builder::Inlining::kAll);
  for (const Value argument : program.block().arguments()) result.block().add_argument(argument.type());
  Replayer(false).replay(program.block(), result.block().arguments(), emit_yield);
  return result;
}

}  // namespace piragua
