"""Trades time for memory: what a function's gradient needs is computed again when backward gets there."""

import contextlib
import functools
import random
import weakref
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from piragua import _core
from piragua._core import Tensor
from piragua.amp.auto_cast import casting_by
from piragua.autograd import enable_grad, saved_tensors_hooks
from piragua.framework.mode import in_dynamic_mode
from piragua.nn import Sequential


def _random_states() -> tuple[Any, ...]:
    return _core.random_state(), np.random.get_state(), random.getstate()


def _set_random_states(states: tuple[Any, ...]) -> None:
    _core.set_random_state(states[0])
    np.random.set_state(states[1])
    random.setstate(states[2])


@contextlib.contextmanager
def _drawing_from(states: tuple[Any, ...]) -> Iterator[None]:
    current = _random_states()
    _set_random_states(states)
    try:
        yield
    finally:
        _set_random_states(current)


def _snapshot(item: Any, tensors: list[Tensor]) -> Any:
    """Copies plain containers, which their owner may go on to change, and lists the tensors in them."""
    if isinstance(item, Tensor):
        tensors.append(item)
    if type(item) in (list, tuple):
        return type(item)(_snapshot(each, tensors) for each in item)
    return {key: _snapshot(each, tensors) for key, each in item.items()} if type(item) is dict else item


class _Slot:
    """Stands in the tape for one tensor that an op saved. It is filled from the second run until it is used."""

    def __init__(self, segment: "_Segment") -> None:
        self.segment = segment
        self.tensor: Tensor | None = None
        self.version = 0

    def take(self) -> Tensor:
        if self.tensor is None:
            self.segment.run_again()
        tensor: Any = self.tensor
        self.tensor = None
        if tensor.inplace_version != self.version:
            raise RuntimeError("recompute: a tensor that a gradient needs was changed in place afterwards")
        return tensor


class _Segment:
    """One call, with all that it takes to repeat it."""

    def __init__(self, function: Callable[..., Any], arguments: Any, keeps_draws: bool) -> None:
        self._function = function
        self._inputs: list[Tensor] = []
        self._arguments = _snapshot(arguments, self._inputs)
        self._versions = [tensor.inplace_version for tensor in self._inputs]
        self._draws = _random_states() if keeps_draws else None
        self._casts = _core.auto_cast_state()
        # The function may take gradients itself, and so need the second run before the first has ended.
        self.is_complete = False
        # Weak, so that the tape alone decides how long the inputs and the recomputed tensors live.
        self._slots: list[weakref.ref[_Slot]] = []

    def new_slot(self, _: Tensor) -> _Slot:
        slot = _Slot(self)
        self._slots.append(weakref.ref(slot))
        return slot

    def run_again(self) -> None:
        if self._versions != [tensor.inplace_version for tensor in self._inputs]:
            raise RuntimeError("recompute: an argument was changed in place, so the function cannot run on it again")
        saved: list[tuple[Tensor, int]] = []

        def keep(tensor: Tensor) -> Tensor:
            saved.append((tensor, tensor.inplace_version))
            return tensor

        args, kwargs = _snapshot(self._arguments, [])
        draws = contextlib.nullcontext() if self._draws is None else _drawing_from(self._draws)
        with draws, casting_by(self._casts), enable_grad(), saved_tensors_hooks(keep, lambda tensor: tensor):
            self._function(*args, **kwargs)
        if len(saved) < len(self._slots) or (self.is_complete and len(saved) > len(self._slots)):
            raise RuntimeError("recompute: the function ran other ops the second time than the first")
        for reference, (tensor, version) in zip(self._slots, saved, strict=False):
            if (slot := reference()) is not None:
                slot.tensor, slot.version = tensor, version


def recompute(
    function: Callable[..., Any],
    *args: Any,
    preserve_rng_state: bool = True,
    use_reentrant: bool = True,
    offload_indices: Any = (),
    **kwargs: Any,
) -> Any:
    """`function(*args, **kwargs)`, of which only the arguments are kept for backward.

    The second run has the same `auto_cast`, and the same random numbers unless `preserve_rng_state` is off. Gradients
    of any order reach all that the function uses, for either `use_reentrant`. The arguments stay where they are,
    whatever `offload_indices` says. In a program this is a plain call, and the compiler decides what to keep.
    """
    if not in_dynamic_mode() or not _core.is_grad_enabled():
        return function(*args, **kwargs)
    segment = _Segment(function, (args, kwargs), preserve_rng_state)
    with saved_tensors_hooks(segment.new_slot, _Slot.take):
        result = function(*args, **kwargs)
    segment.is_complete = True
    return result


def _in_turn(functions: list[Any], *inputs: Any) -> Any:
    return functools.reduce(lambda value, function: function(value), functions[1:], functions[0](*inputs))


def recompute_sequential(ctx: Mapping[str, Any], functions: Any, *args: Any, **kwargs: Any) -> Any:
    """Runs layers in turn, as `ctx["segments"]` parts. All but the last go through `recompute`, with `kwargs`."""
    layers = [functions[i] for i in range(len(functions))] if isinstance(functions, Sequential) else list(functions)
    segments = ctx.get("segments", 1)
    if not 1 <= segments <= len(layers):
        raise ValueError(f"{len(layers)} layers cannot be split into {segments} segments")
    size = len(layers) // segments
    options = {"preserve_rng_state": ctx.get("preserve_rng_state", True), **kwargs}
    for first in range(0, size * (segments - 1), size):
        args = (recompute(functools.partial(_in_turn, layers[first : first + size]), *args, **options),)
    return _in_turn(layers[size * (segments - 1) :], *args)
