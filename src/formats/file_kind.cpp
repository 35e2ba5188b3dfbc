#include "formats/file_kind.h"

#include <algorithm>
#include <array>

#include "formats/json.h"

namespace piragua::saved {
namespace {

using namespace std::string_view_literals;

std::string_view without_spaces(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
}

/// The first block, its length, and the block's index. This may start as "\n{" does, but JSON holds no byte 8.
bool is_legacy_program(std::string_view head) {
  if (!head.starts_with('\x0A')) return false;
  std::size_t last = 1;
  while (last < head.size() && last < 5 && (head[last] & 0x80) != 0) ++last;
  return last + 1 < head.size() && head[last + 1] == '\x08';
}

/// Two versions and a count, all zero; the length of a descriptor; and the tag of its dtype.
bool is_parameters(std::string_view head) {
  return head.find_first_not_of('\0') == 16 && head.substr(17).starts_with("\0\0\0\x08"sv);
}

}  // namespace

FileKind kind_of(std::string_view bytes) {
  std::string_view head = bytes.substr(0, kHeadBytes);
  if (is_legacy_program(head)) return FileKind::kLegacyProgram;
  if (is_parameters(head)) return FileKind::kParameters;
  if (head.starts_with("PK\x03\x04") || head.starts_with("\x1F\x8B") ||
      (head.size() > 257 && head.substr(257).starts_with("ustar"))) {
    return FileKind::kArchive;
  }
  if (head.size() > 1 && head[0] == '\x80' && head[1] >= 2 && head[1] <= 5) return FileKind::kPickle;

  const std::optional<std::string> narrowed = narrowed_json(head);
  if (narrowed) head = *narrowed;
  if (head.starts_with("\xEF\xBB\xBF")) head.remove_prefix(3);
  head = without_spaces(head);
  if (head.empty()) return std::ssize(bytes) < kHeadBytes ? FileKind::kEmpty : FileKind::kOtherJson;
  if (head.starts_with("version https://git-lfs")) return FileKind::kLfsPointer;
  if (head.starts_with('<')) return FileKind::kWebPage;
  if (head.starts_with('[')) return FileKind::kOtherJson;
  if (!head.starts_with('{')) return FileKind::kUnknown;
  head = without_spaces(head.substr(1));
  return head.starts_with("\"base_code\"") || head.starts_with("\"program\"") ? FileKind::kPirJson
                                                                              : FileKind::kOtherJson;
}

std::string_view describe(FileKind kind) {
  static constexpr std::array kDescriptions{
      "it holds a program"sv,
      "it holds a program"sv,
      "it holds parameters"sv,
      "it holds JSON"sv,
      "the file is empty"sv,
      "it is a Git LFS pointer; fetch the file itself with `git lfs pull`"sv,
      "it is a web page; download the file itself"sv,
      "it is an archive; unpack it first"sv,
      "it is a pickled checkpoint, which `paddle.load` reads"sv,
      "its content is in none of Paddle's formats"sv,
  };
  return kDescriptions.at(static_cast<std::size_t>(kind));
}

}  // namespace piragua::saved
