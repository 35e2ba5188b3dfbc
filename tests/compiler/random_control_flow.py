"""Seeded random programs of nested loops and branches, as Python source that runs both eagerly and statically.

Each name has a kind, which says what may be done with it:

    vector, scalar, count   three floats; a 0-d float; a 0-d int64 that is not negative
    rows                    a matrix with three columns and any number of rows
    loose                   broadcasts against a vector, and may turn into one in a loop
    cell, table, counter    a vector, a 4x3 matrix and a count that are updated in place
    vectors, matrices       tensor arrays of vectors and of rows, never empty

What is updated in place is read through a copy, since eager backward refuses a tensor that has changed.
"""

import random
from dataclasses import dataclass

import numpy as np

import piragua as paddle
from piragua.static import nn

SHAPES = {"v": (3,), "u": (3,), "s": (), "w": (3, 3), "t": (4, 3), "r": (2, 3)}
MOST_DEPTH = 3

EXPRESSIONS = {
    "vector": (
        "paddle.tanh({vector} + {vector})", "{vector} * paddle.sin({vector})", "paddle.tanh({vector} @ w)",
        "{vector} * 0.5 + {scalar}", "t[{count} % 4]", "paddle.sin({rows}.sum(0))", "{vector} * paddle.cos({loose})",
        "{cell}.clone()", "{table}.clone()[{count} % 4]", "read({vectors}, {count})", "paddle.flip({vector}, [0])",
    ),
    "scalar": (
        "paddle.sin({vector}.sum())", "{scalar} * paddle.cos({scalar})", "{vector}[{count} % 3]",
        "paddle.cos({loose}.sum())", "{count}.astype(s.dtype) * 0.1 + {scalar}",
    ),
    "count": ("{count} + 1", "{counter}.clone()", "paddle.shape({rows})[0]", "length({vectors})"),
    "rows": (
        "paddle.concat([{rows}, {vector}.unsqueeze(0)])", "{rows}[1:]", "paddle.tanh({rows} * {vector})",
        "read({matrices}, {count})", "paddle.sin({rows} @ w)", "t[: {count} % 3]",
        "{rows} * t[{count} % 3 :][:1]",
    ),
}  # fmt: skip
UPDATES = (
    "{cell}.add_(paddle.sin({vector}))", "paddle.assign({vector} * 0.5, {cell})", "{cell}[1] = {scalar}",
    "{table}[{count} % 4] = {vector}", "paddle.increment({counter})", "append({vectors}, {vector})",
    "replace({vectors}, {count}, {vector})", "append({matrices}, {rows})", "replace({matrices}, {count}, {rows})",
)  # fmt: skip
CREATIONS = {
    "cell": "{vector}.clone()",
    "table": "t * {scalar}",
    "counter": "integer(0)",
    "vectors": "paddle.tensor.array_write({vector}, integer(0))",
    "matrices": "paddle.tensor.array_write({rows}, integer(0))",
}
CONDITIONS = ("{scalar} > 0.1", "{count} % 2 == 0", "{count} < n", "{vector}.sum() < {scalar}")
READERS = {"cell": "{}.clone()", "table": "{}.clone()", "counter": "{}.clone()", "vectors": "read({}, n)"}
READERS["matrices"] = "read({}, n)"


def integer(value):
    return paddle.full([], value, "int64")


def length(array):
    count = paddle.tensor.array_length(array)
    return integer(count) if isinstance(count, int) else count.reshape([])


def loop(cond, body, variables, budget):
    return nn.while_loop(cond, body, variables, memory_budget=None if paddle.in_dynamic_mode() else budget)


def namespace():
    arrays = paddle.tensor
    return {
        "paddle": paddle,
        "nn": nn,
        "integer": integer,
        "length": length,
        "loop": loop,
        "read": lambda array, index: arrays.array_read(array, index % length(array)),
        "append": lambda array, x: arrays.array_write(x, length(array), array),
        "replace": lambda array, index, x: arrays.array_write(x, index % length(array), array),
    }


@dataclass
class ControlFlowProgram:
    source: str
    fetches: list
    inputs: dict
    declared: dict
    order: int


class _Scope(dict):
    """The names of each kind. Filling a template picks one, with a liking for the newest."""

    def __init__(self, writer, names):
        super().__init__()
        self.writer, self.names = writer, {kind: list(each) for kind, each in names.items()}

    def add(self, kind, name):
        self.names.setdefault(kind, []).append(name)
        return name

    def __missing__(self, kind):
        names = self.names.get(kind)
        if not names:
            raise LookupError(kind)
        return names[-1] if self.writer.chance(0.5) else self.writer.random.choice(names)

    def fill(self, templates):
        while True:
            try:
                return self.writer.random.choice(templates).format_map(self)
            except LookupError:
                continue


