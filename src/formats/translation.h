#pragma once

#include <string>
#include <vector>

#include "formats/graph.h"
#include "ir/ir.h"
#include "ops/symbols.h"

namespace piragua::saved {

/// The values of a program's top block that a model takes and gives, with their saved names.
struct Interface {
  struct Port {
    std::string name;
    Value value;
  };
  std::vector<Port> inputs, outputs;
};

/// Appends the graph to an empty `program`, as a user would have built it: public ops, in-place ones included, with
/// `data` and `parameter` ops for inputs, and with each value's name, `stop_gradient` and `persistable` marked. Ops
/// that we do not have are all named in one error, before anything is added.
Interface import_graph(const Graph& graph, Program& program, Symbols& symbols);

/// What the outputs need of a user's program, in ops that Paddle 3.3 loads and runs.
Graph export_graph(const Program& program, const Interface& interface);

}  // namespace piragua::saved
