#include "exec/executable.h"

#include <algorithm>
#include <bit>
#include <chrono>
#include <cstring>

#include "base/small_array.h"
#include "exec/arena.h"
#include "kernel/evaluate.h"
#include "ops/host_call.h"
#include "ops/op_def.h"
#include "runtime/counters.h"

namespace piragua {
namespace {

std::atomic<void (*)()> interrupt_poll{nullptr};
constexpr auto kPollInterval = std::chrono::milliseconds(50);

Array layout_of(const HostProgram::Result& result, std::span<const std::int64_t> symbols) {
  Array array{.offset = result.place.offset.evaluate(symbols), .dtype = result.type.dtype};
  for (const Size& size : result.type.shape) array.shape.push_back(size.evaluate(symbols));
  for (const Size& stride : result.place.strides) array.strides.push_back(stride.evaluate(symbols));
  return array;
}

}  // namespace

void set_interrupt_poll(void (*poll)()) { interrupt_poll = poll; }

/// The memory of one call.
class Executable::Frame {
 public:
  Frame(const Executable& executable, const Binding& binding, Inputs inputs, std::span<Array> results)
      : executable_(executable),
        program_(executable.program_),
        binding_(binding),
        inputs_(inputs),
        results_(results),
        data_(program_.slots.size()),
        has_late_sizes_(executable.known_symbols_ < executable.symbol_count_) {
    // Whatever can be allocated is allocated now, so that running out of memory leaves the inputs as they were.
    if (binding.arena_bytes > 0) arena_ = Buffer(binding.arena_bytes);
    for (std::size_t slot = 0; slot < data_.size(); ++slot) {
      data_[slot] = binding.offsets[slot] < 0 ? nullptr : arena_.data() + binding.offsets[slot];
    }
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      ensure(inputs[i]->buffer || !executable.is_read_[i], "an input that is read has no elements");
      if (inputs[i]->buffer) data_[i] = inputs[i]->data();
    }
    for (std::size_t i = 0; i < results.size(); ++i) {
      const int slot = program_.results[i].place.slot;
      if (slot < static_cast<int>(inputs.size()) || binding.bytes[slot] < 0) continue;
      results[i].buffer = Buffer(binding.bytes[slot]);
      data_[slot] = results[i].buffer.data();
    }
    if (executable.has_stacks_) stacks_.resize(data_.size());
    if (has_late_sizes_) late_buffers_.resize(data_.size());
    if (has_late_sizes_ || executable.has_calls_) late_symbols_ = binding.symbols;
  }

  void run() {
    perform(executable_.actions_);
    counters.kernels_launched.fetch_add(launched_, std::memory_order_relaxed);
    for (std::size_t i = 0; i < results_.size(); ++i) {
      const int slot = program_.results[i].place.slot;
      if (has_late_sizes_) {
        allocate_if_late(slot);
        Buffer buffer = late_buffers_[slot].first ? late_buffers_[slot].first : results_[i].buffer;
        results_[i] = layout_of(program_.results[i], late_symbols_);
        results_[i].buffer = std::move(buffer);
      }
      if (slot >= static_cast<int>(inputs_.size())) continue;
      results_[i].buffer = inputs_[slot]->buffer;
      results_[i].offset += inputs_[slot]->offset;
    }
  }

 private:
  std::span<const std::int64_t> symbols() const { return has_late_sizes_ ? late_symbols_ : binding_.symbols; }

  std::int64_t bytes_of(int slot) const {
    return binding_.bytes[slot] >= 0 ? binding_.bytes[slot] : program_.slots[slot].bytes.evaluate(symbols());
  }

  void allocate_if_late(int slot) {
    auto& [buffer, capacity] = late_buffers_[slot];
    if (binding_.bytes[slot] >= 0 || (buffer && capacity >= bytes_of(slot))) return;
    capacity = bytes_of(slot);
    buffer = Buffer(capacity);
    data_[slot] = buffer.data();
  }

