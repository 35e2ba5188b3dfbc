// Ops that rearrange, repeat, join, split and pad.
#include <algorithm>
#include <utility>

#include "ops/builder.h"
#include "ops/composite.h"
#include "ops/ordering.h"

namespace piragua {
namespace {

/// The product of the sizes that are not zero.
Size nonzero_product(const Shape& shape) {
  Size result = 1;
  for (const Size& size : shape) result = result * max(size, 1);
  return result;
}

/// Whether only a run can tell a size from a -1, since it is read from data.
bool may_be_placeholder(const Size& size) {
  Symbols& symbols = Builder::current().symbols();
  return !symbols.is_declaration() && !provably_non_negative(size) && !size.is_constant() && !symbols.hint(size);
}

/// 1 or 0, without a guard.
Size is_negative(const Size& size) { return max(min(-size, 1), 0); }

/// `size`, or `substitute` where it is -1.
Size unless_placeholder(const Size& size, const Size& substitute, const std::string& problem) {
  require_at_most(0, size * is_negative(size + 1), problem);
  return max(max(size, is_negative(size) * substitute), 0);
}

/// One entry may be -1, for whatever is left. A 0 copies x's size on that axis, unless x is empty.
Results reshape_to(const Call& op) {
  const Value x = op[0];
  Shape shape = op.sizes("shape");
  const std::string problem = fmt::format("shape {} does not fit the number of elements", describe(shape));
  const bool has_zero = std::any_of(shape.begin(), shape.end(), [](const Size& size) { return size.is(0); });
  const bool keeps_zeros = has_zero && is_equal(x.numel(), 0);
  int inferred = -1;
  std::vector<std::pair<int, Size>> from_data;
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    Size& size = shape[axis];
    if (may_be_placeholder(size)) {
      from_data.emplace_back(axis, size);
      size = unless_placeholder(size, 1, "a size must be -1 or more");
      if (axis < x.rank()) size = max(size, is_negative(size - 1) * min(x.numel(), 1) * x.dim(axis));
    } else if (is_equal(size, -1)) {
      require(inferred < 0, "only one size may be -1, but the shape is {}", describe(op.sizes("shape")));
      inferred = axis;
      size = 1;
    } else if (size.is(0) && !keeps_zeros) {
      require(axis < x.rank(), "the 0 at position {} of the shape has no axis to copy", axis);
      size = x.dim(axis);
    } else {
      size = checked_size(size, "a size must be -1 or more");
    }
  }
  if (!from_data.empty()) {
    Size placeholders = inferred < 0 ? 0 : 1;
    for (const auto& entry : from_data) placeholders = placeholders + is_negative(entry.second);
    require_at_most(placeholders, 1, "only one size may be -1");
  }
  if (inferred < 0 && !from_data.empty()) {
    const Size rest = floor_div(x.numel(), product(shape));
    for (const auto& [axis, given] : from_data) {
      shape[axis] = max(shape[axis] + is_negative(given) * (rest - 1), 0);
    }
  }
  if (inferred >= 0) {
    shape[inferred] = keeps_zeros ? floor_div(nonzero_product(x.shape()), nonzero_product(shape))
                                  : floor_div(x.numel(), product(shape));
  }
  require_equal(product(shape), x.numel(), problem);
  return reshape(x, shape);
}

Results permute(const Call& op) {
  const Ints permutation = op.ints("perm");
  require(std::ssize(permutation) == op[0].rank(), "the permutation {} must list all {} axes", to_string(permutation),
          op[0].rank());
  return transpose(op[0], distinct_axes(permutation, op[0].rank()));
}

/// Axes whose size is not 1 stay, even if they are listed.
Results squeeze(const Call& op) {
  const Value x = op[0];
  const Ints axes = normalize_axes(op.ints("axis"), x.rank());
  Shape shape;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (!std::binary_search(axes.begin(), axes.end(), axis) || !is_equal(x.dim(axis), 1)) shape.push_back(x.dim(axis));
  }
  return reshape(x, shape);
}

