#pragma once

#include <piragua/base.h>

#include <cstddef>
#include <map>
#include <memory>
#include <type_traits>

namespace piragua::v1 {

/// The dtype whose elements are a `T`.
template <class T>
constexpr DType dtype_of() {
  if constexpr (std::is_same_v<T, bool>) {
    return DType::kBool;
  } else if constexpr (std::is_same_v<T, std::uint8_t>) {
    return DType::kUInt8;
  } else if constexpr (std::is_same_v<T, float> || std::is_same_v<T, double>) {
    return sizeof(T) == 4 ? DType::kFloat32 : DType::kFloat64;
  } else {
    static_assert(std::is_integral_v<T> && std::is_signed_v<T> && sizeof(T) <= 8, "no dtype has such elements");
    if (sizeof(T) <= 2) return sizeof(T) == 1 ? DType::kInt8 : DType::kInt16;
    return sizeof(T) == 4 ? DType::kInt32 : DType::kInt64;
  }
}

/// A handle: its copies are the same tensor. An *eager* tensor holds elements, and ops on it run at once. A tensor of a
/// `Program` has none, and ops on it are added to that program.
class PIRAGUA_API Tensor {
 public:
  /// No tensor, as for a gradient that nothing has reached.
  Tensor() = default;

  /// These two copy row-major elements.
  static Tensor from_bytes(const void* data, std::size_t bytes, const Shape& shape, DType dtype);
  template <class T>
  static Tensor from(const std::vector<T>& elements, const Shape& shape) {
    if constexpr (std::is_same_v<T, bool>) {
      const std::vector<std::uint8_t> bytes(elements.begin(), elements.end());
      return from_bytes(bytes.data(), bytes.size(), shape, DType::kBool);
    } else {
      return from_bytes(elements.data(), elements.size() * sizeof(T), shape, dtype_of<T>());
    }
  }

  bool defined() const { return state_ != nullptr; }
  DType dtype() const;
  Shape shape() const;

  /// The rest is for eager tensors.
  std::size_t numel() const;
  /// Writes the elements in row-major order, cast to `dtype`. They must take exactly `bytes`.
  void to_bytes(void* data, std::size_t bytes, DType dtype) const;
  template <class T>
  std::vector<T> to_vector() const {
    std::vector<std::conditional_t<std::is_same_v<T, bool>, std::uint8_t, T>> elements(numel());
    to_bytes(elements.data(), elements.size() * sizeof(T), dtype_of<T>());
    if constexpr (std::is_same_v<T, bool>) {
      return {elements.begin(), elements.end()};
    } else {
      return elements;
    }
  }
  /// Its only element.
  template <class T>
  T item() const {
    T element{};
    to_bytes(&element, sizeof(T), dtype_of<T>());
    return element;
  }

  /// Adds to the `grad` of every leaf that it depends on, and that does not stop gradients.
  void backward() const;
  Tensor grad() const;
  void clear_grad() const;

  /// These serve both kinds. A new tensor stops gradients; the setter returns this tensor.
  bool stop_gradient() const;
  Tensor set_stop_gradient(bool stops) const;
  /// The same values, which pass no gradient back.
  Tensor detach() const;

  struct State;

 private:
  std::shared_ptr<const State> state_;
};

using Tensors = std::vector<Tensor>;
/// The inputs of a run, by name.
using Feeds = std::map<std::string, Tensor>;

/// The gradient of the sum of the eager `outputs` for each input; no tensor where there is none. The outputs can be
/// differentiated again, and with `create_graph` so can the gradients.
PIRAGUA_API Tensors grad(const Tensors& outputs, const Tensors& inputs, bool create_graph = false);

/// While one lives, this thread's ops pass no gradients.
class PIRAGUA_API NoGrad {
 public:
  NoGrad();
  NoGrad(const NoGrad&) = delete;
  NoGrad& operator=(const NoGrad&) = delete;
  ~NoGrad();

 private:
  bool was_enabled_;
};

}  // namespace piragua::v1
