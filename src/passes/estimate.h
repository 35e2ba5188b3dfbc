#pragma once

#include <functional>

#include "base/size.h"

namespace piragua {

/// A size or an address as it would be with every symbol large, and each axis and node at what `counter` gives.
double estimate(const Size& size, const std::function<double(const Atom&)>& counter = {});

}  // namespace piragua
