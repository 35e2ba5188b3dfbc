"""Small static programs that between them hold the ops of Paddle's model zoos. Needs Paddle.

Each group is a function of x [n, 4, h, w] and m [n, 6], which are standard normal, and of ids [n, 3] in [0, 4).
It gives its outputs by name.
"""

import numpy as np
import paddle
import paddle.nn.functional as F
from paddle import _C_ops, nn
from paddle.vision import ops as vision


def constant(*shape):
    return paddle.assign(np.random.default_rng(shape).standard_normal(shape).astype("float32"))


def elementwise(x, m, ids):
    unary = "abs ceil cos exp floor isnan reciprocal rint sin square tanh".split()
    activations = "elu gelu hardsigmoid hardswish leaky_relu mish relu relu6 sigmoid silu softplus swish".split()
    binary = "add divide maximum minimum multiply subtract equal not_equal greater_equal greater_than".split()
    binary += "less_equal less_than".split()
    other, positive, mask = m.flip(1), m.abs() + 0.5, m > 0
    return (
        {name: getattr(_C_ops, name)(m * 3) for name in unary}
        | {name: getattr(F, name)(m * 3) for name in activations}
        | {name: getattr(paddle, name)(m.round() + 0.5, other.round() + 0.5) for name in binary}
        | {name: getattr(paddle, name)(positive) for name in ("log", "rsqrt", "sqrt")}
        | {name: getattr(paddle, name)(mask, other > 0) for name in ("logical_and", "logical_or")}
        | {name: getattr(paddle, name)(ids - 2, ids + 1) for name in ("floor_divide", "remainder")}
        | {name: getattr(paddle, name)(ids, ids + 1) for name in ("bitwise_and", "bitwise_or")}
        | {
            "add_n": paddle.add_n([m, other, positive]),
            "assign": paddle.assign(m),
            "bitwise_not": ~ids,
            "cast": (m * 3).astype("int32"),
            "clip": m.clip(-0.5, 0.25),
            "clip_below": m.clip(min=other.mean()),
            "clip_integers": ids.astype("int32").clip(min=1),
            "elementwise_pow": positive**other,
            "gelu_tanh": F.gelu(m, approximate=True),
            "logical_not": paddle.logical_not(mask),
            "masked_fill": paddle.masked_fill(m, mask, -2.0),
            "pow": _C_ops.pow(positive, 1.5),
            "scale": paddle.scale(m, 2.5, 0.5, bias_after_scale=False),
            "scale_integers": ids * 3 - 1,
            "swiglu": _C_ops.swiglu(m, other),
            "where": paddle.where(mask, m, other),
        }
    )


def reductions(x, m, ids):
    chance, target = F.sigmoid(m), (m.flip(1) > 0).astype("float32")
    values, positions = paddle.topk(m, 2, largest=False)
    return {
        "all": (x > -1).all(1),
        "any": (m > 1).any(1, keepdim=True),
        "argmax": x.argmax(1, dtype="int32"),
        "argsort": m.argsort(descending=True),
        "bce_loss": F.binary_cross_entropy(chance, target, reduction="none"),
        "bmm": paddle.bmm(x[:, 0], x[:, 1].transpose([0, 2, 1])),
        "cross_entropy": F.cross_entropy(m, ids[:, :1], reduction="none"),
        "cumsum": x.cumsum(2),
        "einsum": paddle.einsum("nchw,nk->ck", x, m),
        "fft": paddle.real(paddle.fft.rfft(m)),
        "huber_loss": _C_ops.huber_loss(m, target, 0.7),
        "l1_norm": _C_ops.l1_norm(m),
        "logit_loss": F.binary_cross_entropy_with_logits(m, target, reduction="none"),
        "matmul": paddle.matmul(m, m, transpose_x=True),
        "max": x.max([2, 3]),
        "mean": x.mean(-1, keepdim=True),
        "mean_all": _C_ops.mean_all(x),
        "min": x.min(),
        "norm": _C_ops.norm(m, 1, 1e-3, True)[0],
        "p_norm": paddle.linalg.norm(m, 3, axis=1),
        "prod": m.prod(1),
        "softmax": F.softmax(x, 1),
        "sort": m.sort(),
        "sum": (m > 0).sum(0),
        "sum_wider": x.sum([0, 2], dtype="float64"),
        "topk": values,
        "topk_positions": positions,
    }


