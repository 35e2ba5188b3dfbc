#include "passes/host_program.h"

#include "ops/op_def.h"

namespace piragua {
namespace {

std::string slot_list(const std::vector<int>& slots) {
  std::string text;
  for (const int slot : slots) text += fmt::format("{}m{}", text.empty() ? "" : ", ", slot);
  return text;
}

void print_steps(const std::vector<Step>& steps, const std::string& indent, std::string& text) {
  for (const Step& step : steps) {
    switch (step.kind) {
      case Step::Kind::kCopy:
        text += fmt::format("{}copy m{} -> m{}\n", indent, step.reads[0], step.writes[0]);
        break;
      case Step::Kind::kCall:
        text += fmt::format("{}call {}({}) -> ({})\n", indent, step.call.def->name, slot_list(step.reads),
                            slot_list(step.writes));
        break;
      case Step::Kind::kLoop:
      case Step::Kind::kWhen:
      case Step::Kind::kUnless:
        text += fmt::format("{}{} m{}\n", indent,
                            step.kind == Step::Kind::kLoop   ? "while"
                            : step.kind == Step::Kind::kWhen ? "when"
                                                             : "unless",
                            step.reads[0]);
        print_steps(step.body, indent + "  ", text);
        break;
      case Step::Kind::kLaunch: {
        text += fmt::format("{}launch({}) ", indent, slot_list(step.launch.buffers));
        const std::string kernel = to_text(step.launch.kernel);
        for (const char& c : kernel) text += c == '\n' && &c != &kernel.back() ? '\n' + indent : std::string(1, c);
      }
    }
  }
}

}  // namespace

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
                        slot.is_stack ? "a stack" : slot.bytes.to_string() + " bytes", slot.first_step, slot.last_step);
  }
  print_steps(program.steps, "", text);
  for (const HostProgram::Result& result : program.results) {
    text += fmt::format("result {} in m{} by {}\n", result.type.to_string(), result.place.slot,
                        to_string(result.place.strides));
  }
  return text;
}

}  // namespace piragua
