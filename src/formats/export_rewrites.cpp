// Where an op of ours takes or means more than Paddle's op of that name.
#include <algorithm>
#include <map>
#include <string>

#include "formats/export_parts.h"
#include "ops/builder.h"
#include "ops/size_checks.h"
#include "ops/vocabulary.h"

namespace piragua::exporting {
namespace {

struct Site : Call {
  explicit Site(const Operation& op) : Call(op), results(op.results()), type(op.result().type()) {}

  Values decomposed() const { return def->rules.decompose(*this); }
  Values decomposed_unless(bool fits) const { return fits ? Values() : decomposed(); }
  Values as(const Call& call) const { return emit_final(call, types_of(results)); }
  bool uses(std::size_t result) const { return result < results.size() && !results[result].uses().empty(); }

  Values results;
  Type type;
};

/// Whether a list of names, which starts and ends with a space, holds one.
bool lists(std::string_view names, const std::string& name) {
  return names.find(' ' + name + ' ') != std::string_view::npos;
}

/// Paddle's front casts the operands of these to one dtype, and its kernels rely on that.
constexpr std::string_view kOfOneDType =
    " add subtract multiply divide floor_divide trunc_divide remainder elementwise_pow maximum minimum fmax fmin atan2"
    " copysign heaviside nextafter equal not_equal less_than less_equal greater_than greater_equal equal_all "
    "logical_and"
    " logical_or logical_xor bitwise_and bitwise_or bitwise_xor concat stack add_n matmul lerp kron ";
/// Paddle has these for neither bool nor the narrow integers.
constexpr std::string_view kArithmetic =
    " add subtract multiply divide floor_divide trunc_divide remainder elementwise_pow maximum minimum max min amax "
    "amin prod ";
/// Paddle has these for no bools, and the second list for no integers either.
constexpr std::string_view kNotOnBools =
                               " full_like diag diag_embed meshgrid take_along_axis put_along_axis index_sample "
                               "index_add scatter pad crop unstack"
                               " repeat_interleave repeat_interleave_with_tensor_index multiplex ",
                           kOnlyOnFloats = " round matmul mv multi_dot trace ";
/// These make floats of integers in Paddle too.
constexpr std::string_view kOnIntegers =
    " cast one_hot embedding embedding_with_scaled_gradient full_like where bincount sequence_mask ";
/// Paddle's op of the same name takes other arguments, or gives other answers.
constexpr std::string_view kUnlike =
    " full arange linspace logspace eye einsum set_value accuracy isclose allclose fold gammaincc log_loss expand_as "
    "mode"
    " var std unpool3d as_strided tensor_unfold view_dtype ";

bool have_one_dtype(const Values& values) {
  return std::all_of(values.begin(), values.end(), [&](Value value) { return value.dtype() == values[0].dtype(); });
}

/// Paddle's op does not broadcast.
Values selection(const Site& op) {
  return op.decomposed_unless(op[0].dtype() == DType::kBool && op[1].dtype() == op[2].dtype() &&
                              op[0].shape() == op[1].shape() && op[1].shape() == op[2].shape());
}

Values convolution(const Site& op) {
  const Value bias = op.tensor("bias");
  Call plain = op;
  // Paddle's depthwise kernel fails on some paddings.
  if (op.def->name == "depthwise_conv2d_transpose") plain.def = &op_named("conv2d_transpose");
  if (op.def->name.ends_with("transpose")) {
    const Ints extra = op.ints("output_padding"), strides = op.ints("strides");
    for (std::size_t i = 0; i < extra.size(); ++i) {
      if (extra[i] >= strides[i % strides.size()]) return op.decomposed();
    }
  }
  if (!bias) return op.as(plain);
  plain.set_literal("bias", {});
  Shape aligned(op.type.rank(), 1);
  (op.text("data_format").ends_with('C') ? aligned.back() : aligned[1]) = bias.numel();
  return {op.as(plain)[0] + reshape(bias, aligned)};
}

Values linear(const Site& op) {
  if (!have_one_dtype(op.operands)) return {};
  const Value product = emit("matmul", {op[0], op[1]});
  return {op.has("bias") ? emit("add", {product, op[2]}) : product};
}

Values pooling(const Site& op) {
  if (!op.flag("adaptive")) return {};
  Shape counts = op.sizes(op.has("output_size") ? "output_size" : "kernel_size");
  const int first = op.text("data_format").ends_with('C') ? 1 : 2;
  for (std::int64_t i = 0; i < std::ssize(counts); ++i) counts[i] = counts[i].is(-1) ? op[0].dim(first + i) : counts[i];
  const bool is_known = std::all_of(counts.begin(), counts.end(), [](const Size& size) { return size.is_constant(); });
  if (op.text("pooling_type") != "avg" || (!is_known && op.def->name != "pool2d")) return op.decomposed();
  Call call = op;
  call.set_literal("output_size", {});
  call.set_literal("kernel_size", counts);
  return op.as(call);
}

Values interpolation(const Site& op) {
  Call call = op;
  const Shape& sizes = op.sizes(op.sizes("size_tensor").empty() ? "out_size" : "size_tensor");
  const bool is_known = std::all_of(sizes.begin(), sizes.end(), [](const Size& size) { return size.is_constant(); });
  call.set_literal("size_tensor", Shape());
  call.set_literal("out_size", is_known ? Shape() : sizes);
  if (!sizes.empty()) {
    call.set_literal("scale", {});
    call.set_literal("scale_tensor", {});
  }
  std::size_t back = 0;
  for (const char* name : {"out_w", "out_h", "out_d"}) {
    if (++back <= sizes.size()) call.set_literal(name, Scalar(is_known ? sizes[sizes.size() - back].constant() : -1));
  }
  return op.as(call);
}

/// Where we drop an axis, its start is an index and its end does not count.
Values slicing(const Site& op) {
  const bool is_plain = op.def->name == "slice";
  Ints axes = op.ints("axes"), dropped = op.ints(is_plain ? "decrease_axis" : "decrease_axes");
  const Ints ones(axes.size(), 1), inserted = is_plain ? Ints() : op.ints("none_axes");
  if (axes.empty() || !inserted.empty() || (!is_plain && op.ints("strides") != ones)) return op.decomposed();
  for (std::int64_t& axis : dropped) axis = normalize_axis(axis, op[0].rank());
  Shape starts = op.sizes("starts"), ends = op.sizes("ends");
  Ints flags;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    axes[i] = normalize_axis(axes[i], op[0].rank());
    if (std::count(dropped.begin(), dropped.end(), axes[i]) > 0) {
      if (!starts[i].is_constant()) starts[i] = wrap_negative(starts[i], op[0].dim(axes[i]));
      ends[i] = starts[i].is(-1) ? INT32_MAX : starts[i] + 1;
    }
    flags.push_back(starts[i].is_constant() && ends[i].is_constant() ? 1 : -1);
  }
  return op.as(make_call("slice", {op[0], axes, starts, ends, flags, dropped}));
}

/// One index tensor takes whole slices, which is far cheaper than an index for each element.
Values indexing(const Site& op) {
  if (op.operands.size() != 2 || !is_integer(op[1].dtype()) || op[0].dtype() < DType::kInt32) return {};
  const int axis = normalize_axis(op.ints("axes")[0], op[0].rank());
  const Value index = reshape(cast(op[1], DType::kInt64), {op[1].numel()});
  const Value position = where(index < 0, index + size_value(op[0].dim(axis)), index);
  return {reshape(emit("index_select", {op[0], position, axis}), op.type.shape)};
}

Values clipping(const Site& op) {
  if (op.type.dtype != op[0].dtype()) return op.decomposed();
  if (op.has("min") && op.has("max")) return {};
  if (!is_float(op.type.dtype)) return op.decomposed();
  Call call = op;
  if (!op.has("min")) call.set_literal("min", lowest_of(op.type.dtype));
  if (!op.has("max")) call.set_literal("max", highest_of(op.type.dtype));
  return Builder::current().emit(call);
}

Values dropout(const Site& op) {
  if (op.text("mode") != "downscale_in_infer") return {};
  Call call = op;
  call.set_literal("mode", std::string("downgrade_in_infer"));
  return Builder::current().emit(call);
}

Values recurrence(const Site& op) {
  if (op.uses(1) || is_half(op.type.dtype)) return op.decomposed();
  Call call = op;
  // In test mode Paddle keeps nothing for backward. Without dropout, that is the only difference.
  if (op.number("dropout_prob") == 0 || op.integer("num_layers") == 1) call.set_literal("is_test", Scalar(false));
  call.set("dropout_state_in", {constant(0, DType::kUInt8, {1})});
  if (op.has("sequence_length")) call.set("sequence_length", {cast(op.tensor("sequence_length"), DType::kInt32)});
  return op.as(call);
}

/// Paddle's other results hold other things.
Values normalization(const Site& op) {
  constexpr double kMostEpsilon = 1e-3;
  return op.decomposed_unless(!op.uses(1) && !op.uses(2) &&
                              (op.def->name != "layer_norm" || op.number("epsilon") <= kMostEpsilon));
}

Values splitting(const Site& op) {
  Call call = op;
  call.set_literal("axis", Scalar(normalize_axis(op.integer("axis"), op[0].rank())));
  return op.as(call);
}

Values sorting(const Site& op) {
  Call call = op;
  call.set_literal("stable", Scalar(true));
  return op.as(call);
}

Values fourier(const Site& op) {
  Call call = op;
  Shape axes;
  for (const std::int64_t axis : op.ints("axes")) axes.emplace_back(normalize_axis(axis, op[0].rank()));
  call.set_literal("axes", axes);
  const DType part = real_dtype(op.type.dtype);
  Value x = cast(op[0], op.def->name == "fft_r2c" ? part : complex_dtype(part));
  for (std::size_t i = 0; op.has("lengths") && i < axes.size(); ++i) {
    Size length = op.sizes("lengths").at(i);
    if (op.def->name == "fft_c2r" && i + 1 == axes.size()) {
      if (!length.is_constant()) return op.decomposed();
      call.set_literal("last_dim_size", Scalar(length.constant()));
      length = length.constant() / 2 + 1;
    }
    Shape shape = x.shape();
    shape[axes[i].constant()] = length;
    x = embed(x, shape, Shape(shape.size(), 0), Ints(shape.size(), 1));
  }
  call.set_literal("lengths", {});
  call.set("x", {x});
  return op.as(call);
}

/// Boxes of different groups are moved apart, so that they cannot overlap.
Values suppression(const Site& op) {
  if (!op.has("groups")) return {};
  const Value boxes = cast(op[0], DType::kFloat64), groups = insert_axis(cast(op.tensor("groups"), DType::kFloat64), 1);
  return {emit("nms", {boxes + groups * (sum(abs(boxes), {0, 1}) + 1), op.number("threshold")})};
}

Values solving_by_factors(const Site& op) {
  const Values factors = emit_all("lu_unpack", {op[1], op[2]});
  const Value whole = emit("matmul", {factors[0], emit("matmul", {factors[1], factors[2]})});
  const std::string& form = op.text("trans");
  const Value turned = form == "N" ? whole : move_axis(whole, whole.rank() - 1, whole.rank() - 2);
  return {emit("solve", {form == "C" ? conj(turned) : turned, op[0]})};
}

Values least_squares(const Site& op) {
  if (op.has("rcond")) return {};
  const double epsilon = op.type.dtype == DType::kFloat64 ? 1e-15 : 1e-7;
  Call call = op;
  call.set("rcond", {size_value(max(op[0].dim(-1), op[0].dim(-2)), DType::kFloat32) * epsilon});
  return op.as(call);
}

Values part_of_real(const Site& op) {
  return is_complex(op[0].dtype()) ? Values() : Values{op.def->name == "imag" ? zeros_like(op[0]) : op[0]};
}

Values transducer(const Site& op) {
  Call call = op;
  for (const char* name : {"label", "input_lengths", "label_lengths"}) {
    call.set(name, {cast(op.tensor(name), DType::kInt32)});
  }
  return op.as(call);
}

Values edit_distance(const Site& op) {
  Call call = op;
  for (const std::string name : {"hyps", "refs"}) {
    const Value words = op.tensor(name), lengths = op.tensor(name + "length");
    call.set(name, {cast(words, DType::kInt64)});
    call.set(name + "length",
             {lengths ? cast(lengths, DType::kInt64) : broadcast_to(size_value(words.dim(1)), {words.dim(0)})});
  }
  return op.as(call);
}

Values literal(const Site& op) {
  const DType dtype = op.type.dtype, part = real_dtype(dtype);
  const std::string& bytes = *std::get<Bytes>(op.attribute("values")).data;
  if (bytes.empty()) return {constant(0, dtype, op.type.shape)};
  if (is_complex(dtype)) {
    Shape pairs = op.type.shape;
    pairs.emplace_back(2);
    return {emit("as_complex", {emit("assign_value", {std::get<Bytes>(op.attribute("values")), pairs, part})})};
  }
  const DType held = is_half(dtype) ? DType::kFloat32 : is_integer(dtype) ? std::max(dtype, DType::kInt32) : dtype;
  const auto count = static_cast<std::size_t>(op.type.numel().constant());
  std::string wide(count * size_of(held), '\0');
  for (std::size_t i = 0; i < count; ++i) {
    Scalar::load(dtype, &bytes[i * size_of(dtype)]).store(held, &wide[i * size_of(held)]);
  }
  const Bytes values{std::make_shared<const std::string>(std::move(wide))};
  return {cast(emit_final("assign_value", {values, op.type.shape, held}, {held, op.type.shape}), dtype)};
}

Values array_write(const Site& op) {
  return op.as(make_call("array_write_", {op[0], cast(op[1], op[0].dtype()), reshape(op[2], {1})}));
}

Values array_to_tensor(const Site& op) {
  if (!op.has("length")) return {};
  if (op.uses(1) || !op.flag("use_stack")) return op.decomposed();
  const int axis = normalize_axis(op.integer("axis"), op.type.rank());
  const Value whole = emit("array_to_tensor", {op[0], axis, true});
  return {slice_axis(whole, axis, 0, op.sizes("length").at(0)), Value()};
}

using Rule = Values (*)(const Site&);

const std::initializer_list<std::pair<std::string_view, Rule>> kRules = {
    {" conv2d conv3d depthwise_conv2d conv2d_transpose conv3d_transpose depthwise_conv2d_transpose ", convolution},
    {" linear ", linear},
    {" pool2d pool3d ", pooling},
    {" nearest_interp linear_interp bilinear_interp bicubic_interp trilinear_interp interp_antialias ", interpolation},
    {" slice strided_slice ", slicing},
    {" index_get ", indexing},
    {" clip ", clipping},
    {" split split_with_num ", splitting},
    {" argsort ", sorting},
    {" nms ", suppression},
    {" lu_solve ", solving_by_factors},
    {" lstsq ", least_squares},
    {" fft_c2c fft_c2r fft_r2c ", fourier},
    {" real imag conj ", part_of_real},
    {" warprnnt ", transducer},
    {" edit_distance ", edit_distance},
    {" signbit ",
     [](const Site& op) {
       return Values{is_float(op[0].dtype()) ? emit("copysign", {scalar_like(op[0], 1), op[0]}) < 0 : op[0] < 0};
     }},
    {" dropout ", dropout},
    {" rnn ", recurrence},
    {" batch_norm layer_norm rms_norm ", normalization},
    {" assign_value ", literal},
    {" array_write_ ", array_write},
    {" array_to_tensor ", array_to_tensor},
    {" negative ", [](const Site& op) { return Values{op[0] * -1}; }},
    {" where ", selection},
};

}  // namespace

