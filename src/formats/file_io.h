#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace piragua::saved {

/// A regular file, open for reading. Errors name it.
class InputFile {
 public:
  explicit InputFile(const std::filesystem::path& path);
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile();

  std::int64_t size() const { return size_; }
  void read(std::int64_t offset, char* target, std::int64_t count) const;
  /// The first `most` bytes, or all if there are fewer.
  std::string head(std::int64_t most) const;

 private:
  std::string name_;
  int descriptor_;
  std::int64_t size_ = 0;
};

struct FileContent {
  std::filesystem::path path;
  /// Written one after another.
  std::vector<std::string_view> pieces;
};

/// Makes the folders, writes every file in full beside its place, and only then renames them all. A failure leaves the
/// earlier files as they were.
void replace_files(const std::vector<FileContent>& files);

}  // namespace piragua::saved
