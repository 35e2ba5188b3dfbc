#include "exec/device_frame.h"

#include <algorithm>
#include <thread>

#include "base/small_array.h"
#include "exec/step_timer.h"
#include "kernel/evaluate.h"
#include "ops/op_def.h"
#include "ops/symbols.h"
#include "runtime/counters.h"

namespace piragua {
namespace {

/// A loop stays at most twice this many steps ahead of the device, which therefore never runs dry.
constexpr std::int64_t kStepsBetweenPaces = 256;
constexpr std::int64_t kStepsBetweenFaultChecks = 8192;

}  // namespace

DeviceFrame::DeviceFrame(const DeviceProgram& program, const DeviceBinding& binding, Inputs inputs,
                         std::span<Array> results)
    : program_(program),
      executable_(*program.executable_),
      slots_(executable_.program_.slots),
      device_(program.device_),
      binding_(binding),
      inputs_(inputs),
      results_(results),
      symbols_(binding.symbols),
      addresses_(slots_.size()),
      numbers_(slots_.size()),
      own_buffers_(slots_.size()),
      containers_(executable_.has_containers_ ? slots_.size() : 0),
      next_pace_(kStepsBetweenPaces),
      next_fault_check_(kStepsBetweenFaultChecks) {
  // Whatever can be allocated is allocated now, so that running out of memory leaves the inputs as they were.
  if (binding.arena_bytes > 0) arena_ = Buffer(binding.arena_bytes, &device_);
  for (std::size_t slot = 0; slot < slots_.size(); ++slot) {
    if (binding.offsets[slot] >= 0) addresses_[slot] = arena_.data() + binding.offsets[slot];
  }
  for (int slot = 0; slot < std::ssize(inputs); ++slot) take_input(slot);
  for (std::size_t i = 0; i < results.size(); ++i) {
    const int slot = executable_.program_.results[i].place.slot;
    if (slots_[slot].is_container || binding.bytes[slot] < 0) continue;
    if (slot >= std::ssize(inputs)) {
      allocate(slot);
    } else if (program.inputs_on_host_[slot] && program.policies_[i].overwrites < 0) {
      // A view of the host's number is a result like any other, and so belongs on the device.
      results[i].buffer = inputs[slot]->on(&device_).buffer;
    }
  }
  if (program.cell_count_ > 0) cells_ = Buffer(program.cell_count_ * kCellBytes, &device_);
  if (!program.faults_.empty()) {
    status_ = Buffer(sizeof(KernelStatus), &device_);
    device_.fill(status_.data(), 0, sizeof(KernelStatus));
  }
}

void DeviceFrame::take_input(int slot) {
  const Array& input = *inputs_[slot];
  ensure(input.buffer || !executable_.is_read_[slot], "an input that is read has no elements");
  if (!input.buffer || !(executable_.is_read_[slot] || executable_.is_written_[slot])) return;
  if (input.device()) addresses_[slot] = input.address();
  if (!input.device() && !is_on_host(slot)) allocate(slot);
  if (home(slot).device != input.device()) {
    move(home(slot), {input.address(), input.device()}, bytes_of(slot));
  } else if (!input.device()) {
    std::memcpy(number(slot), input.address(), bytes_of(slot));
  }
}

void DeviceFrame::run(std::span<Container> containers) {
  try {
    for (const int id : executable_.top_) {
      perform(id);
      for (const int slot : action(id).freed) own_buffers_[slot] = {};
    }
  } catch (const Error&) {
    // A fault on the device came first, and may be the cause.
    raise_device_fault();
    throw;
  } catch (const Misprediction&) {
    raise_device_fault();
    throw;
  }
  raise_device_fault();
  counters.kernels_launched.fetch_add(launched_, std::memory_order_relaxed);
  give_results(containers);
}

void DeviceFrame::give_results(std::span<Container> containers) {
  for (std::size_t i = 0; i < results_.size(); ++i) {
    const HostProgram::Result& result = executable_.program_.results[i];
    const int slot = result.place.slot;
    if (slots_[slot].is_container) {
      containers[i] = containers_[slot];
      continue;
    }
    Buffer buffer = std::move(results_[i].buffer);
    if (executable_.has_late_layout(result)) results_[i] = Executable::layout_of(result, symbols_);
    if (slot >= std::ssize(inputs_)) {
      allocate(slot);
      if (is_on_host(slot)) device_.copy_to_device(addresses_[slot], number(slot), bytes_of(slot));
      buffer = own_buffers_[slot].buffer;
    } else if (!buffer) {
      buffer = inputs_[slot]->buffer;
      results_[i].offset += inputs_[slot]->offset;
    }
    results_[i].buffer = std::move(buffer);
  }
  for (int slot = 0; slot < std::ssize(inputs_); ++slot) {
    const Array& input = *inputs_[slot];
    if (!executable_.is_written_[slot]) continue;
    input.buffer.note_write();
    if (home(slot).data != input.address()) move({input.address(), input.device()}, home(slot), bytes_of(slot));
  }
}

Located<char> DeviceFrame::home(int slot) {
  return is_on_host(slot) ? Located<char>{number(slot)} : Located<char>{addresses_[slot], &device_};
}

std::int64_t DeviceFrame::bytes_of(int slot) const {
  return binding_.bytes[slot] >= 0 ? binding_.bytes[slot] : slots_[slot].bytes.evaluate(symbols_);
}

void DeviceFrame::allocate(int slot) { addresses_[slot] = own_buffers_[slot].with_room_for(bytes_of(slot), &device_); }

void DeviceFrame::move(Located<char> to, Located<char> from, std::int64_t bytes) {
  if (from.device && !to.device) raise_device_fault();
  if (to.device) ++queued_;
  copy_bytes(to, {from.data, from.device}, bytes);
}

void DeviceFrame::perform(int id) {
  const Step& step = *action(id).step;
  if (step.kind == Step::Kind::kBranch) {
    for (const int inner : action(id).regions[holds(step.reads[0]) ? 0 : 1]) perform(inner);
    return;
  }
  if (const int stretch = program_.tasks_[id].stretch; stretch >= 0) {
    if (id == program_.stretches_[stretch].first) run_stretch(stretch);
    return;
  }
  const StepTimer timer(step);
  for (const int slot : action(id).allocated) allocate(slot);
  if (program_.tasks_[id].writes_input) prepare_to_overwrite();
  if (step.kind == Step::Kind::kLaunch) launch(id);
  if (step.kind == Step::Kind::kCopy) copy(step);
  if (step.kind == Step::Kind::kCall) call(id);
  if (step.kind == Step::Kind::kLoop) walk_loop(id);
}

void DeviceFrame::launch(int id) {
  const DeviceProgram::Task& task = program_.tasks_[id];
  const DeviceBinding::Launch late = action(id).is_late ? program_.bind_launch(id, symbols_) : DeviceBinding::Launch();
  const DeviceBinding::Launch& bound = action(id).is_late ? late : binding_.launches[id];
  if (const std::optional<KernelInstance>& part = task.parts.on_device) {
    const SmallArray<char*> buffers(part->buffers.size());
    for (std::size_t i = 0; i < buffers.size(); ++i) {
      buffers[i] = task.is_number[i] ? number(part->buffers[i]) : addresses_[part->buffers[i]];
    }
    task.kernel->launch(buffers.span(), bound.on_device, sink_of(id));
    ++launched_;
    ++queued_;
    may_have_fault_ |= !part->faults.empty();
    if (task.has_late_limit) raise_device_fault();
    for (const int slot : task.parts.fetched) move(home(slot), {addresses_[slot], &device_}, bytes_of(slot));
  }
  launch_on_host(id, bound.on_host);
}

void DeviceFrame::launch_on_host(int id, const Ints& symbols) {
  const std::optional<KernelInstance>& part = program_.tasks_[id].parts.on_host;
  if (!part) return;
  const SmallArray<char*> buffers(part->buffers.size());
  for (std::size_t i = 0; i < buffers.size(); ++i) buffers[i] = number(part->buffers[i]);
  KernelStatus status;
  interpret(part->kernel, buffers.span(), symbols, status);
  if (status.fault_plus_one != 0) raise(part->faults[status.fault_plus_one - 1], status.culprit);
}

void DeviceFrame::copy(const Step& step) {
  const int from = step.reads[0], to = step.writes[0];
  if (!slots_[from].is_container) return move(home(to), home(from), bytes_of(from));
  containers_[to] = step.last_uses.empty() ? containers_[from] : std::move(containers_[from]);
}

void DeviceFrame::call(int id) {
  const Step& step = *action(id).step;
  const DeviceProgram::Task& task = program_.tasks_[id];
  const std::size_t count = step.reads.size();
  const SmallArray<HostValue, 4> values(count + step.writes.size());
  const auto slot_at = [&](std::size_t i) { return i < count ? step.reads[i] : step.writes[i - count]; };
  // Ops on containers take each tensor where it is. The others need all in one place, and get copies of the rest.
  Device* const place = task.form ? &device_ : nullptr;
  std::vector<Buffer> copies;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const int slot = slot_at(i);
    const Type& type = i < count ? step.read_types[i] : step.write_types[i - count];
    const Located<char> own = home(slot);
    if (type.is_container()) {
      values[i] = {&type, nullptr, 0, &containers_[slot], is_last_use(step, slot), own.device};
      continue;
    }
    HostValue& value = values[i] = {.type = &type, .data = own.data, .bytes = bytes_of(slot), .device = own.device};
    if (task.is_on_containers || own.device == place) continue;
    value.data = copies.emplace_back(value.bytes, place).data();
    value.device = place;
    if (i < count) move({value.data, place}, own, value.bytes);
  }

