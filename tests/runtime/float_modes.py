"""Reads and sets this thread's MXCSR on x86-64, through the C library. It imports no framework."""

import contextlib
import ctypes

STANDARD = 0x1F80
MODES = {
    "standard": STANDARD,
    "upward": STANDARD | 0x4000,
    "flush results": STANDARD | 0x8000,
    "flush all, toward zero": STANDARD | 0xE040,
}
_STATUS_BITS = 0x3F
_LIBM = ctypes.CDLL("libm.so.6")


def _environment():
    """A `fenv_t`, whose last word is MXCSR."""
    words = (ctypes.c_uint32 * 8)()
    assert _LIBM.fegetenv(words) == 0
    return words


def current_mode():
    return _environment()[7] & ~_STATUS_BITS


@contextlib.contextmanager
def in_mode(mode):
    before, changed = _environment(), _environment()
    changed[7] = mode
    _LIBM.fesetenv(changed)
    try:
        yield
    finally:
        _LIBM.fesetenv(before)
