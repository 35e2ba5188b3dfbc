#pragma once

#include <cstdint>

namespace piragua {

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
