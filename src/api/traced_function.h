#pragma once

#include <memory>

#include "api/tensor.h"
#include "ir/ir.h"

namespace piragua {

class EagerFunction;

/// A traced program that runs on eager tensors, as one call on the tape. The caller passes a list of slots. An input
/// named "3" is the tensor in slot 3, and one named "3@GRAD" is its gradient.
class TracedFunction {
 public:
  /// What a call leaves in the `grad` of a slot.
  struct GradientChange {
    enum class Kind : std::uint8_t { kRemove, kZero, kZeroIfPresent, kSet };
    int slot = 0;
    Kind kind = Kind::kRemove;
    Value value;
  };
  struct Results {
    Values outputs;
    /// Kept for the backward pass, which computes everything else again.
    Values saved;
    /// The inputs whose last contents go back into their tensors.
    Values updated;
    std::vector<GradientChange> gradients;
  };

  /// It keeps no reference to the program.
  TracedFunction(const Program& program, Results results, bool is_differentiable);

  /// A program takes its inputs to be distinct, so it would miss a write that reaches one through another.
  bool writes_shared_memory(const Tensors& slots) const;
  /// Returns the outputs. If it raises, nothing has changed. It runs on the device of the tensors that it reads, or on
  /// `target` if it reads none.
  Tensors run(const Tensors& slots, Device* target = nullptr) const;

 private:
  struct Input {
    int slot = 0;
    bool is_gradient = false, is_written = false;
  };

  std::vector<Input> inputs_;
  std::vector<GradientChange> gradients_;
  std::size_t output_count_, saved_count_;
  bool is_differentiable_, takes_random_key_ = false, writes_ = false;
  std::shared_ptr<EagerFunction> function_;
};

/// A cleared gradient is one zero that stands for all its elements, so the next step need not read it.
bool is_cleared(const Array& gradient);

}  // namespace piragua
