"""What Paddle's runs of an example promise, and whether another run keeps to it."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from conformance.observation import Observations, Seen

# These give the same values in each of Paddle's runs, which no other framework need give.
_ARBITRARY_VALUES = re.compile(r"(?<!is_)empty(_like)?\(|\bseed=|data_ptr\(")


def _tolerance(kind: str) -> float:
    if "float16" in kind:
        return 2e-2 if "bfloat16" in kind else 3e-3
    return 1e-6 if kind.endswith(("float64", "complex128")) else 1e-4


def _first_difference(ours: Seen, theirs: Seen) -> int | None:
    """Floats may differ by the tolerance, or by a tenth of it beside the largest value, since sums cancel."""
    a, b = np.array(ours.values), np.array(theirs.values)
    if b.dtype.kind in "fc":
        tolerance = _tolerance(theirs.kind)
        scale = np.abs(b[np.isfinite(b)]).max(initial=0.1)
        agrees = np.isclose(a, b, rtol=tolerance, atol=tolerance / 10 * scale, equal_nan=True)
    else:
        agrees = a == b
    return None if agrees.all() else int(np.argmin(agrees))


def common_to(runs: Sequence[Observations], source: str) -> Observations:
    """What does not depend on the seed."""
    common = {}
    for label, first in runs[0].items():
        others = [run.get(label) for run in runs[1:]]
        if any(other is None or other.kind != first.kind for other in others):
            continue
        has_shape = all(other.shape == first.shape for other in others)
        # As text, so that NaN equals NaN.
        has_values = has_shape and all(str(other.values) == str(first.values) for other in others)
        has_values = has_values and not _ARBITRARY_VALUES.search(source)
        common[label] = Seen(first.kind, first.shape if has_shape else None, first.values if has_values else None)
    return common


def differences(observed: Observations, expected: Observations) -> Iterator[str]:
    for label, theirs in expected.items():
        ours = observed.get(label)
        if ours is None or ours.kind != theirs.kind:
            yield f"{label}: {ours.kind if ours else 'nothing comparable'}, but Paddle gives {theirs.kind}"
        elif theirs.shape is not None and ours.shape != theirs.shape:
            yield f"{label}: shape {list(ours.shape)}, but Paddle gives {list(theirs.shape)}"
        elif theirs.values is not None and ours.values is None:
            yield f"{label}: no elements, but Paddle gives some"
        elif theirs.values is not None and (index := _first_difference(ours, theirs)) is not None:
            yield f"{label}: element {index} is {ours.values[index]}, but Paddle gives {theirs.values[index]}"
