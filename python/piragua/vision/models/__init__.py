"""Image classifiers. Their layers are named as in Paddle, so its checkpoints load."""

from typing import TYPE_CHECKING

from piragua._missing import missing_name_hook, names_of
from piragua.vision.models.lenet import *
from piragua.vision.models.mobilenetv1 import *
from piragua.vision.models.mobilenetv2 import *
from piragua.vision.models.mobilenetv3 import *
from piragua.vision.models.resnet import *

if not TYPE_CHECKING:
    __all__ = names_of(__name__, "lenet mobilenetv1 mobilenetv2 mobilenetv3 resnet")
__getattr__ = missing_name_hook(__name__)
