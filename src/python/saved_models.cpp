// Reading and writing Paddle's files: whole models, and programs without their parameters.
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "formats/model_files.h"
#include "formats/pir_json.h"
#include "formats/translation.h"
#include "python/objects.h"

namespace piragua::python {
namespace {

using Ports = std::vector<saved::Interface::Port>;

std::string_view view_of(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

nb::bytes to_bytes(const std::filesystem::path& path) { return nb::bytes(path.c_str(), path.native().size()); }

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

saved::Graph graph_of(const PyProgram& source, const nb::sequence& inputs, const nb::sequence& outputs) {
  const auto ports = [&](const nb::sequence& objects, std::string_view kind) {
    Ports found;
    for (const Value value : values_in(*source.program, objects)) {
      const std::string& name = value.marks().name;
      found.push_back({name.empty() ? fmt::format("{}_name_{}", kind, found.size()) : name, value});
    }
    return found;
  };
  return saved::export_graph(source.program->program(), {ports(inputs, "feed"), ports(outputs, "fetch")});
}

/// In the order in which an exported graph declares them.
std::vector<std::string> parameter_names(const saved::Graph& graph) {
  std::vector<std::string> names;
  for (const saved::Operation& op : graph.block.operations) {
    if (op.name == "builtin.parameter")
      names.push_back(std::get<std::string>(op.attributes.at("parameter_name").value));
  }
  return names;
}

saved::Model export_model(const PyProgram& program, const nb::sequence& inputs, const nb::sequence& outputs,
                          const nb::callable& weight_named) {
  saved::Model model{graph_of(program, inputs, outputs)};
  for (const std::string& name : parameter_names(model.graph)) {
    const Array contents = to_tensor(weight_named(name))->array.on_host();
    model.parameters[name] = contents.is_row_major() ? contents : contents.copy();
  }
  return model;
}

/// The text of a program without its parameters, and their names.
nb::tuple write_program(const PyProgram& program, const nb::sequence& inputs, const nb::sequence& outputs) {
  const saved::Graph graph = graph_of(program, inputs, outputs);
  const std::string text = saved::write_pir_json(graph);
  return nb::make_tuple(nb::bytes(text.data(), text.size()), parameter_names(graph));
}

PyProgram read_program(const nb::bytes& text, const std::string& source) {
  const saved::Graph graph = saved::read_graph(view_of(text), source);
  return {StaticProgram::filled_by([&](Program& empty, Symbols& symbols) {
    for (const auto& [name, value] : saved::import_graph(graph, empty, symbols).outputs) {
      if (!value.definer()->has(kInput)) value.marks().name = name;
    }
  })};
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
  module.def("write_paddles_program", write_program);
  module.def("read_paddles_program", read_program);
}

}  // namespace piragua::python
