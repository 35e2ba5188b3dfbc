#include "base/size.h"

#include "support.h"

namespace piragua {
namespace {

const Size n = Size::symbol(0), m = Size::symbol(1);

TEST(Size, EqualPolynomialsHaveOneForm) {
  EXPECT_EQ(n + m, m + n);
  EXPECT_EQ((n * m).hash(), (m * n).hash());
  EXPECT_EQ((n + 1) * (n - 1), n * n - 1);
  EXPECT_TRUE((n * m - m * n).is(0));
  EXPECT_NE(n + m, n * m);
  EXPECT_EQ(((n + 2) * (m - 3)).to_string(), "s0*s1-3*s0+2*s1-6");
}

TEST(Size, DivisionTakesOutWholeMultiples) {
  EXPECT_EQ(floor_div(6 * n * m, 3 * m), 2 * n);
  EXPECT_EQ(floor_div(4 * n + 7, 4), n + 1);
  EXPECT_EQ(floor_div(floor_div(n, 2), 3), floor_div(n, 6));
  EXPECT_EQ(mod(4 * n + 7, 4), 3);
  EXPECT_EQ(floor_div(-7, 2), -4);
  EXPECT_EQ(ceil_div(7, 2), 4);
  EXPECT_EQ(floor_div(n, m).evaluate(Ints{5, 0}), 0);
}

TEST(Size, RangesDecideExtremes) {
  EXPECT_EQ(min(n, n + m), n);
  EXPECT_EQ(max(n, 0), n);
  EXPECT_EQ(min(Size::axis(0, n), n), Size::axis(0, n));
  EXPECT_EQ(min(n, m), min(m, n));
  EXPECT_EQ(max(n - 1, 0).to_string(), "max(0,s0-1)");
  EXPECT_FALSE(provably_non_negative(n - m));
}

TEST(Size, UnflatteningUndoesFlattening) {
  const Shape shape{n, 3, m}, index{Size::axis(0, n), Size::axis(1, 3), Size::axis(2, m)};
  const Size flat = flatten_index(index, shape);
  EXPECT_EQ(flat.stride_of(0), 3 * m);
  EXPECT_EQ(unflatten_index(flat, shape), index);
  EXPECT_EQ(floor_div(index[0], 2).stride_of(0), std::nullopt);
}

TEST(Size, OverflowIsAnError) {
  const std::int64_t huge = std::int64_t{1} << 62;
  expect_value_error([&] { return Size(huge) + huge; }, "overflows");
  expect_value_error([&] { product(Shape{n, huge, 2}); }, "overflows");
  expect_value_error([&] { (n * m).evaluate(Ints{huge, 2}); }, "overflows");
  // Program text can hold any divisor.
  const std::int64_t lowest = INT64_MIN;
  expect_value_error([&] { floor_div(lowest, -1); }, "overflows");
  expect_value_error([&] { floor_div(n * lowest, -n); }, "overflows");
}

/// An expression, with its value in plain integers and the way that it was written.
struct Sample {
  Size size;
  std::int64_t value;
  std::string text;
};

/// Draws values for two symbols and two axes, and then expressions over them.
class RandomSizes {
 public:
  explicit RandomSizes(int seed)
      : dice_(seed),
        symbols_{dice_.between(1, 7), dice_.between(0, 7)},
        axes_{dice_.between(0, static_cast<int>(symbols_[0]) - 1), dice_.between(0, 3)} {}

  Sample expression(int depth) {
    if (depth == 0) return leaf();
    const int kind = dice_.between(0, 7);
    const Sample a = expression(depth - 1);
    const Sample b = kind < 6 ? expression(dice_.between(0, depth - 1)) : divisor();
    const auto text = [&](const char* name) { return fmt::format("{}({}, {})", name, a.text, b.text); };
    if (kind < 2) return {a.size + b.size, a.value + b.value, text("add")};
    if (kind == 2) return {a.size - b.size, a.value - b.value, text("sub")};
    if (kind == 3) return {a.size * b.size, a.value * b.value, text("mul")};
    if (kind == 4) return {min(a.size, b.size), std::min(a.value, b.value), text("min")};
    if (kind == 5) return {max(a.size, b.size), std::max(a.value, b.value), text("max")};
    const std::int64_t remainder = (a.value % b.value + b.value) % b.value;
    if (kind == 6) return {mod(a.size, b.size), remainder, text("mod")};
    return {floor_div(a.size, b.size), (a.value - remainder) / b.value, text("div")};
  }

  std::int64_t value_of(const Atom& atom) const { return (atom.kind == Atom::Kind::kAxis ? axes_ : symbols_)[atom.id]; }
  std::string point() const { return fmt::format("s = {}, i = {}", to_string(symbols_), to_string(axes_)); }

 private:
  Sample leaf() {
    const int kind = dice_.between(0, 2), id = dice_.between(0, 1), number = dice_.between(-4, 8);
    if (kind == 0) return {number, number, std::to_string(number)};
    const Size variable = kind == 1 ? Size::symbol(id) : Size::axis(id, id == 0 ? n : 4);
    return {variable, value_of(*variable.as_atom()), variable.to_string()};
  }

  Sample divisor() {
    for (;;) {
      Sample candidate = expression(dice_.between(0, 1));
      if (candidate.value > 0) return candidate;
    }
  }

  Dice dice_;
  Ints symbols_, axes_;
};

TEST(Size, SimplifiedExpressionsEvaluateLikeIntegers) {
  for (int seed = 0; seed < 10000; ++seed) {
    RandomSizes sizes(seed);
    const Sample sample = sizes.expression(1 + seed % 3);
    SCOPED_TRACE(fmt::format("seed {}: {} became {}; {}", seed, sample.text, sample.size.to_string(), sizes.point()));
    ASSERT_EQ(sample.size.evaluate([&](const Atom& atom) { return sizes.value_of(atom); }), sample.value);
    ASSERT_EQ(sample.size.substitute([&](const Atom& atom) { return Size(sizes.value_of(atom)); }), sample.value);
    ASSERT_TRUE(sample.value >= 0 || !provably_non_negative(sample.size));
  }
}

}  // namespace
}  // namespace piragua