  void perform(const std::vector<Action>& actions) {
    for (const Action& action : actions) {
      const Step& step = *action.step;
      for (std::size_t i = 0; has_late_sizes_ && i < step.writes.size(); ++i) allocate_if_late(step.writes[i]);
      switch (step.kind) {
        case Step::Kind::kLaunch:
          launch(action);
          break;
        case Step::Kind::kCopy:
          copy(step.reads[0], step.writes[0]);
          break;
        case Step::Kind::kCall:
          call(step);
          break;
        case Step::Kind::kLoop:
          loop(action);
          break;
        case Step::Kind::kWhen:
        case Step::Kind::kUnless:
          if ((*data_[step.reads[0]] != 0) == (step.kind == Step::Kind::kWhen)) perform(action.body);
          break;
      }
    }
  }

  void launch(const Action& action) {
    const KernelInstance& instance = action.step->launch;
    const SmallArray<char*> buffers(instance.buffers.size());
    for (std::size_t i = 0; i < buffers.size(); ++i) buffers[i] = data_[instance.buffers[i]];
    const auto run_with = [&](const Binding::Launch& bound, char* workspace) {
      KernelStatus status;
      if (executable_.mode_ == ExecutionMode::kInterpreted) {
        interpret(instance.kernel, buffers.span(), bound.symbols, status);
      } else {
        status =
            executable_.kernels_[action.launch]->launch(buffers.begin(), bound.symbols.data(), bound.sizes, workspace);
      }
      if (status.fault_plus_one != 0) {
        raise(program_.faults[instance.faults[status.fault_plus_one - 1]], status.culprit);
      }
    };
    ++launched_;
    if (!has_late_sizes_) {
      return run_with(binding_.launches[action.launch], arena_ ? arena_.data() + binding_.workspace_offset : nullptr);
    }
    const Binding::Launch bound = executable_.bind_launch(action.launch, late_symbols_);
    run_with(bound, Buffer(bound.sizes.workspace_bytes()).data());
  }

  [[noreturn]] void raise(const Fault& fault, std::int64_t culprit) const {
    const Scalar value = fault.is_float ? Scalar(std::bit_cast<double>(culprit)) : Scalar(culprit);
    const std::string limit = fault.limit ? std::to_string(fault.limit->evaluate(symbols())) : "";
    throw Error(fault.kind, fault.before + value.to_string() + fault.after + limit, fault.op, fault.location);
  }

  void copy(int from, int to) {
    if (program_.slots[from].is_stack) {
      stacks_[to] = stacks_[from];
    } else if (bytes_of(from) > 0) {
      std::memcpy(data_[to], data_[from], bytes_of(from));
    }
  }

  void call(const Step& step) {
    const SmallArray<HostValue, 8> values(step.reads.size() + step.writes.size());
    const auto value_of = [&](int slot, const Type& type) {
      return type.is_stack() ? HostValue{.type = &type, .stack = &stacks_[slot]}
                             : HostValue{&type, data_[slot], bytes_of(slot)};
    };
    for (std::size_t i = 0; i < step.reads.size(); ++i) values[i] = value_of(step.reads[i], step.read_types[i]);
    for (std::size_t i = 0; i < step.writes.size(); ++i) {
      values[step.reads.size() + i] = value_of(step.writes[i], step.write_types[i]);
    }
    HostCall host_call{step.call, values.span().first(step.reads.size()), values.span().subspan(step.reads.size()),
                       late_symbols_};
    try {
      step.call.def->rules.run(host_call);
    } catch (Error& error) {
      error.set_op(step.origin->name);
      error.set_location(step.location);
      throw;
    }
  }

  void loop(const Action& action) {
    while (*data_[action.step->reads[0]] != 0) {
      perform(action.body);
      const auto now = std::chrono::steady_clock::now();
      if (now < next_poll_) continue;
      if (auto* poll = interrupt_poll.load(); poll && next_poll_ != decltype(next_poll_)()) poll();
      next_poll_ = now + kPollInterval;
    }
  }

