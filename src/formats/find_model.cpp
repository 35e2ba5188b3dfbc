// Content decides what a file is. Its name counts only when the content is damaged, so that reading it gives the cause.

#include <algorithm>
#include <map>
#include <optional>
#include <vector>

#include "base/error.h"
#include "formats/file_io.h"
#include "formats/file_kind.h"
#include "formats/model_files.h"

namespace piragua::saved {
namespace {

namespace fs = std::filesystem;

bool is_file(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

FileKind kind_of_file(const fs::path& file) {
  try {
    return kind_of(InputFile(file).head(kHeadBytes));
  } catch (const Error&) {
    // If it is the one that is wanted, reading it says why it cannot be read.
    return FileKind::kUnknown;
  }
}

/// Sorted, without hidden ones: macOS leaves a "._" twin of each file on other file systems.
std::vector<fs::path> names_in(const fs::path& folder) {
  std::vector<fs::path> found;
  std::error_code error;
  for (fs::directory_iterator entry(folder.empty() ? "." : folder, error), end; !error && entry != end;
       entry.increment(error)) {
    const fs::path name = entry->path().filename();
    if (!name.string().starts_with('.')) found.push_back(folder / name);
  }
  std::ranges::sort(found);
  return found;
}

/// The files that differ from `prefix` by an extension, with the usual extensions first.
std::vector<fs::path> files_of(const fs::path& prefix) {
  std::vector<fs::path> found;
  for (const char* extension : {".json", ".pdmodel", ".pdiparams"}) found.emplace_back(prefix.string() + extension);
  for (const fs::path& path : names_in(prefix.parent_path())) {
    if (path.stem() == prefix.filename() && std::ranges::find(found, path) == found.end()) found.push_back(path);
  }
  std::erase_if(found, [](const fs::path& path) { return !is_file(path); });
  return found;
}

fs::path prefix_of(fs::path file) { return file.replace_extension(); }

bool is_program(FileKind kind) { return kind == FileKind::kPirJson || kind == FileKind::kLegacyProgram; }

bool is_named_as_program(const fs::path& file) {
  return file.extension() == ".json" || file.extension() == ".pdmodel" || file.filename() == "__model__";
}

bool is_named_as_parameters(const fs::path& file) {
  return file.extension() == ".pdiparams" || file.filename() == "__params__" || file.filename() == "params";
}

/// The program among one prefix's files. Of two forms of it, PIR JSON wins, as in Paddle.
std::optional<fs::path> sound_program(const std::vector<fs::path>& files) {
  std::optional<fs::path> legacy;
  for (const fs::path& file : files) {
    const FileKind kind = kind_of_file(file);
    if (kind == FileKind::kPirJson) return file;
    if (kind == FileKind::kLegacyProgram && !legacy) legacy = file;
  }
  return legacy;
}

std::optional<fs::path> any_program(const std::vector<fs::path>& files) {
  if (std::optional<fs::path> sound = sound_program(files)) return sound;
  for (const fs::path& file : files) {
    if (is_named_as_program(file) && kind_of_file(file) != FileKind::kParameters) return file;
  }
  return std::nullopt;
}

/// Empty if there are none.
fs::path parameters_of(const fs::path& program) {
  for (const fs::path& file : files_of(prefix_of(program))) {
    const FileKind kind = kind_of_file(file);
    if (file == program || is_program(kind)) continue;
    if (kind == FileKind::kParameters || is_named_as_parameters(file)) return file;
  }
  // Older exports name the two files apart: "__model__" and "__params__", or "model" and "params".
  const fs::path folder = program.parent_path();
  std::vector<fs::path> unclaimed = names_in(folder);
  const auto holds_tensors = [](const fs::path& file) { return kind_of_file(file) == FileKind::kParameters; };
  std::erase_if(unclaimed, [](const fs::path& file) {
    return !is_named_as_parameters(file) || !is_file(file) || any_program(files_of(prefix_of(file)));
  });
  // Weights under any other name may well be those of a model of the same shapes.
  if (unclaimed.size() == 1 && (unclaimed[0].stem() == "params" || unclaimed[0].stem() == "__params__")) {
    return unclaimed[0];
  }
  if (program.filename() == "__model__" && std::ranges::any_of(names_in(folder), holds_tensors)) {
    return folder.empty() ? "." : folder;
  }
  return {};
}

fs::path program_in(const fs::path& folder) {
  std::map<fs::path, std::vector<fs::path>> by_prefix;
  for (const fs::path& path : names_in(folder)) {
    if (is_file(path)) by_prefix[prefix_of(path)].push_back(path);
  }
  std::vector<fs::path> candidates;
  for (const auto& [prefix, files] : by_prefix) {
    if (sound_program(files)) candidates.push_back(sound_program(files_of(prefix)).value_or(files[0]));
  }
  if (candidates.empty()) {
    for (const auto& entry : by_prefix) {
      const std::optional<fs::path> damaged = any_program(entry.second);
      // Folders also hold such files as "config.json".
      if (damaged && (entry.second.size() > 1 || kind_of_file(*damaged) != FileKind::kOtherJson)) {
        candidates.push_back(*damaged);
      }
    }
  }
  require(!candidates.empty(), "{}: this folder holds no saved program, such as inference.json or inference.pdmodel",
          folder.string());
  if (candidates.size() == 1) return candidates[0];
  std::string names;
  for (const fs::path& file : candidates) names += (names.empty() ? "" : ", ") + file.filename().string();
  fail(ErrorKind::kValue, "{}: this folder holds {} models; name one of them: {}", folder.string(), candidates.size(),
       names);
}

fs::path program_for(const fs::path& parameters) {
  std::vector<fs::path> files = files_of(prefix_of(parameters));
  std::erase(files, parameters);
  if (std::optional<fs::path> program = any_program(files)) return *program;
  const bool is_named_apart = parameters.stem() == "params" || parameters.stem() == "__params__";
  require(is_named_apart, "{}: the program of these parameters, {} or .pdmodel, is missing", parameters.string(),
          parameters.stem().string() + ".json");
  return program_in(parameters.has_parent_path() ? parameters.parent_path() : ".");
}

ModelPaths with_parameters(const fs::path& program) { return {program, parameters_of(program)}; }

}  // namespace

ModelPaths find_model(const fs::path& path) {
  require(!path.empty(), "the path of the model is empty");
  require(path.native().find('\0') == std::string::npos, "the path of the model holds a zero byte");
  if (is_file(path)) {
    const FileKind kind = kind_of_file(path);
    if (is_program(kind)) return with_parameters(path);
    if (kind == FileKind::kParameters || is_named_as_parameters(path)) return {program_for(path), path};
  }
  if (path.has_filename()) {
    if (const std::optional<fs::path> program = any_program(files_of(path))) return with_parameters(*program);
  }
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (fs::is_directory(status)) return with_parameters(program_in(path));
  if (fs::exists(status)) return with_parameters(path);
  // Scripts name "inference.pdmodel" where a newer export has "inference.json", and the reverse.
  if (is_named_as_program(path)) {
    if (const std::optional<fs::path> program = sound_program(files_of(prefix_of(path)))) {
      return with_parameters(*program);
    }
  }
  require(status.type() == fs::file_type::not_found, "cannot read {}: {}", path.string(), error.message());
  fail(ErrorKind::kValue,
       "{}: no model is there: it is not a file, a folder, or the prefix of a .json or .pdmodel file", path.string());
}

}  // namespace piragua::saved
