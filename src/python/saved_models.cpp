// Saved models: reading and writing them, and the predictor.
#include <nanobind/stl/string.h>

#include "exec/changed_inputs.h"
#include "exec/predictor.h"
#include "formats/translation.h"
#include "python/devices.h"
#include "python/objects.h"

namespace piragua::python {
namespace {

using Ports = std::vector<saved::Interface::Port>;

std::string_view view_of(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

nb::bytes to_bytes(const std::filesystem::path& path) { return nb::bytes(path.c_str(), path.native().size()); }

Value value_in(const StaticProgram& program, nb::handle object) {
  const PyValue* value = as_value(object);
  if (!value) fail(ErrorKind::kType, "expected a Value, not {}", class_name(object));
  const Value twin = program.find_twin(value->value);
  require(static_cast<bool>(twin), "a value is not of this program, or is inside one of its loops");
  return twin;
}

Values values_in(const StaticProgram& program, const nb::sequence& objects) {
  Values values;
  for (const nb::handle object : objects) values.push_back(value_in(program, object));
  return values;
}

nb::list wrap_all(nb::handle program, const Values& values) {
  nb::list list;
  for (const Value value : values) list.append(wrap(program, value));
  return list;
}

StaticProgram& program_of(nb::handle object) { return *nb::cast<PyProgram&>(object).program; }

saved::Model read_files(const nb::bytes& program, const nb::bytes& parameters) {
  const saved::ModelPaths paths{view_of(program), view_of(parameters)};
  const nb::gil_scoped_release unlocked;
  return saved::read_model(paths);
}

saved::Model read_buffers(const nb::bytes& program, const nb::bytes& parameters) {
  saved::Model model{saved::read_graph(view_of(program), "the program in memory")};
  model.parameters = saved::read_parameters(view_of(parameters), model.graph, "the parameters in memory");
  return model;
}

/// The program, its inputs and its outputs as pairs of a name and a value, and the weights.
nb::tuple import_model(const saved::Model& model) {
  saved::Interface interface;
  const nb::object program = nb::cast(PyProgram{StaticProgram::filled_by(
      [&](Program& empty, Symbols& symbols) { interface = saved::import_graph(model.graph, empty, symbols); })});
  const auto pairs = [&](const Ports& ports) {
    nb::list list;
    for (const auto& [name, value] : ports) list.append(nb::make_tuple(name, wrap(program, value)));
    return list;
  };
  nb::dict weights;
  for (const auto& [name, contents] : model.parameters) weights[nb::cast(name)] = wrap(make_tensor(contents));
  return nb::make_tuple(program, pairs(interface.inputs), pairs(interface.outputs), weights);
}

/// The name under which an op's result is kept in the parameters' file; null if it is not.
const std::string* saved_name(const saved::Operation& op) {
  const bool is_state = op.name == "pd_op.data" && op.results.at(0).persistable;
  if (!is_state && op.name != "builtin.parameter") return nullptr;
  return &std::get<std::string>(op.attributes.at(is_state ? "name" : "parameter_name").value);
}

saved::Model export_model(const PyProgram& program, const nb::sequence& inputs, const nb::sequence& outputs,
                          const nb::callable& weight_named) {
  const auto ports = [&](const nb::sequence& objects, std::string_view kind) {
    Ports found;
    for (const Value value : values_in(*program.program, objects)) {
      const std::string& name = value.marks().name;
      found.push_back({name.empty() ? fmt::format("{}_name_{}", kind, found.size()) : name, value});
    }
    return found;
  };
  saved::Model model{saved::export_graph(program.program->program(), {ports(inputs, "feed"), ports(outputs, "fetch")})};
  for (const saved::Operation& op : model.graph.block.operations) {
    const std::string* name = saved_name(op);
    if (!name) continue;
    const Array contents = to_tensor(weight_named(*name))->array.on_host();
    model.parameters[*name] = contents.is_row_major() ? contents : contents.copy();
  }
  return model;
}

Feeds to_feeds(const nb::dict& tensors) {
  Feeds feeds;
  for (const auto [name, tensor] : tensors) feeds[nb::cast<std::string>(name)] = to_tensor(tensor)->array;
  return feeds;
}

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

void bind_program_parts(nb::module_& module) {
  module.def("extract", [](const PyProgram& whole, const nb::sequence& inputs, const nb::sequence& outputs,
                           bool keeps_forward) {
    const StaticProgram& program = *whole.program;
    return PyProgram{program.extract(values_in(program, inputs), values_in(program, outputs), keeps_forward)};
  });
  module.def("splice",
             [](nb::handle target, const PyProgram& source, const nb::sequence& pairs, const nb::sequence& outputs) {
               ValueMap bound;
               for (const nb::handle pair : pairs) {
                 bound[value_in(*source.program, pair[0])] = nb::cast<const PyValue&>(pair[1]).value;
               }
               const Values wanted = values_in(*source.program, outputs);
               return wrap_all(target, program_of(target).splice(*source.program, std::move(bound), wanted));
             });
  module.def("changed_inputs",
             [](nb::handle program) { return wrap_all(program, changed_inputs(program_of(program).program())); });
}

}  // namespace

void bind_saved_models(nb::module_& module) {
  module.def("find_model", [](const nb::bytes& path) {
    const saved::ModelPaths paths = saved::find_model(view_of(path));
    return nb::make_tuple(to_bytes(paths.program), to_bytes(paths.parameters));
  });
  nb::class_<saved::Model>(module, "SavedModel")
      .def_static("read", read_files)
      .def_static("parse", read_buffers)
      .def_static("of_program", export_model)
      .def("to_program", import_model)
      .def("write", [](const saved::Model& self, const nb::bytes& prefix) { write_model(self, view_of(prefix)); });
  bind_predictor(module);
  bind_program_parts(module);
}

}  // namespace piragua::python
