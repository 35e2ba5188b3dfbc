#pragma once

#include <fmt/core.h>

#include <exception>
#include <stdexcept>
#include <string>

#include "base/dtype.h"
#include "base/location.h"

namespace piragua {

/// Each kind is raised in Python as the exception of the same name.
enum class ErrorKind : std::uint8_t {
  kValue,
  kType,
  kIndex,
  kKey,
  kRuntime,
  kAssertion,
  kNotImplemented,
  kMemory,
  kSystem,
};

/// A fault in what the user asked for. Rules state only the cause; the op and the line are attached on the way out.
class Error : public std::exception {
 public:
  Error(ErrorKind kind, std::string cause, std::string op = {}, Location location = {});

  ErrorKind kind() const { return kind_; }
  const char* what() const noexcept override { return text_.c_str(); }

  /// Names the op at fault. A later call wins, so the op that the user wrote replaces those that it is made of.
  void set_op(std::string description);
  /// The first known location wins.
  void set_location(Location location);
  void add_note(const std::string& note);

 private:
  void compose();

  ErrorKind kind_;
  std::string cause_, op_, text_;
  Location location_;
};

/// A bug in Piragua. No test may expect one.
class InternalError : public std::logic_error {
 public:
  explicit InternalError(const std::string& what) : std::logic_error("internal error in Piragua: " + what) {}
};

[[noreturn]] void throw_error(ErrorKind kind, fmt::string_view format, fmt::format_args args);

template <class... Args>
[[noreturn]] void fail(ErrorKind kind, fmt::string_view format, const Args&... args) {
  throw_error(kind, format, fmt::make_format_args(args...));
}

/// Raises the commonest kind, ValueError, unless `holds`.
template <class... Args>
void require(bool holds, fmt::string_view format, const Args&... args) {
  if (!holds) fail(ErrorKind::kValue, format, args...);
}

inline void ensure(bool invariant, const char* what) {
  if (!invariant) throw InternalError(what);
}

}  // namespace piragua

template <>
struct fmt::formatter<piragua::DType> {
  static constexpr auto parse(format_parse_context& context) { return context.begin(); }
  static auto format(piragua::DType dtype, format_context& context) {
    return fmt::format_to(context.out(), "{}", piragua::name_of(dtype));
  }
};
