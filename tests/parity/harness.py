"""A parity case is a function of the framework's module. It returns arrays, numbers and text, nested freely."""

import contextlib
import importlib
import pkgutil
import types
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

EXAMPLE = Path(__file__).parents[2] / "examples/digits.py"
BOTH_MODES = ("eager", "static")


class Case(NamedTuple):
    function: Callable
    arguments: tuple
    mode: str
    rtol: float
    atol: float

    def run(self, paddle):
        with warnings.catch_warnings(), fresh_program(paddle) if self.mode == "static" else contextlib.nullcontext():
            warnings.simplefilter("ignore")
            return self.function(paddle, *self.arguments)


_cases = {}


def case(*modes, variants=None, rtol=1e-5, atol=1e-6):
    """Registers a case for each mode (by default both) and each variant, whose value is the second argument."""

    def register(function):
        name = f"{function.__module__.rpartition('.')[2]}.{function.__name__}"
        for mode in modes or BOTH_MODES:
            if variants is None:
                _cases[f"{name}-{mode}"] = Case(function, (), mode, rtol, atol)
            for label, variant in (variants or {}).items():
                _cases[f"{name}-{label}-{mode}"] = Case(function, (variant,), mode, rtol, atol)
        return function

    return register


def all_cases():
    for module in pkgutil.iter_modules([str(Path(__file__).parent / "cases")]):
        importlib.import_module(f"parity.cases.{module.name}")
    return _cases


@contextlib.contextmanager
def fresh_program(paddle):
    static = paddle.static
    paddle.enable_static()
    try:
        with (
            static.program_guard(static.Program(), static.Program()),
            static.scope_guard(static.Scope()),
            paddle.utils.unique_name.guard(),
        ):
            yield
    finally:
        paddle.disable_static()


def started_executor(paddle):
    executor = paddle.static.Executor(paddle.CPUPlace())
    executor.run(paddle.static.default_startup_program())
    return executor


def normal(*shape, seed=0, dtype="float32"):
    return np.asarray(np.random.default_rng(seed).standard_normal(shape), dtype)


def initial(paddle, array):
    return paddle.ParamAttr(initializer=paddle.nn.initializer.Assign(array))


def evaluate(paddle, function, *arrays, gradients=True):
    """In the current mode: the result, and the gradients of a weighted sum of it for the inexact arrays."""
    eager = paddle.in_dynamic_mode()
    feed = {}

    def given(array, differentiable):
        name = f"input{len(feed)}"
        feed[name] = array
        tensor = paddle.to_tensor(array) if eager else paddle.static.data(name, array.shape, array.dtype.name)
        tensor.stop_gradient = not differentiable
        return tensor

    inputs = [given(array, gradients and array.dtype.kind in "fc") for array in arrays]
    outputs = {"result": function(*inputs)}
    if gradients:
        result = outputs["result"]
        weights = given(normal(*result.shape, seed=99, dtype=result.dtype.name.lower()), False)
        wanted = [each for each in inputs if not each.stop_gradient]
        found = (paddle.grad if eager else paddle.static.gradients)([result], wanted, [weights])
        outputs |= {f"gradient {i}": gradient for i, gradient in enumerate(found)}
    if eager:
        return {name: output.numpy() for name, output in outputs.items()}
    return dict(zip(outputs, started_executor(paddle).run(feed=feed, fetch_list=list(outputs.values())), strict=True))


def error_of(function):
    """The name of the built-in exception class that `function` must raise."""
    try:
        function()
    except Exception as error:
        return next(each.__name__ for each in type(error).__mro__ if each.__module__ == "builtins")
    raise AssertionError("no error was raised")


def example_source(framework):
    source = EXAMPLE.read_text()
    assert source.count("\nimport piragua as paddle\n") == 1
    return source.replace("\nimport piragua as paddle\n", "\nimport paddle\n") if framework == "paddle" else source


def load_example(paddle):
    module = types.ModuleType("digits")
    exec(compile(example_source(paddle.__name__), EXAMPLE, "exec"), module.__dict__)
    return module
