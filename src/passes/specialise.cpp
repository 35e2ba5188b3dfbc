// Specialising and decomposing both emit a program again, through builders that inline different ops.
#include <algorithm>
#include <array>

#include "ops/builder.h"
#include "ops/primitives/regions.h"
#include "passes/passes.h"

namespace piragua {
namespace {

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

void replay(const Block& source, const Types& arguments, ValueMap& map);

/// A side that does not suit these sizes is often the one that the condition rules out, so it fails only if it is
/// taken.
Values replay_branch(const Operation& op, const Call& call, ValueMap& map) {
  Builder& builder = Builder::current();
  std::array<Region, 2> sides;
  std::array<std::optional<Error>, 2> failures;
  for (int side = 0; side < 2; ++side) {
    const Builder inside(*(sides[side] = std::make_unique<Block>(&builder.block())));
    try {
      replay(*op.regions()[side], {}, map);
    } catch (const Error& error) {
      if (side == 1 && failures[0]) throw;
      failures[side] = error;
    }
  }
  for (int side = 0; side < 2; ++side) {
    const std::optional<Error>& failure = failures[side];
    if (!failure) continue;
    const Builder inside(*(sides[side] = std::make_unique<Block>(&builder.block())));
    emit_all("prim.fail", {static_cast<int>(failure->kind()), failure->what()});
    Values unused;
    for (const Value other : sides[1 - side]->yielded()) unused.push_back(zeros_of(other.type()));
    emit_all("yield", {unused});
  }
  return emit_branch(call[0], std::move(sides[0]), std::move(sides[1]));
}

void replay(const Block& source, const Types& arguments, ValueMap& map) {
  Builder& builder = Builder::current();
  const Values old_arguments = source.arguments();
  for (std::size_t i = 0; i < arguments.size(); ++i) map[old_arguments[i]] = builder.block().add_argument(arguments[i]);

  for (const Operation* op : source.operations()) {
    builder.stand_in_for(*op);
    Call call(*op);
    for (Value& operand : call.operands) operand = map.at(operand);
    Values results;
    if (op->has(kLoop)) {
      Region body = std::make_unique<Block>(&builder.block());
      Types carried;
      for (const Value initial : call.tensors("initial")) carried.push_back(initial.type().without_contents());
      {
        const Builder inside(*body);
        replay(op->body(), carried, map);
      }
      results = builder.emit(std::move(call), std::move(body));
    } else if (op->has(kBranch)) {
      results = replay_branch(*op, call, map);
    } else {
      results = emit_widened(std::move(call));
    }
    if (static_cast<int>(results.size()) != op->result_count()) {
      throw Error(ErrorKind::kValue,
                  fmt::format("it has {} results for these inputs, but had {} for the declared ones", results.size(),
                              op->result_count()),
                  op->name(), op->location);
    }
    for (int i = 0; i < op->result_count(); ++i) map[op->result(i)] = results[i];
  }
}

Program replayed(const Program& program, const Types& arguments, Symbols& symbols, Builder::Inlining inlining) {
  Program result;
  const Builder builder(result.block(), symbols, inlining);
  ValueMap map;
  replay(program.block(), arguments, map);
  return result;
}

}  // namespace

Program specialise(const Program& program, const Types& arguments, Symbols& symbols) {
  return replayed(program, arguments, symbols, Builder::Inlining::kUnlessGradientRule);
}

Program decompose(const Program& program, Symbols& symbols) {
  return replayed(program, types_of(program.block().arguments()), symbols, Builder::Inlining::kAll);
}

}  // namespace piragua
