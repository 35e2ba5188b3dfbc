"""Layers that hold rows and dicts of other layers or of parameters."""

import collections
import operator
from collections.abc import Iterable, Iterator, KeysView, Mapping
from typing import Any

from piragua import tensor
from piragua._keywords import aliases
from piragua._typing import Tensor
from piragua.autograd.grad_mode import no_grad
from piragua.framework.parameter import is_parameter
from piragua.nn.layer.layers import Layer

__all__ = ["LayerDict", "LayerList", "ParameterDict", "ParameterList", "Sequential"]


class _Row(Layer):
    """Sublayers that are reached by their position."""

    def __len__(self) -> int:
        return len(self._sub_layers)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._sub_layers.values())

    def _key_at(self, index: Any) -> str:
        position = operator.index(index)
        if not -len(self) <= position < len(self):
            raise IndexError(f"index {position} is out of range for a {type(self).__name__} of {len(self)} layers")
        return list(self._sub_layers)[position]

    def _renumber(self, layers: list[Any]) -> None:
        numbered = {str(position): layer for position, layer in enumerate(layers)}
        for key, layer in numbered.items():
            self._check_kind("_sub_layers", key, layer)
        self._sub_layers = collections.OrderedDict(numbered)

    @aliases(module="sublayer")
    def append(self, sublayer: Layer) -> Any:
        number = len(self)
        while str(number) in self._sub_layers:
            number += 1
        self.add_sublayer(str(number), sublayer)
        return self

    @aliases(modules="sublayers", sequential="sublayers")
    def extend(self, sublayers: Iterable[Layer]) -> Any:
        for sublayer in list(sublayers):
            self.append(sublayer)
        return self


class Sequential(_Row):
    """Calls its layers in turn. It takes layers, (name, layer) pairs, or one dict of them."""

    def __init__(self, *layers: Any) -> None:
        super().__init__()
        if len(layers) == 1 and isinstance(layers[0], dict):
            layers = tuple(layers[0].items())
        for entry in layers:
            if isinstance(entry, list | tuple) and len(entry) == 2 and isinstance(entry[0], str):
                self.add_sublayer(*entry)
            else:
                self.append(entry)

    def _key(self, name: Any) -> str:
        return name if isinstance(name, str) else self._key_at(name)

    def __getitem__(self, name: Any) -> Any:
        if isinstance(name, slice):
            return type(self)(*list(self)[name])
        return self._sub_layers[self._key(name)]

    def __setitem__(self, name: Any, layer: Layer) -> None:
        self.add_sublayer(self._key(name), layer)

    def __delitem__(self, name: Any) -> None:
        del self._sub_layers[self._key(name)]

    def insert(self, index: int, module: Layer) -> "Sequential":
        """Layers that were given names keep them; the others are numbered again."""
        if not isinstance(module, Layer):
            raise AssertionError(f"a Sequential holds layers, not {type(module).__name__}")
        if not -len(self) <= index <= len(self):
            raise IndexError(f"index {index} is out of range for a Sequential of {len(self)} layers")
        entries = list(self._sub_layers.items())
        entries.insert(index, ("0", module))
        self._sub_layers = collections.OrderedDict(
            (str(position) if key.isdigit() else key, layer) for position, (key, layer) in enumerate(entries)
        )
        return self

    def forward(self, input: Any) -> Any:
        for layer in self._sub_layers.values():
            input = layer(input)
        return input


