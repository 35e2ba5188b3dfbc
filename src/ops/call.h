#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "ir/ir.h"

namespace piragua {

struct OpDef;

/// An op with its arguments: what every rule reads. Parameters are found by their name in the signature.
struct Call {
  const OpDef* def = nullptr;
  /// Every tensor given, in the order of the parameters.
  Values operands;
  /// One for each parameter.
  Attributes attributes;
  /// The op's regions, while its type rule runs.
  std::span<const Region> regions;

  Call() = default;
  explicit Call(const Operation& op);

  Value operator[](int operand) const { return operands.at(operand); }
  const Attribute& attribute(std::string_view name) const;
  /// False for an optional parameter that was left out.
  bool has(std::string_view name) const { return attribute(name).index() != 0; }

  /// Null if left out.
  Value tensor(std::string_view name) const;
  Values tensors(std::string_view name) const;
  /// The position of a parameter's first tensor among the operands, or -1.
  int operand_index(std::string_view name) const;

  bool flag(std::string_view name) const { return literal(name).truth(); }
  std::int64_t integer(std::string_view name) const { return literal(name).integer(); }
  double number(std::string_view name) const { return literal(name).real(); }
  const std::string& text(std::string_view name) const { return std::get<std::string>(attribute(name)); }
  DType dtype(std::string_view name) const { return std::get<DType>(attribute(name)); }
  DType dtype_or(std::string_view name, DType fallback) const { return has(name) ? dtype(name) : fallback; }
  Ints ints(std::string_view name) const;
  /// A `sizes` parameter. Entries may be symbolic.
  const Shape& sizes(std::string_view name) const { return std::get<Shape>(attribute(name)); }
  /// A `scalar` parameter as a 0-d value of `dtype`, whether a number or a one-element tensor gave it.
  Value scalar(std::string_view name, DType dtype) const;
  /// The dtype that a `scalar` parameter was given in: bool, int64, float64 or complex128 for a number.
  DType scalar_dtype(std::string_view name) const;
  const Scalar& literal(std::string_view name) const { return std::get<Scalar>(attribute(name)); }

  /// Replaces one parameter by tensors or by a literal, and renumbers the operands.
  void set(std::string_view name, const Values& tensors);
  void set_literal(std::string_view name, Attribute value);
};

/// One positional argument of `emit`. `{}` and a null Value leave an optional parameter out.
class Argument {
 public:
  Argument() = default;
  Argument(Value tensor);
  Argument(Values tensors) : tensors_(std::move(tensors)), is_tensors_(true) {}
  Argument(Scalar number) : literal_(number) {}
  Argument(bool flag) : literal_(Scalar(flag)) {}
  Argument(int number) : literal_(Scalar(number)) {}
  Argument(std::int64_t number) : literal_(Scalar(number)) {}
  Argument(double number) : literal_(Scalar(number)) {}
  Argument(DType dtype) : literal_(dtype) {}
  Argument(const char* text) : literal_(std::string(text)) {}
  Argument(std::string text) : literal_(std::move(text)) {}
  Argument(Shape sizes) : literal_(std::move(sizes)) {}
  Argument(const Ints& numbers) : literal_(to_shape(numbers)) {}
  Argument(Bytes bytes) : literal_(std::move(bytes)) {}

 private:
  friend Call make_call(std::string_view op, const std::vector<Argument>& arguments);
  Attribute literal_;
  Values tensors_;
  bool is_tensors_ = false;
};

/// Trailing parameters take their defaults.
Call make_call(std::string_view op, const std::vector<Argument>& arguments);

/// Adds an op at the current builder's position. The new contents of updated operands are its last results.
Values emit_all(std::string_view op, const std::vector<Argument>& arguments);
/// The same, returning the first result.
Value emit(std::string_view op, const std::vector<Argument>& arguments);

}  // namespace piragua
