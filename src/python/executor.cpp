#include "exec/executor.h"

#include <nanobind/stl/string.h>

#include "python/devices.h"
#include "python/objects.h"

namespace piragua::python {
namespace {

ExecutionMode mode_named(const std::string& name) {
  require(name == "fused" || name == "unfused" || name == "interpreted",
          "the mode is 'fused', 'unfused' or 'interpreted', not '{}'", name);
  return name == "fused"     ? ExecutionMode::kFused
         : name == "unfused" ? ExecutionMode::kUnfused
                             : ExecutionMode::kInterpreted;
}

std::shared_ptr<PreparedProgram> prepare(Executor& executor, const StaticProgram& program,
                                         const nb::sequence& fetches) {
  Values values;
  for (const nb::handle fetch : fetches) {
    const PyValue* value = as_value(fetch);
    if (!value) fail(ErrorKind::kType, "a fetch must be a Value, not {}", class_name(fetch));
    values.push_back(program.find_twin(value->value));
    require(static_cast<bool>(values.back()), "fetch {} is no value of this program, or is inside one of its loops",
            values.size() - 1);
  }
  return executor.prepare(program.program(), program.revision(), values);
}

nb::list run(Executor& self, const PyProgram& program, const nb::dict& feed_objects, const nb::sequence& fetches,
             Scope& scope, bool return_numpy) {
  const std::shared_ptr<PreparedProgram> prepared = prepare(self, *program.program, fetches);
  const Feeds feeds = to_feeds(feed_objects);
  Function::Results fetched;
  {
    const nb::gil_scoped_release unlocked;
    fetched = prepared->run(feeds, scope);
  }
  const auto to_python = [&](Array array) {
    return return_numpy ? to_numpy(std::move(array)) : wrap(make_tensor(std::move(array)));
  };
  nb::list results;
  for (std::size_t i = 0; i < fetched.tensors.size(); ++i) {
    if (fetched.tensors[i].buffer) {
      results.append(to_python(std::move(fetched.tensors[i])));
      continue;
    }
    // A tensor array becomes a list, with None for each element that was never written.
    nb::list elements;
    for (std::int64_t index = 0; index < fetched.containers[i].length(); ++index) {
      const Array* element = fetched.containers[i].find(index);
      elements.append(element ? to_python(element->copy()) : nb::none());
    }
    results.append(elements);
  }
  return results;
}

nb::dict stages(Executor& self, const PyProgram& program, const nb::dict& feeds, const nb::sequence& fetches,
                const Scope& scope) {
  nb::dict texts;
  prepare(self, *program.program, fetches)
      ->show_stages(to_feeds(feeds), scope,
                    [&](std::string_view stage, const std::string& text) { texts[std::string(stage).c_str()] = text; });
  return texts;
}

}  // namespace

void bind_executor(nb::module_& module) {
  nb::class_<Scope>(module, "Scope", nb::dynamic_attr(), nb::is_weak_referenceable())
      .def(nb::init<>())
      .def("get",
           [](const Scope& self, const std::string& name) {
             const std::optional<Array> found = self.find(name);
             return wrap(found ? make_tensor(found->copy()) : nullptr);
           })
      .def("set", [](Scope& self, const std::string& name,
                     const PyTensor& value) { self.set(name, value.tensor->array.copy()); })
      .def("erase", &Scope::erase)
      .def("names", [](const Scope& self) {
        nb::list names;
        for (const std::string& name : self.names()) names.append(name);
        return names;
      });

  using nb::literals::operator""_a;
  nb::class_<Executor>(module, "Executor")
      .def(
          "__init__",
          [](Executor* self, const std::string& mode, nb::handle device) {
            new (self) Executor(mode_named(mode), to_device(device));
          },
          "mode"_a = "fused", "device"_a = nb::none())
      .def("run", run, "program"_a, "feeds"_a, "fetches"_a, "scope"_a, "return_numpy"_a)
      .def("stages", stages)
      .def("clear", &Executor::clear);
}

}  // namespace piragua::python
