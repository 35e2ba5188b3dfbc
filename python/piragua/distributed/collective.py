"""Paddle's collectives, which write their results into the tensors that they are given.

Ranks are those of the world. A process outside the group does nothing. As in Paddle, gradients do not see these writes,
except in a static program those of `all_reduce`, `all_gather`, `reduce_scatter` and `broadcast`. All have finished on
return, whatever `sync_op` is, except that an eager `recv` may be put off until its task is waited for.
"""

import collections
import contextlib
import pickle
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from piragua import _C_ops, _core
from piragua import tensor as ops
from piragua._core import Tensor, Value
from piragua.autograd import enable_grad, no_grad
from piragua.distributed import differentiable
from piragua.distributed.differentiable import ReduceOp, position_of, require_tensor
from piragua.distributed.world import Group, resolve_group
from piragua.framework.mode import follows_eager_rules, mode_guard
from piragua.framework.tracing import current_trace, refuse
from piragua.tensor._arguments import shapes_agree

__all__ = [
    "ReduceOp",
    "all_gather",
    "all_gather_object",
    "all_reduce",
    "alltoall",
    "barrier",
    "broadcast",
    "broadcast_object_list",
    "gather",
    "irecv",
    "isend",
    "recv",
    "reduce",
    "reduce_scatter",
    "scatter",
    "scatter_object_list",
    "send",
    "wait",
]


class Task:
    """A collective that has finished."""

    def is_completed(self) -> bool:
        return self.wait()

    def wait(self) -> bool:
        return True


class _Receipt(Task):
    """A `recv` that is put off, so that its rank may send first. Those from one sender are made in order."""

    def __init__(self, tensor: Tensor, src: int, group: Group) -> None:
        self.tensor, self._src, self._group = tensor, src, group
        self._queue = _receipts[group.handle, src]
        self._queue.append(self)

    def wait(self) -> bool:
        while self in self._queue:
            with no_grad():
                tensor = self._queue.popleft().tensor
                _receive(tensor, differentiable.recv(tensor, self._src, self._group))
        return True


_receipts: dict[tuple[int, int], collections.deque[_Receipt]] = collections.defaultdict(collections.deque)


def _take_part(group: Group | None, work: Callable[[Group], Any], has_gradient: bool = False) -> Task:
    if (group := resolve_group(group)).is_member():
        with contextlib.nullcontext() if has_gradient and not follows_eager_rules() else no_grad():
            work(group)
    return Task()


def _receive(target: Any, source: Any) -> None:
    require_tensor(target)
    if not shapes_agree(target.shape, source.shape) or target.dtype is not source.dtype:
        raise ValueError(f"{source.dtype}{source.shape} was sent to a tensor of {target.dtype}{target.shape}")
    trace = current_trace()
    if trace is None or target.stop_gradient or id(trace.lift(target)) in map(id, trace.gradients.leaves):
        _C_ops.assign_out_(source, target)
        return
    # An eager tensor keeps its history. A trace can say so only by adding a zero whose slope is 1.
    with enable_grad():
        zero = ops.where(ops.isfinite(target), target - target.detach(), ops.zeros_like(source))
        _C_ops.assign_out_(source + zero, target)


def _stacked(parts: Any, group: Group) -> Any:
    """From a list with a tensor for each rank, or one tensor that has them side by side along its first axis."""
    if isinstance(parts, Tensor | Value) and parts.ndim > 0 and max(parts.shape[0], 0) % group.nranks == 0:
        parts = ops.split(parts, group.nranks)
    if not isinstance(parts, list | tuple) or len(parts) != group.nranks:
        raise ValueError(f"this collective takes a list with one tensor for each of the {group.nranks} processes")
    for part in parts:
        require_tensor(part)
    return ops.stack(list(parts))


def _distribute(targets: Any, stacked: Any, group: Group) -> None:
    """Appends to an empty list; otherwise fills the list's tensors, or the one tensor given in its place."""
    parts = [stacked[rank] for rank in range(group.nranks)]
    if isinstance(targets, Tensor | Value):
        _receive(targets, stacked if targets.ndim == stacked.ndim else ops.concat(parts))
    elif isinstance(targets, list) and not targets:
        targets += [ops.assign(part) for part in parts]
    elif isinstance(targets, list | tuple) and len(targets) == group.nranks:
        for target, part in zip(targets, parts, strict=True):
            _receive(target, part)
    else:
        raise ValueError(f"the results go to an empty list, or one with a tensor for each of {group.nranks} processes")


def all_reduce(tensor: Any, op: int = ReduceOp.SUM, group: Group | None = None, sync_op: bool = True) -> Task:
    return _take_part(group, lambda group: _receive(tensor, differentiable.all_reduce(tensor, op, group)), True)


def reduce(tensor: Any, dst: int, op: int = ReduceOp.SUM, group: Group | None = None, sync_op: bool = True) -> Task:
    def work(group: Group) -> None:
        result = differentiable.reduce(tensor, dst, op, group)
        if group.rank == position_of(dst, group):
            _receive(tensor, result)

    return _take_part(group, work)


def broadcast(tensor: Any, src: int, group: Group | None = None, sync_op: bool = True) -> Task:
    return _take_part(group, lambda group: _receive(tensor, differentiable.broadcast(tensor, src, group)), True)


def all_gather(tensor_list: Any, tensor: Any, group: Group | None = None, sync_op: bool = True) -> Task:
    """Appends to an empty list; otherwise fills the list's tensors, or the one tensor given in its place."""
    return _take_part(
        group, lambda group: _distribute(tensor_list, differentiable.all_gather(tensor, group), group), True
    )


