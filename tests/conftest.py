"""Each test starts in eager mode on DEVICE, with fresh default programs, scope, names and random state."""

import os
import sys

import pytest

DEVICE = os.environ.get("PIRAGUA_DEVICE") or "cpu"


@pytest.fixture(autouse=True)
def fresh_framework():
    # The tests of the tooling need no build, and do not import the package.
    paddle = sys.modules.get("piragua")
    if paddle is None:
        yield
        return
    static = paddle.static
    paddle.disable_static(DEVICE)
    paddle.set_grad_enabled(True)
    paddle.set_default_dtype("float32")
    paddle.seed(0)
    with (
        static.program_guard(static.Program(), static.Program()),
        static.scope_guard(static.Scope()),
        paddle.utils.unique_name.guard(),
    ):
        yield
    paddle.disable_static(DEVICE)
