#pragma once

// What a thread does with ops while `jit.to_static` traces a function on it. Other threads stay eager.

#include <atomic>
#include <span>

#include "python/objects.h"

namespace piragua::python {

/// While no thread traces, an op pays for one test of this.
inline std::atomic<int> tracing_threads{0};

inline bool may_trace() { return tracing_threads.load(std::memory_order_relaxed) != 0; }

/// Null unless this thread is tracing.
nb::handle traced_program();

/// Hands a call to this thread's hook, whose own ops are appended as they are. Null if there is no hook.
nb::object call_op_hook(const OpDef& op, std::span<PyObject* const> arguments);

void bind_tracing(nb::module_& module);
void bind_guards(nb::module_& module);

}  // namespace piragua::python
