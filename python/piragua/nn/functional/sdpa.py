"""Scaled dot-product attention."""

from piragua import _C_ops
from piragua._typing import Tensor

__all__ = ["scaled_dot_product_attention"]


def scaled_dot_product_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    training: bool = True,
    backend: str | None = None,
    scale: float | None = None,
    enable_gqa: bool = True,
    name: str | None = None,
) -> Tensor:
    """softmax(query @ key.T * scale + attn_mask) @ value, for tensors of [batch, position, head, feature].

    The batch axis may be left out. The mask broadcasts to [batch, head, query position, key position]; a bool one is
    True where a query may look. `is_causal` hides later positions. `scale` is features ** -0.5 by default. With
    `enable_gqa`, neighbouring heads of the query may share one of the key and the value.
    """
    if backend is not None:
        raise NotImplementedError(f"scaled_dot_product_attention has no backend {backend!r}")
    if not query.ndim == key.ndim == value.ndim or query.ndim not in (3, 4):
        raise ValueError(f"attention takes 3 or 4 axes, but the shapes are {query.shape}, {key.shape}, {value.shape}")
    heads, key_heads, value_heads = (each.shape[-2] for each in (query, key, value))
    if min(heads, key_heads, value_heads) > 0 and (
        key_heads != value_heads or heads % key_heads or (heads != key_heads and not enable_gqa)
    ):
        raise AssertionError(f"{heads} query heads cannot use {key_heads} key heads and {value_heads} value heads")
    batched = [each if query.ndim == 4 else each[None] for each in (query, key, value)]
    result = _C_ops.attention(*batched, attn_mask, dropout_p, is_causal, False, not training, scale)
    return result if query.ndim == 4 else result[0]
