// What each legacy op is in PIR. step.h explains the recipes.
#include <algorithm>
#include <charconv>
#include <cmath>
#include <numeric>
#include <utility>

#include "base/error.h"
#include "formats/legacy/step.h"

namespace piragua::saved::legacy {
namespace {

using Kind = Attribute::Kind;

ValueId with_trailing_axes(GraphBuilder& builder, ValueId x, std::int64_t count) {
  if (count <= 0) return x;
  Integers axes(count);
  std::iota(axes.begin(), axes.end(), builder.rank(x));
  Type type = builder.type(x);
  type.dims.resize(type.dims.size() + axes.size(), 1);
  return builder.emit("unsqueeze", {x, builder.int_array(axes)}, {}, type);
}

/// Joins the axes from `first` to `last`.
ValueId flattened(GraphBuilder& builder, ValueId x, std::int64_t first, std::int64_t last) {
  require(first >= 0 && first <= last && last < builder.rank(x), "axes {} to {} are not among the input's {}", first,
          last, builder.rank(x));
  if (first == last) return x;
  Type type = builder.type(x);
  for (std::int64_t axis = last; axis > first; --axis) {
    std::int64_t& size = type.dims[axis - 1];
    size = size < 0 || type.dims[axis] < 0 ? -1 : size * type.dims[axis];
    type.dims.erase(type.dims.begin() + axis);
  }
  return builder.emit("flatten", {x}, {{"start_axis", int32(first)}, {"stop_axis", int32(last)}}, type);
}

ValueId as_matrix(GraphBuilder& builder, ValueId x, std::int64_t row_axes) {
  if (row_axes == 0) return builder.reshape(x, {1, -1});
  const ValueId rows = flattened(builder, x, row_axes, builder.rank(x) - 1);
  return flattened(builder, rows, 0, row_axes - 1);
}

/// `axis` is where the operand with fewer axes starts within the other.
void broadcasting(Step& step) {
  const std::int64_t axis = step.integer("axis", -1), x_rank = step.builder.rank(step.input("X"));
  const std::int64_t extra = x_rank - step.builder.rank(step.input("Y"));
  const char* const shorter = extra < 0 ? "X" : "Y";
  if (axis >= 0) step.replaced[shorter] = with_trailing_axes(step.builder, step.input(shorter), std::abs(extra) - axis);
  step.apply();
}

void reduction(Step& step) {
  if (step.integer("reduce_all", 0) != 0) step.op.settings["dim"] = step.op.settings["axis"] = {};
  step.apply();
}

void scaled_matmul(Step& step) {
  const ValueId product = step.apply();
  if (const double alpha = step.real("alpha", 1); alpha != 1) step.set_output(step.builder.scale(product, alpha, 0));
}

void flattening_matmul(Step& step) {
  GraphBuilder& builder = step.builder;
  const ValueId x = step.input("X"), y = step.input("Y");
  const std::int64_t kept = step.integer("x_num_col_dims", 1), summed = step.integer("y_num_col_dims", 1);
  const Ids operands{flattened(builder, x, kept, builder.rank(x) - 1), as_matrix(builder, y, summed)};
  Type type = builder.type(operands[0]);
  type.dims.back() = builder.type(operands[1]).dims.back();
  ValueId product =
      builder.emit("matmul", operands, {{"transpose_x", flag(false)}, {"transpose_y", flag(false)}}, type);
  if (builder.rank(y) > summed + 1) {
    Integers shape(kept, 0);
    shape.insert(shape.end(), builder.type(y).dims.begin() + summed, builder.type(y).dims.end());
    product = builder.emit("reshape", {product, builder.int_array(shape)}, {}, step.output_type());
  }
  step.set_output(product);
}

/// The first versions of `lookup_table` and `one_hot` take indices with a last axis of size 1.
void without_last_axis(Step& step) {
  const char* const slot = step.has_input("Ids") ? "Ids" : "X";
  const ValueId ids = step.input(slot);
  const std::int64_t rank = step.builder.rank(ids);
  if (rank > 1) step.replaced[slot] = flattened(step.builder, ids, rank - 2, rank - 1);
  step.apply();
}

void fill_constant(Step& step) {
  GraphBuilder& builder = step.builder;
  const DType dtype = dtype_of_code(step.integer("dtype", 5));
  double value = step.real("value", 0);
  // The text keeps the digits that a float32 attribute loses.
  const std::string digits = step.text("str_value");
  std::from_chars(digits.data(), digits.data() + digits.size(), value);
  if (dtype == DType::kInt64) value = std::min(value, std::nextafter(0x1p63, 0));
  if (step.op.type == "fill_constant_batch_size_like") {
    const Integers shape = step.integers("shape");
    Ids sizes;
    for (std::int64_t axis = 0; axis < std::ssize(shape); ++axis) {
      sizes.push_back(axis == step.integer("output_dim_idx", 0)
                          ? builder.sizes(step.input("Input"), step.integer("input_dim_idx", 0), 1)
                          : builder.full({}, static_cast<double>(shape[axis]), DType::kInt64));
    }
    step.replaced["ShapeTensor"] = builder.int_array_of(sizes);
  }
  if (!step.has_input("ValueTensor")) {
    if (!step.has_input("ShapeTensor") && !step.has_input("ShapeTensorList")) {
      return step.set_output(builder.full(step.integers("shape"), value, dtype));
    }
    step.replaced["ValueTensor"] = builder.full({1}, value, dtype);
  }
  step.apply();
}

/// Before Paddle 2.5 each dtype had an attribute of its own for the elements.
void gather_values(Step& step) {
  for (const char* const name :
       {"bool_values", "int32_values", "int64_values", "fp16_values", "fp32_values", "fp64_values"}) {
    if (!step.reals(name).empty()) step.op.settings["values"] = step.op.settings[name];
  }
}

void assign_value(Step& step) {
  gather_values(step);
  const Integers shape = step.integers("shape");
  double count = 1;
  for (const std::int64_t size : shape) count *= static_cast<double>(std::max<std::int64_t>(size, 0));
  require(count == static_cast<double>(step.reals("values").size()), "its values do not fill its shape");
  step.replaced["Blank"] = step.builder.full(shape, 0, dtype_of_code(step.integer("dtype", 5)));
  step.apply();
}

void set_value(Step& step) {
  const bool has_tensor = step.has_input("ValueTensor");
  gather_values(step);
  if (has_tensor) step.target = "set_value_with_tensor";
  step.apply(
      fmt::format("Input {} @starts/StartsTensorList* @ends/EndsTensorList* @steps/StepsTensorList* | L:axes "
                  "L:decrease_axes= L:none_axes= {} | Out",
                  has_tensor ? "ValueTensor" : "", has_tensor ? "" : "L:shape= D:values"));
}

void assign(Step& step) {
  const ValueId x = step.input("X");
  step.set_output(step.builder.is_array(x) ? x : step.apply());
}

void write_to_array(Step& step) {
  const ValueId array = step.builder.read(step.output());
  require(step.builder.is_array(array), "'{}' is not a tensor array", step.output());
  step.replaced["Array"] = array;
  step.apply();
  step.builder.spend(array);
}

/// The axes that a slice drops. Before Paddle 2.5, one axis always stayed.
Integers dropped_axes(Step& step) {
  Integers axes = step.integers("decrease_axis");
  const bool drops_all = !axes.empty() && std::ssize(axes) == step.builder.rank(step.input("Input"));
  if (drops_all && step.output_type().dims.size() == 1) axes.pop_back();
  return axes;
}

void slice(Step& step) {
  if (step.builder.is_array(step.input("Input")) && step.output_type().kind == Type::Kind::kTensor) {
    const ValueId position = step.builder.cast(step.operand("@starts/StartsTensor/StartsTensorList*"), DType::kInt64);
    step.op.inputs.erase("EndsTensor");
    step.op.inputs.erase("EndsTensorList");
    return step.set_output(step.builder.emit("array_read", {step.input("Input"), position}, {}, step.output_type()));
  }
  step.op.settings["decrease_axis"].integers = dropped_axes(step);
  step.apply();
}

void strided_slice(Step& step) {
  const Integers dropped = dropped_axes(step);
  Type whole = step.builder.type(step.input("Input"));
  whole.dims.assign(whole.dims.size(), -1);
  Ids operands;
  for (const std::string_view word : words_of("Input @starts/StartsTensor/StartsTensorList* @ends/EndsTensor/"
                                              "EndsTensorList* @strides/StridesTensor/StridesTensorList*")) {
    operands.push_back(step.operand(word));
  }
  const ValueId part =
      step.builder.emit(step.target, operands, {{"axes", array_of(Kind::kInt32, step.integers("axes"))}},
                        dropped.empty() ? step.output_type() : whole);
  if (dropped.empty()) return step.set_output(part);
  step.set_output(step.builder.emit("squeeze", {part, step.builder.int_array(dropped)}, {}, step.output_type()));
}

void split(Step& step) {
  const bool is_even = step.integer("num", 0) > 0;
  if (is_even) step.target = "split_with_num";
  step.apply(is_even ? "X #axis=0/AxisTensor | i:num | Out*"
                     : "X @sections/SectionsTensorList* #axis=0/AxisTensor || Out*");
}

/// The first version has one scale for all axes.
void first_interpolation(Step& step) {
  const double scale = step.real("scale", 0);
  const std::int64_t axes = scale > 0 ? std::max<std::int64_t>(step.builder.rank(step.input("X")) - 2, 0) : 0;
  step.op.settings["scale"] = {.reals = std::vector<double>(axes, scale)};
  step.apply();
}

void pad2d(Step& step) {
  GraphBuilder& builder = step.builder;
  const Integers sides = step.integers("paddings");
  require(sides.size() == 4, "it needs four paddings");
  const bool is_channels_last = step.text("data_format") == "NHWC";
  const std::string mode = step.text("mode");
  const ValueId x = step.input("X"), axis = builder.int_array({is_channels_last ? 1 : 2});
  const Type volume = tensor_of(builder.dtype(x), Integers(5, -1));
  const ValueId padded = builder.emit("pad3d",
                                      {builder.emit("unsqueeze", {x, axis}, {}, volume),
                                       builder.int_array({sides[2], sides[3], sides[0], sides[1], 0, 0})},
                                      {{"mode", string(mode == "edge" ? "replicate" : mode)},
                                       {"pad_value", {Kind::kFloat64, step.real("pad_value", 0)}},
                                       {"data_format", string(is_channels_last ? "NDHWC" : "NCDHW")}},
                                      volume);
  step.set_output(builder.emit("squeeze", {padded, axis}, {}, step.output_type()));
}

void power(Step& step) {
  if (!step.has_input("FactorTensor")) return static_cast<void>(step.apply());
  const ValueId x = step.input("X");
  const ValueId exponent =
      step.builder.cast(step.builder.reshape(step.input("FactorTensor"), {}), step.builder.dtype(x));
  step.set_output(step.builder.emit("elementwise_pow", {x, exponent}, {}, step.output_type()));
}

#define CONVOLUTION "I:strides I:paddings s:padding_algorithm=EXPLICIT I:dilations i:groups=1 s:data_format=NCHW"
#define POOLING                                                                                      \
  "L:strides L:paddings b:ceil_mode=0 b:exclusive=1 s:pooling_type b:global_pooling=0 b:adaptive=0 " \
  "s:padding_algorithm=EXPLICIT"
#define INTERPOLATION                                                                                          \
  "X OutSize? SizeTensor*? Scale? | s:data_format<data_layout=NCHW i:out_d=-1 i:out_h=-1 i:out_w=-1 D:scale= " \
  "s:interp_method b:align_corners=1 i:align_mode=1 | Out"
#define SHAPE "@shape/ShapeTensor/ShapeTensorList*"

const Rule kRules[] = {
    // Element by element.
    {"abs acos acosh asin asinh atan atanh bitwise_not ceil cos cosh erf exp expm1 floor isfinite_v2>isfinite "
     "isinf_v2>isinf isnan_v2>isnan log log10 log1p log2 logical_not logsigmoid real imag reciprocal relu rsqrt "
     "sigmoid "
     "sign silu sin sinh softsign sqrt square tan tanh tanh_shrink",
     "X || Out"},
    {"elementwise_add>add elementwise_sub>subtract elementwise_mul>multiply elementwise_div>divide elementwise_pow "
     "elementwise_max>maximum elementwise_min>minimum elementwise_mod>remainder elementwise_floordiv>floor_divide "
     "equal "
     "not_equal less_than less_equal greater_than greater_equal logical_and logical_or logical_xor bitwise_and "
     "bitwise_or bitwise_xor",
     "X Y || Out", broadcasting},
    {"assign share_data>assign", "X || Out", assign},
    {"cast", "X | t:dtype<out_dtype | Out"},
    {"scale", "X #scale=1.0/ScaleTensor | f:bias=0 b:bias_after_scale=1 | Out"},
    {"increment>scale", "X #one=1.0 | f:bias<step=1 b:bias_after_scale<=1 | Out"},
    {"pow", "X | f:y<factor=1 | Out", power},
    {"clip", "X #min=-3.4e38/Min #max=3.4e38/Max || Out"},
    {"round", "X | i:decimals=0 | Out"},
    {"where", "Condition X Y || Out"},
    {"sum>add_n", "X* || Out"},
    {"gelu", "X | b:approximate=0 | Out"},
    {"hard_sigmoid>hardsigmoid", "X | f:slope=0.2 f:offset=0.5 | Out"},
    {"hard_swish>hardswish", "X | !:threshold=6 !:scale=6 !:offset=3 | Out"},
    {"swish", "X | !:beta=1 | Out"},
    {"relu6", "X | !:threshold=6 | Out"},
    {"leaky_relu", "X | d:negative_slope<alpha=0.02 | Out"},
    {"elu", "X | f:alpha=1 | Out"},
    {"selu", "X | f:scale f:alpha | Out"},
    {"mish", "X | f:lambda<threshold=20 | Out"},
    {"softplus", "X | d:beta=1 d:threshold=20 | Out"},
    {"brelu>hardtanh", "X | f:t_min=0 f:t_max=24 | Out"},
    {"prelu", "X Alpha | s:data_format=NCHW s:mode=all | Out"},

    // Sources.
    {"fill_constant>full_with_tensor fill_constant_batch_size_like>full_with_tensor",
     "ValueTensor " SHAPE " | t:dtype | Out", fill_constant},
    {"fill_any_like>full_like fill_zeros_like>full_like", "X #value=0.0 | t:dtype p:place | Out"},
    {"assign_value>assign_value_", "Blank | I:shape t:dtype D:values= p:place | Out", assign_value},
    {"range>arange", "Start End Step | t:dtype p:place | Out"},
    {"linspace", "Start Stop Num | t:dtype p:place | Out"},
    {"eye", "#num_rows #num_columns | t:dtype p:place | Out",
     [](Step& step) {
       Setting& columns = step.op.settings["num_columns"];
       if (columns.variables.empty() && step.integer("num_columns", -1) < 0) columns = step.op.settings["num_rows"];
       step.apply();
     }},
    {"uniform_random>uniform", SHAPE " #min=-1.0 #max=1.0 | t:dtype i:seed=0 p:place !:diag_num=0 | Out"},
    {"gaussian_random>gaussian", SHAPE " | f:mean=0 f:std=1 i:seed=0 t:dtype p:place | Out"},
    {"randint", SHAPE " | i:low i:high t:dtype p:place | Out"},
    {"shape", "",
     [](Step& step) {
       const ValueId x = step.input("Input");
       step.set_output(step.builder.cast(step.builder.sizes(x, 0, step.builder.rank(x)), step.output_type().dtype));
     }},
    {"size>numel", "Input || Out!"},

    // Shapes.
    {"reshape reshape2>reshape", "X @shape/ShapeTensor*/Shape || Out"},
    {"transpose transpose2>transpose", "X | I:perm<axis | Out"},
    {"squeeze squeeze2>squeeze", "X @axes || Out"},
    {"unsqueeze unsqueeze2>unsqueeze", "X @axes/AxesTensorList*/AxesTensor || Out"},
    {"flatten_contiguous_range>flatten", "X | i:start_axis=1 i:stop_axis=1 | Out"},
    {"flatten flatten2", "",
     [](Step& step) { step.set_output(as_matrix(step.builder, step.input("X"), step.integer("axis", 1))); }},
    {"concat", "X* #axis=0/AxisTensor || Out"},
    {"stack", "X* | i:axis=0 | Y"},
    {"unstack", "X | i:axis=0 i:num=0 | Y*"},
    {"unbind", "X | i:axis=0 | Out*"},
    {"split", "", split},
    {"meshgrid broadcast_tensors", "X* || Out*"},
    {"tile", "X @repeat_times/RepeatTimes/repeat_times_tensor* || Out"},
    {"expand>tile", "X @expand_times/ExpandTimes/expand_times_tensor* || Out"},
    {"expand_v2>expand", "X @shape/Shape/expand_shapes_tensor* || Out"},
    {"expand_as_v2>expand_as", "X Y? | L:target_shape= | Out"},
    {"flip reverse>flip", "X | I:axis | Out"},
    {"roll", "X @shifts/ShiftsTensor | L:axis= | Out"},
    {"repeat_interleave", "X | i:repeats<Repeats i:axis<dim=0 l:output_size=-1 | Out"},
    {"pad", "X #pad_value=0.0 | I:paddings | Out"},
    {"pad2d", "", pad2d},
    {"pad3d", "X @paddings/Paddings | s:mode=constant d:pad_value<value=0 s:data_format=NCDHW | Out"},
    {"tril_triu", "X | i:diagonal=0 | Out",
     [](Step& step) {
       step.target = step.integer("lower", 0) != 0 ? "tril" : "triu";
       step.apply();
     }},
    {"diag_v2>diag", "X | i:offset=0 f:padding_value=0 | Out"},
    {"pixel_shuffle", "X | i:upscale_factor=1 s:data_format=NCHW | Out"},
    {"shuffle_channel>channel_shuffle", "X | i:groups<group=1 s:data_format=NCHW | Out"},
    {"channel_shuffle", "X | i:groups s:data_format=NCHW | Out"},
    {"unfold", "X | I:kernel_sizes I:strides I:paddings I:dilations | Y"},

    // Reads and writes by position.
    {"slice",
     "Input @starts/StartsTensor/StartsTensorList* @ends/EndsTensor/EndsTensorList* | L:axes L:infer_flags= "
     "L:decrease_axis | Out",
     slice},
    {"strided_slice", "", strided_slice},
    {"set_value", "", set_value},
    {"gather", "X Index #axis=0/Axis || Out"},
    {"gather_nd index_sample", "X Index || Out"},
    {"index_select", "X Index | i:axis<dim=0 | Out"},
    {"take_along_axis", "Input Index | i:axis<Axis | Result"},
    {"put_along_axis", "Input Index Value | i:axis<Axis s:reduce<Reduce=assign b:include_self<Include_self=1 | Result"},
    {"scatter", "X Ids Updates | b:overwrite=1 | Out"},
    {"scatter_nd_add", "X Index Updates || Out"},
    {"index_put", "x indices* value | b:accumulate=0 | out"},
    {"masked_select", "X Mask || Y"},
    {"where_index>nonzero", "Condition || Out"},
    {"lookup_table_v2>embedding", "Ids W | l:padding_idx=-1 b:sparse<=0 | Out"},
    {"lookup_table>embedding", "Ids W | l:padding_idx=-1 b:sparse<=0 | Out", without_last_axis},
    {"one_hot_v2>one_hot", "X #depth/depth_tensor | !:allow_out_of_range=0 | Out"},
    {"one_hot", "X #depth/depth_tensor | !:allow_out_of_range=0 | Out", without_last_axis},
    {"sequence_mask", "X #maxlen=-1/MaxLenTensor | t:out_dtype | Y"},
    {"gather_tree", "Ids Parents || Out"},

    // Reductions and orders.
    {"reduce_sum>sum", "X @dim=0 | t:dtype<out_dtype b:keepdim<keep_dim=0 | Out!", reduction},
    {"reduce_mean>mean reduce_max>max reduce_min>min", "X @dim=0 | b:keepdim<keep_dim=0 | Out!", reduction},
    {"reduce_prod>prod", "X @dim=0 | b:keepdim<keep_dim=0 b:reduce_all=0 | Out!", reduction},
    {"reduce_all>all reduce_any>any", "X | L:axis<dim=0 b:keepdim<keep_dim=0 | Out!", reduction},
    {"logsumexp", "X | I:axis= b:keepdim=0 b:reduce_all=0 | Out!", reduction},
    {"mean>mean_all", "X || Out!"},
    {"p_norm", "X | f:porder=2 i:axis=-1 f:epsilon=1e-12 b:keepdim=0 b:asvector=0 | Out!"},
    {"cumsum", "X #axis=-1 | b:flatten=0 b:exclusive=0 b:reverse=0 | Out"},
    {"arg_max>argmax arg_min>argmin", "X #axis=-1 | b:keepdims=0 b:flatten=0 t:dtype | Out!"},
    {"top_k>topk top_k_v2>topk", "X #k=1/K | i:axis=-1 b:largest=1 b:sorted=1 | Out Indices"},
    {"argsort", "X | i:axis=-1 b:descending=0 b:stable=0 | Out Indices"},

    // Products and layers.
    {"matmul_v2>matmul", "X Y | b:transpose_x<trans_x=0 b:transpose_y<trans_y=0 | Out!"},
    {"matmul", "X Y | b:transpose_x<transpose_X=0 b:transpose_y<transpose_Y=0 !:head_number=1 | Out!", scaled_matmul},
    {"mul", "", flattening_matmul},
    {"bmm", "X Y || Out"},
    {"einsum", "Operands* | s:equation | Out ~InnerCache* ~XShape*"},
    {"conv2d depthwise_conv2d conv3d", "Input Filter | " CONVOLUTION " | Output"},
    {"conv2d_transpose depthwise_conv2d_transpose",
     "Input Filter @output_size | I:output_padding= " CONVOLUTION " | Output"},
    {"deformable_conv deformable_conv_v1>deformable_conv",
     "Input Offset Filter Mask? | I:strides I:paddings I:dilations i:deformable_groups=1 i:groups=1 i:im2col_step=64 | "
     "Output"},
    {"pool2d", "X @ksize | s:data_format=NCHW " POOLING " | Out"},
    {"pool3d", "X | L:kernel_size<ksize s:data_format=NCDHW " POOLING " | Out"},
    {"max_pool2d_with_index",
     "X | I:kernel_size<ksize I:strides I:paddings b:global_pooling=0 b:adaptive=0 b:ceil_mode=0 | Out Mask"},
    {"batch_norm>batch_norm_ sync_batch_norm>batch_norm_",
     "X Mean Variance Scale? Bias? | b:is_test=0 f:momentum=0.9 f:epsilon=1e-5 s:data_format<data_layout=NCHW "
     "b:use_global_stats=0 b:trainable_statistics=0 | Y ~MeanOut ~VarianceOut ~SavedMean ~SavedVariance "
     "~ReserveSpace:uint8"},
    {"layer_norm", "X Scale? Bias? | f:epsilon=1e-5 i:begin_norm_axis=1 | Y Mean Variance"},
    {"group_norm", "X Scale? Bias? | d:epsilon=1e-5 i:groups s:data_format<data_layout=NCHW | Y Mean Variance"},
    {"instance_norm", "X Scale? Bias? | f:epsilon=1e-5 | Y SavedMean SavedVariance"},
    {"affine_channel", "X Scale Bias | s:data_layout=NCHW | Out"},
    {"norm", "X | i:axis=1 f:epsilon=1e-10 b:is_test=0 | Out Norm"},
    {"softmax log_softmax", "X | i:axis=-1 | Out"},
    {"dropout",
     "X Seed? #dropout_prob=0.5 | b:is_test=0 s:mode<dropout_implementation=downgrade_in_infer i:seed=0 b:fix_seed=0 | "
     "Out Mask:uint8"},
    {"rnn",
     "Input PreState* WeightList* SequenceLength? Blank | f:dropout_prob=0 b:is_bidirec=0 i:input_size i:hidden_size "
     "i:num_layers=1 s:mode i:seed=0 b:is_test=0 | Out ~DropoutState:uint8 State* ~Reserve:uint8",
     [](Step& step) {
       step.replaced["Blank"] = step.builder.full({0}, 0, DType::kUInt8);
       step.apply();
     }},
    {"nearest_interp_v2>nearest_interp linear_interp_v2>linear_interp bilinear_interp_v2>bilinear_interp "
     "bicubic_interp_v2>bicubic_interp trilinear_interp_v2>trilinear_interp",
     INTERPOLATION},
    {"nearest_interp linear_interp bilinear_interp bicubic_interp trilinear_interp", INTERPOLATION,
     first_interpolation},
    {"grid_sampler>grid_sample", "X Grid | s:mode=bilinear s:padding_mode=zeros b:align_corners=1 | Output"},
    {"fft_r2c", "X | L:axes s:normalization b:forward b:onesided | Out"},

    // Losses.
    {"bce_loss", "X Label || Out"},
    {"huber_loss", "X Y | f:delta | Out Residual"},
    {"sigmoid_cross_entropy_with_logits", "X Label pos_weight? | b:normalize=0 i:ignore_index=-100 | Out"},
    {"softmax_with_cross_entropy>cross_entropy_with_softmax",
     "Logits Label | b:soft_label=0 b:use_softmax=1 b:numeric_stable_mode=1 i:ignore_index=-100 i:axis=-1 | Softmax "
     "Loss"},

    // Detection.
    {"roi_align",
     "X ROIs RoisNum | i:pooled_height=1 i:pooled_width=1 f:spatial_scale=1 i:sampling_ratio=-1 b:aligned=0 | Out"},
    {"nms", "Boxes | f:threshold<iou_threshold=1 | KeepBoxesIdxs"},
    {"multiclass_nms>multiclass_nms3 multiclass_nms2>multiclass_nms3 multiclass_nms3",
     "BBoxes Scores RoisNum? | f:score_threshold i:nms_top_k i:keep_top_k f:nms_threshold=0.3 b:normalized=1 "
     "f:nms_eta=1 i:background_label=0 | Out Index:int32 NmsRoisNum:int32"},
    {"matrix_nms",
     "BBoxes Scores | f:score_threshold i:nms_top_k i:keep_top_k f:post_threshold=0 b:use_gaussian=0 "
     "f:gaussian_sigma=2 "
     "i:background_label=0 b:normalized=1 | Out Index:int32 RoisNum:int32"},
    {"generate_proposals_v2>generate_proposals",
     "Scores BboxDeltas ImShape Anchors Variances | i:pre_nms_top_n<pre_nms_topN i:post_nms_top_n<post_nms_topN "
     "f:nms_thresh f:min_size f:eta b:pixel_offset=1 | RpnRois RpnRoiProbs RpnRoisNum:int32"},
    {"distribute_fpn_proposals",
     "FpnRois RoisNum | i:min_level i:max_level i:refer_level i:refer_scale b:pixel_offset=1 | MultiFpnRois* "
     "MultiLevelRoIsNum* RestoreIndex"},
    {"prior_box",
     "Input Image | F:min_sizes F:max_sizes= F:aspect_ratios= F:variances= b:flip=1 b:clip=1 f:step_w=0 f:step_h=0 "
     "f:offset=0.5 b:min_max_aspect_ratios_order=0 | Boxes Variances"},
    {"yolo_box",
     "X ImgSize | I:anchors i:class_num f:conf_thresh=0.01 i:downsample_ratio=32 b:clip_bbox=1 f:scale_x_y=1 "
     "b:iou_aware=0 f:iou_aware_factor=0.5 | Boxes Scores"},
    {"box_coder",
     "PriorBox PriorBoxVar? TargetBox | s:code_type=encode_center_size b:box_normalized=1 i:axis=0 F:variance= | "
     "OutputBox"},

    // Tensor arrays.
    {"write_to_array>array_write_", "Array X I || Out", write_to_array},
    {"read_from_array>array_read", "X I || Out"},
    {"lod_array_length>array_length", "X || Out"},
    {"tensor_array_to_tensor>array_to_tensor", "X | i:axis=0 b:use_stack=0 | Out OutIndex:int32"},
};

#undef CONVOLUTION
#undef POOLING
#undef INTERPOLATION
#undef SHAPE

/// By legacy name: the rule, and the PIR op's name.
const std::map<std::string_view, std::pair<const Rule*, std::string_view>>& rules() {
  static const auto all = [] {
    std::map<std::string_view, std::pair<const Rule*, std::string_view>> found;
    for (const Rule& rule : kRules) {
      for (const std::string_view pair : words_of(rule.names)) {
        const std::vector<std::string_view> names = words_of(pair, '>');
        found[names.front()] = {&rule, names.back()};
      }
    }
    return found;
  }();
  return all;
}

}  // namespace

bool has_rule(std::string_view legacy_op) { return rules().contains(legacy_op); }

void translate_by_rule(GraphBuilder& builder, const OpDesc& op) {
  const auto& [rule, target] = rules().at(op.type);
  Step step(builder, op, std::string(target), rule->recipe);
  if (rule->translate != nullptr) {
    rule->translate(step);
  } else {
    step.apply();
  }
  step.require_inputs_used();
}

}  // namespace piragua::saved::legacy
