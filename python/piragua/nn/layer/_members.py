"""How a layer holds its parameters, sublayers and buffers, and how they are found."""

import collections
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from piragua._core import Tensor, Value
from piragua._keywords import aliases
from piragua.framework.parameter import is_parameter

_Named = Iterator[tuple[str, Any]]

# Each table of members: what its entries are called, and the test that they pass.
_TABLES: dict[str, tuple[str, Callable[[Any], bool]]] = {
    "_parameters": ("Parameter", is_parameter),
    "_sub_layers": ("Layer", lambda member: isinstance(member, Members)),
    "_buffers": ("Tensor", lambda member: isinstance(member, Tensor | Value)),
}


def _join(prefix: str, name: str) -> str:
    return f"{prefix}.{name}" if prefix else name


def second_name(attribute: str) -> Any:
    """A property that reads and writes another attribute."""
    return property(lambda self: getattr(self, attribute), lambda self, value: setattr(self, attribute, value))


class Members:
    """The part of `Layer` that keeps its members."""

    _modules = second_name("_sub_layers")
    _non_persistent_buffers_set = second_name("_non_persistable_buffer_names_set")

    def __init__(self) -> None:
        self._parameters: dict[str, Any] = collections.OrderedDict()
        self._sub_layers: dict[str, Any] = collections.OrderedDict()
        self._buffers: dict[str, Any] = collections.OrderedDict()
        self._non_persistable_buffer_names_set: set[str] = set()

    def add_parameter(self, name: str, parameter: Any) -> Any:
        """Makes `parameter` the attribute `name`, and returns it."""
        self._add("_parameters", name, parameter)
        return parameter

    def add_sublayer(self, name: str, sublayer: Any) -> Any:
        """Makes `sublayer` the attribute `name`, and returns it."""
        self._add("_sub_layers", name, sublayer)
        return sublayer

    def register_parameter(self, name: str, param: Any) -> None:
        """PyTorch's name for `add_parameter`."""
        self.add_parameter(name, param)

    def add_module(self, name: str, module: Any) -> None:
        """PyTorch's name for `add_sublayer`."""
        self.add_sublayer(name, module)

    register_module = add_module

    @aliases(persistent="persistable")
    def register_buffer(self, name: str, tensor: Any, persistable: bool = True) -> None:
        """Adds a tensor that is not trained. A persistable one is part of `state_dict`."""
        self._add("_buffers", name, tensor)
        if not persistable:
            self._non_persistable_buffer_names_set.add(name)

    def _add(self, table: str, name: str, member: Any) -> None:
        if not isinstance(name, str):
            raise TypeError(f"the name of a member must be a string, not {type(name).__name__}")
        if not name or ("." in name and table != "_sub_layers"):
            raise KeyError(f"{name!r} cannot name a parameter or a buffer: it is empty or holds a dot")
        if table not in self.__dict__:
            raise ValueError(f"{type(self).__name__} must call super().__init__() before it sets {name!r}")
        self._check_kind(table, name, member)
        self.__dict__.pop(name, None)
        self._non_persistable_buffer_names_set.discard(name)
        for other in _TABLES.keys() - {table}:
            self.__dict__[other].pop(name, None)
        self.__dict__[table][name] = member

    def _check_kind(self, table: str, name: str, member: Any) -> None:
        kind, belongs = _TABLES[table]
        if member is not None and not belongs(member):
            raise TypeError(f"{type(self).__name__}.{name} must be a {kind} or None, not {type(member).__name__}")

    def _table_holding(self, name: str) -> str | None:
        return next((table for table in _TABLES if name in self.__dict__.get(table, ())), None)

    def __setattr__(self, name: str, value: Any) -> None:
        if isinstance(getattr(type(self), name, None), property):
            object.__setattr__(self, name, value)
        elif is_parameter(value):
            self._add("_parameters", name, value)
        elif isinstance(value, Members):
            self._add("_sub_layers", name, value)
        elif (table := self._table_holding(name)) is not None:
            self._check_kind(table, name, value)
            self.__dict__[table][name] = value
        elif isinstance(value, Tensor) and "_buffers" in self.__dict__:
            self.register_buffer(name, value, persistable=False)
        else:
            object.__setattr__(self, name, value)

    def __getattr__(self, name: str) -> Any:
        attributes = self.__dict__
        for table in _TABLES:
            members = attributes.get(table, ())
            if name in members:
                return members[name]
        # Fails again, with Python's own message or with the AttributeError that a property raised.
        return object.__getattribute__(self, name)

    def __delattr__(self, name: str) -> None:
        table = self._table_holding(name)
        if table is None:
            object.__delattr__(self, name)
        else:
            del self.__dict__[table][name]

    def __dir__(self) -> Iterable[str]:
        return [*super().__dir__(), *(name for table in _TABLES for name in self.__dict__.get(table, ()))]

    def named_children(self) -> _Named:
        """The direct sublayers, each once."""
        return self._named_members("_sub_layers", "", include_sublayers=False, remove_duplicate=True)

    def children(self) -> Iterator[Any]:
        """`named_children` without the names."""
        return (layer for _, layer in self.named_children())

    def named_sublayers(
        self,
        prefix: str = "",
        include_self: bool = False,
        layers_set: set[Any] | None = None,
        remove_duplicate: bool = True,
    ) -> _Named:
        """The layers at every depth, each before its own sublayers, apart from those in `layers_set`."""
        seen = set() if layers_set is None else layers_set
        if self in seen:
            return
        if remove_duplicate:
            seen.add(self)
        if include_self:
            yield prefix, self
        for name, layer in self._sub_layers.items():
            if layer is not None:
                yield from layer.named_sublayers(_join(prefix, name), True, seen, remove_duplicate)

    def sublayers(self, include_self: bool = False) -> list[Any]:
        """`named_sublayers` without the names."""
        return [layer for _, layer in self.named_sublayers(include_self=include_self)]

    def named_modules(self, memo: set[Any] | None = None, prefix: str = "", remove_duplicate: bool = True) -> _Named:
        """`named_sublayers`, with this layer first."""
        return self.named_sublayers(prefix, True, memo, remove_duplicate)

    def modules(self) -> Iterator[Any]:
        """This layer and all below it."""
        return (layer for _, layer in self.named_modules())

    def _named_members(self, table: str, prefix: str, include_sublayers: bool, remove_duplicate: bool) -> _Named:
        owners = self.named_sublayers(prefix, True, None, remove_duplicate) if include_sublayers else [(prefix, self)]
        seen = set()
        for path, owner in owners:
            for name, member in getattr(owner, table).items():
                if member is not None and not (remove_duplicate and id(member) in seen):
                    seen.add(id(member))
                    yield _join(path, name), member

    @aliases(recurse="include_sublayers")
    def named_parameters(
        self, prefix: str = "", include_sublayers: bool = True, remove_duplicate: bool = True
    ) -> _Named:
        """Each parameter, with its path from this layer."""
        return self._named_members("_parameters", prefix, include_sublayers, remove_duplicate)

    @aliases(recurse="include_sublayers")
    def parameters(self, include_sublayers: bool = True) -> list[Any]:
        """`named_parameters` without the names."""
        return [parameter for _, parameter in self.named_parameters(include_sublayers=include_sublayers)]

    @aliases(recurse="include_sublayers")
    def named_buffers(self, prefix: str = "", include_sublayers: bool = True, remove_duplicate: bool = True) -> _Named:
        """Each buffer, with its path from this layer."""
        return self._named_members("_buffers", prefix, include_sublayers, remove_duplicate)

    @aliases(recurse="include_sublayers")
    def buffers(self, include_sublayers: bool = True) -> list[Any]:
        """`named_buffers` without the names."""
        return [buffer for _, buffer in self.named_buffers(include_sublayers=include_sublayers)]

    def get_sublayer(self, target: str) -> Any:
        """The layer at a path such as "body.0"; the empty path is this one."""
        layer = self
        for name in target.split(".") if target else ():
            layer = getattr(layer, name)
            if not isinstance(layer, Members):
                raise AttributeError(f"{name!r} in {target!r} is not a Layer but {type(layer).__name__}")
        return layer

    @aliases(module="layer")
    def set_sublayer(self, target: str, layer: Any, strict: bool = False) -> None:
        """Puts a layer at a path. With `strict` there must be one already."""
        if not target or not isinstance(layer, Members):
            raise ValueError(f"set_sublayer takes a path and a Layer, not {target!r} and {type(layer).__name__}")
        path, _, name = target.rpartition(".")
        owner = self.get_sublayer(path)
        if strict or hasattr(owner, name):
            owner.get_sublayer(name)
        setattr(owner, name, layer)

    get_submodule = get_sublayer
    set_submodule = set_sublayer

    def get_parameter(self, target: str) -> Any:
        """The parameter at a path such as "body.0.weight"."""
        path, _, name = target.rpartition(".")
        parameter = getattr(self.get_sublayer(path), name)
        if not isinstance(parameter, Tensor | Value):
            raise AttributeError(f"{target!r} is not a parameter but {type(parameter).__name__}")
        return parameter

    def get_buffer(self, target: str) -> Any:
        """The buffer at a path."""
        path, _, name = target.rpartition(".")
        buffers = self.get_sublayer(path)._buffers
        if name not in buffers:
            raise AttributeError(f"{type(self).__name__} has no buffer {target!r}")
        return buffers[name]
