#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include <algorithm>

#include "ir/text.h"
#include "ir/verifier.h"
#include "python/objects.h"
#include "python/tracing.h"
#include "runtime/call_stack.h"

namespace piragua::python {
namespace {

PyTypeObject* value_type = nullptr;
PyObject* building_program = nullptr;
constexpr std::array<std::string_view, 3> kRoles = {"forward", "backward", "optimize"};

struct PyOperation {
  nb::object program;
  const Operation* op;
};

Values to_values(nb::handle objects, bool allows_none = false) {
  Values values;
  for (const nb::handle object : objects) {
    const PyValue* value = as_value(object);
    if (!value && !(allows_none && object.is_none())) {
      fail(ErrorKind::kType, "expected a Value, not {}", class_name(object));
    }
    values.push_back(value ? value->value : Value());
  }
  return values;
}

nb::list to_list(const Shape& shape) {
  nb::list list;
  for (const Size& size : shape) list.append(size.is_constant() ? size.constant() : -1);
  return list;
}

nb::object to_python(const Attribute& attribute) {
  if (const auto* number = std::get_if<Scalar>(&attribute)) {
    if (is_complex(number->dtype())) return nb::steal(PyComplex_FromDoubles(number->real(), number->imag()));
    if (is_float(number->dtype())) return nb::float_(number->real());
    return number->dtype() == DType::kBool ? nb::object(nb::bool_(number->truth())) : nb::int_(number->integer());
  }
  if (const auto* dtype = std::get_if<DType>(&attribute)) return nb::cast(*dtype);
  if (const auto* text = std::get_if<std::string>(&attribute)) return nb::cast(*text);
  if (const auto* sizes = std::get_if<Shape>(&attribute)) return to_list(*sizes);
  if (const auto* bytes = std::get_if<Bytes>(&attribute)) return nb::bytes(bytes->data->data(), bytes->data->size());
  return nb::none();
}

ValueMarks& changed_marks(const PyValue& self) {
  self.program->touch();
  return self.value.marks();
}

void set_stop_gradient(const PyValue& self, bool stops) {
  // A value that stops gradients already may yet be updated with something that needs them.
  if (stops == self.value.marks().stop_gradient) return;
  ValueMarks& marks = changed_marks(self);
  marks.stop_gradient = marks.cuts_gradient = stops;
}

void set_persistable(const PyValue& self, bool persists) {
  require(!persists || !self.value.block()->enclosing(), "a value inside a loop cannot be persistable");
  ValueMarks& marks = changed_marks(self);
  marks.persistable = persists;
  if (persists && marks.name.empty()) marks.name = fmt::format("_value_{}", marks.id);
}

void bind_value(nb::module_& module) {
  nb::class_<PyValue> type(module, "Value", nb::dynamic_attr(), nb::is_weak_referenceable(),
                           nb::type_slots(operator_slots()));
  value_type = reinterpret_cast<PyTypeObject*>(type.ptr());
  type.def_prop_ro("shape", [](const PyValue& self) { return to_list(self.value.shape()); })
      .def_prop_ro("dtype", [](const PyValue& self) { return self.value.dtype(); })
      .def_prop_ro("ndim", [](const PyValue& self) { return self.value.rank(); })
      .def_prop_ro("id", [](const PyValue& self) { return self.value.marks().id; })
      .def_prop_ro("program", [](nb::handle self) { return nb::object(self.attr("_program")); })
      .def_prop_rw(
          "stop_gradient", [](const PyValue& self) { return self.value.marks().stop_gradient; }, set_stop_gradient)
      .def_prop_rw(
          "persistable", [](const PyValue& self) { return self.value.marks().persistable; }, set_persistable)
      .def_prop_rw(
          "name", [](const PyValue& self) { return self.value.marks().name; },
          [](const PyValue& self, std::string name) { changed_marks(self).name = std::move(name); })
      .def("is_dense_tensor_array_type", [](const PyValue& self) { return self.value.type().is_array(); })
      .def("is_same", [](const PyValue& self, const PyValue& other) { return self.value == other.value; })
      .def("get_defining_op", [](nb::handle self) {
        const Operation* op = nb::cast<PyValue&>(self).value.definer();
        return op ? nb::cast(PyOperation{self.attr("_program"), op}) : nb::none();
      });
}

void bind_operation(nb::module_& module) {
  nb::class_<PyOperation>(module, "Operation")
      .def("name", [](const PyOperation& self) { return self.op->name(); })
      .def("operands_source", [](const PyOperation& self) { return wrap_all(self.program, self.op->operands()); })
      .def("results", [](const PyOperation& self) { return wrap_all(self.program, self.op->results()); })
      .def(
          "__eq__", [](const PyOperation& self, const PyOperation& other) { return self.op == other.op; },
          nb::is_operator())
      .def("__hash__", [](const PyOperation& self) { return std::hash<const void*>()(self.op); })
      .def("attrs", [](const PyOperation& self) {
        nb::dict attributes;
        for (std::size_t i = 0; i < self.op->attributes().size(); ++i) {
          const Parameter& parameter = self.op->info().parameters[i];
          const Attribute& attribute = self.op->attributes()[i];
          if (!parameter.is_tensor() && !std::holds_alternative<OperandRange>(attribute)) {
            attributes[parameter.name.c_str()] = to_python(attribute);
          }
        }
        return attributes;
      });
}

void set_role(PyProgram& self, const std::string& role) {
  const auto* found = std::find(kRoles.begin(), kRoles.end(), role);
  require(found != kRoles.end(), "a role is 'forward', 'backward' or 'optimize', not '{}'", role);
  self.program->role = static_cast<Role>(found - kRoles.begin());
}

nb::list while_loop(nb::handle self, const PyValue& condition, const nb::sequence& initial, const nb::callable& trace,
                    std::optional<std::int64_t> memory_budget) {
  const auto tracer = [&](const Values& arguments) {
    const nb::object traced = trace(wrap_all(self, arguments));
    Values next = to_values(traced[1]);
    next.insert(next.begin(), to_values(nb::make_tuple(traced[0]))[0]);
    return next;
  };
  return wrap_all(
      self, program_of(self).while_loop(condition.value, to_values(initial), tracer, memory_budget, user_location()));
}

nb::list branch(nb::handle self, const PyValue& condition, const nb::callable& trace, const nb::callable& results) {
  return wrap_all(self, program_of(self).branch(
                            condition.value, [&](bool side) { trace(side); },
                            [&](bool side) { return to_values(results(side)); }, user_location()));
}

}  // namespace

const PyValue* as_value(nb::handle object) {
  return PyObject_TypeCheck(object.ptr(), value_type) && nb::inst_ready(object) ? nb::inst_ptr<PyValue>(object)
                                                                                : nullptr;
}

nb::object wrap(nb::handle program, Value value) {
  if (!value) return nb::none();
  if (!nb::hasattr(program, "_values")) program.attr("_values") = nb::dict();
  const nb::dict values = program.attr("_values");
  const nb::int_ key(reinterpret_cast<std::uintptr_t>(value.data()));
  if (values.contains(key)) return values[key];
  nb::object object = nb::cast(PyValue{nb::cast<PyProgram&>(program).program, value});
  object.attr("_program") = program;
  values[key] = object;
  return object;
}

StaticProgram& program_of(nb::handle object) { return *nb::cast<PyProgram&>(object).program; }

nb::list wrap_all(nb::handle program, const Values& values) {
  nb::list list;
  for (const Value value : values) list.append(wrap(program, value));
  return list;
}

Value value_in(const StaticProgram& program, nb::handle object) {
  const PyValue* value = as_value(object);
  if (!value) fail(ErrorKind::kType, "expected a Value, not {}", class_name(object));
  const Value twin = program.find_twin(value->value);
  require(static_cast<bool>(twin), "a value is not of this program, or is inside one of its loops");
  return twin;
}

Values values_in(const StaticProgram& program, nb::handle objects) {
  Values values;
  for (const nb::handle object : objects) values.push_back(value_in(program, object));
  return values;
}

nb::handle building() { return may_trace() && traced_program().is_valid() ? traced_program() : building_program; }

void bind_program(nb::module_& module) {
  bind_value(module);
  bind_operation(module);
  nb::class_<PyProgram>(module, "Program", nb::dynamic_attr(), nb::is_weak_referenceable())
      .def(nb::init<>())
      .def_static("parse", [](const std::string& text) { return PyProgram{StaticProgram::parse(text)}; })
      .def("__str__",
           [](const PyProgram& self) {
             return result_with_deep_stack([&] { return to_text(self.program->program().block()); });
           })
      .def("verify", [](const PyProgram& self) { verify(self.program->program().block()); })
      .def_prop_rw(
          "role", [](const PyProgram& self) { return std::string(kRoles[static_cast<int>(self.program->role)]); },
          set_role)
      .def("operations",
           [](nb::handle self) {
             nb::list operations;
             for (const Operation* op : program_of(self).program().block().operations()) {
               operations.append(PyOperation{nb::borrow(self), op});
             }
             return operations;
           })
      .def("find",
           [](nb::handle self, const PyValue& twin) { return wrap(self, program_of(self).find_twin(twin.value)); })
      .def("find", [](nb::handle self, const std::string& name) { return wrap(self, program_of(self).find(name)); })
      .def("_clone", [](const PyProgram& self, bool for_test) { return PyProgram{self.program->clone(for_test)}; })
      .def("gradients",
           [](nb::handle self, const nb::sequence& targets, const nb::sequence& cotangents, const nb::sequence& inputs,
              const nb::sequence& blocked) {
             return wrap_all(self, program_of(self).gradients(to_values(targets), to_values(cotangents, true),
                                                              to_values(inputs), to_values(blocked), user_location()));
           })
      .def("while_loop", while_loop, nb::arg("condition"), nb::arg("initial"), nb::arg("trace"),
           nb::arg("memory_budget").none())
      .def("branch", branch);

  module.def("building", [] { return building().is_valid() ? nb::borrow(building()) : nb::none(); });
  module.def(
      "set_building",
      [](nb::handle program) {
        if (!program.is_none() && !nb::isinstance<PyProgram>(program)) {
          fail(ErrorKind::kType, "expected a Program, not {}", class_name(program));
        }
        const nb::object previous =
            nb::steal(std::exchange(building_program, program.is_none() ? nullptr : program.inc_ref().ptr()));
      },
      nb::arg("program").none());
}

}  // namespace piragua::python
