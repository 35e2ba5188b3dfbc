#include "exec/function.h"

#include <algorithm>

#include "backends/gpu/limits.h"
#include "base/fork_safe_mutex.h"
#include "distributed/journal.h"
#include "exec/device_program.h"
#include "exec/kernel_collection.h"
#include "exec/library_calls.h"
#include "passes/buffer_limit.h"
#include "passes/passes.h"
#include "runtime/call_stack.h"
#include "runtime/counters.h"
#include "runtime/device_memory.h"
#include "runtime/float_mode.h"
#include "runtime/thread_pool.h"

namespace piragua {
namespace {

/// Bindings are cheap to make again; this only bounds their memory when sizes never repeat.
constexpr std::size_t kMostBindings = 256, kFewestBindings = 16, kMostBoundSlots = 8192;
/// Each holds its machine code in memory. Past this many, the oldest is dropped.
constexpr std::size_t kMostVariants = 256;

std::int64_t size_in(const Array& input) { return Scalar::load(DType::kInt64, input.data()).integer(); }

void substitute_in(Shape& sizes, const std::map<int, Size>& replacements) {
  for (Size& size : sizes) size = substitute_symbols(size, replacements);
}

Device* device_for(Inputs inputs, Device* target) {
  for (const Array* input : inputs) {
    if (Device* device = input->device()) return device;
  }
  return target;
}

/// An input without elements counts as being on the device.
bool is_on_host(const Array& input) { return input.buffer && !input.device(); }

[[noreturn]] void refuse_place(Value argument, const Array& input, const Device* device) {
  const Operation* user = argument.uses().empty() ? nullptr : argument.uses().front().user;
  throw Error(ErrorKind::kValue,
              fmt::format("operands are on different devices: {} and {}; move one of them with Tensor.to",
                          place_name(input.device()), place_name(device)),
              user && !user->has(kStructural) ? user->name() : "", user ? user->location : Location());
}

/// Adds the device, and which inputs are numbers on the host.
void append_places(Ints& key, const Program& program, Inputs inputs, Device* device) {
  key.push_back(reinterpret_cast<std::intptr_t>(device));
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const Array& input = *inputs[i];
    if (input.buffer && input.device() != device && !(is_on_host(input) && input.numel() <= 1)) {
      refuse_place(program.block().arguments()[i], input, device);
    }
    key.push_back(is_on_host(input));
  }
}

}  // namespace

BoundFunction::BoundFunction(std::shared_ptr<Executable> executable, Ints symbols, Device* device,
                             std::shared_ptr<DeviceProgram> device_program)
    : executable_(std::move(executable)),
      layouts_(executable_->result_layouts(symbols)),
      binding_{std::move(symbols)},
      device_(device),
      device_program_(std::move(device_program)) {
  const Ints& known = binding_.symbols;
  for (const Slot& slot : executable_->program().slots) {
    footprint_ += std::min<std::int64_t>(INT32_MAX, slot.bytes.evaluate([&](const Atom& atom) {
      return atom.id < static_cast<int>(known.size()) ? known[atom.id] : 1;
    }));
  }
}

void BoundFunction::run(Inputs inputs, std::span<Array> results, std::span<Container> containers) const {
  if (!is_ready_.load(std::memory_order_acquire)) {
    with_deep_stack([&] {
      const std::lock_guard lock(shared_lock(SharedLock::kFunctions));
      if (!is_ready_ && device_) device_binding_ = device_program_->bind(binding_.symbols);
      if (!is_ready_ && !device_) binding_ = executable_->bind(binding_.symbols, thread_count());
      is_ready_.store(true, std::memory_order_release);
    });
    // Ctrl-C during a long compilation cancels the run. Asking under the lock could deadlock with Python's.
    if (executable_->program().steps.size() > 1) poll_for_interrupt();
  }
  if (device_) return device_program_->run(*device_binding_, inputs, results, containers);
  executable_->run(binding_, inputs, results, containers);
}

Function::Description Function::describe(Inputs inputs, Device* device, Types* types,
                                         std::vector<InputLayout>* layouts) const {
  Description description;
  if (device) append_places(description.pattern, program_, inputs, device);
  const auto symbol_for = [&](std::int64_t value) {
    description.symbols.push_back(value);
    return types ? Size::symbol(static_cast<int>(description.symbols.size()) - 1) : Size();
  };
  const Values arguments = program_.block().arguments();
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const Array& input = *inputs[i];
    const Shape& declared = arguments[i].shape();
    const bool is_declared = options_.trusts_declared_sizes && static_cast<int>(declared.size()) == input.rank();
    Dims order;
    InputLayout layout{.is_dense = input.dense_order(order)};
    Type type{input.dtype};
    description.pattern.insert(description.pattern.end(), {static_cast<int>(input.dtype), input.rank()});
    for (int axis = 0; axis < input.rank(); ++axis) {
      const bool is_fixed = is_declared && declared[axis].is(input.shape[axis]);
      type.shape.push_back(is_fixed ? declared[axis] : symbol_for(input.shape[axis]));
      // Of a view with gaps, only the strides 0 and 1 are worth compiling in.
      const std::int64_t stride = input.strides[axis];
      if (!layout.is_dense) layout.strides.push_back(stride <= 1 ? stride : symbol_for(stride));
      description.pattern.insert(description.pattern.end(),
                                 {is_fixed, layout.is_dense ? order[axis] : -1 - std::min<std::int64_t>(stride, 2)});
    }
    if (is_size(i)) type.contents = Shape{symbol_for(size_in(input))};
    if (!types) continue;
    if (layout.is_dense) layout.strides = dense_strides(type.shape, Ints(order.begin(), order.end()));
    types->push_back(std::move(type));
    layouts->push_back(std::move(layout));
  }
  return description;
}

