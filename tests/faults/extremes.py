"""Repeats the calls that the op table makes, with one integer at a time replaced by an extreme one."""

import contextlib
import mmap
from typing import NamedTuple

import numpy as np

import piragua as paddle
from faults.isolation import in_child, leave_address_space, stop_after
from piragua import _C_ops, _core
from piragua.testing import modes
from piragua.testing.dtypes import encode
from piragua.testing.samples import draw

EXTREMES = (-(2**63), -(2**40), -1, 0, 2**31, 2**40 - 1, 2**62, 2**63 - 1)
# An InternalError is none of these.
CLEAR_ERRORS = (ValueError, IndexError, TypeError, MemoryError, RuntimeError, AssertionError)


class Call(NamedTuple):
    """Its tensors are NumPy arrays."""

    op: str
    arguments: dict


def _map_leaves(function, argument):
    if isinstance(argument, list | tuple | range):
        return [_map_leaves(function, item) for item in argument]
    return function(argument)


def calls_of(case):
    """The calls through `_C_ops` that a row makes in eager mode."""
    calls = []

    def recorder(name, op):
        parameters = [parameter for parameter, _ in _core.parameters_of(name)]

        def record(*args, **kwargs):
            given = dict(zip(parameters, args, strict=False)) | kwargs
            as_array = lambda leaf: leaf.numpy() if isinstance(leaf, paddle.Tensor) else leaf  # noqa: E731
            calls.append(Call(name, {key: _map_leaves(as_array, value) for key, value in given.items()}))
            return op(*args, **kwargs)

        return record

    generator, dtypes = np.random.default_rng(0), [spec.dtype or case.dtypes[0] for spec in case.inputs]
    arrays = [encode(draw(generator, s, s.shape, dtype), dtype) for s, dtype in zip(case.inputs, dtypes, strict=True)]
    tensors = [modes.to_tensor(array) for array in arrays]
    originals = {name: getattr(_C_ops, name) for name in case.covered_ops}
    vars(_C_ops).update({name: recorder(name, op) for name, op in originals.items()})
    try:
        case.function(*tensors)
    finally:
        vars(_C_ops).update(originals)
    return calls


def _replacements(argument, number):
    """Each way to put `number` into one argument; a list also gets it in all its places at once."""
    if isinstance(argument, list) and argument:
        for place in sorted({0, len(argument) - 1}):
            for item in _replacements(argument[place], number):
                yield [*argument[:place], item, *argument[place + 1 :]]
        if len(argument) > 1 and all(type(item) is int for item in argument):
            yield [number] * len(argument)
    elif type(argument) is int:
        yield number
    elif isinstance(argument, np.ndarray) and argument.dtype in (np.int32, np.int64) and argument.size:
        changed, limits = argument.copy(), np.iinfo(argument.dtype)
        changed.flat[-1] = min(max(number, limits.min), limits.max)
        yield changed


def variations(call):
    """Pairs of a description and a changed call."""
    for name, argument in call.arguments.items():
        for number in EXTREMES:
            for changed in _replacements(argument, number):
                shown = f"[..., {changed.flat[-1]}]" if isinstance(changed, np.ndarray) else str(changed)[:90]
                yield f"{call.op}({name}={shown})", Call(call.op, call.arguments | {name: changed})


def run(call, mode):
    """The results as arrays."""
    arrays = []
    _map_leaves(lambda leaf: isinstance(leaf, np.ndarray) and arrays.append(leaf), list(call.arguments.values()))

    def computation(tensors):
        copies = (paddle.assign(tensor) for tensor in tensors)
        as_tensor = lambda leaf: next(copies) if isinstance(leaf, np.ndarray) else leaf  # noqa: E731
        returned = _core.ops[call.op](**{key: _map_leaves(as_tensor, value) for key, value in call.arguments.items()})
        return returned if isinstance(returned, list) else [returned]

    return modes.run(computation, [modes.Operand(array) for array in arrays], mode)


def faults_of(trials, mode, cpu_seconds=3):
    """A line for each of `variations` that crashes, hangs, or ends in anything but a result or a clear error."""
    faults = []
    # The child notes its progress here, so that the next one goes on after the trial that killed it.
    with mmap.mmap(-1, 8) as shared, memoryview(shared).cast("q") as position:

        def run_the_rest():
            leave_address_space(400)
            while position[0] < len(trials):
                stop_after(cpu_seconds)
                with contextlib.suppress(*CLEAR_ERRORS):
                    run(trials[position[0]][1], mode)
                position[0] += 1

        while position[0] < len(trials):
            try:
                in_child(run_the_rest)
            except AssertionError as error:
                faults.append(trials[position[0]][0] + ": " + " ".join(str(error).split())[-200:])
                position[0] += 1
    return faults