  HostCall host_call{step.call, values.span().first(count), values.span().subspan(count), symbols_};
  try {
    task.form ? task.form(device_, host_call) : step.call.def->rules.run(host_call);
  } catch (Error& error) {
    error.set_op(step.origin->name);
    error.set_location(step.location);
    throw;
  }
  if (std::ranges::any_of(values, [](const HostValue& value) { return value.device != nullptr; })) ++queued_;
  if (!task.form && !copies.empty() && !step.call.def->has(kStructural)) ++counters.calls_through_host;
  for (std::size_t i = count; i < values.size(); ++i) {
    const Located<char> own = home(slot_at(i));
    if (values[i].device != own.device) move(own, {values[i].data, values[i].device}, values[i].bytes);
  }
  drop_last_uses(step, containers_);
}

bool DeviceFrame::holds(int condition) {
  char truth = 0;
  move({&truth}, home(condition), 1);
  return truth != 0;
}

void DeviceFrame::walk_loop(int id) {
  const Step& loop = *action(id).step;
  for (std::int64_t trips = 1; holds(loop.reads[0]); ++trips) {
    for (const int inner : action(id).regions[0]) perform(inner);
    if (loop.memory_budget > 0) check_budget(loop, trips);
    let_user_interrupt();
    if (queued_ >= next_pace_) pace();
  }
}

