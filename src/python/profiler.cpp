// Records the steps that programs take, for `piragua.profiler`.
#include <mutex>

#include "exec/step_timer.h"
#include "passes/host_program.h"
#include "python/objects.h"

namespace piragua::python {
namespace {

constexpr std::size_t kMostEvents = 1 << 20;

struct Event {
  Step::Kind kind;
  const OpInfo* origin;
  Location location;
  std::int64_t start, end;
  std::uint64_t thread;
};

std::mutex events_mutex;
std::vector<Event> events;
std::atomic<std::int64_t> dropped{0};

/// An eager op's program is shared by all its callers, so its line is that of the Python frame that is running.
Location location_of(const Step& step) {
  Location location = step.location;
  for (const std::vector<Step>& region : step.regions) {
    for_each_step(region, [&](const Step& inner) { location = location ? location : inner.location; });
  }
  if (location) return location;
  const nb::gil_scoped_acquire lock;
  const nb::error_scope pending;
  return user_location();
}

void record(const Step& step, std::int64_t start, std::int64_t end) noexcept {
  try {
    const Event event{step.kind, step.origin, location_of(step), start, end, PyThread_get_thread_native_id()};
    const std::lock_guard lock(events_mutex);
    if (events.size() < kMostEvents) return events.push_back(event);
    ++dropped;
  } catch (const std::exception&) {
    ++dropped;
  }
}

nb::tuple take_events() {
  static constexpr std::array kKinds = {"kernel", "copy", "call", "loop", "branch", "bands"};
  std::vector<Event> taken;
  {
    const std::lock_guard lock(events_mutex);
    taken.swap(events);
  }
  nb::list rows;
  for (const Event& event : taken) {
    const std::string_view file = event.location.file();
    rows.append(nb::make_tuple(kKinds.at(static_cast<int>(event.kind)), event.origin ? event.origin->name.c_str() : "",
                               event.start, event.end, event.thread,
                               nb::steal(PyUnicode_DecodeFSDefaultAndSize(file.data(), std::ssize(file))),
                               event.location.line()));
  }
  return nb::make_tuple(rows, dropped.exchange(0));
}

}  // namespace

void bind_profiler(nb::module_& module) {
  module.def("record_steps", [](bool is_on) { step_observer = is_on ? record : nullptr; });
  module.def("take_recorded_steps", take_events);
}

}  // namespace piragua::python
