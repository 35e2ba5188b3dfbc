#pragma once

#include "kernel/kernel.h"

namespace piragua {

/// A failed check counts only where this is not 0. A back end makes a check that is the same at every inner point ahead
/// of the inner loops, but if only they need it and they have no point, no element has failed.
Size occasions_for_check(const Kernel& kernel, const KernelAnalysis& analysis, int check);

}  // namespace piragua
