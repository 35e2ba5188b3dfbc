#include "backends/cpu/disk_cache.h"

#include <fmt/core.h>
#include <link.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>

namespace piragua::cpu {
namespace {

namespace fs = std::filesystem;

std::string digest(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

/// The notes of the binary that holds this code. They include the linker's build id, a hash of all its contents.
std::string build_identity() {
  std::string notes;
  dl_iterate_phdr(
      [](dl_phdr_info* binary, std::size_t, void* result) {
        const auto here = reinterpret_cast<std::uintptr_t>(&build_identity) - binary->dlpi_addr;
        std::string found;
        bool is_ours = false;
        for (int i = 0; i < binary->dlpi_phnum; ++i) {
          const auto& segment = binary->dlpi_phdr[i];
          is_ours |= segment.p_type == PT_LOAD && here - segment.p_vaddr < segment.p_memsz;
          // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader speaks in integers.
          if (segment.p_type == PT_NOTE) {
            found.append(reinterpret_cast<const char*>(binary->dlpi_addr + segment.p_vaddr), segment.p_memsz);
          }
        }
        if (is_ours) *static_cast<std::string*>(result) = found;
        return static_cast<int>(is_ours);
      },
      &notes);
  return notes;
}

/// Empty if there is none that is safe to run code from.
fs::path cache_folder() {
  const auto variable = [](const char* name) { return fs::path(std::getenv(name) ? std::getenv(name) : ""); };
  fs::path folder = variable("PIRAGUA_CACHE_DIR");
  if (folder.empty() && !variable("XDG_CACHE_HOME").empty()) folder = variable("XDG_CACHE_HOME") / "piragua";
  if (folder.empty() && !variable("HOME").empty()) folder = variable("HOME") / ".cache" / "piragua";
  if (folder.empty()) return {};
  std::error_code ignored;
  fs::create_directories(folder, ignored);
  folder /= "kernels";
  mkdir(folder.c_str(), S_IRWXU);
  struct stat status {};
  const bool is_private =
      stat(folder.c_str(), &status) == 0 && status.st_uid == geteuid() && (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
  return is_private ? folder : fs::path();
}

}  // namespace

std::string cache_key(std::string_view description) {
  static const std::string identity = build_identity();
  return "k" + digest(identity + std::string(description));
}

std::optional<std::string> read_cached_object(const std::string& key) {
  const fs::path folder = cache_folder();
  if (folder.empty()) return std::nullopt;
  std::ifstream file(folder / key, std::ios::binary);
  std::string checksum;
  std::ostringstream object;
  if (!std::getline(file, checksum) || !(object << file.rdbuf()) || digest(key + object.str()) != checksum) {
    return std::nullopt;
  }
  return object.str();
}

void write_cached_object(const std::string& key, std::string_view object) {
  const fs::path folder = cache_folder();
  if (folder.empty()) return;
  // Renamed into place, so that no reader sees half of it.
  const fs::path draft = folder / fmt::format("{}.{}.draft", key, getpid());
  std::ofstream file(draft, std::ios::binary);
  file << digest(key + std::string(object)) << '\n' << object;
  file.close();
  std::error_code error;
  if (file) fs::rename(draft, folder / key, error);
  if (!file || error) fs::remove(draft, error);
}

}  // namespace piragua::cpu
