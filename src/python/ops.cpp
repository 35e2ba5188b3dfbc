// The one entry through which Python reaches every op, driven by the op's signature.
#include <nanobind/stl/string.h>

#include <algorithm>

#include "api/eager.h"
#include "base/small_array.h"
#include "python/auto_cast.h"
#include "python/devices.h"
#include "python/objects.h"
#include "python/tracing.h"

namespace piragua::python {
namespace {

using Kind = Parameter::Kind;

/// Paddle's rule for a Python number beside a tensor.
DType dtype_beside(const Scalar& number, std::optional<DType> tensor) {
  if (is_complex(number.dtype())) return complex_dtype(tensor.value_or(default_dtype()));
  if (is_float(number.dtype())) return !tensor ? default_dtype() : is_inexact(*tensor) ? *tensor : DType::kFloat32;
  return !tensor || *tensor == DType::kBool ? number.dtype() : *tensor;
}

bool is_list(nb::handle object) {
  return PyList_Check(object.ptr()) || PyTuple_Check(object.ptr()) || PyRange_Check(object.ptr());
}

class OpCall {
 public:
  OpCall(const OpDef& op, std::span<PyObject* const> arguments) : op_(op) {
    attributes_.reserve(arguments.size());
    operands_.reserve(arguments.size());
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      const Parameter& parameter = op.parameters[i];
      const bool is_given = arguments[i] && arguments[i] != Py_None;
      if (!is_given && !parameter.has_default) {
        fail(ErrorKind::kType, "{}: '{}' is required, and must not be None", op.name, parameter.name);
      }
      attributes_.push_back(is_given ? read(parameter, arguments[i]) : parameter.default_value);
    }
  }

  nb::object run() {
    nb::list results;
    if (!has_value_ && (last_dtype_ || !building().is_valid())) {
      Tensors operands, tensors;
      operands.reserve(operands_.size());
      for (const Operand& operand : operands_) {
        operands.push_back(operand.tensor ? *operand.tensor : make_tensor(array_of(operand)));
      }
      if (has_array_) place_arrays(operands);
      run_op(op_, operands, attributes_, tensors, last_dtype_ ? nullptr : current_device());
      if (tensors.size() == 1 && !op_.has(kListResult)) return wrap(std::move(tensors[0]));
      for (Tensor& tensor : tensors) results.append(wrap(std::move(tensor)));
    } else {
      run_static(results);
    }
    for (std::size_t i = 0, plain = results.size(); plain == 0 && i < attributes_.size(); ++i) {
      const auto* range = std::get_if<OperandRange>(&attributes_[i]);
      if (range && op_.parameters[i].updated) results.append(operands_[range->first].object);
    }
    if (results.size() == 1 && !op_.has(kListResult)) return results[0];
    return results;
  }

 private:
  struct Operand {
    nb::object object;
    const Tensor* tensor = nullptr;
    const PyValue* value = nullptr;
    std::optional<Scalar> number;
    bool is_size = false;
  };

  [[noreturn]] void reject(const Parameter& parameter, const char* expected, nb::handle object) const {
    fail(ErrorKind::kType, "{}: '{}' must be {}, not {}", op_.name, parameter.name, expected, class_name(object));
  }

  void add_operand(const Parameter& parameter, nb::handle object) {
    Operand operand{nb::borrow(object), as_tensor(object)};
    if (!operand.tensor) operand.value = as_value(object);
    if (operand.tensor || operand.value) {
      has_value_ |= operand.value != nullptr;
      const DType dtype = operand.tensor ? (*operand.tensor)->array.dtype : operand.value->value.dtype();
      if (parameter.is_tensor() || !last_dtype_) last_dtype_ = dtype;
    } else {
      operand.number = to_scalar(object);
      operand.is_size = parameter.kind == Kind::kSizes;
      if (parameter.updated || !(operand.number || is_array(object))) reject(parameter, "a tensor", object);
      has_array_ |= !operand.number;
    }
    operands_.push_back(std::move(operand));
  }

  Array array_of(const Operand& operand) const {
    if (operand.tensor) return (*operand.tensor)->array;
    if (!operand.number) return to_array(operand.object);
    return Array::of(*operand.number, operand.is_size ? DType::kInt64 : dtype_beside(*operand.number, last_dtype_));
  }

  /// NumPy's arrays go to where the tensors are.
  void place_arrays(Tensors& operands) const {
    Device* device = last_dtype_ ? nullptr : current_device();
    for (const Tensor& operand : operands) device = device ? device : operand->array.device();
    for (std::size_t i = 0; device && i < operands.size(); ++i) {
      Array& array = operands[i]->array;
      if (!operands_[i].tensor && array.numel() > 1) array = array.on(device);
    }
  }

