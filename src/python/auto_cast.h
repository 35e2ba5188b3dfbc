#pragma once

// Which precision each op runs in under `amp.auto_cast`.

#include <atomic>
#include <span>
#include <vector>

#include "python/objects.h"

namespace piragua::python {

/// How many threads are under `auto_cast`. While none is, an op pays for one test of this.
inline std::atomic<int> auto_casting_threads{0};

inline bool may_auto_cast() { return auto_casting_threads.load(std::memory_order_relaxed) != 0; }

/// `call_op`'s arguments with the casts that this thread's policy asks for; null for one that is left out.
std::vector<nb::object> auto_cast(const OpDef& op, std::span<PyObject* const> arguments);

void bind_auto_cast(nb::module_& module);

}  // namespace piragua::python
