// The functions of sizes that simplify by reasoning about ranges.
#include <algorithm>
#include <numeric>

#include "base/size.h"

namespace piragua {
namespace {

using Bound = std::optional<Size>;
using Factors = std::vector<std::shared_ptr<const Atom>>;

bool is_counter(const Atom& atom) { return atom.kind == Atom::Kind::kAxis || atom.kind == Atom::Kind::kNode; }

bool is_non_negative(const Atom& atom) {
  switch (atom.kind) {
    case Atom::Kind::kFloorDiv:
      return provably_non_negative(atom.left);
    case Atom::Kind::kMin:
      return provably_non_negative(atom.left) && provably_non_negative(atom.right);
    case Atom::Kind::kMax:
      return provably_non_negative(atom.left) || provably_non_negative(atom.right);
    default:
      return true;
  }
}

bool all_non_negative(const Factors& factors) {
  return std::all_of(factors.begin(), factors.end(), [](const auto& atom) { return is_non_negative(*atom); });
}

bool has_only_positive_terms(const Size& size) {
  const auto terms = size.terms();
  return size.constant() >= 0 && std::all_of(terms.begin(), terms.end(), [](const Term& term) {
           return term.coefficient > 0 && all_non_negative(term.factors);
         });
}

Bound bound(const Size& size, bool upper);

Bound bound(const Atom& atom, bool upper) {
  if (is_counter(atom)) return upper ? atom.left - 1 : 0;
  if (!has_counter(atom.left) && !has_counter(atom.right)) return Size::from_atom(atom);
  const Bound left = bound(atom.left, upper);
  if (atom.kind == Atom::Kind::kFloorDiv) {
    return left && !has_counter(atom.right) ? Bound(floor_div(*left, atom.right)) : std::nullopt;
  }
  const Bound right = bound(atom.right, upper);
  if (!left || !right) return std::nullopt;
  return atom.kind == Atom::Kind::kMin ? min(*left, *right) : max(*left, *right);
}

/// A bound in symbols alone, taking each term at its own extreme.
Bound bound(const Size& size, bool upper) {
  Size total = size.constant();
  for (const Term& term : size.terms()) {
    Size value = Size::from_terms({term}, 0);
    if (has_counter(value)) {
      if (term.factors.size() > 1 && !all_non_negative(term.factors)) return std::nullopt;
      value = term.coefficient;
      for (const auto& atom : term.factors) {
        const Bound factor = bound(*atom, upper == (term.coefficient > 0));
        if (!factor) return std::nullopt;
        value = value * *factor;
      }
    }
    total = total + value;
  }
  return total;
}

/// Removes `divisor`'s factors from `factors`, if all are there.
bool divide_factors(Factors& factors, const Factors& divisor) {
  for (const auto& wanted : divisor) {
    const auto found = std::find_if(factors.begin(), factors.end(),
                                    [&](const auto& atom) { return compare_forms(*atom, *wanted) == 0; });
    if (found == factors.end()) return false;
    factors.erase(found);
  }
  return true;
}

Term leading_term(const Size& size) { return size.is_constant() ? Term{size.constant(), {}} : size.terms()[0]; }

std::int64_t floor_div_numbers(std::int64_t a, std::int64_t b) {
  if (b == 0) return 0;
  // The lowest number over -1 would trap; this raises an overflow.
  if (b == -1) return (-Size(a)).constant();
  return a / b - static_cast<std::int64_t>(a % b != 0 && (a < 0) != (b < 0));
}

/// Long division: `rest` keeps the terms that the divisor's leading term does not divide.
Size take_multiples(Size& rest, const Size& divisor) {
  const Term lead = leading_term(divisor);
  Size quotient = 0;
  for (bool progress = true; progress;) {
    progress = false;
    for (const Term& candidate : rest.terms()) {
      Term term = candidate;
      const bool is_multiple = lead.coefficient == -1 || term.coefficient % lead.coefficient == 0;
      if (!is_multiple || !divide_factors(term.factors, lead.factors)) continue;
      term.coefficient = floor_div_numbers(term.coefficient, lead.coefficient);
      const Size multiple = Size::from_terms({std::move(term)}, 0);
      quotient = quotient + multiple;
      rest = rest - multiple * divisor;
      progress = true;
      break;
    }
  }
  return quotient;
}

/// `rest` has no term that is a multiple of the divisor.
Size divide_rest(const Size& rest, const Size& divisor) {
  if (rest.is(-1)) return -1;
  if (rest.is(0) || (provably_non_negative(rest) && provably_non_negative(divisor - 1 - rest))) return 0;
  if (divisor.is_constant()) {
    std::int64_t common = divisor.constant();
    for (const Term& term : rest.terms()) common = std::gcd(common, term.coefficient);
    if (common > 1) return floor_div(floor_div(rest, common), divisor.constant() / common);
    const Size inner = rest - rest.constant();
    // Merged without limit, the divisors of a chain of strided slices would overflow.
    constexpr std::int64_t kLargestMerged = std::int64_t{1} << 40;
    if (const Atom* atom = inner.as_atom(); atom && atom->kind == Atom::Kind::kFloorDiv && atom->right.is_constant() &&
                                            atom->right.constant() <= kLargestMerged / divisor.constant()) {
      return floor_div(atom->left + rest.constant() * atom->right, atom->right * divisor);
    }
  }
  return Size::from_atom({Atom::Kind::kFloorDiv, 0, rest, divisor});
}

/// Rewrites n - max(n - 2, 0) as min(2, n), where that leaves one side constant.
Size with_rest_inside(const Size& size) {
  if (size.terms().size() != 2) return size;
  for (const Term& term : size.terms()) {
    const Atom& atom = *term.factors[0];
    if (term.factors.size() != 1 || term.coefficient != -1 || atom.kind < Atom::Kind::kMin) continue;
    const Size rest = size + Size::from_atom(atom), left = rest - atom.left, right = rest - atom.right;
    if (left.is_constant() || right.is_constant()) {
      return atom.kind == Atom::Kind::kMin ? max(left, right) : min(left, right);
    }
  }
  return size;
}

/// Rewrites max(0, max(0, max(0, n - 1) - 1) - 1) as max(0, n - 3), or proofs about a chain of slices would take time
/// that is quartic in its length. Short nests stay, since the sizes of their steps cancel against each other.
Bound unnested(Atom::Kind kind, Size limit, Size inner) {
  constexpr int kDeepestNest = 4;
  int depth = 0;
  for (;; ++depth) {
    const std::int64_t shift = inner.constant();
    const Size unshifted = inner - shift;
    const Atom* atom = unshifted.as_atom();
    if (!atom || atom->kind != kind || !atom->left.is_constant()) break;
    limit = apply(kind, limit, atom->left + shift);
    inner = atom->right + shift;
  }
  return depth < kDeepestNest ? Bound() : apply(kind, limit, inner);
}

Size extreme(Atom::Kind kind, const Size& a, const Size& b) {
  const bool is_min = kind == Atom::Kind::kMin;
  if (a.is_constant() && b.is_constant()) return (a.constant() < b.constant()) == is_min ? a : b;
  // Callers pass the int64 extremes for "no bound"; no real size comes near them.
  constexpr std::int64_t kUnbounded = std::int64_t{1} << 62;
  for (const auto& [x, y] : {std::pair(&a, &b), std::pair(&b, &a)}) {
    if (x->is_constant() && x->constant() >= kUnbounded) return is_min ? *y : *x;
    if (x->is_constant() && x->constant() <= -kUnbounded) return is_min ? *x : *y;
  }
  if (provably_non_negative(b - a)) return is_min ? a : b;
  if (provably_non_negative(a - b)) return is_min ? b : a;
  if (a.is_constant() || b.is_constant()) {
    if (const Bound flat = a.is_constant() ? unnested(kind, a, b) : unnested(kind, b, a)) return *flat;
  }
  return compare_forms(a, b) < 0 ? Size::from_atom({kind, 0, a, b}) : Size::from_atom({kind, 0, b, a});
}

}  // namespace

bool has_counter(const Size& size) {
  bool found = false;
  size.for_each_variable([&](const Atom& atom) { found |= is_counter(atom); });
  return found;
}

Size apply(Atom::Kind function, const Size& left, const Size& right) {
  if (function == Atom::Kind::kFloorDiv) return floor_div(left, right);
  return function == Atom::Kind::kMin ? min(left, right) : max(left, right);
}

bool provably_non_negative(const Size& a) {
  if (has_only_positive_terms(a)) return true;
  if (has_counter(a)) {
    const Bound lowest = bound(a, false);
    return lowest && provably_non_negative(*lowest);
  }
  // With a lone minimum or maximum, try each of its sides in its place.
  constexpr std::size_t kMostTerms = 4;
  if (a.terms().size() > kMostTerms) return false;
  for (const Term& term : a.terms()) {
    const Atom& atom = *term.factors[0];
    if (term.factors.size() != 1 || atom.kind < Atom::Kind::kMin) continue;
    const Size rest = a - Size::from_terms({term}, 0);
    const bool left = provably_non_negative(rest + term.coefficient * atom.left);
    const bool either_suffices = (atom.kind == Atom::Kind::kMax) == (term.coefficient > 0);
    return left == either_suffices ? left : provably_non_negative(rest + term.coefficient * atom.right);
  }
  return false;
}

Size floor_div(const Size& a, const Size& divisor) {
  if (divisor.is(1)) return a;
  if (divisor.is(0)) return 0;
  if (a.is_constant() && divisor.is_constant()) return floor_div_numbers(a.constant(), divisor.constant());
  Size rest = a;
  Size quotient = take_multiples(rest, divisor);
  if (divisor.is_constant()) {
    const std::int64_t whole = floor_div_numbers(rest.constant(), divisor.constant());
    quotient = quotient + whole;
    rest = rest - whole * divisor.constant();
  } else if (!provably_non_negative(rest) && provably_non_negative(rest + divisor) && !rest.is(-1)) {
    // Long division takes one divisor too many out of, say, (n - 1) / n.
    quotient = quotient - 1;
    rest = rest + divisor;
  }
  return quotient + divide_rest(rest, divisor);
}

Size ceil_div(const Size& a, const Size& divisor) {
  return divisor.is_constant() ? floor_div(a + (divisor - 1), divisor) : -floor_div(-a, divisor);
}

Size mod(const Size& a, const Size& divisor) { return a - floor_div(a, divisor) * divisor; }
Size min(const Size& a, const Size& b) { return extreme(Atom::Kind::kMin, a, b); }
Size max(const Size& a, const Size& b) { return extreme(Atom::Kind::kMax, with_rest_inside(a), with_rest_inside(b)); }

}  // namespace piragua
