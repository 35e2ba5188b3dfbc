#include "exec/executable.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <unordered_set>

#include "exec/arena.h"
#include "exec/frame.h"
#include "runtime/float_mode.h"

namespace piragua {
namespace {

std::atomic<void (*)()> interrupt_poll{nullptr};

}  // namespace

void set_interrupt_poll(void (*poll)()) { interrupt_poll = poll; }

void poll_for_interrupt() {
  if (auto* ask = interrupt_poll.load()) ask();
}

Error error_of(const Fault& fault, std::int64_t culprit, std::span<const std::int64_t> symbols) {
  const Scalar value = fault.is_float ? Scalar(std::bit_cast<double>(culprit)) : Scalar(culprit);
  const std::string limit = fault.limit ? std::to_string(fault.limit->evaluate(symbols)) : "";
  return {fault.kind, fault.before + value.to_string() + fault.after + limit, fault.op, fault.location};
}

Executable::Executable(HostProgram program, int known_symbols, int symbol_count, ExecutionMode mode)
    : program_(std::move(program)),
      known_symbols_(known_symbols),
      symbol_count_(symbol_count),
      mode_(mode),
      is_read_(program_.slots.size()),
      is_written_(program_.slots.size()) {
  top_ = add_actions(program_.steps, false);
  for (const HostProgram::Result& result : program_.results) knows_result_layouts_ &= !has_late_layout(result);
  for (int id = 0; id < std::ssize(program_.slots); ++id) {
    const Slot& slot = program_.slots[id];
    has_containers_ |= slot.is_container;
    if (slot.kind != Slot::Kind::kTemporary || slot.last_step < 0 || !depends_on_data(slot.bytes)) continue;
    actions_[*(std::upper_bound(top_.begin(), top_.end(), slot.last_step) - 1)].freed.push_back(id);
  }
}

std::vector<int> Executable::add_actions(const std::vector<Step>& steps, bool is_in_loop) {
  std::vector<int> added;
  for (const Step& step : steps) {
    Action action{.step = &step, .is_in_loop = is_in_loop};
    for (const int slot : step.reads) is_read_[slot] = true;
    for (const int slot : step.writes) {
      is_written_[slot] = true;
      if (step.regions.empty() && depends_on_data(program_.slots[slot].bytes)) action.allocated.push_back(slot);
    }
    action.is_late = !action.allocated.empty();
    for (const Size& symbol : step.launch.symbols) action.is_late |= depends_on_data(symbol);
    if (step.bands) action.body = std::make_shared<Executable>(step.bands->body, symbol_count_, symbol_count_, mode_);
    has_calls_ |= step.kind == Step::Kind::kCall;
    has_loops_ |= step.kind == Step::Kind::kLoop;
    is_inlined_.push_back(is_in_loop && step.kind == Step::Kind::kLaunch && !action.is_late &&
                          cpu::suits_inlining(step.launch.kernel));
    added.push_back(static_cast<int>(actions_.size()));
    actions_.emplace_back();
    for (const std::vector<Step>& region : step.regions) {
      action.regions.push_back(add_actions(region, is_in_loop || step.kind == Step::Kind::kLoop));
    }
    action.end = static_cast<int>(actions_.size());
    actions_[added.back()] = std::move(action);
  }
  return added;
}

bool Executable::depends_on_data(const Size& size) const {
  bool depends = false;
  size.for_each_variable([&](const Atom& atom) { depends |= atom.id >= known_symbols_; });
  return depends;
}

bool Executable::has_late_layout(const HostProgram::Result& result) const {
  const auto is_late = [&](const Size& size) { return depends_on_data(size); };
  const Shape &shape = result.type.shape, &strides = result.place.strides;
  return known_symbols_ < symbol_count_ &&
         (std::any_of(shape.begin(), shape.end(), is_late) || std::any_of(strides.begin(), strides.end(), is_late) ||
          is_late(result.place.offset));
}

void Executable::generate_code() {
  const StandardFloatMode standard;
  std::vector<const Kernel*> kernels;
  std::vector<Action*> launches;
  for (std::size_t id = 0; id < actions_.size(); ++id) {
    if (actions_[id].step->kind != Step::Kind::kLaunch || is_inlined_[id]) continue;
    launches.push_back(&actions_[id]);
    kernels.push_back(&actions_[id].step->launch.kernel);
  }
  const std::vector<const cpu::CompiledKernel*> compiled = cpu::compile_kernels(kernels, code_);
  for (std::size_t i = 0; i < launches.size(); ++i) launches[i]->kernel = compiled[i];
  for (int id = 0; id < std::ssize(actions_);) {
    Action& action = actions_[id];
    if (action.step->kind == Step::Kind::kLoop)
      action.native_loop = cpu::compile_loop(*action.step, id, program_.slots, is_inlined_, code_);
    id = action.native_loop ? action.end : id + 1;
  }
  find_steady_operands();
  has_code_ = true;
}

void Executable::find_steady_operands() {
  std::unordered_set<int> written_in_loop;
  for (int id = 0; id < std::ssize(actions_); ++id) {
    Action& action = actions_[id];
    if (action.native_loop) {
      written_in_loop.clear();
      for (int inner = id; inner < action.end; ++inner) {
        written_in_loop.insert(actions_[inner].step->writes.begin(), actions_[inner].step->writes.end());
      }
    }
    if (!action.kernel || !action.kernel->plan.preparation) continue;
    std::vector<int> slots = action.kernel->plan.preparation->sources;
    for (int& slot : slots) slot = action.step->launch.buffers[slot];
    action.has_invariant_operand =
        action.is_in_loop && std::ranges::none_of(slots, [&](int slot) { return written_in_loop.contains(slot); });
    if (slots.size() == 1 && program_.slots[slots[0]].kind == Slot::Kind::kInput && !is_written_[slots[0]]) {
      action.prepared_input = slots[0];
    }
  }
}

void Executable::bind_launch(int step, std::span<const std::int64_t> symbols, int threads,
                             Binding::Launch& bound) const {
  bound.symbols.clear();
  for (const Size& symbol : actions_[step].step->launch.symbols) bound.symbols.push_back(symbol.evaluate(symbols));
  if (!actions_[step].kernel) return;
  bound.sizes = actions_[step].kernel->sizes_for(bound.symbols, threads);
  // A kernel whose results are empty would still walk their other axes, however long.
  const Step& launch = *actions_[step].step;
  const auto is_empty = [&](int slot) { return program_.slots[slot].bytes.evaluate(symbols) == 0; };
  if (launch.launch.faults.empty() && std::ranges::all_of(launch.writes, is_empty)) bound.sizes = {};
}

Executable::Binding::Bands Executable::bind_bands(const Action& action, Ints symbols, int threads) {
  const Bands& bands = *action.step->bands;
  const std::int64_t rows = bands.rows.evaluate(symbols), height = bands.band_rows.evaluate(symbols);
  Binding::Bands bound{(rows + height - 1) / height, bands.groups.evaluate(symbols)};
  for (const Size& stride : bands.strides) {
    const bool is_sum = bound.strides.size() + bands.sums >= bands.strides.size();
    bound.strides.push_back(stride.evaluate(symbols) * (is_sum ? 1 : height));
  }
  const auto add_binding = [&](std::int64_t own_rows) {
    if (const Atom* symbol = bands.height.as_atom()) symbols[symbol->id] = own_rows;
    bound.bindings.push_back(action.body->bind(symbols, bound.groups > 1 ? 1 : threads));
  };
  add_binding(std::min(height, rows));
  if (rows > height && rows % height != 0) add_binding(rows % height);
  return bound;
}

Executable::Binding Executable::bind(Ints symbols, int threads) {
  if (mode_ != ExecutionMode::kInterpreted && !has_code_) generate_code();
  symbols.resize(symbol_count_);
  Binding binding{.symbols = std::move(symbols), .threads = threads};
  for (const Slot& slot : program_.slots) {
    binding.bytes.push_back(depends_on_data(slot.bytes) ? -1 : slot.bytes.evaluate(binding.symbols));
  }
  binding.arena_bytes = binding.workspace_offset = assign_offsets(program_.slots, binding.bytes, binding.offsets);
  binding.launches.resize(actions_.size());
  for (int id = 0; id < std::ssize(actions_); ++id) {
    if (actions_[id].body) binding.bands.push_back(bind_bands(actions_[id], binding.symbols, threads));
    if (actions_[id].step->kind != Step::Kind::kLaunch || actions_[id].is_late) continue;
    bind_launch(id, binding.symbols, threads, binding.launches[id]);
    binding.arena_bytes =
        std::max(binding.arena_bytes, binding.workspace_offset + binding.launches[id].sizes.workspace_bytes());
  }
  return binding;
}

Array Executable::layout_of(const HostProgram::Result& result, std::span<const std::int64_t> symbols) {
  Array array{.offset = result.place.offset.evaluate(symbols), .dtype = result.type.dtype};
  for (const Size& size : result.type.shape) array.shape.push_back(size.evaluate(symbols));
  // A view allocates nothing, so this product is all that refuses one whose size overflows.
  Size bytes = size_of(array.dtype);
  for (const std::int64_t size : array.shape) bytes = bytes * size;
  for (const Size& stride : result.place.strides) array.strides.push_back(stride.evaluate(symbols));
  return array;
}

std::vector<Array> Executable::result_layouts(std::span<const std::int64_t> symbols) const {
  std::vector<Array> layouts;
  for (const HostProgram::Result& result : program_.results) {
    layouts.push_back(result.type.is_container() || has_late_layout(result) ? Array() : layout_of(result, symbols));
  }
  return layouts;
}

void Executable::run(const Binding& binding, Inputs inputs, std::span<Array> results,
                     std::span<Container> containers) const {
  Frame(*this, binding, inputs, results).run(containers);
}

}  // namespace piragua
