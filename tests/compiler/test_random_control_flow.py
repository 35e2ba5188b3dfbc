"""Random loops and branches give the same results compiled, interpreted and eagerly, and the gradients that finite
differences give.

PIRAGUA_RANDOM_SEEDS=FIRST:END runs another range of seeds.
"""

import os

import numpy as np
import pytest
from numpy.testing import assert_allclose

import piragua as paddle
from compiler.random_control_flow import SHAPES, control_flow_program, namespace
from piragua import _core

SEEDS = range(*map(int, os.environ.get("PIRAGUA_RANDOM_SEEDS", "0:40").split(":")))
TOLERANCES = {"float32": 1e-3, "float64": 1e-9}
STEP = 1e-6


def compute(program, inputs, differentiate):
    """The fetches; then for each order a loss and its gradients. Each loss is made of the results before it."""
    for name in SHAPES:
        inputs[name].stop_gradient = False
    names = namespace() | inputs
    exec(program.source, names)
    results = [eval(fetch, names) for fetch in program.fetches]
    latest, sources = [result for result in results if result.is_floating_point()], [inputs[name] for name in SHAPES]
    for _ in range(program.order):
        loss = sum(paddle.sin(value).sum() for value in latest + sources)
        latest = list(differentiate([loss], sources))
        results += [loss, *latest]
    return results


@paddle.device.device_guard("cpu")
def run_eagerly(program, arrays):
    tensors = {name: paddle.to_tensor(array) for name, array in arrays.items()}
    results = compute(program, tensors, lambda outputs, inputs: paddle.grad(outputs, inputs, create_graph=True))
    return [result.numpy() for result in results]


def build(program):
    """A function of an executor and the inputs."""
    main = paddle.static.Program()
    paddle.enable_static()
    try:
        with paddle.static.program_guard(main, paddle.static.Program()):
            inputs = {
                name: paddle.static.data(name, program.declared[name], array.dtype.name)
                for name, array in program.inputs.items()
            }
            results = compute(program, inputs, paddle.static.gradients)
    finally:
        paddle.disable_static()
    return lambda executor, arrays: executor.run(main, arrays, results, _core.Scope(), True)


def assert_same(actual, expected, dtype, label):
    for position, (got, want) in enumerate(zip(actual, expected, strict=True)):
        tolerance = TOLERANCES[dtype] * np.abs(want).max(initial=1)
        assert_allclose(got, want, rtol=0, atol=tolerance, strict=True, err_msg=f"{label}: result {position}")


def assert_slopes(program, run, results):
    generator = np.random.default_rng(0)
    direction = {name: generator.standard_normal(shape) for name, shape in SHAPES.items()}
    far_ahead, ahead, behind, far_behind = (
        run(program.inputs | {name: np.asarray(program.inputs[name] + step * direction[name]) for name in SHAPES})
        for step in (2 * STEP, STEP, -STEP, -2 * STEP)
    )
    for loss in range(len(program.fetches), len(results), len(SHAPES) + 1):
        terms = [(results[loss + 1 + at] * direction[name]).sum() for at, name in enumerate(SHAPES)]
        # Of the fourth order, since a few trips can make a loss very steep.
        measured = (8 * (ahead[loss] - behind[loss]) - (far_ahead[loss] - far_behind[loss])) / (12 * STEP)
        assert_allclose(sum(terms), measured, rtol=0, atol=1e-5 * max(1, *np.abs(terms)), err_msg="finite differences")


@pytest.mark.parametrize("seed", SEEDS)
def test_every_way_of_running_agrees(seed):
    program = control_flow_program(seed)
    print(program.source, program.fetches, program.inputs, program.declared, f"order {program.order}", sep="\n")
    dtype, run, fused = program.inputs["v"].dtype.name, build(program), _core.Executor("fused", _core.current_device())
    expected, compiled = run_eagerly(program, program.inputs), run(fused, program.inputs)
    assert_same(compiled, expected, dtype, "compiled")
    assert_same(run(_core.Executor("interpreted"), program.inputs), expected, dtype, "interpreted")
    if dtype == "float64" and program.order:
        assert_slopes(program, lambda arrays: run(fused, arrays), compiled)
    other_trips = program.inputs | {"n": np.array((program.inputs["n"] + 2) % 4)}
    assert_same(run(fused, other_trips), run_eagerly(program, other_trips), dtype, "compiled, with another n")