  /// A Value stands for numbers that are compiled in only if the program knows them already.
  const Shape& known_contents(const Parameter& parameter, const PyValue& value) const {
    const std::optional<Shape>& contents = value.value.type().contents;
    if (!contents || !std::all_of(contents->begin(), contents->end(), [](const Size& n) { return n.is_constant(); })) {
      fail(ErrorKind::kNotImplemented,
           "{}: '{}' is compiled in, so its contents must be known when the program is built", op_.name,
           parameter.name);
    }
    return *contents;
  }

  /// A number, or a one-element tensor or array.
  Scalar read_number(const Parameter& parameter, nb::handle object) const {
    if (const Tensor* tensor = as_tensor(object)) {
      if ((*tensor)->array.numel() == 1) return Scalar::load((*tensor)->array.dtype, (*tensor)->array.on_host().data());
    } else if (const PyValue* value = as_value(object)) {
      if (const Shape& known = known_contents(parameter, *value); known.size() == 1) return Scalar(known[0].constant());
    } else if (const std::optional<Scalar> number = to_scalar(object)) {
      return *number;
    } else if (is_array(object)) {
      if (const Array array = to_array(object); array.numel() == 1) return Scalar::load(array.dtype, array.data());
    }
    reject(parameter, "one number", object);
  }

  std::int64_t read_integer(const Parameter& parameter, nb::handle object) const {
    const Scalar number = read_number(parameter, object);
    if (is_inexact(number.dtype())) reject(parameter, "made of integers", object);
    return number.integer();
  }

  Attribute read_sizes(const Parameter& parameter, nb::handle object) {
    constexpr std::int64_t kMostEntries = 1 << 16;
    const auto require_few = [&](std::int64_t count) {
      require(count <= kMostEntries, "{}: '{}' has more than {} entries", op_.name, parameter.name, kMostEntries);
    };
    if (is_list(object)) require_few(static_cast<std::int64_t>(nb::len(object)));
    const nb::tuple items = is_list(object) ? nb::tuple(object) : nb::make_tuple(object);
    bool has_value = false;
    for (const nb::handle item : items) has_value |= as_value(item) != nullptr;
    if (has_value && parameter.is_run_time()) {
      const int first = static_cast<int>(operands_.size());
      for (const nb::handle item : items) {
        add_operand(parameter, as_value(item) ? nb::borrow(item) : nb::int_(read_integer(parameter, item)));
      }
      return OperandRange{first, static_cast<int>(items.size())};
    }
    Shape sizes;
    for (const nb::handle item : items) {
      if (const PyValue* value = as_value(item)) {
        for (const Size& known : known_contents(parameter, *value)) sizes.push_back(known);
        continue;
      }
      const Tensor* tensor = as_tensor(item);
      if (!tensor && (PyLong_Check(item.ptr()) || PyObject_CheckBuffer(item.ptr()) == 0)) {
        sizes.emplace_back(read_integer(parameter, item));
        continue;
      }
      if (tensor) require_few((*tensor)->array.numel());
      const Array array = tensor ? (*tensor)->array.on_host().copy() : to_array(item);
      require_few(array.numel());
      if (is_inexact(array.dtype) && array.numel() > 0) reject(parameter, "made of integers", item);
      for (std::int64_t i = 0; i < array.numel(); ++i) {
        sizes.emplace_back(Scalar::load(array.dtype, array.data() + i * size_of(array.dtype)).integer());
      }
    }
    return sizes;
  }

  Attribute read(const Parameter& parameter, nb::handle object) {
    const int first = static_cast<int>(operands_.size());
    switch (parameter.kind) {
      case Kind::kScalar:
        if (!as_tensor(object) && !as_value(object)) return read_number(parameter, object);
        [[fallthrough]];
      case Kind::kTensor:
        add_operand(parameter, object);
        return OperandRange{first, 1};
      case Kind::kTensors:
        if (!is_list(object)) reject(parameter, "a list of tensors", object);
        for (const nb::handle item : object) add_operand(parameter, item);
        return OperandRange{first, static_cast<int>(operands_.size()) - first};
      case Kind::kBool:
        return Scalar(read_number(parameter, object).truth());
      case Kind::kInt:
        return Scalar(read_integer(parameter, object));
      case Kind::kFloat:
        return read_number(parameter, object);
      case Kind::kDType:
        return to_dtype(object);
      case Kind::kInts:
      case Kind::kSizes:
        return read_sizes(parameter, object);
      case Kind::kString:
        if (!nb::isinstance<nb::str>(object)) reject(parameter, "a string", object);
        return nb::cast<std::string>(object);
      case Kind::kBytes:
        if (!nb::isinstance<nb::bytes>(object)) reject(parameter, "bytes", object);
        return Bytes{
            std::make_shared<const std::string>(PyBytes_AS_STRING(object.ptr()), PyBytes_GET_SIZE(object.ptr()))};
    }
    return {};
  }

