"""Dense layers, lookup tables, dropout and reshaping."""

from collections.abc import Sequence
from typing import Any

from piragua import tensor
from piragua.framework.dtype import get_default_dtype
from piragua.framework.mode import in_dynamic_mode
from piragua.nn import functional as F
from piragua.nn.layer.layers import Layer, describe

__all__ = ["Dropout", "Embedding", "Flatten", "Identity", "Linear"]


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
        self._name = name
        self.weight = self.create_parameter([in_features, out_features], weight_attr)
        self.bias = self.create_parameter([out_features], bias_attr, is_bias=True)

    def forward(self, input: Any) -> Any:
        return F.linear(input, self.weight, self.bias)

    def extra_repr(self) -> str:
        return describe(self, "in_features", "out_features", "dtype")


class Embedding(Layer):
    """Looks up rows of a table. The row at `padding_idx` reads as zeros and is not trained."""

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
        self.weight = self.create_parameter([num_embeddings, embedding_dim], weight_attr, dtype, device=device)
        if padding_idx is not None and in_dynamic_mode():
            table = self.weight.numpy()
            table[padding_idx] = 0
            self.weight.set_value(table)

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
        name = f", name={self.name}" if self.name else ""
        return f"p={self.p}, axis={self.axis}, mode={self.mode}, inplace={self.inplace}{name}"


class Flatten(Layer):
    """Merges the axes from `start_axis` to `stop_axis` into one."""

    def __init__(self, start_axis: int = 1, stop_axis: int = -1) -> None:
        super().__init__()
        self.start_axis = start_axis
        self.stop_axis = stop_axis

    def forward(self, input: Any) -> Any:
        return tensor.flatten(input, self.start_axis, self.stop_axis)
