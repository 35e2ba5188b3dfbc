#include "passes/host_program.h"

#include <algorithm>

#include "ops/op_def.h"

namespace piragua {
namespace {

std::string slot_list(const std::vector<int>& slots) {
  std::string text;
  for (const int slot : slots) text += fmt::format("{}m{}", text.empty() ? "" : ", ", slot);
  return text;
}

std::string heading_of(const Step& step) {
  switch (step.kind) {
    case Step::Kind::kCopy:
      return fmt::format("copy m{} -> m{}\n", step.reads[0], step.writes[0]);
    case Step::Kind::kCall:
      return fmt::format("call {}({}) -> ({})\n", step.call.def->name, slot_list(step.reads), slot_list(step.writes));
    case Step::Kind::kLoop:
      return fmt::format("while m{} carrying ({})\n", step.reads[0], slot_list(step.writes));
    case Step::Kind::kBranch:
      return fmt::format("if m{}\n", step.reads[0]);
    case Step::Kind::kBands:
      return fmt::format("bands of {} rows out of {} ({}) -> ({})\n", step.bands->band_rows.to_string(),
                         step.bands->rows.to_string(), slot_list(step.reads), slot_list(step.writes));
    default:
      return fmt::format("launch({}) {}", slot_list(step.launch.buffers), to_text(step.launch.kernel));
  }
}

}  // namespace

bool is_on_containers(const Step& step) {
  const auto is_container = [](const Type& type) { return type.is_container(); };
  return std::ranges::any_of(step.read_types, is_container) || std::ranges::any_of(step.write_types, is_container);
}

void for_each_step(const std::vector<Step>& steps, const std::function<void(const Step&)>& visit) {
  for (const Step& step : steps) {
    visit(step);
    for (const std::vector<Step>& region : step.regions) for_each_step(region, visit);
  }
}

std::string to_text(const Step& step, const std::string& indent) {
  const std::string heading = heading_of(step);
  std::string text = indent;
  for (const char& c : heading) text += c == '\n' && &c != &heading.back() ? '\n' + indent : std::string(1, c);
  for (const std::vector<Step>& region : step.regions) {
    if (&region != step.regions.data()) text += indent + "else\n";
    for (const Step& inner : region) text += to_text(inner, indent + "  ");
  }
  if (step.bands) {
    for (const Step& inner : step.bands->body.steps) text += to_text(inner, indent + "  ");
  }
  return text;
}

Size Place::address_of(const Shape& index) const {
  Size address = offset;
  for (std::size_t axis = 0; axis < strides.size(); ++axis) address = address + index[axis] * strides[axis];
  return address;
}

Shape dense_strides(const Shape& shape, const Ints& order) {
  Shape strides(shape.size());
  Size stride = 1;
  for (std::size_t i = order.size(); i-- > 0;) {
    strides[order[i]] = stride;
    stride = stride * shape[order[i]];
  }
  return strides;
}

std::string to_text(const HostProgram& program) {
  std::string text;
  for (std::size_t id = 0; id < program.slots.size(); ++id) {
    const Slot& slot = program.slots[id];
    if (slot.kind != Slot::Kind::kTemporary || slot.first_step < 0) continue;
    text += fmt::format("m{}: {}, live from step {} to {}\n", id,
                        slot.is_container ? "a container" : slot.bytes.to_string() + " bytes", slot.first_step,
                        slot.last_step);
  }
  for (const Step& step : program.steps) text += to_text(step);
  for (const HostProgram::Result& result : program.results) {
    text += fmt::format("result {} in m{} by {}\n", result.type.to_string(), result.place.slot,
                        to_string(result.place.strides));
  }
  return text;
}

}  // namespace piragua
