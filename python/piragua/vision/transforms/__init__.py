"""Transforms of images: PIL images, arrays with channels last, and tensors with channels first."""

from typing import TYPE_CHECKING

from piragua._missing import missing_name_hook, names_of
from piragua.vision.transforms.functional import *
from piragua.vision.transforms.transforms import *

if not TYPE_CHECKING:
    __all__ = names_of(__name__, "functional transforms")
__getattr__ = missing_name_hook(__name__)
