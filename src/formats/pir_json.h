#pragma once

#include <string>
#include <string_view>

#include "formats/graph.h"

namespace piragua::saved {

/// Reads every format version up to Paddle 3.3's, and brings the ops up to that version. Errors give the cause; the
/// caller adds the file's name.
Graph read_pir_json(std::string_view text);
/// In the version that Paddle 3.3 writes.
std::string write_pir_json(const Graph& graph);

}  // namespace piragua::saved
