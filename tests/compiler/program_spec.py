"""A test program as plain data, whose printed form is Python that makes it again."""

import contextlib
import math
import re
import zlib
from dataclasses import dataclass, field, fields, replace

import numpy as np

import piragua as paddle
from piragua import _core

NAME = re.compile(r"\b[xpv]\d+\b")
LAYOUTS = ("dense", "permuted", "gaps", "broadcast")
AWKWARD = (np.nan, np.inf, -np.inf, 0.0, -0.0, 1.0, -1.0, 0.5, 2.0, -2.5)


def kind_of(dtype):
    """NumPy's letter, but "i" for unsigned integers too."""
    return "f" if "float" in dtype else "i" if "int" in dtype else dtype[0]


def dtype_of(tensor):
    return tensor.dtype.name.lower()


@dataclass(frozen=True)
class Input:
    shape: tuple
    dtype: str = "float32"
    unknown: tuple = ()  # the axes that are declared as -1
    layout: str = "dense"
    awkward: bool = False  # whether it holds NaN, infinities, ties, or the ends of an integer's range

    def __repr__(self):
        options = [
            f"{f.name}={getattr(self, f.name)!r}" for f in fields(self)[2:] if getattr(self, f.name) != f.default
        ]
        return f"Input({', '.join([repr(self.shape), repr(self.dtype), *options])})"

    @property
    def declared(self):
        return [-1 if axis in self.unknown else size for axis, size in enumerate(self.shape)]

    def resized(self, old, new, axes):
        return replace(self, shape=tuple(new if n == old and at in axes else n for at, n in enumerate(self.shape)))

    def numbers(self, generator, count):
        kind = kind_of(self.dtype)
        if kind == "b":
            return generator.random(count) < 0.5
        if kind == "i":
            limits = np.iinfo(self.dtype)
            values = generator.integers(max(limits.min, -9), 10, count).astype(self.dtype)
            awkward = np.array([limits.min, limits.max, limits.max // 2, limits.min + 1], self.dtype)
        else:
            values, awkward = generator.standard_normal(count), np.array(AWKWARD)
        if self.awkward:
            values = np.where(generator.random(count) < 0.2, generator.choice(awkward, count), values)
        if self.dtype == "bfloat16":
            return (values.astype("float32").view("uint32") >> 16).astype("uint16")
        return (values + 1j * generator.standard_normal(count) if kind == "c" else values).astype(self.dtype)

    def draw(self, seed, name):
        """The same elements twice: as a row-major array, and as a tensor with this layout."""
        generator, rank = np.random.default_rng([seed, zlib.crc32(name.encode())]), len(self.shape)
        order = range(rank) if self.layout == "dense" or generator.random() < 0.2 else generator.permutation(rank)
        odd_axis, strides, count = generator.integers(max(rank, 1)), [0] * rank, 1
        for axis in reversed(order):
            if self.layout == "broadcast" and axis == odd_axis:
                continue
            strides[axis] = count = count * (2 if self.layout == "gaps" and axis == odd_axis else 1)
            count = count * max(self.shape[axis], 1) + (self.layout == "gaps")
        offset = int(self.layout == "gaps")
        memory = self.numbers(generator, (0 if 0 in self.shape else count) + offset)
        steps = [stride * memory.itemsize for stride in strides]
        array = np.lib.stride_tricks.as_strided(memory[offset:], self.shape, steps).copy()
        if self.layout == "dense" or math.prod(self.shape) == 0 or rank == 0:
            return array, _core.from_numpy(array)
        return array, paddle.as_strided(_core.from_numpy(memory), self.shape, strides, offset * memory.itemsize)


@dataclass(frozen=True)
class Spec:
    """Inputs named x* are fed and p* are persistable; the lines define v*, and run both eagerly and statically."""

    inputs: dict
    lines: list
    fetches: list
    differentiated: list = field(default_factory=list)
    resizes: list = field(default_factory=list)  # one more run for each (old, new), on the unknown axes of size old
    references: tuple = ("interpreted",)
    seed: int = 0

    def __repr__(self):
        rows = ["Spec(", "    inputs={", *(f"        {name!r}: {each}," for name, each in self.inputs.items())]
        rows += ["    },", "    lines=[", *(f"        {line!r}," for line in self.lines), "    ],"]
        rows += [f"    {f.name}={getattr(self, f.name)!r}," for f in fields(self)[2:] if getattr(self, f.name)]
        return "\n".join([*rows, ")"])

    def pruned(self):
        """Without the lines and inputs that no fetch needs. A statement is needed if what it changes is."""
        needed, lines = set(self.fetches), []
        for line in reversed(self.lines):
            names = NAME.findall(line)
            if names[0] in needed or line.startswith("store("):
                needed.update(names)
                lines.insert(0, line)
        inputs = {name: each for name, each in self.inputs.items() if name in needed}
        differentiated = [name for name in self.differentiated if name in inputs]
        return replace(self, inputs=inputs, lines=lines, differentiated=differentiated)

    def sizings(self):
        """The inputs of each run."""
        yield self.inputs
        for old, new in self.resizes:
            resized = {name: each.resized(old, new, each.unknown) for name, each in self.inputs.items()}
            if resized != self.inputs:
                yield resized


def defined_by(line):
    """The value that a line defines, or None for a statement."""
    match = re.match(r"(v\d+) = ", line)
    return match and match[1]


def integer(value):
    return paddle.full([], value, "int64")


def loop(trips, step, *variables, budget=None):
    """The variables after some trips of `step(i, *variables)`."""
    return paddle.static.nn.while_loop(
        lambda i, *_: i < trips,
        lambda i, *rest: [i + 1, *step(i, *rest)],
        [integer(0), *variables],
        memory_budget=None if paddle.in_dynamic_mode() else budget,
    )[1:]


def array_of(*tensors):
    array = None
    for position, tensor in enumerate(tensors):
        array = paddle.tensor.array_write(tensor, integer(position), array)
    return array


def gradients(results, inputs):
    """Of a loss that weighs every element differently. They are zeros where there is no dependence."""
    parts = [each.real() + each.imag() * 0.5 if each.is_complex() else each for each in results]
    terms = [paddle.sin(part).sum().astype("float64") for part in parts if part.is_floating_point()]
    terms = [term for term in terms if not term.stop_gradient]
    if not terms:
        found = [None] * len(inputs)
    elif paddle.in_dynamic_mode():
        found = paddle.grad(sum(terms[1:], terms[0]), inputs, create_graph=True, allow_unused=True)
    else:
        found = paddle.static.gradients([sum(terms[1:], terms[0])], inputs)
    return [paddle.zeros_like(x) if slope is None else slope for x, slope in zip(inputs, found, strict=True)]


def array_slope(x, y):
    """A gradient that sums two reads of a tensor array, plus the array's own, which reads as zeros."""
    x = x.detach().clone()
    x.stop_gradient = False
    array = array_of(x, y)
    total = paddle.stack(array).sum(0) * paddle.stack(array)[0]
    if paddle.in_dynamic_mode():
        return gradients([total], [x])[0]
    slope, zeros = gradients([total], [x, array])
    return slope + paddle.tensor.array_read(zeros, integer(1))


def namespace():
    """What lines may use."""
    return {
        "paddle": paddle,
        "F": paddle.nn.functional,
        "cond": paddle.static.nn.cond,
        "read": paddle.tensor.array_read,
        "write": paddle.tensor.array_write,
        "store": lambda state, value: paddle.assign(value.detach(), state),
        "slope": lambda result, x: gradients([result], [x])[0],
        "array_of": array_of,
        "array_slope": array_slope,
        "integer": integer,
        "loop": loop,
    }


def declare(name, each):
    if name[0] == "p":
        return paddle.static.create_global_var(list(each.shape), 0, each.dtype, persistable=True, name=name)
    value = paddle.static.data(name, each.declared, each.dtype)
    value.stop_gradient = kind_of(each.dtype) in "bi"
    return value


@contextlib.contextmanager
def building():
    """Ops go to a new static program, which this gives."""
    main = paddle.static.Program()
    paddle.enable_static()
    try:
        with paddle.static.program_guard(main, paddle.static.Program()):
            yield main
    finally:
        paddle.disable_static()
