#include "runtime/float_mode.h"

namespace piragua {
namespace {

#if defined(__x86_64__)
/// For results, and for operands.
constexpr std::uint64_t kFlushBits = 0x8040;
/// These record what has happened, and are no part of the mode.
constexpr std::uint64_t kStatusBits = 0x3F;
std::uint64_t control_word() { return __builtin_ia32_stmxcsr(); }
void set_control_word(std::uint64_t word) { __builtin_ia32_ldmxcsr(static_cast<unsigned>(word)); }
#elif defined(__aarch64__)
constexpr std::uint64_t kFlushBits = 1 << 24, kStatusBits = 0;
std::uint64_t control_word() {
  std::uint64_t word = 0;
  asm volatile("mrs %0, fpcr" : "=r"(word));
  return word;
}
void set_control_word(std::uint64_t word) { asm volatile("msr fpcr, %0" : : "r"(word)); }
#else
constexpr std::uint64_t kFlushBits = 0, kStatusBits = 0;
std::uint64_t control_word() { return 0; }
void set_control_word(std::uint64_t /*word*/) {}
#endif

}  // namespace

std::uint64_t float_mode() { return control_word() & ~kStatusBits; }

void set_float_mode(std::uint64_t mode) {
  if (mode != float_mode()) set_control_word(mode);
}

StandardFloatMode::StandardFloatMode() {
  std::fegetenv(&before_);
  std::fesetenv(FE_DFL_ENV);
}

StandardFloatMode::~StandardFloatMode() { std::fesetenv(&before_); }

bool flushes_subnormals() { return (control_word() & kFlushBits) != 0; }

SubnormalMode::SubnormalMode(bool flushes) : before_(control_word()), has_changed_(flushes != flushes_subnormals()) {
  if (has_changed_) set_control_word(flushes ? before_ | kFlushBits : before_ & ~kFlushBits);
}

SubnormalMode::~SubnormalMode() {
  if (has_changed_) set_control_word(before_);
}

}  // namespace piragua
