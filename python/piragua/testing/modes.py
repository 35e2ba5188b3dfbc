"""Runs one computation on arrays, eagerly or as a program."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from piragua import _C_ops, _core
from piragua._core import Program, Tensor
from piragua.framework.mode import appending_to, mode_guard
from piragua.testing.dtypes import Array, dtype_of
from piragua.testing.trials import MODES

_EXECUTORS = {"static": "fused", "unknown sizes": "fused", "unfused": "unfused", "interpreted": "interpreted"}

# From one Tensor or Value for each operand to the results; None marks a result that does not exist.
Computation = Callable[[list[Any]], Sequence[Any]]


class Operand(NamedTuple):
    """An encoded array, and how to present it."""

    array: Array
    needs_gradient: bool = False
    known_axes: Sequence[int] = ()


def to_tensor(array: Array, variant: str = "ordinary") -> Tensor:
    """A leaf with these elements; in the strided variants it is a view of storage that is laid out otherwise."""
    with mode_guard(static=False):
        if variant == "transposed" and array.ndim > 1:
            return Tensor(_C_ops.transpose(_core.copy_here(array.T), list(range(array.ndim))[::-1]))
        if variant in ("transposed", "stepped") and array.ndim > 0:
            # The gaps hold other elements, so that reading them shows.
            spread = np.repeat(np.flip(array), 2, axis=-1)
            spread[..., 1::2] = array
            return Tensor(_core.copy_here(spread)[..., 1::2])
        return _core.copy_here(array)


def _read(result: Tensor) -> Array:
    if result._device is not _core.current_device():
        raise AssertionError(f"a result is at {result.place}, not on the current device")
    return result.numpy()


def _run_eagerly(computation: Computation, operands: Sequence[Operand], tensors: list[Tensor]) -> list[Array | None]:
    for operand, tensor in zip(operands, tensors, strict=True):
        tensor.stop_gradient = not operand.needs_gradient
    with mode_guard(static=False):
        return [None if result is None else _read(result) for result in computation(tensors)]


def _declare(name: str, operand: Operand, hides_sizes: bool) -> Any:
    shape = [
        -1 if hides_sizes and axis not in operand.known_axes else size for axis, size in enumerate(operand.array.shape)
    ]
    value = _C_ops.data(name, shape, dtype_of(operand.array))
    value.stop_gradient = not operand.needs_gradient
    return value


def trace(computation: Computation, operands: Sequence[Operand], hides_sizes: bool) -> tuple[Program, Sequence[Any]]:
    """The computation as a program, and its results. `name_feeds` names what it is fed."""
    program = Program()
    with appending_to(program):
        results = computation([_declare(name, operand, hides_sizes) for name, operand in name_feeds(operands).items()])
    program.verify()
    return program, results


def name_feeds(items: Sequence[Any]) -> dict[str, Any]:
    return {f"operand_{position}": item for position, item in enumerate(items)}


def run(
    computation: Computation, operands: Sequence[Operand], mode: str, variant: str = "ordinary"
) -> list[Array | None]:
    """The encoded results. It is an error for the computation to change an operand."""
    if mode not in MODES:
        raise ValueError(f"the mode must be one of {MODES}, not {mode!r}")
    tensors = [to_tensor(operand.array, variant) for operand in operands]
    if mode == "eager":
        arrays = _run_eagerly(computation, operands, tensors)
    else:
        program, results = trace(computation, operands, hides_sizes=mode == "unknown sizes")
        fetches = [result for result in results if result is not None]
        executor = _core.Executor(_EXECUTORS[mode], _core.current_device())
        fetched = iter(executor.run(program, name_feeds(tensors), fetches, _core.Scope(), True))
        arrays = [None if result is None else next(fetched) for result in results]
    for position, (operand, tensor) in enumerate(zip(operands, tensors, strict=True)):
        if tensor.numpy().tobytes() != operand.array.tobytes():
            raise AssertionError(f"operand {position} was overwritten")
    return arrays
