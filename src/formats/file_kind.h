#pragma once

#include <cstdint>
#include <string_view>

namespace piragua::saved {

enum class FileKind : std::uint8_t {
  kPirJson,
  kLegacyProgram,
  kParameters,
  kOtherJson,
  kEmpty,
  kLfsPointer,
  kWebPage,
  kArchive,
  kPickle,
  kUnknown,
};

/// How much of a file `kind_of` looks at.
inline constexpr std::int64_t kHeadBytes = 1024;

FileKind kind_of(std::string_view bytes);
/// What to tell a user who gave such a file in place of another kind.
std::string_view describe(FileKind kind);

}  // namespace piragua::saved
