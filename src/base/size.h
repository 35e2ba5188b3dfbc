#pragma once

#include <compare>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace piragua {

struct Atom;
struct Term;

/// An integer expression in canonical form: a polynomial over atoms. It serves as a tensor's size and as a kernel's
/// index. Equal forms mean equal values; different forms may still be equal at run time.
class Size {
 public:
  Size() = default;
  Size(std::int64_t value) : constant_(value) {}
  Size(int value) : constant_(value) {}

  /// A non-negative number that is passed at run time.
  static Size symbol(int id);
  /// A kernel's loop variable, in [0, extent).
  static Size axis(int id, const Size& extent);
  /// The value of a kernel's node, known to be in [0, extent) wherever it is used.
  static Size node(int id, const Size& extent);

  bool is_constant() const { return !terms_; }
  bool is(std::int64_t value) const { return !terms_ && constant_ == value; }
  /// The constant term: the whole value when `is_constant()`.
  std::int64_t constant() const { return constant_; }
  std::span<const Term> terms() const;
  /// The atom, if the expression is nothing more.
  const Atom* as_atom() const;

  /// Division by zero gives zero; overflow is an error.
  std::int64_t evaluate(std::span<const std::int64_t> symbols) const;
  std::int64_t evaluate(const std::function<std::int64_t(const Atom&)>& variable) const;
  /// Replaces the variables for which `replacement` gives a value.
  Size substitute(const std::function<std::optional<Size>(const Atom&)>& replacement) const;
  void for_each_variable(const std::function<void(const Atom&)>& visit) const;
  bool has_axis(int id) const;
  /// The factor of an axis, if the expression is linear in it and the factor holds only symbols.
  std::optional<Size> stride_of(int axis_id) const;

  std::size_t hash() const;
  std::string to_string() const;

  friend Size operator+(const Size& a, const Size& b);
  friend Size operator*(const Size& a, const Size& b);
  friend std::strong_ordering operator<=>(const Size& a, const Size& b) = delete;
  friend bool operator==(const Size& a, const Size& b);

  static Size from_terms(std::vector<Term> terms, std::int64_t constant);
  static Size from_atom(Atom atom);

 private:
  std::int64_t constant_ = 0;
  std::shared_ptr<const std::vector<Term>> terms_;
};

struct Atom {
  enum class Kind : std::uint8_t { kSymbol, kAxis, kNode, kFloorDiv, kMin, kMax };
  Kind kind = Kind::kSymbol;
  int id = 0;
  /// The operands of a function; `left` is the extent of an axis or node.
  Size left, right;

  bool is_variable() const { return kind <= Kind::kNode; }
};

struct Term {
  std::int64_t coefficient = 1;
  std::vector<std::shared_ptr<const Atom>> factors;
};

Size operator-(const Size& a, const Size& b);
Size operator-(const Size& a);
/// The divisor must not be negative.
Size floor_div(const Size& a, const Size& divisor);
Size ceil_div(const Size& a, const Size& divisor);
Size mod(const Size& a, const Size& divisor);
Size min(const Size& a, const Size& b);
Size max(const Size& a, const Size& b);
/// `floor_div`, `min` or `max`, by its kind of atom.
Size apply(Atom::Kind function, const Size& left, const Size& right);
/// Whether an axis or a node enters it, and not only symbols.
bool has_counter(const Size& size);
/// False when it cannot be shown, not only when it is wrong.
bool provably_non_negative(const Size& a);
/// A total order on forms, for sorting; it says nothing about values.
int compare_forms(const Size& a, const Size& b);
int compare_forms(const Atom& a, const Atom& b);

using Shape = std::vector<Size>;
using Ints = std::vector<std::int64_t>;

Size product(std::span<const Size> sizes);
Shape to_shape(std::span<const std::int64_t> sizes);
std::string to_string(const Shape& shape);
std::string to_string(std::span<const std::int64_t> sizes);

/// The row-major position of `index` in `shape`, and its inverse.
Size flatten_index(const Shape& index, const Shape& shape);
Shape unflatten_index(const Size& flat, const Shape& shape);

}  // namespace piragua
