"""A check that this installation can compile and run."""

from typing import Any

import numpy as np

from piragua import static, tensor, version
from piragua.autograd import enable_grad, grad
from piragua.device import get_device
from piragua.framework.mode import mode_guard

_POINT = np.array([[1, 2], [3, 4]], "float32")
_GRADIENT = [[7, 11], [9, 13]]


def _function(x: Any) -> Any:
    x.stop_gradient = False
    return tensor.matmul(x, x).sum()


def run_check() -> None:
    """Differentiates a matrix product in eager and in static mode, and raises unless both are right."""
    x: Any
    with mode_guard(static=False), enable_grad():
        x = tensor.to_tensor(_POINT)
        found: dict[str, Any] = {"eager": grad(_function(x), x)}
    with mode_guard(static=True), enable_grad(), static.program_guard(static.Program(), static.Program()):
        x = static.data("x", [2, 2], "float32")
        found["static"] = static.Executor().run(feed={"x": _POINT}, fetch_list=static.gradients(_function(x), x))
    for mode, (gradient,) in found.items():
        if gradient.tolist() != _GRADIENT:
            raise RuntimeError(f"{mode} mode gave the gradient {gradient.tolist()}, not {_GRADIENT}")
    where = "this machine's CPU" if get_device() == "cpu" else get_device()
    print(f"Piragua {version.piragua} works on {where}, in eager and in static mode.")
