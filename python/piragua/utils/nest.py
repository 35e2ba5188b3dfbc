"""Lists, tuples and dicts nested in one another. A dict is walked in the order of its sorted keys."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any


class TensorArray(list[Any]):
    """An eager tensor array. It is one leaf of a structure, as a static one is, so that it may grow in a loop."""


def is_sequence(seq: Any) -> bool:
    """Whether `seq` is a container of a nest rather than a leaf."""
    return isinstance(seq, dict | Sequence) and not isinstance(seq, str | bytes | TensorArray)


def as_list(items: Any) -> list[Any]:
    """Reads an argument that is one item, or a list or tuple of them."""
    return list(items) if isinstance(items, list | tuple) and not isinstance(items, TensorArray) else [items]


def _keys(container: Any) -> Sequence[Any]:
    return sorted(container) if isinstance(container, dict) else range(len(container))


def flatten(nest: Any) -> list[Any]:
    """The leaves of `nest`."""
    if not is_sequence(nest):
        return [nest]
    return [leaf for key in _keys(nest) for leaf in flatten(nest[key])]


def _rebuild(structure: Any, leaves: Iterator[Any]) -> Any:
    if not is_sequence(structure):
        return next(leaves)
    children = {key: _rebuild(structure[key], leaves) for key in _keys(structure)}
    if isinstance(structure, dict):
        # A copy keeps the class and the order of insertion.
        rebuilt = structure.copy()
        for key, child in children.items():
            rebuilt[key] = child
        return rebuilt
    if hasattr(structure, "_fields"):
        return type(structure)(*children.values())
    return (list if isinstance(structure, range) else type(structure))(children.values())


def pack_sequence_as(structure: Any, flat_sequence: Sequence[Any]) -> Any:
    """New containers, arranged as in `structure`, that hold the given leaves."""
    if not is_sequence(flat_sequence):
        raise TypeError(f"flat_sequence must be a list or a tuple, not {type(flat_sequence).__name__}")
    expected = len(flatten(structure))
    if len(flat_sequence) != expected:
        raise ValueError(f"the structure has {expected} leaves, but {len(flat_sequence)} were given")
    return _rebuild(structure, iter(flat_sequence))


def map_structure(func: Callable[..., Any], *structure: Any) -> Any:
    """Calls `func` on the matching leaves of the nests, and arranges the results as the first."""
    columns = zip(*map(flatten, structure), strict=True)
    return pack_sequence_as(structure[0], [func(*leaves) for leaves in columns])


def _describe(node: Any) -> str:
    if isinstance(node, dict):
        return f"a dict with the keys {sorted(node)}"
    return f"a sequence of {len(node)}" if is_sequence(node) else "a single item"


def _compare(first: Any, second: Any, check_types: bool, path: str) -> None:
    where = f"at {path}" if path else "at the top"
    if _describe(first) != _describe(second):
        raise ValueError(f"the structures differ {where}: {_describe(first)} against {_describe(second)}")
    if not is_sequence(first):
        return
    if check_types and type(first) is not type(second):
        raise TypeError(f"the containers differ {where}: {type(first).__name__} against {type(second).__name__}")
    for key in _keys(first):
        _compare(first[key], second[key], check_types, f"{path}[{key!r}]")


def assert_same_structure(nest1: Any, nest2: Any, check_types: bool = True) -> None:
    """Raises ValueError where the nests differ. With `check_types`, a list against a tuple is a TypeError."""
    _compare(nest1, nest2, check_types, "")
