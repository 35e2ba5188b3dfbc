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

/// Some things that only a run can show are guessed when a program is compiled. Each guess has a site, and an outcome
/// that is 0 until a run proves otherwise by throwing this. The program is then compiled for that outcome and run
/// again.
struct Misprediction {
  std::int64_t site = 0, outcome = 0;
};
/// The site of the guess that no size which depends on data is a 1 that has to broadcast.
inline constexpr std::int64_t kBroadcastSite = INT64_MIN;
using Outcomes = std::map<std::int64_t, std::int64_t>;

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

  /// Guesses about the path that a run takes are made in the order of the run. Their sites are negative; the others
  /// belong to loops, and tell how many trips fit the memory budget.
  std::int64_t next_path_site() { return -++path_guesses_; }
  bool has_guessed_path() const { return path_guesses_ > 0; }
  std::int64_t outcome(std::int64_t site) const { return outcomes.contains(site) ? outcomes.at(site) : 0; }
  Outcomes outcomes;

 private:
  std::int64_t path_guesses_ = 0;
  bool is_declaration_;
  std::vector<std::optional<std::int64_t>> hints_;
  std::vector<Guard> guards_;
};

Size substitute_symbols(const Size& size, const std::map<int, Size>& replacements);

}  // namespace piragua