Results unsqueeze(const Call& op) {
  Shape shape = op[0].shape();
  for (const std::int64_t axis : op.ints("axis")) {
    shape.insert(shape.begin() + normalize_axis(axis, static_cast<int>(shape.size()) + 1), 1);
  }
  return reshape(op[0], shape);
}

Results flatten(const Call& op) {
  const Value x = op[0];
  const int first = axis_argument(op, "start_axis", x.rank()), last = axis_argument(op, "stop_axis", x.rank());
  require(first <= last, "start_axis ({}) must not come after stop_axis ({})", first, last);
  if (x.rank() == 0) return reshape(x, {1});
  Shape shape = x.shape();
  shape[first] = product(std::span(shape).subspan(first, last - first + 1));
  shape.erase(shape.begin() + first + 1, shape.begin() + last + 1);
  return reshape(x, shape);
}

/// A size of -1 keeps x's.
Results expand(const Call& op) {
  const Value x = op[0];
  Shape shape = op.sizes("shape");
  const int added = static_cast<int>(shape.size()) - x.rank();
  require(added >= 0, "the shape {} has fewer axes than 'x'", describe(shape));
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    const std::string problem = "a size must not be negative, except for -1 on an axis of 'x'";
    Size& size = shape[axis];
    if (axis >= added && may_be_placeholder(size)) {
      size = unless_placeholder(size, x.dim(axis - added), problem);
    } else {
      size = axis >= added && is_equal(size, -1) ? x.dim(axis - added) : checked_size(size, problem);
    }
  }
  return broadcast_to(x, shape);
}

Results tile(const Call& op) {
  Shape repeats = shape_argument(op, "repeat_times"), sizes = op[0].shape();
  const std::size_t rank = std::max(repeats.size(), sizes.size());
  repeats.insert(repeats.begin(), rank - repeats.size(), 1);
  sizes.insert(sizes.begin(), rank - sizes.size(), 1);
  Shape spaced, repeated, merged;
  for (std::size_t axis = 0; axis < rank; ++axis) {
    if (!repeats[axis].is(1)) {
      spaced.emplace_back(1);
      repeated.push_back(repeats[axis]);
    }
    spaced.push_back(sizes[axis]);
    repeated.push_back(sizes[axis]);
    merged.push_back(repeats[axis] * sizes[axis]);
  }
  return reshape(broadcast_to(reshape(op[0], spaced), repeated), merged);
}

int repeated_axis(const Call& op) {
  require(op[0].rank() > 0, "a 0-d tensor has no axis to repeat along");
  return axis_argument(op, "axis", op[0].rank());
}

Results repeat_interleave(const Call& op) {
  const Value x = op[0];
  const int axis = repeated_axis(op);
  const Size repeats = size_argument(op, "repeats");
  require_at_most(1, repeats, "'repeats' must be at least 1");
  Shape spread = x.shape(), merged = x.shape();
  spread.insert(spread.begin() + axis + 1, repeats);
  merged[axis] = merged[axis] * repeats;
  if (op.integer("output_size") >= 0) require_equal(merged[axis], op.integer("output_size"), "'output_size' is wrong");
  return reshape(broadcast_to(insert_axis(x, axis + 1), spread), merged);
}

/// With an `output_size`, the result's size does not depend on data.
Results repeat_as_listed(const Call& op) {
  const Value x = op[0], repeats = op[1];
  const int axis = repeated_axis(op);
  require(is_integer(repeats.dtype()), "'repeats' must hold integers, but it is {}", repeats.dtype());
  require_rank(repeats, 1, "repeats");
  require_equal(repeats.dim(0), x.dim(axis), "'repeats' must have an entry for each position on the axis");
  const Size total = op.integer("output_size") >= 0 ? op.integer("output_size") : total_of(repeats);
  return emit("index_select", {x, repeated_positions(repeats, total), axis});
}

