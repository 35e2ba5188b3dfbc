"""Paddle's layout of .pdparams and .pdopt files."""

import argparse
import pickle
import types
import warnings
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO

import numpy as np

from piragua import _core
from piragua._core import DataType, Size, Tensor, Value
from piragua._methods.storage import DenseTensor
from piragua.framework.dtype import numpy_dtype
from piragua.framework.io.arrays import Array, byte_count
from piragua.framework.io.files import Unreadable
from piragua.framework.io.unpickling import KNOWN, usual_name
from piragua.nn.layer.layers import Layer
from piragua.static.scope import ScopeEntry

NAME_TABLE = "StructuredToParameterName@@"
SPLIT_TABLE = "UnpackBigParamInfor@@"
# Before protocol 4 a pickle's strings are limited in size.
MOST_BYTES_IN_A_PART = 2**30 - 1

TENSORS = (Tensor, Value, DenseTensor, ScopeEntry)
_TENSOR_DTYPES = {numpy_dtype(dtype).name for dtype in DataType}
_NAMESPACES = (argparse.Namespace, types.SimpleNamespace)


def contents(tensor: Any) -> Array:
    return np.asarray(tensor.get_value() if isinstance(tensor, Value) else tensor)


def _everything_in(root: Any) -> Iterator[Any]:
    seen, pending = set(), [root]
    while pending:
        item = pending.pop()
        yield item
        if isinstance(item, (dict, list, tuple, *_NAMESPACES)) and id(item) not in seen:
            seen.add(id(item))
            members = vars(item) if isinstance(item, _NAMESPACES) else item
            pending += members.values() if isinstance(members, dict) else members


def is_state_dict(obj: Any) -> bool:
    """Whether it maps keys to tensors, and perhaps to dicts without any, such as a scheduler's state."""
    return isinstance(obj, dict) and all(
        isinstance(value, TENSORS)
        or (isinstance(value, dict) and not any(isinstance(item, TENSORS) for item in _everything_in(value)))
        for value in obj.values()
    )


class _Pickler(pickle.Pickler):
    def __init__(self, stream: BinaryIO, protocol: int, with_names: bool) -> None:
        super().__init__(stream, protocol)
        self._with_names = with_names
        self.unloadable: list[str] = []

    def reducer_override(self, obj: Any) -> Any:
        if isinstance(obj, Tensor | Value) and self._with_names:
            return tuple, ((obj.name, contents(obj)),)
        if isinstance(obj, TENSORS):
            return contents(obj).__reduce__()
        if isinstance(obj, DataType):
            return DataType, (obj.value,)
        if isinstance(obj, Size):
            return list, (tuple(obj),)
        if isinstance(obj, Layer):
            raise ValueError(f"a Layer ({type(obj).__name__}) cannot be saved; save its state_dict()")
        if isinstance(obj, np.dtype) and obj.kind not in "biufcSU":
            self.unloadable.append(f"a NumPy array of dtype {obj}")
        elif isinstance(obj, type | types.FunctionType | types.BuiltinFunctionType):
            name = usual_name(obj.__module__, obj.__qualname__)
            self.unloadable += [] if name in KNOWN else [name]
        return NotImplemented


def dump(obj: Any, stream: BinaryIO, protocol: int, with_names: bool) -> None:
    """Tensors become arrays, or `with_names` pairs of a name and an array."""
    pickler = _Pickler(stream, protocol, with_names)
    pickler.dump(obj)
    if pickler.unloadable:
        warnings.warn(
            f"the checkpoint holds {', '.join(pickler.unloadable)}, so paddle.load will refuse it; "
            "save tensors, arrays, numbers, strings and plain containers",
            stacklevel=2,
        )


def split_large(state: dict[Any, Any]) -> dict[Any, Any]:
    """The form for protocols 2 and 3, in which a huge array is flattened and kept in parts."""
    result, table = {}, {}
    for key, value in state.items():
        if isinstance(value, TENSORS) and (array := contents(value)).nbytes > MOST_BYTES_IN_A_PART:
            flat, step = array.reshape(-1), MOST_BYTES_IN_A_PART // array.itemsize
            parts = {f"{key}@@.{start // step}": flat[start : start + step] for start in range(0, flat.size, step)}
            table[key] = {"OriginShape": array.shape, "slices": list(parts)}
            result.update(parts)
        else:
            result[key] = value
    return result | {SPLIT_TABLE: table} if table else result


