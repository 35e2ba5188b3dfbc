#pragma once

#include <map>
#include <unordered_map>
#include <vector>

#include "ir/ir.h"

namespace piragua {

/// Finds the axes of a program's values that are one dimension, such as the batch, from how the `element` rules index
/// their operands. The axes of a stack are those of its entries.
class Dimensions {
 public:
  explicit Dimensions(const Block& program);

  /// How an operation treats a dimension.
  enum class Use : std::uint8_t {
    kNone,
    /// Each position of its result depends on that position of its operands alone.
    kMaps,
    kSums,
    kMixes,
  };

  int dimension_of(Value value, int axis) const;
  /// The axis of a value that is `dimension`, or -1; -2 if there are several.
  int axis_in(Value value, int dimension) const;
  /// For an operation without regions.
  Use use_of(const Operation& op, int dimension) const;

 private:
  /// An operation's loop variables, as members; those that it uses in any other way than to index one axis; and the
  /// axes of its operands that it indexes in any other way.
  struct Variables {
    std::vector<int> all, mixed;
    int first_summed = 0;
  };

  int member(Value value, int axis);
  int root(int member) const;
  void join(int a, int b);
  void join_axes(Value a, Value b, int rank);
  void add_block(const Block& block);
  void add_rule(const Operation& op);

  std::unordered_map<Value, std::vector<int>, ValueHash> members_;
  mutable std::vector<int> parents_;
  std::unordered_map<const Operation*, Variables> variables_;
};

}  // namespace piragua
