#include "exec/frame.h"

#include <algorithm>
#include <cstring>

#include "exec/kept_operands.h"
#include "exec/step_timer.h"
#include "kernel/evaluate.h"
#include "ops/host_call.h"
#include "ops/op_def.h"
#include "runtime/call_memory.h"
#include "runtime/counters.h"
#include "runtime/float_mode.h"
#include "runtime/guard_pages.h"

namespace piragua {
namespace {

/// A loop looks up from its work about this often, and at least once in so many trips, in case they slow down.
constexpr auto kPollInterval = std::chrono::microseconds(250);
constexpr std::int64_t kMostTripsBetweenPolls = 2048;

}  // namespace

Frame::Frame(const Executable& executable, const Executable::Binding& binding, Inputs inputs, std::span<Array> results)
    : executable_(executable),
      program_(executable.program_),
      binding_(binding),
      inputs_(inputs),
      results_(results),
      data_(program_.slots.size()) {
  // Whatever can be allocated is allocated now, so that running out of memory leaves the inputs as they were.
  if (has_guard_pages()) {
    allocate_apart();
  } else {
    if (binding.arena_bytes > 0) arena_ = call_memory(binding.arena_bytes);
    for (std::size_t slot = 0; slot < data_.size(); ++slot) {
      data_[slot] = binding.offsets[slot] < 0 ? nullptr : arena_.data() + binding.offsets[slot];
    }
  }
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    ensure(inputs[i]->buffer || !executable.is_read_[i], "an input that is read has no elements");
    if (!inputs[i]->buffer) continue;
    data_[i] = inputs[i]->data();
    if (executable.is_written_[i]) inputs[i]->buffer.note_write();
  }
  for (std::size_t i = 0; i < results.size(); ++i) {
    const int slot = program_.results[i].place.slot;
    if (slot < std::ssize(inputs) || binding.bytes[slot] < 0 || program_.slots[slot].is_container) continue;
    results[i].buffer = Buffer(binding.bytes[slot]);
    data_[slot] = results[i].buffer.data();
  }
  if (executable.has_containers_) containers_.resize(data_.size());
  if (executable.has_calls_) late_symbols_ = binding.symbols;
  if (executable.known_symbols_ < executable.symbol_count_) late_buffers_.resize(data_.size());
  if (executable.has_loops_) {
    native_steps_.resize(executable.actions_.size());
    paces_.resize(executable.actions_.size());
  }
}

void Frame::allocate_apart() {
  for (std::size_t slot = 0; slot < data_.size(); ++slot) {
    data_[slot] = binding_.offsets[slot] < 0 ? nullptr : own_buffers_.emplace_back(binding_.bytes[slot]).data();
  }
}

void Frame::run(std::span<Container> containers) {
  for (const int id : executable_.top_) {
    perform(id);
    for (const int slot : executable_.actions_[id].freed) late_buffers_[slot] = {};
  }
  counters.kernels_launched.fetch_add(launched_, std::memory_order_relaxed);
  for (std::size_t i = 0; i < results_.size(); ++i) {
    const HostProgram::Result& result = program_.results[i];
    const int slot = result.place.slot;
    if (program_.slots[slot].is_container) {
      containers[i] = containers_[slot];
      continue;
    }
    if (!late_buffers_.empty() && executable_.has_late_layout(result)) {
      Buffer buffer = std::move(results_[i].buffer);
      results_[i] = Executable::layout_of(result, symbols());
      results_[i].buffer = std::move(buffer);
    }
    if (slot < std::ssize(inputs_)) {
      // Another thread may have packed the old contents since this call began.
      if (executable_.is_written_[slot]) inputs_[slot]->buffer.note_write();
      results_[i].buffer = inputs_[slot]->buffer;
      results_[i].offset += inputs_[slot]->offset;
    } else if (binding_.bytes[slot] < 0) {
      allocate({slot});
      results_[i].buffer = late_buffers_[slot].buffer;
    }
  }
}

std::int64_t Frame::bytes_of(int slot) const {
  return binding_.bytes[slot] >= 0 ? binding_.bytes[slot] : program_.slots[slot].bytes.evaluate(symbols());
}

void Frame::allocate(const std::vector<int>& slots) {
  for (const int slot : slots) data_[slot] = late_buffers_[slot].with_room_for(bytes_of(slot));
}

