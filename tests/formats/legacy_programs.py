"""Legacy programs written by hand: control flow, and the spellings that only old versions of Paddle saved."""

import contextlib
import struct

import numpy as np

CODES = {"bool": 0, "int32": 2, "int64": 3, "float32": 5}


def varint(number):
    number %= 1 << 64
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(tag, value):
    if isinstance(value, list):
        return b"".join(field(tag, item) for item in value)
    if isinstance(value, int):
        return varint(tag << 3) + varint(value)
    if isinstance(value, float):
        return varint(tag << 3 | 5) + struct.pack("<f", value)
    content = value.encode() if isinstance(value, str) else value
    return varint(tag << 3 | 2) + varint(len(content)) + content


def attribute(name, value):
    if name == "sub_block":
        kind, tag = 8, 12
    elif isinstance(value, list):
        kind, tag = (4, 7) if value and isinstance(value[0], float) else (3, 6)
    else:
        kind, tag = {int: (0, 3), float: (1, 4), str: (2, 5), bool: (6, 10)}[type(value)]
    return field(1, name) + field(2, kind) + field(tag, value)


def slots(named):
    return [field(1, slot) + field(2, names) for slot, names in named.items()]


class Program:
    """Builds a ProgramDesc. An op's keywords are its input slots if they start with a capital, else its attributes."""

    def __init__(self):
        self.blocks, self.current, self.feeds, self.expected = [[]], 0, {}, []
        self.count = 0

    def variable(self, dims, dtype="float32", is_array=False):
        self.count += 1
        name = f"v{self.count}"
        tensor = field(1, field(1, CODES[dtype]) + field(2, list(dims)))
        kind = field(1, 13) + field(4, tensor) if is_array else field(1, 7) + field(3, tensor)
        self.blocks[self.current].append(field(3, field(1, name) + field(2, kind)))
        return name

    def write(self, kind, outputs, /, **given):
        inputs = {key: value for key, value in given.items() if key[0].isupper()}
        attributes = [attribute(key, value) for key, value in given.items() if key not in inputs]
        op = field(1, slots(inputs)) + field(2, slots(outputs)) + field(3, kind) + field(4, attributes)
        self.blocks[self.current].append(field(4, op))

    def op(self, kind, dims, result="float32", /, **given):
        name = self.variable(dims, result)
        self.write(kind, {"Out": name}, **given)
        return name

    def number(self, value, dtype="int64"):
        return self.op("fill_constant", [1], dtype, shape=[1], dtype=CODES[dtype], value=0.0, str_value=str(value))

    def feed(self, array, dims=None):
        name = self.op("feed", dims or array.shape, array.dtype.name, X="feed", col=len(self.feeds))
        self.feeds[name] = array
        return name

    def fetch(self, name, expected):
        self.write("fetch", {"Out": "fetch"}, X=name, col=len(self.expected))
        self.expected.append(np.asarray(expected))

    @contextlib.contextmanager
    def block(self, kind, **given):
        outer, inner = self.current, len(self.blocks)
        self.blocks.append([])
        self.current = inner
        yield
        self.current = outer
        self.write(kind, {}, sub_block=inner, **given)

    def branch(self, condition):
        return self.block("conditional_block", Cond=condition, is_scalar_condition=True)

    def cond(self, condition, dims, if_true, if_false, is_array=False):
        first, second, chosen = (self.variable(dims, is_array=is_array) for _ in range(3))
        with self.branch(condition):
            self.write("assign", {"Out": first}, X=if_true())
        with self.branch(self.op("logical_not", [1], "bool", X=condition)):
            self.write("assign", {"Out": second}, X=if_false())
        mask = self.op("cast", [1], "int32", X=condition, out_dtype=2)
        self.write("select_input", {"Out": chosen}, X=[second, first], Mask=mask)
        return chosen

    @contextlib.contextmanager
    def repeat(self, count):
        trip = self.number(0)
        goes_on = self.op("less_than", [1], "bool", X=trip, Y=count)
        with self.block("while", Condition=goes_on):
            yield trip
            self.write("increment", {"Out": trip}, X=trip, step=1.0)
            self.write("less_than", {"Out": goes_on}, X=trip, Y=count)

    def __bytes__(self):
        return field(1, [field(1, at) + field(2, -1) + b"".join(parts) for at, parts in enumerate(self.blocks)])


X = np.arange(6, dtype="float32").reshape(2, 3) - 2
IMAGE = np.arange(30, dtype="float32").reshape(1, 2, 3, 5)


