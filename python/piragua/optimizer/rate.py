"""An optimizer's learning rate, and how it reaches a static program."""

from typing import Any

import numpy as np

from piragua import _core, tensor
from piragua._core import DataType, Program, Scope, Tensor, Value
from piragua.framework.dtype import numpy_dtype
from piragua.framework.program import notes_of
from piragua.optimizer.lr import LRScheduler
from piragua.static.inputs import create_state
from piragua.utils import unique_name


class Rate:
    """A number or a schedule."""

    def __init__(self, source: Any) -> None:
        if not isinstance(source, float | LRScheduler):
            raise TypeError(f"learning_rate must be a float or an LRScheduler, not {type(source).__name__}")
        self.source = source
        # A rate that never changed is left alone in the scope, where users may set it themselves.
        self.varies = isinstance(source, LRScheduler)
        self._names: list[str] = []

    def __call__(self) -> float:
        return float(self.source() if isinstance(self.source, LRScheduler) else self.source)

    def replace(self, source: float | LRScheduler) -> None:
        self.source, self.varies = source, True

    def declare(self, dtype: DataType) -> Value:
        """The rate as an input of the main program. It lives in the scope, so changing it compiles nothing."""
        name = unique_name.generate("learning_rate")
        value = create_state(name, [], dtype, lambda: tensor.full([], self(), dtype))
        notes_of(value.program).before_run.append(_Refresher(self, name, dtype))
        self._names.append(name)
        return value

    def declared_in(self, program: Program) -> Value | None:
        return next((value for name in reversed(self._names) if (value := program.find(name)) is not None), None)


class _Refresher:
    """Writes the current rate to the scope before a run."""

    def __init__(self, rate: Rate, name: str, dtype: DataType) -> None:
        self._rate = rate
        self._name = name
        self._dtype = numpy_dtype(dtype)
        self._latest: tuple[float, Tensor] | None = None

    @property
    def scheduled_name(self) -> str | None:
        """The rate's name in the scope, if a scheduler sets it. Checkpoints keep such a rate with the parameters."""
        return self._name if isinstance(self._rate.source, LRScheduler) else None

    def __call__(self, scope: Scope) -> None:
        if not self._rate.varies:
            return
        rate, latest = self._rate(), self._latest
        if latest is None or latest[0] != rate:
            latest = self._latest = (rate, _core.from_numpy(np.array(rate, self._dtype)))
        scope.set(self._name, latest[1])
