#include "builtins.h"

#include <dlfcn.h>

#include <cctype>
#include <filesystem>
#include <fstream>
#include <unordered_set>

namespace piragua::opencl {
namespace {

namespace fs = std::filesystem;

bool is_in_word(char letter) { return std::isalnum(static_cast<unsigned char>(letter)) || letter == '_'; }

/// Takes the next word, and all before it, off the text. Empty at the end.
std::string_view take_word(std::string_view& text) {
  std::size_t start = 0;
  while (start < text.size() && !is_in_word(text[start])) ++start;
  std::size_t end = start;
  while (end < text.size() && is_in_word(text[end])) ++end;
  const std::string_view word = text.substr(start, end - start);
  text.remove_prefix(end);
  return word;
}

/// Empty if it does not declare a function.
std::string function_name(std::string_view declaration) {
  for (auto word = take_word(declaration); !word.empty(); word = take_word(declaration)) {
    if (!word.starts_with("__") && declaration.starts_with('(')) return std::string(word);
  }
  return {};
}

/// `is_in_comment` carries over from line to line.
std::string without_comments(std::string_view line, bool& is_in_comment) {
  std::string code;
  for (; !line.empty() && (is_in_comment || !line.starts_with("//")); line.remove_prefix(1)) {
    if (line.starts_with(is_in_comment ? "*/" : "/*")) {
      is_in_comment = !is_in_comment;
      line.remove_prefix(1);
    } else if (!is_in_comment) {
      code += line.front();
    }
  }
  return code;
}

fs::path header_of(cl_platform_id platform) {
  // An installable driver's objects start with a pointer to its table of functions, which lies in its library.
  Dl_info library;
  if (!dladdr(*reinterpret_cast<void**>(platform), &library)) return {};
  std::error_code error;
  fs::path folder = fs::canonical(library.dli_fname, error);
  for (int level = 0; level < 3; ++level) {
    folder = folder.parent_path();
    if (fs::path header = folder / "share/pocl/include/opencl-c.h"; fs::exists(header, error)) return header;
  }
  return {};
}

}  // namespace

std::optional<PoclBuiltins> PoclBuiltins::find(cl_platform_id platform) {
  const auto name = [&](auto... rest) { return cl.GetPlatformInfo(platform, CL_PLATFORM_NAME, rest...); };
  if (text_of("clGetPlatformInfo", name) != "Portable Computing Language") return {};
  const fs::path header = header_of(platform);
  std::ifstream file(header);
  if (!file || header.string().find(' ') != std::string::npos) return {};

  PoclBuiltins builtins;
  builtins.options_ = " -D_OPENCL_H_ -I" + header.parent_path().string();
  bool is_in_comment = false;
  std::string piece;
  for (std::string line; std::getline(file, line);) {
    // Lines are joined first, since a comment too may be continued.
    for (std::string more; line.ends_with('\\') && std::getline(file, more); line += more) line.pop_back();
    piece += without_comments(line, is_in_comment);
    piece.erase(piece.find_last_not_of(" \t") + 1).erase(0, piece.find_first_not_of(" \t"));
    if (piece.empty()) continue;
    const bool is_directive = piece.front() == '#', is_whole = is_directive || piece.back() == ';';
    piece += '\n';
    if (!is_whole) continue;
    builtins.pieces_.push_back({is_directive ? "" : function_name(piece), piece});
    piece.clear();
  }
  return builtins;
}

std::string PoclBuiltins::declared_in(const char* source) const {
  std::unordered_set<std::string_view> words = {""};
  for (std::string_view rest = source; !rest.empty();) words.insert(take_word(rest));
  std::string text = "#undef _OPENCL_H_\n";
  for (const Piece& piece : pieces_) {
    if (words.contains(piece.name)) text += piece.text;
  }
  return text.append("#line 1\n").append(source);
}

}  // namespace piragua::opencl
