#pragma once

#include <utility>

namespace piragua {

/// While one lives, this thread's calls keep no packed copy of their inputs. Training says so: its weights will soon
/// change, and it needs the memory.
class KeepsNoOperands {
 public:
  KeepsNoOperands() : before_(std::exchange(is_on_, true)) {}
  KeepsNoOperands(const KeepsNoOperands&) = delete;
  KeepsNoOperands& operator=(const KeepsNoOperands&) = delete;
  ~KeepsNoOperands() { is_on_ = before_; }

  static bool is_on() { return is_on_; }

 private:
  static inline thread_local bool is_on_ = false;
  bool before_;
};

}  // namespace piragua
