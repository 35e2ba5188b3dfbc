"""One step of the optimizer ops other than `sgd_` and `adamw_`, against the formulas of their papers."""

import dataclasses

import numpy as np

import piragua as paddle
from ops.table.common import MATRIX, POSITIVE
from piragua import _C_ops
from piragua.testing import OpCase, fixed

RATE, BETA1, BETA2, EPSILON, DECAY = 0.125, 0.75, 0.875, 0.01, 0.3
BETAS = {"learning_rate": RATE, "beta1": BETA1, "beta2": BETA2, "epsilon": EPSILON}
MOMENTS = {"moment1": MATRIX, "moment2": POSITIVE}
POWERS = {"beta1_pow": fixed([BETA1**2], None), "beta2_pow": fixed([BETA2**2], None)}


def row(title, reference, operands, filled=None, dtypes=("float32", "float64"), **settings):
    """The results are the new contents of `operands` but the gradient, then of the tensors that `filled` describes."""
    specs, filled = {"param": MATRIX, "grad": MATRIX, **operands}, filled or {}
    specs = {name: spec for name, spec in specs.items() if spec is not None}

    def function(*tensors):
        copies = {name: paddle.assign(tensor) for name, tensor in zip(specs, tensors, strict=True)}
        copies |= {name: paddle.full_like(tensors[0], value) for name, value in filled.items()}
        getattr(_C_ops, title.split()[0])(**copies, **settings)
        return [tensor for name, tensor in copies.items() if name != "grad"]

    result_dtypes = [spec.dtype for name, spec in specs.items() if name != "grad"] + [None] * len(filled)
    return OpCase(title, function, reference, list(specs.values()), dtypes, result_dtypes=result_dtypes, order=0)


def moments(g, m, v):
    return BETA1 * m + (1 - BETA1) * g, BETA2 * v + (1 - BETA2) * g**2


def momentum(p, g, velocity):
    g = g / 2 + DECAY * p
    velocity = BETA1 * velocity + g
    return p - RATE * (g + BETA1 * velocity), velocity


def adagrad(p, g, total):
    return p - RATE * g / (np.sqrt(total + g**2) + EPSILON), total + g**2


def adadelta(p, g, squares, updates):
    squares = BETA2 * squares + (1 - BETA2) * g**2
    update = np.sqrt(updates + EPSILON) / np.sqrt(squares + EPSILON) * g
    return p - RATE * update, squares, BETA2 * updates + (1 - BETA2) * update**2


def rmsprop(p, g, squares, velocity, mean):
    squares, mean = BETA2 * squares + (1 - BETA2) * g**2, BETA2 * mean + (1 - BETA2) * g
    velocity = BETA1 * velocity + RATE * g / np.sqrt(squares - mean**2 + EPSILON)
    return p - velocity, squares, velocity, mean


def adam(p, g, m, v, power1, power2):
    m, v = moments(g, m, v)
    step = m / (1 - power1[0]) / (np.sqrt(v / (1 - power2[0])) + EPSILON)
    return p - RATE * step, m, v, power1 * BETA1, power2 * BETA2


def adamax(p, g, m, norm, power):
    m, norm = BETA1 * m + (1 - BETA1) * g, np.maximum(abs(g), BETA2 * norm + EPSILON)
    return p - RATE / (1 - power[0]) * m / norm, m, norm, power


def lamb(p, g, *state):
    moved, *state = adam(p, g, *state)
    direction = (p - moved) / RATE + DECAY * p
    trust = np.linalg.norm(p) / np.linalg.norm(direction) if p.size else 1
    return p - RATE * trust * direction, *state


def mu(step):
    return BETA1 * (1 - 0.96 ** (step * DECAY) / 2)


def nadam(p, g, m, v):
    """The third step."""
    (m, v), product = moments(g, m, v), mu(1) * mu(2) * mu(3)
    ahead = mu(4) * m / (1 - product * mu(4)) + (1 - mu(3)) * g / (1 - product)
    moved = p - RATE * ahead / (np.sqrt(v / (1 - BETA2**3)) + EPSILON)
    return moved, m, v, *(np.full_like(p, each) for each in (0.96**3, BETA2**3, product))


