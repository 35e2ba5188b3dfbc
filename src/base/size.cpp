// The polynomial algebra of sizes. Division, minimum and maximum are in size_bounds.cpp.
#include "base/size.h"

#include <algorithm>

#include "base/error.h"
#include "base/hash.h"

namespace piragua {
namespace {

[[noreturn]] void overflow() { fail(ErrorKind::kValue, "a size overflows 64 bits"); }

std::int64_t add(std::int64_t a, std::int64_t b) {
  std::int64_t result = 0;
  if (__builtin_add_overflow(a, b, &result)) overflow();
  return result;
}

std::int64_t multiply(std::int64_t a, std::int64_t b) {
  std::int64_t result = 0;
  if (__builtin_mul_overflow(a, b, &result)) overflow();
  return result;
}

int order(std::int64_t a, std::int64_t b) { return static_cast<int>(a > b) - static_cast<int>(a < b); }

/// Higher degrees first, which makes the first term the leading one for polynomial division.
int compare_factors(const Term& a, const Term& b) {
  if (a.factors.size() != b.factors.size()) return a.factors.size() > b.factors.size() ? -1 : 1;
  for (std::size_t i = 0; i < a.factors.size(); ++i) {
    if (const int result = compare_forms(*a.factors[i], *b.factors[i])) return result;
  }
  return 0;
}

template <class Lookup>
std::int64_t evaluate_with(const Size& size, const Lookup& variable) {
  std::int64_t total = size.constant();
  for (const Term& term : size.terms()) {
    std::int64_t value = term.coefficient;
    for (const auto& atom : term.factors) {
      value = multiply(value, atom->is_variable() ? variable(*atom)
                                                  : apply(atom->kind, evaluate_with(atom->left, variable),
                                                          evaluate_with(atom->right, variable))
                                                        .constant());
    }
    total = add(total, value);
  }
  return total;
}

std::string atom_text(const Atom& atom) {
  switch (atom.kind) {
    case Atom::Kind::kSymbol:
      return fmt::format("s{}", atom.id);
    case Atom::Kind::kAxis:
      return fmt::format("i{}", atom.id);
    case Atom::Kind::kNode:
      return fmt::format("v{}", atom.id);
    default: {
      const char* name = atom.kind == Atom::Kind::kFloorDiv ? "div" : atom.kind == Atom::Kind::kMin ? "min" : "max";
      return fmt::format("{}({},{})", name, atom.left.to_string(), atom.right.to_string());
    }
  }
}

}  // namespace

Size Size::from_atom(Atom atom) {
  Size size;
  size.terms_ = std::make_shared<const std::vector<Term>>(1, Term{1, {std::make_shared<const Atom>(std::move(atom))}});
  return size;
}

Size Size::from_terms(std::vector<Term> terms, std::int64_t constant) {
  std::sort(terms.begin(), terms.end(), [](const Term& a, const Term& b) { return compare_factors(a, b) < 0; });
  std::vector<Term> merged;
  merged.reserve(terms.size());
  for (Term& term : terms) {
    if (term.factors.empty()) {
      constant = add(constant, term.coefficient);
    } else if (!merged.empty() && compare_factors(merged.back(), term) == 0) {
      merged.back().coefficient = add(merged.back().coefficient, term.coefficient);
    } else {
      merged.push_back(std::move(term));
    }
  }
  std::erase_if(merged, [](const Term& term) { return term.coefficient == 0; });
  Size size(constant);
  if (!merged.empty()) size.terms_ = std::make_shared<const std::vector<Term>>(std::move(merged));
  return size;
}

Size Size::symbol(int id) { return from_atom({Atom::Kind::kSymbol, id}); }

Size Size::axis(int id, const Size& extent) { return extent.is(1) ? 0 : from_atom({Atom::Kind::kAxis, id, extent}); }

Size Size::node(int id, const Size& extent) { return extent.is(1) ? 0 : from_atom({Atom::Kind::kNode, id, extent}); }

std::span<const Term> Size::terms() const { return terms_ ? std::span<const Term>(*terms_) : std::span<const Term>(); }

const Atom* Size::as_atom() const {
  if (constant_ != 0 || terms().size() != 1) return nullptr;
  const Term& term = terms()[0];
  return term.coefficient == 1 && term.factors.size() == 1 ? term.factors[0].get() : nullptr;
}

Size operator+(const Size& a, const Size& b) {
  if (a.is_constant() || b.is_constant()) {
    Size sum = a.is_constant() ? b : a;
    sum.constant_ = add(a.constant_, b.constant_);
    return sum;
  }
  std::vector<Term> terms(*a.terms_);
  terms.insert(terms.end(), b.terms_->begin(), b.terms_->end());
  return Size::from_terms(std::move(terms), add(a.constant_, b.constant_));
}

Size operator*(const Size& a, const Size& b) {
  if (a.is(1) || b.is(0)) return b;
  if (b.is(1) || a.is(0)) return a;
  const std::int64_t constant = multiply(a.constant_, b.constant_);
  if (a.is_constant() && b.is_constant()) return constant;
  std::vector<Term> terms;
  const auto add_scaled = [&](const Size& size, std::int64_t factor) {
    if (factor == 0) return;
    for (const Term& term : size.terms()) terms.push_back({multiply(term.coefficient, factor), term.factors});
  };
  add_scaled(a, b.constant_);
  add_scaled(b, a.constant_);
  for (const Term& x : a.terms()) {
    for (const Term& y : b.terms()) {
      Term& term = terms.emplace_back(Term{multiply(x.coefficient, y.coefficient), {}});
      std::merge(x.factors.begin(), x.factors.end(), y.factors.begin(), y.factors.end(),
                 std::back_inserter(term.factors),
                 [](const auto& p, const auto& q) { return compare_forms(*p, *q) < 0; });
    }
  }
  return Size::from_terms(std::move(terms), constant);
}

Size operator-(const Size& a) { return a * -1; }
Size operator-(const Size& a, const Size& b) { return a + b * -1; }

bool operator==(const Size& a, const Size& b) {
  return a.constant_ == b.constant_ && (a.terms_ == b.terms_ || compare_forms(a, b) == 0);
}

int compare_forms(const Atom& a, const Atom& b) {
  if (&a == &b) return 0;
  if (a.kind != b.kind) return a.kind < b.kind ? -1 : 1;
  if (a.id != b.id) return order(a.id, b.id);
  if (const int result = compare_forms(a.left, b.left)) return result;
  return compare_forms(a.right, b.right);
}

int compare_forms(const Size& a, const Size& b) {
  const auto x = a.terms(), y = b.terms();
  if (x.size() != y.size()) return x.size() < y.size() ? -1 : 1;
  for (std::size_t i = 0; i < x.size() && x.data() != y.data(); ++i) {
    if (const int result = compare_factors(x[i], y[i])) return result;
    if (const int result = order(x[i].coefficient, y[i].coefficient)) return result;
  }
  return order(a.constant(), b.constant());
}

std::int64_t Size::evaluate(std::span<const std::int64_t> symbols) const {
  if (!terms_) return constant_;
  return evaluate_with(*this, [&](const Atom& atom) { return symbols[atom.id]; });
}

std::int64_t Size::evaluate(const std::function<std::int64_t(const Atom&)>& variable) const {
  return evaluate_with(*this, variable);
}

Size Size::substitute(const std::function<std::optional<Size>(const Atom&)>& replacement) const {
  std::vector<Term> replaced_terms;
  for (const Term& term : terms()) {
    Size value = term.coefficient;
    for (const auto& atom : term.factors) {
      if (!atom->is_variable()) {
        value = value * apply(atom->kind, atom->left.substitute(replacement), atom->right.substitute(replacement));
      } else if (const std::optional<Size> replaced = replacement(*atom)) {
        value = value * *replaced;
      } else {
        value = value * from_atom({atom->kind, atom->id, atom->left.substitute(replacement)});
      }
    }
    replaced_terms.insert(replaced_terms.end(), value.terms().begin(), value.terms().end());
    replaced_terms.push_back({value.constant(), {}});
  }
  return from_terms(std::move(replaced_terms), constant_);
}

void Size::for_each_variable(const std::function<void(const Atom&)>& visit) const {
  for (const Term& term : terms()) {
    for (const auto& atom : term.factors) {
      if (atom->is_variable()) {
        visit(*atom);
      } else {
        atom->left.for_each_variable(visit);
        atom->right.for_each_variable(visit);
      }
    }
  }
}

bool Size::has_axis(int id) const {
  bool found = false;
  for_each_variable([&](const Atom& atom) { found |= atom.kind == Atom::Kind::kAxis && atom.id == id; });
  return found;
}

std::optional<Size> Size::stride_of(int axis_id) const {
  std::vector<Term> stride;
  for (const Term& term : terms()) {
    if (!from_terms({term}, 0).has_axis(axis_id)) continue;
    Term rest = term;
    const auto axis = std::find_if(rest.factors.begin(), rest.factors.end(), [&](const auto& atom) {
      return atom->kind == Atom::Kind::kAxis && atom->id == axis_id;
    });
    if (axis == rest.factors.end()) return std::nullopt;
    rest.factors.erase(axis);
    stride.push_back(std::move(rest));
  }
  const Size result = from_terms(std::move(stride), 0);
  return has_counter(result) ? std::nullopt : std::optional(result);
}

std::size_t Size::hash() const {
  std::uint64_t hash = hash_combine(1, constant_);
  for (const Term& term : terms()) {
    hash = hash_combine(hash, term.coefficient);
    for (const auto& atom : term.factors) {
      hash = hash_combine(hash, atom->id * 8 + static_cast<int>(atom->kind));
      if (!atom->is_variable()) hash = hash_combine(hash_combine(hash, atom->left.hash()), atom->right.hash());
    }
  }
  return hash;
}

std::string Size::to_string() const {
  std::string text;
  for (const Term& term : terms()) {
    if (term.coefficient < 0 || !text.empty()) text += term.coefficient < 0 ? '-' : '+';
    if (std::abs(term.coefficient) != 1) text += fmt::format("{}*", std::abs(term.coefficient));
    for (const auto& atom : term.factors) text += atom_text(*atom) + '*';
    text.pop_back();
  }
  if (text.empty()) return std::to_string(constant_);
  return constant_ == 0 ? text : fmt::format("{}{:+}", text, constant_);
}

Size product(std::span<const Size> sizes) {
  Size result = 1;
  for (const Size& size : sizes) result = result * size;
  return result;
}

Shape to_shape(std::span<const std::int64_t> sizes) { return {sizes.begin(), sizes.end()}; }

std::string to_string(const Shape& shape) {
  std::string text;
  for (const Size& size : shape) text += (text.empty() ? "" : ", ") + size.to_string();
  return "[" + text + "]";
}

std::string to_string(std::span<const std::int64_t> sizes) { return to_string(to_shape(sizes)); }

Size flatten_index(const Shape& index, const Shape& shape) {
  Size flat = 0;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) flat = flat * shape[axis] + index[axis];
  return flat;
}

Shape unflatten_index(const Size& flat, const Shape& shape) {
  Shape index(shape.size());
  std::size_t first = 0;
  while (first + 1 < shape.size() && shape[first].is(1)) ++first;
  Size rest = flat;
  for (std::size_t axis = shape.size(); axis-- > first;) {
    const Size outer = axis == first ? 0 : floor_div(rest, shape[axis]);
    if (!shape[axis].is(1)) index[axis] = rest - outer * shape[axis];
    rest = outer;
  }
  return index;
}

}  // namespace piragua