Value roll_axis(Value x, int axis, const Size& shift) {
  const Size& extent = x.dim(axis);
  const Size moved = mod(shift, max(extent, 1));
  const auto shifted = [&](const Size& distance) {
    Shape starts(x.rank(), 0);
    starts[axis] = distance;
    return embed(x, x.shape(), starts, Ints(x.rank(), 1));
  };
  return where(iota(x.shape(), axis) < size_value(moved), shifted(moved - extent), shifted(moved));
}

/// Without axes, the elements roll in row-major order.
Results roll(const Call& op) {
  const Shape& shifts = op.sizes("shifts");
  const Ints axes = op.ints("axis");
  require(shifts.size() == std::max<std::size_t>(axes.size(), 1), "there are {} shifts for {} axes", shifts.size(),
          axes.size());
  Value x = axes.empty() || op[0].rank() == 0 ? reshape(op[0], {op[0].numel()}) : op[0];
  for (std::size_t i = 0; i < shifts.size(); ++i) {
    x = roll_axis(x, axes.empty() ? 0 : normalize_axis(axes[i], x.rank()), shifts[i]);
  }
  return reshape(x, op[0].shape());
}

const Values& joined_parts(const Call& op) {
  require(!op.operands.empty(), "it needs at least one tensor");
  require_same_dtype(op.operands);
  return op.operands;
}

Results concat(const Call& op) {
  const Values& parts = joined_parts(op);
  const Value first = parts[0];
  require(first.rank() > 0, "0-d tensors have no axis to join along; use stack");
  const int axis = axis_argument(op, "axis", first.rank());
  for (const Value part : parts) {
    require(part.rank() == first.rank(), "the tensors must have one rank, but they have {} and {}", first.rank(),
            part.rank());
    for (int other = 0; other < first.rank(); ++other) {
      if (other == axis) continue;
      require_equal(part.dim(other), first.dim(other), fmt::format("the tensors must agree on axis {}", other));
    }
  }
  return concatenate(parts, axis);
}

Results stack(const Call& op) {
  Values parts = joined_parts(op);
  const int axis = axis_argument(op, "axis", op[0].rank() + 1);
  for (Value& part : parts) {
    require_same_shape(op[0].shape(), part.shape(), "the tensors must have one shape");
    part = insert_axis(part, axis);
  }
  return concatenate(parts, axis);
}

Results broadcast_tensors(const Call& op) {
  Values parts = joined_parts(op);
  Shape shape;
  for (const Value part : parts) shape = broadcast_shapes(shape, part.shape());
  for (Value& part : parts) part = broadcast_to(part, shape);
  return parts;
}

/// Each part is a result of its own, so their number is limited.
constexpr std::int64_t kMostParts = 1 << 16;

int split_axis(const Call& op) {
  require(op[0].rank() > 0, "a 0-d tensor has no axis to split");
  return axis_argument(op, "axis", op[0].rank());
}

Values cut(Value x, int axis, const Shape& sections) {
  Values parts;
  Size start = 0;
  for (const Size& size : sections) {
    parts.push_back(slice_axis(x, axis, start, size));
    start = start + size;
  }
  return parts;
}

/// One section may be -1, for whatever is left.
Results split(const Call& op) {
  const int axis = split_axis(op);
  Shape sections = op.sizes("sections");
  require(!sections.empty(), "it needs at least one section");
  Size* rest = nullptr;
  Size total = 0;
  for (Size& size : sections) {
    if (is_equal(size, -1)) {
      require(rest == nullptr, "only one section may be -1");
      rest = &size;
    } else {
      size = checked_size(size, "a section must be -1 or more");
      total = total + size;
    }
  }
  if (rest) {
    require_at_most(total, op[0].dim(axis), "the sections must fit in the axis");
    *rest = max(op[0].dim(axis) - total, 0);
  } else {
    require_equal(total, op[0].dim(axis), "the sections must add up to the size of the axis");
  }
  return cut(op[0], axis, sections);
}

