import numpy as np

from parity.harness import case, error_of, evaluate, normal

NAN, INF = np.nan, np.inf


def floats(*values):
    return np.array(values, "float64")


CUBE = normal(2, 3, 4, dtype="float64")
HOLED = np.where(CUBE > 1, NAN, CUBE)
ROW = normal(4, seed=1, dtype="float64")
POINT, NOTHING = np.array(0.3), np.zeros((0, 3))
WHOLE = np.array([[-12, 0, 7], [18, 5, -7]], "int32")

# The function's name, its arrays, and its other arguments.
DIFFERENTIABLE = {
    "fmax": ("fmax", [floats(1, NAN, 0, 2), floats(1, 1, 3, NAN)], {}),
    "heaviside": ("heaviside", [floats(0, NAN, -1, 2), ROW], {}),
    "copysign": ("copysign", [floats(0, 1, -1, 2), floats(-1, -0.0, 3, 4)], {}),
    "logit_clipped": ("logit", [floats(0, 0.1, 0.5, 0.95, 2)], {"eps": 0.1}),
    "logit_outside": ("logit", [floats(0, 1, -1, 0.3)], {}),
    "lerp": ("lerp", [CUBE, ROW], {"weight": 0.7}),
    "angle": ("angle", [np.array([0, 1 + 2j, -3 - 1j])], {}),
    "polygamma": ("polygamma", [ROW], {"n": 3}),
    "cumsum_0d": ("cumsum", [POINT], {}),
    "cumsum_empty": ("cumsum", [NOTHING], {"axis": 0}),
    "cumprod_zeros": ("cumprod", [floats(2, 0, 3, 0, 5)], {"dim": -1}),
    "logcumsumexp": ("logcumsumexp", [CUBE * 300], {"axis": -2}),
    "diff": ("diff", [CUBE], {"n": 2, "axis": -2}),
    "trapezoid": ("trapezoid", [CUBE, CUBE**2], {"axis": 1}),
    "median_ties": ("median", [floats(1, 3, 3, 3, 5, 7)], {}),
    "median_kept": ("median", [CUBE], {"axis": -1, "keepdim": True}),
    "nanmedian": ("nanmedian", [HOLED], {"axis": [0, 2]}),
    "quantile": ("quantile", [CUBE], {"q": [0.375, 0.8125], "axis": [0, -1], "keepdim": True}),
    "nanmean": ("nanmean", [HOLED], {"axis": -1}),
    "renorm": ("renorm", [CUBE], {"p": 2.0, "axis": -1, "max_norm": 2.0}),
}


@case(variants=DIFFERENTIABLE, rtol=1e-9, atol=1e-11)
def with_gradients(paddle, variant):
    name, arrays, options = variant
    return evaluate(paddle, lambda *tensors: getattr(paddle, name)(*tensors, **options), *arrays)


METHODS = ("linear", "lower", "higher", "midpoint", "nearest")
VALUES = {
    **{
        f"{name}_{method}": (name, [HOLED], {"q": [0.3, 0.5], "axis": 2, "interpolation": method})
        for name in ("quantile", "nanquantile")
        for method in METHODS
    },
    "quantile_float32": ("quantile", [normal(11)], {"q": [0.1, 0.3, 0.7], "interpolation": "higher"}),
    "median_nan": ("median", [HOLED], {"axis": 1, "mode": "min"}),
    "median_alias": ("median", [CUBE], {"dim": 0}),
    "median_integers": ("median", [WHOLE], {}),
    "median_0d": ("median", [POINT], {"axis": -1, "mode": "min"}),
    "nanmedian_lower": ("nanmedian", [HOLED], {"axis": -1, "mode": "min", "keepdim": True}),
    "cummax_nan": ("cummax", [floats(1, 1, 0, NAN, 3, NAN)], {"dtype": "int32"}),
    "cummin_0d": ("cummin", [POINT], {"axis": 0}),
    "cumsum_integers": ("cumsum", [WHOLE], {"dim": -2}),
    "cumprod_flat": ("cumprod", [WHOLE + 1], {"dtype": "float64"}),
    "cumsum_flat_in_place": ("cumsum_", [CUBE], {}),
    "cumprod_flat_in_place": ("cumprod_", [CUBE], {}),
    "less_in_place": ("less_", [CUBE, ROW], {}),
    "xor_in_place": ("bitwise_xor_", [WHOLE, WHOLE[0]], {}),
    "shift_in_place": ("bitwise_right_shift_", [WHOLE, np.int32([1, 2, 3])], {"is_arithmetic": False}),
    "frac_in_place": ("frac_", [CUBE * 3], {}),
    "diff_joined": ("diff", [WHOLE > 0], {"axis": 0}),
    "cumulative_trapezoid": ("cumulative_trapezoid", [CUBE], {"dx": 0.5, "axis": 0}),
    "vander": ("vander", [WHOLE[1]], {"increasing": True}),
    "count_nonzero": ("count_nonzero", [WHOLE], {"axis": -1, "keepdim": True}),
    "nansum": ("nansum", [HOLED], {"axis": [0, 1], "dtype": "float32"}),
    "reduce_as": ("reduce_as", [WHOLE, WHOLE[0]], {}),
    "take_clipped": ("take", [CUBE, WHOLE * 2], {"mode": "clip"}),
    "isin": ("isin", [floats(1, NAN, -0.0, 4), floats(NAN, 0, 4)], {"invert": True}),
    "combinations_none": ("combinations", [ROW], {"r": 0}),
    "combinations_too_many": ("combinations", [ROW], {"r": 5}),
    "nan_to_num": ("nan_to_num", [np.float32([NAN, INF, -INF, 1])], {"nan": 2.0, "neginf": -9.0}),
    "lcm": ("lcm", [WHOLE, WHOLE[1]], {}),
    **{name: (name, [WHOLE, WHOLE[1]], {}) for name in ("hypot", "logaddexp", "ldexp", "true_divide")},
    **{name: (name, [WHOLE], {}) for name in ("rad2deg", "deg2rad", "i0", "signbit", "isposinf", "isreal", "frac")},
    **{f"{name}_floats": (name, [floats(-INF, INF, NAN, 0)], {}) for name in ("isneginf", "isposinf")},
    **{f"{name}_complex": (name, [np.array([0, 3 + 4j, -2])], {}) for name in ("sgn", "isreal")},
}


