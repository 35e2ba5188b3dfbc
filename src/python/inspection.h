#pragma once

#include <nanobind/nanobind.h>

namespace piragua::python {

/// What the command line shows of a saved model: its ops, their sizes for given feeds, and the kernels made of them.
void bind_inspection(nanobind::module_& module);

}  // namespace piragua::python
