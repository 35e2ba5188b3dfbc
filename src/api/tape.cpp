#include "api/tape.h"

#include <algorithm>
#include <list>

#include "api/eager.h"
#include "autodiff/reverse.h"
#include "base/fork_safe_mutex.h"
#include "base/release_chain.h"
#include "base/small_array.h"
#include "exec/kept_operands.h"
#include "ir/clone.h"

namespace piragua {
namespace {

thread_local bool records_gradients = true;
thread_local const Packer* active_packer = nullptr;
std::atomic<std::uint64_t> recorded_calls{0};
void (*long_call_wrapper)(const std::function<void()>&) = nullptr;
constexpr std::int64_t kLongCallBytes = 1 << 20;

/// Types are left open: specialising works them out.
Values append_untyped(Block& block, const Call& call, std::size_t result_count) {
  return block.insert(std::make_unique<Operation>(*call.def, call.operands, call.attributes, Types(result_count)))
      .results();
}

Array without_buffer(const Array& array) { return {{}, 0, array.dtype, array.shape, array.strides}; }

bool repeats_elements(const Array& array) {
  for (int axis = 0; axis < array.rank(); ++axis) {
    if (array.strides[axis] == 0 && array.shape[axis] > 1) return true;
  }
  return false;
}

/// Two borrowed buffers, or a borrowed one and its lender's, may be the same memory.
bool may_overlap(const Buffer& a, const Buffer& b) {
  return a == b || (a && b && (a.is_borrowed() || b.is_borrowed()));
}

std::shared_ptr<TapeNode> make_node(std::size_t input_count, std::size_t result_count) {
  auto node = std::make_shared<TapeNode>();
  node->input_count = input_count;
  node->sequence = recorded_calls.fetch_add(1, std::memory_order_relaxed);
  node->saved.reserve(input_count + result_count);
  return node;
}

void pack_saved(TapeNode& node) {
  // The ops that the packer runs are not packed in turn.
  const std::unique_ptr<const Packer, void (*)(const Packer*)> packer(std::exchange(active_packer, nullptr),
                                                                      set_packer);
  for (std::size_t i = 0; i < node.saved.size(); ++i) {
    TapeNode::Saved& saved = node.saved[i];
    if (!saved.array.buffer || node.function->function().is_size(i)) continue;
    saved.unpack = (*packer)(make_tensor(saved.array));
    saved.array.buffer = {};
  }
}

/// Gives the result of an in-place op to the tensor that it updates, if the kernels have not written it there.
void commit(TensorData& target, Array result, bool is_in_place) {
  if (!is_in_place &&
      (result.dtype != target.array.dtype || result.shape != target.array.shape || repeats_elements(target.array))) {
    target.array = std::move(result);
    target.history_version = target.array.buffer.recorded_version();
  } else {
    if (!is_in_place) target.array.copy_from(result);
    ++target.array.buffer.version();
  }
}

}  // namespace

bool is_grad_enabled() { return records_gradients; }
void set_grad_enabled(bool enabled) { records_gradients = enabled; }
void set_packer(const Packer* packer) { active_packer = packer; }
void set_long_call_wrapper(void (*wrapper)(const std::function<void()>&)) { long_call_wrapper = wrapper; }

Edge edge_to(const Tensor& tensor) {
  if (tensor->stop_gradient) return {};
  if (!tensor->node) return {.leaf = tensor->stands_for ? tensor->stands_for : tensor};
  const Buffer& buffer = tensor->array.buffer;
  return {tensor->node, tensor->result_index, nullptr, buffer && tensor->history_version != buffer.recorded_version()};
}

Tensors record_custom(std::string name, const Tensors& inputs, const Tensors& results, CustomBackward backward) {
  const std::shared_ptr<TapeNode> node = make_node(inputs.size(), results.size());
  node->custom = std::make_unique<TapeNode::Custom>(TapeNode::Custom{std::move(name), std::move(backward)});
  for (const Tensor& input : inputs) node->saved.push_back({without_buffer(input->array), 0, edge_to(input)});
  Tensors views;
  for (const Tensor& result : results) {
    node->saved.push_back({.array = without_buffer(result->array), .device = result->array.device()});
    const Tensor view = make_tensor(result->array);
    view->stop_gradient = false;
    view->node = node;
    view->result_index = static_cast<int>(views.size());
    views.push_back(view);
  }
  return views;
}

std::shared_ptr<GradientHooks> hooks_of(const Tensor& tensor) {
  const auto index = static_cast<std::size_t>(tensor->result_index);
  if (tensor->node && tensor->node->hooks.size() <= index) tensor->node->hooks.resize(index + 1);
  std::shared_ptr<GradientHooks>& hooks = tensor->node ? tensor->node->hooks[index] : tensor->hooks;
  if (!hooks) hooks = std::make_shared<GradientHooks>();
  return hooks;
}

std::string maker_of(const Tensor& tensor) { return tensor->node ? tensor->node->name() : ""; }

TapeNode::~TapeNode() {
  // A long chain would overflow the stack if each node destroyed the next.
  std::vector<std::shared_ptr<TapeNode>> orphans;
  const auto adopt = [&](TapeNode& node) {
    for (Saved& each : node.saved) {
      if (each.edge.node && each.edge.node.use_count() == 1) orphans.push_back(std::move(each.edge.node));
      each.edge.node.reset();
      // A leaf may have gained a history since.
      if (each.edge.leaf.use_count() == 1) release_chain(std::move(each.edge.leaf));
      each.edge.leaf.reset();
    }
  };
  for (adopt(*this); !orphans.empty();) {
    const std::shared_ptr<TapeNode> node = std::move(orphans.back());
    orphans.pop_back();
    adopt(*node);
  }
}

EagerFunction& EagerFunction::backward_for(const std::string& selection) {
  const std::lock_guard lock(shared_lock(SharedLock::kFunctions));
  std::shared_ptr<EagerFunction>& backward = backwards_[selection];
  if (backward) return *backward;

  ValueMap map;
  Program program = clone_program(function_.program(), map);
  Block& block = program.block();
  const Values inputs = block.arguments(), results = block.yielded();
  block.erase(*block.back());
  for (std::size_t i = 0; i < results.size(); ++i) {
    const Value saved = block.add_argument({});
    if (recalls(i)) append_untyped(block, make_call("prim.recall", {results[i], saved}), 0);
  }
  Values wanted, targets, cotangents;
  for (std::size_t i = 0; i < selection.size(); ++i) {
    if (selection[i] == '0') continue;
    if (i < inputs.size()) {
      wanted.push_back(inputs[i]);
    } else {
      targets.push_back(results[i - inputs.size()]);
      cotangents.push_back(block.add_argument({}));
    }
  }
  const Values gradients =
      append_untyped(block, make_call("grad", {targets, cotangents, wanted, Values()}), wanted.size());
  append_untyped(block, make_call("yield", {gradients}), 0);

  Function::Options options{
      .trusts_declared_sizes = trace_.has_value(),
      .is_size = function_.options().is_size,
      .results = {wanted.size(), {trace_ ? ResultPolicy::Layout::kAnyOrder : ResultPolicy::Layout::kView}}};
  backward = std::make_shared<EagerFunction>(name_, std::move(program), std::move(options), true,
                                             trace_ ? std::optional(Trace{0, 0}) : std::nullopt);
  return *backward;
}

EagerFunction::Recording EagerFunction::record(std::span<const Tensor> inputs, const BoundFunction& bound,
                                               std::uint64_t needed) {
  const std::vector<HostProgram::Result>& results = bound.executable().program().results;
  std::string selection(inputs.size() + results.size(), '0');
  std::uint64_t reached = 0;
  for (std::size_t i = 0; i < results.size(); ++i) {
    // What a backward function recalls hides the inputs that it came from.
    const std::uint64_t sources = is_backward_ ? needed : results[i].gradient_sources & needed;
    const HostProgram::Result& result = results[i];
    const int updated = function_.options().results[i].overwrites;
    if (sources == 0 || (updated >= 0 && result.place.slot == updated && !bound.executable().writes_input(updated))) {
      continue;
    }
    require(updated < 0 || inputs[updated]->stop_gradient || inputs[updated]->node,
            "{}: a leaf tensor that needs a gradient cannot be changed in place, except under no_grad", name_);
    selection[inputs.size() + i] = '1';
    reached |= sources;
  }
  if (reached == 0) return {};

  std::shared_ptr<TapeNode> node = make_node(inputs.size(), results.size());
  node->function = shared_from_this();
  node->device = bound.device();
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const bool is_reached = (reached & source_bit(i)) != 0 && is_inexact(inputs[i]->array.dtype);
    node->saved.push_back({without_buffer(inputs[i]->array), 0, is_reached ? edge_to(inputs[i]) : Edge()});
    if (node->saved[i].edge) selection[i] = '1';
  }
  return {std::move(node), nullptr, std::move(selection)};
}

