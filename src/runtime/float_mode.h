#pragma once

#include <cfenv>
#include <cstdint>

namespace piragua {

/// How this thread rounds, treats subnormal numbers and traps, as one word.
std::uint64_t float_mode();
void set_float_mode(std::uint64_t mode);

/// The mode that a process starts in, for as long as it lives; then the caller's again. What is compiled is kept for
/// callers in any mode, so it must not depend on this one's. And a library that was linked with `-ffast-math` changes
/// the mode of the thread that loads it.
class StandardFloatMode {
 public:
  StandardFloatMode();
  StandardFloatMode(const StandardFloatMode&) = delete;
  StandardFloatMode& operator=(const StandardFloatMode&) = delete;
  ~StandardFloatMode();

 private:
  std::fenv_t before_{};
};

/// Whether this thread takes subnormal numbers for zeros.
bool flushes_subnormals();

/// Sets that for as long as it lives. Arithmetic on subnormals is about a hundred times slower on many processors.
class SubnormalMode {
 public:
  explicit SubnormalMode(bool flushes);
  SubnormalMode(const SubnormalMode&) = delete;
  SubnormalMode& operator=(const SubnormalMode&) = delete;
  ~SubnormalMode();

 private:
  std::uint64_t before_;
  bool has_changed_;
};

}  // namespace piragua
