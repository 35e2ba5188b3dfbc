#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "formats/graph.h"
#include "ops/builder.h"

namespace piragua::saved {

/// What a saved value stands for at this point of the import. The result of an in-place op shares its operand's.
struct Binding {
  /// Null for a vector, and for a result that our op does not give.
  Value value;
  std::optional<std::vector<Binding*>> members;
  /// The elements of a small constant, for as long as nothing may have changed them.
  std::optional<std::vector<Scalar>> known;
  bool was_saved_with_gradient = false;
  /// The saved op that gave it.
  const Operation* source = nullptr;
  std::size_t position = 0;

  /// Raises unless it is one tensor or tensor array.
  Value tensor() const;
  /// A vector's members, or the one tensor.
  Values tensors() const;
};

/// One saved op while it is translated. Each operand and attribute must be read, so none is dropped unnoticed.
class Site {
 public:
  /// An absent operand is null.
  Site(const Operation& op, std::vector<Binding*> operands) : op(op), operands_(std::move(operands)) {}

  /// The next operand; null if it is absent.
  Binding* next();
  Value next_tensor();
  /// Null if there is no such attribute.
  const Attribute* take(const std::string& name);
  Scalar number(const std::string& name, std::optional<Scalar> fallback = std::nullopt);
  std::vector<Scalar> numbers(const std::string& name);
  std::string text(const std::string& name);
  DType dtype(const std::string& name);

  /// Gives one of our parameters its argument: the attribute of that name, or else the next operand.
  void bind(Call& call, std::string_view parameter);
  /// A call of our op, with each parameter bound in turn.
  Call bind_all(std::string_view op_name);
  /// Raises if an operand, or an attribute that may matter, was not read.
  void require_all_read() const;

  const Operation& op;
  /// A rule sets this if its result is a small constant.
  std::optional<std::vector<Scalar>> known;

 private:
  const Attribute& required(const std::string& name);

  std::vector<Binding*> operands_;
  std::size_t next_operand_ = 0;
  std::set<std::string> taken_;
};

/// A call of our op with every parameter at its default.
inline Call blank_call(std::string_view op_name) { return make_call(op_name, {}); }

/// Appends a call as a user's program would, and gives the op's own results.
Values append(Call call, Region first = nullptr, Region second = nullptr);
Value append(std::string_view op_name, const std::vector<Argument>& arguments);

/// Gives the saved results in order, with vectors laid flat. Those that are null or left off must not be used.
using Rule = Results (*)(Site&);
/// For the ops, named without their dialect, that our signatures do not describe. Null for all others.
Rule find_rule(std::string_view name);

}  // namespace piragua::saved