class LayerList(_Row):
    """A list whose items are sublayers."""

    @aliases(modules="sublayers")
    def __init__(self, sublayers: Iterable[Layer] | None = None) -> None:
        super().__init__()
        self.extend(() if sublayers is None else sublayers)

    def __getitem__(self, idx: Any) -> Any:
        return type(self)(list(self)[idx]) if isinstance(idx, slice) else self._sub_layers[self._key_at(idx)]

    def __setitem__(self, idx: int, sublayer: Layer) -> None:
        self.add_sublayer(self._key_at(idx), sublayer)

    def __delitem__(self, idx: int | slice) -> None:
        layers = list(self)
        del layers[idx]
        self._renumber(layers)

    def __iadd__(self, modules: Iterable[Layer]) -> "LayerList":
        return self.extend(modules)

    def __add__(self, other: Iterable[Layer]) -> "LayerList":
        return LayerList([*self, *other])

    def pop(self, key: int | slice) -> Any:
        removed = self[key]
        del self[key]
        return removed

    @aliases(module="sublayer")
    def insert(self, index: int, sublayer: Layer) -> None:
        layers = list(self)
        layers.insert(index, sublayer)
        self._renumber(layers)


def _entries(given: Any) -> list[tuple[str, Any]]:
    """The (name, member) pairs of a dict or of a list of pairs."""
    if isinstance(given, Mapping | LayerDict | ParameterDict):
        return list(given.items())
    if not isinstance(given, Iterable):
        raise AssertionError(f"expected a dict or a list of pairs, not {type(given).__name__}")
    pairs = list(given)
    for position, pair in enumerate(pairs):
        if len(pair) != 2:
            raise ValueError(f"entry {position} must be a name and a member, but it has {len(pair)} parts")
    return pairs


class _Dict(Layer):
    """The members of one table, reached by their names."""

    _table: str

    def __getitem__(self, key: str) -> Any:
        return getattr(self, self._table)[key]

    def __setitem__(self, key: str, member: Any) -> None:
        self._add(self._table, key, member)

    def __delitem__(self, key: str) -> None:
        del getattr(self, self._table)[key]

    def __len__(self) -> int:
        return len(self.keys())

    def __iter__(self) -> Iterator[str]:
        return iter(self.keys())

    def __contains__(self, key: str) -> bool:
        return key in getattr(self, self._table)

    def keys(self) -> KeysView[str]:
        return getattr(self, self._table).keys()

    def values(self) -> Any:
        return getattr(self, self._table).values()

    def items(self) -> Any:
        return getattr(self, self._table).items()

    def pop(self, key: str) -> Any:
        return getattr(self, self._table).pop(key)

    def clear(self) -> None:
        getattr(self, self._table).clear()


class LayerDict(_Dict):
    """An ordered dict whose values are sublayers."""

    _table = "_sub_layers"

    @aliases(modules="sublayers")
    def __init__(self, sublayers: Any = None) -> None:
        super().__init__()
        self.update(() if sublayers is None else sublayers)

    @aliases(modules="sublayers")
    def update(self, sublayers: Any) -> None:
        for key, layer in _entries(sublayers):
            self[key] = layer


class ParameterDict(_Dict):
    """An ordered dict whose values are parameters."""

    _table = "_parameters"

    def __init__(self, parameters: Any = None) -> None:
        super().__init__()
        self.update(() if parameters is None else parameters)

    def update(self, parameters: Any) -> None:
        for key, parameter in _entries(parameters):
            self[key] = parameter


class ParameterList(Layer):
    """A list whose items are parameters."""

    def __init__(self, parameters: Iterable[Any] | None = None) -> None:
        super().__init__()
        for parameter in () if parameters is None else parameters:
            if not is_parameter(parameter):
                raise AssertionError(f"a ParameterList holds parameters, not {type(parameter).__name__}")
            self.append(parameter)

    def __len__(self) -> int:
        return len(self._parameters)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._parameters.values())

    def __getitem__(self, idx: Any) -> Any:
        return self._parameters[idx] if isinstance(idx, str) else list(self)[idx]

    def __setitem__(self, idx: int, param: Any) -> None:
        """Copies the contents, so that optimizers keep hold of the parameter."""
        if not isinstance(param, Tensor):
            raise TypeError(f"a parameter is set from a tensor, not from {type(param).__name__}")
        with no_grad():
            tensor.assign(param, self[idx])

    def append(self, parameter: Any) -> "ParameterList":
        self.add_parameter(str(len(self)), parameter)
        return self
