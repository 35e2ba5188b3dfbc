#include "formats/file_io.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <list>
#include <random>
#include <system_error>

#include "base/error.h"

namespace piragua::saved {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail_to(const char* verb, const fs::path& path, int code = errno) {
  fail(ErrorKind::kValue, "cannot {} {}: {}", verb, path.string(), std::generic_category().message(code));
}

fs::path hidden_name_beside(const fs::path& path) {
  std::random_device random;
  return path.parent_path() / fmt::format(".piragua-{:08x}{:08x}", random(), random());
}

/// One file on its way into place. Unless `keep` is called, the destructor undoes all that was done.
class Replacement {
 public:
  explicit Replacement(const fs::path& target) : target_(target) {}
  Replacement(const Replacement&) = delete;
  Replacement& operator=(const Replacement&) = delete;

  ~Replacement() {
    if (descriptor_ >= 0) ::close(descriptor_);
    if (!draft_.empty()) ::unlink(draft_.c_str());
    if (earlier_.empty()) {
      if (is_placed_) ::unlink(target_.c_str());
    } else if (std::rename(earlier_.c_str(), target_.c_str()) == 0) {
      // Renaming one link of a file onto another leaves both.
      ::unlink(earlier_.c_str());
    }
  }

  void write(const std::vector<std::string_view>& pieces) {
    std::error_code error;
    if (target_.has_parent_path()) fs::create_directories(target_.parent_path(), error);
    if (error) fail_to("make the folder", target_.parent_path(), error.value());
    struct stat earlier {};
    const bool exists = ::stat(target_.c_str(), &earlier) == 0;
    require(!exists || S_ISREG(earlier.st_mode), "cannot write {}: it is there, and is not a file", target_.string());
    const fs::path draft = hidden_name_beside(target_);
    descriptor_ = ::open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor_ < 0) fail_to("write", target_);
    draft_ = draft;
    if (exists) ::fchmod(descriptor_, earlier.st_mode & 0777);
    for (std::string_view piece : pieces) {
      while (!piece.empty()) {
        const ssize_t written = ::write(descriptor_, piece.data(), piece.size());
        if (written < 0 && errno != EINTR) fail_to("write", target_);
        piece.remove_prefix(std::max<ssize_t>(written, 0));
      }
    }
    // A full disk may show only now. Some file systems cannot sync at all.
    if (::fsync(descriptor_) != 0 && errno != EINVAL && errno != ENOTSUP) fail_to("write", target_);
  }

  void place() {
    const fs::path earlier = hidden_name_beside(target_);
    // A second link keeps the earlier file in place meanwhile; not every file system has them.
    if (::link(target_.c_str(), earlier.c_str()) == 0 || std::rename(target_.c_str(), earlier.c_str()) == 0) {
      earlier_ = earlier;
    } else if (errno != ENOENT) {
      fail_to("replace", target_);
    }
    if (std::rename(draft_.c_str(), target_.c_str()) != 0) fail_to("replace", target_);
    draft_.clear();
    is_placed_ = true;
  }

  void keep() {
    if (!earlier_.empty()) ::unlink(earlier_.c_str());
    earlier_.clear();
    is_placed_ = false;
  }

 private:
  fs::path target_, draft_, earlier_;
  int descriptor_ = -1;
  bool is_placed_ = false;
};

}  // namespace

// Without O_NONBLOCK, opening a pipe would wait for a writer.
InputFile::InputFile(const fs::path& path)
    : name_(path.string()), descriptor_(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  if (descriptor_ < 0) fail_to("read", path);
  struct stat status {};
  if (::fstat(descriptor_, &status) != 0 || !S_ISREG(status.st_mode)) {
    ::close(descriptor_);
    fail(ErrorKind::kValue, "cannot read {}: it is not a file", name_);
  }
  size_ = status.st_size;
}

InputFile::~InputFile() { ::close(descriptor_); }

void InputFile::read(std::int64_t offset, char* target, std::int64_t count) const {
  for (std::int64_t done = 0; done < count;) {
    const ssize_t got = ::pread(descriptor_, target + done, count - done, offset + done);
    if (got < 0 && errno != EINTR) fail_to("read", name_);
    require(got != 0, "cannot read {}: it shrank while it was being read", name_);
    done += std::max<ssize_t>(got, 0);
  }
}

std::string InputFile::head(std::int64_t most) const {
  std::string bytes(std::min(most, size_), '\0');
  read(0, bytes.data(), std::ssize(bytes));
  return bytes;
}

void replace_files(const std::vector<FileContent>& files) {
  std::list<Replacement> replacements;
  for (const FileContent& file : files) replacements.emplace_back(file.path).write(file.pieces);
  for (Replacement& replacement : replacements) replacement.place();
  for (Replacement& replacement : replacements) replacement.keep();
}

}  // namespace piragua::saved