bool EagerFunction::overwrites(std::size_t input) const {
  const std::vector<ResultPolicy>& policies = function_.options().results;
  return std::any_of(policies.begin(), policies.end(),
                     [&](const ResultPolicy& policy) { return policy.overwrites == static_cast<int>(input); });
}

void EagerFunction::save_inputs(Recording& recording, Inputs arrays, const std::vector<Array>& results) {
  const std::string& selection = recording.selection;
  const SmallArray<const Array*> arguments(selection.size() + results.size());
  std::copy(arrays.begin(), arrays.end(), arguments.begin());
  std::size_t count = selection.size();
  for (std::size_t i = 0; i < results.size(); ++i) {
    recording.node->saved.push_back({without_buffer(results[i])});
    arguments[arrays.size() + i] = &results[i];
    if (selection[arrays.size() + i] == '1') arguments[count++] = &results[i];
  }

  if (!trace_) {
    recording.backward =
        backward_for(selection).function().bind(arguments.span().first(count), {}, recording.node->device);
  }
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    if (!trace_ && !recording.backward->executable().reads_input(static_cast<int>(i)) && !function_.is_size(i)) {
      continue;
    }
    TapeNode::Saved& saved = recording.node->saved[i];
    saved.array = overwrites(i) ? arrays[i]->copy() : *arrays[i];
    if (saved.array.buffer) saved.version = saved.array.buffer.version();
  }
}

