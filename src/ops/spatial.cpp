#include "ops/spatial.h"

namespace piragua {

bool has_channels_last(const Call& op) {
  const std::string& format = op.text("data_format");
  require(format == "NCHW" || format == "NHWC", "data_format must be 'NCHW' or 'NHWC', but it is '{}'", format);
  return format == "NHWC";
}

Ints positive_pair(const Call& op, std::string_view name) {
  Ints pair = op.ints(name);
  require(pair.size() == 2 && pair[0] > 0 && pair[1] > 0, "'{}' must be two positive integers, but it is {}", name,
          to_string(pair));
  return pair;
}

Padding padding_along(const Call& op, int spatial_axis, const Size& extent, const Size& span, std::int64_t stride) {
  const std::string& algorithm = op.text("padding_algorithm");
  if (algorithm == "VALID") return {0, 0};
  if (algorithm == "SAME") {
    const Size total = max((ceil_div(extent, stride) - 1) * stride + span - extent, 0);
    return {floor_div(total, 2), total - floor_div(total, 2)};
  }
  require(algorithm == "EXPLICIT", "the padding must be numbers, 'SAME' or 'VALID', but it is '{}'", algorithm);
  const Ints amounts = op.ints("paddings");
  require(amounts.size() == 2 || amounts.size() == 4, "the padding must hold 2 or 4 numbers, but it is {}",
          to_string(amounts));
  const std::size_t per_axis = amounts.size() / 2, first = per_axis * spatial_axis;
  const std::int64_t low = amounts[first], high = amounts[first + per_axis - 1];
  require(low >= 0 && high >= 0, "the padding must not be negative, but it is {}", to_string(amounts));
  return {low, high};
}

}  // namespace piragua
