#pragma once

#include <string_view>

#include "formats/graph.h"

namespace piragua::saved {

/// Translates a ProgramDesc, the content of a `.pdmodel` file, into the PIR ops that Paddle 3.3 would make of it. Ops
/// without a translation are all named in one error.
Graph read_legacy_program(std::string_view bytes);

}  // namespace piragua::saved
