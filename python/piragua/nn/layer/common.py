"""Dense layers, lookup tables, dropout and reshaping."""

from collections.abc import Sequence
from typing import Any

from piragua import tensor
from piragua._keywords import aliases
from piragua.autograd.grad_mode import no_grad
from piragua.framework.dtype import get_default_dtype
from piragua.framework.mode import in_dynamic_mode
from piragua.nn import functional as F
from piragua.nn.layer.layers import Layer, describe, second_name

# Paddle files the layers that pad, resize and unfold here too.
from piragua.nn.layer.vision import *  # noqa: F403

__all__ = [
    "AlphaDropout",
    "Bilinear",
    "CosineSimilarity",
    "Dropout",
    "Dropout2D",
    "Dropout3D",
    "Embedding",
    "FeatureAlphaDropout",
    "Flatten",
    "Identity",
    "Linear",
    "Unflatten",
]


def _describe_public(layer: Layer, *settings: str) -> str:
    """`describe`, for the layers whose settings have no leading underscore."""
    shown = (*settings, "name") if layer.name else settings
    return ", ".join(f"{setting}={getattr(layer, setting)}" for setting in shown)


class Identity(Layer):
    """Returns its input. It takes any arguments, so that it can stand in for another layer."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__()

    def forward(self, input: Any) -> Any:
        return input


class Linear(Layer):
    """input @ weight + bias, with a weight of shape [in_features, out_features]."""

    def __init__(
        self,
        in_features: int,
        out_features: int,
        weight_attr: Any = None,
        bias_attr: Any = None,
        name: str | None = None,
    ) -> None:
        super().__init__(dtype=get_default_dtype())
        self._in_features = in_features
        self._out_features = out_features
        self.name = self._name = name
        self._weight_attr, self._bias_attr = weight_attr, bias_attr
        self.weight = self.create_parameter([in_features, out_features], weight_attr)
        self.bias = self.create_parameter([out_features], bias_attr, is_bias=True)

    def forward(self, input: Any) -> Any:
        return F.linear(input, self.weight, self.bias)

    def extra_repr(self) -> str:
        return describe(self, "in_features", "out_features", "dtype")


class Bilinear(Layer):
    """Output k is x1 @ weight[k] @ x2 + bias[k]."""

    def __init__(
        self,
        in1_features: int,
        in2_features: int,
        out_features: int,
        weight_attr: Any = None,
        bias_attr: Any = None,
        name: str | None = None,
    ) -> None:
        super().__init__(dtype=get_default_dtype())
        self._in1_features = in1_features
        self._in2_features = in2_features
        self._out_features = out_features
        self._name = name
        self.weight = self.create_parameter([out_features, in1_features, in2_features], weight_attr)
        self.bias = self.create_parameter([1, out_features], bias_attr, is_bias=True)

    def forward(self, x1: Any, x2: Any) -> Any:
        return F.bilinear(x1, x2, self.weight, self.bias)

    def extra_repr(self) -> str:
        return describe(self, "in1_features", "in2_features", "out_features", "dtype")


class Embedding(Layer):
    """Looks up rows of a table. The row at `padding_idx` reads as zeros and is not trained.

    `_weight` gives the table instead of a new one, and `_freeze` stops its training.
    """

    padding_idx = second_name("_padding_idx")

    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        padding_idx: int | None = None,
        max_norm: float | None = None,
        norm_type: float = 2.0,
        *,
        scale_grad_by_freq: bool = False,
        sparse: bool = False,
        _weight: Any = None,
        _freeze: bool = False,
        device: Any = None,
        dtype: Any = None,
        weight_attr: Any = None,
        name: str | None = None,
    ) -> None:
        super().__init__(dtype=get_default_dtype() if dtype is None else dtype)
        if num_embeddings <= 0 or embedding_dim <= 0:
            raise ValueError(f"Embedding needs a table of positive sizes, not [{num_embeddings}, {embedding_dim}]")
        if padding_idx is not None and not -num_embeddings <= padding_idx < num_embeddings:
            raise ValueError(f"padding_idx {padding_idx} is outside a table of {num_embeddings} rows")
        self._num_embeddings = num_embeddings
        self._embedding_dim = embedding_dim
        self._padding_idx = padding_idx
        self._max_norm = max_norm
        self._norm_type = norm_type
        self._scale_grad_by_freq = scale_grad_by_freq
        self._sparse = sparse
        self._name = name
        shape = [num_embeddings, embedding_dim]
        if _weight is not None and _weight.shape != shape:
            raise AssertionError(f"Embedding needs a table of shape {shape}, but _weight has {_weight.shape}")
        self.weight = self.create_parameter(shape, weight_attr, dtype, device=device) if _weight is None else _weight
        if padding_idx is not None and in_dynamic_mode():
            with no_grad():
                self.weight[padding_idx] = 0
        if _freeze or _weight is not None:
            self.weight.stop_gradient = _freeze

    @aliases(input="x")
    def forward(self, x: Any) -> Any:
        return F.embedding(
            x, self.weight, self._padding_idx, self._max_norm, self._norm_type, self._sparse, self._scale_grad_by_freq
        )

    def extra_repr(self) -> str:
        padding = () if self._padding_idx is None else ("padding_idx",)
        settings = describe(self, *padding, "sparse", "scale_grad_by_freq")
        return f"{self._num_embeddings}, {self._embedding_dim}, {settings}"


class Dropout(Layer):
    """While training, zeroes each element with probability `p`."""

    def __init__(
        self,
        p: float = 0.5,
        inplace: bool = False,
        axis: int | Sequence[int] | None = None,
        mode: str = "upscale_in_train",
        name: str | None = None,
    ) -> None:
        super().__init__()
        self.p = p
        self.inplace = inplace
        self.axis = axis
        self.mode = mode
        self.name = name

    def forward(self, input: Any) -> Any:
        return F.dropout(input, self.p, self.axis, self.training, self.inplace, self.mode)

    def extra_repr(self) -> str:
        return _describe_public(self, "p", "axis", "mode", "inplace")


class Dropout2D(Layer):
    """While training, zeroes each channel of an image with probability `p`."""

    def __init__(self, p: float = 0.5, data_format: str = "NCHW", name: str | None = None) -> None:
        super().__init__()
        self.p = p
        self.data_format = data_format
        self.name = name

    def forward(self, input: Any) -> Any:
        return F.dropout2d(input, self.p, self.training, self.data_format)

    def extra_repr(self) -> str:
        return _describe_public(self, "p", "data_format")


class Dropout3D(Layer):
    """While training, zeroes each channel of a volume with probability `p`."""

    def __init__(self, p: float = 0.5, data_format: str = "NCDHW", name: str | None = None) -> None:
        super().__init__()
        self.p = p
        self.data_format = data_format
        self.name = name

    def forward(self, input: Any) -> Any:
        return F.dropout3d(input, self.p, self.training, self.data_format)

    def extra_repr(self) -> str:
        return _describe_public(self, "p", "data_format")


class AlphaDropout(Layer):
    """The dropout that goes with SELU: it keeps a mean of 0 and a variance of 1."""

    def __init__(self, p: float = 0.5, name: str | None = None) -> None:
        super().__init__()
        self.p = p
        self.name = name

    def forward(self, input: Any) -> Any:
        return F.alpha_dropout(input, self.p, self.training)

    def extra_repr(self) -> str:
        return _describe_public(self, "p")


class FeatureAlphaDropout(Layer):
    """`AlphaDropout` of whole channels."""

    def __init__(self, p: float = 0.5, name: str | None = None) -> None:
        super().__init__()
        self.p = p
        self.name = name

    def forward(self, input: Any) -> Any:
        return F.feature_alpha_dropout(input, self.p, self.training)

    def extra_repr(self) -> str:
        return _describe_public(self, "p")


class CosineSimilarity(Layer):
    """The cosine of the angle between vectors along `axis`."""

    dim = second_name("_axis")

    @aliases(dim="axis")
    def __init__(self, axis: int = 1, eps: float = 1e-8) -> None:
        super().__init__()
        self._axis = axis
        self._eps = eps

    def forward(self, x1: Any, x2: Any) -> Any:
        return F.cosine_similarity(x1, x2, self._axis, self._eps)

    def extra_repr(self) -> str:
        return describe(self, "axis", "eps")


class Flatten(Layer):
    """Merges the axes from `start_axis` to `stop_axis` into one."""

    def __init__(self, start_axis: int = 1, stop_axis: int = -1) -> None:
        super().__init__()
        self.start_axis = start_axis
        self.stop_axis = stop_axis

    def forward(self, input: Any) -> Any:
        return tensor.flatten(input, self.start_axis, self.stop_axis)


class Unflatten(Layer):
    """Splits an axis into several, whose sizes are `shape`."""

    def __init__(self, axis: int, shape: Any, name: str | None = None) -> None:
        super().__init__()
        self.axis = axis
        self.shape = shape
        self.name = name

    def forward(self, input: Any) -> Any:
        return tensor.unflatten(input, self.axis, self.shape)

    def extra_repr(self) -> str:
        return _describe_public(self, "axis", "shape")
