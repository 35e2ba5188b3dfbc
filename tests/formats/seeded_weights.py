"""Seeded weights for a PIR JSON model that has none. Needs only NumPy, so it runs in Paddle's environment too.

Plain random weights make a deep net's activations vanish or overflow, and then any two frameworks agree. So a small
stand-in for each feature map is carried through the program, and each filter is scaled to give it unit size.
"""

import json
import shutil
import struct
from pathlib import Path

import numpy as np

DTYPES = {
    "bool": ("?", 0),
    "i32": ("<i4", 2),
    "i64": ("<i8", 3),
    "f16": ("<f2", 4),
    "f32": ("<f4", 5),
    "f64": ("<f8", 6),
}
# Stand-ins have these sizes and then the channels, whatever the strides were.
PLACES = (1, 8, 8)
# What an activation receives: how much it varies, and around what. Near zero, hardswish amplifies large values more
# than small ones, and a deep stack of them blows up.
SPREAD, CENTRE = 0.6, 1.0
BIAS = 0.3

ACTIVATIONS = {
    "relu": lambda x: np.maximum(x, 0),
    "relu6": lambda x: np.clip(x, 0, 6),
    "prelu": lambda x: np.maximum(x, x / 4),
    "hardswish": lambda x: x * np.clip(x / 6 + 0.5, 0, 1),
    "hardsigmoid": lambda x: np.clip(x / 6 + 0.5, 0, 1),
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "swish": lambda x: x / (1 + np.exp(-x)),
}
UNCHANGED = {"assign", "dropout", "nearest_interp", "bilinear_interp", "pad3d", "squeeze", "unsqueeze"}


def _operations(block):
    for op in block["ops"]:
        yield op
        for region in op.get("regions", []):
            yield from _operations(region["blocks"][0])


