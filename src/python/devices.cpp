// Devices, the one that new tensors are made on, and moving tensors between them.
#include "python/devices.h"

#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <cstring>

#include "api/eager.h"
#include "backends/gpu/external_ops.h"
#include "backends/gpu/source.h"
#include "exec/host_fallbacks.h"
#include "exec/kernel_collection.h"
#include "python/tracing.h"
#include "runtime/device.h"

namespace piragua::python {
namespace {

/// Guarded by the GIL.
Device* device_of_process = nullptr;
thread_local std::optional<Device*> device_of_thread;

/// This thread makes its tensors on a device of its own inside a `with` block.
struct MakingOn {
  Device* device;
  std::optional<Device*> before;
};

struct PyDeviceEvent {
  Device* device;
  Device::EventHandle event;
};

nb::list wrap_devices(const std::vector<Device*>& devices) {
  nb::list objects;
  for (Device* device : devices) objects.append(wrap(device));
  return objects;
}

nb::dict describe_device(const Device& device) {
  const PiraguaDeviceInfo& info = device.info();
  nb::dict facts;
  facts["name"] = nb::steal(
      PyUnicode_DecodeUTF8(info.name, static_cast<Py_ssize_t>(strnlen(info.name, sizeof info.name)), "replace"));
  facts["major"] = info.major;
  facts["minor"] = info.minor;
  facts["total_memory"] = info.memory_bytes;
  facts["multi_processor_count"] = info.compute_units;
  return facts;
}

nb::dict memory_of_device(const Device& device) {
  const DeviceMemory memory = device.memory();
  nb::dict bytes;
  bytes["allocated"] = memory.allocated;
  bytes["peak_allocated"] = memory.peak_allocated;
  bytes["reserved"] = memory.reserved;
  bytes["peak_reserved"] = memory.peak_reserved;
  return bytes;
}

nb::dict counters_of_device(const Device& device) {
  const DeviceCounters counted = device.counters();
  nb::dict values;
  values["allocations"] = counted.allocations;
  values["copies_to_device"] = counted.copies_to_device;
  values["copies_to_host"] = counted.copies_to_host;
  values["synchronizations"] = counted.synchronizations;
  values["compilations"] = counted.compilations;
  values["launches"] = counted.launches;
  values["library_calls"] = counted.library_calls;
  values["replays"] = counted.replays;
  return values;
}

nb::object copy_here(nb::handle source) {
  const Tensor* tensor = as_tensor(source);
  Device* device = current_device();
  if (tensor) return wrap(make_tensor((*tensor)->array.copy_to(device)));
  Array array = to_array(source);
  return wrap(make_tensor(device ? array.on(device) : std::move(array)));
}

nb::object move_beside(nb::handle moved, nb::handle other) {
  const Tensor *tensor = as_tensor(moved), *neighbour = as_tensor(other);
  if (!tensor || !neighbour || (*tensor)->array.device() == (*neighbour)->array.device()) return nb::borrow(moved);
  // A trace would keep the copy, and miss later changes of the tensor.
  if (traced_program().is_valid()) return nb::borrow(moved);
  return wrap(transfer(*tensor, (*neighbour)->array.device()));
}

std::vector<std::string> ops_without_device_form() {
  std::vector<std::string> names = external_ops();
  std::erase_if(names, [](const std::string& name) {
    Call call;
    call.def = &op_named(name);
    return call.def->has(kOnArrays) || gpu::device_form_of(call) != nullptr;
  });
  return names;
}

void bind_device_class(nb::module_& module) {
  using Unlocked = nb::call_guard<nb::gil_scoped_release>;
  nb::class_<PyDeviceEvent>(module, "DeviceEvent")
      .def("has_happened", [](const PyDeviceEvent& self) { return self.device->has_happened(self.event.get()); })
      .def(
          "wait", [](const PyDeviceEvent& self) { self.device->wait_for(self.event.get()); }, Unlocked())
      .def(
          "milliseconds_until",
          [](const PyDeviceEvent& self, const PyDeviceEvent& end) {
            require(self.device == end.device, "the events are on different devices: {} and {}", self.device->name(),
                    end.device->name());
            return self.device->milliseconds_between(self.event.get(), end.event.get());
          },
          Unlocked());

  nb::class_<Device>(module, "Device")
      .def_static("get", [](const std::string& type, int index) { return wrap(&Device::get(type, index)); })
      .def_static("count", [](const std::string& type) { return Device::count(type); })
      .def_static("installed_types", Device::installed_types)
      .def_static("opened", [] { return wrap_devices(Device::opened()); })
      .def_prop_ro("type", &Device::type)
      .def_prop_ro("index", &Device::index)
      .def_prop_ro("name", &Device::name)
      .def("properties", describe_device)
      .def("memory", memory_of_device)
      .def("counters", counters_of_device)
      .def("reset_peak_allocated", &Device::reset_peak_allocated)
      .def("reset_peak_reserved", &Device::reset_peak_reserved)
      .def("empty_cache", &Device::empty_cache, Unlocked())
      .def("synchronize", &Device::synchronize, Unlocked())
      .def("record_event", [](Device& self) {
        return PyDeviceEvent{&self, self.record_event()};
      });
}

void bind_gpu_source(nb::module_& module) {
  nb::class_<KernelCollection>(module, "KernelCollection")
      .def(nb::init<>())
      .def("gather", [](KernelCollection& self, const nb::callable& show) { self.gather([&] { show(); }); })
      .def("cuda_source", &KernelCollection::cuda_source);
  module.def("cuda_source_of_external_ops", [] { return gpu::source_of_external_ops({}); });
}

}  // namespace

Device* current_device() { return device_of_thread.value_or(device_of_process); }

nb::object wrap(Device* device) { return device ? nb::cast(device, nb::rv_policy::reference) : nb::none(); }

Device* to_device(nb::handle object) { return object.is_none() ? nullptr : nb::cast<Device*>(object); }

void bind_devices(nb::module_& module) {
  bind_device_class(module);
  bind_gpu_source(module);
  const auto device_or_none = nb::arg("device").none();
  module.def("current_device", [] { return wrap(current_device()); });
  module.def(
      "set_current_device", [](nb::handle device) { return wrap(std::exchange(device_of_process, to_device(device))); },
      device_or_none);
  nb::class_<MakingOn>(module, "MakingOn")
      .def(
          "__init__",
          [](MakingOn* self, nb::handle device) {
            new (self) MakingOn{to_device(device), {}};
          },
          device_or_none)
      .def("__enter__", [](MakingOn& self) { self.before = std::exchange(device_of_thread, self.device); })
      .def("__exit__", [](const MakingOn& self, const nb::args& /*exception*/) { device_of_thread = self.before; });

  module.def("copy_here", copy_here);
  module.def("beside", move_beside, nb::arg("tensor").none(), nb::arg("other").none());
  module.def(
      "transfer",
      [](const PyTensor& self, nb::handle device) { return wrap(transfer(self.tensor, to_device(device))); },
      nb::arg("tensor"), device_or_none);
  module.def("ops_without_device_form", ops_without_device_form);
  module.def("ops_run_through_host", ops_run_through_host);
}

}  // namespace piragua::python
