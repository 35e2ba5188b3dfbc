#pragma once

#include <memory>
#include <string>
#include <unordered_map>

#include "backends/cpu/compiled_kernel.h"

namespace piragua::cpu {

/// The machine code in memory, by key. Code that somebody holds always stays. The rest is kept in case it is wanted
/// again, and past a limit the longest unused goes. The caller holds the kernel cache's lock.
class CodeCache {
 public:
  struct Code {
    /// Unlinks the code when it goes.
    std::shared_ptr<void> object;
    CompiledKernel kernel;
  };

  explicit CodeCache(std::size_t most_idle) : most_idle_(most_idle), next_sweep_(most_idle) {}

  /// Null if it is not there.
  std::shared_ptr<const Code> find(const std::string& key);
  std::shared_ptr<const Code> add(const std::string& key, Code code);

 private:
  struct Entry {
    std::shared_ptr<const Code> code;
    std::uint64_t last_use = 0;
  };
  void sweep();

  std::unordered_map<std::string, Entry> entries_;
  std::size_t most_idle_, next_sweep_;
  std::uint64_t uses_ = 0;
};

}  // namespace piragua::cpu
