#include "runtime/device.h"

#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <utility>

#include "base/error.h"
#include "runtime/device_allocator.h"
#include "runtime/device_registry.h"
#include "runtime/memory_limit.h"

namespace piragua {
namespace {

constexpr std::int64_t kMebibyte = std::int64_t{1} << 20;
/// More than any device has, and small enough to round up and add to without overflow.
constexpr std::int64_t kMostDeviceBytes = std::int64_t{1} << 60;

/// What a graph refers to although its owners have let it go.
struct Captured {
  std::vector<char*> memory;
  std::vector<std::function<void()>> destructions;
};

/// The device whose work this thread is recording.
thread_local const Device* capturing_device = nullptr;

std::int64_t chosen_memory_limit() {
  const char* text = std::getenv("PIRAGUA_DEVICE_MEMORY_MB");
  if (!text || !*text) return kMostDeviceBytes;
  std::int64_t limit = 0;
  const char* end = text + std::strlen(text);
  require(std::from_chars(text, end, limit).ptr == end && limit > 0,
          "PIRAGUA_DEVICE_MEMORY_MB must be a positive whole number of mebibytes, but is '{}'", text);
  return std::min(limit, kMostDeviceBytes / kMebibyte) * kMebibyte;
}

std::string in_mebibytes(std::int64_t bytes) {
  return fmt::format("{:.1f} MiB", static_cast<double>(bytes) / kMebibyte);
}

}  // namespace

struct Device::State {
  const int generation = fork_generation();
  const std::int64_t memory_limit = chosen_memory_limit();
  PiraguaDevice* device = nullptr;
  PiraguaStream* stream = nullptr;

  std::recursive_mutex turn;
  DeviceCounters counters;
  Captured captured;

  /// Taken after `turn`, and never held during a call of the plug-in, so that releasing memory does not wait.
  std::mutex books;
  DeviceAllocator allocator;
  std::int64_t peak_allocated = 0, peak_reserved = 0, most_ever_allocated = 0;

  static bool finish_at_exit();
  static const bool kFinishesAtExit;

  bool is_inherited() const { return generation != fork_generation(); }
  void require_own(const std::string& name) const {
    if (is_inherited()) fail(ErrorKind::kRuntime, "the device {} cannot be used: {}", name, kForkedReason);
  }
  std::unique_lock<std::mutex> open_books(const std::string& name) {
    require_own(name);
    return std::unique_lock(books);
  }
  void note_peaks() {
    peak_allocated = std::max(peak_allocated, allocator.allocated());
    peak_reserved = std::max(peak_reserved, allocator.reserved());
    most_ever_allocated = std::max(most_ever_allocated, peak_allocated);
  }
  PiraguaAddress take(std::int64_t bytes, bool is_last_resort) {
    const std::lock_guard lock(books);
    const PiraguaAddress address = allocator.take(bytes, is_last_resort);
    note_peaks();
    return address;
  }
};

/// The right to call the plug-in about this device.
class Device::Turn {
 public:
  enum Kind : std::uint8_t { kMayBeCaptured, kImmediate };
  explicit Turn(const Device& device, Kind kind = kMayBeCaptured) {
    device.state_->require_own(device.name_);
    if (kind == kImmediate && capturing_device == &device) {
      fail(ErrorKind::kRuntime, "{} is recording a graph, which cannot wait for the host or copy to or from it",
           device.name_);
    }
    lock_ = std::unique_lock(device.state_->turn);
  }

