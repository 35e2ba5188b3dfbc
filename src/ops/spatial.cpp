#include "ops/spatial.h"

#include <algorithm>

namespace piragua {

int spatial_rank(const Call& op) { return op.def->name.find("3d") == std::string::npos ? 2 : 3; }

bool has_channels_last(const Call& op) {
  const std::string& format = op.text("data_format");
  const bool is_volume = spatial_rank(op) == 3;
  const std::string_view first = is_volume ? "NCDHW" : "NCHW", last = is_volume ? "NDHWC" : "NHWC";
  require(format == first || format == last || format == "NCHW" || format == "NHWC",
          "data_format must be '{}' or '{}', but it is '{}'", first, last, format);
  return format.back() == 'C';
}

Value to_channels_first(const Call& op, Value x) { return has_channels_last(op) ? move_axis(x, x.rank() - 1, 1) : x; }

Value from_channels_first(const Call& op, Value x) { return has_channels_last(op) ? move_axis(x, 1, x.rank() - 1) : x; }

Ints positive_per_axis(const Call& op, std::string_view name) {
  Ints numbers = op.ints(name);
  require(std::ssize(numbers) == spatial_rank(op) && *std::min_element(numbers.begin(), numbers.end()) > 0,
          "'{}' must be {} positive integers, but it is {}", name, spatial_rank(op) == 2 ? "two" : "three",
          to_string(numbers));
  return numbers;
}

Padding explicit_padding(const Call& op, int spatial_axis) {
  const Ints amounts = op.ints("paddings");
  const std::size_t rank = spatial_rank(op);
  require(amounts.size() == rank || amounts.size() == 2 * rank, "the padding must hold {} or {} numbers, but it is {}",
          rank, 2 * rank, to_string(amounts));
  const std::size_t per_axis = amounts.size() / rank, first = per_axis * spatial_axis;
  const std::int64_t low = amounts[first], high = amounts[first + per_axis - 1];
  require(low >= 0 && high >= 0, "the padding must not be negative, but it is {}", to_string(amounts));
  return {low, high};
}

Padding padding_along(const Call& op, int spatial_axis, const Size& extent, const Size& span, std::int64_t stride) {
  const std::string& algorithm = op.text("padding_algorithm");
  if (algorithm == "VALID") return {0, 0};
  if (algorithm == "SAME") {
    const Size total = max((ceil_div(extent, stride) - 1) * stride + span - extent, 0);
    return {floor_div(total, 2), total - floor_div(total, 2)};
  }
  require(algorithm == "EXPLICIT", "the padding must be numbers, 'SAME' or 'VALID', but it is '{}'", algorithm);
  return explicit_padding(op, spatial_axis);
}

Value ragged_windows(Value x, int axis, Value start, Value end, const Size& most_taps, Scalar fill) {
  Shape shape = x.shape();
  shape[axis] = start.dim(0);
  shape.push_back(most_taps);
  const int rank = x.rank() + 1;
  const Value source = along_axis(start, axis, rank) + iota({most_taps}, 0);
  const Ints axes = axes_but(x.rank(), axis);
  const Value taps = gather(x, {minimum(source, size_value(x.dim(axis)) - 1)}, axes, shape);
  return where(source < along_axis(end, axis, rank), taps, fill);
}

}  // namespace piragua
