#pragma once

#include "python/objects.h"

namespace piragua::python {

/// Where this thread makes new tensors. Null is the host.
Device* current_device();

/// None is the host.
nb::object wrap(Device* device);
Device* to_device(nb::handle object);

void bind_devices(nb::module_& module);

}  // namespace piragua::python
