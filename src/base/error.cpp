#include "base/error.h"

namespace piragua {

Error::Error(ErrorKind kind, std::string cause, std::string op, Location location)
    : kind_(kind), cause_(std::move(cause)), op_(std::move(op)), location_(location) {
  compose();
}

void Error::set_op(std::string description) {
  op_ = std::move(description);
  compose();
}

void Error::set_location(Location location) {
  if (!location_) location_ = location;
  compose();
}

void Error::add_note(const std::string& note) {
  cause_ += "\n  " + note;
  compose();
}

void Error::compose() {
  text_ = op_.empty() ? cause_ : op_ + ": " + cause_;
  if (location_) text_ += fmt::format("\n  at {}:{}", location_.file(), location_.line());
}

void throw_error(ErrorKind kind, fmt::string_view format, fmt::format_args args) {
  throw Error(kind, fmt::vformat(format, args));
}

}  // namespace piragua
