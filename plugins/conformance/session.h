#pragma once

#include <piragua/device_plugin.h>

#include <map>
#include <string>
#include <vector>

namespace piragua::conformance {

/// Ends a check as failed unless `holds`.
void expect(bool holds, const std::string& otherwise);

/// A device and a stream, opened for the checks. A method ends the check as failed if the plug-in refuses it.
class Session {
 public:
  Session(const PiraguaDevicePlugin& table, int index);

  void ok(PiraguaStatus status, const char* entry) const;
  /// The call must have failed, and left a reason.
  void refused(PiraguaStatus status, const std::string& what) const;

  /// Lasts until `tidy`.
  PiraguaAddress allocate(std::size_t bytes);
  template <class Item>
  PiraguaAddress upload(const std::vector<Item>& items) {
    const PiraguaAddress address = allocate(items.size() * sizeof(Item));
    ok(plugin.copy_to_device(stream, address, items.data(), items.size() * sizeof(Item)), "copy_to_device");
    return address;
  }
  template <class Item>
  std::vector<Item> download(PiraguaAddress address, std::size_t count) const {
    std::vector<Item> items(count);
    ok(plugin.copy_to_host(stream, items.data(), address, count * sizeof(Item)), "copy_to_host");
    return items;
  }

  /// Source in the plug-in's dialect, from one that is written in the macros of session.cpp.
  std::string in_dialect(const char* source) const;
  /// Compiled at its first use.
  PiraguaKernel* kernel(const char* name, const char* source);
  /// One group of `threads`.
  void launch(PiraguaKernel* kernel, std::uint32_t threads, const std::vector<PiraguaArgument>& arguments) const;

  void tidy();
  void close();

  const PiraguaDevicePlugin plugin;
  PiraguaDevice* device = nullptr;
  PiraguaStream* stream = nullptr;
  PiraguaDeviceInfo info{};
  /// Shown beside the verdict on the current check.
  std::string remark;

 private:
  std::vector<PiraguaAddress> allocations_;
  std::map<std::string, PiraguaKernel*> kernels_;
};

inline PiraguaArgument at(PiraguaAddress address) { return {.address = address}; }
template <class Value>
PiraguaArgument by_value(const Value& value) {
  return {.value = &value, .size = sizeof value};
}

struct Check {
  const char* name;
  void (*run)(Session&);
};

std::vector<Check> memory_checks();
std::vector<Check> kernel_checks();
std::vector<Check> library_checks();

}  // namespace piragua::conformance
