"""Measures of a model's predictions."""

from piragua import _C_ops
from piragua._missing import missing_name_hook
from piragua._typing import Tensor


def accuracy(
    input: Tensor,
    label: Tensor,
    k: int = 1,
    correct: Tensor | None = None,
    total: Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    """The share of rows whose label is among their `k` highest scores. `correct` and `total` receive the counts."""
    share, *counts = _C_ops.accuracy(input, label, k)
    for count, out in zip(counts, (correct, total), strict=True):
        if out is not None:
            _C_ops.assign_out_(_C_ops.full_like(out, count), out)
    return share


__all__ = ["accuracy"]
__getattr__ = missing_name_hook(__name__)
