"""Seeded random programs over every primitive, dtype and layout, rich in the patterns that the optimiser rewrites."""

import math
import random
from dataclasses import replace

from compiler import line_templates
from compiler.program_spec import LAYOUTS, NAME, Input, Spec, building, declare, dtype_of, kind_of, namespace
from piragua import _core

DTYPES = [dtype.name.lower() for dtype in _core.DataType]
SMALL_SIZES = (1, 1, 2, 2, 3, 3, 4, 5, 7, 8, 9, 16, 17)
LARGE_SIZES = (33, 64, 130, 601, 1031)
MOST_ELEMENTS = 150_000
MOST_AXES = 5
# In elements and multiplications. Past this the interpreter costs more than compiling a kernel for each primitive.
MOST_INTERPRETED_WORK = 60_000
REFUSALS = (ValueError, TypeError, IndexError, RuntimeError)


class _Unsuitable(Exception):
    """The line in the making does not suit its operand."""


def require(condition):
    if not condition:
        raise _Unsuitable


class _Blanks(dict):
    """Fills the blanks of one template; `line_templates` says what they mean."""

    def __init__(self, writer, x):
        super().__init__(x=x)
        self.writer, self.shape, self.dtype = writer, writer.shape(x), writer.dtype(x)

    def positions(self, shape):
        require(self["n"] > 0)
        return f"({self.writer.shaped(shape, 'int64')} % paddle.shape({self['x']})[{self['axis']}].astype('int64'))"

    def __missing__(self, blank):
        writer, shape = self.writer, self.shape
        makers = {
            "y": lambda: writer.broadcastable(shape, self.dtype),
            "c": lambda: writer.broadcastable(shape, "bool"),
            "s": lambda: writer.shaped(shape, self.dtype),
            "k": lambda: self.positions([writer.small() + 1]),
            "K": lambda: self.positions(shape),
            "axis": lambda: writer.axis(shape),
            "axes": lambda: writer.axes(shape),
            "index": lambda: writer.index(shape),
            "n": lambda: shape[self["axis"]],
            "count": lambda: math.prod(shape),
            "dtype": lambda: repr(writer.random.choice(DTYPES)),
            "real": lambda: repr(writer.random.choice([name for name in DTYPES if kind_of(name) == "f"])),
            "flag": lambda: writer.chance(0.5),
            "small": writer.small,
            "trips": lambda: (
                writer.random.randint(0, 3) if writer.chance(0.5) else f"({writer.shaped([], 'int64')} % 4)"
            ),
        }
        self[blank] = makers[blank]()
        return self[blank]


