"""Attention under the names of Paddle's fused kernels. As in Paddle, `functional.flash_attention` is this module."""

import contextlib
from typing import Any

from piragua import _C_ops, tensor
from piragua._typing import Tensor
from piragua.device.current import follows_operands
from piragua.nn.attention import SDPBackend, sdpa_kernel
from piragua.nn.functional.sdpa import scaled_dot_product_attention

__all__ = ["flash_attn_qkvpacked", "flashmask_attention", "scaled_dot_product_attention", "sdp_kernel"]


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


def _refuse(**given: Any) -> None:
    """For the arguments that reach into Paddle's GPU kernels."""
    if names := [name for name in given if given[name]]:
        raise NotImplementedError(f"attention does not support {' or '.join(names)}")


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
    _refuse(fixed_seed_offset=fixed_seed_offset is not None, rng_name=rng_name)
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


def _hidden_rows(bounds: Tensor, rows: Tensor, causal: bool) -> Tensor:
    """From [batch, head, key, bound] to bools of [batch, head, query, key]."""
    count = bounds.shape[-1] if bounds.ndim == 4 else None
    if count not in ((1, 2) if causal else (2, 4)):
        expected = "1 or 2" if causal else "2 or 4"
        raise ValueError(f"startend_row_indices must be [batch, head, key, {expected}], not {bounds.shape}")
    reached = [rows >= bounds[:, :, None, :, bound].astype(rows.dtype) for bound in range(bounds.shape[-1])]
    if causal:
        return reached[0] if count == 1 else reached[0] & ~reached[1]
    return reached[0] | ~reached[1] if count == 2 else (reached[0] & ~reached[1]) | (reached[2] & ~reached[3])


@follows_operands
def flashmask_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    startend_row_indices: Tensor | None = None,
    *,
    dropout: float = 0.0,
    causal: bool = False,
    window_size: int | tuple[int, int] | None = None,
    return_softmax_lse: bool = False,
    return_seed_offset: bool = False,
    fixed_seed_offset: Tensor | None = None,
    rng_name: str = "",
    training: bool = True,
    name: str | None = None,
    softmax_scale: float | None = None,
    block_mask: Tensor | None = None,
) -> Tensor:
    """Attention in which each key is hidden from ranges of queries. A query that sees no key gives zeros.

    The last axis of `startend_row_indices` holds (start) or (start, end) if `causal`; otherwise (start of the last
    range, end of the first) or (start, end, start, end). Instead, `window_size` says how far back and ahead a query
    sees. With `causal`, the last query is aligned with the last key.
    """
    _refuse(
        return_softmax_lse=return_softmax_lse,
        return_seed_offset=return_seed_offset,
        fixed_seed_offset=fixed_seed_offset is not None,
        rng_name=rng_name,
        block_mask=block_mask is not None,
    )
    if window_size is not None and startend_row_indices is not None:
        raise AssertionError("flashmask_attention takes window_size or startend_row_indices, not both")
    queries, keys = tensor.shape(query)[1], tensor.shape(key)[1]
    rows = tensor.arange(queries)[:, None]
    ahead = tensor.arange(keys) - rows
    visible = ahead <= (keys - queries if causal else keys)
    if window_size is not None:
        back, forth = (window_size, window_size) if isinstance(window_size, int) else window_size
        visible = visible & (ahead >= -back) & (ahead <= forth)
    if startend_row_indices is not None:
        hidden = _hidden_rows(startend_row_indices, rows, causal)
        if 1 < hidden.shape[1] < query.shape[2]:
            hidden = tensor.repeat_interleave(hidden, query.shape[2] // hidden.shape[1], 1)
        visible = visible & ~hidden
    else:
        visible = visible[None, None]
    is_blind = ~tensor.any(visible, -1, keepdim=True)
    result = _C_ops.attention(query, key, value, visible | is_blind, dropout, False, False, not training, softmax_scale)
    return tensor.where(tensor.transpose(is_blind, [0, 2, 1, 3]), tensor.zeros_like(result), result)
