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
  /// The interpreter exists only on the host, so that mode runs there whatever the device.
  PreparedProgram(const Program& program, const Values& fetches, ExecutionMode mode, Device* device = nullptr);

  /// Returns the fetches, on its device. Feeds may be anywhere, and what it reads from the scope moves to its device.
  /// If it raises, the scope's contents are as they were.
  Function::Results run(const Feeds& feeds, Scope& scope);
  void show_stages(const Feeds& feeds, const Scope& scope, const StageObserver& observe) const;

 private:
  PreparedProgram(Functional functional, std::size_t fetch_count, ExecutionMode mode, Device* device);
  std::vector<Array> gather_inputs(const Feeds& feeds, const Scope& scope, std::int64_t random_key) const;
  /// Moves the inputs to where it runs. Those that come from `scope` stay there, if it is given.
  void place_inputs(std::vector<Array>& inputs, const Feeds& feeds, Scope* scope) const;
  void explain(Error& error, const std::vector<Array>& inputs) const;

  std::vector<Functional::Input> inputs_;
  std::vector<std::string> scope_writes_;
  bool takes_random_key_;
  Device* device_;
  Function function_;
};

/// Remembers the programs that it has prepared.
class Executor {
 public:
  explicit Executor(ExecutionMode mode = ExecutionMode::kFused, Device* device = nullptr)
      : mode_(mode), device_(device) {}

  Device* device() const { return device_; }

  /// `revision` identifies the program in its present state, among all programs.
  std::shared_ptr<PreparedProgram> prepare(const Program& program, std::uint64_t revision, const Values& fetches);
  void clear();

 private:
  struct Entry {
    std::shared_ptr<PreparedProgram> program;
    std::uint64_t last_use = 0;
  };

  ExecutionMode mode_;
  Device* device_;
  std::map<std::vector<std::uint64_t>, Entry> prepared_;
  std::uint64_t uses_ = 0;
};

}  // namespace piragua