def loop_with_a_branch_and_an_array(p):
    x, count = p.feed(X, [-1, 3]), p.feed(np.array([4]))
    array, last = p.variable([-1, 3], is_array=True), p.variable([-1, 3])
    with p.repeat(count) as trip:
        p.write("write_to_array", {"Out": array}, X=x, I=trip)
        is_early = p.op("less_than", [1], "bool", X=trip, Y=p.number(2))
        doubled, raised = (
            (lambda: p.op("scale", [-1, 3], X=x, scale=2.0)),
            (lambda: p.op("scale", [-1, 3], X=x, bias=1.0)),
        )
        p.write("assign", {"Out": last}, X=x)
        p.write("assign", {"Out": x}, X=p.cond(is_early, [-1, 3], doubled, raised))
    stacked = p.variable([-1, -1, 3])
    outputs = {"Out": stacked, "OutIndex": p.variable([-1], "int32")}
    p.write("tensor_array_to_tensor", outputs, X=array, axis=0, use_stack=True)
    p.fetch(x, 4 * X + 2)
    p.fetch(last, 4 * X + 1)
    p.fetch(stacked, [X, 2 * X, 4 * X, 4 * X + 1])
    p.fetch(p.op("read_from_array", [-1, 3], X=array, I=p.number(1)), 2 * X)
    p.fetch(p.op("slice", [-1, 3], Input=array, axes=[0], starts=[2], ends=[3], decrease_axis=[0]), 4 * X)


def nested_loops_that_grow_a_tensor(p):
    x, count = p.feed(X, [-1, 3]), p.feed(np.array([3]))
    grown = p.op("assign", [-1, 3], X=x)
    with p.repeat(count) as trip, p.repeat(trip):
        p.write("concat", {"Out": grown}, X=[grown, x], axis=0)
    p.fetch(grown, np.tile(X, (4, 1)))


def branches_that_stand_alone(p):
    x, yes, no = p.feed(X), p.feed(np.array([True])), p.feed(np.array([False]))
    negated = p.variable([2, 3])
    for condition, factor in ((yes, 3.0), (no, 5.0)):
        with p.branch(condition):
            p.write("scale", {"Out": x}, X=x, scale=factor)
    with p.branch(yes):
        p.write("scale", {"Out": negated}, X=x, scale=-1.0)
    p.fetch(x, 3 * X)
    p.fetch(p.op("select_input", [2, 3], X=[x, negated], Mask=p.op("cast", [1], "int32", X=yes, out_dtype=2)), -3 * X)


def a_list_that_a_branch_appends_to(p):
    x, count = p.feed(X), p.feed(np.array([5]))
    array = p.variable([2, 3], is_array=True)

    def length():
        return p.op("lod_array_length", [1], "int64", X=array)

    def appended():
        p.write("write_to_array", {"Out": array}, X=x, I=length())
        return array

    with p.repeat(count) as trip:
        is_late = p.op("greater_than", [1], "bool", X=trip, Y=p.number(2))
        p.write("assign", {"Out": array}, X=p.cond(is_late, [2, 3], appended, lambda: array, is_array=True))
    p.fetch(length(), [2])


def single_numbers_that_keep_an_axis(p):
    x = p.feed(X, [-1, 3])
    sizes = p.op("shape", [2], "int32", Input=x)
    rows = p.op("slice", [1], "int32", Input=sizes, axes=[0], starts=[0], ends=[1], decrease_axis=[0])
    numbers = [p.op("reduce_sum", [1], X=x, dim=[0], reduce_all=True), p.op("mean", [1], X=x)]
    p.fetch(p.op("concat", [2], X=numbers), np.float32([3, 0.5]))
    p.fetch(p.op("concat", [3], "int32", X=[rows, sizes]), np.int32([2, 2, 3]))
    p.fetch(p.op("reshape2", [-1, -1], X=x, ShapeTensor=[p.number(3), rows], shape=[-1, -1]), X.reshape(3, 2))


def first_versions_of_ops(p):
    x, image, ids = p.feed(X), p.feed(IMAGE, [-1, 2, -1, -1]), p.feed(np.array([[1], [0], [1]]))
    p.fetch(p.op("lookup_table", [3, 3], Ids=ids, W=x), X[[1, 0, 1]])
    p.fetch(p.op("one_hot", [3, 2], X=ids, depth=2), np.eye(2, dtype="float32")[[1, 0, 1]])
    p.fetch(p.op("expand", [4, 3], X=x, expand_times=[2, 1]), np.tile(X, (2, 1)))
    p.fetch(p.op("flatten", [-1, -1], X=image, axis=2), IMAGE.reshape(2, 15))
    p.fetch(p.op("assign_value", [2], "int64", shape=[2], dtype=3, int64_values=[7, -8]), [7, -8])
    padded = p.op("pad2d", [-1, 2, -1, -1], X=image, paddings=[1, 0, 2, 1], mode="edge", data_format="NCHW")
    p.fetch(padded, np.pad(IMAGE, [(0, 0), (0, 0), (1, 0), (2, 1)], "edge"))
    for scale, rows, columns in ((2.0, 6, 10), (1.5, 4, 7)):
        larger = p.op(
            "nearest_interp", [-1, 2, -1, -1], X=image, scale=scale, interp_method="nearest", align_corners=False
        )
        p.fetch(
            larger, IMAGE[:, :, (np.arange(rows) / scale).astype(int)][..., (np.arange(columns) / scale).astype(int)]
        )


BUILDERS = {
    builder.__name__: builder
    for builder in (
        loop_with_a_branch_and_an_array,
        nested_loops_that_grow_a_tensor,
        branches_that_stand_alone,
        a_list_that_a_branch_appends_to,
        single_numbers_that_keep_an_axis,
        first_versions_of_ops,
    )
}


def built(name):
    program = Program()
    BUILDERS[name](program)
    return program
