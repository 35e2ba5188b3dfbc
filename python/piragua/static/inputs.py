"""The inputs of a static program: feeds, and values that live in the scope."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

from piragua import _C_ops, _core, tensor
from piragua._core import DataType, Value
from piragua.framework.mode import default_main_program, in_startup_program, require_static_mode
from piragua.utils import unique_name


def data(name: str, shape: Sequence[int | None], dtype: Any = None, lod_level: int = 0) -> Value:
    """Declares an input that `Executor.run` is fed. A size of None or -1 may differ from run to run."""
    require_static_mode("static.data")
    if not isinstance(name, str):
        raise TypeError(f"static.data: name must be a string, not {type(name).__name__}")
    if not isinstance(shape, list | tuple):
        raise TypeError(f"static.data: shape must be a list or a tuple, not {type(shape).__name__}")
    if lod_level != 0:
        raise NotImplementedError("static.data: lod_level must be 0; pad the sequences instead")
    sizes = [-1 if size is None else operator.index(size) for size in shape]
    if any(size < -1 for size in sizes):
        raise ValueError(f"static.data: {name!r} has shape {sizes}, but only -1 or None marks an unknown size")
    value = _C_ops.data(name, sizes, _core.default_dtype() if dtype is None else dtype)
    value.stop_gradient = True
    return value


def find_shared(name: str, shape: Sequence[int], dtype: DataType) -> Value | None:
    """The persistable value of that name, if the main program has one: naming it again shares it."""
    existing = default_main_program().find(name)
    if existing is None:
        return None
    if not existing.persistable:
        raise ValueError(f"the program already uses the name {name!r} for a value that is not persistable")
    if existing.shape != list(shape) or existing.dtype != dtype:
        raise ValueError(
            f"{name!r} already exists with shape {existing.shape} and dtype {existing.dtype}, "
            f"so it cannot be shared with shape {list(shape)} and dtype {dtype}"
        )
    return existing


def declare_state(name: str, shape: Sequence[int], dtype: DataType) -> Value:
    """Persistable `data`: it is read from the scope, and updates to it are kept."""
    value = find_shared(name, shape, dtype)
    if value is None:
        value = data(name, list(shape), dtype)
        value.persistable = True
    return value


def create_state(name: str, shape: Sequence[int], dtype: DataType, initial: Callable[[], Any]) -> Value:
    """Persistable `data` whose first contents the startup program computes with the ops of `initial`."""
    value = find_shared(name, shape, dtype)
    if value is None:
        with in_startup_program():
            _C_ops.set_parameter(initial(), name)
        value = declare_state(name, shape, dtype)
    return value


def create_global_var(
    shape: Sequence[int],
    value: float,
    dtype: Any,
    persistable: bool = False,
    force_cpu: bool = False,
    name: str | None = None,
) -> Value:
    """A value filled with `value`. A persistable one is filled by the startup program, and keeps its updates.

    It is at the executor's place, with or without `force_cpu`.
    """
    require_static_mode("static.create_global_var")
    if not isinstance(shape, list | tuple):
        raise TypeError(f"create_global_var: shape must be a list or a tuple, not {type(shape).__name__}")
    name = name or unique_name.generate("global_var")
    if persistable:
        return create_state(name, shape, _core.to_dtype(dtype), lambda: tensor.full(shape, value, dtype))
    filled: Any = tensor.full(shape, value, dtype)
    filled.name = name
    return filled


def create_persistable_value(
    dtype: Any, shape: Sequence[int], name: str | None = None, *, initializer: Callable[..., Any] | None = None
) -> Value:
    """A value that lives in the scope and is no parameter. The startup program runs its initializer."""
    require_static_mode("create_persistable_value")
    if initializer is None:
        raise ValueError("create_persistable_value needs an initializer")
    value = declare_state(name or unique_name.generate("persistable"), shape, _core.to_dtype(dtype))
    initializer(value, None)
    return value