void EagerFunction::call(std::span<const Tensor> inputs, Tensors& results, Device* target,
                         const distributed::Received* received) {
  std::optional<distributed::Journal> journal;
  if (exchanges_) journal.emplace(received);
  // A run that finds a guess wrong has changed nothing.
  for (Outcomes outcomes;;) {
    try {
      return call_expecting(outcomes, inputs, results, target);
    } catch (const Misprediction& wrong) {
      learn_from(wrong, outcomes);
      if (journal) journal->rewind();
    }
  }
}

void EagerFunction::call_expecting(const Outcomes& outcomes, std::span<const Tensor> inputs, Tensors& results,
                                   Device* target) {
  const std::vector<ResultPolicy>& policies = function_.options().results;
  const SmallArray<const Array*> arrays(inputs.size());
  std::uint64_t needed = 0;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    arrays[i] = &inputs[i]->array;
    if (!inputs[i]->stop_gradient) needed |= source_bit(i);
  }
  // An input that overlaps one which is overwritten is read from a copy.
  std::list<Array> copies;
  for (const ResultPolicy& policy : policies) {
    for (int i = 0; !trace_ && policy.overwrites >= 0 && i < static_cast<int>(inputs.size()); ++i) {
      if (i != policy.overwrites && may_overlap(arrays[i]->buffer, arrays[policy.overwrites]->buffer)) {
        arrays[i] = &copies.emplace_back(arrays[i]->copy());
      }
    }
  }
  const std::shared_ptr<const BoundFunction> bound = function_.bind(arrays.span(), outcomes, target);
  Recording recording;
  if (needed != 0 && records_gradients) recording = record(inputs, *bound, needed);
  const bool saves_first = recording.node && bound->executable().knows_result_layouts();
  if (saves_first) save_inputs(recording, arrays.span(), bound->result_layouts());
  // Otherwise what backward reads is known only afterwards, when the first contents must still be there.
  std::vector<Array> first_contents;
  for (std::size_t i = 0; recording.node && !saves_first && i < inputs.size(); ++i) {
    first_contents.push_back(overwrites(i) ? arrays[i]->copy() : *arrays[i]);
  }

  std::optional<KeepsNoOperands> is_training;
  if (recording.node || is_backward_) is_training.emplace();
  std::vector<Array> outputs = bound->result_layouts();
  if (exchanges_) distributed::Journal::current().is_kept_for_backward = recording.node != nullptr;
  if (long_call_wrapper && (exchanges_ || bound->footprint() > kLongCallBytes)) {
    // Other threads may change the tensors meanwhile.
    std::vector<Array> held;
    held.reserve(inputs.size());
    for (const Array*& array : arrays) array = &held.emplace_back(*array);
    long_call_wrapper([&] { bound->run(arrays.span(), outputs); });
  } else {
    bound->run(arrays.span(), outputs);
  }
  if (exchanges_ && recording.node) recording.node->received = distributed::Journal::current().received();
  if (!first_contents.empty()) {
    for (std::size_t i = 0; i < inputs.size(); ++i) arrays[i] = &first_contents[i];
    save_inputs(recording, arrays.span(), outputs);
  }

  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const int updated = policies[i].overwrites;
    if (updated < 0) {
      results.push_back(make_tensor(std::move(outputs[i])));
    } else if (const bool is_in_place = outputs[i].buffer == inputs[updated]->array.buffer;
               !is_in_place || bound->executable().writes_input(updated)) {
      TensorData& written = *inputs[updated];
      commit(written, std::move(outputs[i]), is_in_place);
      // The old history is not that of the new contents. If those have one, it is set below.
      if (records_gradients && written.node) {
        written.node = nullptr;
        written.stop_gradient = true;
        ++written.array.buffer.recorded_version();
      }
    }
    if (!recording.node) continue;
    TensorData& tensor = updated < 0 ? *results.back() : *inputs[updated];
    TapeNode::Saved& saved = recording.node->saved[inputs.size() + i];
    if (trace_ ? recalls(i) : recording.backward->executable().reads_input(static_cast<int>(inputs.size() + i))) {
      saved.array = tensor.array;
      saved.version = tensor.array.buffer.version();
    }
    if (recording.selection[inputs.size() + i] == '0') continue;
    tensor.stop_gradient = false;
    tensor.node = recording.node;
    tensor.result_index = static_cast<int>(i);
    if (updated >= 0) tensor.history_version = ++tensor.array.buffer.recorded_version();
  }
  if (recording.node && active_packer) pack_saved(*recording.node);
}

}  // namespace piragua
