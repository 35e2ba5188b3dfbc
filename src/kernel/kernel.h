#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/scalar.h"
#include "base/size.h"
#include "kernel/scalar_op.h"

namespace piragua {

/// One scalar in a kernel. Its dtype is bool, an integer, float32 or float64: halves are int16 in memory and float32 in
/// between, and a complex buffer is read as twice as many reals.
struct Node {
  ScalarOp op = ScalarOp::kConstant;
  DType dtype = DType::kFloat32;
  /// Earlier nodes; -1 where there is none.
  std::array<int, 3> operands{-1, -1, -1};
  /// A load's buffer, a check's fault, or a reduction's `Combine`.
  int slot = 0;
  Scalar constant;
  /// An index's value, or the element that a load reads.
  Size index;

  bool operator==(const Node&) const = default;
};

struct Store {
  int buffer = 0;
  Size address;
  int value = -1;
  /// It happens at every point of the inner axes too, instead of once after the reductions that it needs.
  bool is_inner = false;
  Combine combine = Combine::kReplace;
  int predicate = -1;
};

/// A fused kernel, for any target. For each point of the outer axes, reductions run over all the inner axes. A
/// reduction may use an earlier one's result, which makes another pass: a stage. Within a stage, every load at a point
/// comes before every store.
struct Kernel {
  /// The outer axes, then the inner ones; each group runs from the outermost in memory to the innermost.
  Shape extents;
  int outer_rank = 0;
  /// The innermost axis in memory is the last inner one, instead of the last outer one.
  bool reduces_rows = false;
  /// There is one reduction, the sum of `a * b`. `a` is a plain load that does not depend on the last outer axis.
  bool is_contraction = false;
  /// Stores may collide, and take effect in the order of their points.
  bool is_ordered = false;
  /// If not 0, the contraction is a 3x3 convolution with unit steps over [batch?, y, x, column] and [i, j, channel]:
  /// `a` may be any expression, but depends on y and i only through their sum, and so for x and j. A back end may
  /// compute squares of this many outputs on a side by Winograd's method.
  int winograd_tile = 0;
  std::vector<Node> nodes;
  std::vector<Store> stores;

  int rank() const { return static_cast<int>(extents.size()); }
};

/// What a failed check raises.
struct Fault {
  ErrorKind kind = ErrorKind::kValue;
  /// The message is `before`, the culprit, `after`, and then the limit if there is one.
  std::string before, after;
  std::optional<Size> limit;
  /// The culprit's bits are those of a float64.
  bool is_float = false;
  std::string op;
  Location location;
};

/// Where a kernel reports a fault. The first field stays 0 while all is well.
struct KernelStatus {
  std::int64_t fault_plus_one = 0;
  std::int64_t culprit = 0;
};

/// A kernel with its buffers, symbols and faults numbered from 0, and what each of those numbers stood for.
struct KernelInstance {
  Kernel kernel;
  std::vector<int> buffers, faults;
  /// Arithmetic on the program's symbols is done by the host, so each of these may be a whole expression.
  Shape symbols;
};

/// Drops dead nodes, merges the axes that every access walks as one, and renumbers, so that the same computation gives
/// the same kernel wherever it stands in a program.
KernelInstance canonicalise(const Kernel& kernel);

/// Complete, so it also serves as the key of a kernel's machine code.
std::string to_text(const Kernel& kernel);

/// Calls `visit` for each node that `index` refers to, and for each that `node` needs.
void for_each_node_in(const Size& index, const std::function<void(int)>& visit);
void for_each_input(const Node& node, const std::function<void(int)>& visit);
/// Whether a node's value enters it.
bool is_indirect(const Size& index);

using AxisSet = std::uint64_t;

/// What back ends need to know of each node.
class KernelAnalysis {
 public:
  explicit KernelAnalysis(const Kernel& kernel);

  /// The axes that a value varies along.
  AxisSet axes_of(int node) const { return node < 0 ? 0 : axes_[node]; }
  AxisSet axes_of(const Size& index) const;
  /// How many passes over the inner axes must end before the node is known.
  int stage_of(int node) const { return stages_[node]; }
  int stage_count() const { return stage_count_; }
  /// The reductions that a pass computes, and the inner stores that it makes.
  std::vector<int> reductions_in(int stage) const;
  std::vector<const Store*> inner_stores_in(int stage) const;
  std::vector<const Store*> outer_stores() const;
  AxisSet inner_axes() const { return inner_axes_; }

 private:
  const Kernel& kernel_;
  std::vector<AxisSet> axes_;
  std::vector<int> stages_;
  AxisSet inner_axes_ = 0;
  int stage_count_ = 0;
};

}  // namespace piragua
