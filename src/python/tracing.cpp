// Tracing a function, and running the trace on eager tensors.
#include "python/tracing.h"

#include <nanobind/stl/string.h>

#include "api/traced_function.h"
#include "python/devices.h"

namespace piragua::python {
namespace {

/// The tracer keeps both alive.
thread_local PyObject* program_of_thread = nullptr;
thread_local PyObject* hook_of_thread = nullptr;

PyObject* or_null(nb::handle object) { return object.is_none() ? nullptr : object.ptr(); }

nb::list parameters_of(const std::string& name) {
  using Kind = Parameter::Kind;
  nb::list parameters;
  for (const Parameter& parameter : op_named(name).parameters) {
    const char* kind = parameter.is_tensor()             ? "tensor"
                       : parameter.kind == Kind::kScalar ? "scalar"
                       : parameter.kind == Kind::kSizes  ? "sizes"
                                                         : "fixed";
    parameters.append(nb::make_tuple(parameter.name, parameter.updated ? "updated" : kind));
  }
  return parameters;
}

void make_function(TracedFunction* self, const PyProgram& program, const nb::list& outputs, const nb::list& saved,
                   const nb::list& updates, const nb::list& gradients, bool is_differentiable) {
  const auto value_of = [](nb::handle object) { return nb::cast<const PyValue&>(object).value; };
  TracedFunction::Results results;
  for (const nb::handle output : outputs) results.outputs.push_back(value_of(output));
  for (const nb::handle value : saved) results.saved.push_back(value_of(value));
  for (const nb::handle input : updates) results.updated.push_back(value_of(input));
  for (const nb::handle entry : gradients) {
    using Change = TracedFunction::GradientChange;
    const bool is_computed = as_value(entry[1]) != nullptr;
    const auto kind = is_computed ? Change::Kind::kSet : static_cast<Change::Kind>(nb::cast<int>(entry[1]));
    results.gradients.push_back({nb::cast<int>(entry[0]), kind, is_computed ? value_of(entry[1]) : Value()});
  }
  new (self) TracedFunction(program.program->program(), std::move(results), is_differentiable);
}

nb::object run_function(TracedFunction& self, const nb::list& slots) {
  Tensors tensors;
  tensors.reserve(slots.size());
  for (const nb::handle slot : slots) tensors.push_back(to_tensor(slot));
  if (self.writes_shared_memory(tensors)) return nb::none();
  return wrap_all(self.run(tensors, current_device()));
}

}  // namespace

nb::handle traced_program() { return program_of_thread; }

nb::object call_op_hook(const OpDef& op, std::span<PyObject* const> arguments) {
  if (!hook_of_thread) return {};
  const auto restore = [](PyObject* hook) { hook_of_thread = hook; };
  const std::unique_ptr<PyObject, decltype(restore)> hook(std::exchange(hook_of_thread, nullptr), restore);
  nb::list given;
  for (PyObject* argument : arguments) given.append(nb::handle(argument ? argument : Py_None));
  return nb::handle(hook.get())(op.name, given);
}

void bind_tracing(nb::module_& module) {
  module.def(
      "set_tracing",
      [](nb::handle program, nb::handle hook) {
        require(program.is_none() || nb::isinstance<PyProgram>(program), "a trace needs a Program");
        nb::tuple previous = nb::make_tuple(nb::handle(program_of_thread ? program_of_thread : Py_None),
                                            nb::handle(hook_of_thread ? hook_of_thread : Py_None));
        tracing_threads += static_cast<int>(!program.is_none()) - static_cast<int>(program_of_thread != nullptr);
        program_of_thread = or_null(program);
        hook_of_thread = or_null(hook);
        return previous;
      },
      nb::arg("program").none(), nb::arg("hook").none());
  module.def("parameters_of", parameters_of);
  module.def("is_view_op", [](const std::string& name) { return op_named(name).has(kView); });
  module.def("forget_size",
             [](const PyValue& value, std::size_t axis) { value.program->forget_size(value.value, axis); });
  module.def("set_needs_gradient", [](const PyValue& value) { value.value.marks().stop_gradient = false; });
  module.def("emit_failure", [](const PyProgram& self, const std::string& problem) {
    self.program->emit_failure(problem, user_location());
  });
  nb::class_<TracedFunction>(module, "TracedFunction").def("__init__", make_function).def("run", run_function);
  bind_guards(module);
}

}  // namespace piragua::python
