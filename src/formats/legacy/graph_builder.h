#pragma once

#include <deque>
#include <set>

#include "formats/legacy/program_desc.h"

namespace piragua::saved::legacy {

using Ids = std::vector<ValueId>;
using Attributes = std::map<std::string, Attribute>;

Attribute flag(bool value);
Attribute int32(std::int64_t value);
Attribute float32(double value);
Attribute string(std::string value);
Attribute dtype_attribute(DType dtype);
Attribute any_place();
/// An array whose items are tagged `kind`.
Attribute array_of(Attribute::Kind kind, const Integers& items);
Attribute array_of(Attribute::Kind kind, const std::vector<double>& items);

Type tensor_of(DType dtype, Integers dims);

/// Appends PIR ops to a graph, and knows which value each variable holds at that point.
class GraphBuilder {
 public:
  /// A block, and what was assigned in it.
  struct Scope {
    Block block;
    std::map<std::string, ValueId> bindings;
    /// The tensor arrays that were updated in place, so that their earlier contents are gone.
    std::set<ValueId> spent;
  };

  void open() { scopes_.emplace_back(); }
  void reopen(Scope scope) { scopes_.push_back(std::move(scope)); }
  Scope close();
  ValueId add_argument(const Type& type);

  void declare(const VarDesc& variable) { declared_.emplace(variable.name, variable.type); }
  bool is_declared(const std::string& variable) const { return declared_.contains(variable); }
  const Type& declared(const std::string& variable) const;
  /// 0 if the variable holds nothing yet.
  ValueId find(const std::string& variable) const;
  ValueId read(const std::string& variable) const;
  void bind(const std::string& variable, ValueId id) { scopes_.back().bindings[variable] = id; }
  void spend(ValueId array) { scopes_.back().spent.insert(array); }

  const Type& type(ValueId id) const { return values_.at(id).type; }
  DType dtype(ValueId id) const { return type(id).dtype; }
  std::int64_t rank(ValueId id) const { return std::ssize(type(id).dims); }
  bool is_array(ValueId id) const { return type(id).kind == Type::Kind::kTensorArray; }

  /// A name without a dialect is in `pd_op`.
  Ids emit_all(const std::string& name, Ids operands, Attributes attributes, const std::vector<Type>& types,
               std::vector<Block> regions = {});
  ValueId emit(const std::string& name, Ids operands, Attributes attributes, const Type& type);
  void add_parameter(const VarDesc& variable, bool is_trainable);

  ValueId full(const Integers& shape, double value, DType dtype);
  /// Stands in for a variable that a loop or a branch may leave unwritten.
  ValueId placeholder(const Type& type);
  ValueId int_array(const Integers& items);
  /// A 1-d tensor of the given tensors, which have one element each.
  ValueId int_array_of(const Ids& items);
  ValueId combine(const Ids& members);
  ValueId cast(ValueId x, DType dtype);
  ValueId reshape(ValueId x, const Integers& shape);
  ValueId scale(ValueId x, double factor, double bias);
  /// The sizes of some axes of x, as int64.
  ValueId sizes(ValueId x, std::int64_t first_axis, std::int64_t count);

 private:
  std::deque<Scope> scopes_;
  std::map<std::string, Type> declared_;
  std::map<ValueId, Definition> values_;
  ValueId last_result_ = 0, last_argument_ = 0;
};

}  // namespace piragua::saved::legacy
