"""Exchanges gradients by hand."""

from collections.abc import Iterable
from typing import Any

from piragua.distributed.world import require_world_of_one


def fused_allreduce_gradients(parameter_list: Iterable[Any], hcg: Any) -> None:
    """Averages each gradient over the processes, which leaves that of the only one as it is."""
    require_world_of_one()
