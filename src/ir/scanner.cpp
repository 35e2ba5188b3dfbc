#include "ir/scanner.h"

#include <algorithm>
#include <cctype>
#include <charconv>

#include "base/error.h"

namespace piragua {
namespace {

bool is_word_character(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '.'; }

template <class T, class... Options>
bool parse_whole(std::string_view text, T& value, Options... options) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, options...);
  return error == std::errc() && end == text.data() + text.size();
}

}  // namespace

Scanner::Scanner(std::string_view text) : text_(text) { accept("\xEF\xBB\xBF"); }

void Scanner::skip_space() {
  while (position_ < text_.size() && std::isspace(static_cast<unsigned char>(text_[position_])) != 0) ++position_;
}

bool Scanner::at_end() {
  skip_space();
  return position_ == text_.size();
}

bool Scanner::sees(std::string_view token) {
  skip_space();
  if (!text_.substr(position_).starts_with(token)) return false;
  const std::size_t end = position_ + token.size();
  return !is_word_character(token.back()) || end == text_.size() || !is_word_character(text_[end]);
}

bool Scanner::accept(std::string_view token) {
  const bool seen = sees(token);
  if (seen) position_ += token.size();
  return seen;
}

void Scanner::expect(std::string_view token) {
  if (!accept(token)) reject(fmt::format("expected '{}'", token));
}

bool Scanner::next_item(std::string_view close, bool is_first) {
  if (accept(close)) return false;
  if (!is_first) expect(",");
  return true;
}

std::string_view Scanner::word() {
  skip_space();
  const std::size_t start = position_;
  while (position_ < text_.size() && is_word_character(text_[position_])) ++position_;
  if (position_ == start) reject("expected a name or a number");
  return text_.substr(start, position_ - start);
}

std::string_view Scanner::keyword() {
  if (at_end() || !is_word_character(text_[position_])) return {};
  const std::size_t start = position_;
  const std::string_view name = word();
  if (accept("=")) return name;
  position_ = start;
  return {};
}

std::int64_t Scanner::integer() {
  std::int64_t value = 0;
  if (!parse_whole(word(), value)) reject("expected an integer");
  return value;
}

Scalar Scanner::number() {
  skip_space();
  const std::size_t start = position_;
  while (position_ < text_.size() &&
         (is_word_character(text_[position_]) || text_[position_] == '-' || text_[position_] == '+')) {
    ++position_;
  }
  const std::string_view digits = text_.substr(start, position_ - start);
  if (std::int64_t whole = 0; parse_whole(digits, whole)) return whole;
  double value = 0;
  if (!parse_whole(digits, value)) reject("expected a value");
  return value;
}

std::string Scanner::quoted() {
  expect("\"");
  std::string result;
  while (position_ < text_.size() && text_[position_] != '"') {
    unsigned char byte = text_[position_++];
    if (byte == '\\') {
      if (position_ + 2 > text_.size() || !parse_whole(text_.substr(position_, 2), byte, 16)) {
        reject("expected two hexadecimal digits after a backslash");
      }
      position_ += 2;
    }
    result += static_cast<char>(byte);
  }
  expect("\"");
  return result;
}

DType Scanner::dtype() {
  const std::optional<DType> parsed = parse_dtype(word());
  if (!parsed) reject("expected a dtype");
  return *parsed;
}

Size Scanner::factor(int depth) {
  const std::string_view name = word();
  if (std::int64_t value = 0; parse_whole(name, value)) return value;
  if (int id = 0; name[0] == 's' && parse_whole(name.substr(1), id) && id < kMostSymbols) return Size::symbol(id);
  if (name != "div" && name != "min" && name != "max") reject("expected a size");
  expect("(");
  const Size left = size(depth + 1);
  expect(",");
  const Size right = size(depth + 1);
  expect(")");
  if (name == "div") return floor_div(left, right);
  return name == "min" ? min(left, right) : max(left, right);
}

Size Scanner::size(int depth) {
  if (depth > kDeepestNesting) reject(fmt::format("a size nests deeper than {}", kDeepestNesting));
  if (accept("-9223372036854775808")) return std::numeric_limits<std::int64_t>::min();
  Size total = 0;
  std::size_t factors = 0;
  do {
    Size term = accept("-") ? -1 : 1;
    do {
      term = term * factor(depth);
      if (++factors > kMostTerms || term.terms().size() > kMostTerms) {
        reject(fmt::format("a size has more than {} parts", kMostTerms));
      }
    } while (accept("*"));
    total = total + term;
  } while (accept("+") || sees("-"));
  return total;
}

Shape Scanner::shape() {
  expect("[");
  Shape sizes;
  while (next_item("]", sizes.empty())) sizes.push_back(size());
  return sizes;
}

Attribute Scanner::literal() {
  if (accept("none")) return {};
  if (accept("true")) return Scalar(true);
  if (accept("false")) return Scalar(false);
  if (sees("\"")) return quoted();
  if (sees("[")) return shape();
  if (accept("bytes")) return Bytes{std::make_shared<const std::string>(quoted())};
  if (accept("complex")) {
    expect("(");
    const double real = number().real();
    expect(",");
    const double imag = number().real();
    expect(")");
    return Scalar(real, imag);
  }
  for (int code = 0; code < kDTypeCount; ++code) {
    if (accept(name_of(static_cast<DType>(code)))) return static_cast<DType>(code);
  }
  return number();
}

void Scanner::reject(const std::string& problem) const {
  const std::string_view before = text_.substr(0, position_);
  std::string near(text_.substr(position_, 24));
  near.resize(std::min(near.size(), near.find('\n')));
  std::replace_if(
      near.begin(), near.end(), [](char c) { return std::isprint(static_cast<unsigned char>(c)) == 0; }, '?');
  fail(ErrorKind::kValue, "line {} of the program text: {}, near '{}'",
       std::count(before.begin(), before.end(), '\n') + 1, problem, near);
}

}  // namespace piragua
