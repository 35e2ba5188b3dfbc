// Reading and writing by slices and by index tensors.
#include <algorithm>

#include "ops/composite.h"
#include "ops/lookup.h"
#include "ops/ordering.h"
#include "ops/scaled_gradient.h"

namespace piragua {
namespace {

bool contains(const Ints& axes, std::int64_t axis) { return std::find(axes.begin(), axes.end(), axis) != axes.end(); }

/// The elements that slices and integers select.
struct Selection {
  Shape starts, sizes;
  Ints steps;
  /// `sizes` as the user sees them: without the axes that integers took, and with the new ones.
  Shape shape;
};

/// Callers pass huge numbers for "no bound", and sums with those could overflow.
constexpr std::int64_t kUnbounded = std::int64_t{1} << 62;

/// A slice's bound, counted from the end if it is negative, and clamped as Python does.
Size clamp_bound(const Size& bound, const Size& extent, std::int64_t step) {
  Size lowest = step > 0 ? 0 : -1;
  if (bound.is_constant() && bound.constant() <= -kUnbounded) return lowest;
  if (bound.is_constant() && bound.constant() >= kUnbounded) return extent + lowest;
  return max(min(wrap_negative(bound, extent), extent + lowest), lowest);
}

/// Each bound is clamped on one side only, so that the extent stands once in the result. If it stood twice, a chain of
/// slices would double the expression at every link.
Size forward_span(const Size& start, const Size& end, const Size& extent) {
  constexpr std::int64_t kFar = std::int64_t{1} << 61;
  if ((start.is_constant() && start.constant() >= kFar) || (end.is_constant() && end.constant() <= -kFar)) return 0;
  const Size first = start.is_constant() && start.constant() <= -kFar ? 0 : max(wrap_negative(start, extent), 0);
  return max(min(wrap_negative(end, extent), extent) - first, 0);
}

/// Whether a step leaves the axis after one element. Its product with a stride could then overflow. Short steps are not
/// compared, since each outcome would be compiled apart.
bool oversteps(std::int64_t step, const Size& extent) {
  constexpr std::int64_t kLongStep = 1 << 20;
  if (step <= -kUnbounded || step >= kUnbounded) return true;
  return std::abs(step) > kLongStep && is_less(extent, std::abs(step));
}

Size checked_position(const Size& index, const Size& extent, std::int64_t axis) {
  const Size position = wrap_negative(index, extent);
  if (is_less(position, 0) || is_less(extent - 1, position)) {
    fail(ErrorKind::kIndex, "the index {} is out of range for axis {}", describe(Shape{index}), axis);
  }
  // Sizes that depend on data are checked when they are known.
  const std::string problem = fmt::format("the index is out of range for axis {}", axis);
  require_at_most(position, extent - 1, problem);
  return checked_size(position, problem);
}

/// On an axis in `dropped`, the start is an integer index. `inserted` are the result's new axes, in rising order.
Selection select_slices(const Call& op, const Ints& steps, const Ints& dropped, const Ints& inserted) {
  const Value x = op[0];
  const Ints axes = distinct_axes(op.ints("axes"), x.rank()), integer_axes = distinct_axes(dropped, x.rank());
  const Shape &starts = op.sizes("starts"), &ends = op.sizes("ends");
  require(starts.size() == axes.size() && ends.size() == axes.size() && steps.size() == axes.size(),
          "each of {} axes needs a start, an end and a step, but there are {}, {} and {}", axes.size(), starts.size(),
          ends.size(), steps.size());
  Selection selection{Shape(x.rank(), 0), x.shape(), Ints(x.rank(), 1), {}};
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const std::int64_t axis = axes[i], step = steps[i];
    const Size& extent = x.dim(axis);
    require(step != 0, "a slice's step must not be zero");
    if (contains(integer_axes, axis)) {
      selection.starts[axis] = checked_position(starts[i], extent, axis);
      selection.sizes[axis] = 1;
      continue;
    }
    const Size start = clamp_bound(starts[i], extent, step), end = clamp_bound(ends[i], extent, step);
    selection.starts[axis] = start;
    const Size span = step > 0 ? forward_span(starts[i], ends[i], extent) : max(start - end, 0);
    const bool takes_one = oversteps(step, extent);
    selection.sizes[axis] = takes_one ? min(span, 1) : ceil_div(span, std::abs(step));
    selection.steps[axis] = takes_one ? 1 : step;
  }
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (contains(integer_axes, axis)) {
      require(contains(axes, axis), "axis {} cannot be dropped, since it is not indexed", axis);
    } else {
      selection.shape.push_back(selection.sizes[axis]);
    }
  }
  for (const std::int64_t axis : inserted) {
    const int rank = static_cast<int>(selection.shape.size()) + 1;
    selection.shape.insert(selection.shape.begin() + normalize_axis(axis, rank), 1);
  }
  return selection;
}

