import numpy as np
from scipy import special

import piragua as paddle
from ops.table.common import SHAPE
from piragua.testing import Input, OpCase

POSITIVE = Input(SHAPE, domain=(0.75, 14))
NEGATIVE = Input(SHAPE, domain=(-2.6, -2.4))
# Bessel functions change their method at 20, and the scaled ones have a kink at 0.
WIDE = Input(SHAPE, domain=(0.25, 30), either_sign=True)
SHAPES = Input(SHAPE, domain=(0.75, 14), differentiable=False)


def function(name, reference, *inputs, **options):
    return OpCase(name, getattr(paddle, name.split()[0]), reference, inputs, **options)


ROWS = [
    function("lgamma", special.gammaln, POSITIVE),
    function("gammaln of negative numbers", special.gammaln, NEGATIVE, ulps=16),
    function("digamma", special.digamma, POSITIVE),
    OpCase("polygamma", lambda x: paddle.polygamma(x, 2), lambda x: special.polygamma(2, x), [POSITIVE]),
    OpCase(
        "multigammaln",
        lambda x: paddle.multigammaln(x, 3),
        lambda x: sum(special.gammaln(x - k / 2) for k in range(3)) + 1.5 * np.log(np.pi),
        [Input(SHAPE, domain=(1.75, 9))],
    ),
    function("gammainc", special.gammainc, SHAPES, POSITIVE, ulps=16),
    function("gammaincc", special.gammaincc, SHAPES, Input(SHAPE[1:], domain=(0.75, 14)), ulps=16),
    function("i0", special.i0, Input(SHAPE, domain=(-6, 6))),
    function("i1", special.i1, Input(SHAPE, domain=(-6, 6))),
    function("i0e", special.i0e, WIDE),
    function("i1e", special.i1e, WIDE),
]
