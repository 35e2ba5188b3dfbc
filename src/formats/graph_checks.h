#pragma once

#include <map>
#include <string>

#include "formats/graph.h"

namespace piragua::saved {

/// Raises ValueError unless each operand is defined once, before its use and in a block that encloses it, and ranks,
/// sizes and nesting are within the limits.
void check_graph(const Graph& graph);

/// What a `.pdiparams` file holds for this graph: its parameters and its persistable `data` values.
std::map<std::string, Type> declared_parameters(const Graph& graph);

/// Such as "float32[3, -1]".
std::string tensor_text(DType dtype, const std::vector<std::int64_t>& dims);

}  // namespace piragua::saved
