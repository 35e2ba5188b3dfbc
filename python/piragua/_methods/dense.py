"""What Paddle's methods for sparse and distributed tensors do on a dense one, as every tensor here is."""

from typing import Any, NoReturn

from piragua._core import Tensor
from piragua.framework.patching import extends

_REFUSALS = {
    NotImplementedError: "coalesce to_dense values",
    SystemError: "cols crows indices nnz rows",
    TypeError: "is_coalesced",
}


def _add_refusal(name: str, error: type[Exception]) -> None:
    def refuse(self: Tensor) -> NoReturn:
        raise error(f"{name} is for sparse tensors, and this one is dense")

    refuse.__name__, refuse.__doc__ = name, "For sparse tensors only."
    setattr(Tensor, name, refuse)


for _error, _names in _REFUSALS.items():
    for _name in _names.split():
        _add_refusal(_name, _error)


@extends(Tensor)
class _DenseMethods:
    @property
    def process_mesh(self: Any) -> None:
        return None

    placements = process_mesh

    def dense_dim(self: Any) -> int:
        return self.ndim

    def sparse_dim(self: Any) -> int:
        return 0
