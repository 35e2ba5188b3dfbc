"""Creating, rearranging, scattering and searching. `p` is the framework, and x has the shape [3, 4, 2]."""

import numpy as np

from parity.harness import case, error_of, evaluate, normal

X = normal(3, 4, 2, dtype="float64")
INDEX = np.array([[[1, 0], [2, 2], [0, -1], [1, 1]], [[1, 2], [0, 2], [0, 1], [2, 0]]])


def ints(p, values):
    return p.to_tensor(np.array(values, "int64"))


def joined(p, parts):
    return p.concat([part.flatten() * (i + 1) for i, part in enumerate(parts)])


def put(reduce, include_self):
    return lambda p, x: p.put_along_axis(x, ints(p, INDEX % 3), x[1:] + 0.5, 0, reduce, include_self, False)


WITH_GRADIENTS = {
    "sort": lambda p, x: p.sort(x, -2, descending=True),
    "topk_smallest": lambda p, x: p.topk(x, 2, 0, largest=False)[0],
    "kthvalue_kept": lambda p, x: p.kthvalue(x, 2, 1, keepdim=True)[0],
    "roll_flat": lambda p, x: p.roll(x, -29),
    "rot90": lambda p, x: p.rot90(x, -1, [-1, 0]),
    "moveaxis": lambda p, x: p.moveaxis(x, [0, -1], [1, 0]),
    "unflatten": lambda p, x: p.unflatten(x, 1, [-1, 2]),
    "repeat_interleave_flat": lambda p, x: p.repeat_interleave(x, 2),
    "tensor_split": lambda p, x: joined(p, p.tensor_split(x, 3, -2) + p.hsplit(x, [1, -1])),
    "stacks": lambda p, x: p.column_stack([p.hstack([x[0, 0], x[1, 0, 0]]), p.vstack([x[0, 0], x[1, :2]])]),
    "block_diag": lambda p, x: p.block_diag([x[0], x[1, 0], x[2, 0, 0]]),
    "diag_padded": lambda p, x: p.diag(x[0, 0], -1, 7),
    "meshgrid_xy": lambda p, x: p.stack(p.meshgrid(x[:, 0, 0], x[0, 0], indexing="xy")),
    "select_scatter": lambda p, x: p.select_scatter(x, x[:, 0] * 2, 1, -1),
    "diagonal_scatter": lambda p, x: p.diagonal_scatter(x, x[0, :2].detach() * 2, 2),
    "scatter_nd": lambda p, x: p.scatter_nd(ints(p, [[1], [0], [1]]), x, [2, 4, 2]),
    "index_add_scaled": lambda p, x: p.index_add(x, 1, ints(p, [3, 3]), x[:, :2], alpha=2),
    "gather_elements": lambda p, x: p.gather(x, 0, ints(p, INDEX % 3)),
    "put_add": put("add", False),
    "put_mul": put("mul", True),
    "put_mean": put("mean", True),
    "put_amin": put("amin", True),
}


@case("eager", variants=WITH_GRADIENTS)
def with_gradients(paddle, function):
    return evaluate(paddle, lambda x: function(paddle, x), X)


IN_A_PROGRAM = ("sort", "topk_smallest", "roll_flat", "unflatten", "tensor_split", "meshgrid_xy", "scatter_nd")


@case("static", variants={name: WITH_GRADIENTS[name] for name in IN_A_PROGRAM})
def in_a_program(paddle, function):
    return evaluate(paddle, lambda x: function(paddle, x), X, gradients=False)


