"""Normalisation."""

from collections.abc import Sequence

from piragua import _C_ops
from piragua._typing import Tensor

__all__ = ["batch_norm", "layer_norm"]

# Only the place of the channels matters to the op.
_LAYOUTS = dict.fromkeys(("NC", "NCL", "NCHW", "NCDHW"), "NCHW") | dict.fromkeys(("NLC", "NHWC", "NDHWC"), "NHWC")


def batch_norm(
    x: Tensor,
    running_mean: Tensor,
    running_var: Tensor,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    training: bool = False,
    momentum: float = 0.9,
    epsilon: float = 1e-05,
    data_format: str = "NCHW",
    use_global_stats: bool | None = None,
    name: str | None = None,
) -> Tensor:
    """Normalises each channel by the running moments, or by the batch's, which then update them in place."""
    if data_format not in _LAYOUTS:
        raise ValueError(f"batch_norm: data_format must be one of {list(_LAYOUTS)}, not {data_format!r}")
    always_running = bool(use_global_stats)
    always_batch = use_global_stats is not None and not use_global_stats
    operands = (x, running_mean, running_var, weight, bias)
    return _C_ops.batch_norm(
        *operands, not training, momentum, epsilon, _LAYOUTS[data_format], always_running, always_batch
    )[0]


def layer_norm(
    x: Tensor,
    normalized_shape: int | Sequence[int],
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    epsilon: float = 1e-05,
    name: str | None = None,
) -> Tensor:
    """Normalises over the last axes, whose sizes `normalized_shape` gives."""
    features = list(normalized_shape) if isinstance(normalized_shape, Sequence) else [normalized_shape]
    first = x.ndim - len(features)
    if first < 0 or any(size not in (wanted, -1) for size, wanted in zip(x.shape[first:], features, strict=True)):
        raise ValueError(f"layer_norm: the input's shape {x.shape} does not end in normalized_shape {features}")
    return _C_ops.layer_norm(x, weight, bias, epsilon, first)[0]