def gather(
    tensor: Any, gather_list: list[Any] | None = None, dst: int = 0, group: Group | None = None, sync_op: bool = True
) -> Task:
    def work(group: Group) -> None:
        is_receiver = group.rank == position_of(dst, group)
        stacked = differentiable.all_gather(tensor, group)
        if is_receiver and gather_list is not None:
            _distribute(gather_list, stacked, group)

    return _take_part(group, work)


def scatter(
    tensor: Any, tensor_list: Any = None, src: int = 0, group: Group | None = None, sync_op: bool = True
) -> Task:
    """Only `src` reads its `tensor_list`."""

    def work(group: Group) -> None:
        require_tensor(tensor)
        parts = _stacked(tensor_list, group) if group.rank == position_of(src, group) else tensor.unsqueeze(0)
        _receive(tensor, differentiable.scatter(parts, src, group))

    return _take_part(group, work)


def alltoall(out_tensor_list: Any, in_tensor_list: Any, group: Group | None = None, sync_op: bool = True) -> Task:
    def work(group: Group) -> None:
        parts = _stacked(in_tensor_list, group)
        _distribute(
            out_tensor_list, ops.stack([differentiable.scatter(parts, src, group) for src in group.ranks]), group
        )

    return _take_part(group, work)


def reduce_scatter(
    tensor: Any, tensor_list: Any, op: int = ReduceOp.SUM, group: Group | None = None, sync_op: bool = True
) -> Task:
    def work(group: Group) -> None:
        _receive(tensor, differentiable.reduce_scatter(_stacked(tensor_list, group), op, group))

    return _take_part(group, work, True)


def send(tensor: Any, dst: int = 0, group: Group | None = None, sync_op: bool = True) -> Task:
    """Returns as soon as it has a copy, so all ranks may send before they receive."""
    return _take_part(group, lambda group: differentiable.send(tensor, dst, group))


def recv(tensor: Any, src: int = 0, group: Group | None = None, sync_op: bool = True) -> Task:
    group = resolve_group(group)
    if not group.is_member():
        return Task()
    require_tensor(tensor)
    position_of(src, group)
    if _core.building() is None:
        receipt = _Receipt(tensor, src, group)
        if sync_op:
            receipt.wait()
        return receipt
    if current_trace() is not None and (not sync_op or _receipts.get((group.handle, src))):
        refuse("a recv that finishes later works on eager tensors only")
    return _take_part(group, lambda group: _receive(tensor, differentiable.recv(tensor, src, group)))


def isend(tensor: Any, dst: int, group: Group | None = None) -> Task:
    return send(tensor, dst, group, sync_op=False)


def irecv(tensor: Any, src: int | None = None, group: Group | None = None) -> Task:
    if src is None:
        raise ValueError("irecv needs the rank of the sender as src")
    return recv(tensor, src, group, sync_op=False)


def wait(tensor: Any, group: Group | None = None, use_calc_stream: bool = True) -> None:
    resolve_group(group)
    require_tensor(tensor)
    for receipt in [each for queue in _receipts.values() for each in queue if each.tensor is tensor]:
        receipt.wait()


def barrier(group: Group | None = None) -> None:
    _take_part(group, lambda group: _C_ops.dist_barrier(group.handle))


@contextlib.contextmanager
def _for_objects() -> Iterator[None]:
    """Objects are exchanged at once, and on the host, even while a static program is being built."""
    if current_trace() is not None:
        refuse("Python objects are exchanged between the ranks")
    with mode_guard(static=False):
        yield


def _host_tensor(array: Any) -> Any:
    return ops.to_tensor(array, place="cpu")


def all_gather_object(object_list: list[Any], obj: Any, group: Group | None = None) -> None:
    """Appends every rank's `obj`. Objects travel as pickles, so the ranks must trust each other."""
    if not (group := resolve_group(group)).is_member():
        return
    with _for_objects():
        pickled = pickle.dumps(obj)
        lengths = differentiable.all_gather(_host_tensor(np.array(len(pickled))), group).tolist()
        padded = _host_tensor(np.frombuffer(pickled.ljust(max(lengths)), np.uint8))
        rows = differentiable.all_gather(padded, group).numpy()
        object_list += [pickle.loads(row[:length].tobytes()) for row, length in zip(rows, lengths, strict=True)]


def broadcast_object_list(object_list: list[Any], src: int, group: Group | None = None) -> None:
    """The list gets the contents that it has on `src`."""
    if not (group := resolve_group(group)).is_member():
        return
    is_source = group.rank == position_of(src, group)
    with _for_objects():
        pickled = pickle.dumps(object_list) if is_source else b""
        length = differentiable.broadcast(_host_tensor(np.array(len(pickled))), src, group).item()
        received = differentiable.broadcast(_host_tensor(np.frombuffer(pickled.ljust(length), np.uint8)), src, group)
        if not is_source:
            object_list[:] = pickle.loads(received.numpy().tobytes())


def scatter_object_list(
    out_object_list: list[Any], in_object_list: list[Any] | None = None, src: int = 0, group: Group | None = None
) -> None:
    """`out_object_list` gets this rank's one of the objects that `src` gives."""
    if not (group := resolve_group(group)).is_member():
        return
    objects = list(in_object_list or ())
    broadcast_object_list(objects, src, group)
    if len(objects) != group.nranks:
        raise ValueError(f"rank {src} gave {len(objects)} objects for {group.nranks} processes")
    out_object_list[:] = [objects[group.rank]]
