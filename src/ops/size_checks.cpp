#include "ops/size_checks.h"

#include <algorithm>

#include "ops/builder.h"

namespace piragua {
namespace {

Symbols& symbols() { return Builder::current().symbols(); }

/// Whether `value` passes `test`, with a guard if that took a hint; nothing if it cannot be known yet.
std::optional<bool> decide(const Size& value, Guard::Test test) {
  const bool asks_zero = test == Guard::Test::kZero;
  if (asks_zero ? value.is(0) : provably_non_negative(value)) return true;
  if (provably_non_negative(-value - 1) || (asks_zero && provably_non_negative(value - 1))) return false;
  const std::optional<std::int64_t> hint = symbols().hint(value);
  if (!hint) return std::nullopt;
  const bool passes = asks_zero ? *hint == 0 : *hint >= 0;
  if (asks_zero) {
    symbols().guard(value, passes ? test : Guard::Test::kNonZero);
  } else {
    symbols().guard(passes ? value : -value - 1, test);
  }
  return passes;
}

std::string describe(const Size& size) {
  const std::optional<std::int64_t> hint = symbols().hint(size);
  return hint ? std::to_string(*hint) : "-1";
}

void require_relation(const Size& a, const Size& b, Guard::Test test, const std::string& problem) {
  const std::optional<bool> holds = decide(b - a, test);
  const bool is_equality = test == Guard::Test::kZero;
  if (!holds && !symbols().is_declaration()) emit_all("prim.check_sizes", {Shape{a, b}, is_equality, problem});
  if (holds == false) fail(ErrorKind::kValue, "{}", size_mismatch(problem, describe(a), describe(b), is_equality));
}

Size broadcast_sizes(const Size& a, const Size& b, const std::function<std::string()>& problem) {
  if (a.is(1)) return b;
  if (b.is(1) || a == b) return a;
  const std::optional<bool> same = decide(a - b, Guard::Test::kZero);
  if (same != true) {
    if (is_equal(a, 1)) return b;
    if (is_equal(b, 1)) return a;
    // Two declared sizes that cannot be equal still broadcast if one turns out to be 1.
    const bool is_open = symbols().is_declaration() && !(a.is_constant() && b.is_constant());
    if (same == false && is_open) return symbols().add();
    const bool is_settled = symbols().is_declaration() || (symbols().hint(a) && symbols().hint(b));
    if (same == false && is_settled) fail(ErrorKind::kValue, "{}", problem());
    if (symbols().outcome(kBroadcastSite) != 0) {
      // Either may be a 1, unless it is known. The operands are checked as they are broadcast to the result.
      if (!symbols().hint(a) && !symbols().hint(b)) return max(a, b) * min(min(a, b), 1);
    } else if (!symbols().is_declaration()) {
      emit_all("prim.check_broadcast", {Shape{a, b}, false, problem()});
    }
  }
  // Prefer the size that says more, and then the one that is known sooner.
  return b.is_constant() || (!symbols().hint(a) && symbols().hint(b)) ? b : a;
}

}  // namespace

std::string size_mismatch(const std::string& problem, const std::string& a, const std::string& b, bool is_equality) {
  if (!is_equality && a == "0") return fmt::format("{} (it is {})", problem, b);
  return fmt::format("{} ({} {} {})", problem, a, is_equality ? "is not" : "exceeds", b);
}

bool is_equal(const Size& a, const Size& b) { return decide(a - b, Guard::Test::kZero).value_or(false); }

bool is_less(const Size& a, const Size& b) { return decide(b - a - 1, Guard::Test::kNonNegative).value_or(false); }

void require_equal(const Size& a, const Size& b, const std::string& problem) {
  require_relation(a, b, Guard::Test::kZero, problem);
}

void require_at_most(const Size& a, const Size& b, const std::string& problem) {
  require_relation(a, b, Guard::Test::kNonNegative, problem);
}

void require_same_shape(const Shape& a, const Shape& b, const std::string& problem) {
  if (a == b) return;
  const std::string detailed = fmt::format("{}, but {} and {} differ", problem, describe(a), describe(b));
  require(a.size() == b.size(), "{}", detailed);
  for (std::size_t axis = 0; axis < a.size(); ++axis) require_equal(a[axis], b[axis], detailed);
}

Size checked_size(const Size& size, const std::string& problem) {
  require_at_most(0, size, problem);
  return max(size, 0);
}

Shape broadcast_shapes(const Shape& a, const Shape& b) {
  const auto problem = [&] {
    return fmt::format("shapes {} and {} cannot be broadcast together", describe(a), describe(b));
  };
  Shape result = a.size() >= b.size() ? a : b;
  for (std::size_t back = 1; back <= std::min(a.size(), b.size()); ++back) {
    result[result.size() - back] = broadcast_sizes(a[a.size() - back], b[b.size() - back], problem);
  }
  return result;
}

bool is_broadcast_open(const Size& size, const Size& wanted) {
  return symbols().outcome(kBroadcastSite) != 0 && !symbols().hint(size) && !is_equal(size, wanted);
}

void require_broadcastable(const Size& size, const Size& wanted, const std::string& problem) {
  // A declared size that cannot be the wanted one, such as that of x[:1], may still turn out to be 1.
  if (symbols().is_declaration() && decide(size - 1, Guard::Test::kZero) != false) return;
  if (symbols().is_declaration() || symbols().hint(size)) return require_equal(size, wanted, problem);
  emit_all("prim.check_broadcast", {Shape{size, wanted}, is_broadcast_open(size, wanted), problem});
}

Size wrap_negative(const Size& position, const Size& extent) {
  if (provably_non_negative(position)) return position;
  return position - extent * max(min(position, 0), -1);
}

int normalize_axis(std::int64_t axis, int rank) {
  const int span = std::max(rank, 1);
  require(axis >= -span && axis < span, "axis {} is out of range for a tensor with {} axes", axis, rank);
  return static_cast<int>(axis < 0 ? axis + span : axis);
}

Ints normalize_axes(const Ints& axes, int rank) {
  std::vector<bool> chosen(std::max(rank, 1), axes.empty());
  for (const std::int64_t axis : axes) chosen[normalize_axis(axis, rank)] = true;
  Ints result;
  for (int axis = 0; axis < rank; ++axis) {
    if (chosen[axis]) result.push_back(axis);
  }
  return result;
}

std::string describe(const Shape& shape) {
  std::string text;
  for (const Size& size : shape) text += (text.empty() ? "" : ", ") + describe(size);
  return "[" + text + "]";
}

}  // namespace piragua
