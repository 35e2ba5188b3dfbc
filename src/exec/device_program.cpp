#include "exec/device_program.h"

#include <algorithm>

#include "exec/arena.h"
#include "exec/device_frame.h"
#include "exec/host_fallbacks.h"
#include "exec/library_calls.h"
#include "ops/collective.h"
#include "ops/op_def.h"
#include "runtime/device.h"
#include "runtime/device_memory.h"

namespace piragua {

DeviceProgram::DeviceProgram(Device& device, std::shared_ptr<const Executable> executable,
                             std::vector<bool> inputs_on_host, std::vector<ResultPolicy> policies)
    : device_(device),
      executable_(std::move(executable)),
      inputs_on_host_(std::move(inputs_on_host)),
      policies_(std::move(policies)) {}

void DeviceProgram::plan_launch(const Step& step, Task& task) {
  task.parts = placement_->split(step);
  if (!task.parts.on_device) return;
  for (const int slot : task.parts.on_device->buffers) {
    task.is_number.push_back(placement_->is_on_host(slot) && std::ranges::count(task.parts.fetched, slot) == 0);
  }
  task.first_fault = std::ssize(faults_);
  for (const int fault : task.parts.on_device->faults) {
    faults_.push_back(fault);
    const std::optional<Size>& limit = executable_->program().faults[fault].limit;
    task.has_late_limit |= limit && executable_->depends_on_data(*limit);
  }
}

void DeviceProgram::plan_tasks() {
  placement_.emplace(executable_->program(), inputs_on_host_);
  tasks_.assign(executable_->actions_.size(), {});
  faults_.clear();
  stretches_.clear();
  cell_count_ = 0;
  for (std::size_t id = 0; id < tasks_.size(); ++id) {
    const Step& step = *executable_->actions_[id].step;
    Task& task = tasks_[id];
    task.writes_input = std::ranges::any_of(step.writes, [&](int slot) { return slot < std::ssize(inputs_on_host_); });
    if (step.kind == Step::Kind::kLaunch) plan_launch(step, task);
    if (step.kind != Step::Kind::kCall) continue;
    task.is_on_containers = is_on_containers(step);
    if (!task.is_on_containers) task.form = form_on_device(step.call);
    // A collective takes its tensors wherever they are.
    if (is_collective(*step.call.def)) task.form = [](Device&, HostCall& call) { call.op.def->rules.run(call); };
    if (!task.form && !step.call.def->has(kStructural)) note_run_through_host(step);
  }
  if (device_.can_capture()) find_stretches(executable_->top_);

  std::vector<gpu::KernelRequest> requests;
  for (const Task& task : tasks_) {
    if (!task.parts.on_device) continue;
    requests.push_back({&task.parts.on_device->kernel, task.stretch < 0 ? task.is_number : std::vector<bool>()});
  }
  const auto kernels = gpu::compile_kernels(device_, requests);
  auto next = kernels.begin();
  for (Task& task : tasks_) {
    if (task.parts.on_device) task.kernel = *next++;
  }
  has_code_ = true;
}

DeviceBinding::Launch DeviceProgram::bind_launch(int step, std::span<const std::int64_t> symbols) const {
  const auto values_for = [&](const std::optional<KernelInstance>& part) {
    Ints values;
    if (!part) return values;
    for (const Size& symbol : part->symbols) values.push_back(symbol.evaluate(symbols));
    return values;
  };
  return {values_for(tasks_[step].parts.on_device), values_for(tasks_[step].parts.on_host)};
}

std::shared_ptr<const DeviceBinding> DeviceProgram::bind(Ints symbols) {
  if (!has_code_) plan_tasks();
  symbols.resize(executable_->symbol_count_);
  auto binding = std::make_shared<DeviceBinding>(DeviceBinding{std::move(symbols)});
  const std::vector<Slot>& slots = executable_->program().slots;
  Ints room;
  for (const Slot& slot : slots) {
    const std::int64_t bytes = executable_->depends_on_data(slot.bytes) ? -1 : slot.bytes.evaluate(binding->symbols);
    binding->bytes.push_back(bytes);
    // The arena rounds each size up past the next multiple of the host's alignment, which then is one of the device's.
    room.push_back(bytes < 0 ? -1 : room_on_device(std::max<std::int64_t>(bytes, 1)) - 1);
  }
  binding->arena_bytes = assign_offsets(slots, room, binding->offsets);
  binding->graphs.resize(stretches_.size());
  binding->launches.resize(tasks_.size());
  for (int id = 0; id < std::ssize(tasks_); ++id) {
    if (!executable_->actions_[id].is_late) binding->launches[id] = bind_launch(id, binding->symbols);
  }
  // Once an input has been overwritten, no launch may fail for want of code or of scratch memory.
  const auto first_write = std::ranges::find(tasks_, true, &Task::writes_input);
  for (auto id = first_write - tasks_.begin() + 1; id < std::ssize(tasks_); ++id) {
    if (!tasks_[id].kernel || executable_->actions_[id].is_late) continue;
    const std::int64_t scratch = tasks_[id].kernel->prepare(binding->launches[id].on_device);
    binding->last_scratch_bytes = std::max(binding->last_scratch_bytes, scratch);
  }
  return binding;
}

void DeviceProgram::run(const DeviceBinding& binding, Inputs inputs, std::span<Array> results,
                        std::span<Container> containers) const {
  DeviceFrame(*this, binding, inputs, results).run(containers);
}

}  // namespace piragua
