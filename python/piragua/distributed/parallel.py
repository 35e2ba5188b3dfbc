"""Data parallelism over one process."""

import contextlib
from collections.abc import Callable, Iterable
from typing import Any

from piragua.distributed.world import Group, require_group, require_one_process, require_world_of_one
from piragua.nn import Layer

__all__ = ["DataParallel", "spawn"]


class DataParallel(Layer):
    """Calls `layers`, whose gradients are already those of the whole world. Its state dict is that of `layers`.

    The other arguments tune the exchange of gradients, of which there is none.
    """

    def __init__(
        self,
        layers: Layer,
        strategy: Any = None,
        comm_buffer_size: int = 25,
        last_comm_buffer_size: float = 1,
        find_unused_parameters: bool = False,
        group: Group | None = None,
    ) -> None:
        require_group(group)
        if not isinstance(layers, Layer):
            raise TypeError(f"DataParallel wraps a Layer, not {type(layers).__name__}")
        super().__init__(f"{layers.full_name()}_data_parallel")
        self._layers = layers
        self.find_unused_parameters = find_unused_parameters
        self.group = group

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        return self._layers(*inputs, **kwargs)

    def no_sync(self) -> contextlib.AbstractContextManager[None]:
        """A block in which gradients are not exchanged."""
        return contextlib.nullcontext()

    def scale_loss(self, loss: Any) -> Any:
        """The loss divided by the number of processes."""
        return loss

    def state_dict(self, *args: Any, **kwargs: Any) -> dict[str, Any]:
        return self._layers.state_dict(*args, **kwargs)

    def set_state_dict(self, *args: Any, **kwargs: Any) -> Any:
        return self._layers.set_state_dict(*args, **kwargs)

    def load_state_dict(self, *args: Any, **kwargs: Any) -> Any:
        return self._layers.load_state_dict(*args, **kwargs)

    set_dict = load_dict = set_state_dict


class _FinishedProcesses:
    def join(self, timeout: float | None = None) -> bool:
        return True


def spawn(
    func: Callable[..., Any],
    args: Iterable[Any] = (),
    nprocs: int = -1,
    join: bool = True,
    daemon: bool = False,
    **options: Any,
) -> _FinishedProcesses:
    """Runs `func(*args)` once for each device: once, and in this process."""
    require_world_of_one()
    require_one_process(nprocs, "spawn")
    if unusable := [name for name in options if name not in ("start_method", "backend")] + ["join=False"] * (not join):
        raise NotImplementedError(f"spawn runs its function in this process, so it cannot honour {unusable}")
    func(*args)
    return _FinishedProcesses()
