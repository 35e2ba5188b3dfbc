#include "backends/gpu/external_ops.h"

#include "backends/gpu/dialect.h"
#include "backends/gpu/fixed_function.h"
#include "ops/op_def.h"

namespace piragua::gpu {

DeviceForm device_form_of(const Call& op) {
  const std::string_view name = op.def->name;
  if (name == "prim.scan") return run_scan;
  if (name == "prim.sorted_positions") return sort_last_axis;
  if (name == "prim.sorted_rows") return sort_rows;
  if (name == "prim.insertion_points") return search_sorted;
  return name == "prim.repeated_positions" ? repeat_positions : nullptr;
}

std::string source_of_external_ops(const Target& target) {
  std::string source = prelude(target);
  int count = 0;
  for (const std::vector<FixedFunction>& family : {scan_functions(target), ordering_functions()}) {
    for (const FixedFunction& function : family) source += function.source(target, fmt::format("piragua_{}", count++));
  }
  return source;
}

}  // namespace piragua::gpu
