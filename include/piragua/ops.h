#pragma once

#include <piragua/tensor.h>

#include <initializer_list>
#include <utility>
#include <variant>

namespace piragua::v1 {

/// A tensor or a number.
struct Operand {
  Operand(Tensor tensor) : value(std::move(tensor)) {}
  template <class T, class = std::enable_if_t<std::is_arithmetic_v<T>>>
  Operand(T number) {
    if constexpr (std::is_same_v<T, bool>) {
      value = number;
    } else {
      value = static_cast<std::conditional_t<std::is_integral_v<T>, std::int64_t, double>>(number);
    }
  }

  std::variant<Tensor, bool, std::int64_t, double> value;
};

/// One argument of an op. `{}` takes the parameter's default, so an empty list is `Shape{}`.
struct Argument {
  Argument() = default;
  template <class T, class = std::enable_if_t<std::is_convertible_v<T, Operand>>>
  Argument(const T& single) : value(Operand(single)) {}
  /// Tensors, integers, or sizes of which some are tensors.
  Argument(std::initializer_list<Operand> list) : value(std::vector<Operand>(list)) {}
  Argument(const Tensors& list) : value(std::vector<Operand>(list.begin(), list.end())) {}
  Argument(const Shape& list) : value(std::vector<Operand>(list.begin(), list.end())) {}
  Argument(DType dtype) : value(dtype) {}
  Argument(std::string text) : value(std::move(text)) {}
  Argument(const char* text) : value(std::string(text)) {}

  std::variant<std::monostate, Operand, std::vector<Operand>, DType, std::string> value;
};

using Arguments = std::vector<Argument>;

/// Applies any op, by its name and with the arguments of Paddle's `_C_ops`: `op("mean", {x, {0, 1}, true})`. If one is
/// a program's tensor the op joins that program, and eager tensors are copied into it as constants. Gives the first
/// result, or else the first tensor that the op updates.
PIRAGUA_API Tensor op(const std::string& name, const Arguments& arguments);
/// The same, giving all results.
PIRAGUA_API Tensors op_results(const std::string& name, const Arguments& arguments);
/// The parameters of every op, by its name.
PIRAGUA_API std::map<std::string, std::string> op_signatures();

inline Tensor operator-(const Tensor& x) { return op("negative", {x}); }
inline Tensor operator+(const Operand& x, const Operand& y) { return op("add", {x, y}); }
inline Tensor operator-(const Operand& x, const Operand& y) { return op("subtract", {x, y}); }
inline Tensor operator*(const Operand& x, const Operand& y) { return op("multiply", {x, y}); }
inline Tensor operator/(const Operand& x, const Operand& y) { return op("divide", {x, y}); }
inline Tensor operator<(const Operand& x, const Operand& y) { return op("less_than", {x, y}); }
inline Tensor operator<=(const Operand& x, const Operand& y) { return op("less_equal", {x, y}); }
inline Tensor operator>(const Operand& x, const Operand& y) { return op("greater_than", {x, y}); }
inline Tensor operator>=(const Operand& x, const Operand& y) { return op("greater_equal", {x, y}); }
inline Tensor operator==(const Operand& x, const Operand& y) { return op("equal", {x, y}); }
inline Tensor operator!=(const Operand& x, const Operand& y) { return op("not_equal", {x, y}); }

}  // namespace piragua::v1
