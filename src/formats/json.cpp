#include "formats/json.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <iterator>
#include <limits>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "formats/file_limits.h"

namespace piragua::saved {

/// Takes the events of nlohmann's parser, which does not recurse.
struct JsonDocument::Builder {
  JsonDocument& document;
  std::string_view text;
  std::vector<std::size_t> open;

  bool add(Node node) {
    require(std::ssize(document.nodes_) < kMaxJsonValues, "the JSON holds more values than the limit of {}",
            kMaxJsonValues);
    document.nodes_.push_back(node);
    return true;
  }
  bool start(Kind kind) {
    require(std::ssize(open) < kMaxJsonDepth, "the JSON is nested deeper than the limit of {} levels", kMaxJsonDepth);
    open.push_back(document.nodes_.size());
    return add({.kind = kind});
  }
  bool end() {
    document.nodes_[open.back()].size = static_cast<std::uint32_t>(document.nodes_.size() - open.back() - 1);
    open.pop_back();
    return true;
  }

  bool null() { return add({.kind = Kind::kNull}); }
  bool boolean(bool value) { return add({.kind = Kind::kBool, .integer = value}); }
  bool number_integer(std::int64_t value) { return add({.kind = Kind::kInteger, .integer = value}); }
  bool number_unsigned(std::uint64_t value) {
    if (value >> 63) return number_float(static_cast<double>(value), {});
    return number_integer(static_cast<std::int64_t>(value));
  }
  bool number_float(double value, const std::string& /*spelling*/) { return add({.kind = Kind::kReal, .real = value}); }
  bool string(const std::string& value) {
    const std::int64_t offset = std::ssize(document.strings_);
    document.strings_ += value;
    return add({.kind = Kind::kString, .size = static_cast<std::uint32_t>(value.size()), .integer = offset});
  }
  static bool binary(const nlohmann::json::binary_t& /*value*/) { return false; }
  bool key(const std::string& value) { return string(value); }
  bool start_object(std::size_t /*size*/) { return start(Kind::kObject); }
  bool end_object() { return end(); }
  bool start_array(std::size_t /*size*/) { return start(Kind::kArray); }
  bool end_array() { return end(); }

