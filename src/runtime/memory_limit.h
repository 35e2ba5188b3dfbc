#pragma once

#include <cstdint>

namespace piragua {

/// The machine's memory in bytes, or its container's limit if that is lower.
std::int64_t usable_memory();

}  // namespace piragua