NAN = float("nan")
VALUES = {
    "argsort_nan": lambda p, x: p.argsort(p.to_tensor([1, NAN, 0, 1, NAN, -0.0]), descending=True, stable=True),
    "zero_d": lambda p, x: [p.sort(s := x[0, 0, 0]), *p.topk(s, 1), *p.mode(s), p.unique(s), p.roll(s, 1), p.diag(s)],
    "empty": lambda p, x: [p.argsort(e := x[:0]), *p.topk(e, 1), p.nonzero(e), p.roll(e, 1, 0), p.tril_indices(0, 3)],
    "mode": lambda p, x: p.mode(p.to_tensor([[2, 1, 2, 1, 3], [NAN, NAN, NAN, 1, 2]]), keepdim=True),
    "where_positions": lambda p, x: p.where(x > 0),
    "masked_select_broadcast": lambda p, x: p.masked_select(x[0], x[:, :, :1] > 0),
    "bucketize": lambda p, x: p.bucketize(x, ints(p, [-1, 0, 1]), out_int32=True, right=True),
    "sorter": lambda p, x: p.searchsorted(x[0], x[1], side="right", sorter=p.argsort(x[0])),
    "unique_axis": lambda p, x: p.unique(ints(p, INDEX), True, True, True, axis=-1, dtype="int32"),
    "unique_consecutive_axis": lambda p, x: p.unique_consecutive(ints(p, INDEX[0] > 0), True, True, axis=0),
    "scatter_column": lambda p, x: p.scatter(x, ints(p, [[2], [2]]), x, overwrite=False),
    "put_broadcast": lambda p, x: p.put_along_axis(x, ints(p, [[[-1]]]), x[0, 0, 0], 1),
    "integer_mean": lambda p, x: p.put_along_axis(ints(p, [0, -2]), ints(p, [1, 1]), ints(p, [-1, -1]), 0, "mean"),
    "index_fill": lambda p, x: p.index_fill(x, ints(p, [0, 3]), -2, 9),
    "slice_scatter": lambda p, x: p.slice_scatter(x, x[0, :2], [1], [0], [4], [2]),
    "masked_scatter": lambda p, x: p.masked_scatter(x, x[0] > 0, -x),
    "fill_diagonal": lambda p, x: [x.reshape([8, 3]).clone().fill_diagonal_(9, -1, wrap) for wrap in (False, True)],
    "as_strided": lambda p, x: p.as_strided(x.transpose([2, 0, 1]), [2, 3], [1, 5], 16),
    "view_dtype": lambda p, x: x.view("int32"),
    "resize": lambda p, x: [x.clone().resize_([5, 5], True), x.clone().resize_([2]), x.clone().set_(x, [2], [3], 8)],
    "at_least": lambda p, x: p.atleast_3d(1.5, x[0, 0], x[0]),
    "ranges": lambda p, x: [
        p.range(0, 0.3, 0.1),
        p.range(0, 0.7, 0.1),
        p.range(3, 1, -1, "int64"),
        p.logspace(0, 2, 3, dtype="int32"),
    ],
    "polar": lambda p, x: p.polar(x.abs(), x),
    "constructors": lambda p, x: [p.assign(3), p.LongTensor([1, 2]), p.zeros(2, 3), p.ones(size=[2]), p.as_tensor([1])],
    "aliases": lambda p, x: [p.cat(tensors=[x, x], dim=1), x.flatten(end_dim=1), x.roll(1, dims=0), x.repeat(1, 2, 1)],
}


@case("eager", variants=VALUES)
def values(paddle, function):
    result = function(paddle, paddle.to_tensor(X))
    return [each.numpy() for each in result] if isinstance(result, list | tuple) else result.numpy()


FAULTS = {
    "topk_too_many": lambda p, x: p.topk(x, 3),
    "kthvalue_zero": lambda p, x: p.kthvalue(x, 0),
    "searchsorted_rows": lambda p, x: p.searchsorted(x[0], x[0, :2]),
    "mask_dtype": lambda p, x: p.masked_select(x, x),
    "scatter_range": lambda p, x: p.scatter(x, ints(p, [3]), x),
    "scatter_shape": lambda p, x: p.scatter(x, ints(p, [0]), x[:, :1]),
    "index_add_range": lambda p, x: p.index_add(x, ints(p, [3]), 0, x[:1]),
    "put_reduce": lambda p, x: p.put_along_axis(x, ints(p, INDEX), x[:2], 0, "median"),
    "put_axis": lambda p, x: p.put_along_axis(x, ints(p, INDEX), x[:2], 3),
    "roll_counts": lambda p, x: p.roll(x, 1, [0, 1]),
    "negative_repeats": lambda p, x: p.repeat_interleave(x, ints(p, [1, -1, 2]), 0),
    "output_size": lambda p, x: p.repeat_interleave(x, ints(p, [1, 1, 2]), 0, output_size=5),
    "crop_past_the_end": lambda p, x: p.crop(x, [3, 4, 2], [1, 0, 0]),
    "narrow": lambda p, x: p.narrow(x, 0, 2, 2),
    "rot90_axes": lambda p, x: p.rot90(x, 1, [0, -3]),
    "select_scatter": lambda p, x: p.select_scatter(x, x[0, 0], 0, 0),
    "shard_id": lambda p, x: p.shard_index(ints(p, [[20]]), 20, 3, 0),
    "triangle_size": lambda p, x: p.tril_indices(-1, 2),
}


@case("eager", variants=FAULTS)
def exception_type(paddle, fault):
    return error_of(lambda: fault(paddle, paddle.to_tensor(X)))
