"""Jacobians and Hessians of tensors that are computed already. Their rows are worked out when they are asked for."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

from piragua import _C_ops
from piragua._typing import Tensor
from piragua.autograd.backward_mode import grad
from piragua.autograd.ir_backward import gradients
from piragua.framework.mode import follows_eager_rules


def gradients_or_zeros(ys: Sequence[Any], xs: Sequence[Any], cotangents: Sequence[Any] | None = None) -> list[Tensor]:
    """In either mode, and differentiable in turn."""
    if follows_eager_rules():
        found = grad(ys, xs, cotangents, create_graph=True, allow_unused=True)
    else:
        found = gradients(list(ys), list(xs), cotangents and list(cotangents))
    return [_C_ops.full_like(x.detach(), 0) if each is None else each for each, x in zip(found, xs, strict=True)]


class Rows:
    """The derivatives of all elements of `ys` by all of `xs`: a matrix, or one for each entry of a batch."""

    def __init__(self, ys: Sequence[Tensor], xs: Sequence[Tensor], is_batched: bool) -> None:
        self._batch_axes = int(is_batched)
        self._xs = xs
        self._ys = self._flatten(ys)
        self._rows: dict[int, Tensor] = {}
        self.shape = [*self._ys.shape, self._flatten(xs).shape[-1]]
        if self.shape[-2] < 0:
            raise ValueError(f"a Jacobian needs a known number of rows, but the outputs have shape {self._ys.shape}")

    def _flatten(self, tensors: Sequence[Tensor]) -> Tensor:
        return _C_ops.concat([_C_ops.reshape(each, [0] * self._batch_axes + [-1]) for each in tensors], -1)

    def _row(self, index: int) -> Tensor:
        if index not in self._rows:
            self._rows[index] = self._flatten(gradients_or_zeros([self._ys[..., index]], self._xs))
        return self._rows[index]

    def _stack(self, rows: range) -> Tensor:
        if not rows:
            return _C_ops.full([*self.shape[:-2], 0, self.shape[-1]], 0, self._xs[0].dtype)
        return _C_ops.stack([self._row(index) for index in rows], -2)

    def __getitem__(self, index: Any) -> Tensor:
        entries = list(index) if isinstance(index, tuple) else [index]
        rows, axis = range(self.shape[-2]), self._batch_axes
        if len(entries) > axis and all(type(entry) in (int, slice) for entry in entries):
            wanted = rows[entries[axis]]
            is_one = isinstance(wanted, int)
            rows, entries[axis] = (range(wanted, wanted + 1), 0) if is_one else (wanted, slice(None))
        return self._stack(rows)[tuple(entries)]


class Jacobian:
    """What `jacobian` gives. Index it for a tensor; with operators and methods it stands for the whole."""

    def __init__(self, ys: Tensor, xs: Tensor, is_batched: bool = False) -> None:
        batch_axes = int(is_batched)
        for name, tensor in (("xs", xs), ("ys", ys)):
            if tensor.ndim - batch_axes not in (0, 1):
                raise ValueError(f"{name} must have {batch_axes} or {batch_axes + 1} axes, not shape {tensor.shape}")
        self._rows = Rows([ys], [xs], is_batched)
        self.shape = [*ys.shape, *xs.shape[batch_axes:]]

    def _evaluate_all(self) -> Tensor:
        return _C_ops.reshape(self._rows[:], self.shape)

    def __getitem__(self, index: Any) -> Tensor:
        return (self._rows if self.shape == self._rows.shape else self._evaluate_all())[index]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._evaluate_all(), name)


class Hessian(Jacobian):
    """What `hessian` gives."""


def _whole(value: Any) -> Any:
    return value._evaluate_all() if isinstance(value, Jacobian) else value


def _add_operator(name: str) -> None:
    apply = getattr(operator, name)
    setattr(Jacobian, f"__{name}__", lambda self, other: apply(_whole(self), _whole(other)))


for _name in "add sub mul truediv floordiv mod pow matmul eq ne lt le gt ge".split():
    _add_operator(_name)


def _for_each(items: Any, function: Callable[[Tensor], Any]) -> Any:
    return tuple(map(function, items)) if isinstance(items, Sequence) else function(_whole(items))


def _is_batched(batch_axis: int | None) -> bool:
    if batch_axis not in (None, 0):
        raise ValueError(f"batch_axis must be None or 0, not {batch_axis!r}")
    return batch_axis == 0


def jacobian(ys: Any, xs: Any, batch_axis: int | None = None) -> Any:
    """The derivatives of `ys` by `xs`, each of which has at most one axis besides the batch's.

    Where either is a sequence, so is the result; `ys` is the outer one.
    """
    is_batched = _is_batched(batch_axis)
    return _for_each(ys, lambda y: _for_each(xs, lambda x: Jacobian(_whole(y), x, is_batched)))


def hessian(ys: Tensor, xs: Any, batch_axis: int | None = None) -> Any:
    """The second derivatives of one number, or of one for each entry of a batch. A sequence `xs` gives blocks."""
    is_batched = _is_batched(batch_axis)
    if any(size != 1 for size in ys.shape[is_batched:]):
        raise ValueError(f"hessian needs one number{' for each entry' * is_batched}, but ys has shape {ys.shape}")
    first = jacobian(_C_ops.reshape(ys, [-1] * is_batched), xs, batch_axis)
    return _for_each(first, lambda row: _for_each(xs, lambda x: Hessian(_whole(row), x, is_batched)))
