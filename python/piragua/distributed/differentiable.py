"""Collectives that return their results, and have gradients: those of the sum of every rank's target.

Every rank must therefore take the gradient, through an operand that needs one. Ranks are those of the world.
"""

from typing import Any

from piragua import _C_ops
from piragua._core import Tensor, Value
from piragua.distributed.world import Group, resolve_group

__all__ = ["all_gather", "all_reduce", "broadcast", "recv", "reduce", "reduce_scatter", "scatter", "send"]


class ReduceOp:
    SUM, MAX, MIN, PROD, AVG = range(5)


def require_tensor(x: Any) -> None:
    if not isinstance(x, Tensor | Value):
        raise TypeError(f"a collective takes a tensor, not {type(x).__name__}")


def own_group(group: Group | None) -> Group:
    group = resolve_group(group)
    if not group.is_member():
        raise ValueError(f"this process is not in the group of the ranks {group.ranks}")
    return group


def _handle(x: Any, group: Group | None) -> int:
    require_tensor(x)
    return own_group(group).handle


def position_of(rank: int, group: Group | None) -> int:
    group = own_group(group)
    if rank not in group.ranks:
        raise ValueError(f"there is no rank {rank!r} among the ranks {group.ranks}")
    return group.ranks.index(rank)


def _reduction(op: int) -> int:
    if op not in range(ReduceOp.AVG + 1):
        raise ValueError(f"op must be one of ReduceOp, not {op!r}")
    return op


def all_reduce(x: Any, op: int = ReduceOp.SUM, group: Group | None = None) -> Any:
    return _C_ops.dist_all_reduce(x, _handle(x, group), _reduction(op))


def reduce(x: Any, dst: int, op: int = ReduceOp.SUM, group: Group | None = None) -> Any:
    """The other ranks get zeros."""
    return _C_ops.dist_reduce(x, _handle(x, group), position_of(dst, group), _reduction(op))


def reduce_scatter(x: Any, op: int = ReduceOp.SUM, group: Group | None = None) -> Any:
    """The first axis has a part for each rank, which gets the reduction of its parts, without that axis."""
    return _C_ops.dist_reduce_scatter(x, _handle(x, group), _reduction(op))


def all_gather(x: Any, group: Group | None = None) -> Any:
    """Every rank's `x`, stacked along a new first axis."""
    return _C_ops.dist_all_gather(x, _handle(x, group))


def broadcast(x: Any, src: int, group: Group | None = None) -> Any:
    return _C_ops.dist_broadcast(x, _handle(x, group), position_of(src, group))


def scatter(x: Any, src: int = 0, group: Group | None = None) -> Any:
    """Rank i gets `x[i]` of `src`. On the others, `x` may have any number of parts, and only tells their type."""
    return _C_ops.dist_scatter(x, _handle(x, group), position_of(src, group))


def send(x: Any, dst: int = 0, group: Group | None = None) -> Any:
    """Gives a zero. Add it to the target, and the receiver's gradient comes back through it."""
    return _C_ops.dist_send(x, _handle(x, group), position_of(dst, group))


def recv(like: Any, src: int = 0, group: Group | None = None) -> Any:
    """What `src` sends, which has the type of `like`. Its gradient is sent back if `like` needs one."""
    return _C_ops.dist_recv(like, _handle(like, group), position_of(src, group))
