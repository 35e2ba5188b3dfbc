#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "formats/graph.h"
#include "runtime/array.h"

namespace piragua::saved {

/// By name, which is also their order in a `.pdiparams` file.
using Parameters = std::map<std::string, Array>;

struct Model {
  Graph graph;
  /// Each has the dtype and sizes that the graph declares for it.
  Parameters parameters;
};

struct ModelPaths {
  std::filesystem::path program;
  /// Empty if there is no such file. A folder if each parameter has a file of its own there.
  std::filesystem::path parameters;
};

/// From a folder, a prefix or either file, whatever its extension says.
ModelPaths find_model(const std::filesystem::path& path);

/// PIR JSON or a legacy program, told apart by content. `source` names the bytes in errors.
Graph read_graph(std::string_view bytes, const std::string& source);
Graph read_graph_file(const std::filesystem::path& file);
Parameters read_parameters(std::string_view bytes, const Graph& graph, const std::string& source);
/// A graph that has parameters needs their file.
Model read_model(const ModelPaths& paths);

std::string write_parameters(const Parameters& parameters);
/// Writes PREFIX.json and, if there are parameters, PREFIX.pdiparams. A failure leaves earlier files as they were.
void write_model(const Model& model, const std::filesystem::path& prefix);

}  // namespace piragua::saved
