"""Gradients in a static program."""

from collections.abc import Iterable
from typing import Any

from piragua._core import Program, Value
from piragua.framework.mode import appending_to
from piragua.framework.program import Block, find_value, notes_of, top_values
from piragua.utils.nest import as_list

GRAD_SUFFIX = "@GRAD"


def _values(items: Iterable[Any], argument: str) -> list[Value]:
    values = list(items)
    for index, item in enumerate(values):
        if not isinstance(item, Value):
            raise TypeError(f"{argument}[{index}] must be a Value, not {type(item).__name__}")
    return values


def _blocked(program: Program, no_grad_set: Any) -> list[Value]:
    if no_grad_set is None:
        return []
    if isinstance(no_grad_set, Value | str):
        no_grad_set = [no_grad_set]
    named = (Block(program).var(item) if isinstance(item, str) else item for item in no_grad_set)
    return _values(named, "no_grad_set")


def _differentiate(
    targets: list[Value], cotangents: list[Value | None], inputs: list[Value], blocked: list[Value]
) -> list[Value | None]:
    program = targets[0].program
    with appending_to(program, role="backward"):
        results = program.gradients(targets, cotangents, inputs, blocked)
    for value, gradient in zip(inputs, results, strict=True):
        # The first gradient of a value keeps the name.
        if gradient is not None and program.find(value.grad_name) is None:
            gradient.name = value.grad_name
    return results


def gradients(targets: Any, inputs: Any, target_gradients: Any = None, no_grad_set: Any = None) -> list[Any]:
    """Appends the gradient of the sum of `targets` for each of `inputs`; None where there is none.

    `target_gradients` weigh the targets. Nothing flows through the values in `no_grad_set`.
    """
    targets, inputs = _values(as_list(targets), "targets"), _values(as_list(inputs), "inputs")
    if not targets:
        raise ValueError("gradients needs at least one target")
    cotangents = [None] * len(targets) if target_gradients is None else as_list(target_gradients)
    if len(cotangents) != len(targets):
        raise ValueError(f"target_gradients has {len(cotangents)} entries for {len(targets)} targets")
    _values((item for item in cotangents if item is not None), "target_gradients")
    return _differentiate(targets, cotangents, inputs, _blocked(targets[0].program, no_grad_set))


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
    """`gradients` with the signature of `paddle.grad`.

    A program always keeps its graph, its gradients can always be differentiated, and an unused input gives None.
    """
    if not only_inputs:
        raise AssertionError("only_inputs=False is not supported")
    return gradients(outputs, inputs, grad_outputs, no_grad_vars)


def append_backward(
    loss: Value,
    parameter_list: Any = None,
    no_grad_set: Any = None,
    callbacks: Any = None,
    checkpoints: Any = None,
    distop_context: Any = None,
) -> list[tuple[Any, Any]]:
    """Appends the gradients of `loss`, and returns (value, gradient or None) for each value of `parameter_list`.

    The list may hold any values. By default it holds all the persistable ones, in op order.
    """
    if not isinstance(loss, Value):
        raise TypeError(f"loss must be a Value, not {type(loss).__name__}")
    if callbacks or checkpoints or distop_context is not None:
        raise NotImplementedError("append_backward does not support callbacks, checkpoints or distop_context")
    program = loss.program
    if parameter_list is None:
        inputs = [value for value in top_values(program) if value.persistable]
    elif isinstance(parameter_list, list | tuple | set):
        inputs = _values(parameter_list, "parameter_list")
    else:
        raise TypeError(f"parameter_list must be a list, a tuple or a set, not {type(parameter_list).__name__}")
    blocked = _blocked(program, no_grad_set)
    results = _differentiate([loss], [None], inputs, blocked) if inputs else []
    notes = notes_of(program)
    if notes.loss is None:
        notes.loss, notes.blocked = loss.name, tuple(value.name for value in blocked)
    return list(zip(inputs, results, strict=True))


def gradient_on_demand(program: Program, name: str) -> Value | None:
    """Appends "NAME@GRAD" for a value that `append_backward` was not asked about, since any may be fetched by name."""
    notes = notes_of(program)
    if notes.loss is None or not name.endswith(GRAD_SUFFIX):
        return None
    loss, source = find_value(program, notes.loss), find_value(program, name.removesuffix(GRAD_SUFFIX))
    if loss is None or source is None:
        return None
    return _differentiate([loss], [None], [source], _blocked(program, notes.blocked))[0]
