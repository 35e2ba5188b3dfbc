"""Linear and bilinear maps, dropout, and operations on labels."""

from typing import Any

from piragua import _C_ops, _core, tensor
from piragua._keywords import aliases
from piragua._typing import Axes, Tensor
from piragua.device.current import follows_operands
from piragua.nn.functional._groups import require_one_process

# Paddle files these here too.
from piragua.nn.functional.vision import fold, interpolate, pad, unfold, upsample, zeropad2d  # noqa: F401
from piragua.tensor._arguments import deliver
from piragua.tensor._axes import axes_of

__all__ = [
    "alpha_dropout",
    "bilinear",
    "class_center_sample",
    "cosine_similarity",
    "dropout",
    "dropout1d",
    "dropout2d",
    "dropout3d",
    "feature_alpha_dropout",
    "label_smooth",
    "linear",
]

# The value that selu gives to minus infinity.
_SATURATION = -1.0507009873554805 * 1.6732632423543772


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None, name: str | None = None) -> Tensor:
    """x @ weight + bias, for a weight of shape [inputs, outputs]."""
    casts = _core.auto_cast_state()
    if casts is not None and "linear" not in casts.lowered:
        product = _C_ops.matmul(x, weight)
        return product if bias is None else _C_ops.add(product, bias)
    return _C_ops.linear(x, weight, bias)


def bilinear(x1: Tensor, x2: Tensor, weight: Tensor, bias: Tensor | None = None, name: str | None = None) -> Tensor:
    """Output k of each pair of rows is x1 @ weight[k] @ x2 + bias[k]."""
    return _C_ops.bilinear(x1, x2, weight, bias)


def _check_probability(function: str, p: float) -> None:
    if not 0 <= p <= 1:
        raise ValueError(f"{function}: p must be in [0, 1], not {p}")


@aliases(input="x")
def dropout(
    x: Tensor,
    p: float | Tensor = 0.5,
    axis: Axes | None = None,
    training: bool = True,
    inplace: bool = False,
    mode: str = "upscale_in_train",
    name: str | None = None,
) -> Tensor:
    """Zeroes elements with probability `p` in training. The choice varies only along `axis`, if that is given."""
    if not isinstance(p, Tensor):
        _check_probability("dropout", p)
        if mode == "upscale_in_train" and (p == 0 or not training):
            return x
    return deliver(_C_ops.dropout(x, p, not training, mode, axes_of(axis)), x if inplace else None)


def dropout1d(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    """Zeroes whole channels of [N, C, L] or [C, L]. As in Paddle, the samples of a batch lose the same ones."""
    if input.ndim not in (2, 3):
        raise RuntimeError(f"dropout1d takes an input of 2 or 3 axes, but its shape is {input.shape}")
    return dropout(input, p, input.ndim - 2, training, inplace)


def _drop_channels(x: Tensor, p: float, training: bool, data_format: str, spatial: str) -> Tensor:
    function, formats = f"dropout{len(spatial)}d", (f"NC{spatial}", f"N{spatial}C")
    if x.ndim != len(spatial) + 2:
        raise ValueError(f"{function} takes an input of {len(spatial) + 2} axes, but its shape is {x.shape}")
    if data_format not in formats:
        raise ValueError(f"{function}: data_format must be one of {formats}, not {data_format!r}")
    return dropout(x, p, [0, data_format.index("C")], training)


def dropout2d(
    x: Tensor, p: float = 0.5, training: bool = True, data_format: str = "NCHW", name: str | None = None
) -> Tensor:
    """Zeroes whole channels of each image with probability `p` in training."""
    return _drop_channels(x, p, training, data_format, "HW")


def dropout3d(
    x: Tensor, p: float = 0.5, training: bool = True, data_format: str = "NCDHW", name: str | None = None
) -> Tensor:
    """Zeroes whole channels of each volume with probability `p` in training."""
    return _drop_channels(x, p, training, data_format, "DHW")


def _saturate(x: Tensor, p: float, training: bool, axis: Axes | None) -> Tensor:
    _check_probability("alpha dropout", p)
    if not training or p == 0:
        return x
    gain = 0.0 if p == 1 else ((1 - p) * (1 + p * _SATURATION**2)) ** -0.5
    return (dropout(x - _SATURATION, p, axis) + _SATURATION) * (gain * (1 - p))


def alpha_dropout(x: Tensor, p: float = 0.5, training: bool = True, name: str | None = None) -> Tensor:
    """The dropout that goes with `selu`: it keeps a mean of 0 and a variance of 1."""
    return _saturate(x, p, training, None)


def feature_alpha_dropout(x: Tensor, p: float = 0.5, training: bool = True, name: str | None = None) -> Tensor:
    """`alpha_dropout` of whole channels, which are axis 1."""
    if x.ndim < 2:
        raise ValueError(f"feature_alpha_dropout needs axes of samples and channels, but the shape is {x.shape}")
    return _saturate(x, p, training, [0, 1])


@aliases(dim="axis")
def cosine_similarity(x1: Tensor, x2: Tensor, axis: int = 1, eps: float = 1e-8) -> Tensor:
    """The cosine of the angle between vectors along `axis`. The product of their lengths counts as at least `eps`."""
    products = x1 * x2
    if x1.shape != x2.shape or -1 in x1.shape:
        x1, x2 = tensor.expand_as(x1, products), tensor.expand_as(x2, products)
    squares = tensor.sum(x1 * x1, axis) * tensor.sum(x2 * x2, axis)
    return tensor.sum(products, axis) / tensor.sqrt(tensor.clip(squares, min=eps * eps))


def label_smooth(
    label: Tensor, prior_dist: Tensor | None = None, epsilon: float = 0.1, name: str | None = None
) -> Tensor:
    """Mixes distributions over the last axis with the share `epsilon` of `prior_dist`, by default the uniform one."""
    return _C_ops.label_smooth(label, prior_dist, epsilon)


@follows_operands
def class_center_sample(label: Tensor, num_classes: int, num_samples: int, group: Any = None) -> tuple[Tensor, Tensor]:
    """The labels as places in a sample of classes, and that sample.

    It holds the classes in `label`, in rising order, and then random others until there are `num_samples`.
    """
    require_one_process("class_center_sample", group)
    if num_samples > num_classes:
        raise ValueError(f"class_center_sample cannot draw {num_samples} of {num_classes} classes")
    if label.ndim != 1 or label.shape == [0]:
        raise ValueError(f"class_center_sample takes a 1-d tensor with some labels, but the shape is {label.shape}")
    counts = tensor.index_add(tensor.zeros([num_classes], label.dtype), label, 0, tensor.ones_like(label))
    present = (counts > 0).astype(label.dtype)
    classes = tensor.arange(num_classes, dtype=label.dtype)
    ranks = tensor.where(counts > 0, classes - num_classes, tensor.randperm(num_classes, label.dtype))
    sampled = tensor.argsort(ranks)[: tensor.clip(tensor.sum(present), min=num_samples)]
    places = tensor.index_select(tensor.cumsum(present), label) - 1
    return places.astype(label.dtype), sampled.astype(label.dtype)
