// Running a program band by band. Each thread has frames of its own, whose memory stays in its cache.
#include <algorithm>
#include <array>
#include <cstring>
#include <optional>

#include "exec/frame.h"
#include "exec/step_timer.h"
#include "runtime/counters.h"
#include "runtime/thread_pool.h"

namespace piragua {

void Frame::run_bands(int id) {
  const StepTimer timer(*executable_.actions_[id].step);
  const Executable::Binding::Bands& bound = binding_.bands[0];
  BandCrew crew{.caller = std::this_thread::get_id()};
  std::exception_ptr failure;
  run_in_parts(static_cast<int>(bound.groups), [&](int /*part*/, int /*parts*/) {
    try {
      take_groups(id, crew);
    } catch (...) {
      if (!crew.has_stopped.exchange(true)) failure = std::current_exception();
    }
  });
  if (failure) std::rethrow_exception(failure);
}

void Frame::take_groups(int id, BandCrew& crew) const {
  const Step& step = *executable_.actions_[id].step;
  const Executable& body = *executable_.actions_[id].body;
  const Executable::Binding::Bands& bound = binding_.bands[0];
  const std::size_t inputs = step.reads.size(), first_sum = step.writes.size() - step.bands->sums;
  std::array<std::optional<Frame>, 2> frames;
  for (std::int64_t group = crew.next_group++; group < bound.groups; group = crew.next_group++) {
    const auto sum_of = [&](std::size_t i) { return data_[step.writes[i]] + group * bound.strides[inputs + i]; };
    for (std::size_t i = first_sum; i < step.writes.size(); ++i) std::memset(sum_of(i), 0, bound.strides[inputs + i]);

    const std::int64_t end = bound.count * (group + 1) / bound.groups;
    for (std::int64_t band = bound.count * group / bound.groups; band < end && !crew.has_stopped; ++band) {
      const std::size_t kind = band + 1 == bound.count ? bound.bindings.size() - 1 : 0;
      if (!frames[kind]) {
        frames[kind].emplace(body, bound.bindings[kind], Inputs(), std::span<Array>());
        frames[kind]->crew_ = &crew;
        frames[kind]->is_on_caller_ = crew.caller == std::this_thread::get_id();
        frames[kind]->sliced_inputs_ = &bound.strides;
      }
      Frame& frame = *frames[kind];
      for (std::size_t i = 0; i < inputs; ++i) frame.data_[i] = data_[step.reads[i]] + band * bound.strides[i];
      for (std::size_t i = 0; i < step.writes.size(); ++i) {
        frame.data_[body.program_.results[i].place.slot] =
            i < first_sum ? data_[step.writes[i]] + band * bound.strides[inputs + i] : sum_of(i);
      }
      for (const int inner : body.top_) frame.perform(inner);
      counters.kernels_launched.fetch_add(std::exchange(frame.launched_, 0), std::memory_order_relaxed);
    }
  }
}

Buffer Frame::band_operand(int id, const Executable::Binding::Launch& bound) {
  const int input = executable_.actions_[id].prepared_input;
  if ((*sliced_inputs_)[input] != 0) return {};
  for (const BandOperand& known : band_operands_) {
    if (known.input == input && *known.key == bound.sizes.prepared_key) return known.contents;
  }
  Buffer contents(bound.sizes.prepared_bytes);
  prepare_operand(id, bound, contents.data());
  band_operands_.push_back({input, &bound.sizes.prepared_key, contents});
  return contents;
}

}  // namespace piragua
