"""Multi-head attention, and the Transformer that is built from it. Inputs are [batch, position, feature]."""

import collections
import copy
import math
from collections.abc import Callable
from typing import Any

from piragua import tensor
from piragua.device.current import follows_operands
from piragua.framework.dtype import FLOAT_TYPES, get_default_dtype
from piragua.framework.param_attr import to_param_attr
from piragua.nn import functional as F
from piragua.nn.layer.common import Dropout, Linear
from piragua.nn.layer.container import LayerList
from piragua.nn.layer.layers import Layer
from piragua.nn.layer.norm import LayerNorm
from piragua.tensor._arguments import size_of

__all__ = [
    "MultiHeadAttention",
    "Transformer",
    "TransformerDecoder",
    "TransformerDecoderLayer",
    "TransformerEncoder",
    "TransformerEncoderLayer",
]

# Model code imports these two functions by Paddle's names.


def _convert_attention_mask(attn_mask: Any, dtype: Any) -> Any:
    """A mask to add to the scores. One of bools or integers is 0 where a query may not look."""
    if attn_mask is None or attn_mask.dtype == dtype:
        return attn_mask
    converted = attn_mask.astype(dtype)
    return converted if attn_mask.dtype in FLOAT_TYPES else (converted - 1) * 1e9


def _convert_param_attr_to_list(param_attr: Any, n: int) -> list[Any]:
    """One ParamAttr, or False, for each of n sublayers. A shared one gives each a name of its own."""
    if isinstance(param_attr, list | tuple):
        if len(param_attr) != n:
            raise AssertionError(f"a list of ParamAttr needs {n} entries here, but it has {len(param_attr)}")
        return [to_param_attr(attr) or False for attr in param_attr]
    attrs: list[Any] = [copy.copy(to_param_attr(param_attr)) or False for _ in range(n)]
    for number, attr in enumerate(attrs):
        if attr and attr.name:
            attr.name += f"_{number}"
    return attrs


def _require_positive(**sizes: int) -> None:
    for name, size in sizes.items():
        if size <= 0:
            raise AssertionError(f"{name} must be positive, but it is {size}")


