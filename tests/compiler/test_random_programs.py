"""Random programs give the same results fused, interpreted and eagerly.

PIRAGUA_RANDOM_SEEDS=FIRST:END runs another range of seeds.
"""

import os

import numpy as np
import pytest

import piragua as paddle
from compiler.random_programs import draw_array, namespace, random_program
from piragua import _core

SEEDS = range(*map(int, os.environ.get("PIRAGUA_RANDOM_SEEDS", "0:30").split(":")))
TOLERANCES = {"float32": 2e-4, "float64": 1e-9}
MOST_INTERPRETED_ELEMENTS = 1500


def compute(program, inputs, differentiate):
    """The fetches, then the gradients, which are None where there is no dependence."""
    for name in program.differentiated:
        inputs[name].stop_gradient = False
    names = namespace() | inputs
    exec("\n".join(program.lines), names)
    results = [names[name] for name in program.fetches]
    if program.differentiated:
        loss = sum(paddle.sin(result).sum() for result in [*results, inputs["x0"]])
        results += differentiate([loss], [inputs[name] for name in program.differentiated])
    return results


@paddle.device.device_guard("cpu")
def run_eagerly(program, arrays):
    tensors = {name: paddle.to_tensor(array) for name, array in arrays.items()}
    results = compute(program, tensors, lambda outputs, inputs: paddle.grad(outputs, inputs, allow_unused=True))
    results += [tensor for name, tensor in tensors.items() if name[0] == "p"]
    return [None if result is None else result.numpy() for result in results]


class StaticForm:
    def __init__(self, program):
        self.main = paddle.static.Program()
        paddle.enable_static()
        try:
            with paddle.static.program_guard(self.main, paddle.static.Program()):
                inputs = {name: self.declare(program, name) for name in program.inputs}
                self.results = compute(program, inputs, paddle.static.gradients)
        finally:
            paddle.disable_static()

    @staticmethod
    def declare(program, name):
        shape, dtype = program.declared[name], program.inputs[name].dtype.name
        if name[0] == "p":
            return paddle.static.create_global_var(shape, 0.0, dtype, persistable=True, name=name)
        return paddle.static.data(name, shape, dtype)

    def run(self, executor, arrays):
        scope, states = _core.Scope(), [name for name in arrays if name[0] == "p"]
        for name in states:
            scope.set(name, paddle.to_tensor(arrays[name]))
        feeds = {name: array for name, array in arrays.items() if name not in states}
        fetches = [result for result in self.results if result is not None]
        fetched = iter(executor.run(self.main, feeds, fetches, scope, True))
        results = [None if result is None else next(fetched) for result in self.results]
        return results + [scope.get(name).numpy() for name in states]


def distance(a, b):
    """The largest difference, relative to the largest element. A missing gradient counts as zeros."""
    if a is None or b is None:
        present = b if a is None else a
        return 0.0 if present is None else float(np.abs(present).max(initial=0))
    assert (a.shape, a.dtype) == (b.shape, b.dtype)
    return float(np.abs(a - b).max(initial=0) / np.abs(b).max(initial=1))


def sensitivity(program, arrays, expected, position):
    """How far rounding-sized changes to the inputs move a result: far, if it sits on a tie or a kink."""
    generator, step = np.random.default_rng(0), 4 * np.finfo(program.dtype).eps
    distances = []
    for _ in range(8):
        nudged = {
            name: np.asarray(a * (1 + step * generator.standard_normal(a.shape)), a.dtype) if a.dtype.kind == "f" else a
            for name, a in arrays.items()
        }
        distances.append(distance(run_eagerly(program, nudged)[position], expected[position]))
    return max(distances)


def assert_agrees(program, arrays, expected, actual, label):
    for position, (want, got) in enumerate(zip(expected, actual, strict=True)):
        error = distance(got, want)
        agrees = error <= TOLERANCES[program.dtype] or error <= 4 * sensitivity(program, arrays, expected, position)
        assert agrees, f"{label}: result {position} is off by {error:.3g}"


def resized(program, seed):
    """Inputs in which one size has changed wherever it was declared as -1, or None if the ops refuse them."""
    generator = np.random.default_rng(seed)
    old, new = generator.choice(program.inputs["x0"].shape), generator.choice([1, 2, 6, 19])
    arrays = {}
    for name, array in program.inputs.items():
        sizes = zip(array.shape, program.declared[name], strict=True)
        shape = [new if (size, declared) == (old, -1) else size for size, declared in sizes]
        arrays[name] = draw_array(generator, shape, array.dtype.name)
    try:
        results = run_eagerly(program, arrays)
    except (ValueError, IndexError):
        return None
    return arrays if all(result is None or np.isfinite(result).all() for result in results) else None


@pytest.mark.parametrize("seed", SEEDS)
def test_every_way_of_running_agrees(seed):
    program = random_program(seed)
    print(program)
    static, fused = StaticForm(program), _core.Executor("fused", _core.current_device())
    runs = [("fused", fused, program.inputs)]
    if program.largest <= MOST_INTERPRETED_ELEMENTS:
        runs.append(("interpreted", _core.Executor("interpreted"), program.inputs))
    if arrays := resized(program, seed):
        runs.append((f"fused on { ({name: array.shape for name, array in arrays.items()}) }", fused, arrays))
    for label, executor, arrays in runs:
        assert_agrees(program, arrays, run_eagerly(program, arrays), static.run(executor, arrays), label)
