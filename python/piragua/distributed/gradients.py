"""The mean of gradients over a group, in buckets that start while the backward pass is still running."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

from piragua import _C_ops, _core
from piragua._core import Tensor
from piragua.distributed.differentiable import own_group
from piragua.distributed.world import Group


def _in_bytes(megabytes: float) -> int:
    if not 0 < megabytes < 2**40:
        raise ValueError(f"the size of a bucket must be a positive number of megabytes, not {megabytes!r}")
    return math.ceil(megabytes * 2**20)


def mean_gradients(
    gradients: Sequence[Any],
    group: Group | None = None,
    bucket_mb: float = 25,
    last_bucket_mb: float = 1,
    present: Sequence[bool] | None = None,
) -> tuple[list[Any], Any]:
    """For traces and static programs. The gradients come in the order of the parameters, with zeros for absent ones.

    Gives their means, and a vector that says for each how many ranks have it as `present`.
    """
    sizes = _in_bytes(bucket_mb), _in_bytes(last_bucket_mb)
    flags = [int(each) for each in present or ()]
    *means, holders = _C_ops.dist_mean_gradients(list(gradients), own_group(group).handle, *sizes, flags)
    return means, holders


class GradientExchange(_core.GradientExchange):
    """For eager mode. It sends what `mean_gradients` does, so one rank may be eager while another is compiled.

    After `expect()`, a backward pass starts the buckets as they fill. `finish()` starts the rest, waits, makes each
    `grad` the mean, and gives the positions of the parameters that had none on this rank.
    """

    def __init__(
        self, parameters: Iterable[Tensor], group: Group | None = None, bucket_mb: float = 25, last_bucket_mb: float = 1
    ) -> None:
        super().__init__(list(parameters), own_group(group).handle, _in_bytes(bucket_mb), _in_bytes(last_bucket_mb))