@case("eager", variants=VALUES)
def values(paddle, variant):
    name, arrays, options = variant
    result = getattr(paddle, name)(*map(paddle.to_tensor, arrays), **options)
    return [each.numpy() for each in result] if isinstance(result, tuple) else result.numpy()


FORMS = {
    "keepdim_before_dtype": lambda paddle, x: paddle.sum(x, 1, True, "float32"),
    "aliases": lambda paddle, x: paddle.sub(input=paddle.exp(input=x), other=x, alpha=2).amax(dim=0),
    "tensor_axis": lambda paddle, x: paddle.mean(x, paddle.to_tensor([0, 2])),
    "second_names": lambda paddle, x: paddle.ge(x.clamp(-1, 1).mul(x), paddle.div(x, x + 5, rounding_mode="floor")),
    "out": lambda paddle, x: [paddle.cumsum(x, 1, out=(out := paddle.empty_like(x))), out][1],
    "joined_diff": lambda paddle, x: paddle.diff(x, prepend=x, append=x[..., :1]),
    "cartesian_prod": lambda paddle, x: paddle.cartesian_prod([x[0, 0], x[0, :, 0], x[:, 0, 0]]),
    "broadcast_shape": lambda paddle, x: paddle.to_tensor(paddle.broadcast_shapes([-1, 1, 3, 1], [2, -1, -1, 0], [1])),
    "loose_shape": lambda paddle, x: paddle.rand(2, 3) * paddle.randn(size=[3]) * 0,
    "like": lambda paddle, x: paddle.rand_like(x) * paddle.randn_like(x) * paddle.randint_like(x, 1),
}


@case("eager", variants=FORMS)
def calling_forms(paddle, form):
    return form(paddle, paddle.to_tensor(CUBE)).numpy()


FAULTS = {
    "cumsum_axis": lambda paddle, x: paddle.cumsum(x, 2),
    "cummax_axis": lambda paddle, x: paddle.cummax(x, 2),
    "cumprod_axis": lambda paddle, x: paddle.cumprod(x, 2),
    "diff_order": lambda paddle, x: paddle.diff(x, 0),
    "trapezoid_both": lambda paddle, x: paddle.trapezoid(x, x, 2.0),
    "trapezoid_integers": lambda paddle, x: paddle.trapezoid(x.astype("int32")),
    "vander_rank": lambda paddle, x: paddle.vander(x),
    "median_mode": lambda paddle, x: paddle.median(x, mode="max"),
    "median_axis": lambda paddle, x: paddle.median(x, 2),
    "nanmedian_no_axis": lambda paddle, x: paddle.nanmedian(x, []),
    "quantile_level": lambda paddle, x: paddle.quantile(x, 1.5),
    "quantile_no_level": lambda paddle, x: paddle.quantile(x, []),
    "quantile_text": lambda paddle, x: paddle.quantile(x, "a"),
    "take_range": lambda paddle, x: paddle.take(x, paddle.to_tensor([6])),
    "take_floats": lambda paddle, x: paddle.take(x, x),
    "combinations_rank": lambda paddle, x: paddle.combinations(x),
    "gammainc_negative": lambda paddle, x: paddle.gammainc(x, -x),
    "polygamma_order": lambda paddle, x: paddle.polygamma(x, -1),
    "polygamma_fraction": lambda paddle, x: paddle.polygamma(x, 1.5),
    "multigammaln": lambda paddle, x: paddle.multigammaln(x, 0),
    "frexp_integers": lambda paddle, x: paddle.frexp(x.astype("int32")),
    "negative_bool": lambda paddle, x: paddle.negative(x > 0),
    "in_place_grows": lambda paddle, x: x[0].lerp_(x, 0.5),
    "reduce_as": lambda paddle, x: paddle.reduce_as(x, x[:, 0]),
    "broadcast_shape": lambda paddle, x: paddle.broadcast_shape([2], [3]),
    "multinomial_too_many": lambda paddle, x: paddle.multinomial(x, 4),
    "multinomial_zeros": lambda paddle, x: paddle.multinomial(x * 0),
    "multinomial_negative": lambda paddle, x: paddle.multinomial(-x),
}


@case("eager", variants=FAULTS)
def exception_type(paddle, fault):
    return error_of(lambda: fault(paddle, paddle.ones([2, 3])))
