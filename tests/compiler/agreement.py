"""Whether a program gives the same results optimised, on strided inputs, and unoptimised, on row-major ones.

Integers and bools must be equal, and floats within a fixed number of roundings. A larger difference is a fault unless
rounding explains it, as at a tie, a kink or a cancellation: the reference is run again with a rounding-sized error put
into every value, and each element may differ by a few times as much as that moves it.
"""

import functools
import re
from dataclasses import dataclass

import numpy as np

import piragua as paddle
from compiler.program_spec import building, declare, defined_by, dtype_of, gradients, kind_of, namespace
from compiler.random_programs import REFUSALS
from piragua import _core

EPSILONS = {"float16": 2**-10, "bfloat16": 2**-7, "float32": 2**-23, "float64": 2**-52}
EPSILONS |= {"complex64": EPSILONS["float32"], "complex128": EPSILONS["float64"]}
HALVES = ("float16", "bfloat16")
# In epsilons. Halves are computed in float32, so only their last rounding can differ.
TOLERANCE, HALF_TOLERANCE = 256, 1
NUDGE, HALF_NUDGE = 16, 1
NUDGED_RUNS, MOST_TIMES_SPREAD = 12, 4
# Eager mode draws other random numbers than a static program does.
DRAWS = re.compile(r"dropout|rand|poisson|gamma|binomial")


@dataclass(frozen=True)
class Verdict:
    """`kind` is agreed, sensitive (rounding explains a difference), refused (by both sides), or a kind of fault."""

    kind: str
    detail: str = ""
    runs: int = 0

    @property
    def is_fault(self):
        return self.kind not in ("agreed", "sensitive", "refused")


def nudged(value, phase, is_convolution):
    """With an error of a few roundings that differs by element and by phase, which gradients get too."""
    dtype = dtype_of(value)
    if dtype not in EPSILONS:
        return value
    ones = paddle.ones_like(value, "float64")
    position = sum((paddle.cumsum(ones, axis) * (axis + 2) ** 0.5 for axis in range(value.ndim)), ones)
    noise = paddle.sin(position * phase) * EPSILONS[dtype] * (HALF_NUDGE if dtype in HALVES else NUDGE)
    factor = (1 + noise).astype(dtype)
    if kind_of(dtype) == "c":
        return paddle.complex(value.real() * factor.real(), value.imag() * (2 - factor.real()))
    if not (is_convolution and dtype == "float32"):
        return value * factor
    # The error of Winograd's method follows the size of an element's neighbours, not its own.
    typical = paddle.nan_to_num(value.detach(), 0, 0, 0).abs().mean()
    return value * factor + noise.astype(dtype) * typical


def compute(spec, inputs, phase=None):
    """The fetches, then the gradients. With a `phase`, every value is nudged."""
    names = namespace() | inputs
    if phase is not None:
        names |= {name: nudged(inputs[name], phase - at, False) for at, name in enumerate(inputs) if name[0] == "x"}
    sources = [names[name] for name in spec.differentiated]
    for at, line in enumerate(spec.lines):
        exec(line, names)
        if phase is not None and (name := defined_by(line)):
            names[name] = nudged(names[name], phase + at + 1, is_convolution="conv2d" in line)
    results = [names[name] for name in spec.fetches]
    return results + gradients(results, sources) if sources else results


class StaticForm:
    def __init__(self, spec, nudges=False):
        self.seed, self.executors = spec.seed, {}
        with building() as self.main:
            inputs = {name: declare(name, each) for name, each in spec.inputs.items()}
            self.results = compute(spec, inputs, paddle.static.data("phase", [], "float64") if nudges else None)

    def arguments(self, feeds):
        scope = _core.Scope()
        for name in feeds:
            if name[0] == "p" and name != "phase":
                scope.set(
                    name, feeds[name] if isinstance(feeds[name], paddle.Tensor) else _core.from_numpy(feeds[name])
                )
        return self.main, {name: feeds[name] for name in feeds.keys() - scope.names()}, self.results, scope

    def run(self, mode, feeds):
        """The results, then the persistables."""
        if mode not in self.executors:
            self.executors[mode] = _core.Executor(mode, _core.current_device() if mode == "fused" else None)
        *arguments, scope = self.arguments(feeds)
        paddle.seed(self.seed)
        results = self.executors[mode].run(*arguments, scope, True)
        return results + [scope.get(name).numpy() for name in sorted(scope.names())]


@paddle.device.device_guard("cpu")
def run_eagerly(spec, tensors):
    inputs = {name: tensor.clone() if name[0] == "p" else tensor.detach() for name, tensor in tensors.items()}
    for name, tensor in inputs.items():
        tensor.stop_gradient = name[0] == "p" or dtype_of(tensor) not in EPSILONS
    results = compute(spec, inputs) + [inputs[name] for name in sorted(inputs) if name[0] == "p"]
    return [result.numpy() for result in results]


def parts_of(array):
    """Real numbers in float64, or exact ones as they are."""
    if array.dtype == np.uint16:
        array = (array.astype("uint32") << 16).view("float32")
    if array.dtype.kind == "c":
        array = np.stack([array.real, array.imag], -1)
    return array.astype("float64") if array.dtype.kind == "f" else array


def distances(a, b):
    """By element. Exact numbers that differ are infinitely far apart, and so is NaN from all but itself."""
    a, b = parts_of(a), parts_of(b)
    apart = np.nan_to_num(np.abs(a - b), nan=np.inf, posinf=np.inf) if a.dtype.kind == "f" else np.inf
    return np.where((a == b) | ((a != a) & (b != b)), 0.0, apart)


