#include "passes/passes.h"

#include "ir/verifier.h"
#include "passes/functionalise.h"
#include "support.h"

namespace piragua {
namespace {

using Pass = void (*)(Program&, Symbols&);

void expect_pass(Pass pass, std::string_view before, std::string_view after) {
  Program program = parse(before);
  Symbols symbols;
  symbols.add(5);
  pass(program, symbols);
  verify(program.block());
  expect_text(program, after);
}

void expect_unchanged(Pass pass, std::string_view text) { expect_pass(pass, text, text); }

/// Fetches what the program yields.
void functionalise_pass(Program& program, Symbols& /*symbols*/) {
  program = functionalise(program, program.block().yielded()).program;
}

void specialise_pass(Program& program, Symbols& symbols) {
  program = specialise(program, types_of(program.block().arguments()), symbols);
}

void decompose_pass(Program& program, Symbols& symbols) { program = decompose(program, symbols); }

constexpr std::string_view kPrimitives = R"(program(%x: float32[s0, 3], %y: float32[s0, 3]) {
  %a = prim.sub(%x, %y) : float32[s0, 3]
  %b = prim.sub(%y, %x) : float32[s0, 3]
  %c = exp(%a) : float32[s0, 3]
  yield((%b, %c))
})";

TEST(Passes, LeaveDistinctPrimitivesAlone) {
  for (const Pass pass : {specialise_pass, expand_gradients, decompose_pass, simplify}) {
    expect_unchanged(pass, kPrimitives);
  }
}

TEST(Functionalise, CarriesACapturedCounterThroughItsLoop) {
  expect_pass(functionalise_pass, R"(program() {
    %limit = data(name="limit", shape=[], dtype=int64) : int64[] <"limit">
    %count = data(name="count", shape=[], dtype=int64) : int64[] <"count">
    %go = less_than(%count, %limit) : bool[]
    while(%go, ()) () {
      %unused = increment_(%count) : int64[]
      %again = less_than(%count, %limit) : bool[]
      yield((%again))
    }
    yield((%count))
  })",
              R"(program(%limit: int64[], %count: int64[]) {
    %go = less_than(%count, %limit) : bool[]
    %last = while(%go, (%count), site=0) : int64[] (%now: int64[]) {
      %next = increment_(%now) : int64[]
      %again = less_than(%next, %limit) : bool[]
      yield((%again, %next))
    }
    yield((%last))
  })");
}

TEST(Functionalise, DoesNotCarryWhatALoopOnlyReads) {
  const std::string rest = ") : bool[] (%v: bool[]) { yield((%v, %go)) } yield((%r)) }";
  expect_pass(functionalise_pass,
              R"(program() { %go = data(name="go", shape=[], dtype=bool) : bool[] <"go"> %r = while(%go, (%go))" + rest,
              "program(%go: bool[]) { %r = while(%go, (%go), site=0" + rest);
}

TEST(Functionalise, ReturnsOnlyTheScopeEntriesThatChange) {
  const Program program = parse(R"(program() {
    %w = parameter(name="w", shape=[], dtype=float32) : float32[] <"w", persistable>
    %k = parameter(name="k", shape=[], dtype=float32) : float32[] <"k", persistable>
    %before = add(%w, %k) : float32[]
    %unused = increment_(%w) : float32[]
  })");
  const Functional functional = functionalise(program, {program.block().operations()[2]->result()});
  EXPECT_EQ(functional.scope_writes, std::vector<std::string>{"w"});
  EXPECT_FALSE(functional.takes_random_key);
  expect_text(functional.program, R"(program(%w: float32[], %k: float32[]) {
    %before = add(%w, %k) : float32[]
    %after = increment_(%w) : float32[]
    yield((%before, %after))
  })");
}

TEST(Specialise, TakesTypesFromTheRealInputs) {
  const Program declared = parse(R"(program(%x: float32[s0, 3], %y: float32[s0, 3]) {
    %sum = add(%x, %y) : float32[s0, 3]
    %kept = relu(%sum) : float32[s0, 3]
    yield((%kept))
  })");
  Symbols symbols;
  expect_text(specialise(declared, {{DType::kFloat64, {7}}, {DType::kFloat64, {7}}}, symbols),
              R"(program(%x: float64[7], %y: float64[7]) {
    %sum = prim.add(%x, %y) : float64[7]
    %kept = relu(%sum) : float64[7]
    yield((%kept))
  })");
}

