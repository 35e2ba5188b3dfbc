"""The uniform distribution."""

from collections.abc import Iterable
from typing import Any

from piragua import tensor
from piragua.device.current import making_beside
from piragua.distribution.distribution import Distribution, as_parameters, in_dtype_of, require_floats, shape_of_draws
from piragua.framework.dtype import dtype_name


class Uniform(Distribution):
    """Between `low` and `high`. As in Paddle, the density at the two ends is zero."""

    def __init__(self, low: Any, high: Any, name: str | None = None) -> None:
        self.low, self.high = as_parameters(low, high)
        require_floats(self.low, "low")
        self.name = name or "Uniform"
        self.dtype = dtype_name(self.low.dtype)
        super().__init__(tensor.broadcast_shape(self.low.shape, self.high.shape))

    def _contains(self, value: Any) -> Any:
        value = in_dtype_of(self.low, value)
        return ((self.low < value) & (value < self.high)).astype(self.low.dtype)

    @property
    def mean(self) -> Any:
        return (self.low + self.high) / 2

    @property
    def variance(self) -> Any:
        return tensor.square(self.high - self.low) / 12

    def sample(self, shape: Iterable[Any] = (), seed: int = 0) -> Any:
        """As in Paddle, gradients pass through these draws too. A `seed` other than 0 always gives the same ones."""
        width = self.high - self.low
        with making_beside(width):
            return self.low + tensor.uniform(shape_of_draws(shape, width), width.dtype, 0.0, 1.0, seed) * width

    def rsample(self, shape: Iterable[Any] = ()) -> Any:
        return self.sample(shape)

    def entropy(self) -> Any:
        return tensor.log(self.high - self.low)

    def log_prob(self, value: Any) -> Any:
        return tensor.log(self._contains(value)) - self.entropy()

    def prob(self, value: Any) -> Any:
        return self._contains(value) / (self.high - self.low)

    def kl_divergence(self, other: Any) -> Any:
        """Infinite unless `other` covers this one."""
        self._require_same_kind(other, Uniform)
        is_covered = (other.low <= self.low) & (self.high <= other.high)
        return other.entropy() - self.entropy() - tensor.log(is_covered.astype(self.low.dtype))
