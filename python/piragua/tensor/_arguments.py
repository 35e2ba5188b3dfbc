"""Arguments that many functions share, and the ways in which a result reaches a given tensor."""

from typing import Any

from piragua import _C_ops, _core
from piragua._typing import DTypeLike, Tensor
from piragua.device import to_place


def dtype_or_default(dtype: DTypeLike | None) -> DTypeLike:
    return _core.default_dtype() if dtype is None else dtype


def size_of(x: Tensor, axis: int) -> Any:
    """A size as a number, or as a Value where it is not declared."""
    size = x.shape[axis]
    return size if size >= 0 else _C_ops.shape64(x)[axis]


def become(x: Tensor, view: Tensor) -> Tensor:
    """Makes `x` that view, history included. A Value keeps its type, so in static mode the view is returned."""
    if not isinstance(x, _core.Tensor) or not isinstance(view, _core.Tensor):
        return view
    is_trained_leaf = x.is_leaf and not x.stop_gradient
    if is_trained_leaf and _core.is_grad_enabled():
        raise ValueError("a leaf tensor that needs a gradient cannot be changed in place, except under no_grad")
    if (view.shape, view.dtype) != (x.shape, x.dtype):
        x.grad = None
    x._rebind(view)
    if not is_trained_leaf:
        x._take_history(view)
    return x


def deliver(result: Tensor, out: Tensor | None) -> Tensor:
    """The result itself, or `out` after the result is written into it."""
    return result if out is None else _C_ops.assign_out_(result, out)


def deliver_new(
    result: Tensor, out: Tensor | None, device: Any, requires_grad: bool, pin_memory: bool = False
) -> Tensor:
    """`deliver` for the functions that create tensors."""
    if device is not None:
        to_place(device)
    if pin_memory:
        raise RuntimeError("pin_memory needs a GPU, and this build of Piragua runs on the CPU only")
    result = deliver(result, out)
    if requires_grad:
        result.stop_gradient = False
    return result
