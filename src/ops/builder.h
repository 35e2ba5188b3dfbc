#pragma once

#include "ops/op_def.h"
#include "ops/symbols.h"

namespace piragua {

/// Where rules put the ops that they emit. The newest builder of a thread is its current one.
class Builder {
 public:
  /// Which composites are replaced by their decomposition as they are emitted.
  enum class Inlining : std::uint8_t { kNone, kUnlessGradientRule, kAll };

  /// Appends to `block`, or inserts before `before`.
  Builder(Block& block, Symbols& symbols, Inlining inlining, Operation* before = nullptr);
  /// Like the current builder, at another position.
  explicit Builder(Block& block, Operation* before = nullptr);
  Builder(const Builder&) = delete;
  Builder& operator=(const Builder&) = delete;
  ~Builder();

  static Builder& current();

  /// Checks the call, and returns its results. An op with regions brings them along.
  Values emit(Call call, Region first = nullptr, Region second = nullptr);

  Block& block() const { return block_; }
  Symbols& symbols() const { return symbols_; }

  /// Stamped on new operations.
  Location location;
  Role role = Role::kForward;
  const OpInfo* origin = nullptr;
  /// Takes those three from an operation.
  void stand_in_for(const Operation& op);

 private:
  Types infer(const Call& call);

  Block& block_;
  Operation* before_;
  Symbols& symbols_;
  Inlining inlining_;
  Builder* previous_;
};

/// The result types of a call, without emitting anything.
Types infer_types(const Call& call);

/// `name(x: float32[2, 3], ...)`, with this call's sizes.
std::string describe(const Call& call);

}  // namespace piragua
