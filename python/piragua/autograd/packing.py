"""Lets the user decide how the tensors that backward needs are kept."""

import threading
from collections.abc import Callable
from functools import partial
from typing import Any

from piragua import _core
from piragua._core import Tensor

Packer = Callable[[Tensor], Callable[[], Tensor]]


class _Packers(threading.local):
    def __init__(self) -> None:
        self.stack: list[Packer | None] = [None]


_packers = _Packers()


def _push(packer: Packer | None) -> None:
    _packers.stack.append(packer)
    _core.set_packer(packer)


def _pop() -> None:
    _core.set_packer(_packers.stack[-2])
    _packers.stack.pop()


def pack(tensor: Tensor) -> Callable[[], Tensor] | None:
    """The function that brings the tensor back; None if no hooks are in force."""
    packer = _packers.stack[-1]
    return packer and packer(tensor)


class saved_tensors_hooks:
    """Inside the `with` block, `pack_hook(tensor)` is kept in place of each tensor that an op saves for its gradient.

    Backward gets the tensor back from `unpack_hook`.
    """

    def __init__(self, pack_hook: Callable[[Tensor], Any], unpack_hook: Callable[[Any], Tensor]) -> None:
        self.pack_hook = pack_hook
        self.unpack_hook = unpack_hook

    def _pack(self, tensor: Tensor) -> Callable[[], Tensor]:
        return partial(self.unpack_hook, self.pack_hook(tensor))

    def __enter__(self) -> None:
        _push(self._pack)

    def __exit__(self, *exception: object) -> None:
        _pop()
