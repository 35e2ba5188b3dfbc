import numpy as np

from parity.harness import case, evaluate, normal

NAMES = ("sum", "mean", "prod", "max", "min")
AXES = {"all": {}, "last": {"axis": -1}, "two": {"axis": [0, 2]}, "kept": {"axis": 1, "keepdim": True}}


@case(variants={f"{name}_{label}": (name, options) for name in NAMES for label, options in AXES.items()})
def over_axes(paddle, variant):
    name, options = variant
    return evaluate(paddle, lambda x: getattr(paddle, name)(x, **options), normal(2, 3, 4))


@case(variants={f"{name}_{axis}": (name, axis) for name in NAMES for axis in (None, -1)})
def zero_dimensional(paddle, variant):
    name, axis = variant
    return evaluate(paddle, lambda x: getattr(paddle, name)(x, axis=axis), normal())


EMPTY = [(name, 1) for name in NAMES] + [(name, axis) for name in ("sum", "mean", "prod") for axis in (None, 0)]


@case(variants={f"{name}_{axis}": (name, axis) for name, axis in EMPTY})
def empty(paddle, variant):
    name, axis = variant
    return evaluate(paddle, lambda x: getattr(paddle, name)(x, axis=axis), normal(0, 3))


@case(variants={"max": "max", "min": "min"})
def ties_each_get_the_whole_gradient(paddle, name):
    return evaluate(paddle, lambda x: getattr(paddle, name)(x, axis=1), np.array([[1, 3, 3], [2, 2, 5]], "float32"))


@case(variants={dtype: dtype for dtype in ("bool", "int32", "int64")})
def sum_of_integers(paddle, dtype):
    return evaluate(paddle, lambda x: paddle.sum(x, axis=0), np.arange(6).reshape(2, 3).astype(dtype), gradients=False)


@case(variants={name: name for name in ("argmax", "argmin")})
def positions(paddle, name):
    x = np.array([[1, 3, 3], [2, 2, 5]], "float32")
    return evaluate(paddle, lambda x: getattr(paddle, name)(x, axis=1), x, gradients=False)