class MultiHeadAttention(Layer):
    """Projects queries, keys and values, attends in each head, and projects the result.

    A `Cache` holds the keys and values of the positions so far, and grows with each call. A `StaticCache` stands in
    for keys and values that never change. Both hold tensors of [batch, head, position, feature].
    """

    Cache = collections.namedtuple("Cache", ["k", "v"])
    StaticCache = collections.namedtuple("StaticCache", ["k", "v"])

    def __init__(
        self,
        embed_dim: int,
        num_heads: int,
        dropout: float = 0.0,
        kdim: int | None = None,
        vdim: int | None = None,
        need_weights: bool = False,
        weight_attr: Any = None,
        bias_attr: Any = None,
    ) -> None:
        super().__init__()
        _require_positive(embed_dim=embed_dim, num_heads=num_heads)
        if embed_dim % num_heads:
            raise AssertionError(f"embed_dim ({embed_dim}) must be a multiple of num_heads ({num_heads})")
        self.embed_dim = embed_dim
        self.kdim = embed_dim if kdim is None else kdim
        self.vdim = embed_dim if vdim is None else vdim
        self.num_heads = num_heads
        self.head_dim = embed_dim // num_heads
        self.dropout = dropout
        self.need_weights = need_weights
        self.q_proj = Linear(embed_dim, embed_dim, weight_attr, bias_attr)
        self.k_proj = Linear(self.kdim, embed_dim, weight_attr, bias_attr)
        self.v_proj = Linear(self.vdim, embed_dim, weight_attr, bias_attr)
        self.out_proj = Linear(embed_dim, embed_dim, weight_attr, bias_attr)

    def _split_heads(self, x: Any) -> Any:
        # A 0 for "copy" would be taken as it stands in an empty batch.
        heads = tensor.reshape(x, [size_of(x, 0), size_of(x, 1), self.num_heads, self.head_dim])
        return tensor.transpose(heads, [0, 2, 1, 3])

    def compute_kv(self, key: Any, value: Any) -> tuple[Any, Any]:
        """The projected keys and values, split into heads."""
        return self._split_heads(self.k_proj(key)), self._split_heads(self.v_proj(value))

    def _prepare_qkv(self, query: Any, key: Any, value: Any, cache: Any = None) -> tuple[Any, ...]:
        q = self._split_heads(self.q_proj(query))
        k, v = cache if isinstance(cache, self.StaticCache) else self.compute_kv(key, value)
        if isinstance(cache, self.Cache):
            k, v = cache = self.Cache(tensor.concat([cache.k, k], 2), tensor.concat([cache.v, v], 2))
        return (q, k, v) if cache is None else (q, k, v, cache)

    @follows_operands
    def gen_cache(self, key: Any, value: Any = None, type: Any = Cache) -> Any:
        """A StaticCache of the projections; a Cache of the two tensors; or without `value` an empty Cache."""
        if type is MultiHeadAttention.StaticCache:
            return self.StaticCache(*self.compute_kv(key, value))
        if value is not None:
            return self.Cache(key, value)
        shape = [size_of(key, 0), self.num_heads, 0, self.head_dim]
        return self.Cache(tensor.zeros(shape, key.dtype), tensor.zeros(shape, key.dtype))

    def forward(self, query: Any, key: Any = None, value: Any = None, attn_mask: Any = None, cache: Any = None) -> Any:
        """The result; or a tuple of it, the weights if `need_weights`, and the new cache if one is given."""
        q, k, v, *caches = self._prepare_qkv(
            query, query if key is None else key, query if value is None else value, cache
        )
        scores = tensor.matmul(q * self.head_dim**-0.5, k, transpose_y=True)
        if attn_mask is not None:
            scores = scores + _convert_attention_mask(attn_mask, scores.dtype)
        weights = F.dropout(F.softmax(scores), self.dropout or 0, training=self.training)
        result = self.out_proj(tensor.flatten(tensor.transpose(tensor.matmul(weights, v), [0, 2, 1, 3]), 2))
        extras = [weights, *caches] if self.need_weights else caches
        return (result, *extras) if extras else result


class _Block(Layer):
    """Attention sublayers and then a feed-forward one, each with dropout, a residual connection and a norm."""

    _attentions: tuple[str, ...]

    def __init__(
        self,
        d_model: int,
        nhead: int,
        dim_feedforward: int,
        dropout: float = 0.1,
        activation: str = "relu",
        attn_dropout: float | None = None,
        act_dropout: float | None = None,
        normalize_before: bool = False,
        weight_attr: Any = None,
        bias_attr: Any = None,
        layer_norm_eps: float = 1e-5,
    ) -> None:
        # A stack makes its other layers from these arguments.
        config = {name: value for name, value in locals().items() if name not in ("self", "__class__")}
        super().__init__()
        self._config = config
        _require_positive(d_model=d_model, nhead=nhead, dim_feedforward=dim_feedforward)
        self.normalize_before = normalize_before
        count = len(self._attentions) + 1
        weights, biases = _convert_param_attr_to_list(weight_attr, count), _convert_param_attr_to_list(bias_attr, count)
        rate = dropout if attn_dropout is None else attn_dropout
        for name, weight, bias in zip(self._attentions, weights, biases, strict=False):
            setattr(self, name, MultiHeadAttention(d_model, nhead, rate, weight_attr=weight, bias_attr=bias))
        self.linear1 = Linear(d_model, dim_feedforward, weights[-1], biases[-1])
        self.dropout = Dropout(dropout if act_dropout is None else act_dropout)
        self.linear2 = Linear(dim_feedforward, d_model, weights[-1], biases[-1])
        for number in range(1, count + 1):
            setattr(self, f"norm{number}", LayerNorm(d_model, layer_norm_eps))
        for number in range(1, count + 1):
            setattr(self, f"dropout{number}", Dropout(dropout))
        self.activation: Callable[[Any], Any] = getattr(F, activation)

    def _attend(
        self, attention: Layer, norm: Layer, dropout: Layer, x: Any, memory: Any, mask: Any, cache: Any
    ) -> tuple[Any, Any]:
        """Attends to `memory`, or to x itself if that is None. Returns the new cache too."""
        query = norm(x) if self.normalize_before else x
        source = query if memory is None else memory
        if cache is None:
            change = attention(query, source, source, mask)
        else:
            change, cache = attention(query, source, source, mask, cache)
        x = x + dropout(change)
        return x if self.normalize_before else norm(x), cache

    def _feed_forward(self, norm: Layer, dropout: Layer, x: Any) -> Any:
        hidden = self.activation(self.linear1(norm(x) if self.normalize_before else x))
        x = x + dropout(self.linear2(self.dropout(hidden)))
        return x if self.normalize_before else norm(x)


