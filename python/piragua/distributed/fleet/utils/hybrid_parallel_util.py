"""Exchanges gradients by hand."""

from collections.abc import Iterable
from typing import Any

from piragua.distributed.averaging import average_in_trace
from piragua.distributed.gradients import GradientExchange
from piragua.distributed.world import resolve_group
from piragua.framework.tracing import current_trace


def fused_allreduce_gradients(parameter_list: Iterable[Any], hcg: Any) -> None:
    """Averages each gradient over all ranks, as after a backward pass under `no_sync`."""
    if hcg is not None:
        raise NotImplementedError("hcg must be None: gradients are averaged over all ranks")
    group, trained = resolve_group(None), [each for each in parameter_list if not each.stop_gradient]
    if group.nranks == 1:
        return
    if current_trace() is None:
        GradientExchange(trained, group).finish()
    else:
        average_in_trace(trained, group, (25, 1), fills_unused=False)