class _Writer:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.lines, self.name_count, self.regions_left = [], 0, self.random.randint(1, 4)

    def chance(self, probability):
        return self.random.random() < probability

    def name(self, kind):
        self.name_count += 1
        return f"{kind}{self.name_count}"

    def line(self, depth, text):
        self.lines.append("    " * depth + text)

    def define(self, scope, depth, kind, templates):
        name = self.name(kind)
        self.line(depth, f"{name} = {scope.fill(templates)}")
        return scope.add(kind, name)

    def statements(self, scope, depth, count):
        for _ in range(count):
            if self.regions_left and depth < MOST_DEPTH and self.chance(0.35):
                self.region(scope, depth)
            elif self.chance(0.45) and scope.names.keys() & CREATIONS.keys():
                self.line(depth, scope.fill(UPDATES))
            else:
                kind = self.random.choice(["vector", "vector", "scalar", "rows", "count", *CREATIONS][: 9 - 2 * depth])
                self.define(scope, depth, kind, EXPRESSIONS.get(kind) or [CREATIONS[kind]])

    def region(self, scope, depth):
        self.regions_left -= 1
        (self.loop if self.chance(0.6) else self.branch)(scope, depth)

    def result(self, scope, kind):
        return scope[kind] if kind == "loose" or self.chance(0.35) else scope.fill(EXPRESSIONS[kind])

    def branch(self, scope, depth):
        kinds = self.random.choices(["vector", "vector", "scalar", "rows", "count"], k=self.random.randint(1, 2))
        sides = [self.name("side") for _ in range(3 if self.chance(0.25) else 2)]
        for side in sides:
            self.line(depth, f"def {side}():")
            inner = _Scope(self, scope.names)
            self.statements(inner, depth + 1, self.random.randint(0, 2))
            self.line(depth + 1, f"return [{', '.join(self.result(inner, kind) for kind in kinds)}]")
        if len(sides) == 2:
            call = f"nn.cond({scope.fill(CONDITIONS)}, {sides[0]}, {sides[1]})"
        else:
            call = f"nn.switch_case({scope['count']} % 3, [{', '.join(sides)}])"
        self.line(depth, f"[{', '.join(scope.add(kind, self.name(kind)) for kind in kinds)}] = {call}")

    def loop_variable(self, scope, kind):
        """Its first value, and a template for its next one if the body does not choose that."""
        if kind == "loose":
            return scope.fill(["{scalar}", "{scalar}.reshape([1])", "{loose}"]), "{own} * 0.5 + {vector}"
        if kind == "cell":  # updated in place, and sometimes replaced as well
            return scope[kind], self.random.choice(["{own}", "{own} * 0.5"])
        return scope[kind], "{own}" if kind in CREATIONS else None

    def loop(self, scope, depth):
        offered = ["vector", "vector", "scalar", "rows", "loose", *(kind for kind in CREATIONS if kind in scope.names)]
        kinds = self.random.choices(offered, k=self.random.randint(1, 3))
        kinds = [kind for at, kind in enumerate(kinds) if kind not in CREATIONS or kind not in kinds[:at]]
        initial, rules = zip(*(self.loop_variable(scope, kind) for kind in kinds), strict=True)
        body, trip, inner = self.name("body"), self.name("trip"), _Scope(self, scope.names)
        for kind, first in zip(kinds, initial, strict=True):
            if kind in CREATIONS:  # one name for it at a time, as a replaced variable parts from the caller's
                inner.names[kind].remove(first)
        arguments = [inner.add(kind, self.name(kind)) for kind in kinds]
        signature = ", ".join([trip, *arguments])
        self.line(depth, f"def {body}({signature}):")
        self.define(inner, depth + 1, "count", [f"{trip}.clone()"])
        self.statements(inner, depth + 1, self.random.randint(1, 3))
        following = [
            inner.fill([rule.replace("{own}", own)]) if rule else self.result(inner, kind)
            for kind, own, rule in zip(kinds, arguments, rules, strict=True)
        ]
        advance = f"paddle.increment({trip})" if self.chance(0.4) else f"{trip} + 1"
        self.line(depth + 1, f"return [{', '.join([advance, *following])}]")

        budget = self.random.choice([1, 600, 1500]) if self.chance(0.12) else None
        limit = self.random.choice(["n", "n", "2", "3", "0", f"{scope['count']} % 3"]) + (" + 5" if budget else "")
        condition = f"{trip} < {limit}"
        if "vector" in kinds and self.chance(0.3):
            condition = f"({condition}) & ({arguments[kinds.index('vector')]}.sum() < 1.2)"
        results = ["_" if kind in CREATIONS else scope.add(kind, self.name(kind)) for kind in kinds]
        call = f"loop(lambda {signature}: {condition}, {body}, [integer(0), {', '.join(initial)}], {budget})"
        self.line(depth, f"[_, {', '.join(results)}] = {call}")

    def write(self, seed):
        given = {"vector": ["v", "u"], "scalar": ["s"], "rows": ["r"], "count": ["n"]}
        scope = _Scope(self, given)
        for kind in self.random.sample(sorted(CREATIONS), self.random.randint(0, 3)):
            self.define(scope, 0, kind, [CREATIONS[kind]])
        while self.regions_left:
            self.statements(scope, 0, self.random.randint(0, 1))
            if self.regions_left:
                self.region(scope, 0)
        fetches = [
            READERS.get(kind, "{}").format(name)
            for kind, names in scope.names.items()
            for name in names[len(given.get(kind, ())) :][-2:]
        ]
        numbers, dtype = np.random.default_rng(seed), "float64" if self.chance(0.85) else "float32"
        inputs = {name: np.asarray(numbers.standard_normal(shape) * 0.7, dtype) for name, shape in SHAPES.items()}
        inputs["n"] = np.array(self.random.randint(0, 3))
        hides = self.chance(0.4)
        declared = {name: [-1 if hides else size for size in array.shape] for name, array in inputs.items()}
        order = self.random.choices([0, 1, 2], [1, 7, 2])[0]
        return ControlFlowProgram("\n".join(self.lines), fetches, inputs, declared, order)


def control_flow_program(seed):
    return _Writer(seed).write(seed)