class TransformerEncoderLayer(_Block):
    """Self-attention and a feed-forward network. `normalize_before` puts each norm before its sublayer."""

    _attentions = ("self_attn",)

    def forward(self, src: Any, src_mask: Any = None, cache: Any = None) -> Any:
        x, cache = self._attend(self.self_attn, self.norm1, self.dropout1, src, None, src_mask, cache)
        x = self._feed_forward(self.norm2, self.dropout2, x)
        return x if cache is None else (x, cache)

    def gen_cache(self, src: Any) -> Any:
        return self.self_attn.gen_cache(src, type=self.self_attn.Cache)


class TransformerDecoderLayer(_Block):
    """Self-attention, attention to the encoder's `memory`, and a feed-forward network."""

    _attentions = ("self_attn", "cross_attn")

    def forward(self, tgt: Any, memory: Any, tgt_mask: Any = None, memory_mask: Any = None, cache: Any = None) -> Any:
        own, fixed = (None, None) if cache is None else cache
        x, own = self._attend(self.self_attn, self.norm1, self.dropout1, tgt, None, tgt_mask, own)
        x, fixed = self._attend(self.cross_attn, self.norm2, self.dropout2, x, memory, memory_mask, fixed)
        x = self._feed_forward(self.norm3, self.dropout3, x)
        return x if cache is None else (x, (own, fixed))

    def gen_cache(self, memory: Any) -> tuple[Any, Any]:
        """An empty cache for the self-attention, and the projections of `memory`."""
        own = self.self_attn.gen_cache(memory, type=self.self_attn.Cache)
        return own, self.cross_attn.gen_cache(memory, memory, type=self.cross_attn.StaticCache)


class _Stack(Layer):
    """A layer, and others of its kind with weights of their own."""

    def __init__(self, first: Any, num_layers: int, norm: Layer | None) -> None:
        super().__init__()
        self.layers = LayerList(type(first)(**first._config) if number else first for number in range(num_layers))
        self.num_layers = num_layers
        self.norm = norm

    def _run(self, x: Any, *inputs: Any, cache: Any, **masks: Any) -> Any:
        masks = {name: _convert_attention_mask(mask, x.dtype) for name, mask in masks.items()}
        caches = []
        for number, layer in enumerate(self.layers):
            if cache is None:
                x = layer(x, *inputs, **masks)
            else:
                x, grown = layer(x, *inputs, **masks, cache=cache[number])
                caches.append(grown)
        if self.norm is not None:
            x = self.norm(x)
        return x if cache is None else (x, caches)


class TransformerEncoder(_Stack):
    """`num_layers` encoder layers, then `norm` if there is one."""

    def __init__(self, encoder_layer: Any, num_layers: int, norm: Layer | None = None) -> None:
        super().__init__(encoder_layer, num_layers, norm)

    def forward(self, src: Any, src_mask: Any = None, cache: Any = None) -> Any:
        return self._run(src, cache=cache, src_mask=src_mask)

    def gen_cache(self, src: Any) -> list[Any]:
        return [layer.gen_cache(src) for layer in self.layers]


