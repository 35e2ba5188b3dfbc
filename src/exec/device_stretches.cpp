// Finding the stretches of a program that a device can replay as graphs, and running them.
#include <algorithm>
#include <set>

#include "base/small_array.h"
#include "exec/device_frame.h"
#include "exec/library_calls.h"
#include "exec/step_timer.h"

namespace piragua {
namespace {

/// Fewer launches than this cost less than the copy and the replay that would stand for them.
constexpr int kShortestStretch = 3;

}  // namespace

bool DeviceProgram::suits_stretch(int step) const {
  const Executable::Action& action = executable_->actions_[step];
  const Task& task = tasks_[step];
  if (action.is_late) return false;
  if (action.step->kind == Step::Kind::kCall && is_library_call(action.step->call)) {
    const auto is_settled = [&](int slot) {
      return !placement_->is_on_host(slot) && !executable_->depends_on_data(executable_->program().slots[slot].bytes);
    };
    return std::ranges::all_of(action.step->reads, is_settled) && std::ranges::all_of(action.step->writes, is_settled);
  }
  if (action.step->kind == Step::Kind::kCopy) {
    const int from = action.step->reads[0], to = action.step->writes[0];
    const Slot& source = executable_->program().slots[from];
    return !source.is_container && !executable_->depends_on_data(source.bytes) &&
           (placement_->is_on_host(from) || !placement_->is_on_host(to));
  }
  // The host takes its share first, so a fault of its own would overtake those of the device.
  return action.step->kind == Step::Kind::kLaunch && task.parts.fetched.empty() && !task.has_late_limit &&
         (!task.parts.on_host || task.parts.on_host->faults.empty());
}

void DeviceProgram::find_stretches(const std::vector<int>& steps) {
  for (std::size_t next = 0; next < steps.size();) {
    const int first = steps[next];
    int end = first;
    // Faults are asked for before an input is overwritten.
    for (bool has_faults = false; next < steps.size() && suits_stretch(end); ++next, ++end) {
      const Task& task = tasks_[end];
      if (has_faults && task.writes_input) break;
      has_faults |= task.parts.on_device && !task.parts.on_device->faults.empty();
    }
    if (end > first) {
      add_stretch(first, end);
      continue;
    }
    for (const std::vector<int>& region : executable_->actions_[first].regions) find_stretches(region);
    ++next;
  }
}

void DeviceProgram::add_stretch(int first, int end) {
  Stretch stretch{.first = first, .end = end, .first_cell = cell_count_};
  std::set<int> slots;
  int length = 0;
  const auto note = [&](int slot) {
    if (placement_->is_on_host(slot)) {
      ++stretch.cell_count;
    } else {
      slots.insert(slot);
    }
  };
  for (int id = first; id < end; ++id) {
    const Step& step = *executable_->actions_[id].step;
    stretch.writes_input |= tasks_[id].writes_input;
    if (const std::optional<KernelInstance>& part = tasks_[id].parts.on_device) {
      std::ranges::for_each(part->buffers, note);
      ++length;
    } else if (step.kind == Step::Kind::kCopy && !placement_->is_on_host(step.writes[0])) {
      note(step.reads[0]);
      note(step.writes[0]);
      ++length;
    } else if (step.kind == Step::Kind::kCall) {
      std::ranges::for_each(step.reads, note);
      std::ranges::for_each(step.writes, note);
      ++length;
    }
  }
  if (length < kShortestStretch) return;
  for (int id = first; id < end; ++id) tasks_[id].stretch = static_cast<int>(stretches_.size());
  stretch.slots.assign(slots.begin(), slots.end());
  cell_count_ += stretch.cell_count;
  stretches_.push_back(std::move(stretch));
}

void DeviceFrame::run_stretch(int index) {
  const DeviceProgram::Stretch& stretch = program_.stretches_[index];
  if (stretch.writes_input) prepare_to_overwrite();
  fill_cells(stretch);
  // A profiler wants to hear of each step.
  if (step_observer.load(std::memory_order_relaxed)) return queue(stretch);
  std::vector<char*> addresses{cells_ ? cells_.data() : nullptr, status_ ? status_.data() : nullptr};
  for (const int slot : stretch.slots) addresses.push_back(addresses_[slot]);
  binding_.graphs[index].run(device_, addresses, [&] { queue(stretch); });
}

void DeviceFrame::fill_cells(const DeviceProgram::Stretch& stretch) {
  std::vector<char> cells(stretch.cell_count * kCellBytes);
  char* cell = cells.data();
  const auto pass = [&](int slot) {
    if (is_on_host(slot)) std::memcpy(std::exchange(cell, cell + kCellBytes), number(slot), sizeof(std::int64_t));
  };
  for (int id = stretch.first; id < stretch.end; ++id) {
    const Step& step = *action(id).step;
    if (step.kind == Step::Kind::kCopy) is_on_host(step.writes[0]) ? copy(step) : pass(step.reads[0]);
    if (const std::optional<KernelInstance>& part = program_.tasks_[id].parts.on_device) {
      std::ranges::for_each(part->buffers, pass);
      may_have_fault_ |= !part->faults.empty();
      ++launched_;
    }
    launch_on_host(id, binding_.launches[id].on_host);
  }
  queued_ += stretch.end - stretch.first;
  if (cells.empty()) return;
  device_.copy_to_device(cells_.data() + stretch.first_cell * kCellBytes, cells.data(), std::ssize(cells));
}

void DeviceFrame::queue(const DeviceProgram::Stretch& stretch) {
  std::int64_t cell = stretch.first_cell;
  const auto address_of = [&](int slot) {
    return is_on_host(slot) ? cells_.data() + cell++ * kCellBytes : addresses_[slot];
  };
  for (int id = stretch.first; id < stretch.end; ++id) {
    const Step& step = *action(id).step;
    const StepTimer timer(step);
    if (const std::optional<KernelInstance>& part = program_.tasks_[id].parts.on_device) {
      const SmallArray<char*> buffers(part->buffers.size());
      for (std::size_t i = 0; i < buffers.size(); ++i) buffers[i] = address_of(part->buffers[i]);
      program_.tasks_[id].kernel->launch(buffers.span(), binding_.launches[id].on_device, sink_of(id));
    } else if (step.kind == Step::Kind::kCopy && !is_on_host(step.writes[0])) {
      device_.copy_on_device(addresses_[step.writes[0]], address_of(step.reads[0]), bytes_of(step.reads[0]));
    } else if (step.kind == Step::Kind::kCall) {
      call(id);
    }
  }
}

}  // namespace piragua
