#pragma once

#include <set>

#include "formats/legacy/graph_builder.h"

namespace piragua::saved::legacy {

class Step;

/// How legacy ops become a PIR op. A recipe is `OPERANDS | ATTRIBUTES | RESULTS`, each a list of words in PIR's order:
///
///     X  X?  X*  X*?         an input slot: required or optional, one tensor or a vector
///     @axes=0,1/Axes/List*   integers as a tensor: from the first slot that is filled, else from the attribute
///     #scale=1.0/Scale       one number, likewise; an integer unless the default has a point
///     i:axis<dim=0           an attribute: its kind, name, legacy name and default. `<=` always takes the default.
///                            b bool, i int32, l int64, f float32, d float64, s string; capitals are their arrays;
///                            t dtype, by default the first result's; p place
///     !:beta=1               a legacy attribute that PIR lacks, and the only value that it may have
///     Out  Out*  ~Out  Out!  an output slot: one tensor, a vector, one that assigns no variable, and one that may be
///                            a single number, to which Paddle before 2.5 gave one axis
///     Mask:uint8             the dtype of an output that a file may lack, if it is not that of the first
struct Rule {
  /// Each is `legacy` or `legacy>pir`.
  std::string_view names;
  std::string_view recipe;
  /// For ops that need more than the recipe, which it may still apply.
  void (*translate)(Step&) = nullptr;
};

/// The translation of one legacy op.
class Step {
 public:
  Step(GraphBuilder& builder, OpDesc op, std::string target, std::string_view recipe);

  GraphBuilder& builder;
  /// A rule may change these before it applies a recipe. `replaced` stands in for the tensor in an input slot.
  OpDesc op;
  std::string target;
  std::map<std::string, ValueId, std::less<>> replaced;

  bool has_input(std::string_view slot) const { return op.inputs.contains(slot) || replaced.contains(slot); }
  Ids inputs(std::string_view slot);
  ValueId input(std::string_view slot);
  const std::string& output(std::string_view slot = "Out") const;
  const Type& output_type(std::string_view slot = "Out") const { return builder.declared(output(slot)); }
  void set_output(ValueId value, std::string_view slot = "Out") const { builder.bind(output(slot), value); }

  /// Empty if the op lacks the attribute.
  Integers integers(std::string_view name) const;
  std::vector<double> reals(std::string_view name) const;
  std::string text(std::string_view name) const;
  std::int64_t integer(std::string_view name, std::int64_t fallback) const;
  double real(std::string_view name, double fallback) const;
  /// An operand, by its word in a recipe.
  ValueId operand(std::string_view word);

  /// Emits `target`, assigns the output variables, and returns the first result.
  ValueId apply() { return apply(recipe_); }
  ValueId apply(std::string_view recipe);
  void require_inputs_used() const;

 private:
  const Setting* literal(std::string_view name) const;
  void add_attribute(std::string_view word, std::string_view first_result, Attributes& attributes);
  bool gives_one_number();

  std::string_view recipe_;
  std::set<std::string, std::less<>> used_;
};

bool has_rule(std::string_view legacy_op);
void translate_by_rule(GraphBuilder& builder, const OpDesc& op);

/// The parts between separators, empty ones left out.
std::vector<std::string_view> words_of(std::string_view text, char separator = ' ');

}  // namespace piragua::saved::legacy
