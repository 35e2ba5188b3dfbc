"""Adam's and AdamW's state, divided among the ranks.

Each rank keeps the moments and master weights of one run of each parameter's elements. It has the whole gradient, so
clipping is as in one process. It updates its run, and the ranks then gather the new weights.
"""

import math
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from piragua import _C_ops, _core, tensor
from piragua._core import DataType
from piragua.amp.auto_cast import casting_by
from piragua.autograd.grad_mode import no_grad
from piragua.distributed import differentiable
from piragua.distributed.parallel import DataParallel
from piragua.distributed.world import Group, resolve_group
from piragua.framework import mode
from piragua.optimizer.adam import Adam, TwoMoments
from piragua.optimizer.adamw import AdamW
from piragua.optimizer.optimizer import Pairs
from piragua.optimizer.state import MASTERS_KEY, Accumulator, State, keep, saved_array, stem_of
from piragua.static.lasting import in_current_program

__all__ = ["group_sharded_parallel", "save_group_sharded_model"]

_MOMENTS = ("moment1", "moment2", "moment2_max")
# New weights are gathered in parts of about this size, which bounds the memory that a step needs for them.
_GATHERED_ELEMENTS = 1 << 23


def _in_parts(parameters: list[Any]) -> Iterator[list[Any]]:
    for dtype in dict.fromkeys(each.dtype for each in parameters):
        part, elements = [], 0
        for parameter in (each for each in parameters if each.dtype is dtype):
            part.append(parameter)
            if (elements := elements + math.prod(parameter.shape)) >= _GATHERED_ELEMENTS:
                yield part
                part, elements = [], 0
        if part:
            yield part


def _joined(shards: Any, shape: list[int]) -> Any:
    """From one row for each rank."""
    flat = tensor.reshape(shards, [math.prod(shards.shape)])
    return tensor.reshape(flat[: math.prod(shape)], shape)


