#include "ops/symbols.h"

#include <algorithm>

namespace piragua {

bool Guard::holds(std::span<const std::int64_t> symbols) const {
  const std::int64_t number = value.evaluate(symbols);
  return test == Test::kNonNegative ? number >= 0 : (number == 0) == (test == Test::kZero);
}

Size Symbols::add(std::optional<std::int64_t> hint) {
  hints_.push_back(hint);
  return Size::symbol(count() - 1);
}

void Symbols::reserve(int count) { hints_.resize(std::max(count, this->count())); }

std::optional<std::int64_t> Symbols::hint(const Size& size) const {
  bool is_known = true;
  size.for_each_variable([&](const Atom& atom) { is_known &= atom.id < count() && hints_[atom.id].has_value(); });
  if (!is_known) return std::nullopt;
  return size.evaluate([&](const Atom& atom) { return hints_[atom.id].value_or(0); });
}

void Symbols::guard(const Size& value, Guard::Test test) {
  const Guard added{value, test};
  if (std::find(guards_.begin(), guards_.end(), added) == guards_.end()) guards_.push_back(added);
}

std::map<int, Size> Symbols::equalities() const {
  std::map<int, Size> found;
  for (const Guard& guard : guards_) {
    if (guard.test != Guard::Test::kZero) continue;
    const Size difference = substitute_symbols(guard.value, found);
    // Solve for the latest symbol that stands alone, so that the earliest inputs keep theirs.
    std::optional<std::pair<int, Size>> solution;
    for (const Term& term : difference.terms()) {
      const Atom& atom = *term.factors[0];
      if (term.factors.size() != 1 || atom.kind != Atom::Kind::kSymbol || std::abs(term.coefficient) != 1) continue;
      const Size other_side = Size::symbol(atom.id) - difference * term.coefficient;
      bool is_circular = false;
      other_side.for_each_variable([&](const Atom& variable) { is_circular |= variable.id == atom.id; });
      if (!is_circular && provably_non_negative(other_side)) solution = {atom.id, other_side};
    }
    if (!solution) continue;
    for (auto& [id, size] : found) size = substitute_symbols(size, {*solution});
    found.insert(*solution);
  }
  return found;
}

Size substitute_symbols(const Size& size, const std::map<int, Size>& replacements) {
  return size.substitute([&](const Atom& atom) {
    const auto found = replacements.find(atom.id);
    return found != replacements.end() ? std::optional(found->second) : std::nullopt;
  });
}

}  // namespace piragua
