#include "library.h"

#include <cuda.h>
#include <dlfcn.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <sstream>
#include <utility>
#include <vector>

namespace piragua::cuda {
namespace {

// Not a string, since reporting a failure must not need memory.
thread_local std::array<char, 8192> error_text;
thread_local std::exception_ptr deferred;

std::string folder_of(const std::string& path) {
  const std::size_t slash = path.rfind('/');
  return slash == std::string::npos ? "." : path.substr(0, slash);
}

std::vector<std::string> preferred_folders() {
  std::vector<std::string> folders;
  const char* given = std::getenv("PIRAGUA_CUDA_LIBRARY_PATH");
  std::istringstream list(given ? given : "");
  for (std::string folder; std::getline(list, folder, ':');) {
    if (!folder.empty()) folders.push_back(folder);
  }
  Dl_info self{};
  if (dladdr(reinterpret_cast<void*>(&last_error), &self) != 0 && self.dli_fname) {
    const std::string wheels = folder_of(self.dli_fname) + "/../nvidia/";
    folders.push_back(wheels + "cu" + std::to_string(CUDA_VERSION / 1000) + "/lib");
    for (const char* wheel : {"cuda_nvrtc", "cublas", "cudnn", "nccl"}) folders.push_back(wheels + wheel + "/lib");
  }
  return folders;
}

std::vector<std::string> toolkit_folders() {
  std::vector<std::string> folders;
  for (const char* root :
       std::array<const char*, 3>{std::getenv("CUDA_HOME"), std::getenv("CUDA_PATH"), "/usr/local/cuda"}) {
    if (!root || !*root) continue;
    for (const char* folder : {"/lib64", "/lib"}) folders.push_back(std::string(root) + folder);
  }
  return folders;
}

std::string find_in(const std::vector<std::string>& folders, const std::string& file) {
  for (const std::string& folder : folders) {
    if (std::string path = folder + "/" + file; access(path.c_str(), F_OK) == 0) return path;
  }
  return {};
}

void* open_file(const std::string& path) { return dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL); }

}  // namespace

PiraguaStatus report(PiraguaStatus status, const char* text) noexcept {
  std::snprintf(error_text.data(), error_text.size(), "%s", text);
  return status;
}

PiraguaStatus report_exception() noexcept {
  deferred = nullptr;
  try {
    throw;
  } catch (const Failure& failure) {
    return report(failure.status, failure.what());
  } catch (const std::bad_alloc&) {
    return report(PIRAGUA_OUT_OF_MEMORY, "the host is out of memory");
  } catch (const std::exception& error) {
    return report(PIRAGUA_FAILED, error.what());
  } catch (...) {
    return report(PIRAGUA_FAILED, "a library raised an exception of its own");
  }
}

const char* last_error() { return error_text.data(); }

void defer_exception() noexcept {
  if (!deferred) deferred = std::current_exception();
}

void raise_deferred_exception() {
  if (deferred) std::rethrow_exception(std::exchange(deferred, nullptr));
}

Owner on_release(std::function<void()> release) {
  return {nullptr, [release = std::move(release)](void*) {
            try {
              release();
            } catch (...) {
              defer_exception();
            }
          }};
}

Library::Library(const std::string& file, const std::string& remedy) : path_(find_in(preferred_folders(), file)) {
  if (path_.empty()) {
    path_ = file;
    if ((handle_ = open_file(path_))) return;
    const std::string reason = dlerror();
    path_ = find_in(toolkit_folders(), file);
    if (path_.empty()) throw Failure(file + " was not found (" + reason + "); " + remedy);
  }
  handle_ = open_file(path_);
  if (!handle_) throw Failure(file + " could not be loaded (" + dlerror() + "); " + remedy);
}

void* Library::symbol(const char* name) const {
  void* found = dlsym(handle_, name);
  if (!found)
    throw Failure(path_ + " lacks " + name + ", so it is older than the headers that this plug-in was built with");
  return found;
}

void Library::open_neighbour(const std::string& file) const {
  if (path_.find('/') == std::string::npos) return;
  const std::string path = find_in({folder_of(path_)}, file);
  if (!path.empty() && !open_file(path)) throw Failure(file + " could not be loaded (" + dlerror() + ")");
}

}  // namespace piragua::cuda
