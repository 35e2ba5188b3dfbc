import numpy as np
import pytest

import piragua as paddle
from faults.modes import MODES
from piragua.testing import modes


@pytest.fixture(params=MODES)
def prepare(request):
    """Turns a function of tensors into one of arrays that runs in the mode under test."""

    def in_mode(function):
        if request.param == "to_static":
            compiled = paddle.jit.to_static(function, full_graph=True)
            return lambda *values: compiled(*(modes.to_tensor(np.asarray(value)) for value in values)).numpy()

        def run(*values):
            operands = [modes.Operand(np.asarray(value)) for value in values]
            return modes.run(lambda tensors: [function(*tensors)], operands, request.param)[0]

        return run

    return in_mode
