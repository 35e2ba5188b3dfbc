"""The second names of the containers."""

from piragua.nn.layer.container import LayerDict, LayerList

ModuleList = LayerList
ModuleDict = LayerDict
