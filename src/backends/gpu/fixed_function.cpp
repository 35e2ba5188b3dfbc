#include "backends/gpu/fixed_function.h"

#include "backends/gpu/dialect.h"
#include "backends/gpu/schedule.h"

namespace piragua::gpu {

std::string FixedFunction::source(const Target& target, const std::string& name) const {
  std::vector<std::string> values{"i64 items"};
  for (const std::string& number : numbers) values.push_back("i64 " + number);
  return fmt::format(
      "{0}{1}  for (i64 item = (i64)GROUP * {2} + THREAD; item < items; item += (i64)GROUPS * {2}) {{{3}}}\n}}\n",
      helpers, function_head(target, name, buffers, values), target.group_size, body);
}

void FixedFunction::run(Device& device, std::int64_t items, const std::vector<char*>& addresses,
                        const Ints& values) const {
  if (items == 0) return;
  std::vector<PiraguaArgument> arguments;
  arguments.reserve(addresses.size() + 1 + values.size());
  for (const char* address : addresses) arguments.push_back(address_argument(address));
  arguments.push_back(value_argument(&items, sizeof items));
  for (const std::int64_t& value : values) arguments.push_back(value_argument(&value, sizeof value));
  const Target target = target_of(device);
  launch_groups(device, function_on(device, source(target, kFunctionName)).get(), groups_for(items, target),
                target.group_size, arguments);
}

std::int64_t extent_at(const HostCall& call, const HostValue& value, int axis) {
  const Shape& shape = value.type->shape;
  return shape[axis < 0 ? shape.size() - 1 : axis].evaluate(call.symbols);
}

}  // namespace piragua::gpu
