// Programs as the text of Paddle's files, without their parameters.
#include <nanobind/stl/string.h>

#include "formats/model_files.h"
#include "formats/pir_json.h"
#include "formats/translation.h"
#include "python/objects.h"

namespace piragua::python {
namespace {

using Ports = std::vector<saved::Interface::Port>;

void add_port(Ports& ports, Value value, std::string_view kind) {
  const std::string& name = value.marks().name;
  ports.push_back({name.empty() ? fmt::format("{}_name_{}", kind, ports.size()) : name, value});
}

Ports ports_of(const StaticProgram& program, const nb::sequence& objects, std::string_view kind) {
  Ports ports;
  for (const nb::handle object : objects) {
    const Value twin = program.find_twin(nb::cast<const PyValue&>(object).value);
    require(static_cast<bool>(twin), "a value is not of this program, or is inside one of its loops");
    add_port(ports, twin, kind);
  }
  return ports;
}

/// The text, and the names of the parameters that it declares.
nb::tuple write_program(const PyProgram& source, const nb::sequence& inputs, const nb::sequence& outputs) {
  const StaticProgram& program = *source.program;
  const saved::Graph graph =
      saved::export_graph(program.program(), {ports_of(program, inputs, "feed"), ports_of(program, outputs, "fetch")});
  nb::list names;
  for (const saved::Operation& op : graph.block.operations) {
    if (op.name == "builtin.parameter") names.append(std::get<std::string>(op.attributes.at("parameter_name").value));
  }
  const std::string text = saved::write_pir_json(graph);
  return nb::make_tuple(nb::bytes(text.data(), text.size()), names);
}

PyProgram read_program(const nb::bytes& text, const std::string& source) {
  const saved::Graph graph = saved::read_graph({text.c_str(), text.size()}, source);
  return {StaticProgram::filled_by([&](Program& empty, Symbols& symbols) {
    for (const auto& [name, value] : saved::import_graph(graph, empty, symbols).outputs) {
      if (!value.definer()->has(kInput)) value.marks().name = name;
    }
  })};
}

/// What a forward program computes and does not use. Nothing if it trains or initialises.
nb::list final_values(nb::handle object) {
  nb::list values;
  for (const Operation* op : nb::cast<PyProgram&>(object).program->program().block().operations()) {
    if (op->role != Role::kForward || op->has(kScopeWrite)) return {};
    const bool gives_own = op->result_count() > std::ssize(op->updated_operands()) && !op->has(kInput);
    if (gives_own && op->is_unused() && !op->result().type().is_container()) values.append(wrap(object, op->result()));
  }
  return values;
}

}  // namespace

void bind_program_files(nb::module_& module) {
  module.def("write_paddles_program", write_program);
  module.def("read_paddles_program", read_program);
  module.def("final_values", final_values);
}

}  // namespace piragua::python
