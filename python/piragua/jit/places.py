"""The places in which Python keeps what a traced function may change."""

import contextlib
import enum
from types import CellType
from typing import Any

from piragua.nn.layer._members import Members

TABLES = ("_parameters", "_sub_layers", "_buffers")


class Absent(enum.Enum):
    UNSET = enum.auto()
    # A variable whose possible values one Value cannot stand for. It is unset too, but must never be filled in.
    SPOILED = enum.auto()


UNSET, SPOILED = Absent.UNSET, Absent.SPOILED


def table_holding(owner: Any, name: str) -> dict[str, Any] | None:
    """The dict in which an object itself, and not its class, has an attribute."""
    own = None if isinstance(owner, type) else getattr(owner, "__dict__", None)
    if not isinstance(own, dict):
        return None
    tables = [own, *(own.get(table, {}) for table in (TABLES if isinstance(owner, Members) else ()))]
    return next((table for table in tables if name in table), None)


class Place:
    name: str
    key: tuple[int, Any]
    original: Any

    def get(self) -> Any:
        raise NotImplementedError

    def set(self, value: Any) -> None:
        raise NotImplementedError

    def undo(self) -> None:
        self.set(self.original)


class Variable(Place):
    """`spoiled` lists, by the identity of their cells, the variables that are SPOILED and the reasons."""

    def __init__(self, cell: CellType, name: str, spoiled: dict[int, tuple[CellType, str]]) -> None:
        self.cell, self.name, self.key, self.spoiled = cell, name, (id(cell), None), spoiled
        self.original = self.get()

    def get(self) -> Any:
        try:
            return self.cell.cell_contents
        except ValueError:
            return SPOILED if id(self.cell) in self.spoiled else UNSET

    def set(self, value: Any) -> None:
        if value is SPOILED:
            self.spoiled.setdefault(id(self.cell), (self.cell, self.name))
        elif value is UNSET:
            self.spoiled.pop(id(self.cell), None)
        if isinstance(value, Absent):
            del self.cell.cell_contents
        else:
            self.cell.cell_contents = value


class Global(Place):
    def __init__(self, namespace: dict[str, Any], name: str) -> None:
        self.namespace, self.name, self.key = namespace, name, (id(namespace), name)
        self.original = self.get()

    def get(self) -> Any:
        return self.namespace.get(self.name, UNSET)

    def set(self, value: Any) -> None:
        if value is UNSET:
            self.namespace.pop(self.name, None)
        else:
            self.namespace[self.name] = value


class Attribute(Place):
    def __init__(self, owner: Any, name: str) -> None:
        self.owner, self.name, self.key = owner, name, (id(owner), name)
        self.original = self.get()

    def get(self) -> Any:
        if isinstance(self.owner, type):
            return vars(self.owner).get(self.name, UNSET)
        if hasattr(self.owner, "__dict__"):
            return (table_holding(self.owner, self.name) or {}).get(self.name, UNSET)
        return getattr(self.owner, self.name, UNSET)

    def set(self, value: Any) -> None:
        if value is not UNSET:
            setattr(self.owner, self.name, value)
            return
        with contextlib.suppress(AttributeError):
            delattr(self.owner, self.name)


class Contents(Place):
    """What a list, dict, set or deque holds, as a plain copy."""

    def __init__(self, container: Any) -> None:
        self.container, self.name, self.key = container, f"a {type(container).__name__}", (id(container), None)
        self.original = self.get()

    def get(self) -> Any:
        kind: Any = next((kind for kind in (dict, set) if isinstance(self.container, kind)), list)
        return kind(self.container)

    def set(self, value: Any) -> None:
        self.container.clear()
        (self.container.update if isinstance(value, dict | set) else self.container.extend)(value)
