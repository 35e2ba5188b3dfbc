#pragma once

// The Python objects behind tensors, values and programs.

#include <nanobind/nanobind.h>

#include "api/static_program.h"
#include "api/tensor.h"

namespace piragua::python {

namespace nb = nanobind;

struct PyTensor {
  Tensor tensor;
};

struct PyProgram {
  std::shared_ptr<StaticProgram> program = std::make_shared<StaticProgram>();
};

/// The Python program object is in the value's `__dict__`, where the garbage collector sees it.
struct PyValue {
  std::shared_ptr<StaticProgram> program;
  Value value;
};

/// Null if the object is something else.
const Tensor* as_tensor(nb::handle object);
const PyValue* as_value(nb::handle object);

/// Raises TypeError for anything else; None may stand for null.
Tensor to_tensor(nb::handle object, bool allows_none = false);

Tensors to_tensors(nb::handle objects, bool allows_none = false);
/// None for null.
nb::object wrap(Tensor tensor);
nb::list wrap_all(Tensors tensors);
/// The one object for a value of `program`.
nb::object wrap(nb::handle program, Value value);
nb::list wrap_all(nb::handle program, const Values& values);
StaticProgram& program_of(nb::handle object);
/// The twins, in the top block of `program`, of Values that may be of a clone. Raises if one has none.
Value value_in(const StaticProgram& program, nb::handle object);
Values values_in(const StaticProgram& program, nb::handle objects);

/// The program that ops are appended to; null in eager mode.
nb::handle building();

/// The innermost Python frame outside the package.
Location user_location();

// Conversions.
/// Copies anything that has the buffer protocol.
Array to_array(nb::handle array);
/// NumPy's arrays and numbers, but not `bytes`.
inline bool is_array(nb::handle object) {
  return PyObject_CheckBuffer(object.ptr()) != 0 && nb::hasattr(object, "dtype");
}
/// From tensors or arrays, by name.
std::unordered_map<std::string, Array> to_feeds(const nb::dict& objects);
/// Shares the buffer if nothing else does and it is row-major.
nb::object to_numpy(Array array);
/// An object with `__dlpack__`, which shares the array's memory.
nb::object to_dlpack(const Array& array);
/// From a capsule, or an object that has `__dlpack__` or the buffer protocol. Shares the memory if it is writable and
/// aligned, and no stride is negative.
Array from_dlpack(nb::handle source);
DType to_dtype(nb::handle dtype);
/// Python and NumPy numbers.
std::optional<Scalar> to_scalar(nb::handle object);
DType& default_dtype();
std::string class_name(nb::handle object);

/// The generic entry. `arguments` has one for each parameter, or null for one that is left out.
nb::object call_op(const OpDef& op, std::span<PyObject* const> arguments);

/// The arithmetic and comparison operators, which Tensor and Value share.
const PyType_Slot* operator_slots();

void bind_dtypes(nb::module_& module);
void bind_ops(nb::module_& module);
void bind_tensor(nb::module_& module);
void bind_autograd(nb::module_& module);
void bind_program(nb::module_& module);
void bind_executor(nb::module_& module);
void bind_profiler(nb::module_& module);
void bind_saved_models(nb::module_& module);
void bind_predictor(nb::module_& module);
void bind_program_parts(nb::module_& module);
void bind_inspection(nb::module_& module);
void bind_distributed(nb::module_& module);

/// Sets the Python error for the exception that is being handled.
void raise_current_exception();

}  // namespace piragua::python
