#include "formats/paddle_ops.h"

#include <algorithm>
#include <array>
#include <initializer_list>
#include <map>

#include "base/error.h"

namespace piragua::saved {
namespace {

/// Only the ops that export writes from one of ours are listed. Those of a row share a signature.
/// `@` marks an attribute that is passed as an operand, and `?` an optional tensor.
struct Row {
  std::string_view names, parameters, results = "out";
};

const std::initializer_list<Row> kRows = {
    {"abs acos acosh angle array_length as_complex as_real asin asinh atan atanh bernoulli bitwise_not ceil conj cos "
     "cosh det digamma eigvals erf erfinv exp expm1 floor gammaln hardswish i0 i0e i1 i1e imag inverse isfinite "
     "isinf isnan lgamma log log10 log1p log2 logical_not logsigmoid numel poisson real reciprocal relu relu6 rsqrt "
     "sigmoid sign silu sin sinh slogdet softsign sqrt square squared_l2_norm standard_gamma svdvals swish tan tanh "
     "tanh_shrink",
     "Tensor x"},
    {"add atan2 bitwise_and bitwise_or bitwise_xor bmm copysign divide dot elementwise_pow equal equal_all "
     "floor_divide fmax fmin gammaincc greater_equal greater_than heaviside kron less_equal less_than logical_and "
     "logical_or logical_xor maximum minimum multiply nextafter not_equal remainder solve subtract trunc_divide",
     "Tensor x, Tensor y"},
    {"add_n", "Tensor[] inputs"},
    {"addmm baddbmm", "Tensor input, Tensor x, Tensor y, float beta, float alpha"},
    {"affine_grid", "Tensor input, @sizes output_shape, bool align_corners"},
    {"all amax amin any", "Tensor x, longs axis, bool keepdim"},
    {"arange", "@double start, @double end, @double step, dtype dtype, place place"},
    {"argmax argmin", "Tensor x, @long axis, bool keepdims, bool flatten, dtype dtype"},
    {"argsort", "Tensor x, int axis, bool descending, bool stable", "out, indices"},
    {"array_read", "Tensor array, Tensor i"},
    {"array_to_tensor", "Tensor x, int axis, bool use_stack", "out, out_index:int32"},
    {"array_write_", "Tensor array, Tensor x, Tensor i"},
    {"assign_value", "ints shape, dtype dtype, scalars values, place place"},
    {"batch_norm_",
     "Tensor x, Tensor mean, Tensor variance, Tensor scale?, Tensor bias?, bool is_test, float momentum, float "
     "epsilon, str data_format, bool use_global_stats, bool trainable_statistics",
     "out, mean_out, variance_out, saved_mean, saved_variance, reserve_space:uint8"},
    {"bce_loss", "Tensor input, Tensor label"},
    {"bicubic_interp bilinear_interp interp_antialias linear_interp nearest_interp trilinear_interp",
     "Tensor x, Tensor out_size?, Tensor[] size_tensor?, Tensor scale_tensor?, str data_format, int out_d, int "
     "out_h, int out_w, doubles scale, str interp_method, bool align_corners, int align_mode"},
    {"bilinear", "Tensor x, Tensor y, Tensor weight, Tensor bias?"},
    {"bincount", "Tensor x, Tensor weights?, @int minlength"},
    {"binomial", "Tensor count, Tensor prob"},
    {"bitwise_left_shift bitwise_right_shift", "Tensor x, Tensor y, bool is_arithmetic"},
    {"box_coder",
     "Tensor prior_box, Tensor prior_box_var?, Tensor target_box, str code_type, bool box_normalized, int axis, "
     "floats variance"},
    {"broadcast_tensors", "Tensor[] input", "out[]"},
    {"cast", "Tensor x, dtype dtype"},
    {"celu elu", "Tensor x, float alpha"},
    {"channel_shuffle", "Tensor x, int groups, str data_format"},
    {"cholesky", "Tensor x, bool upper"},
    {"cholesky_solve", "Tensor x, Tensor y, bool upper"},
    {"clip", "Tensor x, @float min, @float max"},
    {"clip_by_norm", "Tensor x, float max_norm"},
    {"complex", "Tensor real, Tensor imag"},
    {"concat", "Tensor[] x, @int axis"},
    {"conv2d",
     "Tensor input, Tensor filter, ints strides, ints paddings, str padding_algorithm, ints dilations, int groups, "
     "str data_format"},
    {"conv2d_transpose",
     "Tensor x, Tensor filter, ints strides, ints paddings, ints output_padding, @sizes output_size, str "
     "padding_algorithm, int groups, ints dilations, str data_format"},
    {"conv3d depthwise_conv2d",
     "Tensor input, Tensor filter, ints strides, ints paddings, str padding_algorithm, int groups, ints dilations, "
     "str data_format"},
    {"conv3d_transpose",
     "Tensor x, Tensor filter, ints strides, ints paddings, ints output_padding, ints output_size, str "
     "padding_algorithm, int groups, ints dilations, str data_format"},
    {"create_array", "dtype dtype"},
    {"crop", "Tensor x, @sizes shape, @sizes offsets"},
    {"cross", "Tensor x, Tensor y, int axis"},
    {"cross_entropy_with_softmax",
     "Tensor input, Tensor label, bool soft_label, bool use_softmax, bool numeric_stable_mode, int ignore_index, int"
     " axis",
     "softmax, loss"},
    {"cummax cummin", "Tensor x, int axis, dtype dtype", "out, indices"},
    {"cumprod", "Tensor x, int dim, bool exclusive, bool reverse"},
    {"cumsum", "Tensor x, @int axis, bool flatten, bool exclusive, bool reverse"},
    {"deformable_conv",
     "Tensor x, Tensor offset, Tensor filter, Tensor mask?, ints strides, ints paddings, ints dilations, int "
     "deformable_groups, int groups, int im2col_step"},
    {"diag", "Tensor x, int offset, float padding_value"},
    {"diag_embed", "Tensor input, int offset, int dim1, int dim2"},
    {"diagonal trace", "Tensor x, int offset, int axis1, int axis2"},
    {"dist", "Tensor x, Tensor y, float p"},
    {"dropout", "Tensor x, Tensor seed_tensor?, @float p, bool is_test, str mode, int seed, bool fix_seed",
     "out, mask:uint8"},
    {"edit_distance", "Tensor hyps, Tensor refs, Tensor hypslength?, Tensor refslength?, bool normalized",
     "sequencenum, out"},
    {"eig", "Tensor x", "out_w, out_v"},
    {"eigh", "Tensor x, str UPLO", "out_w, out_v"},
    {"eigvalsh", "Tensor x, str uplo, bool is_test", "eigenvalues, eigenvectors"},
    {"embedding", "Tensor x, Tensor weight, long padding_idx, bool sparse"},
    {"embedding_with_scaled_gradient", "Tensor x, Tensor weight, long padding_idx"},
    {"expand reshape", "Tensor x, @sizes shape"},
    {"fft_c2c", "Tensor x, longs axes, str normalization, bool forward"},
    {"fft_c2r", "Tensor x, longs axes, str normalization, bool forward, long last_dim_size"},
    {"fft_r2c", "Tensor x, longs axes, str normalization, bool forward, bool onesided"},
    {"fill", "Tensor x, @float value"},
    {"fill_diagonal", "Tensor x, float value, int offset, bool wrap"},
    {"fill_diagonal_tensor", "Tensor x, Tensor y, long offset, int dim1, int dim2"},
    {"flatten", "Tensor x, int start_axis, int stop_axis"},
    {"flip", "Tensor x, ints axis"},
    {"fractional_max_pool2d fractional_max_pool3d",
     "Tensor x, ints output_size, ints kernel_size, float random_u, bool return_mask", "out, mask"},
    {"frame", "Tensor x, int frame_length, int hop_length, int axis"},
    {"frobenius_norm", "Tensor x, @sizes axis, bool keep_dim, bool reduce_all"},
    {"full", "sizes shape, double value, dtype dtype, place place"},
    {"full_like", "Tensor x, @float value, dtype dtype, place place"},
    {"gather", "Tensor x, Tensor index, @int axis"},
    {"gather_nd index_sample", "Tensor x, Tensor index"},
    {"gather_tree", "Tensor ids, Tensor parents"},
    {"gaussian", "@sizes shape, float mean, float std, int seed, dtype dtype, place place"},
    {"gelu", "Tensor x, bool approximate"},
    {"generate_proposals",
     "Tensor scores, Tensor bbox_deltas, Tensor im_shape, Tensor anchors, Tensor variances, int pre_nms_top_n, "
     "int post_nms_top_n, float nms_thresh, float min_size, float eta, bool pixel_offset",
     "rpn_rois, rpn_roi_probs, rpn_rois_num:int32"},
    {"grid_sample", "Tensor x, Tensor grid, str mode, str padding_mode, bool align_corners"},
    {"group_norm", "Tensor x, Tensor scale?, Tensor bias?, double epsilon, int groups, str data_format",
     "y, mean, variance"},
    {"gumbel_softmax", "Tensor x, float temperature, bool hard, int axis"},
    {"hardshrink nms softshrink", "Tensor x, float threshold"},
    {"hardsigmoid", "Tensor x, float slope, float offset"},
    {"hardtanh", "Tensor x, float t_min, float t_max"},
    {"histogram", "Tensor input, Tensor weight?, long bins, float min, float max, bool density"},
    {"hsigmoid_loss",
     "Tensor x, Tensor label, Tensor w, Tensor bias?, Tensor path?, Tensor code?, int num_classes, bool is_sparse",
     "out, pre_out, w_out"},
    {"huber_loss", "Tensor input, Tensor label, float delta", "out, residual"},
    {"increment", "Tensor x, float value"},
    {"index_add", "Tensor x, Tensor index, Tensor add_value, int axis"},
    {"index_put", "Tensor x, Tensor[] indices, Tensor value, bool accumulate"},
    {"index_select", "Tensor x, Tensor index, int axis"},
    {"instance_norm", "Tensor x, Tensor scale?, Tensor bias?, float epsilon", "y, saved_mean, saved_variance"},
    {"kldiv_loss", "Tensor x, Tensor label, str reduction, bool log_target"},
    {"kthvalue", "Tensor x, long k, int axis, bool keepdim", "out, indices"},
    {"label_smooth", "Tensor label, Tensor prior_dist?, float epsilon"},
    {"layer_norm", "Tensor x, Tensor scale?, Tensor bias?, float epsilon, int begin_norm_axis", "out, mean, variance"},
    {"leaky_relu", "Tensor x, double negative_slope"},
    {"lerp", "Tensor x, Tensor y, Tensor weight"},
    {"log_softmax softmax", "Tensor x, int axis"},
    {"logcumsumexp", "Tensor x, int axis, bool flatten, bool exclusive, bool reverse"},
    {"logit", "Tensor x, double eps"},
    {"logsumexp", "Tensor x, ints axis, bool keepdim, bool reduce_all"},
    {"lp_pool2d",
     "Tensor x, sizes kernel_size, longs strides, longs paddings, bool ceil_mode, bool exclusive, str data_format, "
     "str pooling_type, bool global_pooling, bool adaptive, str padding_algorithm, float norm_type"},
    {"lstsq", "Tensor x, Tensor y, @float rcond, str driver", "solution, residuals, rank, singular_values"},
    {"lu", "Tensor x, bool pivot", "out, pivots, infos"},
    {"lu_unpack", "Tensor x, Tensor y, bool unpack_ludata, bool unpack_pivots", "pmat, l, u"},
    {"masked_fill", "Tensor x, Tensor mask, Tensor value"},
    {"masked_select", "Tensor x, Tensor mask"},
    {"matmul", "Tensor x, Tensor y, bool transpose_x, bool transpose_y"},
    {"matrix_nms",
     "Tensor bboxes, Tensor scores, float score_threshold, int nms_top_k, int keep_top_k, float post_threshold, "
     "bool use_gaussian, float gaussian_sigma, int background_label, bool normalized",
     "out, index:int32, roisnum:int32"},
    {"matrix_power polygamma", "Tensor x, int n"},
    {"matrix_rank", "Tensor x, float tol, bool use_default_tol, bool hermitian"},
    {"matrix_rank_atol_rtol", "Tensor x, Tensor atol, Tensor rtol?, bool hermitian"},
    {"matrix_rank_tol", "Tensor x, Tensor atol_tensor, bool use_default_tol, bool hermitian"},
    {"max mean min", "Tensor x, @sizes axis, bool keepdim"},
    {"max_pool2d_with_index max_pool3d_with_index",
     "Tensor x, ints kernel_size, ints strides, ints paddings, bool global_pooling, bool adaptive, bool ceil_mode",
     "out, mask"},
    {"maxout", "Tensor x, int groups, int axis"},
    {"median nanmedian", "Tensor x, sizes axis, bool keepdim, str mode", "out, medians:int64"},
    {"meshgrid", "Tensor[] inputs", "out[]"},
    {"mish", "Tensor x, float lambda"},
    {"multi_dot", "Tensor[] x"},
    {"multiclass_nms3",
     "Tensor bboxes, Tensor scores, Tensor rois_num?, float score_threshold, int nms_top_k, int keep_top_k, "
     "float nms_threshold, bool normalized, float nms_eta, int background_label",
     "out, index:int32, nms_rois_num:int32"},
    {"multinomial", "Tensor x, @int num_samples, bool replacement"},
    {"multiplex", "Tensor[] inputs, Tensor index"},
    {"mv", "Tensor x, Tensor vec"},
    {"nansum", "Tensor x, sizes axis, dtype dtype, bool keepdim"},
    {"nll_loss", "Tensor input, Tensor label, Tensor weight?, long ignore_index, str reduction", "out, total_weight"},
    {"nonzero", "Tensor condition"},
    {"one_hot", "Tensor x, @int num_classes"},
    {"overlap_add", "Tensor x, int hop_length, int axis"},
    {"p_norm", "Tensor x, float porder, int axis, float epsilon, bool keepdim, bool asvector"},
    {"pad", "Tensor x, ints paddings, @float pad_value"},
    {"pad3d", "Tensor x, @sizes paddings, str mode, double pad_value, str data_format"},
    {"pixel_shuffle", "Tensor x, int upscale_factor, str data_format"},
    {"pixel_unshuffle", "Tensor x, int downscale_factor, str data_format"},
    {"pool2d",
     "Tensor x, @sizes kernel_size, longs strides, longs paddings, bool ceil_mode, bool exclusive, str data_format, "
     "str pooling_type, bool global_pooling, bool adaptive, str padding_algorithm"},
    {"pool3d",
     "Tensor x, longs kernel_size, longs strides, longs paddings, bool ceil_mode, bool exclusive, str data_format, "
     "str pooling_type, bool global_pooling, bool adaptive, str padding_algorithm"},
    {"pow", "Tensor x, scalar y"},
    {"prelu", "Tensor x, Tensor alpha, str data_format, str mode"},
    {"prior_box",
     "Tensor input, Tensor image, floats min_sizes, floats max_sizes, floats aspect_ratios, floats variances, bool "
     "flip, "
     "bool clip, float step_w, float step_h, float offset, bool min_max_aspect_ratios_order",
     "out, var"},
    {"prod", "Tensor x, @sizes axis, bool keepdim, bool reduce_all"},
    {"put_along_axis", "Tensor arr, Tensor indices, Tensor values, int axis, str reduce, bool include_self"},
    {"qr", "Tensor x, str mode", "q, r"},
    {"randint", "int low, int high, @sizes shape, dtype dtype, place place"},
    {"randperm", "int n, dtype dtype, place place"},
    {"reduce_as", "Tensor x, Tensor target"},
    {"renorm", "Tensor x, float p, int axis, float max_norm"},
    {"repeat_interleave", "Tensor x, int repeats, int axis, long output_size"},
    {"repeat_interleave_with_tensor_index", "Tensor x, Tensor repeats, int axis, long output_size"},
    {"rms_norm", "Tensor x, Tensor scale?, longs normalized_shape, double epsilon", "y, invvar"},
    {"rnn",
     "Tensor x, Tensor[] pre_state, Tensor[] weight_list, Tensor sequence_length?, Tensor dropout_state_in, float "
     "dropout_prob, bool is_bidirec, int input_size, int hidden_size, int num_layers, str mode, int seed, bool "
     "is_test",
     "out, dropout_state_out:uint8, state[], reserve:uint8"},
    {"roi_align",
     "Tensor x, Tensor boxes, Tensor boxes_num?, int pooled_height, int pooled_width, float spatial_scale, int "
     "sampling_ratio, bool aligned"},
    {"roll", "Tensor x, @sizes shifts, longs axis"},
    {"round", "Tensor x, int decimals"},
    {"rrelu", "Tensor x, float lower, float upper, bool is_test", "out, noise"},
    {"scale", "Tensor x, @float scale, scalar bias, bool bias_after_scale"},
    {"scatter", "Tensor x, Tensor index, Tensor updates, bool overwrite"},
    {"scatter_nd_add", "Tensor x, Tensor index, Tensor updates"},
    {"searchsorted", "Tensor sorted_sequence, Tensor values, bool out_int32, bool right"},
    {"selu", "Tensor x, float scale, float alpha"},
    {"sequence_mask", "Tensor x, @int max_len, dtype out_dtype"},
    {"set_value_with_tensor",
     "Tensor x, Tensor values, @sizes starts, @sizes ends, @sizes steps, longs axes, longs decrease_axes, longs "
     "none_axes"},
    {"shape64 trunc", "Tensor input"},
    {"shard_index", "Tensor input, int index_num, int nshards, int shard_id, int ignore_value"},
    {"sigmoid_cross_entropy_with_logits",
     "Tensor x, Tensor label, Tensor pos_weight?, bool normalize, int ignore_index"},
    {"slice", "Tensor input, longs axes, @sizes starts, @sizes ends, longs infer_flags, longs decrease_axis"},
    {"softplus", "Tensor x, double beta, double threshold"},
    {"spectral_norm", "Tensor weight, Tensor u, Tensor v, int dim, int power_iters, float eps"},
    {"split", "Tensor x, @sizes sections, @int axis", "out[]"},
    {"split_with_num", "Tensor x, int num, @int axis", "out[]"},
    {"squeeze unsqueeze", "Tensor x, @sizes axis"},
    {"stack", "Tensor[] x, int axis"},
    {"stanh", "Tensor x, float scale_a, float scale_b"},
    {"strided_slice", "Tensor x, ints axes, @sizes starts, @sizes ends, @sizes strides"},
    {"sum", "Tensor x, @sizes axis, dtype dtype, bool keepdim"},
    {"svd", "Tensor x, bool full_matrices", "u, s, vh"},
    {"swiglu", "Tensor x, Tensor y?"},
    {"take_along_axis", "Tensor arr, Tensor indices, int axis"},
    {"temporal_shift", "Tensor x, int seg_num, float shift_ratio, str data_format"},
    {"thresholded_relu", "Tensor x, float threshold, float value"},
    {"tile", "Tensor x, @sizes repeat_times"},
    {"topk", "Tensor x, @int k, int axis, bool largest, bool sorted", "out, indices"},
    {"transpose", "Tensor x, ints perm"},
    {"triangular_solve", "Tensor x, Tensor y, bool upper, bool transpose, bool unitriangular"},
    {"tril triu", "Tensor x, int diagonal"},
    {"tril_indices", "int rows, int cols, int offset, dtype dtype, place place"},
    {"triu_indices", "int row, int col, int offset, dtype dtype, place place"},
    {"truncated_gaussian_random",
     "ints shape, float mean, float std, int seed, float a, float b, dtype dtype, place place"},
    {"unbind", "Tensor input, int axis", "out[]"},
    {"unfold", "Tensor x, ints kernel_sizes, ints strides, ints paddings, ints dilations"},
    {"uniform", "@sizes shape, dtype dtype, @float min, @float max, int seed, place place"},
    {"unique",
     "Tensor x, bool return_index, bool return_inverse, bool return_counts, ints axis, dtype dtype, bool is_sorted",
     "out, indices:int64, inverse:int64, counts:int64"},
    {"unique_consecutive", "Tensor x, bool return_inverse, bool return_counts, ints axis, dtype dtype",
     "out, index:int64, counts:int64"},
    {"unpool", "Tensor x, Tensor indices, ints ksize, ints strides, ints padding, @sizes output_size, str data_format"},
    {"unstack", "Tensor x, int axis, int num", "out[]"},
    {"warpctc",
     "Tensor logits, Tensor label, Tensor logits_length?, Tensor labels_length?, int blank, bool norm_by_times",
     "loss, warpctcgrad"},
    {"warprnnt",
     "Tensor input, Tensor label, Tensor input_lengths, Tensor label_lengths, int blank, float fastemit_lambda",
     "loss, warprnntgrad"},
    {"where", "Tensor condition, Tensor x, Tensor y"},
    {"yolo_box",
     "Tensor x, Tensor img_size, ints anchors, int class_num, float conf_thresh, int downsample_ratio, bool clip_bbox, "
     "float scale_x_y, bool iou_aware, float iou_aware_factor",
     "boxes, scores"},
};

/// In the order of `Parameter::Kind`.
constexpr std::array<std::string_view, 17> kKindWords = {"Tensor", "Tensor[]", "bool",    "int",     "long",  "float",
                                                         "double", "scalar",   "str",     "dtype",   "place", "ints",
                                                         "longs",  "floats",   "doubles", "scalars", "sizes"};

std::vector<std::string_view> pieces(std::string_view text, std::string_view separator) {
  std::vector<std::string_view> found;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find(separator), text.size());
    found.push_back(text.substr(0, end));
    text.remove_prefix(std::min(end + separator.size(), text.size()));
  }
  return found;
}

