"""Datasets of images."""

from typing import TYPE_CHECKING

from piragua._missing import missing_name_hook, names_of
from piragua.vision.datasets.cifar import *
from piragua.vision.datasets.folder import *
from piragua.vision.datasets.mnist import *

if not TYPE_CHECKING:
    __all__ = names_of(__name__, "cifar folder mnist")
__getattr__ = missing_name_hook(__name__)
