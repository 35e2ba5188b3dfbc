"""The safetensors format: the length of a JSON header, that header, and the tensors' bytes."""

import json
from collections.abc import Iterator, Mapping
from typing import Any, BinaryIO

import numpy as np

from piragua.framework.io.arrays import Array, array_on, little_endian_bytes
from piragua.framework.io.files import Source, Unreadable

# The library's NumPy interface lacks bfloat16, which is uint16 here as everywhere.
_CODES = "BOOL b1, U8 u1, I8 i1, I16 i2, I32 i4, I64 i8, F16 f2, BF16 u2, F32 f4, F64 f8, C64 c8, U32 u4, U64 u8"
_DTYPES = {name: np.dtype(f"<{code}") for name, code in map(str.split, _CODES.split(","))}
_NAMES = {dtype.name: name for name, dtype in _DTYPES.items()}
_METADATA = "__metadata__"
_MOST_HEADER_BYTES = 100_000_000


def begins(start: bytes) -> bool:
    return start[4:9] == b"\0\0\0\0{"


def write(arrays: Mapping[str, Array], stream: BinaryIO) -> None:
    for key, array in arrays.items():
        if not isinstance(key, str) or key == _METADATA:
            raise ValueError(f"safetensors cannot hold the key {key!r}")
        if array.dtype.name not in _NAMES:
            raise ValueError(f"safetensors cannot hold {key!r}, whose dtype is {array.dtype}")
    # With the widest elements first, every tensor is aligned.
    order = sorted(arrays, key=lambda key: -arrays[key].itemsize)
    header: dict[str, Any] = dict.fromkeys(arrays)
    end = 0
    for key in order:
        array = arrays[key]
        header[key] = {
            "dtype": _NAMES[array.dtype.name],
            "shape": array.shape,
            "data_offsets": [end, end + array.nbytes],
        }
        end += array.nbytes
    text = json.dumps(header, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 8)
    stream.write(len(text).to_bytes(8, "little") + text)
    for key in order:
        stream.write(little_endian_bytes(arrays[key]))


def read_header(source: Source) -> dict[str, Any]:
    length = int.from_bytes(source.read(8), "little")
    if length > _MOST_HEADER_BYTES:
        raise Unreadable(f"it is no safetensors file: its header would have {length:,} bytes")
    text = source.read(length)
    try:
        header = json.loads(text)
        header.pop(_METADATA, None)
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        raise Unreadable(f"its safetensors header is damaged ({error})") from None
    for key, entry in header.items():
        match entry:
            case {"dtype": str(dtype), "shape": list(), "data_offsets": [int(), int()]}:
                if dtype not in _DTYPES:
                    raise Unreadable(f"{key!r} has the dtype {dtype!r}, which Piragua lacks")
            case _:
                raise Unreadable(f"{key!r} lacks a dtype, a shape or its offsets")
    return header


def read_arrays(source: Source, header: dict[str, Any]) -> Iterator[tuple[str, Array]]:
    """One at a time, in the order of their bytes."""
    position = 0
    for key, entry in sorted(header.items(), key=lambda item: item[1]["data_offsets"]):
        start, end = entry["data_offsets"]
        try:
            if start != position or end < start:
                raise Unreadable(f"the bytes are said to lie from {start} to {end}, but should start at {position}")
            array = array_on(source.read(end - start), entry["shape"], _DTYPES[entry["dtype"]])
        except Unreadable as fault:
            raise Unreadable(f"at {key!r}, {fault}") from None
        position = end
        yield key, array
