"""A choice between 0 and 1."""

from collections.abc import Iterable
from typing import Any

from piragua import tensor
from piragua.device.current import making_beside
from piragua.distribution.distribution import Distribution, as_parameters, in_dtype_of, require_floats, shape_of_draws
from piragua.framework.dtype import dtype_name
from piragua.framework.limits import finfo


def _logit(probability: Any) -> Any:
    return tensor.log(probability) - tensor.log1p(-probability)


class Bernoulli(Distribution):
    """1 with probability `probs`, which is kept a rounding error away from 0 and 1."""

    probs: Any

    def __init__(self, probs: Any, name: str | None = None) -> None:
        (given,) = as_parameters(probs)
        require_floats(given, "probs")
        margin = finfo(given.dtype).eps
        self.probs = tensor.clip(given, margin, 1 - margin)
        self.logits = _logit(self.probs)
        self.name = name or "Bernoulli"
        self.dtype = dtype_name(given.dtype)
        super().__init__(given.shape)

    def _uniform(self, shape: Iterable[Any]) -> Any:
        with making_beside(self.probs):
            return tensor.uniform(shape_of_draws(shape, self.probs), self.probs.dtype, 0.0, 1.0)

    @property
    def mean(self) -> Any:
        return self.probs

    @property
    def variance(self) -> Any:
        return self.probs * (1 - self.probs)

    def sample(self, shape: Iterable[Any] = ()) -> Any:
        return (self._uniform(shape) < self.probs).astype(self.probs.dtype)

    def rsample(self, shape: Iterable[Any] = (), temperature: float = 1.0) -> Any:
        """The logits of relaxed draws: their sigmoid tends to `sample` as `temperature` falls."""
        noise = tensor.clip(self._uniform(shape), min=finfo(self.probs.dtype).tiny)
        return (_logit(noise) + self.logits) / temperature

    def cdf(self, value: Any) -> Any:
        value = in_dtype_of(self.probs, value)
        return tensor.where(value < 1, (value >= 0).astype(value.dtype) * (1 - self.probs), tensor.ones_like(value))

    def log_prob(self, value: Any) -> Any:
        value = in_dtype_of(self.probs, value)
        return value * tensor.log(self.probs) + (1 - value) * tensor.log1p(-self.probs)

    def entropy(self) -> Any:
        return -self.log_prob(self.probs)

    def kl_divergence(self, other: Any) -> Any:
        self._require_same_kind(other, Bernoulli)
        return self.log_prob(self.probs) - other.log_prob(self.probs)