void Frame::perform(int id) {
  const Executable::Action& action = executable_.actions_[id];
  switch (action.step->kind) {
    case Step::Kind::kLaunch:
      return launch(id);
    case Step::Kind::kCopy:
      return copy(id);
    case Step::Kind::kCall:
      return call(id);
    case Step::Kind::kLoop: {
      const StepTimer timer(*action.step, is_on_caller_);
      const SubnormalMode mode(action.step->flushes_subnormals || flushes_subnormals());
      return action.native_loop ? run_native_loop(id) : walk_loop(id);
    }
    case Step::Kind::kBands:
      return run_bands(id);
    case Step::Kind::kBranch:
      for (const int inner : action.regions[*data_[action.step->reads[0]] != 0 ? 0 : 1]) perform(inner);
  }
}

void Frame::find_buffers(int id, std::span<char*> buffers) const {
  const std::vector<int>& slots = executable_.actions_[id].step->launch.buffers;
  for (std::size_t i = 0; i < slots.size(); ++i) buffers[i] = data_[slots[i]];
}

void Frame::prepare_operand(int id, const Executable::Binding::Launch& bound, char* prepared) const {
  const Executable::Action& action = executable_.actions_[id];
  const SmallArray<char*> buffers(action.step->launch.buffers.size());
  find_buffers(id, buffers.span());
  action.kernel->prepare(buffers.begin(), bound.symbols.data(), bound.sizes, prepared);
  counters.operands_prepared.fetch_add(1, std::memory_order_relaxed);
}

Buffer Frame::kept_operand(int id, const Executable::Binding::Launch& bound) {
  const int input = executable_.actions_[id].prepared_input;
  if (input < 0 || bound.sizes.prepared_key.empty()) return {};
  if (crew_) return band_operand(id, bound);
  if (KeepsNoOperands::is_on()) return {};
  const Ints& sizes = bound.sizes.prepared_key;
  const SmallArray<std::int64_t> key(sizes.size() + 1);
  *std::copy(sizes.begin(), sizes.end(), key.begin()) = inputs_[input]->offset;
  try {
    return inputs_[input]->buffer.derived(key.span(), bound.sizes.prepared_bytes,
                                          [&](char* prepared) { prepare_operand(id, bound, prepared); });
  } catch (const Error&) {
    return {};  // Memory is short, and the launch can do without.
  }
}

void Frame::launch(int id, std::int64_t /*trips*/) {
  const Executable::Action& action = executable_.actions_[id];
  const StepTimer timer(*action.step, is_on_caller_);
  const KernelInstance& instance = action.step->launch;
  if (action.is_late) {
    allocate(action.allocated);
    executable_.bind_launch(id, symbols(), binding_.threads, late_launch_);
  }
  const Executable::Binding::Launch& bound = action.is_late ? late_launch_ : binding_.launches[id];
  const SmallArray<char*> buffers(instance.buffers.size());
  find_buffers(id, buffers.span());
  KernelStatus status;
  if (action.kernel) {
    char* memory = action.is_late ? late_workspace_.with_room_for(bound.sizes.workspace_bytes()) : workspace();
    const Buffer kept = action.is_in_loop ? Buffer() : kept_operand(id, bound);
    char* prepared = action.is_in_loop ? native_steps_[id].prepared : kept ? kept.data() : nullptr;
    status = action.kernel->launch(buffers.begin(), bound.symbols.data(), bound.sizes, memory, prepared);
  } else {
    interpret(instance.kernel, buffers.span(), bound.symbols, status);
  }
  ++launched_;
  raise_if_faulty(id, status);
}

void Frame::raise_if_faulty(int id, const KernelStatus& status) const {
  if (status.fault_plus_one == 0) return;
  const Fault& fault = program_.faults[executable_.actions_[id].step->launch.faults[status.fault_plus_one - 1]];
  throw error_of(fault, status.culprit, symbols());
}

void Frame::copy(int id, std::int64_t /*trips*/) {
  const Executable::Action& action = executable_.actions_[id];
  const StepTimer timer(*action.step, is_on_caller_);
  const int from = action.step->reads[0], to = action.step->writes[0];
  allocate(action.allocated);
  if (program_.slots[from].is_container) {
    containers_[to] = action.step->last_uses.empty() ? containers_[from] : std::move(containers_[from]);
  } else if (const std::int64_t bytes = bytes_of(from); bytes > 0) {
    std::memcpy(data_[to], data_[from], bytes);
  }
}

