"""Helpers for training loops."""

from piragua._missing import missing_name_hook
from piragua.distributed.fleet.recompute import recompute
from piragua.distributed.fleet.utils import hybrid_parallel_util

__all__ = ["hybrid_parallel_util", "recompute"]
__getattr__ = missing_name_hook(__name__)
