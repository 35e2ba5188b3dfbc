"""`paddle.softmax`, which has PyTorch's parameters and defaults."""

from piragua import _C_ops
from piragua._typing import DTypeLike, Tensor
from piragua.tensor._arguments import deliver

__all__ = ["softmax"]


def softmax(
    input: Tensor, dim: int | None = None, dtype: DTypeLike | None = None, *, out: Tensor | None = None
) -> Tensor:
    """Normalised exponentials along `dim`. Without one, that is axis 0 for 0, 1 or 3 axes, and otherwise axis 1."""
    if dim is None:
        dim = 0 if input.ndim in (0, 1, 3) else 1
    return deliver(_C_ops.softmax(input if dtype is None else input.astype(dtype), dim), out)
