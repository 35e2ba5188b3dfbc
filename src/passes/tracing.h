#pragma once

#include <functional>
#include <map>
#include <unordered_map>

#include "kernel/expr.h"
#include "passes/host_program.h"

namespace piragua {

/// The values that have a place in memory, in the order in which they got it.
class StoredValues {
 public:
  /// A value keeps its first place.
  void add(Value value, Place place) { places_.try_emplace(value, Entry{std::move(place), count()}); }
  /// Null unless the value was among the first `known` to be stored.
  const Place* find(Value value, int known = INT32_MAX) const;
  int count() const { return static_cast<int>(places_.size()); }

 private:
  struct Entry {
    Place place;
    int serial;
  };
  std::unordered_map<Value, Entry, ValueHash> places_;
};

/// Turns a value's element into scalar expressions, by following the `element` rules back to values that are stored.
class Tracer {
 public:
  Tracer(const StoredValues& stored, std::vector<Fault>& faults) : stored_(stored), faults_(faults) {}

  /// A load if the value is stored, and otherwise its rule.
  Expr value_at(Value value, const Shape& index, Expr predicate = {}, int part = 0);
  /// One term of a looped reduction; `index` goes on over the reduced axes.
  Expr term_at(const Operation& op, const Shape& index, Expr predicate = {}, int part = 0);
  /// Where an update writes the element at `index` of its second operand, and on what condition.
  std::pair<Shape, Expr> destination_of(const Operation& op, const Shape& index);

  ExprPool exprs;
  /// Values that were stored later than this are computed, since their kernels may come later too.
  int known = INT32_MAX;
  /// The slots that this same kernel writes, by (slot, part): they are not loaded.
  std::map<std::pair<int, int>, Expr> forwarded;

 private:
  class RuleElement;
  struct Key {
    Value value;
    Shape index;
    int predicate, part;
    bool operator==(const Key&) const = default;
  };
  struct KeyHash {
    std::size_t operator()(const Key& key) const;
  };

  Expr computed_at(const Operation& op, const Shape& index, Expr predicate, int part);

  const StoredValues& stored_;
  std::vector<Fault>& faults_;
  std::unordered_map<Key, Expr, KeyHash> traced_;
};

/// The address of one part of an element, in units of the dtype's storage.
Size part_address(const Place& place, const Shape& index, DType dtype, int part);

/// Each axis's own loop variable.
Shape axis_variables(const Shape& extents);

}  // namespace piragua
