#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "ir/ir.h"

namespace piragua {

/// One operation a line, as `%2 = matmul(%0, %1, transpose_y=true) : float32[s0, 4]`. Defaults are left out.
std::string to_text(const Block& block, bool with_locations = false);
std::string to_text(const Attribute& literal);

/// Reads what `to_text` writes, and verifies it. `find_op` gives null for an unknown name.
Program parse_program(std::string_view text, const std::function<const OpInfo*(std::string_view)>& find_op);

}  // namespace piragua
