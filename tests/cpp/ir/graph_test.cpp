#include "ir/clone.h"
#include "ir/rewrite.h"
#include "ir/verifier.h"
#include "support.h"

namespace piragua {
namespace {

constexpr std::string_view kChain = R"(program(%x: float32[s0], %y: float32[s0]) {
  %a = exp(%x) : float32[s0]
  %b = add(%a, %a) : float32[s0]
  yield((%b, %a))
})";

constexpr std::string_view kLoopText = R"(program(%go: bool[], %x: float32[2] <"x", needs_gradient>) {
  %w = exp(%x) : float32[2] @backward @at "model.py":7
  %r = while(%go, (%x)) : float32[2] (%v: float32[2]) {
    %same = assign(%w) : float32[2]
    %next = add(%v, %same) : float32[2]
    yield((%go, %next))
  }
  yield((%r))
})";

TEST(UseLists, FollowOperands) {
  const Program program = parse(kChain);
  const auto ops = program.block().operations();
  const Value a = ops[0]->result(), y = program.block().arguments()[1];
  EXPECT_EQ(a.uses().size(), 3U);

  ops[1]->set_operand(0, y);
  EXPECT_EQ(a.uses().size(), 2U);
  ASSERT_EQ(y.uses().size(), 1U);
  EXPECT_EQ(y.uses()[0].user, ops[1]);
  EXPECT_EQ(y.uses()[0].operand, 0);

  a.replace_all_uses_with(y);
  EXPECT_TRUE(ops[0]->is_unused());
  program.block().erase(*ops[0]);
  EXPECT_TRUE(program.block().arguments()[0].uses().empty());
  verify(program.block());
  expect_text(program, "program(%x: float32[s0], %y: float32[s0]) { %b = add(%y, %y) : float32[s0] yield((%b, %y)) }");
}

TEST(UseLists, ARegionCapturesOuterValuesInOrderOfUse) {
  const Program program = parse(kLoopText);
  const auto ops = program.block().operations();
  EXPECT_TRUE(captured_values(ops[1]->body()) == (Values{ops[0]->result(), program.block().arguments()[0]}));
}

TEST(Clone, SharesNothingWithTheOriginal) {
  const Program original = parse(kLoopText);
  ValueMap map;
  const Program copy = clone_program(original, map);
  verify(copy.block());
  EXPECT_EQ(to_text(copy.block(), true), to_text(original.block(), true));

  const auto old_ops = all_operations(original.block()), new_ops = all_operations(copy.block());
  for (std::size_t i = 0; i < old_ops.size(); ++i) {
    for (std::size_t k = 0; k < old_ops[i]->operands().size(); ++k) {
      const Value twin = map.at(old_ops[i]->operands()[k]);
      EXPECT_TRUE(twin == new_ops[i]->operands()[k] && twin.block()->is_within(&copy.block()));
    }
  }
}

TEST(Clone, LooksOperandsUpAndKeepsTheOthers) {
  const Program program = parse(kChain);
  const auto ops = program.block().operations();
  const Values arguments = program.block().arguments();
  ValueMap map{{arguments[0], arguments[1]}}, empty;
  clone_operation(*ops[0], program.block(), map, ops[2]);
  clone_operation(*ops[1], program.block(), map, ops[2]);
  clone_operation(*ops[1], program.block(), empty, ops[2]);
  expect_text(program, R"(program(%x: float32[s0], %y: float32[s0]) {
    %a = exp(%x) : float32[s0]
    %b = add(%a, %a) : float32[s0]
    %c = exp(%y) : float32[s0]
    %d = add(%c, %c) : float32[s0]
    %e = add(%a, %a) : float32[s0]
    yield((%b, %a))
  })");
}

Values skip_assign(Operation& op) { return op.name() == "assign" ? op.operands() : Values(); }

TEST(Rewrite, ReachesIntoRegionsAndErasesWhatBecameDead) {
  const Program program = parse(kLoopText);
  EXPECT_TRUE(rewrite(program.block(), [](Operation& op) {
    return op.name() == "assign" ? op.operand(0).definer()->operands() : Values();
  }));
  verify(program.block());
  expect_text(program, R"(program(%go: bool[], %x: float32[2] <"x", needs_gradient>) {
    %r = while(%go, (%x)) : float32[2] (%v: float32[2]) { %next = add(%v, %x) : float32[2] yield((%go, %next)) }
    yield((%r))
  })");
}

TEST(Rewrite, APatternThatDeclinesChangesNothing) {
  const Program program = parse(kChain);
  EXPECT_FALSE(rewrite(program.block(), skip_assign));
  expect_text(program, kChain);
}

TEST(Rewrite, DeadCodeGoesButEffectsStay) {
  const Program program = parse(R"(program(%x: float32[2]) {
    %a = exp(%x) : float32[2]
    %b = exp(%a) : float32[2]
    set_parameter(%x, name="w")
  })");
  erase_dead_operations(program.block());
  expect_text(program, R"(program(%x: float32[2]) { set_parameter(%x, name="w") })");
}

TEST(Verifier, RejectsAUseBeforeItsDefinitionOrOutsideItsRegion) {
  const Program program = parse(kLoopText);
  const auto ops = program.block().operations();
  const Value x = ops[0]->operand(0);
  for (const Value unseen : {ops[1]->result(), ops[0]->result()}) {
    ops[0]->set_operand(0, unseen);
    expect_value_error([&] { verify(program.block()); }, "exp: an operand is not defined here\n  at model.py:7");
  }
  ops[0]->set_operand(0, x);
  ops[2]->set_operand(0, ops[1]->body().arguments()[0]);
  expect_value_error([&] { verify(program.block()); }, "yield: an operand is not defined here");
}

TEST(Verifier, RejectsAStaleUseList) {
  const Program program = parse(kChain);
  std::vector<Use>& uses = program.block().arguments()[1].data()->uses;
  uses.push_back({program.block().front(), 0});
  expect_value_error([&] { verify(program.block()); }, "a use list is out of date");
}

TEST(Verifier, RejectsMalformedOperations) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"yield((%x)) %a = exp(%x) : float32[]", "yield: it must end its block"},
      {"%a = add(%x) : float32[]", "add: 'y' is missing"},
      {"%a = exp(x=3) : float32[]", "exp: 'x' is missing or of the wrong kind"},
      {"%a = exp((%x, %x)) : float32[]", "exp: 'x' is missing or of the wrong kind"},
      {"increment_(%x)", "lacks a result"},
      {"%a = exp(%x) : float32[] () {}", "exp: it has the wrong number of regions"},
      {"while(%go, ())", "while: it has the wrong number of regions"},
      {"while(%go, ()) () {}", "does not end in a yield"},
      {"%r = while(%go, (%x)) : float32[] (%v: float32[]) { yield((%go)) }", "do not correspond"},
      {R"(while(%go, ()) () { set_parameter(%x, name="w") yield((%go)) })", "must stand in the top block"},
      {R"(data(name="d", shape=[], dtype=bool))", "an input has one result"}};
  for (const auto& entry : cases) {
    expect_value_error([&] { parse("program(%go: bool[], %x: float32[]) {" + entry.first + "}"); }, entry.second);
  }
}

}  // namespace
}  // namespace piragua