Function::Variant Function::compile(Inputs inputs, Device* device, const Outcomes& outcomes,
                                    const StageObserver& observe) const {
  const StandardFloatMode standard;
  Types types;
  std::vector<InputLayout> layouts;
  const Description description = describe(inputs, device, &types, &layouts);
  Variant variant{description.pattern, outcomes};
  const LibraryOffer offer(library_entries_of(device));
  const BufferLimit limit(device ? gpu::most_buffers_on(*device) : 0);
  KernelCollection* collection = observe ? KernelCollection::current() : nullptr;
  for (;;) {
    Symbols symbols;
    symbols.outcomes = outcomes;
    for (const std::int64_t value : description.symbols) symbols.add(value);
    Program specialised = specialise(program_, types, symbols);

    const std::map<int, Size> equalities = symbols.equalities();
    if (equalities.empty()) {
      HostProgram host =
          run_pipeline(std::move(specialised), symbols, layouts, options_.results,
                       options_.mode == ExecutionMode::kFused, observe, /*makes_bands=*/!device && !collection);
      if (collection) collection->add(host);
      variant.guards.insert(variant.guards.end(), symbols.guards().begin(), symbols.guards().end());
      const auto known = static_cast<int>(description.symbols.size());
      variant.executable = std::make_shared<Executable>(std::move(host), known, symbols.count(), options_.mode);
      if (!device) return variant;
      std::vector<bool> on_host;
      for (const Array* input : inputs) on_host.push_back(is_on_host(*input));
      variant.device_program =
          std::make_shared<DeviceProgram>(*device, variant.executable, std::move(on_host), options_.results);
      return variant;
    }
    // Each round takes at least one symbol out of the inputs' types, so this ends.
    for (const auto& [id, size] : equalities) variant.guards.push_back({Size::symbol(id) - size});
    for (std::size_t i = 0; i < types.size(); ++i) {
      substitute_in(types[i].shape, equalities);
      substitute_in(layouts[i].strides, equalities);
      if (std::optional<Shape>& contents = types[i].contents) substitute_in(*contents, equalities);
    }
  }
}

std::shared_ptr<const BoundFunction> Function::bind(Inputs inputs, const Outcomes& outcomes, Device* target) {
  Device* device = device_for(inputs, target);
  const std::lock_guard lock(shared_lock(SharedLock::kFunctions));
  signature_.assign(1, device ? 0 : thread_count());
  if (device) append_places(signature_, program_, inputs, device);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const Array& input = *inputs[i];
    signature_.push_back(input.rank() * kDTypeCount + static_cast<int>(input.dtype));
    for (int axis = 0; axis < input.rank(); ++axis) {
      signature_.push_back(input.shape[axis]);
      signature_.push_back(input.strides[axis]);
    }
    if (is_size(i)) signature_.push_back(size_in(input));
  }
  for (const auto& [site, outcome] : outcomes) signature_.insert(signature_.end(), {site, outcome});
  if (const auto found = bound_.find(signature_); found != bound_.end()) return found->second;

  Description description = describe(inputs, device);
  auto variant = std::find_if(variants_.begin(), variants_.end(), [&](const Variant& candidate) {
    return candidate.pattern == description.pattern && candidate.outcomes == outcomes &&
           std::all_of(candidate.guards.begin(), candidate.guards.end(),
                       [&](const Guard& guard) { return guard.holds(description.symbols); });
  });
  if (variant == variants_.end()) {
    if (variants_.size() >= kMostVariants) variants_.erase(variants_.begin());
    with_deep_stack([&] { variant = variants_.insert(variants_.end(), compile(inputs, device, outcomes, nullptr)); });
    ++counters.programs_compiled;
  }
  const std::size_t affordable = kMostBoundSlots / (variant->executable->program().slots.size() + 1);
  if (bound_.size() >= std::clamp(affordable, kFewestBindings, kMostBindings)) bound_.clear();
  auto bound = std::make_shared<const BoundFunction>(variant->executable, std::move(description.symbols), device,
                                                     variant->device_program);
  return bound_[signature_] = std::move(bound);
}

void learn_from(const Misprediction& wrong, Outcomes& outcomes) {
  // This changes how sizes compare, and so which other guesses are made.
  if (wrong.site == kBroadcastSite && !outcomes.contains(kBroadcastSite)) outcomes.clear();
  ensure(outcomes.emplace(wrong.site, wrong.outcome).second, "a guess was wrong twice");
}

Function::Results Function::run(Inputs inputs, Device* target) {
  distributed::Journal journal;
  // A step that can throw comes before any that overwrites an input, so a run that stops has changed nothing.
  for (Outcomes outcomes;;) {
    const std::shared_ptr<const BoundFunction> bound = bind(inputs, outcomes, target);
    Results results{bound->result_layouts(), std::vector<Container>(bound->result_layouts().size())};
    try {
      bound->run(inputs, results.tensors, results.containers);
      return results;
    } catch (const Misprediction& wrong) {
      learn_from(wrong, outcomes);
      journal.rewind();
    }
  }
}

void Function::show_stages(Inputs inputs, const StageObserver& observe, Device* target) const {
  with_deep_stack([&] { compile(inputs, device_for(inputs, target), {}, observe); });
}

}  // namespace piragua
