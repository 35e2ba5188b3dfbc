#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "runtime/array.h"

namespace piragua {

/// The tensors that outlive a run, by name. Programs update them in place, so the scope must own each buffer alone.
class Scope {
 public:
  std::optional<Array> find(const std::string& name) const;
  void set(const std::string& name, Array value);
  void erase(const std::string& name);
  /// Sorted.
  std::vector<std::string> names() const;

 private:
  std::unordered_map<std::string, Array> entries_;
};

}  // namespace piragua
