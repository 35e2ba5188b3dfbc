"""Learning-rate schedules: their rates, their state, and what they refuse."""

import numpy as np

from parity.harness import case, error_of, normal

SCHEDULES = {
    "noam": lambda lr: lr.NoamDecay(64, 10, 2.0),
    "piecewise": lambda lr: lr.PiecewiseDecay([3, 10], [0.3, 0.2, 0.15, 0.1]),
    "natural": lambda lr: lr.NaturalExpDecay(0.5, 0.1),
    "inverse": lambda lr: lr.InverseTimeDecay(0.5, 0.1, last_epoch=4),
    "polynomial": lambda lr: lr.PolynomialDecay(0.5, 20, 0.01, 0.9),
    "polynomial cycle": lambda lr: lr.PolynomialDecay(0.5, 7, power=2, cycle=True),
    "warmup": lambda lr: lr.LinearWarmup(0.4, 5, 0, 0.5),
    "warmup cosine": lambda lr: lr.LinearWarmup(lr.CosineAnnealingDecay(0.5, 30), 5, 0.1, 0.5),
    "exponential": lambda lr: lr.ExponentialDecay(1, 0.9),
    "multistep": lambda lr: lr.MultiStepDecay(0.5, [2, 9, 30], 0.3),
    "step": lambda lr: lr.StepDecay(0.5, 6, 0.3),
    "lambda": lambda lr: lr.LambdaDecay(0.5, lambda epoch: 1 / (1 + epoch)),
    "multiplicative": lambda lr: lr.MultiplicativeDecay(0.5, lambda epoch: epoch / (1 + epoch)),
    "cosine": lambda lr: lr.CosineAnnealingDecay(0.5, 12, 0.01),
    "one cycle": lambda lr: lr.OneCycleLR(0.5, 50),
    "three phases": lambda lr: lr.OneCycleLR(0.5, 50, 10, 0.01, 0.25, "linear", True),
    "cyclic": lambda lr: lr.CyclicLR(0.1, 0.5, 4),
    "cyclic halving": lambda lr: lr.CyclicLR(0.1, 0.5, 4, 7, "triangular2"),
    "cyclic shrinking": lambda lr: lr.CyclicLR(0.1, 0.5, 4, mode="exp_range", exp_gamma=0.95),
    "cyclic scaled": lambda lr: lr.CyclicLR(0.1, 0.5, 4, scale_fn=lambda cycle: 1 / cycle),
    "linear": lambda lr: lr.LinearLR(0.5, 20, 0.2, 0.9),
    "restarts": lambda lr: lr.CosineAnnealingWarmRestarts(0.5, 6),
    "longer restarts": lambda lr: lr.CosineAnnealingWarmRestarts(0.5, 3, 2, 0.01),
}
REFUSED = [
    ("NoamDecay", 0, 10),
    ("PiecewiseDecay", [], [0.1]),
    ("PiecewiseDecay", [1], [0.1]),
    ("NaturalExpDecay", 0.5, 0),
    ("InverseTimeDecay", "0.5", 0.1),
    ("InverseTimeDecay", -0.5, 0.1),
    ("PolynomialDecay", 0.5, 2.5),
    ("LinearWarmup", None, 5, 0, 0.5),
    ("LinearWarmup", 0.5, 0, 0, 0.5),
    ("LinearWarmup", 0.5, 5, 0.5, 0.5),
    ("ExponentialDecay", 0.5, 1.0),
    ("MultiStepDecay", 0.5, 3),
    ("MultiStepDecay", 0.5, [3, 3]),
    ("StepDecay", 0.5, 0),
    ("LambdaDecay", 0.5, 0.9),
    ("MultiplicativeDecay", 0.5, 0.9),
    ("ReduceOnPlateau", 0.5, "lowest"),
    ("ReduceOnPlateau", 0.5, "min", 1.0),
    ("CosineAnnealingDecay", 0.5, 2.0),
    ("CosineAnnealingDecay", 0.5, 0),
    ("OneCycleLR", 0.5, 0),
    ("OneCycleLR", 0.5, 10, 25, 0.0, 0.5, "cos", True),
    ("OneCycleLR", 0.5, 10, 25, 0.0, 0.3, "sin"),
    ("CyclicLR", 0.1, 0.5, 2.0),
    ("CyclicLR", 0.1, 0.5, 2, 2, "square"),
    ("LinearLR", 0.5, 10, 0),
    ("CosineAnnealingWarmRestarts", 0.5, 3, 1.5),
]


def as_arrays(state):
    return {key: as_arrays(each) if isinstance(each, dict) else np.array(each, float) for key, each in state.items()}


def rates_of(schedule, epochs):
    rates = [schedule()]
    for epoch in epochs:
        schedule.step(epoch)
        rates.append(schedule())
    return np.array(rates, float)


@case("eager", variants=SCHEDULES, rtol=1e-9, atol=1e-12)
def rates(paddle, make):
    schedule = make(paddle.optimizer.lr)
    results = [rates_of(schedule, [None] * 50), as_arrays(schedule.state_dict())]
    # Paddle's LinearLR is right only for one epoch after the other.
    if type(schedule).__name__ != "LinearLR":
        results.append(rates_of(schedule, [17, None, 2, None, 40]))
    return results


@case("eager", rtol=1e-9)
def fractions_of_epochs(paddle):
    return rates_of(paddle.optimizer.lr.CosineAnnealingWarmRestarts(0.5, 2, 3), [0.25, 1.5, None, 7.75, None, 30.5])


@case("eager", variants={"min": ("min", "rel"), "max": ("MAX", "abs")})
def plateau(paddle, modes):
    schedule = paddle.optimizer.lr.ReduceOnPlateau(1.0, modes[0], 0.5, 2, 0.1, modes[1], 2, 0.01)
    states = []
    for epoch, metric in enumerate(3 + normal(60)):
        schedule.step([paddle.to_tensor(metric), metric, float(metric)][epoch % 3])
        states.append(as_arrays(schedule.state_dict()))
    return states, error_of(lambda: schedule.step([1.0])), error_of(lambda: schedule.step(np.ones(2)))


@case("eager")
def refusals(paddle):
    def refusal(name, *arguments):
        return name, error_of(lambda: getattr(paddle.optimizer.lr, name)(*arguments))

    return [refusal(*row) for row in REFUSED]
