#pragma once

#include <string>
#include <string_view>

#include "ir/attribute.h"

namespace piragua {

/// Reads the words, numbers and sizes of the IR's text form and of op signatures. Faults are ValueErrors with a line.
class Scanner {
 public:
  /// Sizes and regions that nest deeper than this are refused.
  static constexpr int kDeepestNesting = 64;
  /// So are larger symbol numbers, and sizes of more terms.
  static constexpr int kMostSymbols = 1 << 24;
  static constexpr std::size_t kMostTerms = 256;

  explicit Scanner(std::string_view text);

  bool at_end();
  bool sees(std::string_view token);
  bool accept(std::string_view token);
  void expect(std::string_view token);
  /// Steps through a comma-separated list whose opening bracket has been read; false once it has read `close`.
  bool next_item(std::string_view close, bool is_first);

  /// Letters, digits, `_` and `.`.
  std::string_view word();
  /// Reads `name=` if that comes next; empty otherwise.
  std::string_view keyword();
  std::int64_t integer();
  std::string quoted();
  DType dtype();
  Size size(int depth = 0);
  Shape shape();
  /// Any attribute but operands.
  Attribute literal();

  [[noreturn]] void reject(const std::string& problem) const;

 private:
  void skip_space();
  Scalar number();
  Size factor(int depth);

  std::string_view text_;
  std::size_t position_ = 0;
};

}  // namespace piragua
