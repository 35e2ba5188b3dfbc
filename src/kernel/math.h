#pragma once

#include "kernel/kernel.h"

namespace piragua {

/// Rewrites conversions of halves, and the float32 functions that networks spend time in (exp, expm1, log, log1p, tanh,
/// erf), as plain arithmetic that vectorises. Each is within 4 ULP everywhere, with or without a fused multiply-add.
Kernel expand_math(const Kernel& kernel);

}  // namespace piragua
