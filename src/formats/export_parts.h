#pragma once

// The steps of `export_graph`.

#include <string>
#include <vector>

#include "formats/translation.h"
#include "ops/op_def.h"

namespace piragua::exporting {

/// What a model's outputs need, as a pure program.
struct Needed {
  struct Input {
    std::string name;
    bool is_persistable = false, stop_gradient = true;
    /// Where the program yields its new contents, or -1.
    int update = -1;
  };

  /// It yields the outputs, and then the new contents of the persistable inputs that it changes.
  Program program;
  /// One for each argument but the random key. The model's own inputs come first.
  std::vector<Input> inputs;
};

Needed needed_part(const Program& program, const saved::Interface& interface);

/// An op of ours as an op of Paddle's, or as ops that are nearer to that. Emits at the current builder's position, and
/// gives nothing if the op may stand as it is.
Values rewritten(const Operation& op);
/// The same for a primitive. It gives nothing if Paddle has no equivalent.
Values rewritten_primitive(const Call& op, const Type& type);

/// Emits an op that is written as Paddle's of that name, whatever our own rules would make of its arguments.
Values emit_final(const Call& call, const Types& types);
Value emit_final(std::string_view op, const std::vector<Argument>& arguments, const Type& type);
bool is_final(const Operation& op);

}  // namespace piragua::exporting
