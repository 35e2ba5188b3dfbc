"""The initializers as functions that overwrite a tensor, unseen by gradients."""

from typing import Any

from piragua._core import DataType, Value
from piragua._missing import missing_name_hook
from piragua.framework.mode import mode_guard
from piragua.nn import initializer
from piragua.nn.initializer import calculate_gain as calculate_gain
from piragua.tensor.creation import eye


def _fill(target: Any, source: initializer.Initializer) -> None:
    if isinstance(target, Value):
        if not target.persistable:
            raise TypeError("in a static program, only a parameter can be initialised")
        source(target)
        return
    # Into the same storage, since the target may be a view of a parameter.
    with mode_guard(static=False):
        target.set_value(source.sample(target.shape, target.dtype).astype(target.dtype))


def _calculate_fan_in_and_fan_out(var: Any) -> tuple[int, int]:
    return initializer.fans(var.shape)


def constant_(tensor: Any, val: float) -> None:
    """Every element becomes `val`."""
    _fill(tensor, initializer.Constant(val))


def zeros_(tensor: Any) -> None:
    """Every element becomes 0."""
    constant_(tensor, 0)


def ones_(tensor: Any) -> None:
    """Every element becomes 1."""
    constant_(tensor, 1)


def uniform_(tensor: Any, a: float = 0.0, b: float = 1.0) -> None:
    """Uniform from `a` up to `b`."""
    _fill(tensor, initializer.Uniform(a, b))


def normal_(tensor: Any, mean: float = 0.0, std: float = 1.0) -> None:
    """Gaussian."""
    _fill(tensor, initializer.Normal(mean, std))


def trunc_normal_(tensor: Any, mean: float = 0.0, std: float = 1.0, a: float = -2.0, b: float = 2.0) -> None:
    """Gaussian, confined to [a, b]."""
    _fill(tensor, initializer.TruncatedNormal(mean, std, a, b))


def xavier_uniform_(tensor: Any, gain: float = 1.0, fan_in: float | None = None, fan_out: float | None = None) -> None:
    """See `XavierUniform`."""
    _fill(tensor, initializer.XavierUniform(fan_in, fan_out, gain))


def xavier_normal_(tensor: Any, gain: float = 1.0, fan_in: float | None = None, fan_out: float | None = None) -> None:
    """See `XavierNormal`."""
    _fill(tensor, initializer.XavierNormal(fan_in, fan_out, gain))


def kaiming_uniform_(tensor: Any, a: float = 0, mode: str = "fan_in", nonlinearity: str = "leaky_relu") -> None:
    """See `KaimingUniform`; `a` is the negative slope."""
    _fill(tensor, initializer.KaimingUniform(None, a, nonlinearity, mode))


def kaiming_normal_(tensor: Any, a: float = 0, mode: str = "fan_in", nonlinearity: str = "leaky_relu") -> None:
    """See `KaimingNormal`; `a` is the negative slope."""
    _fill(tensor, initializer.KaimingNormal(None, a, nonlinearity, mode))


def orthogonal_(tensor: Any, gain: float = 1) -> None:
    """See `Orthogonal`."""
    _fill(tensor, initializer.Orthogonal(gain))


def dirac_(tensor: Any, groups: int = 1) -> None:
    """See `Dirac`."""
    _fill(tensor, initializer.Dirac(groups))


class _Identity(initializer.Initializer):
    def sample(self, shape: list[int], dtype: DataType) -> Any:
        if len(shape) != 2:
            raise AssertionError(f"eye_ fills a matrix, but the shape is {shape}")
        return eye(shape[0], shape[1], dtype)


def eye_(tensor: Any) -> None:
    """Ones on the diagonal of a matrix, and zeros elsewhere."""
    _fill(tensor, _Identity())


__getattr__ = missing_name_hook(__name__)
