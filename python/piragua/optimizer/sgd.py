"""Plain gradient descent."""

from collections.abc import Iterable, Mapping
from typing import Any

from piragua import _C_ops
from piragua.optimizer.lr import LRScheduler
from piragua.optimizer.optimizer import Optimizer
from piragua.optimizer.state import State
from piragua.regularizer import WeightDecayRegularizer


class SGD(Optimizer):
    """parameter -= learning_rate * (gradient + weight_decay * parameter)."""

    type = "sgd"

    def __init__(
        self,
        learning_rate: float | LRScheduler = 0.001,
        parameters: Iterable[Any] | None = None,
        weight_decay: float | WeightDecayRegularizer | None = None,
        grad_clip: Any = None,
        multi_precision: bool = False,
        name: str | None = None,
    ) -> None:
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name, multi_precision=multi_precision)

    def _update(self, state: State, gradient: Any, rate: Any, settings: Mapping[str, Any]) -> None:
        _C_ops.sgd_(state.parameter, rate, gradient, state.master)
