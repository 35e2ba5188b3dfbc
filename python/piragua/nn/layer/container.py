"""Layers that hold a row of other layers."""

import collections
import operator
from collections.abc import Iterable, Iterator
from typing import Any

from piragua.nn.layer.layers import Layer

__all__ = ["LayerList", "Sequential"]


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

    def append(self, sublayer: Layer) -> Any:
        number = len(self)
        while str(number) in self._sub_layers:
            number += 1
        self.add_sublayer(str(number), sublayer)
        return self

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

    def forward(self, input: Any) -> Any:
        for layer in self._sub_layers.values():
            input = layer(input)
        return input


class LayerList(_Row):
    """A list whose items are sublayers."""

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

    def insert(self, index: int, sublayer: Layer) -> None:
        layers = list(self)
        layers.insert(index, sublayer)
        self._renumber(layers)
