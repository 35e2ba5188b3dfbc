"""Paddle's binary record of one tensor, which `use_binary_format` asks for."""

import struct
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from piragua.framework.io.arrays import Array, array_on, byte_count, little_endian_bytes
from piragua.framework.io.files import Source, Unreadable

_DTYPES = {
    0: "b1",
    1: "i2",
    2: "i4",
    3: "i8",
    4: "f2",
    5: "f4",
    6: "f8",
    20: "u1",
    21: "i1",
    22: "u2",
    23: "c8",
    24: "c16",
}
_CODES = {np.dtype(dtype): code for code, dtype in _DTYPES.items()}
# A version, the number of levels of sequence offsets, another version, and the length of the description.
_HEAD = struct.Struct("<IQIi")
# The description is a protobuf message with these two fields.
_DTYPE_TAG, _SIZE_TAG = 0x08, 0x10
_MOST_DESCRIPTION_BYTES = 1024


def begins(start: bytes) -> bool:
    return start.startswith(bytes(4))


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + _varint(number >> 7)


def _varints(data: bytes) -> Iterator[int]:
    number = shift = 0
    for byte in data:
        number, shift = number | (byte & 0x7F) << shift, shift + 7
        if byte < 0x80:
            yield number
            number = shift = 0


def write(array: Array, stream: BinaryIO) -> None:
    numbers = [_DTYPE_TAG, _CODES[array.dtype], *(number for size in array.shape for number in (_SIZE_TAG, size))]
    description = b"".join(map(_varint, numbers))
    stream.write(_HEAD.pack(0, 0, 0, len(description)) + description)
    stream.write(little_endian_bytes(array))


def read(source: Source) -> Array:
    _, levels, version, length = _HEAD.unpack(source.read(_HEAD.size))
    if levels or version or not 0 < length <= _MOST_DESCRIPTION_BYTES:
        raise Unreadable("it is damaged, or holds sequence offsets or selected rows in place of a plain tensor")
    match list(_varints(source.read(length))):
        case [tag, code, *sizes] if tag == _DTYPE_TAG and code in _DTYPES and set(sizes[::2]) <= {_SIZE_TAG}:
            shape, dtype = sizes[1::2], np.dtype(f"<{_DTYPES[code]}")
            return array_on(source.read(byte_count(shape, dtype)), shape, dtype)
    raise Unreadable("the description of its tensor is damaged")
