"""The second name of `Layer`."""

from piragua.nn.layer.layers import Layer

Module = Layer
