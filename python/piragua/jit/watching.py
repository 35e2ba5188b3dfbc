"""Notes what a trace reads of the state that was there before it, so that guards can tell when that has changed."""

import builtins
import collections
import enum
import functools
import logging
import sys
import weakref
from collections.abc import Callable, Iterable, Iterator
from types import BuiltinMethodType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from piragua._core import Program, Tensor, Value
from piragua.framework.param_attr import ParamAttr
from piragua.framework.tracing import refuse
from piragua.jit.places import TABLES, UNSET, Contents, Place, Variable, table_holding
from piragua.jit.source import is_library_file, is_rewritten, is_users, names_in
from piragua.nn.layer._members import Members
from piragua.nn.layer.layers import Layer
from piragua.optimizer.lr import LRScheduler
from piragua.optimizer.optimizer import Optimizer
from piragua.optimizer.rate import Rate
from piragua.optimizer.state import STATE_TABLES

ATOMS = (type(None), bool, int, float, complex, str, bytes, range, type(...), enum.Enum, np.generic, np.dtype)
# Python calls these by itself, so what they read is not seen.
_IMPLICIT_METHODS = ("__getitem__", "__iter__", "__len__", "__enter__", "__bool__", "__add__", "__mul__", "__rmul__")
_MOST_WATCHED = 200_000


class Kind(enum.IntEnum):
    """As in `_core.Guards`."""

    ITEM = 0
    ATTRIBUTE = 1
    CELL = 2
    CONTENTS = 3


def is_users_module(module: Any) -> bool:
    is_built_in = getattr(module, "__name__", None) in sys.builtin_module_names
    return not is_built_in and not is_library_file(getattr(module, "__file__", None) or "")


def is_users_class(kind: type) -> bool:
    return is_users_module(sys.modules.get(kind.__module__))


def _has_bytes(source: Any, read: Callable[[Any], Any], expected: tuple[Any, bytes]) -> bool:
    array = read(source)
    return (array.shape, array.tobytes()) == expected


def _has_order(table: Any, keys: list[Any]) -> bool:
    return list(table) == keys


def _is_table_of_members(table: Any) -> bool:
    """Every layer has several of these, too many to check in Python on each call."""
    return all(isinstance(item, Tensor | Layer | None) for item in table.values())


