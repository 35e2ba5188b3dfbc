"""Joining tensors, and cutting them apart."""

import itertools
from collections.abc import Sequence

import numpy as np

from piragua import _C_ops, _core
from piragua._keywords import aliases
from piragua._typing import ShapeLike, Tensor
from piragua.tensor._arguments import deliver, size_of
from piragua.tensor.manipulation._checks import checked_axis
from piragua.tensor.manipulation.reshaping import atleast_1d, atleast_2d, atleast_3d

__all__ = [
    "block_diag",
    "cat",
    "chunk",
    "column_stack",
    "concat",
    "concatenate",
    "dsplit",
    "dstack",
    "hsplit",
    "hstack",
    "row_stack",
    "split",
    "split_with_sizes",
    "stack",
    "tensor_split",
    "unbind",
    "unstack",
    "vsplit",
    "vstack",
]

# Each eager part has sizes of its own, so one program for thousands of parts would take seconds to specialise.
_MOST_EAGER_PARTS = 64
_MOST_SECTIONS = 1 << 16


@aliases(tensors="x", dim="axis")
def concat(x: Sequence[Tensor], axis: int = 0, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """Joins tensors along one of their axes."""
    if isinstance(x, _core.Value):
        return deliver(_C_ops.array_to_tensor(x, axis, False)[0], out)
    if isinstance(x, list | tuple) and len(x) > _MOST_EAGER_PARTS and _core.building() is None:
        groups = [x[start : start + _MOST_EAGER_PARTS] for start in range(0, len(x), _MOST_EAGER_PARTS)]
        return concat([_C_ops.concat(group, axis) for group in groups], axis, out=out)
    return deliver(_C_ops.concat(x, axis), out)


cat = concatenate = concat


@aliases(tensors="x", dim="axis")
def stack(x: Sequence[Tensor], axis: int = 0, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """Joins tensors of one shape along a new axis."""
    return deliver(
        _C_ops.array_to_tensor(x, axis, True)[0] if isinstance(x, _core.Value) else _C_ops.stack(x, axis), out
    )


def hstack(x: Sequence[Tensor], name: str | None = None) -> Tensor:
    """Joins along the second axis, and vectors end to end."""
    parts = [atleast_1d(part) for part in x]
    return concat(parts, 0 if parts and parts[0].ndim == 1 else 1)


def vstack(x: Sequence[Tensor], name: str | None = None) -> Tensor:
    """Joins along the first axis, with vectors as rows."""
    return concat([atleast_2d(part) for part in x], 0)


row_stack = vstack


def dstack(x: Sequence[Tensor], name: str | None = None) -> Tensor:
    """Joins along the third axis, after `atleast_3d`."""
    return concat([atleast_3d(part) for part in x], 2)


def column_stack(x: Sequence[Tensor], name: str | None = None) -> Tensor:
    """Joins along the second axis, with vectors as columns."""
    return concat([part if part.ndim > 1 else _C_ops.unsqueeze(atleast_1d(part), 1) for part in x], 1)


def block_diag(inputs: Sequence[Tensor], name: str | None = None) -> Tensor:
    """A matrix with these along its diagonal, and zeros elsewhere. A vector is one row."""
    blocks = [atleast_2d(block) for block in inputs]
    if any(block.ndim > 2 for block in blocks):
        raise ValueError(f"block_diag: a block has at most 2 axes, but the shapes are {[x.shape for x in blocks]}")
    edges = list(itertools.accumulate((size_of(block, 1) for block in blocks), initial=0))
    return concat([_C_ops.pad(block, [0, 0, edges[i], edges[-1] - edges[i + 1]]) for i, block in enumerate(blocks)])


def split(x: Tensor, num_or_sections: ShapeLike, axis: int = 0, name: str | None = None) -> list[Tensor]:
    """Cuts an axis into a number of equal parts, or into sections of which one may be -1."""
    if isinstance(num_or_sections, int | np.integer):
        return _C_ops.split_with_num(x, num_or_sections, axis)
    return _C_ops.split(x, num_or_sections, axis)


@aliases(input="x", dim="axis")
def chunk(x: Tensor, chunks: int, axis: int = 0, name: str | None = None) -> list[Tensor]:
    """Cuts an axis into equal parts."""
    return _C_ops.split_with_num(x, chunks, axis)


def _between(x: Tensor, axis: int, cuts: Sequence[int]) -> list[Tensor]:
    return [_C_ops.slice(x, [axis], [start], [end]) for start, end in itertools.pairwise(cuts)]


def split_with_sizes(self: Tensor, split_sizes: Sequence[int], dim: int = 0) -> list[Tensor]:
    """Views of sections that together cover an axis."""
    if any(size < 0 for size in split_sizes) or sum(split_sizes) != self.shape[dim]:
        raise ValueError(f"split_with_sizes: the sizes {split_sizes} do not cover an axis of size {self.shape[dim]}")
    return _between(self, dim, list(itertools.accumulate(split_sizes, initial=0)))


@aliases(
    input="x", dim="axis", indices_or_sections="num_or_indices", indices="num_or_indices", sections="num_or_indices"
)
def tensor_split(
    x: Tensor, num_or_indices: int | Sequence[int], axis: int = 0, name: str | None = None
) -> list[Tensor]:
    """Cuts an axis at positions, or into a number of parts of which the first may be one longer."""
    size = size_of(x, checked_axis(x, axis, ValueError))
    if isinstance(num_or_indices, list | tuple):
        return _between(x, axis, [0, *num_or_indices, size])
    if not isinstance(num_or_indices, int) or not 0 < num_or_indices <= _MOST_SECTIONS:
        raise ValueError(f"it takes a list of positions or 1 to {_MOST_SECTIONS} parts, not {num_or_indices!r}")
    count = num_or_indices
    return _C_ops.split(x, [(size + (count - 1 - i)) // count for i in range(count)], axis)


def hsplit(x: Tensor, num_or_indices: int | Sequence[int], name: str | None = None) -> list[Tensor]:
    """`tensor_split` along the second axis, or along a vector."""
    return tensor_split(x, num_or_indices, 1 if x.ndim > 1 else 0)


def vsplit(x: Tensor, num_or_indices: int | Sequence[int], name: str | None = None) -> list[Tensor]:
    """`tensor_split` along the first of two or more axes."""
    if x.ndim < 2:
        raise ValueError(f"vsplit: the tensor must have at least 2 axes, but it has {x.ndim}")
    return tensor_split(x, num_or_indices, 0)


def dsplit(x: Tensor, num_or_indices: int | Sequence[int], name: str | None = None) -> list[Tensor]:
    """`tensor_split` along the third axis."""
    return tensor_split(x, num_or_indices, 2)


@aliases(dim="axis")
def unbind(input: Tensor, axis: int = 0) -> list[Tensor]:
    """Views of the slices along an axis, without that axis."""
    return _C_ops.unbind(input, axis)


def unstack(x: Tensor, axis: int = 0, num: int | None = None) -> list[Tensor]:
    """Copies of the slices along an axis. `num` gives its size where that is not declared."""
    if num is not None and num < 0:
        raise ValueError(f"unstack: num must not be negative, but it is {num}")
    return _C_ops.unstack(x, axis, num)