void DeviceFrame::check_budget(const Step& loop, std::int64_t trips) const {
  // The default budget goes by the host's memory, and the device may have less.
  const std::int64_t budget = std::min(loop.memory_budget, static_cast<std::int64_t>(device_.info().memory_bytes / 2));
  trips_within_budget(loop, budget, saved_bytes(loop, slots_, containers_), trips);
}

void DeviceFrame::let_user_interrupt() {
  if (interrupts_.is_due(InterruptSchedule::Clock::now())) poll_for_interrupt();
}

void DeviceFrame::pace() {
  const Device::EventHandle earlier = std::exchange(last_pace_, device_.record_event());
  while (earlier && !device_.has_happened(earlier.get())) {
    let_user_interrupt();
    std::this_thread::sleep_for(std::chrono::microseconds(50));
  }
  next_pace_ = queued_ + kStepsBetweenPaces;
  if (queued_ < next_fault_check_) return;
  next_fault_check_ = queued_ + kStepsBetweenFaultChecks;
  raise_device_fault();
}

void DeviceFrame::prepare_to_overwrite() {
  if (std::exchange(may_overwrite_, true)) return;
  raise_device_fault();
  // This goes back to the allocator's cache, where the launches will find it.
  if (binding_.last_scratch_bytes > 0) device_.release(device_.allocate(binding_.last_scratch_bytes));
}

void DeviceFrame::raise_device_fault() {
  if (!std::exchange(may_have_fault_, false)) return;
  KernelStatus status;
  device_.copy_to_host(&status, status_.data(), sizeof status);
  if (status.fault_plus_one != 0) raise(program_.faults_.at(status.fault_plus_one - 1), status.culprit);
}

void DeviceFrame::raise(int fault, std::int64_t culprit) const {
  throw error_of(executable_.program_.faults[fault], culprit, symbols_);
}

}  // namespace piragua
