"""A choice among classes."""

import math
from collections.abc import Iterable
from typing import Any

from piragua import tensor
from piragua.distribution.distribution import Distribution, as_parameters, require_floats, shape_of_draws
from piragua.framework.dtype import dtype_name
from piragua.nn.functional import log_softmax, softmax


def _expectation(log_probs: Any, values: Any, keepdim: bool) -> Any:
    """A class that is masked out with -inf adds nothing, where 0 * inf would give NaN."""
    values = tensor.where(log_probs == -math.inf, tensor.zeros_like(values), values)
    return tensor.sum(tensor.exp(log_probs) * values, -1, keepdim=keepdim)


class Categorical(Distribution):
    """Over the last axis of `logits`.

    As in Paddle, `sample`, `entropy` and `kl_divergence` take the softmax of `logits`, while `probs` and `log_prob`
    read them as weights and divide them by their sum.
    """

    def __init__(self, logits: Any, name: str | None = None) -> None:
        (self.logits,) = as_parameters(logits)
        require_floats(self.logits, "logits")
        if self.logits.ndim == 0:
            raise ValueError("logits needs an axis of classes, but it is one number")
        self.name = name or "Categorical"
        self.dtype = dtype_name(self.logits.dtype)
        super().__init__(self.logits.shape[:-1])

    def sample(self, shape: Iterable[Any] = ()) -> Any:
        *draws, classes = shape_of_draws(shape, self.logits)
        count = math.prod(int(size) for size in draws[: len(draws) - len(self.batch_shape)])
        if count == 0:
            return tensor.zeros(draws, "int64")
        rows = softmax(self.logits.detach(), -1).reshape([-1, classes])
        return tensor.multinomial(rows, count, replacement=True).transpose([1, 0]).reshape(draws)

    def entropy(self) -> Any:
        log_probs = log_softmax(self.logits, -1)
        return -_expectation(log_probs, log_probs, keepdim=False)

    def kl_divergence(self, other: Any) -> Any:
        """It keeps the axis of classes, with size 1."""
        self._require_same_kind(other, Categorical)
        log_probs = log_softmax(self.logits, -1)
        return _expectation(log_probs, log_probs - log_softmax(other.logits, -1), keepdim=True)

    def prob(self, value: Any) -> Any:
        """A vector of classes is looked up in every distribution of the batch; a larger `value` in its own."""
        weights = self.logits / tensor.sum(self.logits, -1, keepdim=True)
        if weights.ndim > 1 and value.ndim > 1:
            return tensor.take_along_axis(weights, value, -1)
        found = tensor.index_select(weights, value.reshape([-1]), -1)
        return found if value.ndim == 1 else found.reshape(shape_of_draws(self.batch_shape, value))

    def log_prob(self, value: Any) -> Any:
        return tensor.log(self.prob(value))