Value read_selection(Value x, const Selection& selection) {
  return reshape(slice(x, selection.starts, selection.sizes, selection.steps), selection.shape);
}

/// The values of an assignment in the target's dtype, less the leading axes of size 1 that take them past `rank`.
Value assigned_values(const Call& op, std::int64_t rank) {
  Value values = op.tensor("values");
  while (values.rank() > rank && is_equal(values.dim(0), 1)) {
    values = reshape(values, Shape(values.shape().begin() + 1, values.shape().end()));
  }
  return cast(values, op[0].dtype());
}

Value fitted_values(const Call& op, const Shape& shape) {
  const Value values = assigned_values(op, std::ssize(shape));
  require(values.rank() <= std::ssize(shape), "values of shape {} do not fit a selection of shape {}",
          describe(values.shape()), describe(shape));
  return broadcast_to(values, shape);
}

Results set_value(const Call& op) {
  const Selection selection = select_slices(op, op.ints("steps"), op.ints("decrease_axes"), op.ints("none_axes"));
  const Value values = reshape(fitted_values(op, selection.shape), selection.sizes);
  return update_slice(op[0], values, selection.starts, selection.steps);
}

Value to_index(Value index) {
  require(is_integer(index.dtype()), "an index must hold integers, but it is {}", index.dtype());
  return cast(index, DType::kInt64);
}

/// NumPy's rule for index tensors on `indexed` axes, in rising order: their common shape stands in place of those axes
/// if they are neighbours, and in front otherwise. A 0-d index just removes its axis.
Lookup look_up(Value x, const Values& indices, const Ints& indexed) {
  Lookup lookup;
  Shape common;
  std::int64_t place = -1;
  std::size_t next = 0;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const std::int64_t kept = std::ssize(lookup.shape);
    if (!contains(indexed, axis)) {
      lookup.axes.push_back(kept);
      lookup.shape.push_back(x.dim(axis));
      continue;
    }
    lookup.axes.push_back(-1);
    const Value index = indices[next++];
    if (index.rank() == 0) continue;
    common = broadcast_shapes(common, index.shape());
    place = place < 0 || place == kept ? kept : 0;
  }
  place = std::max<std::int64_t>(place, 0);
  for (std::int64_t& axis : lookup.axes) axis += axis >= place ? std::ssize(common) : 0;
  for (const Value index : indices) {
    Shape aligned = index.shape();
    aligned.insert(aligned.end(), lookup.shape.size() - place, 1);
    lookup.indices.push_back(reshape(index, aligned));
  }
  lookup.shape.insert(lookup.shape.begin() + place, common.begin(), common.end());
  return lookup;
}

Value take(Value x, const Lookup& lookup, ErrorKind fault = ErrorKind::kIndex) {
  return gather(x, lookup.indices, lookup.axes, lookup.shape, fault);
}

bool is_mask(Value index) { return index.dtype() == DType::kBool; }

/// A mask covers as many axes as it has.
int axes_covered(Value index) { return is_mask(index) ? index.rank() : 1; }

void check_mask(Value x, Value mask, std::int64_t first_axis) {
  require(mask.rank() > 0, "a mask must have an axis");
  if (first_axis + mask.rank() > x.rank()) fail(ErrorKind::kIndex, "the mask has more axes than are left to index");
  for (int axis = 0; axis < mask.rank(); ++axis) {
    const Size &given = mask.dim(axis), &wanted = x.dim(first_axis + axis);
    const std::string problem = fmt::format("the mask must have the size of axis {}", first_axis + axis);
    if (is_less(given, wanted) || is_less(wanted, given)) fail(ErrorKind::kIndex, "{}", problem);
    require_equal(given, wanted, problem);
  }
}

