#include <nanobind/stl/pair.h>

#include "api/eager.h"
#include "exec/executable.h"
#include "python/devices.h"
#include "python/objects.h"
#include "python/tracing.h"
#include "runtime/counters.h"
#include "runtime/random.h"
#include "runtime/thread_pool.h"

namespace piragua::python {
namespace {

PyObject* internal_error = nullptr;

PyObject* exception_type(ErrorKind kind) {
  switch (kind) {
    case ErrorKind::kValue:
      return PyExc_ValueError;
    case ErrorKind::kType:
      return PyExc_TypeError;
    case ErrorKind::kIndex:
      return PyExc_IndexError;
    case ErrorKind::kKey:
      return PyExc_KeyError;
    case ErrorKind::kAssertion:
      return PyExc_AssertionError;
    case ErrorKind::kNotImplemented:
      return PyExc_NotImplementedError;
    case ErrorKind::kMemory:
      return PyExc_MemoryError;
    case ErrorKind::kSystem:
      return PyExc_SystemError;
    default:
      return PyExc_RuntimeError;
  }
}

void set_error(PyObject* type, std::string_view text) {
  const nb::object message =
      nb::steal(PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "replace"));
  PyErr_SetObject(type, message.ptr());
}

void translate(const std::exception_ptr& exception, void* /*payload*/) {
  try {
    std::rethrow_exception(exception);
  } catch (Error& error) {
    error.set_location(user_location());
    set_error(exception_type(error.kind()), error.what());
  } catch (const std::logic_error& error) {
    set_error(internal_error, error.what());
  }
}

nb::dict counter_values() {
  nb::dict values;
  values["programs_compiled"] = counters.programs_compiled.load();
  values["kernels_compiled"] = counters.kernels_compiled.load();
  values["kernels_loaded"] = counters.kernels_loaded.load();
  values["kernels_launched"] = counters.kernels_launched.load();
  values["operands_prepared"] = counters.operands_prepared.load();
  values["calls_through_host"] = counters.calls_through_host.load();
  values["system_allocations"] = counters.system_allocations.load();
  values["bytes_in_use"] = counters.bytes_in_use.load();
  values["peak_bytes"] = counters.peak_bytes.load();
  return values;
}

void bind_process_state(nb::module_& module) {
  module.def("counters", counter_values);
  module.def("reset_peak_bytes", [] { counters.peak_bytes = counters.bytes_in_use.load(); });
  module.def("thread_count", thread_count);
  module.def("set_thread_count", set_thread_count);
  module.def("seed", [](const nb::int_& value) { set_random_state({PyLong_AsUnsignedLongLongMask(value.ptr()), 0}); });
  module.def("random_state", [] { return std::pair(random_state().seed, random_state().draws); });
  module.def("set_random_state", [](std::pair<std::uint64_t, std::uint64_t> state) {
    set_random_state({state.first, state.second});
  });

  set_interrupt_poll([] {
    const nb::gil_scoped_acquire lock;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
  });
  set_long_call_wrapper([](const std::function<void()>& call) {
    const nb::gil_scoped_release unlocked;
    call();
  });
}

}  // namespace

void raise_current_exception() {
  try {
    translate(std::current_exception(), nullptr);
  } catch (nb::python_error& error) {
    error.restore();
  } catch (const std::bad_alloc&) {
    PyErr_NoMemory();
  } catch (const std::exception& error) {
    set_error(internal_error, error.what());
  }
}

Location user_location() {
  static const std::string package = [] {
    const std::string file = nb::str(nb::module_::import_("piragua._core").attr("__file__")).c_str();
    return file.substr(0, file.rfind('/') + 1);
  }();
  auto frame = nb::borrow(reinterpret_cast<PyObject*>(PyEval_GetFrame()));
  while (frame.is_valid()) {
    auto* raw = reinterpret_cast<PyFrameObject*>(frame.ptr());
    const nb::object code = nb::steal(reinterpret_cast<PyObject*>(PyFrame_GetCode(raw)));
    const auto file =
        nb::steal<nb::bytes>(PyUnicode_EncodeFSDefault(reinterpret_cast<PyCodeObject*>(code.ptr())->co_filename));
    if (!file.is_valid()) throw nb::python_error();
    if (!std::string_view(file.c_str()).starts_with(package)) return {file.c_str(), PyFrame_GetLineNumber(raw)};
    frame = nb::steal(reinterpret_cast<PyObject*>(PyFrame_GetBack(raw)));
  }
  return {};
}

}  // namespace piragua::python

NB_MODULE(_core, module) {
  namespace python = piragua::python;
  // Default programs and scopes live until the process ends.
  nanobind::set_leak_warnings(false);
  python::internal_error = PyErr_NewException("piragua._core.InternalError", nullptr, nullptr);
  module.attr("InternalError") = nanobind::handle(python::internal_error);
  nanobind::register_exception_translator(python::translate);
  python::bind_dtypes(module);
  python::bind_tensor(module);
  python::bind_devices(module);
  python::bind_autograd(module);
  python::bind_program(module);
  python::bind_ops(module);
  python::bind_executor(module);
  python::bind_tracing(module);
  python::bind_profiler(module);
  python::bind_saved_models(module);
  python::bind_predictor(module);
  python::bind_program_parts(module);
  python::bind_inspection(module);
  python::bind_distributed(module);
  python::bind_process_state(module);
}