void Frame::call(int id, std::int64_t /*trips*/) {
  const Executable::Action& action = executable_.actions_[id];
  const Step& step = *action.step;
  const StepTimer timer(step, is_on_caller_);
  if (action.is_late) allocate(action.allocated);
  const std::size_t count = step.reads.size();
  const SmallArray<HostValue, 4> values(count + step.writes.size());
  const auto value_of = [&](int slot, const Type& type) {
    return type.is_container() ? HostValue{&type, nullptr, 0, &containers_[slot], is_last_use(step, slot)}
                               : HostValue{&type, data_[slot], bytes_of(slot)};
  };
  for (std::size_t i = 0; i < count; ++i) values[i] = value_of(step.reads[i], step.read_types[i]);
  for (std::size_t i = 0; i < step.writes.size(); ++i)
    values[count + i] = value_of(step.writes[i], step.write_types[i]);
  HostCall host_call{step.call, values.span().first(count), values.span().subspan(count), late_symbols_};
  try {
    step.call.def->rules.run(host_call);
  } catch (Error& error) {
    error.set_op(step.origin->name);
    error.set_location(step.location);
    throw;
  }
  drop_last_uses(step, containers_);
}

void Frame::walk_loop(int id) {
  const Executable::Action& action = executable_.actions_[id];
  for (std::int64_t trips = 1; *data_[action.step->reads[0]] != 0; ++trips) {
    for (const int inner : action.regions[0]) perform(inner);
    if (--native_steps_[id].countdown == 0) poll(id, trips);
  }
}

template <void (Frame::*kStep)(int, std::int64_t)>
std::int64_t Frame::from_native(void* frame, std::int64_t id, std::int64_t trips) noexcept {
  auto& self = *static_cast<Frame*>(frame);
  try {
    (self.*kStep)(static_cast<int>(id), trips);
    return 0;
  } catch (...) {
    self.failure_ = std::current_exception();
    return 1;
  }
}

void Frame::run_native_loop(int id) {
  std::vector<Buffer> operands;
  for (int inner = id; inner < executable_.actions_[id].end; ++inner) {
    const Executable::Action& action = executable_.actions_[inner];
    const auto& [symbols, sizes] = binding_.launches[inner];
    const Step::Kind kind = action.step->kind;
    cpu::NativeStep& native = native_steps_[inner];
    native.perform = kind == Step::Kind::kLaunch ? from_native<&Frame::launch>
                     : kind == Step::Kind::kCopy ? from_native<&Frame::copy>
                     : kind == Step::Kind::kCall ? from_native<&Frame::call>
                                                 : from_native<&Frame::poll>;
    native.symbols = symbols.data();
    native.prepared = nullptr;
    if (!sizes.prepared_key.empty() && action.has_invariant_operand) {
      Buffer& operand = operands.emplace_back(kept_operand(inner, binding_.launches[inner]));
      if (!operand) {
        operand = Buffer(sizes.prepared_bytes);
        prepare_operand(inner, binding_.launches[inner], operand.data());
      }
      native.prepared = operand.data();
    }
    if (!action.kernel || sizes.finishing_tasks > 0 || sizes.tasks == 0 || sizes.parts > 1) continue;
    if (!native.prepared && !sizes.prepared_key.empty() && action.kernel->plan.preparation->is_required) continue;
    native.kernel = action.kernel->main;
    native.tasks = sizes.tasks;
    if (has_guard_pages()) {
      native.shared = operands.emplace_back(sizes.shared_bytes).data();
      native.scratch = operands.emplace_back(sizes.scratch_bytes).data();
    } else {
      native.shared = workspace();
      native.scratch = workspace() + sizes.shared_bytes;
    }
  }
  cpu::LoopFault fault;
  executable_.actions_[id].native_loop(data_.begin(), native_steps_.data(), this, &fault);
  if (failure_) std::rethrow_exception(failure_);
  raise_if_faulty(static_cast<int>(fault.step), fault.status);
}

void Frame::poll(int id, std::int64_t trips) {
  const Clock::time_point now = Clock::now();
  if (crew_ && crew_->has_stopped) throw Error(ErrorKind::kRuntime, "another band has failed");
  if (is_on_caller_ && interrupts_.is_due(now)) {
    const SubnormalMode for_signal_handlers(false);
    poll_for_interrupt();
  }
  auto& [between, last_poll] = paces_[id];
  between =
      std::clamp<std::int64_t>(now - last_poll < kPollInterval ? 2 * between : between / 2, 1, kMostTripsBetweenPolls);
  last_poll = now;
  std::int64_t& countdown = native_steps_[id].countdown = between;

  const Step& loop = *executable_.actions_[id].step;
  const std::int64_t saved = loop.memory_budget > 0 ? saved_bytes(loop, program_.slots, containers_) : 0;
  if (saved == 0) return;
  const std::int64_t trips_that_fit = trips_within_budget(loop, loop.memory_budget, saved, trips);
  countdown = std::clamp<std::int64_t>((trips_that_fit - trips) / 2, 1, between);
}

}  // namespace piragua