  bool parse_error(std::size_t read, const std::string& /*token*/, const std::exception& /*error*/) const {
    require(read <= text.size(), "the JSON ends early; the file is truncated");
    const std::string_view before = text.substr(0, std::max<std::size_t>(read, 1) - 1);
    // An interrupted download leaves zeros where the rest should be.
    require(text.find_first_not_of('\0', before.size()) != std::string_view::npos,
            "the JSON ends early, in zero bytes; the file is truncated");
    fail(ErrorKind::kValue, "malformed JSON at line {}, column {}, near {}", std::ranges::count(before, '\n') + 1,
         before.size() - before.rfind('\n'), excerpt(text.substr(before.size(), 20)));
  }
};

JsonDocument::JsonDocument(std::string_view text) {
  require(std::ssize(text) <= kMaxProgramBytes, "the program is larger than the limit of {} MiB",
          kMaxProgramBytes >> 20);
  const std::optional<std::string> narrowed = narrowed_json(text);
  if (narrowed) text = *narrowed;
  nodes_.reserve(std::min<std::size_t>(text.size() / 3, 1 << 20));
  Builder builder{*this, text};
  using Input = nlohmann::detail::iterator_input_adapter<const char*>;
  // `json::sax_parse` would also compile the readers of five binary formats.
  nlohmann::detail::parser<nlohmann::json, Input>(Input(text.data(), text.data() + text.size())).sax_parse(&builder);
}

Json JsonDocument::root() const { return {nodes_.data(), strings_.data()}; }

void Json::expect(Kind kind) const {
  static constexpr std::array kNames{"null", "a boolean", "an integer", "a number", "a string", "a list", "an object"};
  if (node_->kind == kind) return;
  fail(ErrorKind::kValue, "found {} where {} belongs",
       node_->kind >= Kind::kString ? kNames.at(static_cast<std::size_t>(node_->kind)) : text(),
       kNames.at(static_cast<std::size_t>(kind)));
}

bool Json::flag() const {
  if (node_->kind != Kind::kInteger) expect(Kind::kBool);
  return node_->integer != 0;
}

std::int64_t Json::integer() const {
  if (node_->kind == Kind::kReal && std::trunc(node_->real) == node_->real && std::abs(node_->real) <= 0x1p63) {
    // A formatter that holds numbers as doubles rounds up the largest integer, which ends an open slice.
    return node_->real == 0x1p63 ? std::numeric_limits<std::int64_t>::max() : static_cast<std::int64_t>(node_->real);
  }
  expect(Kind::kInteger);
  return node_->integer;
}

double Json::real() const {
  if (node_->kind == Kind::kInteger) return static_cast<double>(node_->integer);
  expect(Kind::kReal);
  return node_->real;
}

std::string_view Json::string() const {
  expect(Kind::kString);
  return {strings_ + node_->integer, node_->size};
}

std::vector<Json> Json::items() const {
  expect(Kind::kArray);
  std::vector<Json> found;
  found.reserve(std::min<std::size_t>(node_->size, 8));
  for (Json item = first(); item.node_ != next().node_; item = item.next()) found.push_back(item);
  return found;
}

std::vector<Json> Json::items(std::size_t least) const {
  std::vector<Json> found = items();
  require(found.size() >= least, "found a list of {} where {} items belong", found.size(), least);
  return found;
}

std::optional<Json> Json::find(std::string_view key) const {
  expect(Kind::kObject);
  for (Json item = first(); item.node_ != next().node_; item = item.next().next()) {
    if (item.string() == key) return item.next();
  }
  return std::nullopt;
}

Json Json::operator[](std::string_view key) const {
  const std::optional<Json> found = find(key);
  if (!found) fail(ErrorKind::kValue, "the key \"{}\" is missing", key);
  return *found;
}

std::string Json::text() const {
  std::string out;
  write(out);
  return out;
}

void Json::write(std::string& out) const {
  switch (node_->kind) {
    case Kind::kNull:
      out += "null";
      return;
    case Kind::kBool:
      out += flag() ? "true" : "false";
      return;
    case Kind::kInteger:
      out += std::to_string(node_->integer);
      return;
    case Kind::kReal:
      return append_json_real(out, node_->real);
    case Kind::kString:
      return append_json_string(out, string());
    default:
      out += is_object() ? '{' : '[';
      std::size_t count = 0;
      for (Json item = first(); item.node_ != next().node_; item = item.next(), ++count) {
        if (count > 0) out += is_object() && count % 2 == 1 ? ':' : ',';
        item.write(out);
      }
      out += is_object() ? '}' : ']';
  }
}

std::optional<std::string> narrowed_json(std::string_view text) {
  const bool is_little = text.starts_with("\xFF\xFE");
  if (!is_little && !text.starts_with("\xFE\xFF")) return std::nullopt;
  std::string out;
  for (std::size_t at = 2; at + 1 < text.size(); at += 2) {
    const unsigned unit = static_cast<unsigned char>(text[at + is_little]) << 8 |  //
                          static_cast<unsigned char>(text[at + !is_little]);
    // Only a string may hold more than ASCII, and its escapes are UTF-16 too.
    if (unit < 128) {
      out += static_cast<char>(unit);
    } else {
      fmt::format_to(std::back_inserter(out), "\\u{:04x}", unit);
    }
  }
  return out;
}

void append_json_string(std::string& out, std::string_view text) {
  try {
    out += nlohmann::json(text).dump();
  } catch (const nlohmann::json::type_error&) {
    fail(ErrorKind::kValue, "the text {} is not UTF-8", excerpt(text));
  }
}

void append_json_real(std::string& out, double value) {
  const std::size_t start = out.size();
  fmt::format_to(std::back_inserter(out), "{}", value);
  if (out.find_first_of(".e", start) == std::string::npos) out += ".0";
}

std::string excerpt(std::string_view text) {
  constexpr std::size_t kLongest = 100;
  std::string out(text.substr(0, kLongest));
  std::ranges::replace_if(
      out, [](unsigned char c) { return c < ' ' || c == 127; }, '?');
  return fmt::format("'{}{}'", out, text.size() > kLongest ? "..." : "");
}

}  // namespace piragua::saved
