"""The connection between a loader and one of its workers."""

import contextlib
import dataclasses
import mmap
import os
import pickle
import socket
import struct
from collections.abc import Iterator
from typing import Any

import numpy as np
import numpy.typing as npt

from piragua import _core
from piragua.io.dataloader.collate import map_fields
from piragua.io.dataloader.fetcher import holds_numbers, to_tensor_field

_LENGTH = struct.Struct("Q")
# Below this, a trip through the socket costs less than mapping pages.
_LEAST_SHARED_BYTES = 1 << 15
_ALIGNMENT = 64


@dataclasses.dataclass(frozen=True)
class _Shared:
    """Where an array lies in its batch's shared memory."""

    offset: int
    shape: tuple[int, ...]
    dtype: np.dtype[Any]


class Channel:
    """Pickled messages over a socket. Large arrays go beside them in a file in memory.

    That file has no name, so nothing outlives a killed process, and the size of /dev/shm is no limit.
    """

    def __init__(self, end: socket.socket) -> None:
        # The program may have set a default timeout for its own sockets.
        end.setblocking(True)
        self._socket = end

    def fileno(self) -> int:
        return self._socket.fileno()

    def close(self) -> None:
        self._socket.close()

    def hang_up(self) -> None:
        """Unlike `close`, this reaches the other end even if a forked process holds a copy of ours."""
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        self.close()

    def send(self, message: Any, memory: int | None = None) -> None:
        """Raises EOFError if the other end is gone. A message that cannot be pickled sends nothing."""
        data = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
        passed = [] if memory is None else [(socket.SOL_SOCKET, socket.SCM_RIGHTS, struct.pack("i", memory))]
        try:
            self._socket.sendmsg([_LENGTH.pack(len(data))], passed, socket.MSG_NOSIGNAL)
            self._socket.sendall(data, socket.MSG_NOSIGNAL)
        except ConnectionError:
            raise EOFError from None

    def send_batch(self, batch: Any, use_shared_memory: bool) -> None:
        arrays: list[tuple[int, npt.NDArray[Any]]] = []
        size = 0

        def pack(field: Any) -> Any:
            nonlocal size
            if isinstance(field, _core.Tensor):
                field = field.numpy()
            if not (use_shared_memory and holds_numbers(field) and field.nbytes >= _LEAST_SHARED_BYTES):
                return field
            offset, size = size, size + -(-field.nbytes // _ALIGNMENT) * _ALIGNMENT
            arrays.append((offset, np.ascontiguousarray(field)))
            return _Shared(offset, field.shape, field.dtype)

        packed = map_fields(pack, batch)
        if not arrays:
            self.send(packed)
            return
        with open(os.memfd_create("batch"), "wb") as memory:
            for offset, array in arrays:
                memory.seek(offset)
                memory.write(array.data)
            memory.flush()
            self.send(packed, memory.fileno())

    @contextlib.contextmanager
    def _incoming(self) -> Iterator[tuple[Any, list[int]]]:
        files: list[int] = []
        try:
            head, files, flags, _ = socket.recv_fds(self._socket, _LENGTH.size, 1)
            if len(head) < _LENGTH.size:
                raise EOFError
            if flags & socket.MSG_CTRUNC:
                raise OSError("too many files are open to receive a batch; raise the limit with `ulimit -n`")
            data = bytearray(_LENGTH.unpack(head)[0])
            missing = memoryview(data)
            while missing:
                if not (count := self._socket.recv_into(missing)):
                    raise EOFError
                missing = missing[count:]
            yield pickle.loads(data), files
        except ConnectionError:
            raise EOFError from None
        finally:
            for file in files:
                os.close(file)

    def receive(self) -> Any:
        """Raises EOFError if the other end is gone."""
        with self._incoming() as (message, _):
            return message

    def receive_batch(self) -> Any:
        """The next message, with tensors in place of its arrays."""
        with self._incoming() as (packed, files):
            memory = mmap.mmap(files[0], 0, mmap.MAP_SHARED | mmap.MAP_POPULATE) if files else None

        def unpack(field: Any) -> Any:
            if isinstance(field, _Shared):
                field = np.ndarray(field.shape, field.dtype, memory, field.offset)
            return to_tensor_field(field)

        return map_fields(unpack, packed)