PaddleOp::Parameter read_parameter(std::string_view text) {
  const bool is_passed = text.starts_with('@'), is_optional = text.ends_with('?');
  text.remove_prefix(is_passed ? 1 : 0);
  text.remove_suffix(is_optional ? 1 : 0);
  const std::vector<std::string_view> words = pieces(text, " ");
  const auto* const word = std::find(kKindWords.begin(), kKindWords.end(), words.at(0));
  ensure(word != kKindWords.end(), "an op of Paddle's has a parameter of no known kind");
  const auto kind = static_cast<PaddleOp::Parameter::Kind>(word - kKindWords.begin());
  return {std::string(words.at(1)), kind, is_passed || word->starts_with("Tensor"), is_optional};
}

PaddleOp::Result read_result(std::string_view text) {
  const std::vector<std::string_view> words = pieces(text, ":");
  return {std::string(words[0].substr(0, words[0].find('['))), words[0].ends_with("[]"),
          words.size() > 1 ? parse_dtype(words[1]) : std::nullopt};
}

}  // namespace

const PaddleOp* find_paddle_op(std::string_view name) {
  static const std::map<std::string_view, PaddleOp> ops = [] {
    std::map<std::string_view, PaddleOp> read;
    for (const Row& row : kRows) {
      PaddleOp op;
      for (const std::string_view text : pieces(row.parameters, ", ")) op.parameters.push_back(read_parameter(text));
      for (const std::string_view text : pieces(row.results, ", ")) op.results.push_back(read_result(text));
      for (const std::string_view each : pieces(row.names, " ")) {
        op.name = each;
        read.emplace(each, op);
      }
    }
    return read;
  }();
  const auto found = ops.find(name);
  return found == ops.end() ? nullptr : &found->second;
}

}  // namespace piragua::saved
