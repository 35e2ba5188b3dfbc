#pragma once

#include <map>
#include <optional>
#include <span>
#include <vector>

#include "base/size.h"

namespace piragua {

/// A fact about the input sizes that compiled code relies on.
struct Guard {
  enum class Test : std::uint8_t { kZero, kNonZero, kNonNegative };
  Size value;
  Test test = Test::kZero;

  bool holds(std::span<const std::int64_t> symbols) const;
  bool operator==(const Guard&) const = default;
};

/// The size symbols of one program, and what was assumed of them.
class Symbols {
 public:
  /// While the user builds a program, sizes are only declarations: nothing is known, and nothing is checked later.
  explicit Symbols(bool is_declaration = false) : is_declaration_(is_declaration) {}

  /// `hint` is the symbol's value in the call that is being compiled; it has none if it depends on data.
  Size add(std::optional<std::int64_t> hint = std::nullopt);
  /// Makes sure that the symbols below `count` exist.
  void reserve(int count);
  int count() const { return static_cast<int>(hints_.size()); }
  bool is_declaration() const { return is_declaration_; }

  std::optional<std::int64_t> hint(const Size& size) const;
  void guard(const Size& value, Guard::Test test);
  const std::vector<Guard>& guards() const { return guards_; }

  /// What the equality guards say that symbols are. Compiling again with these in their place makes the equal sizes
  /// look equal, which fusion needs.
  std::map<int, Size> equalities() const;

 private:
  bool is_declaration_;
  std::vector<std::optional<std::int64_t>> hints_;
  std::vector<Guard> guards_;
};

Size substitute_symbols(const Size& size, const std::map<int, Size>& replacements);

}  // namespace piragua
