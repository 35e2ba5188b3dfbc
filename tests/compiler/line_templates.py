"""The one-line expressions of random programs, by the kinds of dtype that they take: bool, integer, float, complex.

    x       the value to build on          y, c    one of its dtype, and a bool, that broadcast against it
    s       one of its shape and dtype     k, K    int64 positions along `axis`: a list, and one for each element
    axis, axes, index, n (the length of `axis`), count (of elements), trips, dtype, real, flag, small

Each blank is drawn once for a line. Arguments stay inside each function's domain, since NaN would hide the rest.
"""

ELEMENTWISE = {
    "bifc": (
        "{x} + {y}", "{y} * {x}", "paddle.where({c}, {x}, {y})", "{x}.astype({dtype})", "{x}.astype({real})",
        "{x} == {y}", "{x} != {y}", "{x}.clone()", "{x} + paddle.ones_like({x})",
    ),
    "bif": ("{x} < {y}", "{x} >= {y}", "paddle.where({x} > {y}, {y}, {x})", "paddle.logical_xor({x}, {s})"),
    "ifc": ("{x} - {y}", "-{x}", "paddle.abs({x})", "{x} * 2 + 1", "paddle.square({x})"),
    "if": (
        "paddle.maximum({x}, {y})", "paddle.minimum({y}, {x})", "paddle.sign({x})",
        "{x} % paddle.where({y} == 0, {y} + 3, {y})", "{x} // paddle.where({y} == 0, {y} + 3, {y})",
        "{x} + paddle.arange(paddle.shape({x})[-1]).astype({x}.dtype)", "{x} * paddle.numel({x}).astype({x}.dtype)",
    ),
    "bi": ("{x} & {y}", "{x} | {y}", "{x} ^ {y}", "~{x}", "{x}.astype({real}) * 0.25"),
    "i": (
        "paddle.bitwise_left_shift({x}, {y})", "paddle.bitwise_right_shift({x}, {y}, {flag})", "{x} // {small}",
        "{x} % {small}", "paddle.pow({x}, {y} % 4)", "paddle.clip({x}, 1, 7)", "{x} * 37 - 5",
    ),
    "fc": (
        "paddle.tanh({x})", "paddle.sin({x})", "paddle.cos({x})", "F.sigmoid({x})", "paddle.exp({x} * 0.25)",
        "paddle.expm1({x} * 0.25)", "paddle.sinh({x} * 0.25)", "paddle.cosh({x} * 0.25)", "paddle.asinh({x})",
        "paddle.atan({x})", "paddle.tan(paddle.tanh({x}))", "paddle.asin(paddle.tanh({x}) * 0.9)",
        "paddle.acos(paddle.tanh({x}) * 0.9)", "paddle.atanh(paddle.tanh({x}) * 0.9)", "paddle.acosh({x} * {x} + 1.5)",
        "paddle.sqrt({x} * {x} + 1)", "paddle.rsqrt({x} * {x} + 1)", "paddle.log({x} * {x} + 0.5)",
        "paddle.log1p({x} * {x})", "paddle.log2({x} * {x} + 0.5)", "paddle.log10({x} * {x} + 0.5)",
        "{x} / (1 + {y} * {y})", "{x} * paddle.tanh({y})", "{x} - 0.5 * {y}", "{x} * 0.5 + 0.25",
        "paddle.pow({x} * {x} + 0.5, paddle.tanh({y}))", "{x} + {y}.detach()",
    ),
    "f": (
        "F.relu({x})", "F.softplus({x})", "F.hardswish({x})", "F.gelu({x})", "F.silu({x})", "paddle.erf({x})",
        "paddle.clip({x}, -0.7, 0.9)", "paddle.floor({x})", "paddle.ceil({x})", "paddle.trunc({x})",
        "paddle.round({x})", "paddle.atan2({x}, {y} * {y} + 0.5)", "paddle.where({x} > 0.3, {x}, {y})",
        "{x} + ({y} * 1.7).astype('int32').astype({x}.dtype)", "paddle.complex({x}, {y})", "paddle.isnan({x})",
        "paddle.copysign({x}, {y} + 0.1)",
        "paddle.nan_to_num({x}, 0.5, 2.0, -2.0)",
        "F.binary_cross_entropy(F.sigmoid({x}), F.sigmoid({s}), None, 'none')",
    ),
    "c": ("paddle.real({x})", "paddle.imag({x})", "paddle.conj({x})", "paddle.angle({x})", "paddle.as_real({x})"),
}  # fmt: skip

REDUCTIONS = {
    "bifc": ("paddle.sum({x}, {axes}, keepdim={flag})", "paddle.sum({x} * {y})", "paddle.sum({x} * {y}, {axes})"),
    "b": ("paddle.any({x}, {axes}, {flag})", "paddle.all({x}, {axes}, {flag})"),
    "ifc": ("paddle.cumsum({x}, {axis})",),
    "if": (
        "paddle.amax({x}, {axes}, {flag})", "paddle.min({x}, {axes}, {flag})", "paddle.argmax({x}, {axis})",
        "paddle.cummax({x}, {axis})[0]", "{x} - paddle.max({x}, {axes}, True)",
    ),
    "i": ("paddle.prod({x}, {axes}, {flag})", "paddle.cumprod({x}, {axis})"),
    "fc": (
        "paddle.mean({x}, {axes}, {flag})", "{x} - 0.9 * paddle.mean({x}, {axes}, True)",
        "paddle.prod(paddle.tanh({x}) * 0.1 + 1, {axes})", "paddle.cumprod(paddle.tanh({x}) * 0.1 + 1, {axis})",
    ),
    "f": (
        "F.softmax({x}, {axis})", "F.log_softmax({x}, {axis})", "paddle.logsumexp({x}, {axes}, {flag})",
        "paddle.var({x}, {axes}, False, {flag})", "paddle.logcumsumexp({x}, {axis})",
        "{x} * paddle.rsqrt(paddle.mean({x} * {x}, {axes}, True) + 0.1)",
    ),
}  # fmt: skip

