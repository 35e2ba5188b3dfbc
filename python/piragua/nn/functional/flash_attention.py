"""Attention under the names of Paddle's fused kernels. As in Paddle, `functional.flash_attention` is this module."""

import contextlib
from typing import Any

from piragua import _C_ops, tensor
from piragua._typing import Tensor
from piragua.nn.attention import SDPBackend, sdpa_kernel
from piragua.nn.functional.sdpa import scaled_dot_product_attention

__all__ = ["flash_attn_qkvpacked", "scaled_dot_product_attention", "sdp_kernel"]


def sdp_kernel(
    enable_math: bool = False, enable_flash: bool = True, enable_mem_efficient: bool = True
) -> contextlib.AbstractContextManager[Any]:
    """`nn.attention.sdpa_kernel`, with a flag for each kernel."""
    enabled = {
        SDPBackend.MATH: enable_math,
        SDPBackend.FLASH_ATTENTION: enable_flash,
        SDPBackend.EFFICIENT_ATTENTION: enable_mem_efficient,
    }
    return sdpa_kernel([backend for backend in enabled if enabled[backend]])


def flash_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    dropout: float = 0.0,
    causal: bool = False,
    return_softmax: bool = False,
    *,
    fixed_seed_offset: Tensor | None = None,
    rng_name: str = "",
    training: bool = True,
    name: str | None = None,
    softmax_scale: float | None = None,
) -> tuple[Tensor, Tensor | None]:
    """The result of `scaled_dot_product_attention`, and its weights if `return_softmax` asks for them."""
    if fixed_seed_offset is not None or rng_name:
        raise NotImplementedError("flash_attention supports neither fixed_seed_offset nor rng_name; use paddle.seed")
    results = _C_ops.attention(query, key, value, None, dropout, causal, return_softmax, not training, softmax_scale)
    return (results[0], results[1]) if return_softmax else (results, None)


def flash_attn_qkvpacked(
    qkv: Tensor,
    dropout: float = 0.0,
    causal: bool = False,
    return_softmax: bool = False,
    *,
    fixed_seed_offset: Tensor | None = None,
    rng_name: str = "",
    training: bool = True,
    name: str | None = None,
) -> tuple[Tensor, Tensor | None]:
    """`flash_attention` of [batch, position, groups + 2, key heads, feature]: queries, then keys, then values."""
    if qkv.ndim != 5 or 0 <= qkv.shape[2] < 3:
        raise ValueError(f"qkv must be [batch, position, groups + 2, heads, feature], but its shape is {qkv.shape}")
    return flash_attention(
        tensor.flatten(qkv[:, :, :-2], 2, 3),
        qkv[:, :, -2],
        qkv[:, :, -1],
        dropout,
        causal,
        return_softmax,
        fixed_seed_offset=fixed_seed_offset,
        rng_name=rng_name,
        training=training,
    )
