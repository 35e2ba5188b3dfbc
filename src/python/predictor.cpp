// Runs a saved model.
#include "exec/predictor.h"
#include <nanobind/stl/string.h>
#include "python/devices.h"

namespace piragua::python {
namespace {

nb::list describe_ports(const std::vector<Predictor::Port>& ports) {
  nb::list described;
  for (const Predictor::Port& port : ports) {
    nb::list dims;
    for (const std::int64_t size : port.dims) dims.append(size);
    described.append(nb::make_tuple(port.name, port.dtype, dims));
  }
  return described;
}

nb::list predict(Predictor& self, const nb::dict& tensors) {
  const Feeds feeds = to_feeds(tensors);
  std::vector<Array> outputs;
  {
    const nb::gil_scoped_release unlocked;
    outputs = self.run(feeds);
  }
  nb::list results;
  for (Array& output : outputs) results.append(wrap(make_tensor(std::move(output))));
  return results;
}

}  // namespace

void bind_predictor(nb::module_& module) {
  nb::class_<Predictor>(module, "Predictor")
      .def(
          "__init__",
          [](Predictor* self, const saved::Model& model, nb::handle device) {
            new (self) Predictor(model, ExecutionMode::kFused, to_device(device));
          },
          nb::arg("model"), nb::arg("device") = nb::none())
      .def("clone", &Predictor::clone)
      .def("inputs", [](const Predictor& self) { return describe_ports(self.inputs()); })
      .def("outputs", [](const Predictor& self) { return describe_ports(self.outputs()); })
      .def("run", predict);
}

}  // namespace piragua::python