TEST(Specialise, ReportsAFaultAtTheUsersLine) {
  const Program declared = parse(R"(program(%x: float32[s0], %y: float32[s1]) {
    %sum = add(%x, %y) : float32[s0] @at "model.py":9
  })");
  Symbols symbols;
  expect_value_error(
      [&] {
        specialise(declared, {{DType::kFloat32, {2}}, {DType::kFloat32, {3}}}, symbols);
      },
      "at model.py:9");
}

TEST(ExpandGradients, UsesTheForwardResultAndGivesZerosWhereNothingFlows) {
  expect_pass(expand_gradients, R"(program(%x: float32[s0], %g: float32[s0], %other: float32[]) {
    %y = exp(%x) : float32[s0]
    %dx, %dother = grad((%y), (%g), (%x, %other), ()) : float32[s0], float32[] @backward
    yield((%dx, %dother))
  })",
              R"(program(%x: float32[s0], %g: float32[s0], %other: float32[]) {
    %y = exp(%x) : float32[s0]
    %dx = prim.mul(%g, %y) : float32[s0] @backward
    %zero = prim.constant(value=0.0, dtype=float32) : float32[] @backward
    yield((%dx, %zero))
  })");
}

TEST(ExpandGradients, StopsAtABlockedValue) {
  expect_pass(expand_gradients, R"(program(%x: float32[], %g: float32[]) {
    %a = exp(%x) : float32[]
    %y = prim.add(%a, %x) : float32[]
    %dx = grad((%y), (%g), (%x), (%a)) : float32[]
    yield((%dx))
  })",
              "program(%x: float32[], %g: float32[]) { yield((%g)) }");
}

TEST(Decompose, OpensAnOpThatHasAGradientRule) {
  constexpr std::string_view kRelu = "program(%x: float32[s0]) { %y = relu(%x) : float32[s0] yield((%y)) }";
  expect_unchanged(specialise_pass, kRelu);
  expect_pass(decompose_pass, kRelu, R"(program(%x: float32[s0]) {
    %zero = prim.constant(value=0.0, dtype=float32, shape=[s0]) : float32[s0]
    %y = prim.max(%x, %zero) : float32[s0]
    yield((%y))
  })");
}

TEST(Simplify, CancelsInversesMergesTwinsAndErasesTheDead) {
  expect_pass(simplify, R"(program(%x: float32[s0, 3]) {
    %t = prim.transpose(%x, permutation=[1, 0]) : float32[3, s0]
    %back = prim.transpose(%t, permutation=[1, 0]) : float32[s0, 3]
    %same = assign(%back) : float32[s0, 3]
    %a = exp(%x) : float32[s0, 3]
    %b = exp(%same) : float32[s0, 3]
    %dead = exp(%b) : float32[s0, 3]
    %c = prim.add(%a, %b) : float32[s0, 3]
    yield((%c))
  })",
              R"(program(%x: float32[s0, 3]) {
    %a = exp(%x) : float32[s0, 3]
    %c = prim.add(%a, %a) : float32[s0, 3]
    yield((%c))
  })");
}

TEST(Simplify, TellsTheTwoZerosApart) {
  expect_unchanged(simplify, R"(program() {
    %a = prim.constant(value=0.0, dtype=float32) : float32[]
    %b = prim.constant(value=-0.0, dtype=float32) : float32[]
    yield((%a, %b))
  })");
}

TEST(Simplify, DoesNotTakeAValueThatCanFailOutOfALoop) {
  expect_unchanged(simplify, R"(program(%go: bool[], %x: int64[]) {
    %r = while(%go, (%x)) : int64[] (%v: int64[]) { %inside = prim.div(%x, %x) : int64[] yield((%go, %inside)) }
    %outside = prim.div(%x, %x) : int64[]
    yield((%r, %outside))
  })");
}

TEST(Simplify, HoistsAnInvariantAndDropsAVariableThatOnlyFeedsItself) {
  expect_pass(simplify, R"(program(%go: bool[], %x: float32[]) {
    %r, %idle = while(%go, (%x, %x)) : float32[], float32[] (%v: float32[], %w: float32[]) {
      %same = exp(%x) : float32[]
      %next = prim.add(%v, %same) : float32[]
      %spin = prim.add(%w, %v) : float32[]
      yield((%go, %next, %spin))
    }
    yield((%r))
  })",
              R"(program(%go: bool[], %x: float32[]) {
    %same = exp(%x) : float32[]
    %r = while(%go, (%x)) : float32[] (%v: float32[]) { %next = prim.add(%v, %same) : float32[] yield((%go, %next)) }
    yield((%r))
  })");
}

}  // namespace
}  // namespace piragua
