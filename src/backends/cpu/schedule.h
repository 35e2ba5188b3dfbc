#pragma once

#include <memory>
#include <string>

#include "backends/cpu/target.h"
#include "kernel/kernel.h"

namespace piragua::cpu {

class IrWriter;

using CodeWriter = std::function<void(IrWriter& ir, const std::string& name)>;

/// The numbers that a schedule has the host work out for each launch. They follow the kernel's own symbols: first the
/// number of threads, and then each of `values`, which may use those before it.
class DerivedSymbols {
 public:
  DerivedSymbols() = default;
  explicit DerivedSymbols(const Kernel& kernel);
  Size threads() const { return Size::symbol(first_); }
  /// A constant stays one.
  Size add(const Size& value);
  void append_to(Ints& symbols, int threads) const;

 private:
  int first_ = 0;
  Shape values_;
};

/// A function that lays an operand out for the main one. What it makes may serve as long as its sources are unchanged.
struct Preparation {
  /// No bytes mean that there is nothing to gain.
  Size tasks, bytes;
  /// The buffers that it reads, and all the sizes that its result depends on.
  std::vector<int> sources;
  Shape sizes;
  /// With those, this determines the result, so that kernels which agree in it share one.
  std::string form;
  /// Otherwise the main function does without it, given a null pointer.
  bool is_required = false;
};

/// How to launch a kernel, in terms of its symbols.
struct LaunchPlan {
  /// Tasks are independent, and their results do not depend on which thread runs which.
  Size tasks = 1;
  /// The tasks of a second function, which combines the blocks of a split reduction.
  std::optional<Size> finishing_tasks;
  /// Roughly the scalar instructions of the whole kernel; 0 keeps it on one thread.
  Size work;
  Size scratch_bytes, shared_bytes;
  std::optional<DerivedSymbols> derived;
  std::optional<Preparation> preparation;
};

/// One way to walk a kernel's points.
class Schedule {
 public:
  Schedule() = default;
  Schedule(const Schedule&) = delete;
  Schedule& operator=(const Schedule&) = delete;
  virtual ~Schedule() = default;

  virtual LaunchPlan plan() const = 0;
  /// Writes the function `name`, and those with the suffixes below if the plan has them.
  virtual void write(IrWriter& ir, const std::string& name) const = 0;
};

inline constexpr const char* kFinishSuffix = "_finish";
inline constexpr const char* kPrepareSuffix = "_prepare";

/// Vector loops; it suits any kernel. The kernel must outlive the schedule.
std::unique_ptr<Schedule> schedule_loops(const Kernel& kernel, const Target& target);
/// Register tiles; null unless the kernel is a contraction that they suit.
std::unique_ptr<Schedule> schedule_matrix(const Kernel& kernel, const Target& target);

/// Winograd's method; null unless the kernel allows it.
std::unique_ptr<Schedule> schedule_winograd(const Kernel& kernel, const Target& target);

}  // namespace piragua::cpu