 private:
  std::unique_lock<std::recursive_mutex> lock_;
};

Device::Device(const PiraguaDevicePlugin& plugin, std::string_view type, int index)
    : plugin_(plugin), type_(type), name_(name_of_place(type, index)), index_(index) {
  auto state = std::make_unique<State>();
  check(plugin_.open(index, &state->device, &info_), "start");
  info_.name[sizeof info_.name - 1] = info_.compiler[sizeof info_.compiler - 1] = '\0';
  // A driver on the host's processor promises the machine's memory, even in a container that has less.
  const std::int64_t limit = info_.is_cpu ? std::min(state->memory_limit, usable_memory()) : state->memory_limit;
  info_.memory_bytes = std::min<std::uint64_t>(info_.memory_bytes, limit);
  try {
    check(plugin_.stream_create(state->device, &state->stream), "create a stream");
  } catch (const Error&) {
    plugin_.close(state->device);
    throw;
  }
  state_ = state.release();
  State::finish_at_exit();
}

// A driver that is still compiling or running when its own destructors start crashes the exit. The main thread's locals
// go before all of them; a handler goes only before those of the objects that exist by now. So this is also called when
// the library is loaded, which is on the main thread even in most programs that open a device on another.
bool Device::State::finish_at_exit() {
  struct Finisher {
    ~Finisher() { finish_all(); }
  };
  if (gettid() != getpid()) return std::atexit(finish_all) == 0;
  thread_local const Finisher finisher;
  return true;
}

const bool Device::State::kFinishesAtExit = finish_at_exit();

void Device::finish_all() {
  for (Device* device : opened()) device->plugin_.stream_synchronize(device->state_->stream);
}

void Device::check(PiraguaStatus status, const char* doing) const {
  if (status == PIRAGUA_OK) return;
  const char* reason = plugin_.last_error();
  fail(status == PIRAGUA_OUT_OF_MEMORY ? ErrorKind::kMemory : ErrorKind::kRuntime, "the device {} could not {}: {}",
       name_, doing, reason ? reason : "its plug-in gave no reason");
}

char* Device::allocate(std::int64_t bytes) {
  ensure(bytes >= 0, "a negative amount of device memory was asked for");
  state_->require_own(name_);
  PiraguaAddress address = state_->take(std::min(bytes, kMostDeviceBytes), false);
  if (!address) address = reserve_and_take(bytes);
  return reinterpret_cast<char*>(address);
}

PiraguaAddress Device::reserve_and_take(std::int64_t bytes) {
  const Turn turn(*this);
  State& state = *state_;
  const auto largest = static_cast<std::int64_t>(std::min<std::uint64_t>(info_.max_allocation_bytes, kMostDeviceBytes));
  const auto total = static_cast<std::int64_t>(info_.memory_bytes);
  const auto reserve = [&](std::int64_t size) -> PiraguaAddress {
    if (size > largest || memory().reserved + size > total) return 0;
    PiraguaAddress segment = 0;
    const PiraguaStatus status = plugin_.allocate(state.device, size, &segment);
    if (status == PIRAGUA_OUT_OF_MEMORY) return 0;
    check(status, "allocate memory");
    ++state.counters.allocations;
    const std::lock_guard lock(state.books);
    state.allocator.take_new(segment, size, bytes);
    state.note_peaks();
    return segment;
  };
  const auto has_hoarded = [&] {
    const std::lock_guard lock(state.books);
    return state.allocator.reserved() > 2 * state.most_ever_allocated + 64 * kMebibyte;
  };

  if (bytes <= largest) {
    // Freeing waits for the stream, which a capture forbids.
    const bool may_free = capturing_device != this;
    // Sizes that keep growing would otherwise fill the device with segments that are all too small.
    if (may_free && has_hoarded()) empty_cache();
    if (const PiraguaAddress address = reserve(DeviceAllocator::segment_bytes(bytes))) return address;
    if (may_free) empty_cache();
    if (const PiraguaAddress address = reserve(DeviceAllocator::segment_bytes(bytes))) return address;
    if (const PiraguaAddress address = state.take(bytes, true)) return address;
    if (const PiraguaAddress address = reserve(DeviceAllocator::block_bytes(bytes))) return address;
  }
  const DeviceMemory now = memory();
  fail(ErrorKind::kMemory,
       "out of memory on {}: {} more is needed, while {} is in use and {} is reserved, of {}{}{}. Free tensors, or use "
       "a smaller batch",
       name_, in_mebibytes(bytes), in_mebibytes(now.allocated), in_mebibytes(now.reserved), in_mebibytes(total),
       state.memory_limit == total ? " (PIRAGUA_DEVICE_MEMORY_MB)" : "",
       bytes > largest ? "; one tensor may take at most " + in_mebibytes(largest) : "");
}

void Device::release(char* data) noexcept {
  if (state_->is_inherited()) return;
  if (capturing_device == this) return state_->captured.memory.push_back(data);
  const std::lock_guard lock(state_->books);
  state_->allocator.give_back(device_address(data));
}

void Device::empty_cache() {
  const Turn turn(*this, Turn::kImmediate);
  synchronize();
  auto books = state_->open_books(name_);
  const std::vector<PiraguaAddress> idle = state_->allocator.remove_idle_segments();
  books.unlock();
  for (const PiraguaAddress segment : idle) check(plugin_.free(state_->device, segment), "free memory");
}

DeviceMemory Device::memory() const {
  const auto books = state_->open_books(name_);
  return {state_->allocator.allocated(), state_->peak_allocated, state_->allocator.reserved(), state_->peak_reserved};
}

void Device::reset_peak_allocated() {
  const auto books = state_->open_books(name_);
  state_->peak_allocated = state_->allocator.allocated();
}

void Device::reset_peak_reserved() {
  const auto books = state_->open_books(name_);
  state_->peak_reserved = state_->allocator.reserved();
}

DeviceCounters Device::counters() const {
  const Turn turn(*this);
  return state_->counters;
}

void Device::copy_to_device(char* to, const void* from, std::int64_t bytes) {
  if (bytes == 0) return;
  const Turn turn(*this, Turn::kImmediate);
  check(plugin_.copy_to_device(state_->stream, device_address(to), from, bytes), "copy from the host");
  ++state_->counters.copies_to_device;
}

void Device::copy_to_host(void* to, const char* from, std::int64_t bytes) {
  if (bytes == 0) return;
  const Turn turn(*this, Turn::kImmediate);
  check(plugin_.copy_to_host(state_->stream, to, device_address(from), bytes), "copy to the host");
  ++state_->counters.copies_to_host;
}

void Device::copy_on_device(char* to, const char* from, std::int64_t bytes) {
  if (bytes == 0 || to == from) return;
  const Turn turn(*this);
  check(plugin_.copy_on_device(state_->stream, device_address(to), device_address(from), bytes), "copy memory");
}

void Device::fill(char* to, std::uint8_t value, std::int64_t bytes) {
  if (bytes == 0) return;
  const Turn turn(*this);
  check(plugin_.fill(state_->stream, device_address(to), value, bytes), "fill memory");
}

void Device::synchronize() {
  const Turn turn(*this, Turn::kImmediate);
  check(plugin_.stream_synchronize(state_->stream), "finish its work");
  ++state_->counters.synchronizations;
}

// A destructor has nobody to report to; a device that has failed says so at its next use.
template <class Thing>
std::shared_ptr<Thing> Device::own(Thing* thing, PiraguaStatus (*destroy)(Thing*), bool must_wait) {
  return {thing, [this, destroy, must_wait](Thing* gone) {
            if (state_->is_inherited()) return;
            const auto now = [=, this] {
              const Turn turn(*this);
              if (must_wait) plugin_.stream_synchronize(state_->stream);
              destroy(gone);
            };
            capturing_device == this ? state_->captured.destructions.push_back(now) : now();
          }};
}

Device::KernelHandle Device::compile(const std::string& source, const std::string& name, std::string* binary) {
  state_->require_own(name_);
  const PiraguaSink keep = [](void* context, const void* bytes, std::size_t size) {
    static_cast<std::string*>(context)->assign(static_cast<const char*>(bytes), size);
  };
  if (binary) binary->clear();
  PiraguaKernel* kernel = nullptr;
  check(plugin_.compile(state_->device, source.c_str(), name.c_str(), binary && plugin_.load ? keep : nullptr, binary,
                        &kernel),
        "compile a kernel");
  const Turn turn(*this);
  ++state_->counters.compilations;
  return own(kernel, plugin_.kernel_destroy, true);
}

Device::KernelHandle Device::load(std::string_view binary, const std::string& name) {
  const Turn turn(*this);
  PiraguaKernel* kernel = nullptr;
  if (!plugin_.load || binary.empty()) return nullptr;
  if (plugin_.load(state_->device, binary.data(), binary.size(), name.c_str(), &kernel) != PIRAGUA_OK) return nullptr;
  return own(kernel, plugin_.kernel_destroy, true);
}

void Device::launch(PiraguaKernel* kernel, const PiraguaLaunch& launch) {
  if (launch.groups[0] == 0 || launch.groups[1] == 0 || launch.groups[2] == 0) return;
  const Turn turn(*this);
  check(plugin_.launch(state_->stream, kernel, &launch), "launch a kernel");
  ++state_->counters.launches;
}

bool Device::was_accepted(PiraguaStatus status, const char* doing) {
  // With no room for a library's workspace, our own kernel may still do.
  if (status == PIRAGUA_UNSUPPORTED || status == PIRAGUA_OUT_OF_MEMORY) return false;
  check(status, doing);
  ++state_->counters.library_calls;
  return true;
}

bool Device::matmul(const PiraguaMatmul& call) {
  const Turn turn(*this);
  return plugin_.matmul && was_accepted(plugin_.matmul(state_->stream, &call), "multiply matrices");
}

bool Device::convolution(const PiraguaConvolution& call) {
  const Turn turn(*this);
  return plugin_.convolution && was_accepted(plugin_.convolution(state_->stream, &call), "run a convolution");
}

bool Device::attention(const PiraguaAttention& call) {
  const Turn turn(*this);
  return plugin_.attention && was_accepted(plugin_.attention(state_->stream, &call), "run attention");
}

bool Device::communicator_id(char* id) {
  const Turn turn(*this, Turn::kImmediate);
  const PiraguaStatus status = plugin_.communicator_id ? plugin_.communicator_id(id) : PIRAGUA_UNSUPPORTED;
  if (status != PIRAGUA_UNSUPPORTED) check(status, "prepare to meet other devices");
  return status == PIRAGUA_OK;
}

PiraguaCommunicator* Device::create_communicator(const char* id, int rank, int size) {
  const Turn turn(*this, Turn::kImmediate);
  PiraguaCommunicator* communicator = nullptr;
  check(plugin_.communicator_create(state_->device, id, rank, size, &communicator), "meet the other ranks' devices");
  return communicator;
}

void Device::collective(PiraguaCommunicator* communicator, const PiraguaCollective& call) {
  const Turn turn(*this, Turn::kImmediate);
  check(plugin_.collective(state_->stream, communicator, &call), "exchange data with other devices");
}

Device::EventHandle Device::record_event() {
  const Turn turn(*this, Turn::kImmediate);
  PiraguaEvent* event = nullptr;
  check(plugin_.event_create(state_->device, &event), "create an event");
  EventHandle handle = own(event, plugin_.event_destroy, false);
  check(plugin_.event_record(event, state_->stream), "record an event");
  return handle;
}

bool Device::has_happened(PiraguaEvent* event) {
  const Turn turn(*this, Turn::kImmediate);
  const PiraguaStatus status = plugin_.event_query(event);
  if (status != PIRAGUA_NOT_READY) check(status, "query an event");
  return status == PIRAGUA_OK;
}

void Device::wait_for(PiraguaEvent* event) {
  if (!has_happened(event)) check(plugin_.event_synchronize(event), "wait for an event");
}

double Device::milliseconds_between(PiraguaEvent* start, PiraguaEvent* end) {
  wait_for(start);
  wait_for(end);
  const Turn turn(*this);
  double milliseconds = 0;
  check(plugin_.event_elapsed(start, end, &milliseconds), "time two events");
  return milliseconds;
}

Device::GraphHandle Device::capture(const std::function<void()>& work) {
  ensure(can_capture() && !capturing_device, "a graph cannot be captured here");
  const Turn turn(*this);
  check(plugin_.capture_begin(state_->stream), "start a graph");
  capturing_device = this;
  std::exception_ptr failure;
  try {
    work();
  } catch (...) {
    failure = std::current_exception();
  }
  capturing_device = nullptr;

  struct Graph {
    Device& device;
    Captured kept;
    GraphHandle handle;
    ~Graph() {
      handle.reset();
      if (device.state_->is_inherited()) return;
      for (char* data : kept.memory) device.release(data);
      for (auto& destroy : kept.destructions) {
        capturing_device == &device ? device.state_->captured.destructions.push_back(std::move(destroy)) : destroy();
      }
    }
  };
  const std::shared_ptr<Graph> graph(new Graph{*this, std::exchange(state_->captured, {})});
  PiraguaGraph* made = nullptr;
  const PiraguaStatus status = plugin_.capture_end(state_->stream, &made);
  if (status == PIRAGUA_OK) graph->handle = own(made, plugin_.graph_destroy, true);
  if (failure) std::rethrow_exception(failure);
  check(status, "finish a graph");
  return {graph, made};
}

void Device::replay(PiraguaGraph* graph) {
  const Turn turn(*this, Turn::kImmediate);
  check(plugin_.graph_replay(state_->stream, graph), "replay a graph");
  ++state_->counters.replays;
}

}  // namespace piragua
