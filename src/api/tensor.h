#pragma once

#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/release_chain.h"
#include "runtime/array.h"

namespace piragua {

struct TapeNode;
struct TensorData;

/// An eager tensor. Copies of the handle are the same tensor; a default one is null.
using Tensor = std::shared_ptr<TensorData>;
using Tensors = std::vector<Tensor>;

/// Each sees a tensor's gradient once it is complete, in the order of the keys, and gives null or one to take its
/// place.
using GradientHooks = std::map<std::uint64_t, std::function<Tensor(const Tensor&)>>;

struct TensorData {
  explicit TensorData(Array elements)
      : array(std::move(elements)), history_version(array.buffer ? array.buffer.recorded_version() : 0) {}
  ~TensorData() {
    if (grad) release_chain(std::move(grad));
  }

  Array array;
  bool stop_gradient = true;
  bool persistable = false;
  /// The op that made it, if that was recorded, and which of its results it is.
  std::shared_ptr<TapeNode> node;
  int result_index = 0;
  /// The buffer's `recorded_version` that `node` accounts for.
  std::uint32_t history_version;
  /// A saved copy of a leaf sends its gradient on to that leaf.
  Tensor stands_for;
  Tensor grad;
  /// A leaf's; those of other tensors are in their node.
  std::shared_ptr<GradientHooks> hooks;
  std::string name;
};

inline Tensor make_tensor(Array array) { return std::make_shared<TensorData>(std::move(array)); }

/// Whether this thread records ops for backward.
bool is_grad_enabled();
void set_grad_enabled(bool enabled);

/// Adds to the `grad` of every leaf that needs one. A null cotangent is all ones.
void backward(const Tensors& outputs, const Tensors& cotangents, bool retain_graph);

/// The gradient of each input; null where no output depends on it.
Tensors grad(const Tensors& outputs, const Tensors& cotangents, const Tensors& inputs, const Tensors& blocked,
             bool retain_graph, bool create_graph);

/// Makes `backward` fill the `grad` of a tensor that is no leaf.
void retain_grad(const Tensor& tensor);

}  // namespace piragua
