// Dtypes, numbers, NumPy arrays and DLPack.
#include <nanobind/ndarray.h>

#include <algorithm>
#include <bit>
#include <cctype>

#include "python/objects.h"

namespace piragua::python {
namespace {

nb::handle numpy() {
  static const nb::handle module = nb::module_::import_("numpy").release();
  return module;
}

std::optional<DType> dtype_named(std::string_view name) {
  return name == "uint16" ? DType::kBFloat16 : parse_dtype(name);
}

/// From a code of the buffer protocol, without its byte order.
std::optional<DType> dtype_of_format(std::string_view code, Py_ssize_t bytes) {
  if (code == "Zf" || code == "Zd") return code == "Zf" ? DType::kComplex64 : DType::kComplex128;
  if (code.size() != 1) return std::nullopt;
  if (std::string_view("bhilq").find(code[0]) != std::string_view::npos) {
    return dtype_named(fmt::format("int{}", 8 * bytes));
  }
  if (std::string_view("BHILQ").find(code[0]) != std::string_view::npos) {
    return dtype_named(fmt::format("uint{}", 8 * bytes));
  }
  if (std::string_view("efd").find(code[0]) != std::string_view::npos) {
    return dtype_named(fmt::format("float{}", 8 * bytes));
  }
  return code == "?" ? std::optional(DType::kBool) : std::nullopt;
}

nb::dlpack::dtype dlpack_dtype(DType dtype) {
  using Code = nb::dlpack::dtype_code;
  Code code = is_complex(dtype) ? Code::Complex : is_float(dtype) ? Code::Float : Code::Int;
  if (dtype == DType::kUInt8) code = Code::UInt;
  if (dtype == DType::kBFloat16) code = Code::Bfloat;
  if (dtype == DType::kBool) code = Code::Bool;
  return {static_cast<std::uint8_t>(code), static_cast<std::uint8_t>(8 * size_of(dtype)), 1};
}

nb::dlpack::dtype numpy_dtype(DType dtype) {
  return dtype == DType::kBFloat16 ? nb::dtype<std::uint16_t>() : dlpack_dtype(dtype);
}

DType dtype_of_dlpack(nb::dlpack::dtype given) {
  for (int code = 0; code < kDTypeCount; ++code) {
    const auto dtype = static_cast<DType>(code);
    if (given == dlpack_dtype(dtype) || given == numpy_dtype(dtype)) return dtype;
  }
  fail(ErrorKind::kType, "tensors cannot hold elements of DLPack's type code {} with {} bits", given.code, given.bits);
}

/// An object of another library's that keeps the array's buffer alive.
template <class Library>
nb::object exported(Array array, nb::dlpack::dtype dtype) {
  array.buffer.expose();
  auto* owned = new Array(std::move(array));
  const nb::capsule owner(owned, [](void* pointer) noexcept { delete static_cast<Array*>(pointer); });
  std::array<std::size_t, kMaxRank> shape{};
  std::copy(owned->shape.begin(), owned->shape.end(), shape.begin());
  return nb::ndarray<Library>(owned->data(), owned->rank(), shape.data(), owner, owned->strides.begin(), dtype).cast();
}

}  // namespace

std::string class_name(nb::handle object) { return nb::inst_name(object).c_str(); }

DType& default_dtype() {
  static DType dtype = DType::kFloat32;
  return dtype;
}

DType to_dtype(nb::handle dtype) {
  if (DType known{}; nb::try_cast(dtype, known, false)) return known;
  std::string name;
  if (nb::isinstance<nb::str>(dtype)) {
    name = nb::str(dtype).c_str();
    if (const std::optional<DType> found = dtype_named(name)) return *found;
  }
  if (!dtype.is_none()) {
    try {
      name = nb::str(numpy().attr("dtype")(dtype).attr("name")).c_str();
    } catch (const nb::python_error& error) {
      if (!error.matches(PyExc_TypeError)) throw;
    }
  }
  const std::optional<DType> found = dtype_named(name);
  if (!found) fail(ErrorKind::kType, "{} is not a dtype that tensors can have", nb::repr(dtype).c_str());
  return *found;
}

std::optional<Scalar> to_scalar(nb::handle object) {
  PyObject* raw = object.ptr();
  if (PyFloat_Check(raw)) return PyFloat_AS_DOUBLE(raw);
  if (PyBool_Check(raw)) return raw == Py_True;
  if (PyLong_Check(raw)) {
    int overflow = 0;
    const std::int64_t value = PyLong_AsLongLongAndOverflow(raw, &overflow);
    require(overflow == 0, "an integer does not fit in 64 bits");
    return value;
  }
  if (PyComplex_Check(raw)) return Scalar(PyComplex_RealAsDouble(raw), PyComplex_ImagAsDouble(raw));
  static const nb::handle number = nb::object(numpy().attr("number")).release(),
                          truth = nb::object(numpy().attr("bool_")).release();
  if (!nb::isinstance(object, number) && !nb::isinstance(object, truth)) return std::nullopt;
  const nb::object plain = object.attr("item")();
  return plain.type().is(object.type()) ? std::nullopt : to_scalar(plain);
}

Array to_array(nb::handle array) {
  Py_buffer view;
  if (PyObject_GetBuffer(array.ptr(), &view, PyBUF_RECORDS_RO) != 0) {
    PyErr_Clear();
    fail(ErrorKind::kType, "expected an array of numbers, not {}", class_name(array));
  }
  const std::unique_ptr<Py_buffer, void (*)(Py_buffer*)> release(&view, PyBuffer_Release);
  std::string_view code = view.format;
  const bool is_swapped = code.starts_with(std::endian::native == std::endian::little ? '>' : '<');
  code.remove_prefix(std::min(code.size(), code.find_first_not_of("@=<>")));
  const std::optional<DType> dtype = dtype_of_format(code, view.itemsize);
  if (!dtype) {
    fail(ErrorKind::kType, "tensors cannot hold elements of type {}",
         nb::str(nb::getattr(array, "dtype", nb::str(view.format))).c_str());
  }

  Dims shape, strides;
  for (int axis = 0; axis < view.ndim; ++axis) {
    shape.push_back(view.shape[axis]);
    if (view.strides) strides.push_back(view.strides[axis]);
  }
  Array result = Array::empty(*dtype, shape);
  // An array of ctypes gives none, though they are asked for.
  if (!view.strides) strides = byte_strides(result);
  copy_strided(result.data(), byte_strides(result), static_cast<const char*>(view.buf), strides, shape,
               size_of(*dtype));
  const int word = size_of(real_dtype(*dtype));
  for (std::int64_t at = 0; is_swapped && at < result.numel() * size_of(*dtype); at += word) {
    std::reverse(result.data() + at, result.data() + at + word);
  }
  return result;
}

std::unordered_map<std::string, Array> to_feeds(const nb::dict& objects) {
  std::unordered_map<std::string, Array> feeds;
  for (const auto [key, object] : objects) {
    const std::string name = nb::str(key).c_str();
    try {
      const Tensor* tensor = as_tensor(object);
      feeds[name] = tensor ? (*tensor)->array : to_array(object);
    } catch (Error& error) {
      error.set_op(fmt::format("the feed '{}'", name));
      throw;
    }
  }
  return feeds;
}

nb::object to_numpy(Array array) {
  if (array.device()) {
    const nb::gil_scoped_release unlocked;
    array = array.on_host();
  }
  if (array.buffer.is_shared() || !array.is_row_major()) array = array.copy();
  const nb::dlpack::dtype dtype = numpy_dtype(array.dtype);
  return exported<nb::numpy>(std::move(array), dtype);
}

nb::object to_dlpack(const Array& array) { return exported<nb::array_api>(array, dlpack_dtype(array.dtype)); }

Array from_dlpack(nb::handle source) {
  using Foreign = nb::ndarray<nb::ro, nb::device::cpu>;
  auto foreign = std::make_unique<Foreign>();
  nb::ndarray<nb::device::cpu> writable;
  if (nb::try_cast(source, writable, false)) {
    *foreign = Foreign(writable);
  } else if (!nb::try_cast(source, *foreign, false)) {
    fail(ErrorKind::kType, "expected an array in the host's memory, or a DLPack capsule that is not yet used, not {}",
         class_name(source));
  }
  Array array{.dtype = dtype_of_dlpack(foreign->dtype())};
  char* data = static_cast<char*>(const_cast<void*>(foreign->data()));
  bool can_share = writable.is_valid() && foreign->size() > 0 &&
                   reinterpret_cast<std::uintptr_t>(data) % size_of(real_dtype(array.dtype)) == 0;
  for (std::size_t axis = 0; axis < foreign->ndim(); ++axis) {
    array.shape.push_back(static_cast<std::int64_t>(foreign->shape(axis)));
    array.strides.push_back(foreign->stride(axis));
    can_share &= foreign->stride(axis) >= 0;
  }
  array.buffer = Buffer::borrow(data, foreign.release(), [](void* owner) { delete static_cast<Foreign*>(owner); });
  return can_share ? array : array.copy();
}

void bind_dtypes(nb::module_& module) {
  nb::enum_<DType> dtypes(module, "DataType");
  for (int code = 0; code < kDTypeCount; ++code) {
    std::string name(name_of(static_cast<DType>(code)));
    std::transform(name.begin(), name.end(), name.begin(), [](unsigned char c) { return std::toupper(c); });
    dtypes.value(name.c_str(), static_cast<DType>(code));
  }
  module.def("to_dtype", to_dtype, nb::arg("dtype").none());
  module.def("default_dtype", [] { return default_dtype(); });
  module.def("set_default_dtype", [](DType dtype) { default_dtype() = dtype; });
}

}  // namespace piragua::python