MOVES = {
    "bifc": (
        "{x}[{index}]", "paddle.flip({x}, {axes})", "paddle.roll({x}, {small}, {axis})",
        "paddle.tril({x}, {small} - 2)",
        "paddle.unsqueeze({x}, {axis})", "paddle.stack([{x}, {s}], {axis})", "paddle.concat([{s}, {x}, {s}], {axis})",
        "paddle.gather({x}, {k}, {axis})", "paddle.take_along_axis({x}, {K}, {axis}, False)",
        "paddle.diagonal({x}, {small} - 2, -1, 0)", "paddle.repeat_interleave({x}, 2, {axis})",
        "paddle.unfold({x}, {axis}, min({n}, 3), {small})", "paddle.flatten({x})",
        "paddle.as_strided({x}.flatten().clone(), [2, ({n} + 1) // 2], [{n} // 2, 1])",
        "paddle.reshape({x}, [paddle.shape({x})[{axis}], -1])",
    ),
    "ifc": (
        "paddle.put_along_axis({x}, {K}, {s}, {axis}, 'add', broadcast=False)",
        "paddle.put_along_axis({x}, {K}, {s}, {axis}, broadcast=False)",
        "paddle.index_add({x}, {k}, {axis}, paddle.gather({s}, {k}, {axis}))",
        "paddle.concat([{x}, paddle.gather({s}, {k}, {axis})], {axis})",
    ),
    "if": (
        "paddle.sort({x}, {axis}, {flag})", "paddle.argsort({x}, {axis}, {flag}, True)",
        "paddle.topk({x}, min({n}, 2), {axis})[0]",
        "paddle.searchsorted(paddle.sort({s}.flatten()), {x}, right={flag})",
        "paddle.put_along_axis({x}, {K}, {s}, {axis}, 'amax', broadcast=False)",
        "{x}.unsqueeze(-1) * paddle.assign([1, 2, 5]).astype({x}.dtype)",
    ),
}  # fmt: skip

SIZES_FROM_DATA = {
    "bif": (
        "paddle.masked_select({x}, {c})", "paddle.nonzero({x})", "paddle.unique({x})",
        "paddle.repeat_interleave({x}, paddle.arange({n}) % 3, {axis})", "{x}[: {trips}]",
        "loop({trips}, lambda i, a: [a + ({x}.flatten()[: {trips}] * {s}.flatten()[: {trips} * 1]).sum()], "
        "{x}.sum())[0]",
        "paddle.concat([{x}.flatten()[:0], paddle.masked_select({s}, {c})])",
        "{x}.flatten()[: {trips}] * {s}.flatten()[:1]", "{x}.flatten()[: {trips}] + {s}.flatten()[: {trips} * 1]",
    ),
}  # fmt: skip

REGIONS = {
    "bifc": (
        "cond({c}.any(), lambda: {x} * {s}, lambda: {x} + {y})", "loop({trips}, lambda i, a, b: [b, a], {x}, {s})[0]",
        "read(array_of({x}, {s}, {x} * {s}), integer(0) + {trips} % 3)", "paddle.stack(array_of({x}, {s}))",
        "read(write({x} * {y}, integer(0) + {trips} % 2, array_of({s}, {x})), integer(1))",
        "loop({trips}, lambda i, a: [paddle.concat([a, {x}], {axis})], {x})[0]",
    ),
    "i": ("loop({trips}, lambda i, a, b: [a * {y} + b, a + i.astype(a.dtype)], {x}, {s})[{flag}]",),
    "fc": (
        "loop({trips}, lambda i, a, b: [b, a * paddle.tanh({y})], {x}, {s})[{flag}]",
        "loop({trips}, lambda i, a, b: [paddle.flip(a, {axes}) - 0.5 * b, a], {x}, {s})[{flag}] * 0.5",
        "loop({trips}, lambda i, a, b: [a / (1 + b * b), b], {x}, {s})[0]",
        "loop({trips}, lambda i, a: [paddle.sin(a) + {x}.mean({axes}, True)], {s}, budget=200)[0]",
        "loop({trips}, lambda i, a: [a + read(array_of({x}, {s}), i % 2) * 0.5], {x})[0]",
        "loop({trips}, lambda i, a: [a * 0.5 + {x}], {s}.sum())[0].sum()",
        "cond({c}.any(), lambda: {x}[:1], lambda: paddle.sin({x}))", "array_slope({x}, {s})",
        "cond(paddle.numel({x}) == {count}, lambda: {x}.reshape([{count}]).mean(), lambda: {x}.sum())",
    ),
}  # fmt: skip

DRAWS = {
    "f": (
        "F.dropout({x}, 0.3)", "{x} + paddle.rand(paddle.shape({x})).astype({x}.dtype)",
        "paddle.poisson(F.sigmoid({x}).detach() * 4)", "paddle.standard_gamma(F.sigmoid({x}).detach() + 1)",
        "paddle.binomial(paddle.full_like({x}, 5), F.sigmoid({x}).detach())",
    ),
}  # fmt: skip
