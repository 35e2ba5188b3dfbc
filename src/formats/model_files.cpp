#include "formats/model_files.h"

#include <algorithm>
#include <list>

#include "base/error.h"
#include "formats/file_io.h"
#include "formats/file_kind.h"
#include "formats/file_limits.h"
#include "formats/graph_checks.h"
#include "formats/json.h"
#include "formats/legacy.h"
#include "formats/parameter_file.h"
#include "formats/pir_json.h"

namespace piragua::saved {
namespace {

namespace fs = std::filesystem;

void check_program_start(std::string_view head, std::int64_t size, const std::string& source) {
  const FileKind kind = kind_of(head);
  // A legacy program starts with a line feed, so one that is cut very short looks like nothing in particular.
  const bool may_be_legacy = kind == FileKind::kUnknown && head.starts_with('\n');
  require(
      kind == FileKind::kPirJson || kind == FileKind::kOtherJson || kind == FileKind::kLegacyProgram || may_be_legacy,
      "{}: not a program: {}", source, describe(kind));
  require(size <= kMaxProgramBytes, "{}: the program is larger than the limit of {} MiB", source,
          kMaxProgramBytes >> 20);
}

Parameters read_tensor_file(const fs::path& path, const std::map<std::string, Type>& declared) {
  const InputFile file(path);
  const auto read = [&](std::int64_t offset, char* target, std::int64_t count) { file.read(offset, target, count); };
  return read_tensors({path.string(), file.size(), read}, declared);
}

/// Paddle 1 saved each parameter in a file of its own name.
Parameters read_tensor_folder(const fs::path& folder, const std::map<std::string, Type>& declared) {
  Parameters parameters;
  for (const auto& entry : declared) {
    const fs::path name = entry.first;
    require(name.is_relative() && std::find(name.begin(), name.end(), "..") == name.end(),
            "{}: the parameter {} would lie outside this folder", folder.string(), excerpt(entry.first));
    parameters.merge(read_tensor_file(folder / name, {entry}));
  }
  return parameters;
}

void check_parameters(const Model& model) {
  const std::map<std::string, Type> declared = declared_parameters(model.graph);
  for (const auto& entry : declared) {
    require(model.parameters.contains(entry.first), "the parameter {} has no value to save", excerpt(entry.first));
  }
  for (const auto& [name, array] : model.parameters) {
    const auto found = declared.find(name);
    if (found == declared.end()) fail(ErrorKind::kValue, "the program has no parameter {}", excerpt(name));
    const std::vector<std::int64_t> dims(array.shape.begin(), array.shape.end());
    require(fits(found->second, array.dtype, dims), "the parameter {} holds {}, but the program declares {}",
            excerpt(name), tensor_text(array.dtype, dims), tensor_text(found->second.dtype, found->second.dims));
  }
}

/// The bytes of a `.pdiparams` file, without a copy of the elements.
struct ParameterPieces {
  explicit ParameterPieces(const Parameters& parameters) {
    for (const auto& entry : parameters) {
      const Array& given = entry.second;
      const Array& array = arrays.emplace_back(given.is_row_major() ? given.on_host() : given.copy_to(nullptr));
      pieces.emplace_back(headers.emplace_back(tensor_header(array)));
      if (array.numel() > 0) pieces.emplace_back(array.data(), array.numel() * size_of(array.dtype));
    }
  }

  std::vector<Array> arrays;
  std::list<std::string> headers;
  std::vector<std::string_view> pieces;
};

}  // namespace

Graph read_graph(std::string_view bytes, const std::string& source) {
  check_program_start(bytes, std::ssize(bytes), source);
  const FileKind kind = kind_of(bytes);
  const bool is_json = kind == FileKind::kPirJson || kind == FileKind::kOtherJson;
  try {
    Graph graph = is_json ? read_pir_json(bytes) : read_legacy_program(bytes);
    if (!is_json) check_graph(graph);
    // A fault in these is the program's, and would otherwise be laid to the file of parameters.
    declared_parameters(graph);
    return graph;
  } catch (const Error& error) {
    fail(error.kind(), "{}: {}", source, error.what());
  }
}

Graph read_graph_file(const fs::path& file) {
  const InputFile input(file);
  check_program_start(input.head(kHeadBytes), input.size(), file.string());
  return read_graph(input.head(input.size()), file.string());
}

Parameters read_parameters(std::string_view bytes, const Graph& graph, const std::string& source) {
  const auto read = [&](std::int64_t offset, char* target, std::int64_t count) { bytes.copy(target, count, offset); };
  return read_tensors({source, std::ssize(bytes), read}, declared_parameters(graph));
}

Model read_model(const ModelPaths& paths) {
  Model model{.graph = read_graph_file(paths.program)};
  const std::map<std::string, Type> declared = declared_parameters(model.graph);
  if (declared.empty()) return model;
  require(!paths.parameters.empty(), "{}: the program has {} parameters, but their file, {}, is missing",
          paths.program.string(), declared.size(), paths.program.stem().string() + ".pdiparams");
  std::error_code ignored;
  model.parameters = fs::is_directory(paths.parameters, ignored) ? read_tensor_folder(paths.parameters, declared)
                                                                 : read_tensor_file(paths.parameters, declared);
  return model;
}

std::string write_parameters(const Parameters& parameters) {
  const ParameterPieces content(parameters);
  std::size_t size = 0;
  for (const std::string_view piece : content.pieces) size += piece.size();
  std::string bytes;
  bytes.reserve(size);
  for (const std::string_view piece : content.pieces) bytes += piece;
  return bytes;
}

void write_model(const Model& model, const fs::path& prefix) {
  require(prefix.has_filename(), "cannot save to '{}': give a prefix, such as '{}'", prefix.string(),
          (prefix / "inference").string());
  const std::string text = write_pir_json(model.graph);
  check_parameters(model);
  const ParameterPieces content(model.parameters);
  std::vector<FileContent> files;
  if (!model.parameters.empty()) files.push_back({prefix.string() + ".pdiparams", content.pieces});
  files.push_back({prefix.string() + ".json", {text}});
  replace_files(files);
}

}  // namespace piragua::saved
