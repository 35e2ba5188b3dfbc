"""What all distributions share."""

import numbers
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from piragua import tensor
from piragua._core import Tensor, Value
from piragua.device.current import follows_operands
from piragua.framework.dtype import FLOAT_TYPES
from piragua.tensor._arguments import size_of


@follows_operands
def as_parameters(*given: Any) -> list[Any]:
    """Tensors as they are. Numbers, lists and arrays take a tensor's dtype, or are broadcast together."""
    for each in given:
        if not isinstance(each, Tensor | Value | numbers.Number | list | tuple | np.ndarray):
            raise TypeError(f"a distribution takes numbers, lists, arrays or tensors, not {type(each).__name__}")
    if tensors := [each for each in given if isinstance(each, Tensor | Value)]:
        dtype = tensors[0].real().dtype if tensors[0].is_complex() else tensors[0].dtype
        return [each if isinstance(each, Tensor | Value) else tensor.to_tensor(each, dtype) for each in given]
    typed = [each.real.dtype for each in given if isinstance(each, np.ndarray) and each.dtype.char in "fdFD"]
    real = typed[0] if typed else np.dtype(np.float32)
    arrays = np.broadcast_arrays(*given)
    dtypes = [np.promote_types(real, np.complex64) if np.iscomplexobj(each) else real for each in arrays]
    return [tensor.to_tensor(each.astype(wanted)) for each, wanted in zip(arrays, dtypes, strict=True)]


@follows_operands
def in_dtype_of(parameter: Any, value: Any) -> Any:
    if not isinstance(value, Tensor | Value):
        return tensor.to_tensor(value, parameter.dtype)
    return value if value.dtype is parameter.dtype else value.astype(parameter.dtype)


def shape_of_draws(shape: Iterable[Any], batch: Any) -> list[Any]:
    """`shape`, and then that of `batch`, whose sizes may be unknown."""
    if not isinstance(shape, Iterable):
        raise TypeError(f"the shape of a sample is a list of sizes, not {type(shape).__name__}")
    return [*shape, *(size_of(batch, axis) for axis in range(batch.ndim))]


def require_floats(parameter: Any, name: str) -> None:
    if parameter.dtype not in FLOAT_TYPES:
        raise TypeError(f"{name} must be made of floats, not {parameter.dtype}")


class Distribution:
    """A batch of distributions, each over tensors of `event_shape`."""

    def __init__(self, batch_shape: Sequence[int] = (), event_shape: Sequence[int] = ()) -> None:
        self._batch_shape = tuple(batch_shape)
        self._event_shape = tuple(event_shape)

    def _lacks(self, name: str) -> NotImplementedError:
        return NotImplementedError(f"{type(self).__name__} does not define {name}")

    def _require_same_kind(self, other: Any, kind: type) -> None:
        if not isinstance(other, kind):
            raise TypeError(f"this kl_divergence takes another {kind.__name__}, not {type(other).__name__}")

    def _extend_shape(self, sample_shape: Iterable[int]) -> tuple[int, ...]:
        return (*sample_shape, *self._batch_shape, *self._event_shape)

    @property
    def batch_shape(self) -> tuple[int, ...]:
        return self._batch_shape

    @property
    def event_shape(self) -> tuple[int, ...]:
        return self._event_shape

    @property
    def mean(self) -> Any:
        raise self._lacks("mean")

    @property
    def variance(self) -> Any:
        raise self._lacks("variance")

    def sample(self, shape: Iterable[Any] = ()) -> Any:
        """Draws of shape `shape + batch_shape + event_shape`."""
        raise self._lacks("sample")

    def rsample(self, shape: Iterable[Any] = ()) -> Any:
        """Draws through which gradients reach the parameters."""
        raise self._lacks("rsample")

    def entropy(self) -> Any:
        raise self._lacks("entropy")

    def kl_divergence(self, other: Any) -> Any:
        """KL(self || other)."""
        raise self._lacks("kl_divergence")

    def log_prob(self, value: Any) -> Any:
        """The logarithm of the density or mass at `value`."""
        raise self._lacks("log_prob")

    def prob(self, value: Any) -> Any:
        return self.log_prob(value).exp()

    def probs(self, value: Any) -> Any:
        """The older name of `prob`."""
        return self.prob(value)
