// Connecting the processes of a job, and the eager exchange of gradients. The collectives themselves are ops.
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "api/gradient_exchange.h"
#include "exec/executable.h"
#include "python/objects.h"

namespace piragua::python {
namespace {

struct PyGradientExchange {
  PyGradientExchange(nb::handle parameters, int group, std::int64_t bucket_bytes, std::int64_t last_bucket_bytes) {
    exchange = std::make_shared<GradientExchange>(to_tensors(parameters), group, bucket_bytes, last_bucket_bytes);
  }
  std::shared_ptr<GradientExchange> exchange;
};

void wait_without_gil(const std::function<void()>& wait) {
  const nb::gil_scoped_release unlocked;
  wait();
}

nb::dict exchange_counter_values() {
  const distributed::ExchangeCounters& counted = distributed::exchange_counters;
  nb::dict values;
  values["collectives"] = counted.collectives.load();
  values["bytes_exchanged"] = counted.bytes_exchanged.load();
  values["collectives_on_devices"] = counted.collectives_on_devices.load();
  values["collectives_replayed"] = counted.collectives_replayed.load();
  values["buckets_started"] = counted.buckets_started.load();
  values["buckets_started_early"] = counted.buckets_started_early.load();
  return values;
}

}  // namespace

void bind_distributed(nb::module_& module) {
  distributed::set_wait_poll(poll_for_interrupt);
  module.def("connect_ranks", [](const nb::bytes& library, double timeout) {
    const std::string path(library.c_str(), library.size());
    const nb::gil_scoped_release unlocked;
    const int handle = distributed::connect(path, timeout);
    const distributed::Group& world = distributed::group_of(handle);
    return std::tuple(handle, world.rank, world.size());
  });
  module.def("new_group", distributed::new_group, nb::call_guard<nb::gil_scoped_release>());
  module.def("distributed_counters", exchange_counter_values);
  nb::class_<PyGradientExchange>(module, "GradientExchange")
      .def(nb::init<nb::handle, int, std::int64_t, std::int64_t>())
      .def(
          "expect", [](PyGradientExchange& self, bool expects) { self.exchange->expect(expects); },
          nb::arg("expects") = true)
      .def("finish", [](PyGradientExchange& self) { return self.exchange->finish(wait_without_gil); })
      .def_prop_ro("was_reached", [](const PyGradientExchange& self) { return self.exchange->was_reached(); });
}

}  // namespace piragua::python
