"""Datasets, the samplers that choose from them, and the loader that makes batches of tensors."""

from typing import TYPE_CHECKING

from piragua._missing import add_missing_name_hooks, missing_name_hook, names_of
from piragua.io.dataloader.batch_sampler import *
from piragua.io.dataloader.dataset import *
from piragua.io.dataloader.sampler import *
from piragua.io.dataloader.worker import *
from piragua.io.reader import *

if not TYPE_CHECKING:
    __all__ = names_of(
        __name__, "dataloader.batch_sampler dataloader.dataset dataloader.sampler dataloader.worker reader"
    )
__getattr__ = missing_name_hook(__name__)
add_missing_name_hooks(__name__)
