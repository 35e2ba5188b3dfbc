#pragma once

#include <string>
#include <vector>

#include "ir/ir.h"

namespace piragua {

/// A user's program as a pure function.
struct Functional {
  struct Input {
    std::string name;
    bool is_persistable = false;
  };

  Program program;
  /// One for each argument, except a last one for the random key if `takes_random_key`.
  std::vector<Input> inputs;
  bool takes_random_key = false;
  /// The results are the fetches, and then the new contents of these scope entries.
  std::vector<std::string> scope_writes;
};

/// Ends mutation: updates become new values and loop carries, whether or not the user listed them, and random ops get a
/// key that advances after each. Only this pass knows that a value's contents can change, so it comes before any pass
/// that reasons about contents.
Functional functionalise(const Program& program, const Values& fetches);

/// The values from outside an operation that running it may update.
Values updated_values(const Operation& op);

}  // namespace piragua
