#pragma once

#include "kernel/kernel.h"

namespace piragua {

/// 0 where no point uses the node, and otherwise 1. A back end computes a node that is the same at every inner point
/// ahead of the inner loops. If only they need it and they are empty, a load has nothing to read, and a check has no
/// element that could fail.
Size occasions_for(const Kernel& kernel, const KernelAnalysis& analysis, int node);

}  // namespace piragua