def shapes(x, m, ids):
    n, _, h, w = (paddle.shape(x)[axis] for axis in range(4))
    rows, columns = paddle.meshgrid(paddle.arange(h), paddle.arange(0, 2 * w, 2))
    uniform, drawn = paddle.uniform([n, 4096], min=2.0, max=6.0), paddle.randint(3, 6, [n, 512])
    return {
        "broadcast_tensors": paddle.broadcast_tensors([x[:, :, :1], x[:1]])[0],
        "concat": paddle.concat([x, x[:, :, 1:]], 2),
        "diag": paddle.diag(m[0], 1),
        "expand": m.unsqueeze([1, 3]).expand([n, h, -1, 2]),
        "expand_as": m[:1].expand_as(m),
        "eye": paddle.eye(3, 4),
        "flatten": x.flatten(1, 2),
        "full_like": paddle.full_like(ids, 7),
        "full_with_tensor": paddle.full([n, w], 1.5),
        "full_of_tensor": paddle.full([2], m.sum()),
        "halves": x[:, :, : h // 2 * 2].reshape([n, 4, h // 2, 2 * w]),
        "linspace": paddle.linspace(0, 1, w.astype("int32")),
        "meshgrid": rows * 100 + columns,
        "numel": paddle.numel(x),
        "one_hot": F.one_hot(ids, 5),
        "pad": _C_ops.pad(m, [1, 0, 0, 2], 0.5),
        "pad3d": F.pad(x, [1, 2, 2, 0], mode="reflect"),
        "randint": paddle.stack([drawn.min(), drawn.max()]),
        "repeat_interleave": m.repeat_interleave(2, 1),
        "reshape": x.reshape([0, -1, h * w]),
        "roll": x.roll([1, -2], [2, 3]),
        "shape": _C_ops.shape(x),
        "split": paddle.split(m, [1, -1, 2], 1)[1],
        "split_with_num": paddle.split(x, 2, 1)[1],
        "squeeze": x[:, 1:2].squeeze(1),
        "stack": paddle.stack([m, -m], -1),
        "tile": m.tile([2, h]),
        "tril": x.tril(-1),
        "triu": x.triu(1),
        "unbind": x.unbind(1)[3],
        "uniform": paddle.stack([uniform.min(), uniform.mean(), uniform.max()]).round(),
    }


def indexing(x, m, ids):
    row, setitem = ids[0], paddle.static.setitem
    first_rows = paddle.zeros_like(row)
    return {
        "at_tensor": x[:, ids[0, 0]],
        "backwards": x[:, ::-1, -2::-2, 3:0:-1],
        "embedding": F.embedding(ids, constant(4, 5), padding_idx=2),
        "gather": paddle.gather(x, row, 1),
        "gather_nd": paddle.gather_nd(x.transpose([1, 0, 2, 3]), ids.unsqueeze(-1)),
        "index_put": paddle.index_put(m, (first_rows, row), m[0, :3], accumulate=True),
        "index_sample": paddle.index_sample(m, ids),
        "index_select": paddle.index_select(m, row, 1),
        "last": x[-1, :, -1],
        "masked_select": paddle.masked_select(m, m > 0),
        "new_axes": x[:, None, 1, ..., None],
        "nonzero": paddle.nonzero(m > 0),
        "scatter": paddle.scatter(m.t(), row, m.t()[:3], overwrite=False),
        "set_backwards": setitem(m * 1, (slice(None), slice(None, None, -2)), m[:, :3]),
        "set_value": setitem(x * 1, (slice(None), 1, slice(1, None, 2)), 3.0),
        "set_value_with_tensor": setitem(x * 1, (slice(None), -1), x[:, 0]),
        "slice": x[:, 1:3, :-1],
        "strided_slice": x[:, :, ::2, 1::3],
        "take_along_axis": paddle.take_along_axis(m, ids, 1, broadcast=False),
        "unique": paddle.unique(ids),
        "unique_counts": paddle.unique(ids, return_counts=True)[1],
        "with_tensors": x[:, row, 1],
    }


def layers(x, m, ids):
    h, w = paddle.shape(x)[2], paddle.shape(x)[3]
    norm = nn.BatchNorm2D(4, weight_attr=nn.initializer.Normal(), bias_attr=nn.initializer.Normal())
    sequence, (_, cell) = nn.LSTM(4, 3, direction="bidirectional")(x[:, :, 0].transpose([0, 2, 1]))
    boxes = paddle.assign(np.array([[0, 1, 4, 3.5], [1, 0, 3, 4]], "float32"))
    offsets = F.conv2d(x, constant(18, 4, 3, 3) / 8)
    return {
        "adaptive_pool": F.adaptive_avg_pool2d(x, [2, 3]),
        "average_pool": F.avg_pool2d(x, 3, 2, 1, exclusive=False),
        "batch_norm": norm(x),
        "bicubic_interp": F.interpolate(x, [7, 4], mode="bicubic"),
        "bilinear_interp": F.interpolate(x, [h * 2 - 1, w + 3], mode="bilinear"),
        "bilinear_like": F.interpolate(x[:, :, ::2], paddle.shape(x)[2:], mode="bilinear", align_corners=True),
        "conv2d": nn.Conv2D(4, 6, 3, stride=2, padding="SAME", groups=2)(x),
        "conv2d_transpose": nn.Conv2DTranspose(4, 3, 3, stride=2, output_padding=1)(x),
        "deformable_conv": vision.deform_conv2d(x, offsets, constant(2, 4, 3, 3), mask=F.sigmoid(offsets[:, :9])),
        "depthwise_conv2d": _C_ops.depthwise_conv2d(
            x, constant(4, 1, 3, 3), [1, 2], [1, 1], "EXPLICIT", 4, [1, 1], "NCHW"
        ),
        "depthwise_conv2d_transpose": F.conv2d_transpose(x, constant(4, 1, 2, 2), stride=2, groups=4),
        "dropout": F.dropout(m, 0.25, training=False, mode="downscale_in_infer"),
        "grid_sample": F.grid_sample(x, x[:, :2].transpose([0, 2, 3, 1]), align_corners=False),
        "group_norm": nn.GroupNorm(2, 4, bias_attr=nn.initializer.Normal())(x),
        "instance_norm": nn.InstanceNorm2D(4)(x),
        "layer_norm": nn.LayerNorm(6, weight_attr=nn.initializer.Normal())(m),
        "linear": nn.Linear(6, 2, bias_attr=nn.initializer.Normal())(m),
        "linear_interp": F.interpolate(x[:, 0], [9], mode="linear", data_format="NCW"),
        "max_pool": F.max_pool2d(x, 2, ceil_mode=True),
        "nearest_interp": F.interpolate(x, scale_factor=1.5),
        "prelu": F.prelu(x, constant(4)),
        "rnn": sequence,
        "rnn_cell": cell,
        "roi_align": vision.roi_align(x[:1], boxes, paddle.full([1], 2, "int32"), 2),
    }


def detection(x, m, ids):
    n = paddle.shape(x)[0]
    priors, variances = vision.prior_box(x, F.interpolate(x, scale_factor=8), [12.0], aspect_ratios=[1.0], clip=True)
    sizes = paddle.full([n, 2], 64, "int32")
    boxes, scores = vision.yolo_box(x.tile([1, 2, 1, 1])[:, :7], sizes, [10, 13], 2, 0.3, 8)
    proposals, chances, counts = vision.generate_proposals(
        F.sigmoid(x[:, :1]), x / 4, sizes.astype("float32"), priors * 64, variances, 20, 6, return_rois_num=True
    )
    levels, order, _ = vision.distribute_fpn_proposals(proposals, 2, 4, 3, 14, rois_num=counts)
    return {
        "distributed": paddle.concat(levels),
        "distributed_order": order,
        "prior_box": priors,
        "proposal_chances": chances,
        "proposal_counts": counts,
        "proposals": proposals,
        "yolo_boxes": boxes,
        "yolo_scores": scores,
    }


def control_flow(x, m, ids):
    static = paddle.static.nn
    n = paddle.shape(m)[0]
    rows, total = paddle.tensor.create_array("float32"), paddle.zeros([6])
    # It is a constant until the loop has changed it.
    position = paddle.zeros([1], "int64")

    def trip(i, grown):
        row = m[i]
        paddle.tensor.array_write(row * m[0, position[0] % 6], position, rows)
        paddle.assign(total + static.cond(row.sum() > 0, lambda: -row, lambda: row * row), total)
        paddle.increment(position)
        return i + 1, paddle.concat([grown, row[:2]])

    _, grown = static.while_loop(lambda i, _: i < n, trip, [paddle.zeros([], "int64"), m[:, 0]])
    return {
        "array_length": paddle.tensor.array_length(rows),
        "array_read": paddle.tensor.array_read(rows, position - 1),
        "array_to_tensor": paddle.tensor.manipulation.tensor_array_to_tensor(rows, 0, use_stack=True)[0],
        "branch": static.cond(m[0, 0] > 0, lambda: x[:, 0], lambda: x[:, :, 1] * 2),
        "grown": grown,
        "total": -total,
    }


def rarities(x, m, ids):
    """Ops with several results, with attributes under other names, or that we make of other ops."""
    square = m.t() @ m + 3 * paddle.eye(6)
    pooled, places = F.max_pool2d(x[:, :, :4, :4].reshape([-1, 4, 4, 4]), 2, return_mask=True)
    factors, pivots = paddle.linalg.lu(square)
    several = {
        "cummax": paddle.cummax(m, 1),
        "kthvalue": paddle.kthvalue(m, 2),
        "lu_unpack": paddle.linalg.lu_unpack(factors, pivots),
        "median": paddle.median(m, 1, mode="min"),
        "mode": paddle.mode(m.round()),
        "nanmedian": paddle.nanmedian(m, 1, mode="min"),
        "nll_loss": _C_ops.nll_loss(m, ids[:, 0], None, -100, "mean"),
        "qr": [part.abs() for part in paddle.linalg.qr(square)],
        "softmax_loss": _C_ops.cross_entropy_with_softmax(m, ids[:, :1], False, True, True, -100, -1),
        "unique": paddle.unique(ids, return_inverse=True, return_counts=True),
        "unique_consecutive": paddle.unique_consecutive(ids, return_counts=True),
    }
    return {f"{name}_{i}": part for name, parts in several.items() for i, part in enumerate(parts)} | {
        "affine_channel": _C_ops.affine_channel(x, constant(4), constant(4) + 1, "NCHW"),
        "affine_grid": F.affine_grid(m.reshape([-1, 2, 3]), paddle.shape(x).astype("int32")),
        "eigh": paddle.linalg.eigh(square)[0],
        "eigvalsh": paddle.linalg.eigvalsh(square.triu(), "U"),
        "frobenius_norm": paddle.linalg.norm(x, "fro", [2, 3], keepdim=True),
        "full_batch_size_like": _C_ops.full_batch_size_like(
            m, [2, 1], paddle.float32, 3.0, 0, 1, paddle.framework.core.Place()
        ),
        "is_empty": paddle.is_empty(m),
        "logsumexp": paddle.logsumexp(x, [1, 2]),
        "pixel_shuffle": F.pixel_shuffle(x, 2),
        "pool_of_sizes": F.adaptive_avg_pool2d(x, [paddle.shape(x)[2:3] // 2, 2]),
        "put_along_axis": paddle.put_along_axis(m, ids, m[:, :3], 1, "add", broadcast=False),
        "reverse": _C_ops.reverse(x, [1, 3]),
        "shuffle_channel": _C_ops.shuffle_channel(x, 2),
        "svd": paddle.linalg.svd(square)[1],
        "triu_indices": paddle.triu_indices(3, 4, 1),
        "unfold": F.unfold(x, 2),
        "unpool": F.max_unpool2d(pooled, places, 2),
        "var": paddle.var(x, 1),
    }


GROUPS = [elementwise, reductions, shapes, indexing, layers, detection, control_flow, rarities]
