#pragma once

#include <piragua/device_plugin.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace piragua {

/// In bytes. What is reserved has been taken from the device; what is allocated is the part of it that is in use.
struct DeviceMemory {
  std::int64_t allocated = 0, peak_allocated = 0;
  std::int64_t reserved = 0, peak_reserved = 0;
};

/// What a device has been asked to do since it was opened.
struct DeviceCounters {
  std::int64_t allocations = 0;  ///< those that the cache could not serve
  std::int64_t copies_to_device = 0, copies_to_host = 0, synchronizations = 0;
  std::int64_t compilations = 0, launches = 0, library_calls = 0, replays = 0;
};

/// One device of a plug-in. It lasts as long as the process, and any thread may use it.
///
/// All its work goes on one stream, in order, so memory may be released while work that uses it is pending. A `char*`
/// on a device supports arithmetic but must never be dereferenced. Failures raise RuntimeError, or MemoryError.
/// So does any use in a forked child, which may only release what it inherited.
class Device {
 public:
  /// The type is the name of a plug-in: "cuda", "opencl", "xpu". Raises ValueError, with the reason, if it is absent.
  static Device& get(std::string_view type, int index);
  /// 0 if there is no such plug-in, or it finds no driver.
  static int count(std::string_view type);
  /// The types whose plug-ins are installed, in order of name. Loads none of them.
  static std::vector<std::string> installed_types();
  /// The devices that have been opened in this process.
  static std::vector<Device*> opened();

  const std::string& type() const { return type_; }
  int index() const { return index_; }
  /// As Paddle spells it: "gpu:0" for CUDA, and otherwise "opencl:0".
  const std::string& name() const { return name_; }
  const PiraguaDeviceInfo& info() const { return info_; }
  PiraguaDialect dialect() const { return plugin_.dialect; }
  /// For asking which optional entries it has.
  const PiraguaDevicePlugin& plugin() const { return plugin_; }

  /// Uninitialised, aligned to PIRAGUA_DEVICE_ALIGNMENT and never null, even for 0 bytes. When the device is full it
  /// empties the cache and tries again before it raises MemoryError.
  char* allocate(std::int64_t bytes);
  void release(char* data) noexcept;
  /// Gives the device back whatever is reserved and wholly unused.
  void empty_cache();
  DeviceMemory memory() const;
  void reset_peak_allocated();
  void reset_peak_reserved();
  DeviceCounters counters() const;

  /// Each does nothing for 0 bytes. The host's `from` may change as soon as the call returns; `copy_to_host` waits.
  void copy_to_device(char* to, const void* from, std::int64_t bytes);
  void copy_to_host(void* to, const char* from, std::int64_t bytes);
  void copy_on_device(char* to, const char* from, std::int64_t bytes);
  void fill(char* to, std::uint8_t value, std::int64_t bytes);
  void synchronize();

  /// Handles that wait for the device, if need be, and destroy what they hold when the last one goes.
  using KernelHandle = std::shared_ptr<PiraguaKernel>;
  using EventHandle = std::shared_ptr<PiraguaEvent>;
  using GraphHandle = std::shared_ptr<PiraguaGraph>;

  /// If `binary` is given, it gets what `load` needs, or stays empty where the plug-in offers nothing to keep.
  KernelHandle compile(const std::string& source, const std::string& name, std::string* binary = nullptr);
  /// Null if the plug-in refuses the binary. Key a stored one by `info().compiler`, and check it: drivers trust it.
  KernelHandle load(std::string_view binary, const std::string& name);
  /// Does nothing if a count of groups is 0.
  void launch(PiraguaKernel* kernel, const PiraguaLaunch& launch);

  /// False, with nothing done, if the plug-in has no such entry or declines the call.
  bool matmul(const PiraguaMatmul& call);
  bool convolution(const PiraguaConvolution& call);
  bool attention(const PiraguaAttention& call);

  /// False if the plug-in cannot exchange with the devices of other processes. A communicator lasts as long as they do.
  bool communicator_id(char* id);
  PiraguaCommunicator* create_communicator(const char* id, int rank, int size);
  void collective(PiraguaCommunicator* communicator, const PiraguaCollective& call);

  /// An event that happens when the work given so far is done.
  EventHandle record_event();
  bool has_happened(PiraguaEvent* event);
  void wait_for(PiraguaEvent* event);
  /// Waits for both.
  double milliseconds_between(PiraguaEvent* start, PiraguaEvent* end);

  bool can_capture() const { return plugin_.capture_begin != nullptr; }
  /// Records, without running it, what `work` gives this device: launches, library calls, fills and copies on the
  /// device only. Other threads wait meanwhile, so `work` must not wait for them. The graph keeps the memory and
  /// the kernels that were released during `work`; the caller keeps the others that it uses.
  GraphHandle capture(const std::function<void()>& work);
  void replay(PiraguaGraph* graph);

  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;

 private:
  struct State;
  class Turn;
  Device(const PiraguaDevicePlugin& plugin, std::string_view type, int index);
  static std::string name_of_place(std::string_view type, int index);
  static void finish_all();
  void check(PiraguaStatus status, const char* doing) const;
  bool was_accepted(PiraguaStatus status, const char* doing);
  PiraguaAddress reserve_and_take(std::int64_t bytes);
  template <class Thing>
  std::shared_ptr<Thing> own(Thing* thing, PiraguaStatus (*destroy)(Thing*), bool must_wait);

  const PiraguaDevicePlugin& plugin_;
  std::string type_, name_;
  int index_;
  PiraguaDeviceInfo info_{};
  State* state_;
};

inline PiraguaAddress device_address(const char* data) { return reinterpret_cast<std::uintptr_t>(data); }
inline PiraguaArgument address_argument(const char* data) { return {.address = device_address(data)}; }
/// The value must last until the launch has been given.
inline PiraguaArgument value_argument(const void* value, std::size_t size) { return {.value = value, .size = size}; }

}  // namespace piragua
