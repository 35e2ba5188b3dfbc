"""Data-parallel training across processes and hosts. MPI is loaded when several ranks first connect."""

from piragua._missing import missing_name_hook
from piragua.distributed import collective, failures, fleet, launch, parallel, sharding, spawning, world
from piragua.distributed.collective import *
from piragua.distributed.parallel import *
from piragua.distributed.spawning import *
from piragua.distributed.world import *

__all__ = ["fleet", "launch", "sharding", *collective.__all__, *parallel.__all__, *spawning.__all__, *world.__all__]
__getattr__ = missing_name_hook(__name__)

failures.end_job_on_error()
