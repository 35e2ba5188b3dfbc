"""The normal distribution."""

import math
from collections.abc import Iterable
from typing import Any

from piragua import _core, tensor
from piragua.distribution.distribution import Distribution, as_parameters, in_dtype_of, require_floats, shape_of_draws
from piragua.framework.dtype import dtype_name
from piragua.tensor.random import gaussian


class Normal(Distribution):
    """With mean `loc` and standard deviation `scale`. A complex `loc` gives the circular complex normal."""

    def __init__(self, loc: Any, scale: Any, name: str | None = None) -> None:
        self.loc, self.scale = as_parameters(loc, scale)
        require_floats(self.scale, "scale")
        self.name = name or "Normal"
        self.dtype = dtype_name(self.loc.dtype)
        # Half the number of real dimensions. The formulas for real and complex numbers differ only in this.
        self._weight = 1.0 if self.loc.is_complex() else 0.5
        super().__init__(tensor.broadcast_shape(self.loc.shape, self.scale.shape))

    def _squared_distance(self, value: Any) -> Any:
        standard = (value - self.loc) / self.scale
        return (standard.conj() if standard.is_complex() else standard) * standard

    def _log_normaliser(self, scale: Any) -> Any:
        return 2 * self._weight * tensor.log(scale) + self._weight * math.log(math.pi / self._weight)

    def _full_scale(self) -> Any:
        return self.scale + tensor.zeros_like(self.loc, self.scale.dtype)

    @property
    def mean(self) -> Any:
        return self.loc

    @property
    def variance(self) -> Any:
        return self.scale * self.scale

    def sample(self, shape: Iterable[Any] = (), seed: int = 0) -> Any:
        """As in Paddle, gradients pass through these draws too. A `seed` other than 0 always gives the same ones."""
        mean = 0j if self.loc.is_complex() else 0.0
        noise = gaussian(shape_of_draws(shape, self._full_scale()), mean, 1.0, seed, self.loc.dtype)
        return self.loc + _core.beside(noise, self.loc) * self.scale

    def rsample(self, shape: Iterable[Any] = ()) -> Any:
        return self.sample(shape)

    def entropy(self) -> Any:
        return self._log_normaliser(self._full_scale()) + self._weight

    def log_prob(self, value: Any) -> Any:
        return -self._weight * self._squared_distance(in_dtype_of(self.loc, value)) - self._log_normaliser(self.scale)

    def kl_divergence(self, other: Any) -> Any:
        self._require_same_kind(other, Normal)
        if other._weight != self._weight:
            raise ValueError("there is no divergence between a real normal distribution and a complex one")
        ratio = tensor.square(self.scale / other.scale)
        return self._weight * (other._squared_distance(self.loc) + (ratio - 1 - tensor.log(ratio)))
