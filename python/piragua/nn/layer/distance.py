"""Distances as layers."""

from typing import Any

from piragua._keywords import aliases
from piragua.nn import functional as F
from piragua.nn.layer.layers import Layer, second_name

__all__ = ["PairwiseDistance"]


class PairwiseDistance(Layer):
    """The p-norm of x - y + epsilon along the last axis."""

    eps = second_name("epsilon")
    norm = second_name("p")

    @aliases(eps="epsilon")
    def __init__(self, p: float = 2.0, epsilon: float = 1e-6, keepdim: bool = False, name: str | None = None) -> None:
        super().__init__()
        self.p = p
        self.epsilon = epsilon
        self.keepdim = keepdim
        self.name = name

    @aliases(x1="x", x2="y")
    def forward(self, x: Any, y: Any) -> Any:
        return F.pairwise_distance(x, y, self.p, self.epsilon, self.keepdim)

    def extra_repr(self) -> str:
        defaults = {"p": None, "epsilon": 1e-6, "keepdim": False, "name": None}
        return ", ".join(f"{key}={getattr(self, key)}" for key in defaults if getattr(self, key) != defaults[key])
