"""Functions that run before and after a layer."""

import collections
import itertools
import warnings
from collections.abc import Callable
from typing import Any

_hook_ids = itertools.count()


class Hooks(collections.OrderedDict[int, Callable[..., Any]]):
    """Hooks in the order that they run, with the keys of those that were registered with an option."""

    def __init__(self, *entries: Any) -> None:
        super().__init__(*entries)
        self.with_kwargs: set[int] = set()
        self.always_called: set[int] = set()

    def add(
        self, hook: Callable[..., Any], prepend: bool = False, with_kwargs: bool = False, always_call: bool = False
    ) -> "HookRemoveHelper":
        # A layer that was unpickled holds keys from another process.
        key = next(key for key in _hook_ids if key not in self)
        self[key] = hook
        self.move_to_end(key, last=not prepend)
        if with_kwargs:
            self.with_kwargs.add(key)
        if always_call:
            self.always_called.add(key)
        return HookRemoveHelper(self, key)


class HookRemoveHelper:
    """What registering a hook returns."""

    def __init__(self, hooks: Hooks, key: int) -> None:
        self._hooks = hooks
        self._hook_id = key

    def remove(self) -> None:
        self._hooks.pop(self._hook_id, None)
        self._hooks.with_kwargs.discard(self._hook_id)
        self._hooks.always_called.discard(self._hook_id)


def call_with_hooks(layer: Any, inputs: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    before, after = layer._forward_pre_hooks, layer._forward_post_hooks
    # Copies, since hooks may remove themselves.
    pending = list(after.items())
    outputs = None

    def run_after(key: int, hook: Callable[..., Any]) -> Any:
        return hook(layer, inputs, kwargs, outputs) if key in after.with_kwargs else hook(layer, inputs, outputs)

    try:
        for key, hook in list(before.items()):
            if key not in before.with_kwargs:
                if (replaced := hook(layer, inputs)) is not None:
                    inputs = replaced if isinstance(replaced, tuple) else (replaced,)
            elif (replaced := hook(layer, inputs, kwargs)) is not None:
                if not isinstance(replaced, tuple) or len(replaced) != 2:
                    raise RuntimeError("a hook that is registered with_kwargs must return None or (inputs, kwargs)")
                inputs, kwargs = replaced
        outputs = layer.forward(*inputs, **kwargs)
        pending = list(after.items())
        while pending:
            if (replaced := run_after(*pending.pop(0))) is not None:
                outputs = replaced
        return outputs
    except Exception:
        for key, hook in pending:
            try:
                if key in after.always_called:
                    run_after(key, hook)
            except Exception as second:
                warnings.warn(f"a hook raised {second!r} while another error was on its way", stacklevel=3)
        raise
