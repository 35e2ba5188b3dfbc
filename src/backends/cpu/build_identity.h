#pragma once

#include <string>

namespace piragua::cpu {

/// The notes of the binary that holds this code. They include the linker's build id, a hash of all its contents.
std::string build_identity();

}  // namespace piragua::cpu
