#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "formats/graph.h"
#include "formats/paddle_ops.h"
#include "ops/call.h"

namespace piragua::exporting {

using saved::ValueId;
using Ids = std::vector<ValueId>;
using Kind = saved::PaddleOp::Parameter::Kind;
using SavedAttributes = std::map<std::string, saved::Attribute>;

saved::Type saved_type(const Type& type);
/// A literal of ours as the attribute that Paddle expects, or nothing if it cannot be one. `is_wide` keeps a scalar in
/// double precision.
std::optional<saved::Attribute> saved_attribute(const Attribute& literal, Kind kind, bool is_wide = false);

/// Appends Paddle's ops to a graph, and makes tensors of our symbolic sizes.
class GraphWriter {
 public:
  /// A result needs a gradient if it can have one and an operand needs one.
  Ids add(std::string name, Ids operands, SavedAttributes attributes, const std::vector<saved::Type>& types,
          std::vector<saved::Block> regions = {});
  /// An op of the dialect "pd_op" with one result.
  ValueId add_one(const std::string& name, Ids operands, SavedAttributes attributes, const saved::Type& type);
  ValueId combine(const Ids& members);
  ValueId copy(ValueId value);
  ValueId cast(ValueId value, DType dtype);
  /// A number on the host, for an attribute that is passed as an operand.
  ValueId number(const Scalar& value, DType dtype, const Ints& dims);

  /// Until `close`, ops go to a block of their own.
  void open(saved::Block block = {});
  ValueId add_argument(const Type& type);
  saved::Block close();
  bool is_in_region() const { return open_.size() > 1; }
  bool is_made_in_open_block(ValueId value) const;

  saved::Definition& definition(ValueId value) { return definitions_.at(value); }

  /// These say where a size can be read, unless that is known already.
  void note_dims(ValueId tensor, const Shape& shape);
  void note_element(ValueId tensor, std::int64_t position, const Size& size);
  /// Two symbols that are the parts of an element above and below zero.
  void note_parts(ValueId tensor, std::int64_t position, const Size& above, const Size& below);
  std::size_t size_mark() const { return sources_.size(); }
  void forget_sizes(std::size_t mark) { sources_.resize(mark); }
  /// An int64 tensor of one size, with no axis, or of several, with one.
  ValueId size(const Size& size);
  ValueId sizes(const Shape& sizes);

  /// Without the ops that nothing uses.
  saved::Graph finish();

 private:
  struct Source {
    enum class Place : std::uint8_t { kDim, kElement, kAbove, kBelow };
    Size size;
    Place place = Place::kDim;
    ValueId tensor = 0;
    std::int64_t position = 0;
  };
  const Source* source_of(const Size& size) const;
  ValueId shape_of(ValueId tensor);
  ValueId element(ValueId tensor, std::int64_t position);
  ValueId computed(const Size& size);

  std::vector<saved::Block> open_{1};
  /// Marks may be revised until the end, so the ops' own copies are filled in last.
  std::map<ValueId, saved::Definition> definitions_;
  std::vector<Source> sources_;
  ValueId last_result_ = 0, last_argument_ = 0;
};

}  // namespace piragua::exporting