def radam_powers(step):
    return {"beta1_pow": BETA1**step, "beta2_pow": BETA2**step, "rho": step * BETA2**step / (1 - BETA2**step)}


def radam(p, g, m, v):
    """The ninth step."""
    (m, v), powers, most = moments(g, m, v), radam_powers(9), 2 / (1 - BETA2) - 1
    rho = most - 2 * powers["rho"]
    rectifier = np.sqrt((rho - 4) * (rho - 2) * most / ((most - 4) * (most - 2) * rho))
    step = m / (1 - BETA1**9) * rectifier * np.sqrt(1 - BETA2**9) / (np.sqrt(v) + EPSILON)
    return p - RATE * step, m, v, *(np.full_like(p, each) for each in powers.values())


def rprop(p, g, previous, rates, limits, etas):
    rates = np.clip(rates * np.select([g * previous > 0, g * previous < 0], etas[::-1], 1), *limits)
    g = np.where(g * previous < 0, 0, g)
    return p - np.sign(g) * rates, g, rates, limits, etas


def asgd(p, g, total, leaving):
    return p - RATE / 3 * (total - leaving + g), total - leaving + g, g


def average(p, first, second, third, summed, earlier, updates):
    """The step that fills a window."""
    return p, 0 * first, 0 * second, first + second + p, 0 * summed, summed + 1, updates + 1


ROWS = [
    row(
        "momentum_",
        momentum,
        {"velocity": MATRIX},
        learning_rate=RATE,
        mu=BETA1,
        use_nesterov=True,
        regularization_method="l2_decay",
        regularization_coeff=DECAY,
        rescale_grad=0.5,
    ),
    row("adagrad_", adagrad, {"moment": POSITIVE}, learning_rate=RATE, epsilon=EPSILON),
    row(
        "adadelta_",
        adadelta,
        {"avg_squared_grad": POSITIVE, "avg_squared_update": POSITIVE},
        learning_rate=RATE,
        rho=BETA2,
        epsilon=EPSILON,
    ),
    row(
        "rmsprop_",
        rmsprop,
        {"mean_square": POSITIVE, "moment": MATRIX, "mean_grad": dataclasses.replace(MATRIX, domain=(-0.1, 0.1))},
        learning_rate=RATE,
        epsilon=EPSILON,
        decay=BETA2,
        momentum=BETA1,
        centered=True,
    ),
    row("adam_", adam, MOMENTS | POWERS, **BETAS),
    row("adamax_", adamax, {"moment": MATRIX, "inf_norm": POSITIVE, "beta1_pow": POWERS["beta1_pow"]}, **BETAS),
    row("lamb_", lamb, MOMENTS | POWERS, **BETAS, weight_decay=DECAY),
    row(
        "nadam_",
        nadam,
        MOMENTS,
        {"momentum_decay_pow": 0.96**2, "beta2_pow": BETA2**2, "mu_product": mu(1) * mu(2)},
        **BETAS,
        momentum_decay=DECAY,
    ),
    row("radam_", radam, MOMENTS, radam_powers(8), **BETAS),
    row(
        "rprop_",
        rprop,
        {
            "prev": MATRIX,
            "learning_rate": POSITIVE,
            "learning_rate_range": fixed([0.5, 1.5], None),
            "etas": fixed([0.5, 1.25], None),
        },
    ),
    row("asgd_", asgd, {"d": MATRIX, "y": MATRIX}, learning_rate=RATE, n=3),
    row(
        "average_accumulates_",
        average,
        {
            "grad": None,
            "in_sum_1": MATRIX,
            "in_sum_2": MATRIX,
            "in_sum_3": MATRIX,
            "in_num_accumulates": fixed([4], "int64"),
            "in_old_num_accumulates": fixed([3], "int64"),
            "in_num_updates": fixed([9], "int64"),
        },
        average_window=0.5,
        max_average_window=8,
        min_average_window=2,
    ),
]
