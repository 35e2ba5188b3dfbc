"""Collectives among one process: each gets back what it gave. All have finished on return, whatever `sync_op` is."""

import copy
from typing import Any

from piragua import tensor as ops
from piragua._core import Tensor, Value
from piragua.autograd import no_grad
from piragua.distributed.world import Group, require_group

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
    "reduce",
    "reduce_scatter",
    "scatter",
    "wait",
]


class ReduceOp:
    SUM, MAX, MIN, PROD, AVG = range(5)


class Task:
    """A collective that has finished."""

    def is_completed(self) -> bool:
        return True

    def wait(self) -> bool:
        return True


def _checked(tensor: Any, group: Group | None, rank: int = 0, op: int = ReduceOp.SUM) -> Task:
    require_group(group, rank)
    if not isinstance(tensor, Tensor | Value):
        raise TypeError(f"a collective takes a tensor, not {type(tensor).__name__}")
    if op not in range(ReduceOp.AVG + 1):
        raise ValueError(f"op must be one of ReduceOp, not {op!r}")
    return Task()


def _only(tensors: Any) -> Any:
    if not isinstance(tensors, list | tuple) or len(tensors) != 1:
        raise ValueError("this collective takes a list with one tensor for each process, and there is one process")
    return tensors[0]


def _receive(target: Any, source: Any) -> None:
    if target.shape != source.shape or target.dtype is not source.dtype:
        raise ValueError(f"{source.dtype}{source.shape} was sent to a tensor of {target.dtype}{target.shape}")
    with no_grad():
        ops.assign(source, target)


def all_reduce(tensor: Any, op: int = ReduceOp.SUM, group: Group | None = None, sync_op: bool = True) -> Task:
    return _checked(tensor, group, op=op)


def reduce(tensor: Any, dst: int, op: int = ReduceOp.SUM, group: Group | None = None, sync_op: bool = True) -> Task:
    return _checked(tensor, group, dst, op)


def broadcast(tensor: Any, src: int, group: Group | None = None, sync_op: bool = True) -> Task:
    return _checked(tensor, group, src)


def all_gather(tensor_list: Any, tensor: Any, group: Group | None = None, sync_op: bool = True) -> Task:
    """Appends a copy to an empty list; otherwise fills the list's tensor, or the tensor given in its place."""
    task = _checked(tensor, group)
    if isinstance(tensor_list, list) and not tensor_list:
        tensor_list.append(tensor.detach().clone())
    else:
        _receive(tensor_list if isinstance(tensor_list, Tensor | Value) else _only(tensor_list), tensor)
    return task


def gather(
    tensor: Any, gather_list: list[Any] | None = None, dst: int = 0, group: Group | None = None, sync_op: bool = True
) -> Task:
    require_group(group, dst)
    return all_gather([] if gather_list is None else gather_list, tensor, group)


def alltoall(out_tensor_list: Any, in_tensor_list: Any, group: Group | None = None, sync_op: bool = True) -> Task:
    return all_gather(out_tensor_list, _only(in_tensor_list), group)


def scatter(
    tensor: Any, tensor_list: Any = None, src: int = 0, group: Group | None = None, sync_op: bool = True
) -> Task:
    task = _checked(tensor, group, src)
    _receive(tensor, _only(tensor_list))
    return task


def reduce_scatter(
    tensor: Any, tensor_list: Any, op: int = ReduceOp.SUM, group: Group | None = None, sync_op: bool = True
) -> Task:
    _checked(tensor, group, op=op)
    return scatter(tensor, tensor_list, 0, group)


def all_gather_object(object_list: list[Any], obj: Any, group: Group | None = None) -> None:
    """Appends a copy of `obj`."""
    require_group(group)
    object_list.append(copy.deepcopy(obj))


def broadcast_object_list(object_list: list[Any], src: int, group: Group | None = None) -> None:
    require_group(group, src)


def barrier(group: Group | None = None) -> None:
    require_group(group)


def wait(tensor: Any, group: Group | None = None, use_calc_stream: bool = True) -> None:
    _checked(tensor, group)
