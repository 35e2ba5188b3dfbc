#include <cmath>
#include <limits>

#include "ir/scanner.h"
#include "support.h"

namespace piragua {
namespace {

const std::string kPrinted = R"(program(%0: bool[], %1: stack<float32[div(s0+1,2), max(0,s1-1)]>) {
  %2 = data(name="x", shape=[-1, 3], dtype=float32) : float32[s0, 3] <"x", needs_gradient, persistable> @at "a.py":3
  %3 = shape64(%2) : int64[2] = [s0, 3] <cuts_gradient> @optimize
  %4 = while(%0, (%2)) : float32[s0, 3] @at "b c.py":12 (%5: float32[s0, 3]) {
    %6 = matmul(%5, %2, transpose_y=true) : float32[s0, s0] @backward
    yield((%0, %5))
  }
  yield((%4, %3))
}
)";

std::string repeated(std::string_view text, int count) {
  std::string result;
  for (int i = 0; i < count; ++i) result += text;
  return result;
}

TEST(Text, ParsesBackToItself) {
  const Program program = parse(kPrinted);
  EXPECT_EQ(to_text(program.block(), true), kPrinted);
  EXPECT_EQ(program.block().front()->location.file(), "a.py");
  EXPECT_THAT(to_text(program.block()), testing::Not(testing::HasSubstr("@at")));
}

TEST(Text, ReadsTheSameWithAByteOrderMarkAndWindowsLineEnds) {
  std::string saved = "\xEF\xBB\xBF";
  for (const char c : kPrinted) saved += c == '\n' ? " \t\r\n" : std::string(1, c);
  EXPECT_EQ(to_text(parse(saved).block(), true), kPrinted);
}

TEST(Text, StringsOfAnyBytesStayText) {
  std::string odd = " \") } %0 = \\22 ";
  for (int byte = 0; byte < 256; ++byte) odd += static_cast<char>(byte);
  const Program program = parse(kPrinted);
  Operation& op = *program.block().front();
  op.set_attribute("name", odd);
  op.result().marks().name = odd;
  op.location = Location(odd, 1);

  const Program again = parse(to_text(program.block(), true));
  const Operation& twin = *again.block().front();
  EXPECT_EQ(std::get<std::string>(twin.attribute("name")), odd);
  EXPECT_EQ(twin.result().marks().name, odd);
  EXPECT_EQ(twin.location.file(), odd);
}

TEST(Text, LiteralsKeepTheirKindAndTheirBits) {
  using Limits = std::numeric_limits<double>;
  const Size n = Size::symbol(0);
  const Attributes literals{{},
                            Scalar(true),
                            Scalar(1.0),
                            Scalar(-0.0),
                            Scalar(0.1),
                            Scalar(1e300),
                            Scalar(Limits::denorm_min()),
                            Scalar(-Limits::infinity()),
                            Scalar(Limits::quiet_NaN()),
                            Scalar(1.5, -0.0),
                            lowest_of(DType::kInt64),
                            DType::kBFloat16,
                            Shape{INT64_MIN, INT64_MAX, -n, min(n * n - 3, 7), floor_div(n, Size::symbol(1))},
                            Bytes{std::make_shared<const std::string>(3, '\0')}};
  for (const Attribute& literal : literals) {
    const std::string text = to_text(literal);
    EXPECT_TRUE(Scanner(text).literal() == literal) << text;
  }
}

TEST(Text, AFaultNamesItsLine) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"%a = frobnicate(%x) : float32[]", "there is no op 'frobnicate'"},
      {"%a = exp(%y) : float32[]", "%y is not defined"},
      {"%x = exp(%x) : float32[]", "%x is defined twice"},
      {"%a = exp(%x) : float33[]", "expected a dtype"},
      {"%a = exp(%x) : float32[n]", "expected a size"},
      {"%a = exp(%x, base=2) : float32[]", "exp has no such parameter"},
      {R"(set_parameter(%x, name="\zz"))", "expected two hexadecimal digits"},
      {"while(%x, ()) () { %a = exp(%x) : float32[] yield((%x)) } yield((%a))", "a region's value is used outside"},
      {"} trailing", "expected the end"}};
  for (const auto& entry : cases) {
    expect_value_error([&] { parse("program(%x: float32[]) {\n\n" + entry.first + "}"); },
                       "line 3 of the program text: " + entry.second);
  }
}

TEST(Text, EveryTruncationIsRefused) {
  for (std::size_t length = 0; length + 1 < kPrinted.size(); ++length) {
    expect_value_error([&] { parse(kPrinted.substr(0, length)); }, "of the program text");
  }
}

TEST(Text, NestingHasALimit) {
  const auto loops = [](int depth) {
    return "program(%c: bool[]) {" + repeated("while(%c, ()) () {", depth) + repeated("yield((%c)) }", depth + 1);
  };
  EXPECT_EQ(all_operations(parse(loops(Scanner::kDeepestNesting)).block()).size(), 2U * Scanner::kDeepestNesting + 1);
  expect_value_error([&] { parse(loops(Scanner::kDeepestNesting + 1)); }, "regions nest deeper than 64");
  expect_value_error([] { parse("program(%x: bool[" + repeated("min(", 100000)); }, "a size nests deeper than 64");
  expect_value_error([] { parse("program(%x: bool[" + repeated("s0+", 100000)); }, "more than 256 parts");
}

}  // namespace
}  // namespace piragua