/// Index tensors and masks that start at the `given` axes. The axes under a mask are merged in the tensor that is
/// returned, so that one list of positions serves for them.
std::pair<Value, Lookup> look_up_mixed(Value x, Values indices, const Ints& given) {
  Ints axes = distinct_axes(given, x.rank());
  require(indices.size() == axes.size(), "there are {} indices for {} axes", indices.size(), axes.size());
  Shape shape;
  int next = 0;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    require(axes[i] >= next, "the axes {} must be in rising order", to_string(given));
    while (next < axes[i]) shape.push_back(x.dim(next++));
    if (is_mask(indices[i])) check_mask(x, indices[i], next);
    const int count = axes_covered(indices[i]);
    axes[i] = std::ssize(shape);
    shape.push_back(product(std::span(x.shape()).subspan(next, count)));
    indices[i] = is_mask(indices[i]) ? true_positions(indices[i]) : wrap_index(indices[i], shape.back());
    next += count;
  }
  while (next < x.rank()) shape.push_back(x.dim(next++));
  const Value merged = reshape(x, shape);
  return {merged, look_up(merged, indices, axes)};
}

Results index_get(const Call& op) {
  const auto [x, lookup] = look_up_mixed(op[0], op.tensors("indices"), op.ints("axes"));
  return take(x, lookup);
}

/// Values that are the same at every masked position need no list of those positions. Null if they differ.
Value write_under_mask(const Call& op, Value mask, int axis, Combine combine) {
  const Value x = op[0];
  check_mask(x, mask, axis);
  const Shape rest(x.shape().begin() + axis + mask.rank(), x.shape().end());
  if (assigned_values(op, std::ssize(rest)).rank() > std::ssize(rest)) return {};
  const Value values = fitted_values(op, rest);
  Shape aligned(x.shape().begin() + axis, x.shape().begin() + axis + mask.rank());
  aligned.insert(aligned.end(), rest.size(), 1);
  return where(reshape(mask, aligned), combine == Combine::kSum ? x + values : values, x);
}

Value write_indexed(const Call& op, const Ints& axes, Combine combine) {
  const Values indices = op.tensors("indices");
  if (indices.size() == 1 && axes.size() == 1 && is_mask(indices[0])) {
    const int axis = normalize_axis(axes[0], op[0].rank());
    if (const Value written = write_under_mask(op, indices[0], axis, combine)) return written;
  }
  const auto [x, lookup] = look_up_mixed(op[0], indices, axes);
  return reshape(scatter(x, fitted_values(op, lookup.shape), lookup.indices, lookup.axes, combine), op[0].shape());
}

Results index_put(const Call& op) {
  Ints axes;
  int next = 0;
  for (const Value index : op.tensors("indices")) {
    axes.push_back(next);
    next += axes_covered(index);
  }
  require(next > 0 && next <= op[0].rank(), "the indices must cover from 1 to {} axes, not {}", op[0].rank(), next);
  return write_indexed(op, axes, op.flag("accumulate") ? Combine::kSum : Combine::kReplace);
}

Results index_select(const Call& op) {
  require(op[1].rank() > 0, "the index must be 1-d, but it is 0-d");
  return take(op[0], look_up_list(op[0], op[1], indexed_axis(op)), ErrorKind::kValue);
}

Results index_sample(const Call& op) {
  require_rank(op[0], 2, "x");
  require_rank(op[1], 2, "index");
  require_equal(op[1].dim(0), op[0].dim(0), "the index must have a row for each row of 'x'");
  return gather(op[0], {op[1]}, {0, -1}, op[1].shape(), ErrorKind::kValue);
}

