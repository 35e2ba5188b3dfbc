"""Seeded random programs, as lines of Python that run both eagerly and statically, so a failure prints as a script."""

import math
import random
from dataclasses import dataclass, field

import numpy as np

import piragua as paddle

SMALL_SIZES = (1, 1, 2, 2, 3, 3, 4, 5, 7, 8, 9, 16, 17)
LARGE_SIZES = (33, 64, 130, 601, 1031)
MOST_ELEMENTS = 150_000
MOST_AXES = 5

UNARY = (
    "paddle.tanh({})", "paddle.sin({})", "F.sigmoid({})", "F.relu({})", "F.softplus({})", "F.hardswish({})", "-{}",
    "paddle.abs({})", "{} * 0.5 + 0.25", "paddle.clip({}, -0.7, 0.9)", "paddle.sqrt(paddle.square({}) + 1)",
)  # fmt: skip
BINARY = (
    "{0} + {1}", "{0} - 0.5 * {1}", "{0} * paddle.tanh({1})", "{0} / (1 + {1} * {1})", "paddle.maximum({0}, {1})",
    "paddle.where({0} > 0.3, {0}, {1})", "{0} + ({1} * 1.7).astype('int32').astype({0}.dtype)",
)  # fmt: skip


@dataclass
class RandomProgram:
    """Inputs named x* are fed and p* are persistable; integer inputs hold zeros and ones."""

    dtype: str
    inputs: dict = field(default_factory=dict)
    declared: dict = field(default_factory=dict)
    lines: list = field(default_factory=list)
    fetches: list = field(default_factory=list)
    differentiated: list = field(default_factory=list)
    largest: int = 0

    def __str__(self):
        head = [
            f"# {name}: {a.dtype}{list(a.shape)}, declared {self.declared[name]}" for name, a in self.inputs.items()
        ]
        return "\n".join([*head, *self.lines, f"# fetch {self.fetches}, differentiate by {self.differentiated}"])


def namespace():
    return {"paddle": paddle, "F": paddle.nn.functional, "while_loop": paddle.static.nn.while_loop}


def draw_array(generator, shape, dtype):
    values = generator.integers(0, 2, shape) if dtype == "int64" else generator.standard_normal(shape)
    return np.asarray(values, dtype)


