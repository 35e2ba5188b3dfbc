// The primitives in terms of Paddle's ops. Through these, any composite can be exported.
#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "formats/export_parts.h"
#include "ops/builder.h"
#include "ops/scan.h"
#include "ops/size_checks.h"
#include "ops/vocabulary.h"

namespace piragua::exporting {
namespace {

struct Elementwise {
  std::string_view usual, on_bools = {};
};

const std::map<std::string_view, Elementwise> kElementwise = {
    {"prim.add", {"add", "logical_or"}},
    {"prim.sub", {"subtract", "logical_xor"}},
    {"prim.mul", {"multiply", "logical_and"}},
    {"prim.div", {"divide"}},
    {"prim.pow", {"elementwise_pow"}},
    {"prim.max", {"maximum", "logical_or"}},
    {"prim.min", {"minimum", "logical_and"}},
    {"prim.and", {"bitwise_and"}},
    {"prim.or", {"bitwise_or"}},
    {"prim.xor", {"bitwise_xor"}},
    {"prim.shift_left", {"bitwise_left_shift"}},
    {"prim.shift_right", {"bitwise_right_shift"}},
    {"prim.equal", {"equal"}},
    {"prim.not_equal", {"not_equal"}},
    {"prim.less", {"less_than"}},
    {"prim.less_equal", {"less_equal"}},
};

/// Primitives with the operands of one of Paddle's ops, and its defaults.
const std::map<std::string_view, std::string_view> kRenamed = {
    {"prim.atan2", "atan2"},   {"prim.complex", "complex"},   {"prim.rint", "round"},
    {"prim.erfinv", "erfinv"}, {"prim.cholesky", "cholesky"}, {"prim.solve", "solve"}};

Type like(Value x, Shape shape) { return {x.dtype(), std::move(shape)}; }

const Operation* made_by(Value x, std::string_view op) {
  return x.definer() && x.definer()->name() == op ? x.definer() : nullptr;
}

/// Whether a gather is how `broadcast_to` repeats an axis whose size may be 1.
bool stretches(const Call& gather) {
  const Operation* clamp = gather.operands.size() == 2 ? made_by(gather[1], "prim.min") : nullptr;
  const Operation* counter = clamp ? made_by(clamp->operand(0), "prim.iota") : nullptr;
  if (!counter || gather[0].rank() != gather[1].rank()) return false;
  Ints axes = all_axes(gather[0].rank());
  axes[Call(*counter).integer("axis")] = -1;
  return gather.ints("axes") == axes;
}

Value unbroadcast(Value x) {
  if (const Operation* maker = made_by(x, "prim.constant")) return constant(Call(*maker).literal("value"), x.dtype());
  const Operation* gather = made_by(x, "prim.gather");
  return made_by(x, "prim.broadcast") || (gather && stretches(Call(*gather))) ? unbroadcast(x.definer()->operand(0))
                                                                              : x;
}

/// Paddle broadcasts by itself, and has no arithmetic on the narrow integers.
Value elementwise(const Elementwise& names, const Call& op, const Type& type) {
  Value a = unbroadcast(op[0]), b = unbroadcast(op[1]);
  if (broadcast_shapes(a.shape(), b.shape()) != type.shape && b.shape() != type.shape) a = op[0];
  const DType dtype = a.dtype();
  std::string_view name = dtype == DType::kBool && !names.on_bools.empty() ? names.on_bools : names.usual;
  if (name == "divide" && !is_inexact(dtype)) name = "trunc_divide";
  if (!is_integer(dtype) || dtype >= DType::kInt32 || name.starts_with("bitwise")) {
    return emit_final(name, {a, b}, type);
  }
  const Type wide{type.dtype == dtype ? DType::kInt32 : type.dtype, type.shape};
  return cast(emit_final(name, {cast(a, DType::kInt32), cast(b, DType::kInt32)}, wide), type.dtype);
}

Value filled(const Call& op, const Type& type) {
  const Scalar value = op.def->find("value") < 0 ? Scalar(0) : op.literal("value");
  const DType part = real_dtype(type.dtype);
  if (value.imag() != 0) return make_complex(constant(value.real(), part, type.shape), constant(value.imag(), part));
  // `full` holds a double, which a large integer does not fit.
  if (type.dtype == DType::kInt64 && Scalar(value.real()).integer() != value.integer()) {
    return broadcast_to(emit("prim.sizes", {Shape{value.integer()}, Shape()}), type.shape);
  }
  if (!type.numel().is_constant()) return broadcast_to(constant(value, type.dtype), type.shape);
  Shape shape = type.shape;
  for (Size& size : shape) size = size.is_constant() ? size : 1;
  return broadcast_to(emit_final("full", {shape, value, type.dtype}, {type.dtype, shape}), type.shape);
}

Value counted(const Call& op, const Type& type) {
  const std::int64_t axis = op.integer("axis");
  const Size& count = type.shape[axis];
  const auto number = [](const Size& size) { return reshape(size_value(size), {1}); };
  const Value line =
      emit_final("arange", {number(0), number(count), number(1), DType::kInt64}, {DType::kInt64, {count}});
  Shape aligned(type.rank() - axis, 1);
  aligned[0] = count;
  return broadcast_to(reshape(cast(line, type.dtype), aligned), type.shape);
}

Value reshaped(const Call& op, const Type& type) {
  Shape shape = type.shape;
  const auto is_unknown = [](const Size& size) { return !size.is_constant(); };
  if (std::count_if(shape.begin(), shape.end(), is_unknown) == 1 && !type.numel().is(0)) {
    *std::find_if(shape.begin(), shape.end(), is_unknown) = -1;
  }
  return emit_final("reshape", {op[0], shape}, type);
}

Value expanded(const Call& op, const Type& type) {
  if (op[0].shape() == type.shape) return op[0];
  Shape shape = type.shape;
  for (int back = 1; back <= op[0].rank(); ++back) {
    Size& size = shape[shape.size() - back];
    if (!size.is_constant() && size == op[0].dim(-back)) size = -1;
  }
  return emit_final("expand", {op[0], shape}, type);
}

/// A slice with positive steps, on the axes where it takes less than all.
struct Span {
  Span(const Shape& whole, const Shape& part, const Shape& all_starts, const Ints& all_steps) {
    for (std::int64_t axis = 0; axis < std::ssize(whole); ++axis) {
      const std::int64_t step = std::abs(all_steps[axis]);
      const Size first = all_steps[axis] > 0 ? all_starts[axis] : all_starts[axis] - max(part[axis] - 1, 0) * step;
      if (all_steps[axis] < 0) flipped.push_back(axis);
      if (part[axis] == whole[axis] && first.is(0) && step == 1) continue;
      axes.push_back(axis);
      starts.push_back(first);
      ends.push_back(first + (step == 1 ? part[axis] : max(part[axis] * step - step + 1, 0)));
      steps.push_back(step);
    }
  }

