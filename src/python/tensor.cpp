#include <nanobind/stl/string.h>

#include "python/objects.h"

namespace piragua::python {
namespace {

PyTypeObject* tensor_type = nullptr;

nb::list to_list(const Dims& dims) {
  nb::list list;
  for (const std::int64_t size : dims) list.append(size);
  return list;
}

Tensors to_tensors(const nb::sequence& objects, bool allows_none = false) {
  Tensors tensors;
  for (const nb::handle object : objects) {
    const Tensor* tensor = as_tensor(object);
    if (!tensor && !(allows_none && object.is_none())) {
      fail(ErrorKind::kType, "expected a Tensor, not {}", class_name(object));
    }
    tensors.push_back(tensor ? *tensor : nullptr);
  }
  return tensors;
}

void set_grad(PyTensor& self, nb::handle gradient) {
  const Tensor given = to_tensors(nb::borrow<nb::sequence>(nb::make_tuple(gradient)), true)[0];
  require(!given || given->array.shape == self.tensor->array.shape, "a gradient must have its tensor's shape, {}",
          to_string(to_shape(self.tensor->array.shape)));
  require(!given || given->array.dtype == self.tensor->array.dtype, "a gradient must have its tensor's dtype, {}",
          self.tensor->array.dtype);
  self.tensor->grad = given;
}

}  // namespace

const Tensor* as_tensor(nb::handle object) {
  return PyObject_TypeCheck(object.ptr(), tensor_type) && nb::inst_ready(object)
             ? &nb::inst_ptr<PyTensor>(object)->tensor
             : nullptr;
}

nb::object wrap(Tensor tensor) {
  if (!tensor) return nb::none();
  nb::object object = nb::inst_alloc(reinterpret_cast<PyObject*>(tensor_type));
  new (nb::inst_ptr<PyTensor>(object)) PyTensor{std::move(tensor)};
  nb::inst_mark_ready(object);
  return object;
}

void bind_tensor(nb::module_& module) {
  nb::class_<PyTensor> type(module, "Tensor", nb::dynamic_attr(), nb::is_weak_referenceable(),
                            nb::type_slots(operator_slots()));
  tensor_type = reinterpret_cast<PyTypeObject*>(type.ptr());
  type.def("__init__",
           [](PyTensor* self, nb::handle source) {
             const Tensor* tensor = as_tensor(source);
             new (self) PyTensor{make_tensor(tensor ? (*tensor)->array : to_array(source))};
           })
      .def_prop_ro("shape", [](const PyTensor& self) { return to_list(self.tensor->array.shape); })
      .def_prop_ro("strides", [](const PyTensor& self) { return to_list(self.tensor->array.strides); })
      .def_prop_ro("dtype", [](const PyTensor& self) { return self.tensor->array.dtype; })
      .def_prop_ro("ndim", [](const PyTensor& self) { return self.tensor->array.rank(); })
      .def_prop_ro("size", [](const PyTensor& self) { return self.tensor->array.numel(); })
      .def_prop_ro("is_leaf", [](const PyTensor& self) { return !self.tensor->node; })
      .def_prop_ro("inplace_version", [](const PyTensor& self) { return self.tensor->array.buffer.version(); })
      .def_prop_rw(
          "stop_gradient", [](const PyTensor& self) { return self.tensor->stop_gradient; },
          [](PyTensor& self, bool stops) { self.tensor->stop_gradient = stops; })
      .def_prop_rw(
          "persistable", [](const PyTensor& self) { return self.tensor->persistable; },
          [](PyTensor& self, bool persists) { self.tensor->persistable = persists; })
      .def_prop_rw(
          "name", [](const PyTensor& self) { return self.tensor->name; },
          [](PyTensor& self, std::string name) { self.tensor->name = std::move(name); })
      .def_prop_rw(
          "grad", [](const PyTensor& self) { return wrap(self.tensor->grad); }, set_grad,
          nb::for_setter(nb::arg("gradient").none()))
      .def("numpy", [](const PyTensor& self) { return to_numpy(self.tensor->array); })
      .def("data_ptr", [](const PyTensor& self) { return reinterpret_cast<std::uintptr_t>(self.tensor->array.data()); })
      .def("retain_grads", [](const PyTensor& self) { retain_grad(self.tensor); })
      .def("_rebind", [](PyTensor& self, const PyTensor& source) {
        self.tensor->array = source.tensor->array;
        self.tensor->history_version = self.tensor->array.buffer.recorded_version();
      });

  module.def("from_numpy", [](nb::handle array) { return wrap(make_tensor(to_array(array))); });
  module.def("is_grad_enabled", is_grad_enabled);
  module.def("set_grad_enabled", set_grad_enabled);
  module.def("backward", [](const nb::sequence& tensors, const nb::sequence& cotangents, bool retain_graph) {
    backward(to_tensors(tensors), to_tensors(cotangents, true), retain_graph);
  });
  module.def("grad", [](const nb::sequence& outputs, const nb::sequence& cotangents, const nb::sequence& inputs,
                        const nb::sequence& blocked, bool retain_graph, bool create_graph) {
    nb::list gradients;
    for (Tensor& gradient : grad(to_tensors(outputs), to_tensors(cotangents, true), to_tensors(inputs),
                                 to_tensors(blocked), retain_graph, create_graph)) {
      gradients.append(wrap(std::move(gradient)));
    }
    return gradients;
  });
}

}  // namespace piragua::python
