#include <nanobind/stl/string.h>

#include "api/eager.h"
#include "python/devices.h"
#include "python/objects.h"

namespace piragua::python {
namespace {

PyTypeObject* tensor_type = nullptr;

PyTypeObject* size_type = nullptr;

nb::list to_list(const Dims& dims, PyTypeObject* type = &PyList_Type) {
  auto list = nb::steal<nb::list>(PyType_GenericNew(type, nullptr, nullptr));
  if (!list.is_valid()) throw nb::python_error();
  for (const std::int64_t size : dims) list.append(size);
  return list;
}

/// A slice of a shape is a shape. It is a slot, since a Python method would slow every `x.shape[0]`.
PyObject* subscript_size(PyObject* self, PyObject* key) {
  nb::object item = nb::steal(PyList_Type.tp_as_mapping->mp_subscript(self, key));
  if (!item.is_valid() || !PySlice_Check(key)) return item.release().ptr();
  nb::object part = nb::steal(PyType_GenericNew(size_type, nullptr, nullptr));
  return part.is_valid() && PyList_SetSlice(part.ptr(), 0, 0, item.ptr()) == 0 ? part.release().ptr() : nullptr;
}

void bind_size(nb::module_& module) {
  static std::array<PyType_Slot, 2> slots = {
      {{Py_mp_subscript, reinterpret_cast<void*>(subscript_size)}, {0, nullptr}}};
  static PyType_Spec spec = {"piragua._core.Size", 0, 0, Py_TPFLAGS_DEFAULT, slots.data()};
  PyObject* type = PyType_FromSpecWithBases(&spec, reinterpret_cast<PyObject*>(&PyList_Type));
  if (!type) throw nb::python_error();
  size_type = reinterpret_cast<PyTypeObject*>(type);
  module.attr("Size") = nb::handle(type);
}

void rebind(TensorData& tensor, Array array) {
  tensor.array = std::move(array);
  tensor.history_version = tensor.array.buffer.recorded_version();
  if (tensor.grad) tensor.grad = transfer(tensor.grad, tensor.array.device());
}

void set_grad(PyTensor& self, nb::handle gradient) {
  const Tensor given = to_tensor(gradient, true);
  require(!given || given->array.shape == self.tensor->array.shape, "a gradient must have its tensor's shape, {}",
          to_string(to_shape(self.tensor->array.shape)));
  require(!given || given->array.dtype == self.tensor->array.dtype, "a gradient must have its tensor's dtype, {}",
          self.tensor->array.dtype);
  self.tensor->grad = given ? transfer(given, self.tensor->array.device()) : nullptr;
}

/// In bytes, from the start of the first element to the end of the last.
std::int64_t extent_of(const Array& array) {
  if (array.numel() == 0) return 0;
  std::int64_t elements = 1;
  for (int axis = 0; axis < array.rank(); ++axis) elements += (array.shape[axis] - 1) * array.strides[axis];
  return elements * size_of(array.dtype);
}

Dims to_dims(const nb::sequence& numbers) {
  Dims dims;
  for (const nb::handle number : numbers) {
    dims.push_back(nb::cast<std::int64_t>(number));
    require(dims[dims.size() - 1] >= 0, "a size or a stride cannot be negative");
  }
  return dims;
}

/// The memory from the tensor's first element on, read in another way and without history. None if it is misaligned.
nb::object alias(const PyTensor& self, DType dtype, const nb::sequence& shape, const nb::sequence& strides) {
  const Array& source = self.tensor->array;
  const std::int64_t start = source.offset * size_of(source.dtype);
  const Array view{source.buffer, start / size_of(dtype), dtype, to_dims(shape), to_dims(strides)};
  require(view.shape.size() == view.strides.size() && extent_of(view) <= extent_of(source),
          "the view must lie within the tensor");
  const auto address = reinterpret_cast<std::uintptr_t>(source.address());
  return start % size_of(dtype) == 0 && address % size_of(dtype) == 0 ? wrap(make_tensor(view)) : nb::none();
}

}  // namespace

const Tensor* as_tensor(nb::handle object) {
  return PyObject_TypeCheck(object.ptr(), tensor_type) && nb::inst_ready(object)
             ? &nb::inst_ptr<PyTensor>(object)->tensor
             : nullptr;
}

Tensor to_tensor(nb::handle object, bool allows_none) {
  if (const Tensor* tensor = as_tensor(object)) return *tensor;
  if (!allows_none || !object.is_none()) fail(ErrorKind::kType, "expected a Tensor, not {}", class_name(object));
  return nullptr;
}

Tensors to_tensors(nb::handle objects, bool allows_none) {
  Tensors tensors;
  for (const nb::handle object : objects) tensors.push_back(to_tensor(object, allows_none));
  return tensors;
}

nb::object wrap(Tensor tensor) {
  if (!tensor) return nb::none();
  nb::object object = nb::inst_alloc(reinterpret_cast<PyObject*>(tensor_type));
  new (nb::inst_ptr<PyTensor>(object)) PyTensor{std::move(tensor)};
  nb::inst_mark_ready(object);
  return object;
}

nb::list wrap_all(Tensors tensors) {
  nb::list objects;
  for (Tensor& tensor : tensors) objects.append(wrap(std::move(tensor)));
  return objects;
}

void bind_tensor(nb::module_& module) {
  bind_size(module);
  nb::class_<PyTensor> type(module, "Tensor", nb::dynamic_attr(), nb::is_weak_referenceable(),
                            nb::type_slots(operator_slots()));
  tensor_type = reinterpret_cast<PyTypeObject*>(type.ptr());
  // nanobind's short cut would pass over the `__init__` that the package wraps around this one.
  tensor_type->tp_vectorcall = nullptr;
  type.def("__init__",
           [](PyTensor* self, nb::handle source) {
             const Tensor* tensor = as_tensor(source);
             new (self) PyTensor{make_tensor(tensor ? (*tensor)->array : to_array(source).on(current_device()))};
           })
      .def_prop_ro("shape", [](const PyTensor& self) { return to_list(self.tensor->array.shape, size_type); })
      .def_prop_ro("strides", [](const PyTensor& self) { return to_list(self.tensor->array.strides); })
      .def_prop_ro("offset",
                   [](const PyTensor& self) { return self.tensor->array.offset * size_of(self.tensor->array.dtype); })
      .def_prop_ro("dtype", [](const PyTensor& self) { return self.tensor->array.dtype; })
      .def_prop_ro("ndim", [](const PyTensor& self) { return self.tensor->array.rank(); })
      .def_prop_ro("size", [](const PyTensor& self) { return self.tensor->array.numel(); })
      .def_prop_ro("_device", [](const PyTensor& self) { return wrap(self.tensor->array.device()); })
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
      .def("data_ptr",
           [](const PyTensor& self) {
             self.tensor->array.buffer.expose();
             return reinterpret_cast<std::uintptr_t>(self.tensor->array.address());
           })
      .def("is_contiguous", [](const PyTensor& self) { return self.tensor->array.is_row_major(); })
      .def("detach", [](const PyTensor& self) { return wrap(make_tensor(self.tensor->array)); })
      .def("_take_history",
           [](PyTensor& self, const PyTensor& source) {
             self.tensor->stop_gradient = source.tensor->stop_gradient;
             self.tensor->node = source.tensor->node;
             self.tensor->result_index = source.tensor->result_index;
             self.tensor->history_version = source.tensor->history_version;
           })
      .def("_alias", alias)
      .def("_make_row_major", [](PyTensor& self) { rebind(*self.tensor, self.tensor->array.copy()); })
      .def("_is_shared_buffer_with",
           [](const PyTensor& self, const PyTensor& other) {
             return self.tensor->array.buffer == other.tensor->array.buffer;
           })
      .def("_is_borrowed", [](const PyTensor& self) { return self.tensor->array.buffer.is_borrowed(); })
      .def("retain_grads", [](const PyTensor& self) { retain_grad(self.tensor); })
      .def("_rebind", [](PyTensor& self, const PyTensor& source) { rebind(*self.tensor, source.tensor->array); });

  module.def("from_numpy", [](nb::handle array) { return wrap(make_tensor(to_array(array))); });
  module.def("from_dlpack", [](nb::handle source) { return wrap(make_tensor(from_dlpack(source))); });
  module.def("to_dlpack", [](const PyTensor& self) { return to_dlpack(self.tensor->array); });
}

}  // namespace piragua::python