Results split_evenly(const Call& op) {
  const int axis = split_axis(op);
  const std::int64_t count = op.integer("num");
  require(count > 0 && count <= kMostParts, "the number of parts must be in [1, {}], but it is {}", kMostParts, count);
  const Size size = floor_div(op[0].dim(axis), count);
  require_equal(size * count, op[0].dim(axis), fmt::format("axis {} must divide into {} equal parts", axis, count));
  return cut(op[0], axis, Shape(count, size));
}

/// The number that a size has in this call, found by bisection so that it takes few guards.
std::int64_t part_count(const Size& size) {
  require(is_less(size, kMostParts + 1), "the size of the axis must be known, and at most {}", kMostParts);
  std::int64_t low = 0, high = kMostParts + 1;
  while (high - low > 1) {
    const std::int64_t middle = (low + high) / 2;
    (is_less(size, middle) ? high : low) = middle;
  }
  return low;
}

/// A `num` that is not negative says what the size of the axis is.
Values slices_along(const Call& op, std::int64_t num) {
  const int axis = split_axis(op);
  if (num >= 0) require_equal(num, op[0].dim(axis), "'num' must be the size of the axis");
  Values parts = cut(op[0], axis, Shape(part_count(num >= 0 ? num : op[0].dim(axis)), 1));
  Shape shape = op[0].shape();
  shape.erase(shape.begin() + axis);
  for (Value& part : parts) part = reshape(part, shape);
  return parts;
}

/// A size of -1 takes the rest of its axis.
Results crop(const Call& op) {
  const Value x = op[0];
  Shape shape = op.sizes("shape");
  const Shape offsets = shape_argument(op, "offsets");
  require(std::ssize(shape) == x.rank() && std::ssize(offsets) == x.rank(),
          "each of {} axes needs a size and an offset, but there are {} and {}", x.rank(), shape.size(),
          offsets.size());
  for (int axis = 0; axis < x.rank(); ++axis) {
    const Size rest = x.dim(axis) - offsets[axis];
    shape[axis] = checked_size(is_equal(shape[axis], -1) ? rest : shape[axis], "a size must be -1 or more");
    require_at_most(shape[axis], rest, fmt::format("the part must end within axis {}", axis));
  }
  return slice(x, offsets, shape, Ints(x.rank(), 1));
}

/// Pads one axis with x's own elements.
Value extend_axis(Value x, int axis, const Size& low, const Size& high, const Size& padded, const std::string& mode) {
  const Size extent = x.dim(axis);
  require_at_most(1, extent, "an empty axis has no elements to pad with");
  const Value last = size_value(extent) - 1;
  Value source = iota({padded}, 0) - size_value(low);
  if (mode == "reflect") {
    require_at_most(max(low, high), extent - 1, "reflected padding must be shorter than the axis");
    source = last - abs(last - abs(source));
  } else if (mode == "replicate") {
    source = minimum(maximum(source, 0), last);
  } else {
    source = emit("remainder", {source, size_value(extent)});
  }
  return emit("index_select", {x, source, axis});
}

/// `paddings` holds a low and a high amount for each axis in turn; negative ones crop.
Results pad_axes(const Call& op) {
  Value x = op[0];
  const Shape& paddings = op.sizes("paddings");
  const std::string& mode = op.text("mode");
  require(mode == "constant" || mode == "reflect" || mode == "replicate" || mode == "circular",
          "the mode must be 'constant', 'reflect', 'replicate' or 'circular', but it is '{}'", mode);
  require(paddings.size() == 2 * x.shape().size(), "it needs 2 amounts for each of {} axes, but got {}", x.rank(),
          paddings.size());
  Shape starts, shape;
  for (std::size_t axis = 0; axis < op[0].shape().size(); ++axis) {
    const Size &low = paddings[2 * axis], &high = paddings[2 * axis + 1];
    starts.push_back(low);
    shape.push_back(checked_size(x.shape()[axis] + low + high, "cropping must not take more than the axis holds"));
    if (mode != "constant" && !(low.is(0) && high.is(0))) {
      x = extend_axis(x, static_cast<int>(axis), low, high, shape.back(), mode);
    }
  }
  return mode == "constant" ? embed(x, shape, starts, Ints(x.rank(), 1), op.literal("pad_value")) : x;
}