class TransformerDecoder(_Stack):
    """`num_layers` decoder layers, then `norm` if there is one."""

    def __init__(self, decoder_layer: Any, num_layers: int, norm: Layer | None = None) -> None:
        super().__init__(decoder_layer, num_layers, norm)

    def forward(self, tgt: Any, memory: Any, tgt_mask: Any = None, memory_mask: Any = None, cache: Any = None) -> Any:
        return self._run(tgt, memory, cache=cache, tgt_mask=tgt_mask, memory_mask=memory_mask)

    def gen_cache(self, memory: Any, do_zip: bool = False) -> list[Any]:
        """A pair of caches for each layer or, with `do_zip`, a pair of rows of them."""
        caches = [layer.gen_cache(memory) for layer in self.layers]
        return list(zip(*caches, strict=True)) if do_zip else caches


def _encoder_and_decoder_attrs(attr: Any) -> tuple[Any, Any]:
    """A list describes the self-attention, the cross-attention if it has three entries, and the feed-forward part."""
    if not isinstance(attr, list | tuple):
        return attr, attr
    if not 1 <= len(attr) <= 3:
        raise AssertionError(f"a Transformer takes a list of 1, 2 or 3 ParamAttr, not of {len(attr)}")
    return [attr[0], attr[-1]], [attr[0], attr[1 if len(attr) == 3 else 0], attr[-1]]


class Transformer(Layer):
    """An encoder, and a decoder that attends to its result."""

    def __init__(
        self,
        d_model: int = 512,
        nhead: int = 8,
        num_encoder_layers: int = 6,
        num_decoder_layers: int = 6,
        dim_feedforward: int = 2048,
        dropout: float = 0.1,
        activation: str = "relu",
        attn_dropout: float | None = None,
        act_dropout: float | None = None,
        normalize_before: bool = False,
        weight_attr: Any = None,
        bias_attr: Any = None,
        custom_encoder: Layer | None = None,
        custom_decoder: Layer | None = None,
    ) -> None:
        super().__init__()
        _require_positive(d_model=d_model, nhead=nhead, dim_feedforward=dim_feedforward)
        shared = (d_model, nhead, dim_feedforward, dropout, activation, attn_dropout, act_dropout, normalize_before)
        weights, biases = _encoder_and_decoder_attrs(weight_attr), _encoder_and_decoder_attrs(bias_attr)
        if custom_encoder is None:
            encoder_layer = TransformerEncoderLayer(*shared, weights[0], biases[0])
            custom_encoder = TransformerEncoder(encoder_layer, num_encoder_layers, LayerNorm(d_model))
        if custom_decoder is None:
            decoder_layer = TransformerDecoderLayer(*shared, weights[1], biases[1])
            custom_decoder = TransformerDecoder(decoder_layer, num_decoder_layers, LayerNorm(d_model))
        self.encoder = custom_encoder
        self.decoder = custom_decoder
        self.d_model = d_model
        self.nhead = nhead

    def forward(self, src: Any, tgt: Any, src_mask: Any = None, tgt_mask: Any = None, memory_mask: Any = None) -> Any:
        memory = self.encoder(src, src_mask=_convert_attention_mask(src_mask, src.dtype))
        return self.decoder(
            tgt,
            memory,
            tgt_mask=_convert_attention_mask(tgt_mask, tgt.dtype),
            memory_mask=_convert_attention_mask(memory_mask, memory.dtype),
        )

    def generate_square_subsequent_mask(self, length: Any) -> Any:
        """A mask that hides later positions: minus infinity above the diagonal."""
        return tensor.triu(tensor.full([length, length], -math.inf, get_default_dtype()), 1)
