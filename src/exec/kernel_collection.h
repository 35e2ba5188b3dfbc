#pragma once

#include <functional>
#include <string>
#include <unordered_set>

#include "passes/host_program.h"

namespace piragua {

/// The distinct kernels of some programs, so that their source for a GPU can be compiled where there is none.
class KernelCollection {
 public:
  /// The collection that this thread is gathering, or null.
  static KernelCollection* current();

  /// Takes the kernels of each program whose stages `show` asks for. They are lowered as for a device.
  void gather(const std::function<void()>& show);
  void add(const HostProgram& program);

  std::string cuda_source() const;

 private:
  struct Entry {
    Kernel kernel;
    std::vector<bool> on_host;
  };
  std::vector<Entry> entries_;
  std::unordered_set<std::string> seen_;
};

}  // namespace piragua