def join_large(state: dict[Any, Any]) -> None:
    """Undoes `split_large` in place."""
    table = state.pop(SPLIT_TABLE, {})
    if not isinstance(table, dict):
        raise Unreadable(f"{SPLIT_TABLE} is no dict")
    used: set[int] = set()
    for key, entry in table.items():
        try:
            parts = [state.pop(name) for name in entry["slices"] if isinstance(name, str)]
            for part in parts:
                if not isinstance(part, np.ndarray) or id(part) in used:
                    raise TypeError("a part is no array of its own")
                used.add(id(part))
            joined = np.concatenate(parts, casting="no")
            byte_count(entry["OriginShape"], joined.dtype)
            state[key] = joined.reshape(entry["OriginShape"])
        except (LookupError, TypeError, ValueError) as error:
            raise Unreadable(f"the parts of {key!r} do not make up its array ({error!r})") from None


def _is_named_array(item: Any) -> bool:
    return type(item) is tuple and len(item) == 2 and isinstance(item[0], str) and isinstance(item[1], np.ndarray)


def _mapped(item: Any, convert: Callable[[Any], Any], done: dict[int, Any]) -> Any:
    """Converts arrays and named arrays. Containers change in place, so each array is freed as its copy is made."""
    if id(item) in done:
        return done[id(item)]
    if isinstance(item, np.ndarray):
        done[id(item)] = convert(item)
    elif _is_named_array(item):
        # Pairs that share an array share one copy of it, which is filed apart from that of the bare array.
        if -id(item[1]) not in done:
            done[-id(item[1])] = convert(item)
        return done[-id(item[1])]
    elif isinstance(item, tuple):
        done[id(item)] = tuple([_mapped(member, convert, done) for member in item])
    elif isinstance(item, (dict, list, *_NAMESPACES)):
        done[id(item)] = item
        members: Any = vars(item) if isinstance(item, _NAMESPACES) else item
        for key in list(members) if isinstance(members, dict) else range(len(members)):
            members[key] = _mapped(members[key], convert, done)
    return done.get(id(item), item)


def delivered(array: Array, return_numpy: bool, file: str, name: Any = None) -> Any:
    """A tensor that remembers its file, for the messages of whatever it does not fit; or a writable array."""
    if return_numpy or array.dtype.name not in _TENSOR_DTYPES:
        return array.astype(array.dtype.newbyteorder("="), copy=not array.flags.writeable)
    try:
        tensor: Any = _core.copy_here(array)
    except ValueError as error:
        raise Unreadable(f"{name or 'an array'} of shape {list(array.shape)} is no tensor: {error}") from None
    tensor._loaded_from = file
    if isinstance(name, str):
        tensor.name = name
    return tensor


def restore(obj: Any, return_numpy: bool, keep_name_table: bool, file: str) -> Any:
    """What was saved, from what was unpickled."""
    names = None
    if isinstance(obj, dict):
        join_large(obj)
        names = obj.get(NAME_TABLE) if keep_name_table else obj.pop(NAME_TABLE, None)
    if not isinstance(names, dict | None):
        raise Unreadable(f"{NAME_TABLE} is no dict")
    # As in Paddle, bare arrays were tensors, unless the file tells its tensors from its arrays.
    bare_are_tensors = names is None and not any(map(_is_named_array, _everything_in(obj)))
    named = {key: name for key, name in (names or {}).items() if isinstance(obj.get(key), np.ndarray)}
    name_of = {id(obj[key]): name for key, name in named.items()}

    def convert(item: Any) -> Any:
        if isinstance(item, tuple):
            return delivered(item[1], return_numpy, file, item[0])
        is_tensor = bare_are_tensors or id(item) in name_of
        return delivered(item, return_numpy or not is_tensor, file, name_of.get(id(item)))

    try:
        return _mapped(obj, convert, {})
    except RecursionError:
        raise Unreadable("its containers are nested too deeply") from None
