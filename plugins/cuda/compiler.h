// Source to binaries, by NVRTC.
#pragma once

#include "driver.h"

namespace piragua::cuda {

/// Raises if NVRTC cannot be loaded.
void require_compiler();

/// Raises if the device is older than anything that NVRTC supports.
Architecture architecture_for(int major, int minor);

/// NVRTC's version and options.
std::string describe_compiler(Architecture architecture);

/// Raises with the compiler's log.
std::string compile_to_binary(const char* source, Architecture architecture);

}  // namespace piragua::cuda
