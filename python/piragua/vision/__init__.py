"""Images: datasets, transforms, models and the ops of object detectors."""

from typing import TYPE_CHECKING

from piragua._missing import add_missing_name_hooks, missing_name_hook, names_of
from piragua.vision import ops  # noqa: F401
from piragua.vision.datasets import *
from piragua.vision.image import *
from piragua.vision.models import *
from piragua.vision.transforms import *

if not TYPE_CHECKING:
    __all__ = names_of(__name__, "image")
__getattr__ = missing_name_hook(__name__)
add_missing_name_hooks(__name__)
