// The test that a trace still fits: all that it read of Python's state is as it was. It runs before every call.
#include <algorithm>
#include <bit>
#include <unordered_map>

#include "api/traced_function.h"
#include "python/devices.h"
#include "python/tracing.h"

namespace piragua::python {
namespace {

bool has_history_or_hooks(const TensorData& tensor) { return tensor.node || (tensor.hooks && !tensor.hooks->empty()); }

/// 1 for no gradient, 2 for a cleared one, 4 for any other.
int gradient_state(const TensorData& tensor) { return !tensor.grad ? 1 : is_cleared(tensor.grad->array) ? 2 : 4; }

bool is_equal_constant(PyObject* a, PyObject* b) {
  if (Py_TYPE(a) != Py_TYPE(b)) return false;
  if (PyFloat_Check(a)) {
    return std::bit_cast<std::uint64_t>(PyFloat_AS_DOUBLE(a)) == std::bit_cast<std::uint64_t>(PyFloat_AS_DOUBLE(b));
  }
  const bool has_value = PyLong_Check(a) || PyUnicode_Check(a) || PyMethod_Check(a) || PyCFunction_Check(a);
  return has_value && nb::handle(a).equal(nb::handle(b));
}

/// It borrows every object: the Python side keeps them, where the garbage collector sees them.
class Guards {
 public:
  enum Kind : std::uint8_t { kItem, kAttribute, kCell, kContents };

  /// The first slots take the arguments. `missing` is what an absent item or attribute is expected to be.
  Guards(const nb::list& slots, const nb::list& entries, nb::handle missing) : missing_(missing.ptr()) {
    std::unordered_map<PyObject*, int> replaceable;
    for (const nb::handle slot : slots) {
      if (nb::cast<bool>(slot[1])) replaceable[nb::object(slot[0]).ptr()] = static_cast<int>(slots_.size());
      Dims shape;
      for (const nb::handle size : slot[3]) shape.push_back(nb::cast<std::int64_t>(size));
      slots_.push_back({nb::object(slot[0]).ptr(), to_dtype(slot[2]), shape, nb::cast<bool>(slot[4]),
                        nb::cast<bool>(slot[5]), nb::cast<int>(slot[6]), to_device(slot[7])});
    }
    for (const nb::handle entry : entries) {
      Entry& added = entries_.emplace_back(
          Entry{static_cast<Kind>(nb::cast<int>(entry[0])), nb::object(entry[1]).ptr(), nb::object(entry[2]).ptr()});
      for (const nb::handle expected : entry[3]) {
        const auto found = replaceable.find(expected.ptr());
        added.expected.push_back({expected.ptr(), found == replaceable.end() ? -1 : found->second});
      }
    }
  }

  /// The tensor for each slot, or None if the trace does not fit.
  nb::object match(const nb::list& arguments) const {
    Bound bound(slots_.size());
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      bound.at(i) = arguments[i];
      if (!fits(slots_[i], bound[i])) return nb::none();
    }
    for (const Entry& entry : entries_) {
      if (!holds(entry, bound)) return nb::none();
    }
    nb::list tensors;
    for (std::size_t i = 0; i < slots_.size(); ++i) {
      const nb::handle tensor = bound[i].is_valid() ? nb::handle(bound[i]) : nb::handle(slots_[i].traced);
      if (!fits(slots_[i], tensor)) return nb::none();
      tensors.append(tensor);
    }
    return tensors;
  }

 private:
  struct Slot {
    PyObject* traced;
    DType dtype;
    /// -1 stands for any size.
    Dims shape;
    bool stop_gradient, is_plain_leaf;
    int gradient_states;
    Device* device;
  };
  struct Expected {
    PyObject* object;
    /// If it is not -1, any tensor that fits this slot will do.
    int slot;
  };
  struct Entry {
    Kind kind;
    PyObject *holder, *key;
    std::vector<Expected> expected;
  };
  using Bound = std::vector<nb::object>;

  static bool fits(const Slot& slot, nb::handle object) {
    const Tensor* found = as_tensor(object);
    if (!found) return false;
    const TensorData& tensor = **found;
    return tensor.array.dtype == slot.dtype && tensor.array.device() == slot.device &&
           tensor.stop_gradient == slot.stop_gradient &&
           std::equal(slot.shape.begin(), slot.shape.end(), tensor.array.shape.begin(), tensor.array.shape.end(),
                      [](std::int64_t wanted, std::int64_t size) { return wanted == size || wanted < 0; }) &&
           !(slot.is_plain_leaf && has_history_or_hooks(tensor)) &&
           (slot.gradient_states & gradient_state(tensor)) != 0;
  }

  bool agrees(PyObject* found, const Expected& expected, Bound& bound) const {
    if (!found) {
      PyErr_Clear();
      return expected.object == missing_;
    }
    if (expected.slot < 0) return found == expected.object || is_equal_constant(found, expected.object);
    nb::object& tensor = bound[expected.slot];
    if (!tensor.is_valid()) tensor = nb::borrow(found);
    return tensor.ptr() == found && Py_TYPE(found) == Py_TYPE(expected.object);
  }

  /// A dict's keys and values alternate.
  bool has_contents(const Entry& entry, Bound& bound) const {
    auto next = entry.expected.begin();
    if (!PyDict_Check(entry.holder)) {
      if (PyObject_Size(entry.holder) != std::ssize(entry.expected)) return false;
      if (entry.expected.empty()) return true;
      const nb::object listed = nb::steal(PySequence_Fast(entry.holder, "a guarded container must be iterable"));
      if (!listed.is_valid()) throw nb::python_error();
      if (PySequence_Fast_GET_SIZE(listed.ptr()) != std::ssize(entry.expected)) return false;
      PyObject** items = PySequence_Fast_ITEMS(listed.ptr());
      return std::all_of(next, entry.expected.end(), [&](const Expected& one) { return agrees(*items++, one, bound); });
    }
    if (2 * PyDict_GET_SIZE(entry.holder) != std::ssize(entry.expected)) return false;
    PyObject *key = nullptr, *value = nullptr;
    for (Py_ssize_t at = 0; PyDict_Next(entry.holder, &at, &key, &value) != 0; next += 2) {
      if (!agrees(key, next[0], bound) || !agrees(value, next[1], bound)) return false;
    }
    return true;
  }

  bool holds(const Entry& entry, Bound& bound) const {
    if (entry.kind == kContents) return has_contents(entry, bound);
    if (entry.kind == kItem) return agrees(PyDict_GetItem(entry.holder, entry.key), entry.expected[0], bound);
    const nb::object found =
        nb::steal(entry.kind == kCell ? PyCell_Get(entry.holder) : PyObject_GetAttr(entry.holder, entry.key));
    return agrees(found.ptr(), entry.expected[0], bound);
  }

  PyObject* missing_;
  std::vector<Slot> slots_;
  std::vector<Entry> entries_;
};

}  // namespace

void bind_guards(nb::module_& module) {
  nb::class_<Guards>(module, "Guards")
      .def(nb::init<const nb::list&, const nb::list&, nb::handle>())
      .def("match", &Guards::match);
  module.def("gradient_state", [](const PyTensor& self) { return gradient_state(*self.tensor); });
  module.def("has_history_or_hooks", [](const PyTensor& self) { return has_history_or_hooks(*self.tensor); });
}

}  // namespace piragua::python
