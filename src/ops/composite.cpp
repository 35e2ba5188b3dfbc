#include "ops/composite.h"

#include <algorithm>
#include <cstring>
#include <limits>

namespace piragua {

int axis_argument(const Call& op, std::string_view name, int rank) { return normalize_axis(op.integer(name), rank); }

Shape shape_argument(const Call& op, std::string_view name) {
  Shape shape;
  for (const Size& size : op.sizes(name)) {
    shape.push_back(checked_size(size, fmt::format("'{}' must not be negative", name)));
  }
  return shape;
}

Size size_argument(const Call& op, std::string_view name) {
  const Shape sizes = shape_argument(op, name);
  require(sizes.size() == 1, "'{}' must be one integer, but it holds {}", name, sizes.size());
  return sizes[0];
}

std::vector<double> floats_argument(const Call& op, std::string_view name) {
  if (!op.has(name)) return {};
  const std::string& bytes = *std::get<Bytes>(op.attribute(name)).data;
  require(bytes.size() % sizeof(double) == 0, "'{}' must hold float64 numbers, but it has {} bytes", name,
          bytes.size());
  std::vector<double> numbers(bytes.size() / sizeof(double));
  if (!numbers.empty()) std::memcpy(numbers.data(), bytes.data(), bytes.size());
  return numbers;
}

Ints distinct_axes(const Ints& axes, int rank) {
  Ints result;
  for (const std::int64_t given : axes) {
    const int axis = normalize_axis(given, rank);
    require(std::find(result.begin(), result.end(), axis) == result.end(), "axis {} is listed twice in {}", axis,
            to_string(axes));
    result.push_back(axis);
  }
  return rank == 0 ? Ints{} : result;
}

void require_rank(Value x, int rank, std::string_view name) {
  require(x.rank() == rank, "'{}' must be {}-d, but it is {}-d", name, rank, x.rank());
}

void require_least_rank(Value x, int rank, std::string_view name) {
  require(x.rank() >= rank, "'{}' must have at least {} axes, but it has {}", name, rank, x.rank());
}

void require_same_dtype(const Values& tensors) {
  for (const Value tensor : tensors) {
    require(tensor.dtype() == tensors[0].dtype(), "the tensors must have one dtype, but they have {} and {}",
            tensors[0].dtype(), tensor.dtype());
  }
}

std::pair<Value, Value> promote_pair(Value a, Value b) {
  const DType dtype = promoted_dtype(a, b);
  return {cast(a, dtype), cast(b, dtype)};
}

Value to_compute_dtype(Value x) { return cast(x, compute_dtype(x.dtype())); }

Value is_nan(Value x) {
  if (is_complex(x.dtype())) return is_nan(real(x)) | is_nan(imag(x));
  return is_float(x.dtype()) ? not_equal(x, x) : constant(false, DType::kBool, x.shape());
}

Value is_finite(Value x) {
  if (is_complex(x.dtype())) return is_finite(real(x)) & is_finite(imag(x));
  if (!is_float(x.dtype())) return constant(true, DType::kBool, x.shape());
  return abs(x) < std::numeric_limits<double>::infinity();
}

Shape collapse_axes(Shape shape, const Ints& axes) {
  for (const std::int64_t axis : axes) shape[axis] = 1;
  return shape;
}

Size count_along(const Shape& shape, const Ints& axes) {
  Size count = 1;
  for (const std::int64_t axis : axes) count = count * shape[axis];
  return count;
}

Value along_axis(Value x, int axis, int rank) {
  Shape shape(rank, 1);
  shape[axis] = x.dim(0);
  return reshape(x, shape);
}

void set_gradient(Values& gradients, const Call& op, std::string_view name, Value gradient) {
  const Value operand = op.tensor(name);
  gradients.resize(op.operands.size());
  gradients[op.operand_index(name)] = cast(reshape(gradient, operand.shape()), operand.dtype());
}

}  // namespace piragua
