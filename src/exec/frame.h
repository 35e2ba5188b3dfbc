#pragma once

#include <chrono>
#include <exception>
#include <thread>

#include "base/small_array.h"
#include "exec/frame_parts.h"

namespace piragua {

/// One call of an executable: its memory, and the steps that the host takes.
class Frame {
 public:
  Frame(const Executable& executable, const Executable::Binding& binding, Inputs inputs, std::span<Array> results);
  void run(std::span<Container> containers);

 private:
  using Clock = std::chrono::steady_clock;
  /// What the threads that run the bands of one step share.
  struct BandCrew {
    std::thread::id caller;
    std::atomic<std::int64_t> next_group = 0;
    std::atomic<bool> has_stopped = false;
  };
  struct BandOperand {
    int input;
    const Ints* key;
    Buffer contents;
  };
  struct Pace {
    std::int64_t trips_between_polls = 1;
    Clock::time_point last_poll;
  };

  std::span<const std::int64_t> symbols() const { return late_symbols_.empty() ? binding_.symbols : late_symbols_; }
  std::int64_t bytes_of(int slot) const;
  void allocate(const std::vector<int>& slots);
  char* workspace() const { return arena_ ? arena_.data() + binding_.workspace_offset : nullptr; }

  /// With guard pages, there is no arena.
  void allocate_apart();

  void find_buffers(int id, std::span<char*> buffers) const;
  void prepare_operand(int id, const Executable::Binding::Launch& bound, char* prepared) const;
  /// What a launch would prepare, if that comes from an input which has been the same since an earlier call.
  Buffer kept_operand(int id, const Executable::Binding::Launch& bound);
  /// The same in a band, from an input that all bands read whole.
  Buffer band_operand(int id, const Executable::Binding::Launch& bound);

  void perform(int id);
  void launch(int id, std::int64_t trips = 0);
  void copy(int id, std::int64_t trips = 0);
  void call(int id, std::int64_t trips = 0);
  void run_bands(int id);
  void take_groups(int id, BandCrew& crew) const;
  void walk_loop(int id);
  void run_native_loop(int id);
  /// Checks a loop's memory budget, lets the user interrupt, and sets the loop's next countdown.
  void poll(int id, std::int64_t trips);
  /// Exceptions must not unwind through generated code.
  template <void (Frame::*kStep)(int, std::int64_t)>
  static std::int64_t from_native(void* frame, std::int64_t id, std::int64_t trips) noexcept;
  void raise_if_faulty(int id, const KernelStatus& status) const;

  const Executable& executable_;
  const HostProgram& program_;
  const Executable::Binding& binding_;
  Inputs inputs_;
  std::span<Array> results_;
  Buffer arena_;
  std::vector<Buffer> own_buffers_;
  SmallArray<char*> data_;
  std::vector<Container> containers_;
  std::int64_t launched_ = 0;

  /// If some sizes depend on data: the symbols so far, and what is allocated and bound once they are known.
  Ints late_symbols_;
  std::vector<GrowingBuffer> late_buffers_;
  GrowingBuffer late_workspace_;
  Executable::Binding::Launch late_launch_;

  /// If there are loops: one of each for each step.
  std::vector<cpu::NativeStep> native_steps_;
  std::vector<Pace> paces_;
  InterruptSchedule interrupts_;
  std::exception_ptr failure_;

  /// If this frame runs bands. An input is sliced if its stride is not 0.
  BandCrew* crew_ = nullptr;
  /// Only the caller's thread is profiled and interrupted.
  bool is_on_caller_ = true;
  const Ints* sliced_inputs_ = nullptr;
  std::vector<BandOperand> band_operands_;
};

}  // namespace piragua
