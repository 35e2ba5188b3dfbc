#include "backends/cpu/disk_cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <filesystem>
#include <utility>
#include <vector>

#include "backends/cpu/build_identity.h"
#include "base/error.h"

namespace piragua::cpu {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kDigestLength = 32;
constexpr std::string_view kDraftSuffix = ".draft";
/// It grows by one byte for each block that any process writes, so nobody lists the folder until it may be full.
constexpr const char* kTally = "tally";
constexpr std::int64_t kBlockBytes = 4096, kDefaultMebibytes = 256, kLargestEntry = 64 << 20;
/// A trim frees one part in so many of the limit, and the next comes when that much has been written.
constexpr std::int64_t kPartsOfLimit = 8;
/// Use is recorded no more finely, so a warm start seldom writes. A draft this old has lost its writer.
constexpr std::time_t kHour = 3600;

std::string digest(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

std::uint32_t unique_number() {
  std::uint32_t number = 0;
  return getrandom(&number, sizeof number, GRND_NONBLOCK) > 0 ? number : static_cast<std::uint32_t>(getpid());
}

std::int64_t blocks_for(std::int64_t bytes) { return (std::max<std::int64_t>(bytes, 1) - 1) / kBlockBytes + 1; }

std::int64_t most_blocks() {
  std::int64_t mebibytes = kDefaultMebibytes;
  if (const char* text = std::getenv("PIRAGUA_CACHE_MB"); text && *text) {
    const char* end = text + std::strlen(text);
    const std::from_chars_result read = std::from_chars(text, end, mebibytes);
    require(read.ec == std::errc() && read.ptr == end && mebibytes >= 0,
            "PIRAGUA_CACHE_MB must be a whole number of mebibytes, or 0 for no cache, but is '{}'", text);
  }
  return std::min<std::int64_t>(mebibytes, INT32_MAX) * ((1 << 20) / kBlockBytes);
}

/// An open file or folder. It is false unless it is of the wanted type, and only this user can write to it.
class PrivateFile {
 public:
  PrivateFile() = default;
  PrivateFile(int folder, const char* name, int flags, mode_t type)
      : descriptor_(openat(folder, name, flags | O_CLOEXEC | O_NONBLOCK, S_IRUSR | S_IWUSR)) {
    is_usable_ = descriptor_ >= 0 && fstat(descriptor_, &status_) == 0 && (status_.st_mode & S_IFMT) == type &&
                 status_.st_uid == geteuid() && (status_.st_mode & (S_IWGRP | S_IWOTH)) == 0;
  }
  PrivateFile(const PrivateFile& folder, const std::string& name, int flags)
      : PrivateFile(folder.descriptor_, name.c_str(), flags | O_NOFOLLOW, S_IFREG) {}
  PrivateFile(const PrivateFile&) = delete;
  PrivateFile& operator=(const PrivateFile&) = delete;
  ~PrivateFile() {
    if (descriptor_ >= 0) close(descriptor_);
  }

  explicit operator bool() const { return is_usable_; }
  int descriptor() const { return descriptor_; }
  /// As it was when it was opened.
  const struct stat& status() const { return status_; }
  bool append(std::string_view bytes) const {
    while (is_usable_ && !bytes.empty()) {
      const ssize_t written = write(descriptor_, bytes.data(), bytes.size());
      if (written <= 0) break;
      bytes.remove_prefix(written);
    }
    return bytes.empty();
  }

 private:
  int descriptor_ = -1;
  struct stat status_ {};
  bool is_usable_ = false;
};

/// Entries are reached through the open folder, so it cannot be swapped for another once it has been checked.
PrivateFile open_folder(bool creates) {
  const auto variable = [](const char* name) { return fs::path(std::getenv(name) ? std::getenv(name) : ""); };
  fs::path folder = variable("PIRAGUA_CACHE_DIR");
  if (folder.empty() && !variable("XDG_CACHE_HOME").empty()) folder = variable("XDG_CACHE_HOME") / "piragua";
  if (folder.empty() && !variable("HOME").empty()) folder = variable("HOME") / ".cache" / "piragua";
  if (folder.empty() || most_blocks() == 0) return {};
  const fs::path kernels = folder / "kernels";
  if (creates) {
    std::error_code ignored;
    fs::create_directories(folder, ignored);
    mkdir(kernels.c_str(), S_IRWXU);
  }
  return {AT_FDCWD, kernels.c_str(), O_RDONLY | O_DIRECTORY, S_IFDIR};
}

/// The folder may be one that holds other things, and those are never deleted.
bool is_entry_or_draft(std::string_view name) {
  return name.size() > kDigestLength && name[0] == 'k' &&
         name.substr(1, kDigestLength).find_first_not_of("0123456789abcdef") == std::string_view::npos &&
         (name.size() == kDigestLength + 1 || name.ends_with(kDraftSuffix));
}

/// Deletes abandoned drafts, and all but the most recently used entries that fit in `room` blocks.
void trim(const PrivateFile& folder, std::int64_t room) {
  struct Entry {
    std::pair<std::time_t, long> last_use;
    std::int64_t blocks;
    std::string name;
  };
  const int descriptor = dup(folder.descriptor());
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(fdopendir(descriptor), closedir);
  if (!listing) return static_cast<void>(close(descriptor));
  std::vector<Entry> entries;
  while (const dirent* file = readdir(listing.get())) {
    const std::string_view name = file->d_name;
    struct stat status {};
    if (!is_entry_or_draft(name) || fstatat(descriptor, file->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0) continue;
    if (name.ends_with(kDraftSuffix) && status.st_mtime < std::time(nullptr) - kHour) {
      unlinkat(descriptor, file->d_name, 0);
    } else {
      entries.push_back({{status.st_mtime, status.st_mtim.tv_nsec}, blocks_for(status.st_size), std::string(name)});
    }
  }
  std::ranges::sort(entries, std::greater(), &Entry::last_use);
  for (const Entry& entry : entries) {
    room -= entry.blocks;
    if (room < 0) unlinkat(descriptor, entry.name.c_str(), 0);
  }
}

/// Counts `blocks` more against the limit, and trims the folder if that is due. False if they cannot be had.
bool make_room(const PrivateFile& folder, std::int64_t blocks) {
  const std::int64_t limit = most_blocks(), between_trims = limit / kPartsOfLimit;
  if (blocks > between_trims) return false;
  const PrivateFile tally(folder, kTally, O_WRONLY | O_CREAT | O_APPEND);
  if (!tally) {
    unlinkat(folder.descriptor(), kTally, 0);
    return false;
  }
  if (tally.status().st_size + blocks > between_trims) {
    // Emptied first, so that what others write during the trim is counted.
    if (ftruncate(tally.descriptor(), 0) != 0) return false;
    trim(folder, limit - between_trims);
  }
  return tally.append(std::string(blocks, '.'));
}

}  // namespace

std::string cache_key(std::string_view description) {
  static const std::string identity = build_identity();
  return "k" + digest(identity + std::string(description));
}

// An entry is a line with the digest of its key and its object, and then the object.

std::optional<std::string> read_cached_object(const std::string& key) {
  const PrivateFile folder = open_folder(/*creates=*/false);
  if (!folder) return std::nullopt;
  const PrivateFile file(folder, key, O_RDONLY);
  if (!file || file.status().st_size > kLargestEntry) return std::nullopt;
  std::string entry(file.status().st_size, '\0');
  if (entry.size() <= kDigestLength || read(file.descriptor(), entry.data(), entry.size()) != std::ssize(entry)) {
    return std::nullopt;
  }
  std::string object = entry.substr(kDigestLength + 1);
  if (!entry.starts_with(digest(key + object))) return std::nullopt;
  if (file.status().st_mtime < std::time(nullptr) - kHour) futimens(file.descriptor(), nullptr);
  return object;
}

void write_cached_object(const std::string& key, std::string_view object) {
  const PrivateFile folder = open_folder(/*creates=*/true);
  const std::string entry = digest(key + std::string(object)) + '\n' + std::string(object);
  if (!folder || std::ssize(entry) > kLargestEntry || !make_room(folder, blocks_for(std::ssize(entry)))) return;
  // Renamed into place, so that no reader sees half of it. Processes in containers may share a folder and an id.
  const std::string draft = fmt::format("{}.{:08x}{}", key, unique_number(), kDraftSuffix);
  const bool is_whole = PrivateFile(folder, draft, O_WRONLY | O_CREAT | O_EXCL).append(entry);
  if (!is_whole || renameat(folder.descriptor(), draft.c_str(), folder.descriptor(), key.c_str()) != 0) {
    unlinkat(folder.descriptor(), draft.c_str(), 0);
  }
}

}  // namespace piragua::cpu
