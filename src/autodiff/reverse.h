#pragma once

#include <span>

#include "ir/ir.h"

namespace piragua {

struct GradientRequest {
  Values outputs, cotangents, inputs;
  /// Gradients stop at these.
  Values blocked;
};

/// Emits the gradient of each input at the current builder's position; null where no output depends on it.
/// `forward` is in program order, and each operation in it that passes gradients on has a rule of its own.
Values reverse_mode(std::span<Operation* const> forward, const GradientRequest& request);

/// The bit that stands for source `index` in a set of sources. Those from the 64th on share the last.
constexpr std::uint64_t source_bit(std::size_t index) { return std::uint64_t{1} << (index < 63 ? index : 63); }

/// For each result, the set of `sources` that its gradient reaches through a block of primitives.
std::vector<std::uint64_t> gradient_sources(const Block& block, const Values& sources, const Values& results);

}  // namespace piragua
