#pragma once

#include <functional>
#include <initializer_list>
#include <string_view>

#include "kernel/scalar_op.h"
#include "ops/call.h"

namespace piragua {

class Element;
class Expr;
struct HostCall;

/// What a gradient rule reads: the forward call, its results, and the gradients that arrive at them.
struct Backward : Call {
  Values results;
  /// One for each result; null where none arrives. At least one is set.
  Values cotangents;
  /// The first result and its cotangent.
  Value y, g;

  /// For ops with regions: the forward operation, which the rule may extend to save values; which of its
  /// `inputs_of` need a gradient; and reverse mode over a block, as (block, outputs, cotangents, inputs).
  Operation* operation = nullptr;
  std::vector<bool> wanted;
  std::function<Values(const Block&, const Values&, const Values&, const Values&)> pull_back;
};

/// One value or several, so that a rule may return either.
struct Results : Values {
  Results(Value value) : Values{value} {}
  Results(Values values) : Values(std::move(values)) {}
  Results(std::initializer_list<Value> values) : Values(values) {}
};

/// All there is to know about an op. A composite needs only `name`, `signature` and `decompose`.
struct OpRecord {
  std::string_view name;
  /// See `parse_signature`. The order is Paddle's `_C_ops` order.
  std::string_view signature;
  std::uint32_t traits = 0;

  /// The op in terms of other ops: its results, then the new contents of each updated operand that was given.
  /// This is also its type rule, and the place for its argument checks.
  Results (*decompose)(const Call&) = nullptr;
  /// The type rule of an op that has no decomposition.
  Types (*infer)(const Call&) = nullptr;
  /// The gradient of each operand, in ordinary ops; null or missing entries get none. Without a rule, a composite is
  /// differentiated through its decomposition and any other op stops gradients.
  Results (*vjp)(const Backward&) = nullptr;
  /// Whether this call hands the operands that it may update back as they were.
  bool (*updates_nothing)(const Call&) = nullptr;

  /// A primitive's element at an index. For a reduction it is one term, and the index goes on over `reduced`.
  Expr (*element)(Element&) = nullptr;
  /// The extents that a reduction runs over.
  Shape (*reduced)(const Call&) = nullptr;
  /// For a primitive that writes its second operand into its first: where the element at an index goes.
  Shape (*destination)(Element&) = nullptr;
  /// How a reduction or a write combines values.
  Combine (*combine)(const Call&) = nullptr;
  /// Whether an element of the operand may be read for more than one element of the result.
  bool (*rereads)(const Call&) = nullptr;
  /// A primitive on complex numbers in terms of their parts; null where `element` serves for each part alone.
  Value (*on_complex)(const Call&) = nullptr;
  /// A cheaper equivalent, or null. It must emit nothing when it declines.
  Value (*simplify)(const Call&) = nullptr;

  /// An external op: a function on buffers.
  void (*run)(HostCall&) = nullptr;

  /// The scalar function of a primitive whose rules are shared with its family.
  ScalarOp scalar_op = ScalarOp::kConstant;
};

/// A registered op.
struct OpDef : OpInfo {
  OpRecord rules;
};

inline const OpRecord& rules_of(const Operation& op) { return static_cast<const OpDef&>(op.info()).rules; }

/// A namespace-scope object of this type registers a family of ops.
struct OpFamily {
  /// `in_place` names ops of this family that also get a variant `NAME_`, which writes its result to its first operand.
  OpFamily(std::initializer_list<OpRecord> records, std::initializer_list<std::string_view> in_place = {});
};

/// Null if there is no such op.
const OpDef* find_op(std::string_view name);
const OpDef& op_named(std::string_view name);
std::vector<const OpDef*> all_ops();

}  // namespace piragua