class _Writer:
    """Each `write_*` method returns an expression of `x`, or None if its op does not suit that shape.

    Every line is run eagerly as it is written, which gives the shapes that later lines must fit.
    """

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.numbers = np.random.default_rng(seed)
        self.program = RandomProgram(self.random.choice(["float32", "float64"]))
        self.sizes = self.random.sample(SMALL_SIZES, 4)
        if self.chance(0.3):
            self.sizes.append(self.random.choice(LARGE_SIZES))
        if self.chance(0.1):
            self.sizes.append(0)
        self.hidden_share = self.random.choice([0, 0.5, 1])
        self.tensors = namespace()
        self.values = []

    def chance(self, probability):
        return self.random.random() < probability

    def size(self):
        return self.random.choice(self.sizes)

    def small(self):
        return self.random.randint(1, 3)

    def axes(self, shape):
        return self.random.sample(range(len(shape)), self.random.randint(1, len(shape)))

    def axis(self, shape):
        return self.random.randrange(-len(shape), len(shape))

    def new_input(self, shape, dtype=None, prefix="x"):
        name = f"{prefix}{len(self.program.inputs)}"
        array = self.program.inputs[name] = draw_array(self.numbers, shape, dtype or self.program.dtype)
        self.program.declared[name] = [-1 if prefix == "x" and self.chance(self.hidden_share) else n for n in shape]
        self.program.largest = max(self.program.largest, array.size)
        self.tensors[name] = paddle.to_tensor(array)
        return name

    def shaped(self, shape):
        """An earlier value of this shape if there is one, so that programs branch and rejoin."""
        found = [name for name in self.values if self.tensors[name].shape == list(shape)]
        return self.random.choice(found) if found and self.chance(0.8) else self.new_input(shape)

    def broadcastable(self, shape):
        if self.chance(0.5):
            return self.shaped(shape)
        return self.shaped([1 if self.chance(0.4) else n for n in shape[self.random.randint(0, len(shape)) :]])

    def index(self, shape):
        items = []
        for size in shape[: self.random.randint(1, len(shape))]:
            forms = [":", ":", "::2", "::-1", f"{size // 3}:", f":{size - size // 3}", "-2:", "::-3"]
            items.append(self.random.choice(forms + [str(self.random.randrange(-size, size))] * 2 if size else forms))
        return ", ".join(items)

    def run(self, line):
        self.program.lines.append(line)
        try:
            exec(line, self.tensors)
        except Exception as error:
            raise AssertionError(f"the last line fails eagerly:\n{self.program}") from error

    def define(self, expression):
        name = f"v{len(self.program.lines)}"
        self.run(f"{name} = {expression}")
        self.program.largest = max(self.program.largest, self.tensors[name].size)
        return name

    def write_unary(self, x, shape):
        return self.random.choice(UNARY).format(x)

    def write_binary(self, x, shape):
        return self.random.choice(BINARY).format(*self.random.sample([x, self.broadcastable(shape)], 2))

    def write_reduction(self, x, shape):
        if shape:
            op = self.random.choice(["sum"] if 0 in shape else ["sum", "mean", "amax", "amin", "logsumexp"])
            return f"paddle.{op}({x}, {self.axes(shape)}, keepdim={self.chance(0.5)})"

    def write_centring(self, x, shape):
        if shape and 0 not in shape:
            return f"{x} - 0.9 * paddle.mean({x}, {self.axes(shape)}, keepdim=True)"

    def write_softmax(self, x, shape):
        if shape:
            return f"F.{self.random.choice(['softmax', 'log_softmax'])}({x}, {self.axis(shape)})"

    def write_reshape(self, x, shape):
        if len(shape) > 1 and self.chance(0.4):
            first = self.random.randrange(len(shape) - 1)
            return f"paddle.flatten({x}, {first}, {first + 1})"
        if not shape or 0 in shape or self.chance(0.3):
            return f"paddle.unsqueeze({x}, {self.random.randint(0, len(shape))})"
        target = self.random.sample(shape, len(shape))
        target[self.axis(shape)] = -1
        return f"paddle.reshape({x}, {target})"

    def write_transpose(self, x, shape):
        return f"paddle.transpose({x}, {self.random.sample(range(len(shape)), len(shape))})"

    def write_slice(self, x, shape):
        if shape:
            return f"{x}[{self.index(shape)}]" if self.chance(0.7) else f"paddle.flip({x}, {self.axes(shape)})"

    def write_pad(self, x, shape):
        if shape:
            return f"F.pad({x}, {[self.random.choice([0, 0, 1, 2]) for _ in shape * 2]}, value=0.5)"

    def write_join(self, x, shape):
        if not shape or self.chance(0.3):
            return f"paddle.stack([{x}, {self.shaped(shape)}], {self.random.randint(0, len(shape))})"
        axis, other = self.axis(shape), list(shape)
        other[axis] = self.random.choice([shape[axis], self.small()])
        parts = [x, self.shaped(other), x][: self.random.randint(2, 3)]
        return f"paddle.concat([{', '.join(self.random.sample(parts, len(parts)))}], {axis})"

    def write_repeat(self, x, shape):
        if shape and self.chance(0.6):
            return f"paddle.tile({x}, {[self.random.choice([1, 1, 2]) for _ in shape]})"
        return f"paddle.expand({x}, {[self.small()] + [-1] * len(shape)})"

    def write_gather(self, x, shape):
        if shape and shape[axis := self.axis(shape)] > 0:
            picks = self.new_input([self.small() + 1], "int64")
            return f"paddle.gather({x}, {picks} * {shape[axis] - 1}, {axis})"

    def write_update(self, x, shape):
        # A copy, since an eager view would see the write and a static one would not.
        target = self.define(f"{x}.clone()")
        if self.chance(0.5):
            self.values.append(self.define(f"{target} * 0.5"))
        if shape and self.chance(0.7):
            index = self.index(shape)
            part = eval(f"{target}[{index}]", self.tensors).shape
            source = self.broadcastable(part) if self.chance(0.7) else f"{target}[{index}] * 0.5 + 1"
            self.run(f"{target}[{index}] = {source}")
        else:
            self.run(f"{target}.{self.random.choice(['add_', 'subtract_'])}({self.broadcastable(shape)} * 0.5)")
        return target

    def write_matmul(self, x, shape):
        if not shape:
            return None
        flips_x, flips_y = len(shape) > 1 and self.chance(0.3), self.chance(0.3)
        depth, columns = shape[-2 if flips_x else -1], self.size()
        other = (shape[:-2] if self.chance(0.4) else []) + ([columns, depth] if flips_y else [depth, columns])
        if max(math.prod(other), math.prod(shape) // max(depth, 1) * columns) < MOST_ELEMENTS:
            return f"paddle.matmul({x}, {self.shaped(other)}, {flips_x}, {flips_y}) * {(depth + 1) ** -0.5:.3f}"

    def write_conv(self, x, shape):
        if len(shape) != 4 or 0 in shape[1:] or shape[1] > 64:
            return None
        groups = self.random.choice([g for g in (1, 1, 1, 2, 3, shape[1]) if shape[1] % g == 0])
        padding, dilation = self.random.randint(0, 1), self.random.choice([1, 1, 2])
        window = [min(self.small(), (n + 2 * padding - 1) // dilation + 1) for n in shape[2:]]
        filters = groups * self.random.choice([1, 2, 5, 17] if groups == 1 else [1, 2])
        weight = self.new_input([filters, shape[1] // groups, *window])
        bias = self.shaped([filters]) if self.chance(0.5) else None
        return f"F.conv2d({x}, {weight}, {bias}, {self.random.randint(1, 2)}, {padding}, {dilation}, {groups}) * 0.3"

    def write_pool(self, x, shape):
        if len(shape) == 4 and 0 not in shape:
            window = [min(self.small(), n) for n in shape[2:]]
            padding = [self.random.randint(0, n // 2) for n in window]
            return f"F.{self.random.choice(['max', 'avg'])}_pool2d({x}, {window}, {self.small()}, {padding})"

    def write_batch_norm(self, x, shape):
        if len(shape) in (2, 4) and 0 not in shape:
            mean, variance = (self.new_input(shape[1:2], prefix="p") for _ in range(2))
            scale, bias = self.shaped(shape[1:2]), self.shaped(shape[1:2])
            return f"F.batch_norm({x}, {mean}, {variance}, {scale}, {bias}, training=True, epsilon=0.1)"

    def write_persistable(self, x, shape):
        state = self.new_input(shape, prefix="p")
        self.values.append(before := self.define(f"{state}.clone()"))
        old = f"paddle.flip({state}, {self.axes(shape)})" if shape and self.chance(0.5) else state
        self.run(f"paddle.assign({old} * 0.5 + {x}.detach(), {state})")
        return f"{before} + {state}"

    def write_loop(self, x, shape):
        moved = f"paddle.flip(a, {self.axes(shape)})" if shape and self.chance(0.5) else "a"
        step = self.random.choice(BINARY[:4]).format(moved, self.random.choice(["b", self.broadcastable(shape)]))
        carried = self.random.choice([f"b, {step}", f"{step}, a", f"{step}, b", "b, a"])
        start = f"[paddle.zeros([], 'int64'), {x}, {self.shaped(shape)}]"
        functions = f"lambda i, a, b: i < {self.random.randint(0, 3)}, lambda i, a, b: [i + 1, {carried}]"
        return f"while_loop({functions}, {start})[{self.random.randint(1, 2)}] * 0.5"

    def write(self):
        writers = [getattr(self, name) for name in dir(self) if name.startswith("write_")]
        writers += [self.write_unary, self.write_binary] * 2 + [self.write_conv, self.write_transpose]
        shape = [self.size() for _ in range(self.random.choice([1, 2, 2, 3, 3, 4, 4, 4]))]
        while math.prod(shape) > MOST_ELEMENTS // 4:
            shape[self.axis(shape)] = self.small()
        self.values.append(self.new_input(shape))
        for _ in range(self.random.randint(5, 25)):
            expression = None
            while expression is None:
                x = self.random.choice(self.values[-2:] if self.chance(0.75) else self.values)
                expression = self.random.choice(writers)(x, self.tensors[x].shape)
            name = self.define(expression)
            if self.tensors[name].size <= MOST_ELEMENTS and self.tensors[name].ndim <= MOST_AXES:
                self.values.append(name)

        program = self.program
        program.fetches = [self.values[-1], *self.random.choices(self.values, k=self.random.randint(0, 3))]
        if self.chance(0.6):
            floats = [name for name, array in program.inputs.items() if name[0] == "x" and array.dtype.kind == "f"]
            program.differentiated = [name for name in floats if name == "x0" or self.chance(0.6)]
        return program


def random_program(seed):
    return _Writer(seed).write()
