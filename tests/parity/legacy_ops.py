"""One call of each legacy op: (op, inputs, attributes, output slots).

In the slots, `*3` is a list of three, and `~` marks an output that is not compared.
"""

import numpy as np

from parity.cases.detection import boxes, chances
from parity.harness import normal

X, Y, CUBE, IMAGE = normal(3, 4), normal(3, 4, seed=1), normal(2, 3, 4), normal(2, 4, 5, 6)
UNIT, TRUTH, WHOLE = chances(3, 4) * 0.8 + 0.1, X > 0, np.arange(12).reshape(3, 4) + 1
CHANNEL, IDS = normal(4, seed=2), np.array([2, 0])


def ints(*numbers):
    return np.array(numbers, "int32")


def each(names, *call):
    return [(name, *call) for name in names.split()]


ON_ONE = (
    "abs acos asin asinh atan atanh ceil cos cosh erf exp expm1 floor isfinite_v2 isinf_v2 isnan_v2 log log10 "
    "logsigmoid reciprocal relu rsqrt sigmoid sign silu sin sinh softsign sqrt square tan tanh tanh_shrink "
    "hard_swish swish relu6 selu mish softplus mean log1p log2 assign round"
)
ARITHMETIC = " ".join(f"elementwise_{name}" for name in ("add", "sub", "mul", "div", "max", "min", "pow"))
WINDOW = {"strides": [2, 1], "paddings": [1, 0]}
NORMED = {"X": IMAGE, "Scale": CHANNEL, "Bias": -CHANNEL}
RESIZING = {"out_d": -1, "out_h": -1, "out_w": -1, "align_corners": False}
SUPPRESSING = {"score_threshold": 0.3, "nms_top_k": 9, "keep_top_k": 7}
DETECTED = {"BBoxes": boxes(2, 12), "Scores": chances(2, 3, 12)}
LSTM_WEIGHTS = [normal(8, 4), normal(8, 2), normal(8), normal(8, seed=1)]

