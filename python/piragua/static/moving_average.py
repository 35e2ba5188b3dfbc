"""Moving averages of the parameters of a static program."""

import contextlib
import functools
from collections.abc import Iterator
from typing import Any

from piragua import tensor
from piragua._core import DataType, Value
from piragua.autograd.grad_mode import no_grad
from piragua.framework import mode
from piragua.framework.dtype import HALF_TYPES
from piragua.framework.program import parameters_of
from piragua.static.inputs import create_state
from piragua.static.lasting import in_current_program, overwrite, program_of
from piragua.utils import unique_name


def _zeros(name: str, shape: list[int], dtype: DataType) -> Any:
    return create_state(unique_name.generate(name), shape, dtype, functools.partial(tensor.zeros, shape, dtype))


class ExponentialMovingAverage:
    """Averages each parameter of the main program whose `do_model_average` is set, with weights that fade by `decay`.

    With `thres_steps`, a value that counts the steps, the decay is at most (1 + thres_steps) / (10 + thres_steps).
    """

    def __init__(self, decay: float = 0.999, thres_steps: Any = None, name: str | None = None) -> None:
        mode.require_static_mode("static.ExponentialMovingAverage")
        if not 0 <= decay < 1:
            raise ValueError(f"decay must be in [0, 1), but it is {decay}")
        self._decay = decay
        self._thres_steps = thres_steps
        self._program = mode.default_main_program()
        prefix = name or ""
        # The averages start at zero, so they are divided by the sum of the weights so far.
        self._weight = _zeros(f"{prefix}ema_weight", [], DataType.FLOAT64)
        self._kept = []
        for parameter in parameters_of(self._program):
            if getattr(parameter, "do_model_average", True):
                owner, shape, dtype = prefix + parameter.name, parameter.shape, parameter.dtype
                average = _zeros(f"{owner}_ema", shape, DataType.FLOAT32 if dtype in HALF_TYPES else dtype)
                self._kept.append((parameter, average, _zeros(f"{owner}.ema_tmp", shape, dtype)))
        self.apply_program = program_of(self._swap_in)
        self.restore_program = program_of(self._swap_out)

    def _swap_in(self) -> None:
        weight = in_current_program(self._weight)
        for kept in self._kept:
            parameter, average, backup = map(in_current_program, kept)
            overwrite(backup, parameter)
            corrected = (average / weight.astype(average.dtype)).astype(parameter.dtype)
            overwrite(parameter, tensor.where(weight > 0, corrected, parameter))

    def _swap_out(self) -> None:
        for parameter, _, backup in self._kept:
            overwrite(in_current_program(parameter), in_current_program(backup))

    def update(self) -> None:
        """Appends the update of the averages to the program. Call it after the optimizer's `minimize`."""
        with mode.appending_to(self._program, role="optimize"), no_grad():
            share = tensor.full([], 1 - self._decay, "float64")
            if (steps := self._thres_steps) is not None:
                steps = (
                    tensor.reshape(steps, []).astype("float64")
                    if isinstance(steps, Value)
                    else tensor.full([], steps, "float64")
                )
                share = tensor.maximum(share, 9 / (steps + 10))
            overwrite(self._weight, self._weight + share * (1 - self._weight))
            for parameter, average, _ in self._kept:
                overwrite(average, average + share.astype(average.dtype) * (parameter.astype(average.dtype) - average))

    @contextlib.contextmanager
    def apply(self, executor: Any, need_restore: bool = True) -> Iterator[None]:
        """The parameters hold their averages inside the `with` block, and without `need_restore` until `restore`."""
        executor.run(self.apply_program)
        try:
            yield
        finally:
            if need_restore:
                self.restore(executor)

    def restore(self, executor: Any) -> None:
        executor.run(self.restore_program)