  Value turned(Value x) const { return flipped.empty() ? x : emit_final("flip", {x, flipped}, x.type()); }

  Ints axes, steps, flipped;
  Shape starts, ends;
};

Value sliced(const Call& op, const Type& type) {
  const Ints steps = op.ints("steps");
  if (op.flag("clips")) {
    Value x = op[0];
    for (int axis = 0; axis < x.rank(); ++axis) {
      const Size &start = op.sizes("starts")[axis], last = start + (type.shape[axis] - 1) * steps[axis];
      Shape low(x.rank(), 0), high = low;
      low[axis] = max(-min(start, last), 0);
      high[axis] = max(max(start, last) + 1 - x.dim(axis), 0);
      x = slice_axis(pad(x, low, high), axis, start + low[axis], type.shape[axis], steps[axis]);
    }
    return x;
  }
  const Span span(op[0].shape(), type.shape, op.sizes("starts"), steps);
  if (span.axes.empty()) return span.turned(op[0]);
  const Ints ones(span.axes.size(), 1);
  return span.turned(span.steps == ones
                         ? emit_final("slice", {op[0], span.axes, span.starts, span.ends, ones}, type)
                         : emit_final("strided_slice", {op[0], span.axes, span.starts, span.ends, span.steps}, type));
}

Value updated(const Call& op, const Type& type) {
  const Span span(type.shape, op[1].shape(), op.sizes("starts"), op.ints("steps"));
  const Value update = span.turned(op[1]);
  if (span.axes.empty()) return update;
  return emit_final("set_value", {op[0], update, span.starts, span.ends, span.steps, span.axes}, type);
}

/// `positions` has one axis.
Value selected(Value x, Value positions, int axis) {
  Shape shape = x.shape();
  shape[axis] = positions.dim(0);
  const Value movable = x.dtype() < DType::kInt32 ? cast(x, DType::kInt32) : x;
  return cast(emit_final("index_select", {movable, positions, axis}, like(movable, shape)), x.dtype());
}

Value embedded(const Call& op, const Type& type) {
  const Shape& starts = op.sizes("starts");
  const Ints steps = op.ints("steps");
  Value x = op[0];
  for (int axis = 0; axis < x.rank(); ++axis) {
    const Size extent = x.dim(axis), &start = starts[axis], after = type.shape[axis] - start - extent;
    if (steps[axis] == 1 && start.is(0) && after.is(0)) continue;
    const auto filling = [&](const Size& count) {
      Shape shape = x.shape();
      shape[axis] = count;
      return constant(op.literal("fill"), x.dtype(), shape);
    };
    if (steps[axis] == 1 && start.is_constant() && after.is_constant() &&
        std::min(start.constant(), after.constant()) >= 0) {
      Values parts = {filling(start), x, filling(after)};
      std::erase_if(parts, [&](Value part) { return part != x && part.dim(axis).is(0); });
      x = concatenate(parts, axis);
      continue;
    }
    // Positions outside x read the filling, which is put after it.
    const Value distance = iota({type.shape[axis]}, 0) - size_value(start), end = size_value(extent);
    const Value position = distance / Scalar(steps[axis]);
    const Value is_inside = equal(position * Scalar(steps[axis]), distance) & (position >= 0) & (position < end);
    x = selected(concatenate({x, filling(1)}, axis), where(is_inside, position, end), axis);
  }
  return x;
}

Value window_positions(const Call& op, const Size& count, const Size& taps) {
  return iota({count, taps}, 0) * Scalar(op.integer("stride")) +
         iota({count, taps}, 1) * Scalar(op.integer("dilation"));
}

Value windowed(const Call& op, const Type& type) {
  const auto axis = static_cast<int>(op.integer("axis"));
  Shape shape(type.shape.begin(), type.shape.end() - 1);
  shape.insert(shape.begin() + axis + 1, type.shape.back());
  const Value taps = selected(op[0], flattened(window_positions(op, shape[axis], shape[axis + 1])), axis);
  return move_axis(reshape(taps, shape), axis + 1, type.rank() - 1);
}

Value folded(const Call& op, const Type& type) {
  const auto axis = static_cast<int>(op.integer("axis"));
  Shape aligned(op[0].rank(), 1);
  aligned[axis] = op[0].dim(axis);
  aligned.back() = op[0].dim(-1);
  const Ints axes = axes_but(type.rank(), axis);
  const Value positions = reshape(window_positions(op, aligned[axis], aligned.back()), aligned);
  return scatter(constant(0, type.dtype, type.shape), op[0], {positions}, axes, Combine::kSum);
}

Value strided(const Call& op, const Type& type) {
  Value position = broadcast_to(size_value(op.sizes("offset")[0]), type.shape);
  for (int axis = 0; axis < type.rank(); ++axis) {
    position = position + iota(type.shape, axis) * size_value(op.sizes("strides")[axis]);
  }
  return reshape(selected(op[0], flattened(position), 0), type.shape);
}

/// For a gather or a scatter: the row-major position in the first operand of each element of `shape`.
Value flat_positions(const Call& op, const Shape& shape) {
  const Values indices = op.tensors("indices");
  const Ints axes = op.ints("axes");
  Value position = constant(0, DType::kInt64);
  for (std::size_t axis = 0, next = 0; axis < axes.size(); ++axis) {
    Value index;
    if (axes[axis] < 0) {
      index = cast(unbroadcast(indices[next++]), DType::kInt64);
    } else {
      Shape aligned(shape.size() - axes[axis], 1);
      aligned[0] = shape[axes[axis]];
      index = iota(aligned, 0);
    }
    position = axis == 0 ? index : position * size_value(op[0].shape()[axis]) + index;
  }
  return flattened(broadcast_to(position, shape));
}

Value gathered(const Call& op, const Type& type) {
  if (stretches(op)) return expanded(op, type);
  return reshape(selected(flattened(op[0]), flat_positions(op, type.shape), 0), type.shape);
}

Value scattered(const Call& op, const Type& type) {
  constexpr std::array<const char*, 5> kReductions = {"assign", "add", "mul", "amax", "amin"};
  const DType dtype = type.dtype < DType::kInt32 ? DType::kInt32 : type.dtype;
  const Value base = cast(flattened(op[0]), dtype), updates = cast(flattened(op[1]), dtype);
  const Value written = emit_final(
      "put_along_axis", {base, flat_positions(op, op[1].shape()), updates, 0, kReductions.at(op.integer("combine"))},
      base.type().without_contents());
  return cast(reshape(written, type.shape), type.dtype);
}

Value reduced(const Call& op, const Type& type) {
  const auto combine = static_cast<Combine>(op.integer("combine"));
  const Ints axes = op.ints("axes");
  if (type.dtype == DType::kBool) {
    return emit_final(combine == Combine::kSum || combine == Combine::kMax ? "any" : "all", {op[0], axes}, type);
  }
  const Value x = is_integer(type.dtype) ? cast(op[0], DType::kInt64) : op[0];
  constexpr std::array<const char*, 5> kNames = {"", "sum", "prod", "max", "min"};
  return cast(emit_final(kNames.at(op.integer("combine")), {x, axes}, like(x, type.shape)), type.dtype);
}

/// As a batch of matrix products.
Value contracted(const Call& op, const Type& type) {
  const std::array<Ints, 2> labels = {op.ints("a_labels"), op.ints("b_labels")};
  const auto axis_of = [&](int side, std::int64_t label) {
    const auto found = std::find(labels[side].begin(), labels[side].end(), label);
    return found == labels[side].end() ? -1 : found - labels[side].begin();
  };
  Ints batch, rows, columns, summed;
  for (const std::int64_t label : labels[0]) {
    (label >= type.rank() ? summed : axis_of(1, label) < 0 ? rows : batch).push_back(label);
  }
  for (const std::int64_t label : labels[1]) {
    if (axis_of(0, label) < 0) columns.push_back(label);
  }
  const auto matrices = [&](int side, const Ints& first, const Ints& second) {
    Ints order;
    Shape shape;
    for (const Ints* group : {&std::as_const(batch), &first, &second}) {
      shape.emplace_back(1);
      for (const std::int64_t label : *group) {
        order.push_back(axis_of(side, label));
        shape.back() = shape.back() * op[side].dim(order.back());
      }
    }
    return reshape(transpose(op[side], order), shape);
  };
  const Value a = matrices(0, rows, summed), b = matrices(1, summed, columns);
  const Value product = emit_final("matmul", {a, b}, like(a, {a.dim(0), a.dim(1), b.dim(2)}));
  Ints order = batch;
  order.insert(order.end(), rows.begin(), rows.end());
  order.insert(order.end(), columns.begin(), columns.end());
  Shape shape;
  for (const std::int64_t label : order) shape.push_back(type.shape[label]);
  Ints permutation = all_axes(static_cast<int>(order.size()));
  std::sort(permutation.begin(), permutation.end(),
            [&](std::int64_t i, std::int64_t j) { return order[i] < order[j]; });
  return reshape(transpose(reshape(product, shape), permutation), type.shape);
}

Value scanned(const Call& op, const Type& type) {
  if (op.has("factors")) return {};
  constexpr std::array<const char*, 5> kNames = {"cumsum", "cumprod", "logcumsumexp", "cummax", "cummin"};
  const std::int64_t axis = op.integer("axis");
  const Ints turned = op.flag("reverse") ? Ints{axis} : Ints();
  Types types = {type};
  if (static_cast<Scan>(op.integer("kind")) >= Scan::kMax) types.push_back({DType::kInt64, type.shape});
  return flip(emit_final(make_call(kNames.at(op.integer("kind")), {flip(op[0], turned), axis}), types)[0], turned);
}

Value drawn_bits(const Call& /*op*/, const Type& type) {
  constexpr int kBits = 22;
  Value bits = constant(0, DType::kInt64);
  for (int drawn = 0; drawn < 64; drawn += kBits) {
    const Shape shape = type.shape.empty() ? Shape{1} : type.shape;
    bits = bits * (1 << kBits) + emit_final("randint", {0, 1 << kBits, shape}, {DType::kInt64, shape});
  }
  return reshape(bits, type.shape);
}

Value sorted(const Call& op, const Type& type) {
  const Call sort = make_call("argsort", {op[0], -1, op.flag("descending"), true});
  const Value positions = emit_final(sort, {op[0].type().without_contents(), {DType::kInt64, op[0].shape()}})[1];
  return slice_axis(positions, type.rank() - 1, 0, type.shape.back());
}

Value log_gamma(const Call& op, const Type& type) {
  const std::int64_t order = op.integer("order");
  if (order > 1) return emit_final("polygamma", {op[0], order - 1}, type);
  return emit_final(order == 0 ? "lgamma" : "digamma", {op[0]}, type);
}

Value incomplete_gamma(const Call& op, const Type& type) {
  // Paddle's kernel computes only the first row of a matrix.
  const Value upper =
      reshape(emit_final("gammaincc", {flattened(op[0]), flattened(op[1])}, {type.dtype, {type.numel()}}), type.shape);
  return op.flag("is_upper") ? upper : 1 - upper;
}

/// Euclid's algorithm, on all elements at once.
Value greatest_divisor(const Call& op, const Type& type) {
  const auto goes_on = [](Value divisor) { return emit("any", {not_equal(divisor, 0)}); };
  const Values initial = {abs(cast(op[0], DType::kInt64)), abs(cast(op[1], DType::kInt64))};
  Region body = std::make_unique<Block>(&Builder::current().block());
  {
    const Builder inside(*body);
    const Value a = body->add_argument({DType::kInt64, type.shape}), b = body->add_argument(a.type());
    const Value rest = a % maximum(b, 1);
    emit_all("yield", {Values{goes_on(rest), where(equal(b, 0), a, b), rest}});
  }
  return cast(Builder::current().emit(make_call("while", {goes_on(initial[1]), initial}), std::move(body))[0],
              type.dtype);
}

/// The values first.
Values singular_triplets(const Call& op) {
  if (!op.flag("has_vectors")) return {emit("svdvals", {op[0]})};
  const Values parts = emit_all("svd", {op[0], op.flag("is_full")});
  return {parts[1], parts[0], parts[2]};
}

const std::map<std::string_view, Value (*)(const Call&, const Type&)> kRules = {
    {"prim.constant", filled},
    {"prim.undefined", filled},
    {"prim.iota", counted},
    {"prim.sizes",
     [](const Call& op, const Type& type) {
       return cast(reshape(sizes_value(op.sizes("values")), type.shape), type.dtype);
     }},
    {"prim.random_bits", drawn_bits},
    {"prim.checked", [](const Call& op, const Type&) { return op[0]; }},
    {"prim.cast",
     [](const Call& op, const Type& type) {
       return emit_final("cast", {op[0], type.dtype}, type);
     }},
    {"prim.rem",
     [](const Call& op, const Type& type) {
       const Value size = emit_final("remainder", {abs(op[0]), abs(op[1])}, type);
       return where(op[0] < 0, -size, size);
     }},
    {"prim.select",
     [](const Call& op, const Type& type) {
       return emit_final("where", {op[2], op[0], op[1]}, type);
     }},
    {"prim.reshape", reshaped},
    {"prim.transpose",
     [](const Call& op, const Type& type) {
       return emit_final("transpose", {op[0], op.ints("permutation")}, type);
     }},
    {"prim.broadcast", expanded},
    {"prim.concatenate",
     [](const Call& op, const Type& type) {
       return emit_final("concat", {op.operands, op.integer("axis")}, type);
     }},
    {"prim.slice", sliced},
    {"prim.update_slice", updated},
    {"prim.embed", embedded},
    {"prim.windows", windowed},
    {"prim.fold", folded},
    {"prim.strided", strided},
    {"prim.gather", gathered},
    {"prim.scatter", scattered},
    {"prim.diagonal",
     [](const Call& op, const Type& type) {
       return emit_final("diagonal", {op[0], 0, -2, -1}, type);
     }},
    {"prim.reduce", reduced},
    {"prim.contract", contracted},
    {"prim.scan", scanned},
    {"prim.gcd", greatest_divisor},
    {"prim.log_gamma", log_gamma},
    {"prim.incomplete_gamma", incomplete_gamma},
    {"prim.sorted_positions", sorted},
    {"prim.insertion_points",
     [](const Call& op, const Type& type) {
       return emit_final("searchsorted", {op[0], op[1], false, op.flag("after_equals")}, type);
     }},
    {"prim.repeated_positions",
     [](const Call& op, const Type& type) {
       return emit_final("repeat_interleave_with_tensor_index", {iota(op[0].shape(), 0), cast(op[0], DType::kInt64), 0},
                         type);
     }},
    {"prim.triangular_solve",
     [](const Call& op, const Type& type) {
       return emit_final("triangular_solve", {op[0], op[1], op.flag("upper"), false, op.flag("is_unit")}, type);
     }},
};

}  // namespace

Values rewritten_primitive(const Call& op, const Type& type) {
  const std::string& name = op.def->name;
  if (kElementwise.contains(name)) return {elementwise(kElementwise.at(name), op, type)};
  if (kRenamed.contains(name)) return {emit_final(kRenamed.at(name), {op.operands.begin(), op.operands.end()}, type)};
  if (name == "prim.svd") return singular_triplets(op);
  if (name == "prim.eigh") return emit_all("eigh", {op[0], op.flag("upper") ? "U" : "L"});
  const Value result = kRules.contains(name) ? kRules.at(name)(op, type) : Value();
  return result ? Values{result} : Values();
}

}  // namespace piragua::exporting
