#pragma once

#include <map>

#include "exec/function.h"
#include "exec/scope.h"
#include "passes/functionalise.h"

namespace piragua {

using Feeds = std::unordered_map<std::string, Array>;

/// A user's program with its fetches. It no longer refers to that program, and threads may run it at once.
class PreparedProgram {
 public:
  PreparedProgram(const Program& program, const Values& fetches, ExecutionMode mode);

  /// Returns the fetches. If it raises, the scope is as it was.
  Function::Results run(const Feeds& feeds, Scope& scope);
  void show_stages(const Feeds& feeds, const Scope& scope, const StageObserver& observe) const;

 private:
  PreparedProgram(Functional functional, std::size_t fetch_count, ExecutionMode mode);
  std::vector<Array> gather_inputs(const Feeds& feeds, const Scope& scope, std::int64_t random_key) const;
  void explain(Error& error, const std::vector<Array>& inputs) const;

  std::vector<Functional::Input> inputs_;
  std::vector<std::string> scope_writes_;
  bool takes_random_key_;
  Function function_;
};

/// Remembers the programs that it has prepared.
class Executor {
 public:
  explicit Executor(ExecutionMode mode = ExecutionMode::kFused) : mode_(mode) {}

  /// `revision` identifies the program in its present state, among all programs.
  std::shared_ptr<PreparedProgram> prepare(const Program& program, std::uint64_t revision, const Values& fetches);
  void clear();

 private:
  struct Entry {
    std::shared_ptr<PreparedProgram> program;
    std::uint64_t last_use = 0;
  };

  ExecutionMode mode_;
  std::map<std::vector<std::uint64_t>, Entry> prepared_;
  std::uint64_t uses_ = 0;
};

}  // namespace piragua
