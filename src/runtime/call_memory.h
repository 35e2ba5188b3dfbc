#pragma once

#include "runtime/buffer.h"

namespace piragua {

/// A buffer that is freed before the call that asked for it returns. Calls of any size reuse the same pages.
Buffer call_memory(std::int64_t bytes);

}  // namespace piragua
