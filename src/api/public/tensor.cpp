#include <algorithm>
#include <cstring>

#include "api/public/state.h"
#include "runtime/random.h"
#include "runtime/thread_pool.h"

namespace piragua::v1 {
namespace {

piragua::Tensors all_eager(const Tensors& tensors) {
  piragua::Tensors found;
  for (const Tensor& tensor : tensors) found.push_back(eager(tensor));
  return found;
}

}  // namespace

std::string to_string(DType dtype) {
  return guarded([&] { return std::string(name_of(internal(dtype))); });
}

void seed(std::uint64_t value) { set_random_state({value, 0}); }

void set_thread_count(int count) {
  guarded([&] { piragua::set_thread_count(count); });
}

const Tensor::State& Tensor::State::of(const Tensor& tensor) {
  require(tensor.defined(), "a tensor is not defined");
  return *tensor.state_;
}

Tensor Tensor::State::wrap(State state) {
  Tensor tensor;
  if (state.eager || state.value) tensor.state_ = std::make_shared<const State>(std::move(state));
  return tensor;
}

Tensor wrap(piragua::Tensor eager) { return Tensor::State::wrap({std::move(eager)}); }

Tensor wrap(const ProgramPointer& owner, Value value) { return Tensor::State::wrap({nullptr, owner, value}); }

const piragua::Tensor& eager(const Tensor& tensor) {
  const Tensor::State& state = Tensor::State::of(tensor);
  if (!state.eager) fail(ErrorKind::kType, "an eager tensor is needed, not one of a program; fetch it from a run");
  return state.eager;
}

piragua::Feeds arrays_of(const Feeds& feeds) {
  piragua::Feeds arrays;
  for (const auto& [name, tensor] : feeds) arrays[name] = eager(tensor)->array;
  return arrays;
}

Tensor Tensor::from_bytes(const void* data, std::size_t bytes, const Shape& shape, DType dtype) {
  return guarded([&] {
    // In floating point, which no shape overflows.
    double needed = size_of(internal(dtype));
    for (const std::int64_t size : shape) {
      require(size >= 0, "the shape {} has a negative size", piragua::to_string(to_shape(shape)));
      needed *= static_cast<double>(size);
    }
    require(needed == static_cast<double>(bytes), "{}{} takes {:.0f} bytes, but {} were given", internal(dtype),
            piragua::to_string(to_shape(shape)), needed, bytes);
    const Array array = Array::empty(internal(dtype), Dims(shape));
    const auto* source = static_cast<const char*>(data);
    std::copy_n(source, bytes, array.data());
    if (dtype == DType::kBool) std::transform(source, source + bytes, array.data(), [](char c) { return c != 0; });
    return wrap(make_tensor(array));
  });
}

DType Tensor::dtype() const {
  const State& state = *guarded([&] { return &State::of(*this); });
  return published(state.eager ? state.eager->array.dtype : state.value.dtype());
}

Shape Tensor::shape() const {
  const State& state = *guarded([&] { return &State::of(*this); });
  if (state.eager) return {state.eager->array.shape.begin(), state.eager->array.shape.end()};
  Shape sizes;
  for (const Size& size : state.value.shape()) sizes.push_back(size.is_constant() ? size.constant() : -1);
  return sizes;
}

std::size_t Tensor::numel() const {
  return guarded([&] { return static_cast<std::size_t>(eager(*this)->array.numel()); });
}

void Tensor::to_bytes(void* data, std::size_t bytes, DType dtype) const {
  guarded([&] {
    const std::size_t element = size_of(internal(dtype));
    require(numel() * element == bytes, "the tensor has {} elements, but there is room for {}", numel(),
            bytes / element);
    const NoGrad unrecorded;
    Array array = eager(dtype == this->dtype() ? *this : op("cast", {*this, dtype}))->array;
    if (array.device() || !array.is_row_major()) array = array.copy_to(nullptr);
    if (bytes > 0) std::memcpy(data, array.data(), bytes);
  });
}

void Tensor::backward() const {
  guarded([&] { piragua::backward({eager(*this)}, {nullptr}, false); });
}

Tensor Tensor::grad() const {
  return guarded([&] { return wrap(eager(*this)->grad); });
}

void Tensor::clear_grad() const {
  guarded([&] { eager(*this)->grad.reset(); });
}

bool Tensor::stop_gradient() const {
  const State& state = *guarded([&] { return &State::of(*this); });
  return state.eager ? state.eager->stop_gradient : state.value.marks().stop_gradient;
}

Tensor Tensor::set_stop_gradient(bool stops) const {
  if (stop_gradient() == stops) return *this;
  if (state_->eager) {
    state_->eager->stop_gradient = stops;
  } else {
    state_->value.marks().stop_gradient = state_->value.marks().cuts_gradient = stops;
    state_->owner->program->touch();
  }
  return *this;
}

Tensor Tensor::detach() const {
  if (state_ && state_->eager) return wrap(make_tensor(state_->eager->array));
  const NoGrad unrecorded;
  return op("assign", {*this});
}

Tensors grad(const Tensors& outputs, const Tensors& inputs, bool create_graph) {
  return guarded([&] {
    Tensors gradients;
    for (piragua::Tensor& gradient : piragua::grad(all_eager(outputs), piragua::Tensors(outputs.size()),
                                                   all_eager(inputs), {}, true, create_graph)) {
      gradients.push_back(wrap(std::move(gradient)));
    }
    return gradients;
  });
}

NoGrad::NoGrad() : was_enabled_(is_grad_enabled()) { set_grad_enabled(false); }

NoGrad::~NoGrad() { set_grad_enabled(was_enabled_); }

}  // namespace piragua::v1
