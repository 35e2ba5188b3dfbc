"""Which ops run in half precision and which in float32, under the names that Paddle's lists use."""

from collections.abc import Iterable

HALVES = ("float16", "bfloat16")

# Sums of products, where half precision pays.
_WHITE = "conv2d einsum matmul matmul_v2 linear_v2 max_pool2d_with_index mul flash_attn"
# Results with a wide range, long sums, and losses.
_BLACK = """
    acos asin atanh cosh erfinv exp expm1 log log10 log2 pow reciprocal rsqrt sinh softplus square tan tanh_shrink
    cumprod cumsum dist frobenius_norm mean pnorm reduce_mean reduce_prod reduce_sum renorm
    group_norm layer_norm log_softmax softmax softmin
    cross_entropy cross_entropy2 hsigmoid_loss huber_loss log_loss margin_cross_entropy nll_loss
    sigmoid_cross_entropy_with_logits softmax_with_cross_entropy triplet_margin_loss
"""
_INTERPOLATIONS = ("nearest", "linear", "bilinear", "bicubic", "trilinear")
# Their gradients add many small terms into one element, so they stay in float32 at every level.
_ALWAYS_BLACK = {"lookup_table", "lookup_table_v2", "scatter", *(f"{kind}_interp_v2" for kind in _INTERPOLATIONS)}

# The ops that a name stands for besides the op of that name. Some of ours are several of Paddle's.
_OPS_OF = {
    "cross_entropy2": "cross_entropy",
    "elementwise_add": "add",
    "elementwise_div": "divide",
    "elementwise_max": "maximum",
    "elementwise_min": "minimum",
    "elementwise_mul": "multiply",
    "elementwise_sub": "subtract",
    "flash_attn": "attention",
    "flatten_contiguous_range": "flatten",
    "grid_sampler": "grid_sample",
    "hard_sigmoid": "hardsigmoid",
    "hard_swish": "hardswish",
    "lookup_table": "embedding",
    "pnorm": "p_norm vector_norm",
    "reduce_max": "max",
    "reduce_mean": "mean l1_loss",
    "reduce_min": "min",
    "reduce_prod": "prod",
    "reduce_sum": "sum",
    "reshape2": "reshape",
    "softmax_with_cross_entropy": "cross_entropy cross_entropy_with_softmax",
    "square": "mse_loss",
    "transpose2": "transpose",
}


def white_list() -> dict[str, dict[str, set[str]]]:
    """The ops that run in half precision, by dtype and level."""
    return {dtype: {level: set(_WHITE.split()) for level in ("OD", "O1", "O2")} for dtype in HALVES}


def black_list() -> dict[str, dict[str, set[str]]]:
    """The ops that run in float32, by dtype and level."""
    return {dtype: {"OD": set(), "O1": {*_BLACK.split(), *_ALWAYS_BLACK}, "O2": set(_ALWAYS_BLACK)} for dtype in HALVES}


def ops_named(names: Iterable[str]) -> frozenset[str]:
    """Our ops for the entries of a list."""
    stems = [name.removesuffix("_v2") for name in names]
    return frozenset(op for stem in stems for op in (stem, *_OPS_OF.get(stem, "").split()))
