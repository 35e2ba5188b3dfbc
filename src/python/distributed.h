#pragma once

#include <nanobind/nanobind.h>

namespace piragua::python {

void bind_distributed(nanobind::module_& module);

}  // namespace piragua::python
