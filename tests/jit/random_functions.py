"""The source of seeded random functions of three vectors, whose control flow depends on the values."""

import random

HEADER = """import piragua as paddle


def damp(x):
    if x.abs().sum() < 1:
        return x
    return x / x.abs().sum()


def function(a, b, c):
    n, rows = 0, [a]"""
RESULTS = "a, b * c, n, paddle.stack(rows).sum(0)"


class _Writer:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.lines = [HEADER]
        self.counters = []
        self.names = 0

    def pick(self, *options):
        option = self.random.choice(options)
        return option() if callable(option) else option

    def variable(self):
        return self.pick("a", "b", "c")

    def number(self):
        return self.pick("n", "0.5", "2", *self.counters)

    def vector(self):
        x, y = self.variable(), self.variable()
        return self.pick(
            f"paddle.tanh({x} + {y})",
            f"paddle.sin({x} * {y} + {self.number()})",
            f"{x} * 0.5 - {y}.mean()",
            f"damp({x} - 2 * {y})",
            f"rows[-1] * 0.25 + {x} / (1 + {self.number()})",
            y,
            lambda: f"({x} if {self.condition()} else -{y})",
        )

    def condition(self):
        return self.pick(
            lambda: f"{self.variable()}.sum() > {self.random.uniform(-1, 1):.3f}",
            lambda: f"{self.variable()}[0] < {self.variable()}[2] + 0.013",
            lambda: f"{self.variable()}.max() > 0.613",
            lambda: f"{self.pick('n', 'len(rows)', *self.counters)} % 2 == 1",
            lambda: f"not {self.condition()}",
            lambda: f"({self.condition()} {self.pick('and', 'or')} {self.condition()})",
        )

    def add(self, depth, line):
        self.lines.append("    " * depth + line)

    def block(self, depth, may_jump=False):
        for _ in range(self.random.randint(1, 2) + (depth == 1)):
            self.statement(depth)
        if may_jump and self.random.random() < 0.5:
            self.add(depth, self.pick(f"return {RESULTS}", *["break", "continue"] * 2 * bool(self.counters)))

    def statement(self, depth):
        kinds = [self.assignment] * (2 * depth - 1) + ([self.branch, self.branch, self.loop] if depth < 4 else [])
        self.random.choice(kinds)(depth)

    def assignment(self, depth):
        x, y = self.random.sample("abc", 2)
        line = self.pick(
            lambda: f"{x} = {self.vector()}",
            lambda: f"{x} = {self.vector()}",
            lambda: f"{x}, {y} = {self.vector()}, {x}",
            lambda: f"t = {self.vector()}; {x} += t * 0.5",
            lambda: f"rows.append({self.vector()})",
            lambda: f"t = {x} * 0.5; t[{self.pick('1', 'n % 3')}] = {y}.mean(); {x} = t",
            "n += 1",
        )
        self.add(depth, line)

    def branch(self, depth):
        self.add(depth, f"if {self.condition()}:")
        self.block(depth + 1, may_jump=True)
        if self.random.random() < 0.5:
            self.add(depth, self.pick("else:", lambda: f"elif {self.condition()}:"))
            self.block(depth + 1, may_jump=True)

    def loop(self, depth):
        self.names += 1
        counter, kind = f"i{self.names}", self.random.randrange(3)
        if kind == 0:
            self.add(depth, f"{counter} = 0")
            self.add(depth, f"while {counter} < 4 and {self.condition()}:")
            self.add(depth + 1, f"{counter} += 1")
        else:
            stop = "2" if kind == 1 else f"int({self.variable()}.abs().max().clip(max=1.6) * 2.1)"
            self.add(depth, f"for {counter} in range({stop}):")
        self.counters.append(counter)
        self.block(depth + 1)
        self.counters.pop()
        if self.random.random() < 0.2:
            self.add(depth, "else:")
            self.block(depth + 1)


def random_function(seed):
    writer = _Writer(seed)
    writer.block(1)
    writer.add(1, f"return {RESULTS}\n")
    return "\n".join(writer.lines)