/// Off `axis`, the two tensors broadcast; without `broadcast`, the index may be the smaller one.
Results take_along_axis(const Call& op) {
  const int axis = indexed_axis(op);
  const Value index = op[1];
  Value x = op[0];
  require_rank(index, x.rank(), "indices");
  const bool broadcasts = op.flag("broadcast");
  const Shape shape =
      broadcasts ? broadcast_shapes(collapse_axes(x.shape(), Ints{axis}), index.shape()) : index.shape();
  Shape source = shape;
  source[axis] = x.dim(axis);
  if (broadcasts) {
    x = broadcast_to(x, source);
  } else {
    for (int other = 0; other < x.rank(); ++other) {
      require_at_most(source[other], x.dim(other), fmt::format("the index must not be larger on axis {}", other));
    }
    x = slice(x, Shape(x.rank(), 0), source, Ints(x.rank(), 1));
  }
  const Ints axes = axes_but(x.rank(), axis);
  return gather(x, {wrap_index(index, x.dim(axis))}, axes, shape);
}

/// The row `padding_idx` reads as zeros and gets no gradient; -1 means that there is none.
Results embedding(const Call& op) {
  const Value ids = to_index(op[0]), table = op[1];
  require_rank(table, 2, "weight");
  if (op.flag("sparse")) fail(ErrorKind::kNotImplemented, "sparse gradients are not supported; pass sparse=False");
  const Value rows = take(table, look_up(table, {ids}, Ints{0}), ErrorKind::kValue);
  const std::int64_t padding = op.integer("padding_idx");
  if (padding == -1) return rows;
  require(padding >= 0, "padding_idx must be -1 or a row, but it is {}", padding);
  require_at_most(padding, table.dim(0) - 1, "padding_idx must be a row of 'weight'");
  return where(insert_axis(equal(ids, Scalar(padding)), ids.rank()), 0, rows);
}

/// A row's gradient is divided by the number of times that it is looked up.
Results embedding_with_scaled_gradient(const Call& op) {
  const Value rows = emit("embedding", {op[0], require_float(op[1]), op.integer("padding_idx")});
  const Value ids = cast(op[0], DType::kInt64);
  const Value counts = scatter(constant(0, DType::kInt64, {op[1].dim(0)}), constant(1, DType::kInt64, ids.shape()),
                               {ids}, Ints{-1}, Combine::kSum, ErrorKind::kValue);
  const Value own = gather(counts, {ids}, Ints{-1}, ids.shape(), ErrorKind::kValue);
  return with_scaled_gradient(rows, insert_axis(1 / cast(own, rows.dtype()), ids.rank()));
}

/// Ids become positions within one shard of equal parts; those of other shards become `ignore_value`.
Results shard_index(const Call& op) {
  const std::int64_t total = op.integer("index_num"), shards = op.integer("nshards"), shard = op.integer("shard_id");
  require(total > 0 && shard >= 0 && shard < shards, "there is no shard {} among {} shards of {} ids", shard, shards,
          total);
  require(op[0].rank() >= 2, "the input must have at least 2 axes, but it has {}", op[0].rank());
  require_equal(op[0].dim(-1), 1, "the input's last axis must have size 1");
  const Value ids = to_index(op[0]);
  const std::int64_t size = (total - 1) / shards + 1;
  const Value local =
      checked(ids, (ids >= 0) & (ids < Scalar(total)), "an id must be in [0, index_num)") - Scalar(shard * size);
  return cast(where((local >= 0) & (local < Scalar(size)), local, op.literal("ignore_value")), op[0].dtype());
}