def _convolve(x, filters):
    outputs, inputs, height, width = filters.shape
    groups = x.shape[-1] // inputs
    taps = np.stack([np.roll(x, (i, j), (1, 2)) for i in range(height) for j in range(width)], -1)
    taps = taps.reshape(-1, groups, inputs * height * width).transpose(1, 0, 2)
    y = taps @ filters.reshape(groups, outputs // groups, -1).transpose(0, 2, 1)
    return y.transpose(1, 0, 2).reshape(*PLACES, outputs)


class _Seeder:
    def __init__(self, seed):
        self.random = np.random.default_rng(seed)
        # By value id. `weights` holds the parameters and their reshaped forms, which share their memory.
        self.weights, self.maps = {}, {}
        # The matrix of the linear layer that gave each value.
        self.matrices = {}

    def declare(self, value):
        dims = value["TT"]["D"][1]
        scale = BIAS if len(dims) < 2 else np.prod(dims[1:] if len(dims) > 2 else dims[0]) ** -0.5
        self.weights[value["%"]] = np.array(self.random.standard_normal(dims) * scale)
        return self.weights[value["%"]]

    def near_one(self, *values):
        for weight in (self.weights[value] for value in values if value in self.weights):
            weight[...] = self.random.uniform(0.9, 1.1, weight.shape)

    def map_of(self, value, channels):
        known = self.maps.get(value)
        if isinstance(known, np.ndarray) and known.shape[-1] == channels:
            return known
        return self.random.standard_normal((*PLACES, channels))

    def convolution(self, x, filters, groups):
        y = _convolve(self.map_of(x, filters.shape[1] * groups), filters)
        squares = y.var((0, 1, 2))
        if squares.mean() < 1e-12:  # a pooled map
            squares = np.mean(y**2, (0, 1, 2))
        # The mean keeps a channel that is nearly dead here from getting a huge filter.
        scale = SPREAD * (0.5 * squares + 0.5 * squares.mean() + 1e-6) ** -0.5
        filters *= scale[:, None, None, None]
        return y * scale

    def arithmetic(self, function, operands):
        if function is np.multiply:
            self.near_one(*operands)
        a, b = (self.weights[value].ravel() if value in self.weights else self.maps.get(value) for value in operands)
        if a is None or b is None or len({a.shape[-1], b.shape[-1]} - {1}) > 1:
            return None
        if function is np.add and operands[1] in self.weights and a.ndim == 4 and b.size == a.shape[-1] > 1:
            b += CENTRE - a.mean((0, 1, 2))
        y = function(a, b)
        return y if y.ndim == 4 else None

    def follow(self, op):
        """The stand-in for the op's first result, or None if there is nothing better than fresh noise."""
        name, operands = op["#"].split(".", 1)[1].rstrip("_"), [operand["%"] for operand in op["I"]]
        attributes = {entry["N"]: entry["AT"].get("D") for entry in op["A"]}
        weights = [self.weights.get(value) for value in operands]
        x = self.maps.get(operands[0]) if operands else None
        if name == "reshape" and weights[0] is not None:
            self.weights[op["O"][0]["%"]] = weights[0]
        elif name in ("conv2d", "depthwise_conv2d") and weights[1] is not None:
            return self.convolution(operands[0], weights[1], attributes["groups"])
        elif name == "conv2d_transpose" and weights[1] is not None:
            taps = np.prod(weights[1].shape[2:]) / np.prod([stride["D"] for stride in attributes["strides"]])
            weights[1] *= (taps * len(weights[1]) / attributes["groups"] / 2) ** -0.5 / weights[1].std()
        elif name == "batch_norm" and all(weight is not None for weight in weights[1:5]):
            self.near_one(*operands[2:4])
            mean, variance, scale, bias = weights[1:5]
            x = self.map_of(operands[0], len(mean))
            mean[...] = x.mean((0, 1, 2))
            bias += CENTRE
            return (x - mean) / np.sqrt(variance) * scale + bias
        elif name in ("layer_norm", "group_norm", "instance_norm"):
            self.near_one(operands[1])
        elif name == "matmul" and weights[1] is not None:
            self.matrices[op["O"][0]["%"]] = weights[1]
        elif name == "add" and operands[0] in self.matrices:
            self.matrices[op["O"][0]["%"]] = self.matrices[operands[0]]
        elif name == "softmax" and operands[0] in self.matrices:
            # Thousands of even probabilities would all lie within a test's tolerance of zero.
            self.matrices[operands[0]] *= 4
        elif name in ("add", "multiply"):
            return self.arithmetic(getattr(np, name), operands)
        elif name == "combine":
            return [self.maps.get(value) for value in operands]
        elif name == "concat" and x is not None and all(part is not None for part in x):
            return np.concatenate(x, -1)
        elif x is not None and name == "pool2d":
            return np.broadcast_to(x.mean((1, 2), keepdims=True), x.shape) if attributes["adaptive"] else x
        elif x is not None and name in ACTIVATIONS:
            return ACTIVATIONS[name](x)
        return x if name in UNCHANGED else None


def seeded_weights(program_file, seed=0):
    """The arrays, by name."""
    program = json.loads(Path(program_file).read_text(encoding="utf-8-sig"))["program"]
    seeder, parameters = _Seeder(seed), {}
    for op in _operations(program["regions"][0]["blocks"][0]):
        if op["#"] == "p":
            dtype = DTYPES[op["O"]["TT"]["D"][0]["#"].removeprefix("0.t_")][0]
            parameters[op["A"][3]] = seeder.declare(op["O"]), dtype
        elif op["O"]:
            seeder.maps[op["O"][0]["%"]] = seeder.follow(op)
    return {name: weight.astype(dtype) for name, (weight, dtype) in parameters.items()}


def _varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)


def pdiparams_bytes(weights):
    codes = {np.dtype(dtype): code for dtype, code in DTYPES.values()}
    parts = []
    for _, array in sorted(weights.items()):
        descriptor = bytes([8, codes[array.dtype]]) + b"".join(b"\x10" + _varint(size) for size in array.shape)
        parts += [bytes(16), struct.pack("<i", len(descriptor)), descriptor, array.tobytes()]
    return b"".join(parts)


def with_weights(folder, scratch, seed=0):
    """`folder` itself if it has a .pdiparams file; else a copy of it under `scratch`, which has a seeded one."""
    folder = Path(folder)
    if any(folder.glob("*.pdiparams")):
        return folder
    copy = Path(scratch) / folder.name
    copy.mkdir(parents=True, exist_ok=True)
    for file in folder.iterdir():
        shutil.copyfile(file, copy / file.name)
    (program,) = copy.glob("*.json")
    program.with_suffix(".pdiparams").write_bytes(pdiparams_bytes(seeded_weights(program, seed)))
    return copy