  const Executable& executable_;
  const HostProgram& program_;
  const Binding& binding_;
  Inputs inputs_;
  std::span<Array> results_;
  Buffer arena_;
  SmallArray<char*> data_;
  std::vector<Stack> stacks_;
  /// If some sizes depend on data: the symbols so far, and the buffers of those sizes with their capacities.
  bool has_late_sizes_;
  Ints late_symbols_;
  std::vector<std::pair<Buffer, std::int64_t>> late_buffers_;
  std::int64_t launched_ = 0;
  std::chrono::steady_clock::time_point next_poll_;
};

Executable::Executable(HostProgram program, int known_symbols, int symbol_count, ExecutionMode mode)
    : program_(std::move(program)),
      known_symbols_(known_symbols),
      symbol_count_(symbol_count),
      mode_(mode),
      is_read_(program_.slots.size()),
      is_written_(program_.slots.size()),
      actions_(actions_for(program_.steps)) {
  for (const Slot& slot : program_.slots) has_stacks_ |= slot.is_stack;
}

std::vector<Executable::Action> Executable::actions_for(const std::vector<Step>& steps) {
  std::vector<Action> actions;
  for (const Step& step : steps) {
    for (const int slot : step.reads) is_read_[slot] = true;
    for (const int slot : step.writes) is_written_[slot] = true;
    has_calls_ |= step.kind == Step::Kind::kCall;
    const int launch = step.kind == Step::Kind::kLaunch ? static_cast<int>(launches_.size()) : -1;
    if (launch >= 0) launches_.push_back(&step.launch);
    actions.push_back({&step, launch, actions_for(step.body)});
  }
  return actions;
}

bool Executable::depends_on_data(const Size& size) const {
  bool depends = false;
  size.for_each_variable([&](const Atom& atom) { depends |= atom.id >= known_symbols_; });
  return depends;
}

Executable::Binding::Launch Executable::bind_launch(int launch, std::span<const std::int64_t> symbols) const {
  Binding::Launch bound;
  for (const Size& symbol : launches_[launch]->symbols) bound.symbols.push_back(symbol.evaluate(symbols));
  if (mode_ != ExecutionMode::kInterpreted) bound.sizes = kernels_[launch]->sizes_for(bound.symbols);
  return bound;
}

Executable::Binding Executable::bind(Ints symbols) {
  if (mode_ != ExecutionMode::kInterpreted && kernels_.size() < launches_.size()) {
    std::vector<const Kernel*> kernels;
    for (const KernelInstance* instance : launches_) kernels.push_back(&instance->kernel);
    kernels_ = cpu::compile_kernels(kernels);
  }
  symbols.resize(symbol_count_);
  Binding binding{std::move(symbols)};
  for (const Slot& slot : program_.slots) {
    binding.bytes.push_back(depends_on_data(slot.bytes) ? -1 : slot.bytes.evaluate(binding.symbols));
  }
  binding.arena_bytes = binding.workspace_offset = assign_offsets(program_.slots, binding.bytes, binding.offsets);
  for (int launch = 0; known_symbols_ == symbol_count_ && launch < static_cast<int>(launches_.size()); ++launch) {
    binding.launches.push_back(bind_launch(launch, binding.symbols));
    binding.arena_bytes =
        std::max(binding.arena_bytes, binding.workspace_offset + binding.launches.back().sizes.workspace_bytes());
  }
  return binding;
}

std::vector<Array> Executable::result_layouts(std::span<const std::int64_t> symbols) const {
  std::vector<Array> layouts;
  for (const HostProgram::Result& result : program_.results) {
    layouts.push_back(known_symbols_ == symbol_count_ ? layout_of(result, symbols) : Array());
  }
  return layouts;
}

void Executable::run(const Binding& binding, Inputs inputs, std::span<Array> results) const {
  Frame(*this, binding, inputs, results).run();
}

}  // namespace piragua
