#include "passes/estimate.h"

#include <algorithm>
#include <cmath>

namespace piragua {

double estimate(const Size& size, const std::function<double(const Atom&)>& counter) {
  // An image of this side still has some pixels after it has been halved several times.
  constexpr double kSymbolValue = 1024;
  const auto value_of = [&](const Atom& atom) {
    if (atom.is_variable()) return atom.kind == Atom::Kind::kSymbol ? kSymbolValue : counter ? counter(atom) : 0;
    const double left = estimate(atom.left, counter), right = estimate(atom.right, counter);
    if (atom.kind == Atom::Kind::kFloorDiv) return right == 0 ? 0 : std::floor(left / right);
    return atom.kind == Atom::Kind::kMin ? std::min(left, right) : std::max(left, right);
  };
  auto total = static_cast<double>(size.constant());
  for (const Term& term : size.terms()) {
    auto value = static_cast<double>(term.coefficient);
    for (const auto& atom : term.factors) value *= value_of(*atom);
    total += value;
  }
  return total;
}

}  // namespace piragua
