"""Scopes: where parameters and other persistable values live between runs."""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np
import numpy.typing as npt

from piragua import _core
from piragua._core import Scope
from piragua.device.current import making_on
from piragua.framework.patching import extends

_current = Scope()


def global_scope() -> Scope:
    """The scope that `Executor.run` uses when it is given none."""
    return _current


@contextlib.contextmanager
def scope_guard(scope: Scope) -> Iterator[None]:
    """Makes `scope` the global one inside the `with` block."""
    global _current
    if not isinstance(scope, Scope):
        raise TypeError(f"scope_guard takes a Scope, not {type(scope).__name__}")
    previous, _current = _current, scope
    try:
        yield
    finally:
        _current = previous


def read_scope(name: str, scope: Scope | None = None) -> _core.Tensor:
    """A copy of an entry that must exist."""
    stored = (_current if scope is None else scope).get(name)
    if stored is None:
        raise RuntimeError(f"{name!r} has no value in the scope; run the startup program first")
    return stored


class ScopeEntry:
    """A live handle on one name of a scope. It serves as both Paddle's Variable and its DenseTensor."""

    def __init__(self, scope: Scope, name: str) -> None:
        self._scope = scope
        self._name = name

    def get_tensor(self) -> "ScopeEntry":
        return self

    def set(self, array: Any, place: Any = None) -> None:
        """Stores a copy of `array`."""
        with making_on(place):
            self._scope.set(self._name, _core.copy_here(np.asarray(array)))

    def shape(self) -> list[int]:
        return read_scope(self._name, self._scope).shape

    def _dtype(self) -> _core.DataType:
        return read_scope(self._name, self._scope).dtype

    def _is_initialized(self) -> bool:
        return self._name in self._scope.names()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> npt.NDArray[Any]:
        return read_scope(self._name, self._scope).__array__(dtype, copy)


@extends(Scope)
class _ScopeMethods:
    def var(self: Any, name: str) -> ScopeEntry:
        """A handle on `name`, which need not have a value yet."""
        return ScopeEntry(self, name)

    def find_var(self: Any, name: str) -> ScopeEntry | None:
        return ScopeEntry(self, name) if name in self.names() else None

    def local_var_names(self: Any) -> list[str]:
        return self.names()
