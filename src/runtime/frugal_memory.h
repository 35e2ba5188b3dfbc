#pragma once

namespace piragua {

/// While one lives, a buffer that this thread cannot get from the allocator's cache pushes others out of it, and little
/// is remembered of past sizes. Sizes that never repeat then leave the process no larger than the largest of them does.
class FrugalMemory {
 public:
  FrugalMemory() { ++depth_; }
  FrugalMemory(const FrugalMemory&) = delete;
  FrugalMemory& operator=(const FrugalMemory&) = delete;
  ~FrugalMemory() { --depth_; }

  static bool is_on() { return depth_ > 0; }

 private:
  static inline thread_local int depth_ = 0;
};

}  // namespace piragua