class _Sharded(TwoMoments):
    _group: Group
    # This rank's part of each parameter, during a step.
    _shards: Any

    def _length(self, shape: Iterable[int]) -> int:
        return -(-math.prod(shape) // self._group.nranks)

    def _shard_of(self, whole: Any, shape: list[int]) -> Any:
        """A copy. Zeros fill up those of the last ranks."""
        count, length = math.prod(shape), self._length(shape)
        start, stop = (min(rank * length, count) for rank in (self._group.rank, self._group.rank + 1))
        own = tensor.reshape(whole, [count])[start:stop]
        return _C_ops.assign(own) if stop - start == length else _C_ops.pad(own, [0, length - (stop - start)])

    def _layout(self, parameter: Any, settings: Mapping[str, Any]) -> dict[str, Accumulator]:
        shard = Accumulator([self._length(parameter.shape)])
        return {
            kind: shard if kind in _MOMENTS else each for kind, each in super()._layout(parameter, settings).items()
        }

    def _new_master(self, parameter: Any) -> Any:
        def widened() -> Any:
            return tensor.cast(self._shard_of(in_current_program(parameter), parameter.shape), DataType.FLOAT32)

        with no_grad():
            return keep(f"{parameter.name}_fp32_master", [self._length(parameter.shape)], DataType.FLOAT32, widened)

    def _adam_operands(self, state: State, gradient: Any, rate: Any, settings: Mapping[str, Any]) -> list[Any]:
        _, _, *others = super()._adam_operands(state, gradient, rate, settings)
        return [self._shards[id(state.parameter)], self._shard_of(gradient, state.parameter.shape), *others]

    def _step_group(self, block: Any, settings: dict[str, Any], pairs: Pairs) -> None:
        gradients = {id(parameter): gradient for parameter, gradient in pairs}
        with casting_by(None):
            for part in _in_parts([parameter for parameter, _ in pairs]):
                shards = self._shards = {id(each): self._shard_of(each, each.shape) for each in part}
                try:
                    super()._step_group(block, settings, [(each, gradients[id(each)]) for each in part])
                finally:
                    self._shards = None
                gathered, start = differentiable.all_gather(tensor.concat(list(shards.values())), self._group), 0
                for parameter in part:
                    stop = start + self._length(parameter.shape)
                    _C_ops.assign_out_(_joined(gathered[:, start:stop], parameter.shape), parameter)
                    start = stop

    def _saved_state(self) -> dict[str, Any]:
        """All of it, as an optimizer that is not sharded would give it. So every rank must call `state_dict`."""
        saved = super()._saved_state()
        with mode.mode_guard(static=False), no_grad():
            for state in self._states.values():
                places = [(saved, kept.name) for kind, kept in state.accumulators.items() if kind in _MOMENTS]
                places += [] if state.master is None else [(saved[MASTERS_KEY], state.parameter.name)]
                for table, name in places:
                    table[name] = _joined(differentiable.all_gather(table[name], self._group), state.parameter.shape)
        return saved

    def _restored_shard(self, name: str, contents: Any, shape: list[int] | None) -> Any:
        if shape is None:
            return contents
        whole = saved_array(contents)
        if list(whole.shape) != list(shape):
            raise AssertionError(
                f"{name} has shape {list(whole.shape)} in the state dict, but {list(shape)} is expected"
            )
        with mode.mode_guard(static=False):
            return self._shard_of(_core.from_numpy(whole), shape)

    def _prepare_restore(self, saved: Mapping[str, Any], parameters: Iterable[Any]) -> Callable[[], None]:
        parameters = list(parameters)
        known = [*parameters, *(state.parameter for state in self._states.values())]
        shapes = {each.name: each.shape for each in known if not isinstance(each, str)}
        moments = {
            f"{name}{owner}_{self._titled(kind)}": shape
            for name, shape in shapes.items()
            for owner in ("", "_fp32_master")
            for kind in _MOMENTS
        }
        own = {name: self._restored_shard(name, each, moments.get(stem_of(name))) for name, each in saved.items()}
        masters = saved.get(MASTERS_KEY, {})
        own[MASTERS_KEY] = {name: self._restored_shard(name, each, shapes.get(name)) for name, each in masters.items()}
        return super()._prepare_restore(own, parameters)


class ShardedAdam(_Sharded, Adam):
    """What `shard_state` makes of an Adam."""


class ShardedAdamW(_Sharded, AdamW):
    """What `shard_state` makes of an AdamW."""


def shard_state(optimizer: Any, group: Group) -> None:
    """Changes the optimizer itself, so that whatever refers to it goes on working. It keeps the state that it has."""
    if isinstance(optimizer, _Sharded):
        if optimizer._group.ranks != group.ranks:
            raise ValueError(f"this optimizer is sharded over the ranks {optimizer._group.ranks} already")
        return
    sharded = {Adam: ShardedAdam, AdamW: ShardedAdamW}.get(type(optimizer))
    if sharded is None:
        raise NotImplementedError(f"the state of Adam and AdamW can be sharded, but not {type(optimizer).__name__}'s")
    if group.nranks == 1:
        return
    if any(getattr(each, "no_sync", False) for each in optimizer._parameter_list or ()):
        raise ValueError("a parameter with `no_sync` differs between the ranks, so they cannot share its state")
    if optimizer._states and not mode.in_dynamic_mode():
        raise RuntimeError("in static mode an optimizer's state must be sharded before `minimize`")
    saved = optimizer._saved_state()
    for table in (optimizer._states, optimizer._accumulators, optimizer._master_weights):
        table.clear()
    optimizer.__class__, optimizer._group, optimizer._shards = sharded, group, None
    optimizer._prepare_restore(saved, optimizer._parameter_list or ())()


def group_sharded_parallel(
    model: Any,
    optimizer: Any,
    level: str,
    scaler: Any = None,
    group: Group | None = None,
    offload: bool = False,
    sync_buffers: bool = False,
    buffer_max_size: int = 2**23,
    segment_size: int = 2**20,
    sync_comm: bool = False,
    dp_group: Group | None = None,
    exclude_layer: Any = None,
) -> tuple[DataParallel, Any, Any]:
    """Wraps `model` in a DataParallel with buckets of `buffer_max_size` bytes, and shards the optimizer's state.

    The level must be "os". Buffers always start as those of the first rank, whatever `sync_buffers` is.
    `segment_size`, `sync_comm` and `exclude_layer` concern sharded parameters, which Paddle has at another level.
    """
    if level not in ("os", "os_g", "p_g_os"):
        raise AssertionError(f"level must be 'os', 'os_g' or 'p_g_os', not {level!r}")
    if level != "os":
        raise NotImplementedError(f"level {level!r} shards gradients too; 'os' gives the same results")
    if offload or dp_group is not None:
        raise NotImplementedError("offload and dp_group are not supported; fleet's hybrid_configs has two degrees")
    shard_state(optimizer, resolve_group(group))
    if not isinstance(model, DataParallel):
        model = DataParallel(model, comm_buffer_size=buffer_max_size / 2**20, group=group)
    return model, optimizer, scaler


def save_group_sharded_model(model: Any, output: Any, optimizer: Any = None) -> None:
    """Every rank calls it, and the first writes model.pdmodel and model.pdopt in the folder `output`."""
    from piragua.framework import io

    if os.path.isfile(output):
        raise AssertionError(f"{output} must be a folder, but it is a file")
    owners = {"model.pdmodel": model, "model.pdopt": optimizer}
    states = {os.path.join(output, name): owner.state_dict() for name, owner in owners.items() if owner is not None}
    if resolve_group(model.group if isinstance(model, DataParallel) else None).rank == 0:
        io.replace_files({file: io.pickle_writer(state) for file, state in states.items()})
