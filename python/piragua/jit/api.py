"""The decorators and switches of `paddle.jit`."""

import functools
from collections.abc import Sequence
from types import ModuleType
from typing import Any

from piragua._core import Tensor
from piragua.jit import reporting, source
from piragua.jit.static_function import StaticFunction
from piragua.nn.layer.layers import Layer
from piragua.static.input_spec import InputSpec
from piragua.utils.nest import map_structure


def to_static(
    function: Any = None,
    input_spec: Sequence[Any] | None = None,
    build_strategy: Any = None,
    backend: str | None = None,
    *,
    full_graph: bool | None = None,
    property: bool = False,
) -> Any:
    """Compiles a function, a method, or the `forward` of a layer, which is then returned itself.

    `input_spec` has an entry for each leading argument; a size of None in it may change without a new trace. What
    cannot be captured runs eagerly after one warning, or with `full_graph` is an error. `property` marks a method
    that is saved as a constant. There is one compiler, which serves for every `backend` and `build_strategy`.
    """
    if backend not in (None, "CINN", "PHI"):
        raise ValueError(f"to_static: backend must be None, 'CINN' or 'PHI', not {backend!r}")
    if not isinstance(input_spec, list | tuple | None):
        raise TypeError(f"to_static: input_spec must be a list or a tuple, not {type(input_spec).__name__}")
    if function is None:
        return functools.partial(to_static, input_spec=input_spec, full_graph=full_graph, property=property)
    if not callable(function):
        raise TypeError(f"to_static takes a function or a Layer, not {type(function).__name__}")
    plain = function.forward if isinstance(function, Layer) else function
    specs = input_spec and map_structure(lambda x: InputSpec.from_tensor(x) if isinstance(x, Tensor) else x, input_spec)
    if isinstance(plain, StaticFunction):
        plain, specs = plain.dygraph_function, specs or plain.input_spec
    compiled = StaticFunction(plain, specs, bool(full_graph), property)
    if not isinstance(function, Layer):
        return compiled
    function.forward = compiled  # type: ignore[method-assign]
    return function


def not_to_static(func: Any = None) -> Any:
    """Marks a function whose source is left alone. A trace still records its ops, but not its control flow."""
    if func is None:
        return not_to_static
    getattr(func, "__func__", func)._not_to_static = True
    return func


def ignore_module(modules: Sequence[ModuleType]) -> None:
    """Treats every function of these modules as `not_to_static`."""
    if not isinstance(modules, list | tuple) or not all(isinstance(each, ModuleType) for each in modules):
        raise TypeError("ignore_module takes a list of modules")
    source.ignored_modules.update(module.__name__ for module in modules)


def enable_to_static(enable_to_static_bool: bool) -> None:
    """While it is off, decorated functions run eagerly."""
    if not isinstance(enable_to_static_bool, bool):
        raise TypeError(f"enable_to_static takes a bool, not {type(enable_to_static_bool).__name__}")
    StaticFunction.is_enabled = enable_to_static_bool


def set_verbosity(level: int = 0, also_to_stdout: bool = False) -> None:
    """From level 1 each new trace is reported, and from level 2 with its program."""
    reporting.traces.set(level, also_to_stdout)


def set_code_level(level: int = 100, also_to_stdout: bool = False) -> None:
    """At any level above 0, the source of each function is shown as it is rewritten."""
    reporting.code.set(level, also_to_stdout)