const OpFamily kFamily(
    {
        // `infer_flags` says which bounds are constants, which the bounds themselves show here.
        {.name = "slice",
         .signature =
             "Tensor input, ints axes, sizes starts, sizes ends, ints infer_flags = [], ints decrease_axis = []",
         .traits = kKeepsHalves | kView,
         .decompose = [](const Call& op) -> Results {
           return read_selection(op[0],
                                 select_slices(op, Ints(op.ints("axes").size(), 1), op.ints("decrease_axis"), {}));
         }},
        {.name = "strided_slice",
         .signature = "Tensor x, ints axes, sizes starts, sizes ends, ints strides, ints decrease_axes = [], ints "
                      "none_axes = []",
         .traits = kKeepsHalves | kView,
         .decompose = [](const Call& op) -> Results {
           return read_selection(op[0],
                                 select_slices(op, op.ints("strides"), op.ints("decrease_axes"), op.ints("none_axes")));
         }},
        {.name = "set_value",
         .signature = "Tensor x, Tensor values, sizes starts, sizes ends, ints steps, ints axes, ints decrease_axes = "
                      "[], ints none_axes = []",
         .traits = kKeepsHalves,
         .decompose = set_value},
        {.name = "index_get",
         .signature = "Tensor x, Tensor[] indices, ints axes",
         .traits = kKeepsHalves,
         .decompose = index_get},
        {.name = "index_set",
         .signature = "Tensor x, Tensor values, Tensor[] indices, ints axes",
         .traits = kKeepsHalves,
         .decompose = [](const Call& op) -> Results { return write_indexed(op, op.ints("axes"), Combine::kReplace); }},
        {.name = "index_put",
         .signature = "Tensor x, Tensor[] indices, Tensor values, bool accumulate = false",
         .traits = kKeepsHalves,
         .decompose = index_put},
        {.name = "index_sample",
         .signature = "Tensor x, Tensor index",
         .traits = kKeepsHalves,
         .decompose = index_sample},
        {.name = "gather",
         .signature = "Tensor x, Tensor index, int axis = 0",
         .traits = kKeepsHalves,
         .decompose = [](const Call& op) -> Results {
           return take(op[0], look_up_list(op[0], op[1], indexed_axis(op)));
         }},
        {.name = "index_select",
         .signature = "Tensor x, Tensor index, int axis = 0",
         .traits = kKeepsHalves,
         .decompose = index_select},
        {.name = "gather_nd",
         .signature = "Tensor x, Tensor index",
         .traits = kKeepsHalves,
         .decompose = [](const Call& op) -> Results {
           return take(op[0], look_up_coordinates(op[0], op[1]), ErrorKind::kValue);
         }},
        {.name = "take_along_axis",
         .signature = "Tensor arr, Tensor indices, int axis, bool broadcast = false",
         .traits = kKeepsHalves,
         .decompose = take_along_axis},
        {.name = "shard_index",
         .signature = "Tensor input, int index_num, int nshards, int shard_id, int ignore_value = -1",
         .decompose = shard_index},
        {.name = "embedding",
         .signature = "Tensor x, Tensor weight, int padding_idx = -1, bool sparse = false",
         .traits = kKeepsHalves,
         .decompose = embedding},
        {.name = "embedding_with_scaled_gradient",
         .signature = "Tensor x, Tensor weight, int padding_idx = -1",
         .decompose = embedding_with_scaled_gradient},
    },
    {"set_value", "index_set", "index_put"});

}  // namespace

Value wrap_index(Value given, const Size& extent) {
  const Value index = to_index(given);
  const Value wrapped = index + size_value(extent);
  // Entries out of range stay as they are, so that the error quotes them.
  return where((index < 0) & (wrapped >= 0), wrapped, index);
}

int indexed_axis(const Call& op) {
  require(op[0].rank() > 0, "a 0-d tensor has no axis to index");
  return axis_argument(op, "axis", op[0].rank());
}

Lookup look_up_list(Value x, Value index, int axis) {
  require(index.rank() <= 2, "the index must be 1-d, but it is {}-d", index.rank());
  if (index.rank() == 2) {
    require_equal(index.dim(1), 1, "a 2-d index must have one column");
    index = reshape(index, {index.dim(0)});
  }
  return look_up(x, {wrap_index(index, x.dim(axis))}, Ints{axis});
}

Lookup look_up_coordinates(Value x, Value index) {
  require(index.rank() > 0, "the index must have at least one axis");
  // The number of coordinates fixes the result's rank.
  int depth = 0;
  while (depth <= x.rank() && !is_equal(index.dim(-1), depth)) ++depth;
  require(depth <= x.rank(), "the size of the index's last axis must be known, and at most the rank of 'x'");
  Shape shape(index.shape().begin(), index.shape().end() - 1);
  if (depth == 0) {
    Ints axes = all_axes(x.rank());
    for (std::int64_t& axis : axes) axis += std::ssize(shape);
    shape.insert(shape.end(), x.shape().begin(), x.shape().end());
    return {{}, axes, shape};
  }
  Values coordinates;
  for (int axis = 0; axis < depth; ++axis) {
    coordinates.push_back(wrap_index(reshape(slice_axis(index, index.rank() - 1, axis, 1), shape), x.dim(axis)));
  }
  return look_up(x, coordinates, all_axes(depth));
}

}  // namespace piragua
