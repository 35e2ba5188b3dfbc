#pragma once

#include "exec/device_program.h"
#include "exec/frame_parts.h"
#include "runtime/device.h"
#include "runtime/device_memory.h"

namespace piragua {

/// One call of a program on a device. The host runs ahead of the device, and asks it for faults only when it must:
/// before it looks at the device's data, before an input is overwritten, now and then in a long loop, and at the end.
class DeviceFrame {
 public:
  DeviceFrame(const DeviceProgram& program, const DeviceBinding& binding, Inputs inputs, std::span<Array> results);
  void run(std::span<Container> containers);

 private:
  /// Wide enough to align a vector, as a kernel may expect of a buffer.
  static constexpr std::int64_t kCellBytes = 16;

  const Executable::Action& action(int id) const { return executable_.actions_[id]; }
  bool is_on_host(int slot) const { return program_.placement_->is_on_host(slot); }
  gpu::FaultSink sink_of(int id) const { return {status_ ? status_.data() : nullptr, program_.tasks_[id].first_fault}; }
  char* number(int slot) { return reinterpret_cast<char*>(&numbers_[slot]); }
  /// Where the slot's present contents are.
  Located<char> home(int slot);
  std::int64_t bytes_of(int slot) const;
  /// Gives the slot memory of its own on the device, for its present size.
  void allocate(int slot);
  void move(Located<char> to, Located<char> from, std::int64_t bytes);
  void take_input(int slot);
  void give_results(std::span<Container> containers);

  void perform(int id);
  void launch(int id);
  void launch_on_host(int id, const Ints& symbols);
  void copy(const Step& step);
  void call(int id);
  void run_stretch(int index);
  /// Takes the host's share of a stretch's steps, and sends the device the numbers that they would have passed it.
  void fill_cells(const DeviceProgram::Stretch& stretch);
  void queue(const DeviceProgram::Stretch& stretch);
  bool holds(int condition);
  void walk_loop(int id);
  void check_budget(const Step& loop, std::int64_t trips) const;
  void let_user_interrupt();
  /// Keeps the work that waits for the device bounded.
  void pace();

  /// Makes sure that no step has failed, and that none of the rest can.
  void prepare_to_overwrite();
  /// Waits for the device, if a kernel since the last time could have had a fault, and raises that.
  void raise_device_fault();
  [[noreturn]] void raise(int fault, std::int64_t culprit) const;

  const DeviceProgram& program_;
  const Executable& executable_;
  const std::vector<Slot>& slots_;
  Device& device_;
  const DeviceBinding& binding_;
  Inputs inputs_;
  std::span<Array> results_;
  Ints symbols_;

  Buffer arena_;
  /// For each slot: its address on the device, its contents if the host holds them, and what was allocated for it
  /// alone.
  std::vector<char*> addresses_;
  Ints numbers_;
  std::vector<GrowingBuffer> own_buffers_;
  std::vector<Container> containers_;

  Buffer cells_, status_;
  bool may_have_fault_ = false, may_overwrite_ = false;
  std::int64_t launched_ = 0;
  /// The steps that have given the device work, and the numbers of them at which a loop next paces and asks for faults.
  std::int64_t queued_ = 0, next_pace_, next_fault_check_;
  Device::EventHandle last_pace_;
  InterruptSchedule interrupts_;
};

}  // namespace piragua
