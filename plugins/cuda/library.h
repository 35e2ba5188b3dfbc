// NVIDIA's libraries are opened when first needed, so the plug-in itself loads on any machine.
#pragma once

#include <piragua/device_plugin.h>

#include <functional>
#include <memory>
#include <stdexcept>
#include <string>

namespace piragua::cuda {

struct Failure : std::runtime_error {
  explicit Failure(const std::string& message, PiraguaStatus status = PIRAGUA_FAILED)
      : std::runtime_error(message), status(status) {}
  PiraguaStatus status;
};

/// Leaves this call to the core's own kernels.
[[noreturn]] inline void decline(const std::string& reason) { throw Failure(reason, PIRAGUA_UNSUPPORTED); }

/// Each sets the text of `last_error`, and gives the status; the second takes both from the exception in flight.
PiraguaStatus report(PiraguaStatus status, const char* text) noexcept;
PiraguaStatus report_exception() noexcept;
const char* last_error();

/// A destructor cannot throw, so a failure to release something waits for the end of the entry that caused it.
void defer_exception() noexcept;
void raise_deferred_exception();

template <class Work>
PiraguaStatus guarded(const Work& work) noexcept {
  try {
    work();
    raise_deferred_exception();
    return PIRAGUA_OK;
  } catch (...) {
    return report_exception();
  }
}

/// Calls `release` when its last copy goes.
using Owner = std::shared_ptr<void>;
Owner on_release(std::function<void()> release);

class Library {
 public:
  /// Looks in the folders of PIRAGUA_CUDA_LIBRARY_PATH, in NVIDIA's wheels beside our package, where the system's
  /// loader looks, and in the toolkit. `remedy` ends the message if it is nowhere. A library is never closed.
  Library(const std::string& file, const std::string& remedy);

  void* symbol(const char* name) const;
  /// Opens a file from the same folder, if it is there, for a library that will ask for it by name alone.
  void open_neighbour(const std::string& file) const;

 private:
  void* handle_ = nullptr;
  std::string path_;
};

/// Each library specialises this for its own status.
template <class Status>
void check(Status status, const char* function);

/// A library's function, typed by its header. A call raises if it fails, so no return code can be overlooked.
template <class Prototype>
class Function;

template <class Status, class... Parameters>
class Function<Status(Parameters...)> {
 public:
  Function(const Library& library, const char* name)
      : pointer_(reinterpret_cast<Status (*)(Parameters...)>(library.symbol(name))), name_(name) {}

  void operator()(Parameters... arguments) const { check(pointer_(arguments...), name_); }
  /// For the caller that reads the result itself.
  [[nodiscard]] Status result(Parameters... arguments) const { return pointer_(arguments...); }
  const char* name() const { return name_; }

 private:
  Status (*pointer_)(Parameters...);
  const char* name_;
};

// Declares a member beside one called `library`. The name is expanded before it is quoted, since the headers choose
// among a function's versions by macros.
#define PIRAGUA_QUOTE(name) #name
#define PIRAGUA_IMPORT(name) \
  Function<decltype(::name)> name { library, PIRAGUA_QUOTE(name) }

/// A table of functions that the core can do without. It is looked for once, and every call declines if it is absent.
template <class Table>
const Table& optional_table() {
  static std::string reason;
  static const Table* const table = []() -> const Table* {
    try {
      return new Table;
    } catch (const Failure& failure) {
      reason = failure.what();
      return nullptr;
    }
  }();
  if (!table) decline(reason);
  return *table;
}

}  // namespace piragua::cuda
