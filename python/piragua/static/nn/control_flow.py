"""Control flow that depends on tensors."""

import warnings
from collections.abc import Callable
from typing import Any

from piragua import _core, tensor
from piragua._core import DataType, Program, Tensor, Value
from piragua.framework.dtype import COMPLEX_TYPES, FLOAT_TYPES
from piragua.framework.tracing import traced, traced_callee, traced_loop
from piragua.utils.nest import as_list, assert_same_structure, flatten, pack_sequence_as


class _Loop:
    """The user's two functions, called on flat lists of leaves. Each call gets fresh containers."""

    def __init__(self, cond: Callable[..., Any], body: Callable[..., Any], structure: Any) -> None:
        self._cond = traced_callee(cond)
        self._body = traced_callee(body)
        self._structure = structure

    def test(self, leaves: list[Any], kind: type) -> Any:
        condition = self._cond(*pack_sequence_as(self._structure, leaves))
        if kind is Tensor and isinstance(condition, bool):
            return condition
        if not isinstance(condition, Tensor | Value) or not isinstance(condition, kind):
            raise TypeError(f"while_loop: cond must return a bool {kind.__name__}, not {type(condition).__name__}")
        if condition.dtype != DataType.BOOL or any(size != 1 for size in condition.shape):
            raise TypeError(
                f"while_loop: cond must return one bool, but its result has shape {condition.shape} "
                f"and dtype {condition.dtype}"
            )
        return condition

    def advance(self, leaves: list[Any]) -> list[Any]:
        results = as_list(self._body(*pack_sequence_as(self._structure, leaves)))
        try:
            assert_same_structure(self._structure, results, check_types=False)
        except ValueError as error:
            raise ValueError(f"while_loop: body must return the structure of loop_vars, but {error}") from None
        return flatten(traced(results))


def _run_loop(loop: _Loop, leaves: list[Any]) -> list[Any]:
    while loop.test(leaves, Tensor):
        leaves = loop.advance(leaves)
    return leaves


def _next_value(result: Any, initial: Value, index: int) -> Any:
    """A Python number that comes back in place of a Value becomes a constant of its dtype."""
    if isinstance(result, Value):
        return result
    takes_fractions = initial.dtype in FLOAT_TYPES + COMPLEX_TYPES
    if isinstance(result, int) or (isinstance(result, float) and (takes_fractions or result.is_integer())):
        shape = initial.shape if all(size == 1 for size in initial.shape) else []
        return tensor.full(shape, result, initial.dtype)
    raise ValueError(f"while_loop: variable {index} is a Value of {initial.dtype}, but body returned {result!r} for it")


def _build_loop(loop: _Loop, leaves: list[Any], program: Program, memory_budget: int | None) -> list[Any]:
    carried = [index for index, leaf in enumerate(leaves) if isinstance(leaf, Value)]

    def with_carried(values: list[Value]) -> list[Any]:
        replacements = dict(zip(carried, values, strict=True))
        return [replacements.get(index, leaf) for index, leaf in enumerate(leaves)]

    def trace(arguments: list[Value]) -> tuple[Value, list[Value]]:
        results = loop.advance(with_carried(arguments))
        for index, leaf in enumerate(leaves):
            if index not in carried and results[index] is not leaf:
                message = f"while_loop: variable {index} is no Value, so what body returns for it is not carried"
                warnings.warn(message, stacklevel=4)
        following = [_next_value(results[index], leaves[index], index) for index in carried]
        return loop.test(with_carried(following), Value), following

    initial = [leaves[index] for index in carried]
    return with_carried(program.while_loop(loop.test(leaves, Value), initial, trace, memory_budget))


def _check_budget(memory_budget: Any, program: Program | None) -> None:
    if not isinstance(memory_budget, int) or isinstance(memory_budget, bool):
        raise TypeError(f"while_loop: memory_budget must be an int, in bytes, not {type(memory_budget).__name__}")
    if not 0 < memory_budget < 2**63:
        raise ValueError(f"while_loop: memory_budget must be a positive number of bytes, not {memory_budget}")
    if program is None:
        warnings.warn("while_loop: an eager loop keeps all that backward needs, whatever its budget", stacklevel=3)


def while_loop(
    cond: Callable[..., Any],
    body: Callable[..., Any],
    loop_vars: Any,
    is_test: bool = False,
    name: str | None = None,
    *,
    memory_budget: int | None = None,
) -> Any:
    """Replaces `loop_vars` by `body(*loop_vars)` for as long as `cond(*loop_vars)` holds, and returns the last ones.

    The variables may nest in lists, tuples and dicts, and both functions may use outer values. `is_test` is a hint
    that is never needed: a loop saves values only when its gradient is taken.

    `memory_budget` is the most bytes that a compiled loop saves for that, by default a quarter of the machine's memory.
    Past it, backward runs the trips again from checkpoints. An eager loop is recorded op by op, and cannot honour one.
    """
    for argument, function in (("cond", cond), ("body", body)):
        if not callable(function):
            raise TypeError(f"while_loop: {argument} must be callable, not {type(function).__name__}")
    if not isinstance(loop_vars, list | tuple):
        raise TypeError(f"while_loop: loop_vars must be a list or a tuple, not {type(loop_vars).__name__}")
    if not loop_vars:
        raise ValueError("while_loop: loop_vars is empty")
    loop, leaves, program = _Loop(cond, body, loop_vars), flatten(traced(loop_vars)), _core.building()
    if memory_budget is not None:
        _check_budget(memory_budget, program)
    with traced_loop():
        results = _run_loop(loop, leaves) if program is None else _build_loop(loop, leaves, program, memory_budget)
    return pack_sequence_as(loop_vars, results)
