"""In-place ops are derived from their pure twins, so one precision of the twin's row is enough for each."""

import dataclasses

import piragua as paddle
from ops.table import arithmetic, cumulative, elementwise, special, statistics

PURE_ROWS = {
    row.name: row for family in (arithmetic, cumulative, elementwise, special, statistics) for row in family.ROWS
}

# The name of each pure row, and the arguments that it passes after its inputs.
ARGUMENTS = {
    "pow 3": (3,),
    "cumprod": (1,),
    "polygamma": (2,),
    "multigammaln": (3,),
    "renorm": (3, 1, 3.5),
    **dict.fromkeys(("lgamma", "gammaln of negative numbers", "digamma", "gammainc", "gammaincc", "i0"), ()),
    **dict.fromkeys(("copysign", "ldexp", "hypot", "lerp", "logit", "sinc", "gcd", "lcm"), ()),
}
# Their gradients read what is overwritten: the only operand, one of two, and both the operand and the result.
CHECKED_BACKWARD = ("lgamma_", "hypot_", "cumprod_")


def overwriting(pure, arguments, prepare=paddle.assign):
    name = f"{pure.covered_ops[0]}_"

    def function(x, *others):
        target = prepare(x)
        assert getattr(paddle.tensor, name)(target, *others, *arguments) is target
        return target

    return dataclasses.replace(
        pure, name=name, function=function, dtypes=pure.dtypes[:1], order=int(name in CHECKED_BACKWARD)
    )


ROWS = [
    *(overwriting(PURE_ROWS[name], arguments) for name, arguments in ARGUMENTS.items()),
    overwriting(PURE_ROWS["cumsum"], (), lambda x: paddle.assign(paddle.flatten(x))),
    overwriting(PURE_ROWS["nan_to_num"], (3, 5), lambda x: elementwise.with_non_finite(x, paddle.where)),
]
