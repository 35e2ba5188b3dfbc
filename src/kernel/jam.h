#pragma once

#include <optional>

#include "kernel/kernel.h"

namespace piragua {

/// Where neighbouring points read mostly the same elements, as in a depthwise convolution or a pooling, makes one point
/// of several along the axis before the last outer one, so that each element is loaded once. Null for any other kernel.
std::optional<Kernel> jam_windows(const Kernel& kernel, int vector_registers);

}  // namespace piragua
