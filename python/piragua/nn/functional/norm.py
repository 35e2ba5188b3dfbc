"""Normalisation."""

from collections.abc import Sequence

from piragua import _C_ops
from piragua._core import DataType
from piragua._keywords import aliases
from piragua._typing import Tensor
from piragua.nn.functional._spatial import other_order
from piragua.tensor import linalg
from piragua.tensor._arguments import deliver

__all__ = ["batch_norm", "group_norm", "instance_norm", "layer_norm", "local_response_norm", "normalize", "rms_norm"]

# Only the place of the channels matters to the op.
_LAYOUTS = dict.fromkeys(("NC", "NCL", "NCHW", "NCDHW"), "NCHW") | dict.fromkeys(("NLC", "NHWC", "NDHWC"), "NHWC")


def channel_layout(data_format: str) -> str:
    if data_format not in _LAYOUTS:
        raise ValueError(f"data_format must be one of {list(_LAYOUTS)}, not {data_format!r}")
    return _LAYOUTS[data_format]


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
    always_running = bool(use_global_stats)
    always_batch = use_global_stats is not None and not use_global_stats
    operands = (x, running_mean, running_var, weight, bias)
    return _C_ops.batch_norm(
        *operands, not training, momentum, epsilon, channel_layout(data_format), always_running, always_batch
    )[0]


@aliases(input="x", eps="epsilon")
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


def rms_norm(
    input: Tensor,
    normalized_shape: int | Sequence[int],
    weight: Tensor | None = None,
    eps: float = 1e-5,
    name: str | None = None,
) -> tuple[Tensor, Tensor]:
    """Divides by the root mean square of the last axes. Also returns the inverse of that, one for each row."""
    return tuple(_C_ops.rms_norm(input, weight, normalized_shape, eps))


def instance_norm(
    x: Tensor,
    running_mean: Tensor | None = None,
    running_var: Tensor | None = None,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    use_input_stats: bool = True,
    momentum: float = 0.9,
    eps: float = 1e-05,
    data_format: str = "NCHW",
    name: str | None = None,
) -> Tensor:
    """Normalises each channel of each sample by its own moments. There are no running ones for `momentum` to blend."""
    if running_mean is not None or running_var is not None or not use_input_stats:
        raise NotImplementedError("instance_norm keeps no running moments: it always uses the input's own")
    if channel_layout(data_format) == "NCHW" or x.ndim < 3:
        return _C_ops.instance_norm(x, weight, bias, eps)
    channels_first = _C_ops.transpose(x, [0, -1, *range(1, x.ndim - 1)])
    return _C_ops.transpose(_C_ops.instance_norm(channels_first, weight, bias, eps), [0, *range(2, x.ndim), 1])


@aliases(input="x", eps="epsilon")
@other_order(2, lambda argument: argument is None or isinstance(argument, Tensor), "weight", "bias", "epsilon")
def group_norm(
    x: Tensor,
    num_groups: int,
    epsilon: float = 1e-05,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    data_format: str = "NCHW",
    name: str | None = None,
) -> Tensor:
    """Normalises each group of channels of each sample. The order (x, num_groups, weight, bias, eps) works too."""
    return _C_ops.group_norm(x, weight, bias, epsilon, num_groups, channel_layout(data_format))


def local_response_norm(
    x: Tensor,
    size: int,
    alpha: float = 1e-4,
    beta: float = 0.75,
    k: float = 1.0,
    data_format: str = "NCHW",
    name: str | None = None,
) -> Tensor:
    """x / (k + alpha * m)^beta, where m is the mean square of the `size` channels around each element."""
    return _C_ops.local_response_norm(x, size, alpha, beta, k, channel_layout(data_format))


@aliases(input="x", dim="axis", eps="epsilon")
def normalize(
    x: Tensor, p: float = 2, axis: int = 1, epsilon: float = 1e-12, out: Tensor | None = None, name: str | None = None
) -> Tensor:
    """Divides by the p-norm along `axis`, or by `epsilon` where that is larger."""
    # In float16 the default epsilon is 0, and a norm may overflow.
    wide = x.astype(DataType.FLOAT32) if x.dtype is DataType.FLOAT16 else x
    result = _C_ops.divide(wide, _C_ops.maximum(linalg.vector_norm(wide, p, axis, True), epsilon))
    return deliver(result.astype(x.dtype), out)