CALLS = [
    *each(ON_ONE, {"X": UNIT}),
    *each(ARITHMETIC, {"X": abs(CUBE), "Y": normal(3)}, {"axis": 1}),
    ("elementwise_sub", {"X": normal(2), "Y": CUBE}, {"axis": 0}),
    *each("elementwise_mod elementwise_floordiv bitwise_and bitwise_or bitwise_xor", {"X": WHOLE * 5, "Y": WHOLE[1]}),
    *each("equal not_equal less_than less_equal greater_than greater_equal", {"X": WHOLE, "Y": WHOLE[1]}),
    *each("logical_and logical_or logical_xor", {"X": TRUTH, "Y": Y > 0}),
    *each("logical_not bitwise_not", {"X": TRUTH}),
    ("cast", {"X": X * 3}, {"in_dtype": 5, "out_dtype": 2}),
    ("scale", {"X": X}, {"scale": 2.0, "bias": 1.0, "bias_after_scale": False}),
    ("scale", {"X": X, "ScaleTensor": normal(1)}),
    ("pow", {"X": UNIT}, {"factor": 2.5}),
    ("pow", {"X": UNIT, "FactorTensor": normal(1)}),
    ("clip", {"X": X, "Max": chances(1)}, {"min": -0.5, "max": 9.0}),
    ("where", {"Condition": TRUTH, "X": X, "Y": Y}),
    ("sum", {"X": [X, Y, UNIT]}),
    ("gelu", {"X": X}, {"approximate": True}),
    ("hard_sigmoid", {"X": X}, {"slope": 0.4, "offset": 0.3}),
    *each("leaky_relu elu", {"X": X}, {"alpha": 0.3}),
    ("brelu", {"X": X}, {"t_min": -0.2, "t_max": 0.4}),
    ("prelu", {"X": IMAGE, "Alpha": CHANNEL}, {"mode": "channel"}),
    ("fill_constant", {}, {"shape": [2], "dtype": 3, "str_value": "123456789012"}),
    ("fill_constant", {"ShapeTensorList": [ints(2), ints(3)]}, {"dtype": 5, "str_value": "-inf"}),
    ("fill_constant", {"ShapeTensor": ints(2, 1), "ValueTensor": normal(1)}, {"dtype": 5}),
    ("fill_constant_batch_size_like", {"Input": X}, {"shape": [2, -1], "output_dim_idx": 1, "value": 2.0}),
    ("fill_any_like", {"X": X}, {"value": 3.0, "dtype": 2}),
    ("assign_value", {}, {"shape": [2, 1], "dtype": 5, "values": [1.5, -2.0]}),
    ("range", {"Start": ints(1), "End": ints(9), "Step": ints(3)}),
    ("linspace", {"Start": normal(1), "Stop": chances(1), "Num": ints(4)}, {"dtype": 5}),
    ("eye", {}, {"num_rows": 3}),
    ("uniform_random", {}, {"shape": [2], "min": 3.0, "max": 3.000001}),
    ("gaussian_random", {}, {"shape": [2], "mean": 3.0, "std": 0.0}),
    ("randint", {}, {"shape": [2], "low": 3, "high": 4}),
    *each("shape size", {"Input": CUBE}),
    ("reshape2", {"X": CUBE}, {"shape": [0, -1]}, "Out ~XShape"),
    ("reshape2", {"X": CUBE, "Shape": ints(4, 6)}, {"shape": [-1, 6]}, "Out ~XShape"),
    ("transpose2", {"X": CUBE}, {"axis": [2, 0, 1]}, "Out ~XShape"),
    ("squeeze2", {"X": normal(1, 3, 1)}, {"axes": [2]}, "Out ~XShape"),
    ("unsqueeze2", {"X": X}, {"axes": [0, 2]}, "Out ~XShape"),
    ("flatten_contiguous_range", {"X": IMAGE}, {"start_axis": 1, "stop_axis": 2}, "Out ~XShape"),
    ("flatten2", {"X": IMAGE}, {"axis": 2}, "Out ~XShape"),
    ("concat", {"X": [X, Y]}, {"axis": -1}),
    ("stack", {"X": [X, Y]}, {"axis": 1}, "Y"),
    ("unstack", {"X": X}, {"axis": 0, "num": 3}, "Y*3"),
    ("unbind", {"X": X}, {"axis": 1}, "Out*4"),
    ("split", {"X": X}, {"num": 2, "axis": 1}, "Out*2"),
    ("split", {"X": X}, {"sections": [1, -1], "axis": 1}, "Out*2"),
    ("meshgrid", {"X": [normal(2), normal(3)]}, {}, "Out*2"),
    ("broadcast_tensors", {"X": [X, CHANNEL]}, {}, "Out*2"),
    ("tile", {"X": X, "repeat_times_tensor": [ints(2), ints(1)]}, {"repeat_times": [-1, -1]}),
    ("expand_v2", {"X": X}, {"shape": [2, -1, 4]}),
    ("expand_as_v2", {"X": X, "Y": CUBE}, {"target_shape": [2, 3, 4]}),
    ("flip", {"X": X}, {"axis": [1]}),
    ("roll", {"X": X}, {"shifts": [1], "axis": [1]}),
    ("repeat_interleave", {"X": X}, {"Repeats": 2, "dim": 1}),
    ("pad", {"X": X}, {"paddings": [1, 0, 0, 2], "pad_value": 3.0}),
    ("pad3d", {"X": IMAGE[None]}, {"paddings": [1, 0, 0, 2, 1, 1], "value": 3.0}),
    ("tril_triu", {"X": X}, {"diagonal": 1, "lower": True}),
    ("tril_triu", {"X": X}, {"diagonal": 1}),
    ("diag_v2", {"X": CHANNEL}, {"offset": 1, "padding_value": 2.0}),
    ("pixel_shuffle", {"X": IMAGE}, {"upscale_factor": 2}),
    ("shuffle_channel", {"X": IMAGE}, {"group": 2}),
    ("unfold", {"X": IMAGE}, {"kernel_sizes": [2, 2], **WINDOW, "paddings": [0] * 4, "dilations": [1, 1]}, "Y"),
    ("slice", {"Input": CUBE}, {"axes": [0, 2], "starts": [1, -3], "ends": [2, 2**31 - 1], "decrease_axis": [0]}),
    ("slice", {"Input": X, "StartsTensorList": [ints(1)], "EndsTensor": ints(3)}, {"axes": [1], "infer_flags": [-1]}),
    (
        "strided_slice",
        {"Input": CUBE},
        {
            "axes": [0, 2],
            "starts": [1, 3],
            "ends": [2, 0],
            "strides": [1, -2],
            "decrease_axis": [0],
            "infer_flags": [1, 1],
        },
    ),
    ("set_value", {"Input": X}, {"axes": [1], "starts": [0], "ends": [4], "steps": [2], "values": [7.0], "shape": [1]}),
    ("set_value", {"Input": X, "ValueTensor": CHANNEL}, {"axes": [0], "starts": [1], "ends": [2], "steps": [1]}),
    ("gather", {"X": X, "Index": IDS}, {"axis": 1}),
    ("gather_nd", {"X": X, "Index": IDS[None]}),
    ("index_sample", {"X": X, "Index": WHOLE % 3}),
    ("index_select", {"X": X, "Index": IDS}, {"dim": 1}),
    ("take_along_axis", {"Input": X, "Index": WHOLE % 3}, {"Axis": 1}, "Result"),
    ("put_along_axis", {"Input": X, "Index": WHOLE % 3, "Value": Y}, {"Axis": 1, "Reduce": "add"}, "Result"),
    ("scatter", {"X": X, "Ids": IDS, "Updates": Y[:2]}),
    ("scatter_nd_add", {"X": X, "Index": IDS[:, None], "Updates": Y[:2]}),
    ("index_put", {"x": X, "indices": [IDS, IDS], "value": normal(2)}, {}, "out"),
    ("masked_select", {"X": X, "Mask": TRUTH}, {}, "Y"),
    ("where_index", {"Condition": TRUTH}),
    ("lookup_table_v2", {"Ids": IDS, "W": X}, {"padding_idx": 0}),
    ("one_hot_v2", {"X": IDS}, {"depth": 3}),
    ("sequence_mask", {"X": IDS}, {"maxlen": -1, "out_dtype": 5}, "Y"),
    ("gather_tree", {"Ids": WHOLE.reshape(3, 2, 2), "Parents": WHOLE.reshape(3, 2, 2) // 3 % 2}),
    *each("reduce_sum reduce_mean reduce_max reduce_min reduce_prod", {"X": CUBE}, {"dim": [1], "keep_dim": True}),
    ("reduce_max", {"X": CUBE}, {"dim": [0], "reduce_all": True}),
    *each("reduce_all reduce_any", {"X": TRUTH}, {"dim": [0]}),
    ("logsumexp", {"X": X}, {"axis": [1]}),
    ("p_norm", {"X": X}, {"porder": 3.0, "axis": 0}),
    ("cumsum", {"X": X}, {"axis": 0}),
    *each("arg_max arg_min", {"X": X}, {"axis": 1, "dtype": 2}),
    ("top_k_v2", {"X": X, "K": ints(2)}, {"axis": 0, "largest": False}, "Out Indices"),
    ("argsort", {"X": X}, {"descending": True}, "Out Indices"),
    ("matmul_v2", {"X": CUBE, "Y": Y}, {"trans_y": True}),
    ("matmul", {"X": X, "Y": Y}, {"transpose_X": True, "alpha": 0.5}),
    ("mul", {"X": IMAGE, "Y": normal(30, 2, 2)}, {"x_num_col_dims": 2}),
    ("bmm", {"X": CUBE, "Y": normal(2, 4, 2)}),
    ("einsum", {"Operands": [X, Y]}, {"equation": "ij,kj->ik"}, "Out ~InnerCache*2 ~XShape*2"),
    ("conv2d", {"Input": IMAGE, "Filter": normal(2, 2, 3, 3)}, WINDOW | {"groups": 2}, "Output"),
    ("depthwise_conv2d", {"Input": IMAGE, "Filter": normal(4, 1, 3, 3)}, WINDOW | {"groups": 4}, "Output"),
    ("conv2d_transpose", {"Input": IMAGE, "Filter": normal(4, 2, 3, 3)}, WINDOW, "Output"),
    ("conv3d", {"Input": IMAGE[None], "Filter": normal(2, 2, 1, 2, 2)}, {}, "Output"),
    (
        "deformable_conv",
        {"Input": IMAGE, "Offset": normal(2, 2, 5, 6), "Filter": normal(2, 4, 1, 1), "Mask": chances(2, 1, 5, 6)},
        {},
        "Output",
    ),
    ("pool2d", {"X": IMAGE}, WINDOW | {"ksize": [3, 2], "pooling_type": "avg", "exclusive": False}),
    ("pool2d", {"X": IMAGE}, {"ksize": [1, 1], "pooling_type": "max", "global_pooling": True}),
    ("pool3d", {"X": IMAGE[None]}, {"ksize": [2, 2, 2], "pooling_type": "max"}),
    ("max_pool2d_with_index", {"X": IMAGE}, WINDOW | {"ksize": [3, 2]}, "Out Mask"),
    ("layer_norm", {"X": CUBE, "Scale": CHANNEL}, {"begin_norm_axis": 2}, "Y ~Mean ~Variance"),
    ("group_norm", NORMED, {"groups": 2}, "Y ~Mean ~Variance"),
    ("instance_norm", NORMED, {}, "Y ~SavedMean ~SavedVariance"),
    ("affine_channel", NORMED, {"data_layout": "NCHW"}),
    ("norm", {"X": X}, {"axis": 1}, "Out Norm"),
    *each("softmax log_softmax", {"X": X}, {"axis": 0}),
    ("dropout", {"X": X}, {"dropout_prob": 0.25, "is_test": True}, "Out ~Mask"),
    (
        "rnn",
        {"Input": CUBE, "PreState": [normal(1, 3, 2), normal(1, 3, 2, seed=1)], "WeightList": LSTM_WEIGHTS},
        {"mode": "LSTM", "input_size": 4, "hidden_size": 2, "is_test": True},
        "Out State*2 ~Reserve ~DropoutState",
    ),
    ("nearest_interp_v2", {"X": IMAGE}, RESIZING | {"scale": [2.0, 1.5], "interp_method": "nearest"}),
    ("bilinear_interp_v2", {"X": IMAGE, "SizeTensor": [ints(7), ints(4)]}, RESIZING | {"align_mode": 0}),
    ("bicubic_interp_v2", {"X": IMAGE, "OutSize": ints(7, 4)}, RESIZING | {"interp_method": "bicubic"}),
    ("bilinear_interp", {"X": IMAGE}, RESIZING | {"scale": 1.5}),
    ("grid_sampler", {"X": IMAGE, "Grid": normal(2, 3, 3, 2)}, {}, "Output"),
    ("fft_r2c", {"X": X}, {"axes": [1], "normalization": "backward", "forward": True, "onesided": True}),
    *each("bce_loss sigmoid_cross_entropy_with_logits", {"X": UNIT, "Label": UNIT.round()}),
    ("huber_loss", {"X": X, "Y": Y}, {"delta": 0.5}, "Out ~Residual"),
    ("softmax_with_cross_entropy", {"Logits": X, "Label": WHOLE[:, :1] % 3}, {}, "Softmax Loss"),
    ("roi_align", {"X": IMAGE, "ROIs": boxes(3, spread=3), "RoisNum": ints(1, 2)}, {"pooled_height": 2}),
    ("nms", {"Boxes": boxes(9)}, {"iou_threshold": 0.1}, "KeepBoxesIdxs"),
    ("multiclass_nms3", DETECTED, SUPPRESSING, "Out Index NmsRoisNum"),
    ("multiclass_nms", DETECTED, SUPPRESSING),
    ("matrix_nms", DETECTED, SUPPRESSING, "Out Index RoisNum"),
    (
        "generate_proposals_v2",
        {
            "Scores": chances(1, 2, 3, 3),
            "BboxDeltas": normal(1, 8, 3, 3),
            "ImShape": np.float32([[20, 17]]),
            "Anchors": boxes(18),
            "Variances": chances(18, 4),
        },
        {"pre_nms_topN": 12, "post_nms_topN": 5, "nms_thresh": 0.5, "min_size": 1.0, "eta": 1.0},
        "RpnRois RpnRoiProbs RpnRoisNum",
    ),
    (
        "distribute_fpn_proposals",
        {"FpnRois": boxes(9), "RoisNum": ints(4, 5)},
        {"min_level": 2, "max_level": 3, "refer_level": 3, "refer_scale": 7},
        "MultiFpnRois*2 RestoreIndex MultiLevelRoIsNum*2",
    ),
    (
        "prior_box",
        {"Input": IMAGE, "Image": normal(1, 1, 9, 8)},
        {"min_sizes": [2.0], "aspect_ratios": [2.0], "variances": [0.1, 0.1, 0.2, 0.2]},
        "Boxes Variances",
    ),
    ("yolo_box", {"X": normal(1, 6, 2, 2), "ImgSize": ints(40, 50)[None]}, {"anchors": [9, 7]}, "Boxes Scores"),
    ("box_coder", {"PriorBox": boxes(3), "TargetBox": boxes(2, spread=5)}, {"variance": [0.5] * 4}, "OutputBox"),
]
NAMED_CALLS = {f"{at}-{call[0]}": call for at, call in enumerate(CALLS)}
