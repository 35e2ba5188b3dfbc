#pragma once

#include <memory>
#include <string>

#include "backends/cpu/target.h"
#include "kernel/kernel.h"

namespace piragua::cpu {

class IrWriter;

using CodeWriter = std::function<void(IrWriter& ir, const std::string& name)>;

/// How to launch a kernel, in terms of its symbols.
struct LaunchPlan {
  /// Tasks are independent, and their results do not depend on which thread runs which.
  Size tasks = 1;
  /// The tasks of a second function, which combines the blocks of a split reduction.
  std::optional<Size> finishing_tasks;
  /// Roughly the scalar instructions of the whole kernel; 0 keeps it on one thread.
  Size work;
  Size scratch_bytes, shared_bytes;
};

/// One way to walk a kernel's points.
class Schedule {
 public:
  Schedule() = default;
  Schedule(const Schedule&) = delete;
  Schedule& operator=(const Schedule&) = delete;
  virtual ~Schedule() = default;

  virtual LaunchPlan plan() const = 0;
  /// Writes the function `name`, and `name` + `kFinishSuffix` if the plan has one.
  virtual void write(IrWriter& ir, const std::string& name) const = 0;
};

inline constexpr const char* kFinishSuffix = "_finish";

/// Vector loops; it suits any kernel. The kernel must outlive the schedule.
std::unique_ptr<Schedule> schedule_loops(const Kernel& kernel, const Target& target);
/// Register tiles; null unless the kernel is a contraction that they suit.
std::unique_ptr<Schedule> schedule_matrix(const Kernel& kernel, const Target& target);

/// Divides a space whose last axis is long into blocks of about `target` points, whatever the thread count. An item is
/// one chunk of the last axis at one position of the others; the chunk is an item's first coordinate.
struct Blocking {
  Blocking(const Shape& extents, std::int64_t target);

  std::int64_t chunk;
  Shape items;
  Size items_per_block, blocks;
};

}  // namespace piragua::cpu
