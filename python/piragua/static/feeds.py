"""Reading the `feed` of `Executor.run` against what the program declares."""

import warnings
from typing import Any

import numpy as np

from piragua import _core, tensor
from piragua._core import DataType, Program, Tensor, Value
from piragua.framework.dtype import dtype_name, numpy_dtype
from piragua.framework.program import is_input, notes_of

# From a warning here up to the caller of `Executor.run`.
_CALLER = 3


def _convert(name: str, fed: Any, declared: DataType) -> Any:
    """Arrays and tensors are taken as they are. Numbers and lists get the declared dtype."""
    if isinstance(fed, Tensor):
        return fed
    is_array = hasattr(fed, "__array__") and not isinstance(fed, np.generic)
    try:
        array = np.asarray(fed)
    except (TypeError, ValueError) as error:
        raise type(error)(f"feed {name!r} cannot be read as an array: {error}") from None
    if array.dtype.kind not in "biufc":
        raise TypeError(f"feed {name!r} must hold numbers, but it is a {type(fed).__name__} of dtype {array.dtype}")
    if is_array:
        return array
    if declared is DataType.BFLOAT16:
        return tensor.cast(_core.from_numpy(array.astype(np.float32)), declared)
    return array.astype(numpy_dtype(declared))


def _disagreement(fed: Any, declared: Value) -> str | None:
    shape, expected = list(fed.shape), declared.shape
    # As in Paddle, a feed of lower rank is compared only with the sizes that it reaches.
    sizes_differ = any(want not in (-1, got) for got, want in zip(shape, expected, strict=False))
    if sizes_differ or len(shape) > len(expected) or (expected and not shape):
        return f"has shape {shape}, but is declared with shape {expected}"
    dtype = fed.dtype if isinstance(fed, Tensor) else fed.dtype.name
    if dtype not in (declared.dtype, numpy_dtype(declared.dtype).name):
        fed_name = dtype_name(dtype) if isinstance(dtype, DataType) else dtype
        return f"has dtype {fed_name}, but is declared as {dtype_name(declared.dtype)}"
    return None


def read_feeds(program: Program, feed: Any) -> dict[str, Any]:
    """The arrays and tensors to run with. A mismatch only warns, since the program runs by the real shapes."""
    if isinstance(feed, list | tuple) and len(feed) == 1:
        feed = feed[0]
    if not isinstance(feed, dict):
        raise TypeError(f"feed must be a dict from names to arrays, not {type(feed).__name__}")
    feeds = {}
    for key, given in feed.items():
        name = key.name if isinstance(key, Value) else key
        if not isinstance(name, str):
            raise TypeError(f"the keys of feed must be names, not {type(key).__name__}")
        declared = program.find(name)
        source = None if declared is None else declared.get_defining_op()
        if declared is None or source is None or not is_input(source):
            warnings.warn(f"feed {name!r} is not used: the program declares no such input", stacklevel=_CALLER)
            continue
        fed = feeds[name] = _convert(name, given, declared.dtype)
        if fault := _disagreement(fed, declared):
            warnings.warn(f"feed {name!r} {fault}", stacklevel=_CALLER)
        else:
            notes_of(program).accepted_feeds[name] = (fed.shape, fed.dtype)
    return feeds
