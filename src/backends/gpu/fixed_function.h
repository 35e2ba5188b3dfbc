#pragma once

#include "backends/gpu/external_ops.h"
#include "backends/gpu/functions.h"

namespace piragua::gpu {

/// A function that is written by hand, for an external op. Its body runs once for each `item`, in any order.
struct FixedFunction {
  std::vector<std::string> buffers;
  /// The names of its int64 parameters.
  std::vector<std::string> numbers;
  std::string body;
  /// Definitions that the body needs. They may be repeated in a source.
  std::string helpers;

  std::string source(const Target& target, const std::string& name) const;
  void run(Device& device, std::int64_t items, const std::vector<char*>& addresses, const Ints& values) const;
};

std::int64_t extent_at(const HostCall& call, const HostValue& value, int axis);

/// Running sums of int64, in place.
void add_up(Device& device, char* data, std::int64_t length);

void run_scan(Device& device, HostCall& call);
void sort_last_axis(Device& device, HostCall& call);
void sort_rows(Device& device, HostCall& call);
void search_sorted(Device& device, HostCall& call);
void repeat_positions(Device& device, HostCall& call);

std::vector<FixedFunction> scan_functions(const Target& target);
std::vector<FixedFunction> ordering_functions();

}  // namespace piragua::gpu
