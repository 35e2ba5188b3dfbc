"""Data parallelism: each rank has the whole model, and a part of each batch."""

import contextlib
import os
from collections.abc import Iterator
from typing import Any

from piragua import _core
from piragua.distributed import averaging
from piragua.distributed.collective import all_gather_object, broadcast
from piragua.distributed.world import Group, get_rank, get_world_size, resolve_group
from piragua.framework.mode import in_dynamic_mode
from piragua.nn import Layer

__all__ = ["DataParallel", "ParallelEnv"]


class ParallelEnv:
    """This process's place in the job. As in Paddle, `local_rank` is an old name of `rank`, not the rank in a host."""

    def __init__(self) -> None:
        self.rank = self.local_rank = get_rank()
        self.world_size = self.nranks = get_world_size()
        self.device_id = self.dev_id = int(os.environ.get("FLAGS_selected_gpus", "").split(",")[0] or 0)  # noqa: SIM112
        self.device_type = ""
        self.nrings = 1
        self.current_endpoint = os.environ.get("PADDLE_CURRENT_ENDPOINT", "")
        self.trainer_endpoints = os.environ.get("PADDLE_TRAINER_ENDPOINTS", "").split(",")


def _shared(named: Any) -> dict[str, Any]:
    """As in Paddle, a tensor with the attribute `no_sync` belongs to its rank alone."""
    return {name: member for name, member in named if not getattr(member, "no_sync", False)}


def _copy_from_first_rank(layers: Layer, group: Group) -> None:
    members = _shared([*layers.named_parameters(), *layers.named_buffers()])
    own = [f"{name}: {each.dtype}{list(each.shape)}" + " frozen" * each.stop_gradient for name, each in members.items()]
    everyones: list[list[str]] = []
    all_gather_object(everyones, own, group)
    for rank, other in zip(group.ranks, everyones, strict=True):
        for first, second in zip([*everyones[0], "nothing more"], [*other, "nothing more"], strict=False):
            if first != second:
                raise ValueError(
                    f"the ranks' models differ: rank {group.ranks[0]} has {first}, and rank {rank} {second}"
                )
    for member in members.values():
        broadcast(member.detach(), group.ranks[0], group)


class DataParallel(Layer):
    """Calls `layers`, which start as those of the group's first rank. A backward pass averages their gradients.

    Gradients are sent in buckets of `comm_buffer_size` megabytes; the last, which no work can hide, has
    `last_comm_buffer_size`. A compiled step needs `find_unused_parameters` if it leaves out a parameter that other
    ranks use. The state dict is that of `layers`.
    """

    def __init__(
        self,
        layers: Layer,
        strategy: Any = None,
        comm_buffer_size: float = 25,
        last_comm_buffer_size: float = 1,
        find_unused_parameters: bool = False,
        group: Group | None = None,
    ) -> None:
        if not isinstance(layers, Layer):
            raise TypeError(f"DataParallel wraps a Layer, not {type(layers).__name__}")
        if not (comm_buffer_size > 0 and last_comm_buffer_size > 0):
            raise ValueError(f"buckets must have a size, not {comm_buffer_size} and {last_comm_buffer_size} megabytes")
        resolved = resolve_group(group)
        if not resolved.is_member():
            raise ValueError(f"rank {get_rank()} is not in the group of ranks {resolved.ranks}")
        if getattr(strategy, "nranks", resolved.nranks) != resolved.nranks:
            raise ValueError(f"the strategy has {strategy.nranks} ranks, but the group has {resolved.nranks}")
        super().__init__(f"{layers.full_name()}_data_parallel")
        self._layers = layers
        self.find_unused_parameters = find_unused_parameters
        self.grad_need_sync = True
        self.group = resolved
        self._bucket_mb = comm_buffer_size, last_comm_buffer_size
        if resolved.nranks > 1:
            if not in_dynamic_mode():
                raise AssertionError("DataParallel is made in eager mode; a program takes fleet.distributed_optimizer")
            _copy_from_first_rank(layers, resolved)
            self._averager()

    def _averager(self) -> averaging.Averager:
        """A copy of this layer gets its own when it is first called."""
        if self not in averaging.averagers:
            parameters = list(_shared(self._layers.named_parameters()).values())
            averaging.enrol(self, averaging.Averager(parameters, self.group, self._bucket_mb))
        return averaging.averagers[self]

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        if self.group.nranks > 1 and _core.is_grad_enabled():
            self._averager().note_forward(self.grad_need_sync)
        return self._layers(*inputs, **kwargs)

    @contextlib.contextmanager
    def no_sync(self) -> Iterator[None]:
        """Gradients only add up in this block. The first pass after it averages their sums."""
        previous, self.grad_need_sync = self.grad_need_sync, False
        try:
            yield
        finally:
            self.grad_need_sync = previous

    def scale_loss(self, loss: Any) -> Any:
        """The loss itself, since the gradients are averaged."""
        return loss

    def apply_collective_grads(self) -> None:
        """Old scripts call this after the backward pass, which has exchanged the gradients already."""

    def state_dict(self, *args: Any, **kwargs: Any) -> dict[str, Any]:
        return self._layers.state_dict(*args, **kwargs)

    def set_state_dict(self, *args: Any, **kwargs: Any) -> Any:
        return self._layers.set_state_dict(*args, **kwargs)

    def load_state_dict(self, *args: Any, **kwargs: Any) -> Any:
        return self._layers.load_state_dict(*args, **kwargs)

    set_dict = load_dict = set_state_dict
