"""Gradients of eager tensors."""

import functools
from collections.abc import Callable
from typing import Any, ClassVar

from piragua import _core
from piragua._core import Tensor, Value
from piragua.framework.mode import require_dynamic_mode
from piragua.framework.tracing import current_trace
from piragua.utils.nest import as_list


class BackwardHook:
    # Takes each backward pass as a function to call. It is set once there is a DataParallel over several ranks.
    run: ClassVar[Callable[[Callable[[], Any]], None] | None] = None


def _is_tensor(item: Any) -> bool:
    return isinstance(item, Tensor) or (isinstance(item, Value) and current_trace() is not None)


def _engine() -> Any:
    """The tape, or what stands for it in a trace."""
    return _core if (trace := current_trace()) is None else trace.gradients


def _tensors(items: Any, argument: str) -> list[Tensor]:
    tensors = as_list(items)
    if not tensors:
        raise AssertionError(f"{argument} is empty")
    for item in tensors:
        if not _is_tensor(item):
            raise AssertionError(f"{argument} must hold tensors, not {type(item).__name__}")
    return tensors


def _cotangents(items: Any, outputs: list[Tensor], argument: str) -> list[Tensor | None]:
    cotangents = [] if items is None else as_list(items)
    if not cotangents:
        return [None] * len(outputs)
    if len(cotangents) != len(outputs):
        raise AssertionError(f"{argument} has {len(cotangents)} entries for {len(outputs)} outputs")
    for cotangent, output in zip(cotangents, outputs, strict=True):
        if cotangent is None:
            continue
        if not _is_tensor(cotangent):
            raise AssertionError(f"{argument} must hold tensors or None, not {type(cotangent).__name__}")
        if cotangent.shape != output.shape:
            raise AssertionError(f"{argument} has shape {cotangent.shape} for an output of shape {output.shape}")
    return cotangents


def backward(tensors: Any, grad_tensors: Any = None, retain_graph: bool = False) -> None:
    """Adds the gradient of `tensors`, weighted by `grad_tensors` or by ones, to the `grad` of each leaf."""
    outputs = _tensors(tensors, "tensors")
    cotangents = _cotangents(grad_tensors, outputs, "grad_tensors")
    run = functools.partial(_engine().backward, outputs, cotangents, bool(retain_graph))
    run() if BackwardHook.run is None else BackwardHook.run(run)


def grad(
    outputs: Any,
    inputs: Any,
    grad_outputs: Any = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    only_inputs: bool = True,
    allow_unused: bool = False,
    no_grad_vars: Any = None,
) -> list[Any]:
    """The gradient of the sum of `outputs` for each of `inputs`. No `grad` attribute changes.

    With `create_graph` the results can be differentiated in turn. Nothing flows through `no_grad_vars`.
    """
    require_dynamic_mode("paddle.grad")
    if not only_inputs:
        raise AssertionError("only_inputs=False is not supported")
    outputs, inputs = _tensors(outputs, "outputs"), _tensors(inputs, "inputs")
    if len(set(map(id, inputs))) != len(inputs):
        raise RuntimeError("inputs holds the same tensor twice")
    blocked = [] if no_grad_vars is None else list(no_grad_vars) if isinstance(no_grad_vars, set) else no_grad_vars
    gradients = _engine().grad(
        outputs,
        _cotangents(grad_outputs, outputs, "grad_outputs"),
        inputs,
        _tensors(blocked, "no_grad_vars") if as_list(blocked) else [],
        bool(create_graph if retain_graph is None else retain_graph),
        bool(create_graph),
    )
    for index, gradient in enumerate(gradients):
        if gradient is None and not allow_unused:
            cause = "stops gradients" if inputs[index].stop_gradient else "has no effect on the outputs"
            raise ValueError(f"grad: input {index} {cause}; pass allow_unused=True to get None for it")
    return list(gradients)
