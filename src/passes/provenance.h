#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ir/ir.h"

namespace piragua {

class StoredValues;
struct Step;

/// Which ops of a user's program went into each kernel, for tools that show it. Locations carry the numbers of both
/// through the passes and the profiler, as lines of these two files.
struct Provenance {
  static constexpr std::string_view kOpFile = "op", kKernelFile = "kernel";

  struct Kernel {
    /// Its loops, as the first line of its text.
    std::string heading;
    /// The op that it is named after, or -1, and all the ops that it computes a part of.
    int main_op = -1;
    std::vector<int> ops;
  };
  std::vector<Kernel> kernels;
  Values fetches;

  /// While one lives, what this thread prepares and compiles is noted. Otherwise the functions below do nothing.
  class Recording {
   public:
    explicit Recording(Provenance& notes);
    Recording(const Recording&) = delete;
    Recording& operator=(const Recording&) = delete;
    ~Recording();
  };
};

/// Numbers the ops as `all_operations` gives them.
void note_program(const Program& program, const Values& fetches);
/// `step` computes `root` from the first `known` stored values. Call it once the step has its kernel and location.
void note_root(Step& step, Value root, const StoredValues& stored, int known);

}  // namespace piragua
