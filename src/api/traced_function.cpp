#include "api/traced_function.h"

#include <algorithm>
#include <array>

#include "api/tape.h"
#include "passes/functionalise.h"
#include "runtime/random.h"

namespace piragua {
namespace {

Tensor cleared_gradient(const Array& like) {
  Array zeros = Array::filled(0, like.dtype, {}, like.device());
  zeros.shape = like.shape;
  for (int axis = 0; axis < like.rank(); ++axis) zeros.strides.push_back(0);
  return make_tensor(std::move(zeros));
}

struct Extent {
  std::uintptr_t begin, end;
  bool is_written;
};

Extent extent_of(const Array& array, bool is_written) {
  std::int64_t elements = 1;
  for (int axis = 0; axis < array.rank(); ++axis) elements += (array.shape[axis] - 1) * array.strides[axis];
  const auto begin = reinterpret_cast<std::uintptr_t>(array.address());
  return {begin, begin + elements * size_of(array.dtype), is_written};
}

bool is_zero(const Array& number) {
  const auto look = [&] {
    const Array here = number.on_host();
    return std::all_of(here.data(), here.data() + size_of(here.dtype), [](char byte) { return byte == 0; });
  };
  if (!number.device()) return look();
  // Every step asks this of every gradient, and must not wait for the device each time.
  const std::array<std::int64_t, 2> key{number.offset, size_of(number.dtype)};
  const Buffer known = number.buffer.derived(key, 1, [&](char* answer) { *answer = look() ? 1 : 0; });
  return known ? *known.data() != 0 : look();
}

}  // namespace

bool is_cleared(const Array& gradient) {
  if (gradient.numel() == 0) return true;
  if (std::ranges::any_of(gradient.strides, [](std::int64_t step) { return step != 0; })) return false;
  return is_zero(Array{gradient.buffer, gradient.offset, gradient.dtype});
}

TracedFunction::TracedFunction(const Program& program, Results results, bool is_differentiable)
    : gradients_(std::move(results.gradients)),
      output_count_(results.outputs.size()),
      saved_count_(results.saved.size()),
      is_differentiable_(is_differentiable) {
  Values fetches = results.outputs;
  fetches.insert(fetches.end(), results.saved.begin(), results.saved.end());
  Function::Options options{.trusts_declared_sizes = true,
                            .results = {fetches.size(), {ResultPolicy::Layout::kAnyOrder}}};
  for (GradientChange& change : gradients_) {
    if (change.kind != GradientChange::Kind::kSet) continue;
    fetches.push_back(std::exchange(change.value, {}));
    options.results.emplace_back();
  }
  fetches.insert(fetches.end(), results.updated.begin(), results.updated.end());
  Functional functional = functionalise(program, fetches);

  std::unordered_map<std::string, int> positions;
  for (const Functional::Input& input : functional.inputs) {
    positions[input.name] = static_cast<int>(inputs_.size());
    inputs_.push_back({std::stoi(input.name), input.name.ends_with("@GRAD")});
  }
  for (const Value input : results.updated) {
    const int position = positions.at(input.marks().name);
    options.results.push_back({ResultPolicy::Layout::kAnyOrder, position});
    inputs_[position].is_written = writes_ = true;
  }
  for (const GradientChange& change : gradients_) {
    const auto found = positions.find(std::to_string(change.slot));
    if (found != positions.end()) inputs_[found->second].is_written = writes_ = true;
  }
  takes_random_key_ = functional.takes_random_key;
  function_ = std::make_shared<EagerFunction>("to_static", std::move(functional.program), std::move(options),
                                              /*is_backward=*/false,
                                              EagerFunction::Trace{output_count_, output_count_ + saved_count_});
}

bool TracedFunction::writes_shared_memory(const Tensors& slots) const {
  if (!writes_) return false;
  std::vector<Extent> extents;
  extents.reserve(inputs_.size());
  for (const Input& input : inputs_) {
    const Array& array = slots.at(input.slot)->array;
    if (!input.is_gradient && array.numel() > 0) extents.push_back(extent_of(array, input.is_written));
  }
  std::sort(extents.begin(), extents.end(), [](const Extent& a, const Extent& b) { return a.begin < b.begin; });
  std::uintptr_t end = 0, written_end = 0;
  for (const Extent& extent : extents) {
    if (extent.begin < (extent.is_written ? end : written_end)) return true;
    end = std::max(end, extent.end);
    if (extent.is_written) written_end = extent.end;
  }
  return false;
}

Tensors TracedFunction::run(const Tensors& slots, Device* target) const {
  Tensors inputs, results;
  inputs.reserve(inputs_.size() + 1);
  for (const Input& input : inputs_) {
    const Tensor& tensor = slots.at(input.slot);
    ensure(!input.is_gradient || tensor->grad, "a trace reads a gradient that is not there");
    inputs.push_back(input.is_gradient ? tensor->grad : tensor);
  }
  if (takes_random_key_) inputs.push_back(make_tensor(Array::of(draw_random_key(), DType::kInt64)));
  {
    const GradientMode mode(is_differentiable_);
    function_->call(inputs, results, inputs_.empty() ? target : nullptr);
  }

  std::size_t next = output_count_ + saved_count_;
  for (const GradientChange& change : gradients_) {
    using Kind = GradientChange::Kind;
    TensorData& owner = *slots.at(change.slot);
    if (change.kind == Kind::kSet || change.kind == Kind::kRemove) {
      owner.grad = change.kind == Kind::kSet ? std::move(results[next++]) : nullptr;
    } else if (owner.grad ? !is_cleared(owner.grad->array) : change.kind == Kind::kZero) {
      owner.grad = cleared_gradient(owner.array);
    }
  }
  results.resize(output_count_);
  return results;
}

}  // namespace piragua
