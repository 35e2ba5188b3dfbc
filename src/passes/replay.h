#pragma once

#include <functional>
#include <optional>

#include "ops/builder.h"

namespace piragua {

/// Emits a program again at the current builder's position, running every type rule on the way.
///
/// The type of a loop's or a branch's result may depend on the path that a run takes. Where a size alone does, it is
/// read at run time. Where a rank does, the path *forks*: all that follows in the block is emitted for one path only.
/// That path is guessed. In a region, where both may be taken in one run, a wrong guess leads to a copy for each.
class Replayer {
 public:
  /// Emits what comes after a block or a loop, up to the end of the current region, given its results.
  using Continuation = std::function<void(const Values&)>;

  /// Unless `settles`, the shapes of loop variables are known to be steady.
  explicit Replayer(bool settles) : settles_(settles) {}

  void replay(const Block& source, const Values& arguments, const Continuation& then);

  /// Puts off a fault until a run comes to it.
  static void emit_failure(const Error& error);

  /// A fault of the program as a whole, which is raised whether or not a run would come to it.
  struct Refusal {
    Error error;
  };

 private:
  using Path = std::function<void()>;
  struct Carried;

  void replay_from(const std::vector<Operation*>& operations, std::size_t first, const Continuation& then);
  void bind_results(const Operation& op, const Values& results);

  /// These two give nothing if the path must fork. A loop's `state` is its condition and its variables.
  std::optional<Values> try_branch(const Operation& op, Value condition);
  std::optional<Values> try_loop(const Operation& op, const Values& state, int peeled);
  void peel(const Operation& op, const Values& state, int peeled, const Continuation& then);
  /// In a region, a `site` other than 0 is that of the guess that the condition always holds.
  void fork(Value condition, const Path& if_true, const Path& if_false, std::int64_t site = 0);
  /// Each path ends in a yield.
  static Values emit_sides(Value condition, const Path& if_true, const Path& if_false, std::int64_t site = 0);

  bool settles_;
  ValueMap map_;
  int forks_ = 0;
};

}  // namespace piragua
