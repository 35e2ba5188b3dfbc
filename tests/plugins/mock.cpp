#include "mock.h"

#include <dlfcn.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdlib>
#include <map>
#include <string>
#include <utility>
#include <vector>

struct PiraguaGraph {
  std::vector<std::function<PiraguaStatus()>> steps;
};

/// Only hollow kernels are these; the others are the real plug-in's.
struct PiraguaKernel {
  bool exists = true;
};

__attribute__((visibility("default"))) std::atomic<int> piragua_mock_kernels;

namespace piragua::mock {
namespace {

using Count = std::uint64_t;

PiraguaGraph* recording = nullptr;

PiraguaStatus launch(PiraguaStream* stream, PiraguaKernel* kernel, const PiraguaLaunch* given) {
  std::vector<PiraguaArgument> arguments(given->arguments, given->arguments + given->argument_count);
  std::vector<std::string> values;
  for (PiraguaArgument& argument : arguments) {
    values.push_back(argument.value ? std::string(static_cast<const char*>(argument.value), argument.size) : "");
    if (has_fault("argument-offset")) argument.address &= ~Count{255};
  }
  return submit([=, call = *given]() mutable {
    for (std::size_t i = 0; i < values.size(); ++i) arguments[i].value = values[i].empty() ? nullptr : values[i].data();
    call.arguments = arguments.data();
    if (has_fault("two-axes")) call.groups[2] = 1;
    return real.launch(stream, kernel, &call);
  });
}

/// Its binary is the source.
PiraguaStatus compile(PiraguaDevice* device, const char* text, const char* name, PiraguaSink keep, void* context,
                      PiraguaKernel** kernel) {
  const std::string source =
      std::string(has_fault("rough-sqrt") ? "#undef sqrt\n#define sqrt(x) (x * rsqrt(x))\n" : "") + text;
  if (keep) keep(context, source.data(), has_fault("short-binary") ? 1 : source.size());
  return real.compile(device, source.c_str(), name, nullptr, nullptr, kernel);
}

void add_optional_entries(PiraguaDevicePlugin& table) {
  table.matmul = matmul;
  table.convolution = convolution;
  table.attention = attention;
  table.compile = compile;
  table.load = [](PiraguaDevice* device, const void* binary, std::size_t size, const char* name, PiraguaKernel** made) {
    const std::string source(static_cast<const char*>(binary), size);
    return real.compile(device, source.c_str(), name, nullptr, nullptr, made);
  };

  table.launch = launch;
  table.fill = [](PiraguaStream* stream, PiraguaAddress to, std::uint8_t value, Count bytes) {
    return submit([=] { return real.fill(stream, to, value, has_fault("fill-words") ? (bytes + 3) / 4 * 4 : bytes); });
  };
  table.copy_on_device = [](PiraguaStream* stream, PiraguaAddress to, PiraguaAddress from, Count bytes) {
    if (has_fault("crash")) std::raise(SIGKILL);
    while (has_fault("hang")) pause();
    return submit([=] { return real.copy_on_device(stream, to, from, bytes); });
  };
  table.capture_begin = [](PiraguaStream*) { return recording = new PiraguaGraph, PIRAGUA_OK; };
  table.capture_end = [](PiraguaStream*, PiraguaGraph** graph) {
    return *graph = std::exchange(recording, nullptr), PIRAGUA_OK;
  };
  table.graph_replay = [](PiraguaStream*, PiraguaGraph* graph) {
    for (const auto& step : graph->steps) {
      if (const PiraguaStatus status = step(); status != PIRAGUA_OK) return status;
    }
    return PIRAGUA_OK;
  };
  table.graph_destroy = [](PiraguaGraph* graph) { return delete graph, PIRAGUA_OK; };
}

/// For a group of one only.
void add_communicators(PiraguaDevicePlugin& table) {
  table.communicator_id = [](char*) { return PIRAGUA_OK; };
  table.communicator_create = [](PiraguaDevice*, const char*, std::int32_t, std::int32_t size, PiraguaCommunicator**) {
    return size == 1 ? PIRAGUA_OK : PIRAGUA_FAILED;
  };
  table.communicator_destroy = [](PiraguaCommunicator*) { return PIRAGUA_OK; };
  table.collective = [](PiraguaStream* stream, PiraguaCommunicator*, const PiraguaCollective* call) {
    if (call->from == call->to || has_fault("deaf-exchange")) return PIRAGUA_OK;
    return real.copy_on_device(stream, call->to, call->from, call->bytes);
  };
}

/// The device says that it has far more than the 16 MiB that it gives, as when other processes use it.
void make_small(PiraguaDevicePlugin& table) {
  static std::map<PiraguaAddress, Count> sizes;
  static Count room = Count{16} << 20;
  table.allocate = [](PiraguaDevice* device, Count bytes, PiraguaAddress* address) {
    const PiraguaStatus status = real.allocate(device, bytes > room ? ~Count{0} : bytes, address);
    if (status == PIRAGUA_OK) room -= sizes[*address] = bytes;
    return status;
  };
  table.free = [](PiraguaDevice* device, PiraguaAddress address) {
    room += sizes[address];
    return real.free(device, address);
  };
}

/// Kernels cost nothing to make and do nothing, and are counted in `piragua_mock_kernels`.
void make_kernels_hollow(PiraguaDevicePlugin& table) {
  table.compile = [](PiraguaDevice*, const char*, const char*, PiraguaSink, void*, PiraguaKernel** made) {
    *made = new PiraguaKernel;
    return ++piragua_mock_kernels, PIRAGUA_OK;
  };
  // They are never freed, so a launch can tell that one is gone.
  table.kernel_destroy = [](PiraguaKernel* kernel) {
    return kernel->exists = false, --piragua_mock_kernels, PIRAGUA_OK;
  };
  table.launch = [](PiraguaStream*, PiraguaKernel* kernel, const PiraguaLaunch*) {
    return submit([=] { return kernel->exists ? PIRAGUA_OK : PIRAGUA_FAILED; });
  };
}

void add_faults(PiraguaDevicePlugin& table) {
  if (has_fault("hollow")) make_kernels_hollow(table);
  if (has_fault("version")) table.version = PIRAGUA_DEVICE_VERSION + 1;
  if (has_fault("no-fill")) table.fill = nullptr;
  if (has_fault("half-a-graph")) table.graph_replay = nullptr;
  if (has_fault("communicators") || has_fault("deaf-exchange")) add_communicators(table);
  if (has_fault("peers")) add_peers(table);
  if (has_fault("older")) table.size = offsetof(PiraguaDevicePlugin, load);
  if (has_fault("small")) make_small(table);
  if (has_fault("silent")) table.last_error = [] { return ""; };
  if (has_fault("leak")) table.free = [](PiraguaDevice*, PiraguaAddress) { return PIRAGUA_OK; };
  if (has_fault("few-arguments") || has_fault("little-shared") || has_fault("no-shared")) {
    table.open = [](std::int32_t index, PiraguaDevice** device, PiraguaDeviceInfo* info) {
      const PiraguaStatus status = real.open(index, device, info);
      if (has_fault("few-arguments")) info->max_argument_bytes = 48;
      info->shared_memory_bytes = has_fault("no-shared") ? 1024 : 8192;
      return status;
    };
  }
  if (has_fault("no-driver")) {
    table.device_count = [](std::int32_t*) { return PIRAGUA_FAILED; };
    table.last_error = [] { return "the mock has no driver"; };
  }
  if (has_fault("copy-offset")) {
    table.copy_to_device = [](PiraguaStream* stream, PiraguaAddress to, const void* from, Count bytes) {
      return real.copy_to_device(stream, to & ~Count{255}, from, bytes);
    };
  }
  if (has_fault("late-read")) {
    static std::vector<std::function<void()>> put_off;
    table.copy_to_device = [](PiraguaStream* stream, PiraguaAddress to, const void* from, Count bytes) {
      if (bytes < 1000) return real.copy_to_device(stream, to, from, bytes);
      put_off.emplace_back([=] { real.copy_to_device(stream, to, from, bytes); });
      return PIRAGUA_OK;
    };
    table.copy_to_host = [](PiraguaStream* stream, void* to, PiraguaAddress from, Count bytes) {
      for (const auto& copy : std::exchange(put_off, {})) copy();
      return real.copy_to_host(stream, to, from, bytes);
    };
  }
}

}  // namespace

PiraguaDevicePlugin real;

bool has_fault(std::string_view name) {
  static const std::string chosen = std::getenv("PIRAGUA_MOCK_FAULT") ? std::getenv("PIRAGUA_MOCK_FAULT") : "";
  return name == chosen;
}

PiraguaStatus submit(const std::function<PiraguaStatus()>& work) {
  if (recording) recording->steps.push_back(work);
  return recording && !has_fault("eager-capture") ? PIRAGUA_OK : work();
}

}  // namespace piragua::mock

const PiraguaDevicePlugin* piragua_device_plugin() {
  using namespace piragua::mock;
  void* library = dlopen(REAL_PLUGIN, RTLD_NOW | RTLD_LOCAL);
  if (!library) return nullptr;
  real = *reinterpret_cast<decltype(&piragua_device_plugin)>(dlsym(library, "piragua_device_plugin"))();
  static PiraguaDevicePlugin table = real;
  add_optional_entries(table);
  add_faults(table);
  return &table;
}
