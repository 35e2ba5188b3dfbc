#pragma once

// The ways in which the user's own code takes part in eager gradients.

#include "api/tensor.h"

namespace piragua {

/// Takes a cotangent for each result, null where none arrives, and the results' histories in tensors without elements.
/// Gives a gradient for each input, or null.
using CustomBackward = std::function<Tensors(const Tensors& cotangents, const Tensors& histories)>;

/// Views of `results` whose gradients `backward` takes to `inputs`.
Tensors record_custom(std::string name, const Tensors& inputs, const Tensors& results, CustomBackward backward);

/// The hooks on the tensor's present contents. They live as long as the tensor or its history.
std::shared_ptr<GradientHooks> hooks_of(const Tensor& tensor);

/// What made the tensor; empty for a leaf.
std::string maker_of(const Tensor& tensor);

/// Puts away a tensor that backward will need, and gives the function that brings it back.
using Packer = std::function<std::function<Tensor()>(const Tensor&)>;

/// For this thread. Null, the default, keeps the tensors themselves; otherwise it must outlive its use.
void set_packer(const Packer* packer);

}  // namespace piragua