constexpr std::uint32_t kViewTraits = kKeepsHalves | kView;
constexpr std::uint32_t kSplitTraits = kKeepsHalves | kListResult;

const OpFamily kFamily({
    {.name = "reshape", .signature = "Tensor x, sizes shape", .traits = kViewTraits, .decompose = reshape_to},
    {.name = "transpose", .signature = "Tensor x, ints perm", .traits = kViewTraits, .decompose = permute},
    {.name = "squeeze", .signature = "Tensor x, ints axis = []", .traits = kViewTraits, .decompose = squeeze},
    {.name = "unsqueeze", .signature = "Tensor x, ints axis = []", .traits = kViewTraits, .decompose = unsqueeze},
    {.name = "flatten",
     .signature = "Tensor x, int start_axis = 1, int stop_axis = 1",
     .traits = kViewTraits,
     .decompose = flatten},
    {.name = "expand", .signature = "Tensor x, sizes shape", .traits = kViewTraits, .decompose = expand},
    {.name = "expand_as",
     .signature = "Tensor x, Tensor y",
     .traits = kKeepsHalves,
     .decompose = [](const Call& op) -> Results { return broadcast_to(op[0], op[1].shape()); }},
    {.name = "tile", .signature = "Tensor x, sizes repeat_times", .traits = kKeepsHalves, .decompose = tile},
    {.name = "flip",
     .signature = "Tensor x, ints axis",
     .traits = kKeepsHalves,
     .decompose = [](const Call& op) -> Results { return flip(op[0], distinct_axes(op.ints("axis"), op[0].rank())); }},
    {.name = "concat", .signature = "Tensor[] x, int axis = 0", .traits = kKeepsHalves, .decompose = concat},
    {.name = "stack", .signature = "Tensor[] x, int axis = 0", .traits = kKeepsHalves, .decompose = stack},
    {.name = "split",
     .signature = "Tensor x, sizes sections, int axis = 0",
     .traits = kSplitTraits,
     .decompose = split},
    {.name = "split_with_num",
     .signature = "Tensor x, int num, int axis = 0",
     .traits = kSplitTraits,
     .decompose = split_evenly},
    {.name = "unbind",
     .signature = "Tensor input, int axis = 0",
     .traits = kSplitTraits | kView,
     .decompose = [](const Call& op) -> Results { return slices_along(op, -1); }},
    {.name = "unstack",
     .signature = "Tensor x, int axis = 0, int num = -1",
     .traits = kSplitTraits,
     .decompose = [](const Call& op) -> Results { return slices_along(op, op.integer("num")); }},
    {.name = "broadcast_tensors",
     .signature = "Tensor[] input",
     .traits = kSplitTraits,
     .decompose = broadcast_tensors},
    {.name = "roll", .signature = "Tensor x, sizes shifts, ints axis = []", .traits = kKeepsHalves, .decompose = roll},
    {.name = "repeat_interleave",
     .signature = "Tensor x, sizes repeats, int axis, int output_size = -1",
     .traits = kKeepsHalves,
     .decompose = repeat_interleave},
    {.name = "repeat_interleave_with_tensor_index",
     .signature = "Tensor x, Tensor repeats, int axis, int output_size = -1",
     .traits = kKeepsHalves,
     .decompose = repeat_as_listed},
    {.name = "crop", .signature = "Tensor x, sizes shape, sizes offsets", .traits = kKeepsHalves, .decompose = crop},
    {.name = "pad",
     .signature = R"(Tensor x, sizes paddings, float pad_value = 0.0, str mode = "constant")",
     .traits = kKeepsHalves,
     .decompose = pad_axes},
});

}  // namespace
}  // namespace piragua
