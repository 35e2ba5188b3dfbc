"""Paddle's distributed API in a world of one process. A larger world is refused."""

from piragua._missing import missing_name_hook
from piragua.distributed import collective, fleet, parallel, world
from piragua.distributed.collective import *
from piragua.distributed.parallel import *
from piragua.distributed.world import *

__all__ = ["fleet", *collective.__all__, *parallel.__all__, *world.__all__]
__getattr__ = missing_name_hook(__name__)
