"""Inputs that many rows share. Sizes are odd, and 67 is long enough for a vector loop and a tail."""

from piragua.testing import Input

SHAPE = (3, 67)
MATRIX = Input(SHAPE)
ROW = Input(SHAPE[1:])
CUBE = Input((3, 5, 7))
POSITIVE = Input(SHAPE, domain=(0.4, 4))
NONZERO = Input(SHAPE, domain=(0.5, 4), either_sign=True)
# Quarters, and numbers that are never near one: comparing the two has no kink in reach.
ON_GRID = Input(SHAPE, multiple_of=0.25)
OFF_GRID = Input(SHAPE, avoid=[k / 4 for k in range(-8, 9)])

NEEDS_AXES = "it needs axes"
NO_TENSOR = "it takes no tensor"


def with_kinks(*kinks, domain=None):
    return Input(SHAPE, domain=domain, avoid=kinks)


def indices(shape, low, high, dtype="int64"):
    """Positions from `low` up to, but without, `high`."""
    return Input(shape, domain=(low, high - 1), dtype=dtype)


def parameter(shape, **options):
    """An input whose sizes are always declared."""
    return Input(shape, known_axes=range(len(shape)), **options)
