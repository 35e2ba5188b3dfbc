// Python's operators on tensors and values. They are slots, since a Python method would cost as much as the op.
#include "api/eager.h"
#include "base/small_array.h"
#include "python/auto_cast.h"
#include "python/objects.h"
#include "python/tracing.h"

namespace piragua::python {
namespace {

std::optional<DType> dtype_of(nb::handle object) {
  if (const Tensor* tensor = as_tensor(object)) return (*tensor)->array.dtype;
  const PyValue* value = as_value(object);
  return value ? std::optional(value->value.dtype()) : std::nullopt;
}

nb::object call_with(const OpDef& op, std::initializer_list<nb::handle> given) {
  const SmallArray<PyObject*> arguments(op.parameters.size());
  for (std::size_t i = 0; i < arguments.size(); ++i) arguments[i] = i < given.size() ? given.begin()[i].ptr() : nullptr;
  return call_op(op, arguments.span());
}

nb::object call_binary(const OpDef& op, nb::handle a, nb::handle b) {
  const Tensor *x = as_tensor(a), *y = as_tensor(b);
  if (x && y && op.parameters.size() == 2 && !may_auto_cast() && !may_trace()) {
    static const std::array<Attribute, 2> both = {OperandRange{0, 1}, OperandRange{1, 1}};
    Tensors results;
    run_op(op, std::array{*x, *y}, both, results);
    return wrap(std::move(results[0]));
  }
  for (const nb::handle side : {a, b}) {
    if (!dtype_of(side) && !to_scalar(side) && !is_array(side)) return nb::borrow(Py_NotImplemented);
  }
  return call_with(op, {a, b});
}

/// Paddle computes `+ - * /` of a float tensor and a real number as one `scale`, and x / s as x * (1 / s).
nb::object call_arithmetic(const OpDef& op, char symbol, nb::handle a, nb::handle b) {
  static const OpDef& scale = op_named("scale");
  const std::optional<DType> left = dtype_of(a), right = dtype_of(b);
  const std::optional<Scalar> number = left && right ? std::nullopt : to_scalar(left ? b : a);
  if (!number || is_complex(number->dtype()) || !is_float(left ? *left : right.value_or(DType::kBool)) ||
      (symbol == '/' && !left)) {
    return call_binary(op, a, b);
  }
  const double value = number->real();
  // A bias of -0 leaves every product as it is, where +0 would lose the sign of a zero.
  double factor = 1, bias = -0.0;
  if (symbol == '*' || symbol == '/') factor = symbol == '*' ? value : 1 / value;
  if (symbol == '+' || symbol == '-') bias = symbol == '-' && left ? -value : value;
  if (symbol == '-' && !left) factor = -1;
  return call_with(scale, {left ? a : b, nb::float_(factor), nb::float_(bias)});
}

template <class Body>
PyObject* guarded(Body body) {
  try {
    return body().release().ptr();
  } catch (...) {
    raise_current_exception();
    return nullptr;
  }
}

constexpr std::array<std::string_view, 13> kOperatorOps = {
    "add",         "subtract",   "multiply",    "divide",   "floor_divide", "remainder",  "matmul",
    "bitwise_and", "bitwise_or", "bitwise_xor", "negative", "abs",          "bitwise_not"};

template <int kIndex>
PyObject* binary(PyObject* a, PyObject* b) {
  static const OpDef& op = op_named(kOperatorOps[kIndex]);
  return guarded([&] { return kIndex < 4 ? call_arithmetic(op, "+-*/"[kIndex % 4], a, b) : call_binary(op, a, b); });
}

template <int kIndex>
PyObject* unary(PyObject* a) {
  static const OpDef& op = op_named(kOperatorOps[kIndex]);
  return guarded([&] { return call_with(op, {a}); });
}

PyObject* power(PyObject* a, PyObject* b, PyObject* modulus) {
  static const OpDef &by_number = op_named("pow"), &by_tensor = op_named("elementwise_pow");
  return guarded([&] {
    if (modulus != Py_None) return nb::borrow(Py_NotImplemented);
    const std::optional<Scalar> exponent = dtype_of(b) ? std::nullopt : to_scalar(b);
    return exponent && !is_complex(exponent->dtype()) ? call_with(by_number, {a, b}) : call_binary(by_tensor, a, b);
  });
}

PyObject* compare(PyObject* a, PyObject* b, int relation) {
  static const std::array<const OpDef*, 6> ops = {&op_named("less_than"),    &op_named("less_equal"),
                                                  &op_named("equal"),        &op_named("not_equal"),
                                                  &op_named("greater_than"), &op_named("greater_equal")};
  return guarded([&] { return call_binary(*ops[relation], a, b); });
}

Py_hash_t identity_hash(PyObject* self) { return PyBaseObject_Type.tp_hash(self); }

}  // namespace

const PyType_Slot* operator_slots() {
  const auto slot = [](int id, auto* function) { return PyType_Slot{id, reinterpret_cast<void*>(function)}; };
  static const std::array slots = {slot(Py_nb_add, binary<0>),
                                   slot(Py_nb_subtract, binary<1>),
                                   slot(Py_nb_multiply, binary<2>),
                                   slot(Py_nb_true_divide, binary<3>),
                                   slot(Py_nb_floor_divide, binary<4>),
                                   slot(Py_nb_remainder, binary<5>),
                                   slot(Py_nb_matrix_multiply, binary<6>),
                                   slot(Py_nb_and, binary<7>),
                                   slot(Py_nb_or, binary<8>),
                                   slot(Py_nb_xor, binary<9>),
                                   slot(Py_nb_negative, unary<10>),
                                   slot(Py_nb_absolute, unary<11>),
                                   slot(Py_nb_invert, unary<12>),
                                   slot(Py_nb_power, power),
                                   slot(Py_tp_richcompare, compare),
                                   slot(Py_tp_hash, identity_hash),
                                   PyType_Slot{0, nullptr}};
  return slots.data();
}

}  // namespace piragua::python
