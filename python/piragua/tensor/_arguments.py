"""Arguments that many functions share, and the ways in which a result reaches a given tensor."""

from collections.abc import Callable, Sequence
from typing import Any

from piragua import _C_ops, _core
from piragua._typing import DTypeLike, Tensor
from piragua.device import Place, is_compiled_with_cuda, is_compiled_with_xpu, to_place
from piragua.device.current import making_on
from piragua.device.places import place_of
from piragua.framework.tracing import current_trace, refuse_in_trace


def dtype_or_default(dtype: DTypeLike | None) -> DTypeLike:
    return _core.default_dtype() if dtype is None else dtype


def size_of(x: Tensor, axis: int) -> Any:
    """A size as a number, or as a Value where it is not declared."""
    size = x.shape[axis]
    return size if size >= 0 else _C_ops.shape64(x)[axis]


def shapes_agree(first: Sequence[int], second: Sequence[int]) -> bool:
    """A size of -1 agrees with any."""
    return len(first) == len(second) and all(a == b or -1 in (a, b) for a, b in zip(first, second, strict=True))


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


def place_of_operand(x: Tensor) -> Place:
    """A Value is where the tensors of its trace are, or else on the current device."""
    if isinstance(x, _core.Tensor):
        return place_of(x._device)
    places = [place_of(slot.tensor._device) for slot in current_trace().slots] if current_trace() else []
    return next((place for place in places if not place.is_cpu_place()), places[0] if places else to_place(None))


def moved_to(x: Tensor, device: Any) -> Tensor:
    """`x` itself if it is there, or else a copy that gradients flow through. A Value stays as it is."""
    target = to_place(device)._device
    if place_of_operand(x)._device is target:
        return x
    refuse_in_trace("it moves a tensor to another device")
    return _core.transfer(x, target) if isinstance(x, _core.Tensor) else x


def deliver(result: Tensor, out: Tensor | None) -> Tensor:
    """The result itself, or `out` after the result is written into it."""
    return result if out is None else _C_ops.assign_out_(_core.beside(result, out), out)


def deliver_new(
    result: Tensor, out: Tensor | None, device: Any, requires_grad: bool, pin_memory: bool = False
) -> Tensor:
    """`deliver` for the functions that create tensors."""
    if pin_memory and not (is_compiled_with_cuda() or is_compiled_with_xpu()):
        raise RuntimeError("pin_memory needs a GPU or an XPU, and this machine has none that can be used")
    if pin_memory or device is not None:
        result = moved_to(result, "cpu" if pin_memory else device)
    result = deliver(result, out)
    if requires_grad:
        result.stop_gradient = False
    return result


def create(
    op: Callable[..., Tensor],
    arguments: tuple[Any, ...],
    out: Tensor | None,
    device: Any,
    requires_grad: bool,
    pin_memory: bool = False,
) -> Tensor:
    """`deliver_new` of an op that has no tensor to follow, so it runs on `device` itself."""
    if device is None and out is None and not (requires_grad or pin_memory):
        return op(*arguments)
    with making_on(device):
        result = op(*arguments)
    return deliver_new(result, out, device, requires_grad, pin_memory)
