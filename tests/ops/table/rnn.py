import numpy as np

import piragua as paddle
from ops.table.common import NEEDS_AXES, parameter
from piragua.testing import Input, OpCase, fixed

STEPS, BATCH, FEATURES, HIDDEN = 4, 3, 2, 5


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def step(mode, given, own, h, c):
    if mode == "LSTM":
        i, f, g, o = np.split(given + own, 4, -1)
        c = sigmoid(f) * c + sigmoid(i) * np.tanh(g)
        return sigmoid(o) * np.tanh(c), c
    if mode == "GRU":
        r, z, _ = np.split(sigmoid(given + own), 3, -1)
        return z * h + (1 - z) * np.tanh(given[:, -HIDDEN:] + r * own[:, -HIDDEN:]), c
    return np.tanh(given + own) if mode == "RNN_TANH" else np.maximum(given + own, 0), c


def reference(mode, directions, x, states, weights, lengths):
    last, half = [], len(weights) // 2
    for layer in range(half // 2 // directions):
        outputs = np.zeros((*x.shape[:2], directions, HIDDEN))
        for direction in range(directions):
            row = layer * directions + direction
            h, c = states[0][row], states[-1][row]
            for time in range(len(x))[:: 1 - 2 * direction]:
                given = x[time] @ weights[2 * row].T + weights[half + 2 * row]
                own = h @ weights[2 * row + 1].T + weights[half + 2 * row + 1]
                runs = True if lengths is None else (time < lengths)[:, None]
                h, c = (np.where(runs, new, old) for new, old in zip(step(mode, given, own, h, c), (h, c), strict=True))
                outputs[time, :, direction] = np.where(runs, h, 0)
            last.append((h, c))
        x = outputs.reshape(*x.shape[:2], directions * HIDDEN)
    return [x, *(np.stack(rows) for rows in list(zip(*last, strict=True))[: len(states)])]


def row(mode, layers=1, directions=1, lengths=None, order=1):
    gates, state_count = {"LSTM": 4, "GRU": 3}.get(mode, 1) * HIDDEN, 2 if mode == "LSTM" else 1
    widths = [directions * HIDDEN if layer else FEATURES for layer in range(layers) for _ in range(directions)]
    shapes = [(gates, columns) for width in widths for columns in (width, HIDDEN)] + [(gates,)] * (2 * len(widths))
    inputs = [Input((STEPS, BATCH, FEATURES)), *[Input((len(widths), BATCH, HIDDEN))] * state_count]
    inputs += [parameter(shape, domain=(-0.5, 0.5)) for shape in shapes] + ([fixed(lengths)] if lengths else [])

    def parts(x, *rest):
        weights = rest[state_count : state_count + len(shapes)]
        return x, list(rest[:state_count]), list(weights), rest[-1] if lengths else None

    def function(*tensors):
        outputs, _, states = paddle._C_ops.rnn(
            *parts(*tensors), None, 0, directions == 2, FEATURES, HIDDEN, layers, mode
        )
        return [outputs, *states]

    empty = [(0, BATCH, FEATURES)] + [each.shape for each in inputs[1:]]
    return OpCase(
        f"rnn {mode}",
        function,
        lambda *arrays: reference(mode, directions, *parts(*arrays)),
        inputs,
        zero_d=NEEDS_AXES,
        empty="its lengths would pass the end" if lengths else empty,
        order=order,
        ulps=8,
    )


ROWS = [
    row("LSTM", order=2),
    row("GRU", directions=2, lengths=[4, 2, 0]),
    row("RNN_TANH", layers=2),
    row("RNN_RELU", order=0),
]
ROWS += [
    OpCase(
        "checked_lengths",
        lambda lengths: paddle._C_ops.checked_lengths(lengths, [9], paddle.shape(lengths)),
        lambda lengths: lengths.astype("int64"),
        [Input((5,), domain=(0, 9))],
        ("int32", "int64"),
        NEEDS_AXES,
    )
]
