#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "ir/attribute.h"

namespace piragua {

/// What passes may ask about an op.
enum Trait : std::uint32_t {
  /// Its result is a list in Python, even of one tensor.
  kListResult = 1U << 0,
  /// In eager mode its result shares its operand's storage wherever strides can express it.
  kView = 1U << 1,
  /// It draws numbers from its `state` parameter, which is bound to a fresh key when left out.
  kRandom = 1U << 2,
  /// It is not widened to float32 for float16 and bfloat16: it only moves elements, or chooses its own precision.
  kKeepsHalves = 1U << 3,
  /// It has an `is_test` parameter, which `clone(for_test=True)` sets.
  kHasTestMode = 1U << 4,
  /// It shapes a program instead of computing, and has no eager form.
  kStructural = 1U << 5,
  kTerminator = 1U << 6,
  /// It runs even if nothing uses its results.
  kEffect = 1U << 7,
  /// Its value comes from outside the program: a feed or a scope entry, found by its `name` parameter.
  kInput = 1U << 8,
  /// It puts its operand into the scope, under its `name` parameter.
  kScopeWrite = 1U << 9,
  /// (condition, carried...) with one region that yields (condition, carried...).
  kLoop = 1U << 10,
  /// It stands for a backward pass that has yet to be expanded.
  kGradient = 1U << 11,
  /// It starts the history of what it updates afresh: later gradients are taken at the new contents.
  kRestartsHistory = 1U << 12,
  /// A primitive that only maps indices onto its first operand.
  kIndexMap = 1U << 13,
  /// A primitive whose elements need no operand, and cost nothing.
  kSource = 1U << 14,
  /// A reduction whose term is the product of its two operands.
  kContraction = 1U << 15,
  /// It gives values to size symbols while the program runs.
  kBindsSizes = 1U << 16,
  /// It says that its first operand is already at hand as its second.
  kRecalls = 1U << 17,
  /// A primitive whose elements may hold anything.
  kUndefined = 1U << 18,
  /// A primitive that returns its operand, and only marks a place for autodiff.
  kIdentity = 1U << 19,
  /// (condition) with two regions, for true and for false, that each yield its results.
  kBranch = 1U << 20,
  /// Users may pass it tensor arrays, or get one from it.
  kOnArrays = 1U << 21,
  /// A source whose every element is its `value` parameter.
  kUniform = 1U << 22,
  /// An index map that sets its operand at `starts`, by `steps`, among elements that are all its `fill`.
  kEmbeds = 1U << 23,
  /// An index map that gives windows onto its operand.
  kSlides = 1U << 24,
  /// It may throw a Misprediction.
  kGuesses = 1U << 25,
  /// It starts the exchange of a bucket of gradients, and may be moved up. Its `is_early` parameter says that it was.
  kStartsBucket = 1U << 26,
};

struct Parameter {
  enum class Kind : std::uint8_t {
    kTensor,
    kTensors,
    kBool,
    kInt,
    kFloat,
    kString,
    kDType,
    kInts,
    kSizes,
    kScalar,
    kBytes
  };
  std::string name;
  Kind kind = Kind::kTensor;
  /// A tensor that the op updates in place.
  bool updated = false;
  bool has_default = false;
  Attribute default_value;

  bool is_tensor() const { return kind <= Kind::kTensors; }
  /// Run-time parameters may be given by tensors, and a new value compiles nothing.
  bool is_run_time() const { return kind == Kind::kSizes || kind == Kind::kScalar; }
  bool is_optional() const { return has_default && default_value.index() == 0; }
};

/// The part of an op's record that the IR needs.
struct OpInfo {
  std::string name;
  std::uint32_t traits = 0;
  std::vector<Parameter> parameters;

  bool has(std::uint32_t any_of_traits) const { return (traits & any_of_traits) != 0; }
  /// The position of a parameter, or -1.
  int find(std::string_view parameter) const;
};

/// Reads a list such as `Tensor x, Tensor! mean, Tensor bias = none, ints axes = [], float epsilon = 1e-5`.
///
/// Kinds: Tensor, Tensor[], bool, int, float, str, dtype, ints, bytes, and the run-time kinds `sizes` (a list of
/// integers) and `scalar`. `!` marks a tensor that is updated in place. A default of `none` makes a parameter optional.
std::vector<Parameter> parse_signature(std::string_view signature);

}  // namespace piragua
