#pragma once

#include <string>
#include <string_view>

namespace piragua {

/// A line of the user's source. File names are interned, so a location is cheap to copy.
class Location {
 public:
  Location() = default;
  Location(std::string_view file, int line);

  explicit operator bool() const { return file_ != nullptr; }
  std::string_view file() const { return file_ ? std::string_view(*file_) : std::string_view(); }
  int line() const { return line_; }

 private:
  const std::string* file_ = nullptr;
  int line_ = 0;
};

}  // namespace piragua
