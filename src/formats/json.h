#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace piragua::saved {

class Json;

/// Parsed text as one flat list, so that it takes a few allocations to build and no recursion to free.
class JsonDocument {
 public:
  /// UTF-8, or UTF-16 with a byte order mark. Raises ValueError if it is malformed or past the limits.
  explicit JsonDocument(std::string_view text);
  Json root() const;

 private:
  friend class Json;
  struct Builder;
  enum class Kind : std::uint8_t { kNull, kBool, kInteger, kReal, kString, kArray, kObject };
  /// A container is followed by its items, and each item of an object by its key and then its value.
  struct Node {
    Kind kind;
    /// A string's length, or the number of nodes inside a container.
    std::uint32_t size;
    union {
      /// For a string, its offset in `strings_`.
      std::int64_t integer;
      double real;
    };
  };
  std::vector<Node> nodes_;
  std::string strings_;
};

/// A view of one value. Asking for what it is not raises ValueError.
class Json {
 public:
  bool is_bool() const { return node_->kind == Kind::kBool; }
  bool is_object() const { return node_->kind == Kind::kObject; }
  /// Takes 0 and 1 too.
  bool flag() const;
  /// Either takes the other's spelling, since formatters write 1.0 as 1 and the reverse.
  std::int64_t integer() const;
  double real() const;
  std::string_view string() const;
  std::vector<Json> items() const;
  /// The items of an array that must have at least so many.
  std::vector<Json> items(std::size_t least) const;
  std::optional<Json> find(std::string_view key) const;
  Json operator[](std::string_view key) const;
  /// Without spaces.
  std::string text() const;

 private:
  friend class JsonDocument;
  using Kind = JsonDocument::Kind;
  using Node = JsonDocument::Node;
  Json(const Node* node, const char* strings) : node_(node), strings_(strings) {}
  Json first() const { return {node_ + 1, strings_}; }
  /// The node after this value and all that it holds.
  Json next() const { return {node_ + 1 + (node_->kind >= Kind::kArray ? node_->size : 0), strings_}; }
  void expect(Kind kind) const;
  void write(std::string& out) const;

  const Node* node_;
  const char* strings_;
};

/// UTF-16 text, known by its byte order mark, as JSON in ASCII. Nothing for any other text.
std::optional<std::string> narrowed_json(std::string_view text);
/// Raises ValueError unless `text` is UTF-8.
void append_json_string(std::string& out, std::string_view text);
/// The shortest spelling that reads back as the same finite number, and as a real one.
void append_json_real(std::string& out, double value);
/// A name from a file, made short and printable for an error.
std::string excerpt(std::string_view text);

}  // namespace piragua::saved