  void run_static(nb::list& results) {
    const nb::object owner = nb::borrow(building());
    if (!owner.is_valid()) {
      fail(ErrorKind::kRuntime, "{}: a Value of a static program was used in eager mode", op_.name);
    }
    StaticProgram& program = program_of(owner);
    const Location location = user_location();
    Call call;
    call.def = &op_;
    call.attributes = attributes_;
    for (const Operand& operand : operands_) {
      call.operands.push_back(operand.value ? operand.value->value
                                            : program.emit_constant(array_of(operand), location));
    }
    for (const Value result : program.emit(std::move(call), location)) results.append(wrap(owner, result));
  }

  const OpDef& op_;
  Attributes attributes_;
  std::vector<Operand> operands_;
  bool has_value_ = false, has_array_ = false;
  std::optional<DType> last_dtype_;
};

struct PyOp {
  const OpDef* def;
};

PyObject* call_with_keywords(PyObject* self, PyObject* positional, PyObject* keywords) {
  try {
    const OpDef& op = *nb::inst_ptr<PyOp>(self)->def;
    require(!op.name.starts_with("prim."), "{} trusts its arguments, so only other ops may use it", op.name);
    const auto given = static_cast<std::size_t>(PyTuple_GET_SIZE(positional));
    if (given > op.parameters.size()) {
      fail(ErrorKind::kType, "{} takes at most {} arguments, not {}", op.name, op.parameters.size(), given);
    }
    const SmallArray<PyObject*> arguments(op.parameters.size());
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      arguments[i] = i < given ? PyTuple_GET_ITEM(positional, i) : nullptr;
    }
    PyObject *key = nullptr, *value = nullptr;
    for (Py_ssize_t at = 0; keywords && PyDict_Next(keywords, &at, &key, &value) != 0;) {
      const std::string name = nb::cast<std::string>(nb::handle(key));
      const int position = op.find(name);
      if (position < 0 || arguments[position]) {
        fail(ErrorKind::kType, "{} got an unknown or repeated argument '{}'", op.name, name);
      }
      arguments[position] = value;
    }
    return call_op(op, arguments.span()).release().ptr();
  } catch (...) {
    raise_current_exception();
    return nullptr;
  }
}

nb::object call_with_casts(const OpDef& op, std::span<PyObject* const> arguments) {
  const std::vector<nb::object> owned = auto_cast(op, arguments);
  const SmallArray<PyObject*> cast(owned.size());
  for (std::size_t i = 0; i < cast.size(); ++i) cast[i] = owned[i].ptr();
  return OpCall(op, cast.span()).run();
}

}  // namespace

nb::object call_op(const OpDef& op, std::span<PyObject* const> arguments) {
  if (may_trace()) {
    if (nb::object traced = call_op_hook(op, arguments); traced.is_valid()) return traced;
  }
  return may_auto_cast() ? call_with_casts(op, arguments) : OpCall(op, arguments).run();
}

void bind_ops(nb::module_& module) {
  static const std::array<PyType_Slot, 2> slots = {
      {{Py_tp_call, reinterpret_cast<void*>(call_with_keywords)}, {0, nullptr}}};
  nb::class_<PyOp>(module, "Op", nb::type_slots(slots.data()))
      .def_prop_ro("name", [](const PyOp& op) { return op.def->name; })
      .def_prop_ro("signature", [](const PyOp& op) { return std::string(op.def->rules.signature); })
      .def_prop_ro("is_structural", [](const PyOp& op) { return op.def->has(kStructural); })
      .def_prop_ro("is_primitive", [](const PyOp& op) { return op.def->rules.element || op.def->rules.destination; })
      .def("__repr__",
           [](const PyOp& op) { return fmt::format("<op {}({})>", op.def->name, op.def->rules.signature); });
  nb::dict ops;
  for (const OpDef* def : all_ops()) ops[def->name.c_str()] = PyOp{def};
  module.attr("ops") = ops;
  bind_auto_cast(module);
}

}  // namespace piragua::python