class Watcher:
    def __init__(self, meet_tensor: Callable[[Tensor], Any], written: dict[Any, Place]) -> None:
        self.entries: list[tuple[Kind, Any, Any, tuple[Any, ...]]] = []
        # The guards that `_core.Guards` has no form for.
        self.tests: list[Callable[[], bool]] = []
        self._meet_tensor = meet_tensor
        self._written = written
        self._outside: dict[int, Any] = {}
        self._guarded: set[Any] = set()
        self._copies: list[Contents] = []
        self._arrays: list[tuple[Any, Any]] = []
        self._late: list[Any] = []
        self._size = 0

    def is_outside(self, item: Any) -> bool:
        return id(item) in self._outside

    def outside_objects(self) -> list[Any]:
        return list(self._outside.values())

    def _is_new(self, *key: Any) -> bool:
        is_new = key not in self._guarded
        self._guarded.add(key)
        return is_new

    def _guard(self, kind: Kind, holder: Any, key: Any, expected: Iterable[Any]) -> None:
        if self._is_new(kind, id(holder), key):
            self.entries.append((kind, holder, key, items := tuple(expected)))
            self._size += len(items)
            if self._size > _MOST_WATCHED:
                refuse(f"it depends on more than {_MOST_WATCHED} Python objects, which are too many to check")
            for item in items:
                self.meet(item)

    def guard_elements(self, source: Any, read: Callable[[Any], Any]) -> None:
        if self._is_new("elements", id(source)):
            array = read(source)
            self.tests.append(functools.partial(_has_bytes, source, read, (array.shape, array.tobytes())))

    def meet(self, item: Any) -> None:
        """Takes note of an object from outside. A container is guarded whole, and other objects as they are read."""
        if isinstance(item, (*ATOMS, Value)) or id(item) in self._outside:
            return
        self._outside[id(item)] = item
        if isinstance(item, Tensor):
            self._meet_tensor(item)
        elif isinstance(item, list | dict | set | collections.deque):
            self._copies.append(Contents(item))
            parts = (part for pair in dict.items(item) for part in pair) if isinstance(item, dict) else item
            self._guard(Kind.CONTENTS, item, None, parts)
            if isinstance(item, collections.OrderedDict) and not _is_table_of_members(item):
                # `move_to_end` changes an order that the dict beneath does not show.
                self.tests.append(functools.partial(_has_order, item, list(item)))
        elif isinstance(item, np.ndarray):
            self.guard_elements(item, np.asarray)
            self._arrays.append((item, item.copy()))
        elif isinstance(item, Rate) and isinstance(item.source, LRScheduler):
            self._guard(Kind.ITEM, vars(item), "source", [item.source])
        elif not isinstance(item, type) and any(hasattr(type(item), name) for name in _IMPLICIT_METHODS):
            self.watch(item)
        for part in self._fixed_parts(item):
            self.meet(part)

    @staticmethod
    def _fixed_parts(item: Any) -> Iterable[Any]:
        if isinstance(item, MethodType | BuiltinMethodType):
            return item.__self__, getattr(item, "__func__", None)
        if isinstance(item, weakref.ref):
            return [item()]
        if isinstance(item, functools.partial):
            return item.func, item.args, item.keywords
        return item if isinstance(item, tuple | frozenset | set | collections.deque) else ()

    def read_attribute(self, owner: Any, name: str) -> None:
        if (id(owner), name) in self._written:
            return
        if (table := table_holding(owner, name)) is not None:
            self._guard(Kind.ITEM, table, name, [table[name]])
        elif isinstance(owner, type) or not (hasattr(owner, "__dict__") and hasattr(type(owner), name)):
            value = getattr(owner, name, UNSET)
            if value is getattr(owner, name, UNSET) or isinstance(value, MethodType | BuiltinMethodType):
                self._guard(Kind.ATTRIBUTE, owner, name, [value])
            else:
                self.watch(owner, whole=True)
        else:
            self._guard(Kind.ITEM, vars(owner), name, [UNSET])
            self.read_attribute(type(owner), name)

    def read_scope(self, function: FunctionType) -> Iterator[Any]:
        """Guards the globals, cells and defaults that a function may read, and gives them."""
        names, namespace = names_in(function.__code__), function.__globals__
        for name in names.read_globals | names.stored_globals:
            if name in namespace or not hasattr(builtins, name):
                self._guard(Kind.ITEM, namespace, name, [value := namespace.get(name, UNSET)])
                yield value
        for cell in function.__closure__ or ():
            if not isinstance(value := Variable(cell, "", {}).get(), Value):
                self._guard(Kind.CELL, cell, None, [value])
                yield value
        for default in (*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()):
            self.meet(default)
            yield default

    def watch(self, item: Any, whole: bool = False) -> None:
        """Guards all that code which is not rewritten can reach from an object.

        Unless `whole`, that code is a library's, which knows only the members of a user's own layer.
        """
        if isinstance(item, ATOMS) or ("watched", id(item), whole) in self._guarded:
            return
        present = [(place, place.get()) for place in self._written.values()]
        for place, _ in present:
            place.undo()
        try:
            pending = [item]
            while pending:
                pending += self._watch_one(pending.pop(), whole)
        finally:
            for place, value in present:
                place.set(value)

    def _watch_one(self, item: Any, whole: bool) -> Iterable[Any]:
        opaque = (*ATOMS, Value, ParamAttr, Program, ModuleType, type, logging.Logger)
        if isinstance(item, opaque) or not self._is_new("watched", id(item), whole):
            return ()
        self.meet(item)
        if isinstance(item, list | dict):
            return list(item.values() if isinstance(item, dict) else item)
        if isinstance(item, FunctionType):
            return self._watch_function(item)
        if isinstance(item, Rate):
            return ()
        attributes = getattr(item, "__dict__", None)
        if (
            not isinstance(attributes, dict)
            or isinstance(item, MethodType)
            or hasattr(type(item), "_is_static_function")
        ):
            return self._fixed_parts(item)
        if isinstance(item, Members) and not whole and self._is_only_users(type(item)):
            self._guard(Kind.ITEM, attributes, "training", [attributes.get("training", UNSET)])
            return [attributes[table] for table in TABLES]
        self.watch_class(type(item), every_member=whole or not isinstance(item, Members))
        if isinstance(item, Optimizer):
            self._late.append(item)
            return self._watch_attributes(item, [name for name in attributes if name not in STATE_TABLES])
        if "_static_functions" in attributes:
            return self._watch_attributes(item, [name for name in attributes if name != "_static_functions"])
        return [attributes, *self._fixed_parts(item)]

    def watch_class(self, kind: type, every_member: bool = False) -> None:
        """Guards what the special methods of a user's class read, or all its members."""
        for base in filter(is_users_class, kind.__mro__) if self._is_new("class", id(kind), every_member) else ():
            for name, member in list(vars(base).items()):
                function = getattr(member, "fget", None) or getattr(member, "__func__", member)
                if name.startswith("__") and isinstance(function, FunctionType):
                    if name not in ("__init__", "__call__", "__repr__", "__str__"):
                        self.watch(function, whole=True)
                elif every_member and not name.startswith(("__", "_abc_")) and (id(base), name) not in self._written:
                    self.read_attribute(base, name)
                    self.watch(function, whole=True)

    def _watch_attributes(self, owner: Any, names: Iterable[str]) -> list[Any]:
        attributes = vars(owner)
        present = [name for name in names if name in attributes]
        for name in present:
            self._guard(Kind.ITEM, attributes, name, [attributes[name]])
        return [attributes[name] for name in present]

    @staticmethod
    def _is_only_users(kind: type) -> bool:
        is_container = any(hasattr(kind, name) for name in _IMPLICIT_METHODS)
        return not is_container and all(base in Layer.__mro__ or is_users_class(base) for base in kind.__mro__)

    def _watch_function(self, function: FunctionType) -> list[Any]:
        if not is_users(function) or is_rewritten(function):
            return [getattr(function, "__wrapped__", None)]
        reached = list(self.read_scope(function))
        for owner in [each for each in reached if isinstance(each, ModuleType | type)]:
            if is_users_class(owner) if isinstance(owner, type) else is_users_module(owner):
                for name in names_in(function.__code__).attributes & vars(owner).keys():
                    self.read_attribute(owner, name)
                    reached.append(vars(owner)[name])
        return reached

    def finish(self) -> str | None:
        """Puts back the containers that the trace has changed, and names one of them."""
        changed = None
        for place in self._copies:
            before, now = place.original, place.get()
            parts = [[*each, *each.values()] if isinstance(each, dict) else list(each) for each in (before, now)]
            if isinstance(before, dict) and before.keys() == now.keys():
                parts[1] = [*before, *map(now.get, before)]
            if list(map(id, parts[0])) != list(map(id, parts[1])):
                changed = place.name
                place.undo()
        while self._arrays:
            array, before = self._arrays.pop()
            if array.tobytes() != before.tobytes():
                changed, array[...] = "a NumPy array", before
        self._written = {}
        for optimizer in self._late:
            self.watch(tuple(self._watch_attributes(optimizer, STATE_TABLES)))
        return changed
