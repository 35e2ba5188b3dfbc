"""Runs one example on whatever `paddle` means in this process, and notes what it computes."""

import ast
import importlib
import math
import random
import traceback
import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from conformance.examples import Example, resolve
from conformance.isolation import Failure

MOST_VALUES = 1024
_MOST_ITEMS = 64
_DEEPEST = 4
_FILE = "<example>"


class Seen(NamedTuple):
    """`kind` includes the dtype. `values` is an even sample of a large tensor. What is None is not compared."""

    kind: str
    shape: tuple[int, ...] | None
    values: list[Any] | None


Observations = dict[str, Seen]


def _dtype_name(dtype: Any) -> str:
    return str(dtype).rpartition(".")[2].lower()


def _sample(array: np.ndarray) -> list[Any]:
    flat = array.reshape(-1)
    if flat.size > MOST_VALUES:
        flat = flat[np.linspace(0, flat.size - 1, MOST_VALUES).astype(np.int64)]
    return flat.tolist()


def _describe(paddle: Any, label: str, value: Any, depth: int = 0) -> Iterator[tuple[str, Seen]]:
    if isinstance(value, paddle.Tensor):
        # A parameter may be still to be initialised, and Paddle crashes on reading a sparse tensor.
        has_elements = value._is_initialized() and value.is_dense()
        dtype = _dtype_name(value.dtype)
        values = None
        if has_elements:
            values = _sample((value.detach().astype("float32") if dtype == "bfloat16" else value).numpy())
        yield label, Seen(f"a tensor of {dtype}", tuple(value.shape), values)
        if depth == 0 and has_elements and value.is_leaf and not value.stop_gradient and value.grad is not None:
            yield from _describe(paddle, f"{label}.grad", value.grad, depth + 1)
    elif isinstance(value, paddle.pir.Value):
        yield label, Seen(f"a Value of {_dtype_name(value.dtype)}", tuple(value.shape), None)
    elif isinstance(value, np.ndarray) and value.dtype.kind in "biufc":
        yield label, Seen(f"an array of {value.dtype.name}", value.shape, _sample(value))
    elif isinstance(value, paddle.dtype):
        yield label, Seen(f"the dtype {_dtype_name(value)}", (), None)
    elif isinstance(value, int | float | complex | np.number | np.bool_):
        yield label, Seen("a number", (), [value.item() if isinstance(value, np.generic) else value])
    elif value is None:
        yield label, Seen("None", (), None)
    elif depth < _DEEPEST and isinstance(value, list | tuple):
        yield label, Seen("a sequence", (len(value),), None)
        for index, item in enumerate(value[:_MOST_ITEMS]):
            yield from _describe(paddle, f"{label}[{index}]", item, depth + 1)
    elif depth < _DEEPEST and isinstance(value, dict):
        for key, item in value.items():
            if isinstance(key, str | int):
                yield from _describe(paddle, f"{label}[{key!r}]", item, depth + 1)
    elif depth < _DEEPEST and isinstance(value, paddle.nn.Layer):
        yield from _describe(paddle, f"{label}.state_dict()", value.state_dict(), depth + 1)


def _seed(paddle: Any, seed: int) -> None:
    """NumPy's and Python's numbers are the same in every run. The framework's always depend on `seed`."""
    random.seed(0)
    np.random.seed(0)
    paddle.seed(seed)
    set_seed = paddle.seed
    for name in {"seed", "manual_seed"} & vars(paddle).keys():
        setattr(paddle, name, lambda value: set_seed(value + seed))


def _assigned_names(statement: ast.stmt) -> set[str]:
    return {node.id for node in ast.walk(statement) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}


def observe(example: Example, seed: int) -> Observations | Failure:
    """Notes each variable as it is assigned and at the end, each bare expression, and all that is printed."""
    paddle = importlib.import_module("paddle")
    warnings.simplefilter("ignore")
    resolve(example.subject)
    _seed(paddle, seed)
    seen: Observations = {}
    printed = []

    def note_printed(*values: Any, **options: Any) -> None:
        for value in values:
            printed.append(str(value))
            seen.update(_describe(paddle, f"line {line}, printed value {len(printed)}", value))

    variables: dict[str, Any] = {"__name__": "__main__", "paddle": paddle, "np": np, "print": note_printed}
    for statement in ast.parse(example.source).body:
        line = statement.lineno
        printed.clear()
        try:
            if isinstance(statement, ast.Expr):
                value = eval(compile(ast.Expression(statement.value), _FILE, "eval"), variables)
                # Whether a call that is made for its effect also returns something is beside the point.
                values = {} if value is None else {"the value": value}
            else:
                exec(compile(ast.Module([statement], []), _FILE, "exec"), variables)
                values = {name: variables[name] for name in sorted(_assigned_names(statement)) if name in variables}
            for name, value in values.items():
                seen.update(_describe(paddle, f"line {line}, {name}", value))
        except Exception as error:
            return Failure(f"line {line}: {''.join(traceback.format_exception_only(error)).strip()}")
    for name, value in variables.items():
        if not name.startswith("__"):
            seen.update(_describe(paddle, f"at the end, {name}", value))
    return seen


def largest_size(observations: Observations) -> int:
    return max((math.prod(seen.shape or ()) for seen in observations.values()), default=0)
