"""One step of each optimizer op, on copies of its operands. The results are their new contents."""

import dataclasses

import numpy as np

import piragua as paddle
from ops.table.common import MATRIX, POSITIVE
from piragua import _C_ops
from piragua.testing import OpCase, fixed
from piragua.testing.dtypes import HALVES

SINGLE_AND_DOUBLE = ("float32", "float64")
RATE, BETA1, BETA2, EPSILON, RATIO, DECAY = 0.125, 0.75, 0.875, 0.01, 0.5, 0.3
STATE = {
    "moment1": MATRIX,
    "moment2": POSITIVE,
    "beta1_pow": fixed([BETA1**2], None),
    "beta2_pow": fixed([BETA2**2], None),
}


def in_float32(spec):
    return dataclasses.replace(spec, dtype="float32")


def adamw_step(grad, param, moment1, moment2, beta1_pow, beta2_pow, moment2_max=None, master_param=None, decay=DECAY):
    state = {"moment1": BETA1 * moment1 + (1 - BETA1) * grad, "moment2": BETA2 * moment2 + (1 - BETA2) * grad**2}
    state["moment2_max"] = state["moment2"] if moment2_max is None else np.maximum(moment2_max, state["moment2"])
    direction = state["moment1"] / (1 - beta1_pow[0]) / (np.sqrt(state["moment2_max"] / (1 - beta2_pow[0])) + EPSILON)
    weights = param if master_param is None else master_param
    weights = weights - RATE * RATIO * (decay * weights + direction)
    return {
        **state,
        "param": weights,
        "master_param": weights,
        "beta1_pow": beta1_pow * BETA1,
        "beta2_pow": beta2_pow * BETA2,
    }


def adamw(title, state, dtypes=SINGLE_AND_DOUBLE, with_decay=True, skips=None):
    updated = {"param": MATRIX, **state}

    def function(grad, *tensors):
        copies = {name: paddle.assign(tensor) for name, tensor in zip(updated, tensors, strict=True)}
        numbers = {"learning_rate": RATE, "beta1": BETA1, "beta2": BETA2, "epsilon": EPSILON, "lr_ratio": RATIO}
        skip_update = None if skips is None else paddle.full([1], skips, "bool")
        _C_ops.adamw_(grad=grad, **copies, **numbers, coeff=DECAY, with_decay=with_decay, skip_update=skip_update)
        return list(copies.values())

    def reference(grad, *arrays):
        stepped = adamw_step(grad, **dict(zip(updated, arrays, strict=True)), decay=DECAY * with_decay)
        return arrays if skips else [stepped[name] for name in updated]

    result_dtypes = [spec.dtype for spec in updated.values()]
    return OpCase(
        f"adamw_ {title}",
        function,
        reference,
        [MATRIX, *updated.values()],
        dtypes,
        result_dtypes=result_dtypes,
        order=0,
    )


def sgd(param, rate, grad, *master):
    copies = [paddle.assign(tensor) for tensor in (param, *master)]
    _C_ops.sgd_(copies[0], rate, grad, *copies[1:])
    return copies


HALF_STATE = {name: in_float32(spec) for name, spec in STATE.items()}

ROWS = [
    adamw("with decay", STATE),
    adamw("without decay", STATE, with_decay=False, skips=False),
    adamw("skipped", STATE, skips=True),
    adamw("amsgrad", {**STATE, "moment2_max": POSITIVE}),
    adamw("on halves", HALF_STATE, HALVES),
    adamw("on a master copy", {**HALF_STATE, "master_param": in_float32(MATRIX)}, HALVES),
    OpCase("sgd_", sgd, lambda param, rate, grad: param - rate * grad, [MATRIX, fixed(0.3, None), MATRIX], order=0),
    OpCase(
        "sgd_ on a master copy",
        sgd,
        lambda param, rate, grad, master: [master - rate * grad] * 2,
        [MATRIX, fixed(0.3, "float32"), MATRIX, in_float32(MATRIX)],
        HALVES,
        result_dtypes=[None, "float32"],
        order=0,
    ),
]