Values emit_final(const Call& call, const Types& types) {
  Operation& op =
      Builder::current().block().insert(std::make_unique<Operation>(*call.def, call.operands, call.attributes, types));
  op.role = Role::kOptimize;
  return op.results();
}

Value emit_final(std::string_view op, const std::vector<Argument>& arguments, const Type& type) {
  return emit_final(make_call(op, arguments), {type})[0];
}

/// No other op has this role, since the optimizer is not exported.
bool is_final(const Operation& op) { return op.role == Role::kOptimize; }

Values rewritten(const Operation& operation) {
  const std::string& name = operation.name();
  const Site op(operation);
  if (name.starts_with("prim.")) return rewritten_primitive(op, op.type);
  if (lists(kUnlike, name) || (lists(kOfOneDType, name) && !have_one_dtype(op.operands))) return op.decomposed();
  if (lists(kArithmetic, name) && (op[0].dtype() < DType::kInt32 || op[0].dtype() != op.type.dtype)) {
    return op.decomposed();
  }
  if ((lists(kNotOnBools, name) && op.type.dtype < DType::kInt32) ||
      (lists(kOnlyOnFloats, name) && !is_inexact(op.type.dtype))) {
    return op.decomposed();
  }
  const bool starts_with_tensor =
      !op.def->parameters.empty() && op.def->parameters[0].is_tensor() && !op.operands.empty();
  if (starts_with_tensor && !is_inexact(op[0].dtype()) && is_inexact(op.type.dtype) && !lists(kOnIntegers, name)) {
    return op.def->rules.decompose ? op.decomposed() : Values{emit(name, {cast(op[0], op.type.dtype)})};
  }
  for (const auto& [names, rule] : kRules) {
    if (lists(names, name)) return rule(op);
  }
  return {};
}

}  // namespace piragua::exporting
