#pragma once

#include <optional>
#include <string>
#include <vector>

#include "driver.h"

namespace piragua::opencl {

/// PoCL parses the declarations of some 15,000 built-in functions for every program, which is most of the time that it
/// takes for a kernel. This reads its header once, so that a program can bring only the ones that it names.
class PoclBuiltins {
 public:
  /// Nothing unless the platform is PoCL and its header is where PoCL installs it.
  static std::optional<PoclBuiltins> find(cl_platform_id platform);

  /// What to add to the build options, so that PoCL passes over its header.
  const std::string& options() const { return options_; }
  /// The source, after every overload of each built-in that it names. A name that a macro pastes together is missed,
  /// and the build then fails.
  std::string declared_in(const char* source) const;

 private:
  /// A declaration, or with no name, a directive.
  struct Piece {
    std::string name, text;
  };

  std::string options_;
  std::vector<Piece> pieces_;
};

}  // namespace piragua::opencl
