#include "python/auto_cast.h"

#include "base/small_array.h"
#include "ops/op_def.h"

namespace piragua::python {
namespace {

/// The fields of `piragua.amp.policy.Policy`.
enum Field : std::uint8_t { kHalf, kLowered, kRaised, kOthers, kNorms };

/// Owned. Null outside `auto_cast`.
thread_local PyObject* policy = nullptr;

nb::handle field(Field which) { return PyTuple_GET_ITEM(policy, which); }

bool is_listed(Field list, const OpDef& op) {
  return PySet_Contains(field(list).ptr(), nb::str(op.name.c_str()).ptr()) == 1;
}

/// The dtype of a tensor that may be cast.
std::optional<DType> castable_dtype(nb::handle object) {
  const Tensor* tensor = as_tensor(object);
  const PyValue* value = tensor ? nullptr : as_value(object);
  if (!tensor && (!value || value->value.type().is_container())) return std::nullopt;
  const DType dtype = tensor ? (*tensor)->array.dtype : value->value.dtype();
  return compute_dtype(dtype) == DType::kFloat32 ? std::optional(dtype) : std::nullopt;
}

nb::object cast_to(DType dtype, nb::handle object) {
  static const OpDef& cast = op_named("cast");
  if (castable_dtype(object).value_or(dtype) == dtype) return nb::borrow(object);
  const nb::object target = nb::cast(dtype);
  const SmallArray<PyObject*> arguments(cast.parameters.size());
  for (std::size_t i = 0; i < arguments.size(); ++i) arguments[i] = nullptr;
  arguments[0] = object.ptr();
  arguments[1] = target.ptr();
  return call_op(cast, arguments.span());
}

/// A cast would send a write to a copy, or change what the op is there to keep.
bool is_exempt(const OpDef& op) {
  return op.has(kStructural | kOnArrays | kEffect) || op.name.ends_with('_') || op.name == "cast" ||
         op.name == "assign" || op.name == "view_dtype" || op.name == "as_strided";
}

bool is_sequence(nb::handle object) { return PyList_Check(object.ptr()) || PyTuple_Check(object.ptr()); }

}  // namespace

std::vector<nb::object> auto_cast(const OpDef& op, std::span<PyObject* const> arguments) {
  std::vector<nb::object> cast(arguments.size());
  for (std::size_t i = 0; i < arguments.size(); ++i) cast[i] = nb::borrow(arguments[i]);
  if (!policy || is_exempt(op)) return cast;

  // A norm's statistics and affine parameters keep their precision.
  const std::size_t count = is_listed(kNorms, op) ? 1 : cast.size();
  const auto is_cast = [&](std::size_t i) {
    return cast[i].is_valid() && op.parameters[i].is_tensor() && !op.parameters[i].updated;
  };
  bool has_single = false;
  for (std::size_t i = 0; i < count; ++i) {
    if (!is_cast(i)) continue;
    for (const nb::handle item : is_sequence(cast[i]) ? nb::tuple(cast[i]) : nb::make_tuple(cast[i])) {
      has_single |= castable_dtype(item) == DType::kFloat32;
    }
  }
  const DType half = to_dtype(field(kHalf));
  DType dtype = has_single ? DType::kFloat32 : half;
  if (!field(kOthers).is_none()) dtype = to_dtype(field(kOthers));
  if (is_listed(kRaised, op)) dtype = DType::kFloat32;
  if (is_listed(kLowered, op)) dtype = half;

  for (std::size_t i = 0; i < count; ++i) {
    if (!is_cast(i)) continue;
    if (!is_sequence(cast[i])) {
      cast[i] = cast_to(dtype, cast[i]);
      continue;
    }
    nb::list items;
    for (const nb::handle item : cast[i]) items.append(cast_to(dtype, item));
    cast[i] = std::move(items);
  }
  return cast;
}

void bind_auto_cast(nb::module_& module) {
  module.def("auto_cast_state", [] { return nb::borrow(policy ? policy : Py_None); });
  module.def(
      "set_auto_cast_state",
      [](nb::handle state) {
        const bool is_on = !state.is_none();
        require(!is_on || (PyTuple_Check(state.ptr()) && nb::len(state) == kNorms + 1), "this is no auto-cast state");
        auto_casting_threads += static_cast<int>(is_on) - static_cast<int>(policy != nullptr);
        const nb::object previous = nb::steal(policy);
        policy = is_on ? state.inc_ref().ptr() : nullptr;
      },
      nb::arg("state").none());
}

}  // namespace piragua::python