def allowance(expected):
    """Relative to each element plus a typical one, since a sum's error follows its terms. Inputs are about 1."""
    dtype = "bfloat16" if expected.dtype == np.uint16 else expected.dtype.name
    if dtype not in EPSILONS or expected.size == 0:
        return 0.0
    sizes = np.nan_to_num(np.abs(parts_of(expected)), nan=0, posinf=0)
    return (sizes + max(1, np.median(sizes))) * EPSILONS[dtype] * (HALF_TOLERANCE if dtype in HALVES else TOLERANCE)


def has_type_of(a, b):
    return (a.shape, a.dtype) == (b.shape, b.dtype)


def spread(runs, want):
    """How far each element moves between runs: without limit, if even the shape does."""
    if not all(has_type_of(run, want) for run in runs):
        return np.inf
    return functools.reduce(np.maximum, (distances(run, runs[0]) for run in runs), 0.0)


def scatter(runs, want):
    """Half the range of each element in compiled runs, which show the rounding inside an op that the interpreter's
    float64 sums hide. They may share a fault, so an offset, a NaN, an integer or a shape in them excuses nothing."""
    if not runs or not all(has_type_of(run, want) for run in runs) or parts_of(want).dtype.kind != "f":
        return 0.0
    return np.nan_to_num(np.ptp([parts_of(run) for run in runs], axis=0) / 2, nan=0, posinf=0)


def difference(got, want, moved=0.0):
    """In words, if it is more than rounding allows for a result that nudges move this far."""
    if not has_type_of(got, want):
        is_excused = got.dtype == want.dtype and np.ndim(moved) == 0 and moved == np.inf
        return None if is_excused else f"is {got.dtype}{got.shape}, not {want.dtype}{want.shape}"
    errors = distances(got, want)
    if not errors.any() or not (is_wrong := errors > allowance(want) + MOST_TIMES_SPREAD * moved).any():
        return None
    at = tuple(np.argwhere(is_wrong)[0].tolist())
    return f"has {is_wrong.sum()} of {is_wrong.size} wrong: {parts_of(got)[at]}, not {parts_of(want)[at]}, at {at}"


def compare(actual, expected, nudged_results, interprets):
    kind = "agreed"
    for position, (got, want) in enumerate(zip(actual, expected, strict=True)):
        if not difference(got, want):
            continue
        kind = "sensitive"
        runs = [want] + [run[position] for run in nudged_results("interpreted" if interprets else "unfused")]
        found = difference(got, want, spread(runs, want))
        if found and interprets:
            found = difference(got, want, scatter([run[position] for run in nudged_results("unfused")], want))
        if found:
            return Verdict("differs", f"result {position} {found}")
    return Verdict(kind)


def attempt(run, *arguments):
    try:
        return run(*arguments)
    except REFUSALS as error:
        return error


def verdicts(spec):
    """One for each size and reference."""
    static = attempt(StaticForm, spec)
    if isinstance(static, Exception):
        yield Verdict("refused", str(static))
        return
    nudged_form = functools.cache(lambda: StaticForm(spec, nudges=True))
    for inputs in spec.sizings():
        with paddle.device.device_guard("cpu"):
            drawn = {name: each.draw(spec.seed, name) for name, each in inputs.items()}
        arrays, tensors = ({name: pair[side] for name, pair in drawn.items()} for side in (0, 1))

        @functools.cache
        def nudged_results(mode, arrays=arrays):
            phases = np.random.default_rng(0).uniform(100, 1000, NUDGED_RUNS)
            runs = [attempt(nudged_form().run, mode, arrays | {"phase": np.array(phase)}) for phase in phases]
            return [run for run in runs if not isinstance(run, Exception)]

        actual = attempt(static.run, "fused", tensors)
        for reference in spec.references:
            if reference != "eager":
                expected = attempt(static.run, reference, arrays)
            elif isinstance(actual, Exception) or DRAWS.search("".join(spec.lines)):
                continue
            elif isinstance(expected := attempt(run_eagerly, spec, tensors), Exception) and inputs is not spec.inputs:
                continue  # it also runs what a static program leaves out as unused
            if isinstance(actual, Exception) and type(actual) is type(expected):
                verdict = Verdict("refused", str(actual))
            elif isinstance(actual, Exception) or isinstance(expected, Exception):
                sides = [repr(side) if isinstance(side, Exception) else "results" for side in (actual, expected)]
                verdict = Verdict("raises", " against ".join(sides))
            else:
                verdict = compare(actual, expected, nudged_results, "unfused" not in spec.references)
            shapes = {name: each.shape for name, each in inputs.items()}
            yield Verdict(verdict.kind, f"fused against {reference} on {shapes}: {verdict.detail}")


def judge(spec):
    """The first fault, or else the weakest agreement, with the number of comparisons of results."""
    found = []
    try:
        with np.errstate(all="ignore"):
            for verdict in verdicts(spec):
                if verdict.is_fault:
                    return verdict
                found.append(verdict)
    except _core.InternalError as error:
        return Verdict("internal error", str(error))
    compared = [verdict for verdict in found if verdict.kind != "refused"]
    weakest = max(compared, key=lambda verdict: verdict.kind == "sensitive", default=found[0])
    return Verdict(weakest.kind, weakest.detail if weakest.kind != "agreed" else "", len(compared))
