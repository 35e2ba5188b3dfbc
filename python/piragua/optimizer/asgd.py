"""Stochastic average gradient descent."""

from collections.abc import Iterable, Mapping
from typing import Any

from piragua import _C_ops
from piragua._core import DataType
from piragua.optimizer.lr import LRScheduler
from piragua.optimizer.optimizer import Optimizer
from piragua.optimizer.state import Accumulator, State


class ASGD(Optimizer):
    """Steps along the mean of the last `batch_num` gradients, all of which it keeps."""

    type = "asgd"

    def __init__(
        self,
        learning_rate: float | LRScheduler = 0.001,
        batch_num: int = 1,
        parameters: Iterable[Any] | None = None,
        weight_decay: Any = None,
        grad_clip: Any = None,
        multi_precision: bool = False,
        name: str | None = None,
    ) -> None:
        if not isinstance(batch_num, int) or batch_num <= 0:
            raise ValueError(f"batch_num must be a positive integer, but it is {batch_num!r}")
        self._n = batch_num
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name, multi_precision=multi_precision)

    def _layout(self, parameter: Any, settings: Mapping[str, Any]) -> dict[str, Accumulator]:
        return {
            "d": Accumulator(parameter.shape),
            "y": Accumulator([self._n, *parameter.shape]),
            "m": Accumulator([1], 0, DataType.INT64),
        }

    def _update(self, state: State, gradient: Any, rate: Any, settings: Mapping[str, Any]) -> None:
        kept = state.accumulators
        _C_ops.asgd_(state.parameter, gradient, rate, kept["d"], kept["y"], self._n, state.master, count=kept["m"])