class _Writer:
    """Each `write_*` method returns an expression of `x`, and each `open_*` method a program's first value.

    Lines are built into a static program as they are written, which gives shapes and compiles nothing.
    """

    def __init__(self, seed):
        self.seed, self.random = seed, random.Random(seed)
        self.sizes = self.random.sample(SMALL_SIZES, 4)
        if self.chance(0.2):
            self.sizes.append(self.random.choice(LARGE_SIZES))
        if self.chance(0.1):
            self.sizes.append(0)
        self.strided_share = self.random.choice([0, 0.5, 1])
        self.is_awkward = self.chance(0.15)
        self.constant_share = 0.4 if seed % 7 == 3 else 0
        self.inputs, self.lines, self.values, self.tensors = {}, [], [], namespace()
        self.work = 0

    def chance(self, probability):
        return self.random.random() < probability

    def pick(self, *options):
        return self.random.choice(options)

    def size(self):
        return self.random.choice(self.sizes)

    def small(self):
        return self.random.randint(1, 3)

    def shape(self, name):
        return list(self.tensors[name].shape)

    def dtype(self, name):
        return dtype_of(self.tensors[name])

    def axes(self, shape):
        require(shape)
        return self.random.sample(range(len(shape)), self.random.randint(1, len(shape)))

    def axis(self, shape):
        require(shape)
        return self.random.randrange(-len(shape), len(shape))

    def index(self, shape):
        require(shape and -1 not in shape)
        items = []
        for size in shape[: self.random.randint(1, len(shape))]:
            forms = [":", ":", "::2", "::-1", f"{size // 3}:", f":{size - size // 3}", "-2:", "::-3"]
            items.append(self.random.choice(forms + [str(self.random.randrange(-size, size))] * 2 if size else forms))
        return ", ".join(items)

    def new_input(self, shape, dtype, prefix="x"):
        require(-1 not in shape and math.prod(shape) <= MOST_ELEMENTS)
        if prefix == "x" and self.constant_share and self.chance(self.constant_share):
            return self.new_constant(shape, dtype)
        name = f"{prefix}{len(self.inputs)}"
        layout = self.random.choice(LAYOUTS[1:]) if prefix == "x" and self.chance(self.strided_share) else "dense"
        self.inputs[name] = Input(tuple(shape), dtype, layout=layout, awkward=self.is_awkward and self.chance(0.5))
        self.tensors[name] = declare(name, self.inputs[name])
        return name

    def new_constant(self, shape, dtype):
        """Elements that the compiler knows, which lets it fold loads, indices and whole reductions away."""
        if self.chance(0.4):
            return self.define(f"paddle.full({list(shape)}, {self.pick(0, 1, 1, 2)}, {dtype!r})")
        positions = f"paddle.arange({math.prod(shape)}) // {self.small()} % {self.pick(2, 5, 9)}"
        scale = " * 0.25" if kind_of(dtype) in "fc" else ""
        return self.define(f"({positions}).reshape({list(shape)}).astype({dtype!r}){scale}")

    def shaped(self, shape, dtype):
        """An earlier value of this type if there is one, so that programs branch and rejoin."""
        require(-1 not in shape)
        found = [name for name in self.values if self.shape(name) == list(shape) and self.dtype(name) == dtype]
        return self.random.choice(found) if found and self.chance(0.7) else self.new_input(shape, dtype)

    def broadcastable(self, shape, dtype):
        if self.chance(0.5) and -1 not in shape:
            return self.shaped(shape, dtype)
        kept = shape[self.random.randint(0, len(shape)) :]
        return self.shaped([1 if n < 0 or self.chance(0.4) else n for n in kept], dtype)

    def run(self, line):
        try:
            exec(line, self.tensors)
        except REFUSALS as error:
            raise _Unsuitable from error
        self.lines.append(line)

    def define(self, expression):
        name = f"v{len(self.lines)}"
        self.run(f"{name} = {expression}")
        count = abs(math.prod(self.shape(name)))
        require(count <= MOST_ELEMENTS and len(self.shape(name)) <= MOST_AXES)
        self.work += count
        self.values.append(name)
        return name

    def fill(self, table, x):
        kind = kind_of(self.dtype(x))
        offered = [template for kinds, templates in table.items() if kind in kinds for template in templates]
        require(offered)
        return self.random.choice(offered).format_map(_Blanks(self, x))

    def write_elementwise(self, x, shape, dtype):
        return self.fill(line_templates.ELEMENTWISE, x)

    def write_reduction(self, x, shape, dtype):
        return self.fill(line_templates.REDUCTIONS, x)

    def write_move(self, x, shape, dtype):
        return self.fill(line_templates.MOVES, x)

    def write_sizes_from_data(self, x, shape, dtype):
        return self.fill(line_templates.SIZES_FROM_DATA, x)

    def write_region(self, x, shape, dtype):
        return self.fill(line_templates.REGIONS, x)

    def write_draw(self, x, shape, dtype):
        return self.fill(line_templates.DRAWS, x)

    def write_slope(self, x, shape, dtype):
        sources = [name for name, each in self.inputs.items() if name[0] == "x" and kind_of(each.dtype) in "fc"]
        require(sources and kind_of(dtype) in "fc")
        self.work *= 3
        source = self.pick(sources[0], self.random.choice(sources))
        return self.pick("slope({0}, {1})", "{1} - 0.1 * slope({0}, {1})").format(x, source)

    def write_reshape(self, x, shape, dtype):
        require(shape and min(shape) > 0)
        if len(shape) > 1 and self.chance(0.4):
            first = self.random.randrange(len(shape) - 1)
            return f"paddle.flatten({x}, {first}, {first + 1})"
        target = [self.pick(str(n), f"paddle.shape({x})[{axis}]") for axis, n in enumerate(shape)]
        self.random.shuffle(target)
        target[self.axis(shape)] = "-1"
        return f"paddle.reshape({x}, [{', '.join(target)}])"

    def write_transpose(self, x, shape, dtype):
        require(len(shape) > 1)
        return f"paddle.transpose({x}, {self.random.sample(range(len(shape)), len(shape))})"

    def write_slice(self, x, shape, dtype):
        return f"{x}[{self.index(shape)}]"

    def write_pad(self, x, shape, dtype):
        require(shape)
        if len(shape) in (3, 4) and min(shape) > 1 and self.chance(0.4):
            sides, mode = [self.pick(0, 1) for _ in shape[2:] * 2], self.pick("reflect", "replicate", "circular")
            return f"F.pad({x}, {sides}, {mode!r}, data_format={'NCL' if len(shape) == 3 else 'NCHW'!r})"
        return f"F.pad({x}, {[self.pick(0, 0, 1, 2) for _ in shape * 2]}, value={self.pick(0, 1)})"

    def write_join(self, x, shape, dtype):
        axis, other = self.axis(shape), list(shape)
        other[axis] = self.size()
        parts = [x, self.shaped(other, dtype), x][: self.random.randint(2, 3)]
        return f"paddle.concat([{', '.join(self.random.sample(parts, len(parts)))}], {axis})"

    def write_repeat(self, x, shape, dtype):
        if shape and self.chance(0.6):
            return f"paddle.tile({x}, {[self.pick(1, 1, 2) for _ in shape]})"
        return f"paddle.expand({x}, {[self.small()] + [-1] * len(shape)})"

    def write_update(self, x, shape, dtype):
        # A copy, since an eager view would see the write and a static one would not.
        target = self.define(f"{x}.clone()")
        self.values.pop()
        if self.chance(0.5):
            self.define(f"{target} + {target}")
        if shape and self.chance(0.7):
            index = self.index(shape)
            part = list(eval(f"{target}[{index}]", self.tensors).shape)
            source = self.broadcastable(part, dtype) if self.chance(0.7) else f"{target}[{index}] + {x}[{index}]"
            self.run(f"{target}[{index}] = {source}")
        else:
            self.run(f"{target}.{self.pick('add_', 'subtract_')}({self.broadcastable(shape, dtype)})")
        return target

    def write_persistable(self, x, shape, dtype):
        state = self.new_input(shape, dtype, "p")
        before = self.define(f"{state}.clone()")
        old = f"paddle.flip({state}, {self.axes(shape)})" if shape and self.chance(0.5) else state
        self.run(f"store({state}, {old} + {x})")
        return f"{before} + {state}"

    def write_matmul(self, x, shape, dtype, columns=None):
        require(shape and -1 not in shape)
        flips_x, flips_y = len(shape) > 1 and self.chance(0.3), self.chance(0.3)
        depth, columns = shape[-2 if flips_x else -1], columns or self.size()
        batch = [self.pick(n, n, 1) for n in shape[:-2]] if self.chance(0.4) else []
        other = self.shaped(batch + ([columns, depth] if flips_y else [depth, columns]), dtype)
        self.work += math.prod(shape) * columns // 2
        scale = f" * {(depth + 1) ** -0.5:.3f}" if kind_of(dtype) in "fc" else ""
        return f"paddle.matmul({x}, {self.pick(other, other, f'{other} + {other}')}, {flips_x}, {flips_y}){scale}"

    def write_einsum(self, x, shape, dtype):
        require(shape and kind_of(dtype) != "b")
        sizes = dict(zip("abcde", shape, strict=False)) | {"z": self.size()}
        own, other = "abcde"[: len(shape)], self.random.sample(list(sizes), self.random.randint(1, len(sizes)))
        kept = [label for label in self.random.sample(list(sizes), len(sizes)) if label in [*own, *other]]
        kept = kept[: self.random.randint(0, len(kept))]
        self.work += math.prod(sizes.values()) // 2
        require(math.prod(sizes.values()) < 20 * MOST_ELEMENTS)
        operand = self.shaped([sizes[label] for label in other], dtype)
        return f"paddle.einsum('{own},{''.join(other)}->{''.join(kept)}', {x}, {operand})"

    def image(self, shape, dtype, form=None):
        """The format, the channels and the extents of a value that is taken as a batch of images."""
        require(len(shape) in (3, 4, 5) and min(shape[1:]) > 0 and shape[0] >= 0 and kind_of(dtype) == "f")
        space = {3: "L", 4: "HW", 5: "DHW"}[len(shape)]
        form = form or self.pick(f"NC{space}", f"NC{space}", f"N{space}C")
        return (form, shape[1], shape[2:]) if form[1] == "C" else (form, shape[-1], shape[1:-1])

    def convolution(self, x, form, filters, window, groups=1, stride=1, padding=0, dilation=1, transposes=False):
        shape, dtype = self.shape(x), self.dtype(x)
        channels = shape[form.index("C")]
        sides = [channels, filters // groups] if transposes else [filters, channels // groups]
        weight, bias = self.new_input(sides + window, dtype), self.pick(None, self.shaped([filters], dtype))
        self.work += math.prod(shape) * filters // groups * math.prod(window)
        options = f"{stride}, {padding}, dilation={dilation}, groups={groups}, data_format={form!r}"
        scale = (channels // groups * math.prod(window)) ** -0.5
        return f"F.conv{len(window)}d{'_transpose' * transposes}({x}, {weight} * {scale:.3f}, {bias}, {options})"

    def write_conv(self, x, shape, dtype, form=None):
        form, channels, extents = self.image(shape, dtype, form)
        require(channels <= 64)
        groups = self.random.choice([g for g in (1, 1, 1, 2, 3, channels) if channels % g == 0])
        padding, dilation = self.random.randint(0, 1), self.pick(1, 1, 2)
        window = [min(self.small(), (n + 2 * padding - 1) // dilation + 1) for n in extents]
        filters = groups * self.random.choice([1, 2, 5, 17] if groups == 1 else [1, 2])
        return self.convolution(x, form, filters, window, groups, self.pick(1, 2), padding, dilation, self.chance(0.2))

    def write_pool(self, x, shape, dtype):
        require(len(shape) == 4)
        form, _, extents = self.image(shape, dtype)
        window = [min(self.small(), n) for n in extents]
        if self.chance(0.25):
            mode = self.pick("nearest", "bilinear")
            return f"F.interpolate({x}, {[n + self.small() for n in window]}, mode={mode!r}, data_format={form!r})"
        if self.chance(0.2):
            return f"F.adaptive_avg_pool2d({x}, {window}, {form!r})"
        options = f"{self.small()}, {[self.random.randint(0, n // 2) for n in window]}, data_format={form!r}"
        return f"F.{self.pick('max', 'avg')}_pool2d({x}, {window}, {options})"

    def write_norm(self, x, shape, dtype, form="NCHW"):
        require(shape and min(shape) > 0 and dtype in ("float32", "float64"))
        if len(shape) not in (2, 4) or self.chance(0.2):
            scale, bias = self.shaped(shape[-1:], dtype), self.shaped(shape[-1:], dtype)
            return f"F.layer_norm({x}, {shape[-1:]}, {scale}, {bias}, 0.1)"
        channels, trains = [shape[form.index("C")]], self.chance(0.5)
        mean, variance = (self.new_input(channels, dtype, "p") for _ in range(2))
        scale, bias = self.shaped(channels, dtype), self.shaped(channels, dtype)
        statistics = f"{mean}, {variance}" if trains else f"{mean}, {variance}.abs()"
        return f"F.batch_norm({x}, {statistics}, {scale}, {bias}, {trains}, epsilon=0.1, data_format={form!r})"

    def any_float(self):
        return self.pick(*["float32"] * 5, "float64", "float64", "float16", "bfloat16")

    def open_plain(self):
        shape = [self.size() for _ in range(self.pick(0, 1, 1, 2, 2, 2, 3, 3, 3, 4, 4, 4, 5))]
        while math.prod(shape) > (MOST_ELEMENTS // 4 if self.chance(0.3) else 2000):
            shape[self.axis(shape)] = self.small()
        return self.new_input(shape, self.any_float() if self.chance(0.5) else self.random.choice(DTYPES))

    def epilogue(self, x, form="NCHW"):
        """What follows a product in a network: a norm or a bias, an activation, a residual."""
        shape, dtype = self.shape(x), self.dtype(x)
        if self.chance(0.3) and dtype in ("float32", "float64"):
            x = self.define(self.write_norm(x, shape, dtype, form if len(shape) == 4 else "NC"))
        elif self.chance(0.6):
            x = self.define(f"{x} + {self.broadcastable(shape, dtype)}")
        if self.chance(0.6) and kind_of(dtype) == "f":
            x = self.define(f"F.{self.pick('relu', 'hardswish', 'gelu', 'tanh')}({x})")
        return self.define(f"{x} + {self.shaped(shape, dtype)}") if self.chance(0.3) else x

    def open_product(self):
        sides = [self.pick(1, 5, 6, 13, 24, 31, 49, 65) for _ in range(3)]
        if self.chance(0.3):
            sides[self.random.randrange(3)] = self.pick(257, 520, 1100, 2100)
        dtype = self.any_float() if self.chance(0.8) else self.pick("int32", "int64", "complex64")
        x = self.new_input(self.pick([], [], [self.small()]) + sides[:2], dtype)
        return self.epilogue(self.define(self.write_matmul(x, self.shape(x), dtype, sides[2])))

    def new_image(self, channels, dtype, least=1):
        form, extents = self.pick("NCHW", "NHWC"), [self.random.randint(least, least + 9) for _ in range(2)]
        sizes = dict(zip("NCHW", [self.pick(1, 1, 2, 3), channels, *extents], strict=True))
        return self.new_input([sizes[letter] for letter in form], dtype), form

    def open_convolutions(self):
        x, form = self.new_image(self.pick(1, 3, 4, 6, 17), self.any_float())
        for _ in range(self.pick(1, 1, 2)):
            x = self.epilogue(self.define(self.write_conv(x, self.shape(x), self.dtype(x), form)), form)
        return x

    def open_depthwise(self):
        channels, taps = self.pick(3, 8, 16, 19, 33), self.pick(3, 3, 5)
        x, form = self.new_image(channels, self.any_float())
        line = self.convolution(x, form, channels, [taps, taps], channels, self.pick(1, 2), taps // 2)
        return self.epilogue(self.define(line), form)

    def open_winograd(self):
        # Its transforms mix the pixels of a square, and so spread NaN to neighbours that a direct sum leaves alone.
        self.is_awkward = False
        x, form = self.new_image(self.pick(16, 17, 24, 35), "float32", least=self.pick(5, 13))
        line = self.convolution(x, form, self.pick(16, 19, 32, 49), [3, 3], padding=self.pick(0, 1, 1, 2))
        return self.epilogue(self.define(line), form)

    def open_bands(self):
        """A recurrent layer, which is run on bands of its batch."""
        rows, width, dtype = self.pick(12, 13, 25, 97), self.pick(4, 6, 10), self.pick("float32", "float64")
        x, weight = self.new_input([rows, width], dtype), self.new_input([width, width], dtype)
        self.work += rows * width * width
        step = f"paddle.tanh(a @ {weight} * 0.3 + {self.broadcastable([rows, width], dtype)})"
        return self.define(f"loop({self.small()}, lambda i, a: [{step}], {x})[0]")

    def attempt(self, write):
        """Whether `write` went through. If not, what it wrote is taken back."""
        state = len(self.lines), len(self.values), self.work
        try:
            write()
        except _Unsuitable:
            del self.lines[state[0] :], self.values[state[1] :]
            self.work = state[2]
            return False
        return True

    def add_line(self):
        x = self.random.choice(self.values[-2:] if self.chance(0.75) else self.values)
        [writer] = self.random.choices(list(WRITERS), WRITERS.values())
        self.define(getattr(self, f"write_{writer}")(x, self.shape(x), self.dtype(x)))

    def hide_sizes(self, spec):
        """Mostly all the axes of one size together, so that the program still fits when that size changes."""
        sizes = sorted({size for name, each in spec.inputs.items() if name[0] == "x" for size in each.shape})
        share, stray_share = self.pick(0, 0.3, 0.6, 1), self.pick(0, 0, 0, 0.2)
        hidden = [size for size in sizes if self.chance(share)]
        inputs = dict(spec.inputs)
        for name, each in spec.inputs.items():
            axes = [axis for axis, size in enumerate(each.shape) if (size in hidden) != self.chance(stray_share)]
            inputs[name] = replace(each, unknown=tuple(axes)) if name[0] == "x" else each
        resizes = []
        for _ in range(3 if hidden else 0):
            old, new = self.random.choice(hidden), self.pick(0, 1, 2, 3, 6, 15, 19, 32, 67)
            repeats = max(self.shape(name).count(old) for name in [*self.values, *self.inputs])
            growth = (new / max(old, 0.1)) ** repeats
            if growth * self.work <= max(2 * self.work, MOST_INTERPRETED_WORK / 4) and (old or new < 4):
                resizes.append((old, new))
        return replace(spec, inputs=inputs, resizes=resizes)

    def write(self):
        [opening] = self.random.choices(list(OPENINGS), OPENINGS.values())
        while not self.attempt(lambda: self.values.append(getattr(self, f"open_{opening}")())):
            pass
        for _ in range(self.pick(2, 3, 4, 5, 6, 8, 12, 20) if opening == "plain" else self.random.randint(0, 3)):
            while not self.attempt(self.add_line):
                pass
        # Each value that nothing reads is fetched, so no line is written in vain.
        read = {name for line in self.lines for name in NAME.findall(line)[1:]}
        fetches = [name for name in dict.fromkeys(self.values) if name not in read]
        spec = Spec(self.inputs, self.lines, fetches + self.random.choices(self.values, k=self.pick(0, 0, 1, 2)))
        spec = spec.pruned()
        sources = [name for name, each in spec.inputs.items() if name[0] == "x" and kind_of(each.dtype) in "fc"]
        if self.chance(0.35):
            spec = replace(spec, differentiated=[name for name in sources if name == sources[0] or self.chance(0.5)])
            self.work *= 3
        references = ["interpreted" if self.work <= MOST_INTERPRETED_WORK else "unfused"]
        # Eager mode also checks the passes that the other two share with the fused program. It compiles the most.
        if self.seed % 8 == 0:
            references.append("eager")
        return replace(self.hide_sizes(spec), references=tuple(references), seed=self.seed)


OPENINGS = {"plain": 78, "product": 8, "convolutions": 6, "depthwise": 4, "winograd": 2, "bands": 2}
WRITERS = {
    "elementwise": 36, "reduction": 14, "move": 12, "transpose": 6, "slice": 4, "reshape": 4, "pad": 3, "join": 2,
    "repeat": 2, "update": 3, "persistable": 1, "matmul": 4, "einsum": 2, "conv": 3, "pool": 4, "norm": 2, "slope": 1,
    "region": 4, "sizes_from_data": 1.5, "draw": 1,
}  # fmt: skip


def random_program(seed):
    with building():
        return _Writer(seed).write()
