"""The row of an in-place op is that of its pure twin, run on a copy of the first input."""

import dataclasses

import piragua as paddle
from ops.table import activation, arithmetic, creation, elementary
from piragua import _core
from piragua.testing.dtypes import COMPLEX, INEXACT

PURE_ROWS = {row.name: row for family in (elementary, arithmetic, activation, creation) for row in family.ROWS}

# The attributes that the pure row passes.
ATTRIBUTES = {"scale": (3, 2), "clip": (-0.5, 1.25), "increment": (3,), "fill": (3,)}
# These give a result of the operand's own dtype for integers too.
KEEP_INTEGERS = {"add", "subtract", "multiply", "scale", "increment", "fill", "negative", "bitwise_not", "abs"}


def overwriting(name):
    pure = PURE_ROWS[name]

    def function(x, *others):
        target = paddle.assign(x)
        assert _core.ops[f"{name}_"](target, *others, *ATTRIBUTES.get(name, ())) is target
        return target

    dtypes = [dtype for dtype in pure.dtypes if dtype in INEXACT or name in KEEP_INTEGERS]
    if name == "abs":
        dtypes = [dtype for dtype in dtypes if dtype not in COMPLEX]
    return dataclasses.replace(pure, name=f"{name}_", function=function, dtypes=dtypes)


ROWS = [overwriting(name) for name in PURE_ROWS if f"{name}_" in _core.ops]
