"""Resilient backpropagation."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from piragua import _C_ops, _core, tensor
from piragua.framework.mode import in_pir_mode
from piragua.optimizer.optimizer import Optimizer
from piragua.optimizer.state import Accumulator, State


class Rprop(Optimizer):
    """Moves each element against the sign of its gradient, by a step size of its own. It suits full batches.

    A step size starts at `learning_rate`, and stays within `learning_rate_range`. It is multiplied by etas[1] while the
    gradient keeps its sign, and by etas[0] when the sign changes.
    """

    type = "rprop"

    def __init__(
        self,
        learning_rate: float = 0.001,
        learning_rate_range: Sequence[float] = (1e-5, 50),
        parameters: Iterable[Any] | None = None,
        etas: Sequence[float] = (0.5, 1.2),
        grad_clip: Any = None,
        multi_precision: bool = False,
        name: str | None = None,
    ) -> None:
        if not isinstance(learning_rate, float):
            raise TypeError(f"Rprop's learning_rate must be a float, not {type(learning_rate).__name__}")
        (lowest, highest), (shrink, grow) = learning_rate_range, etas
        if not 0 < lowest <= learning_rate <= highest:
            raise ValueError(f"learning_rate {learning_rate} must lie in the positive range {learning_rate_range}")
        if not 0 < shrink < 1 < grow:
            raise ValueError(f"etas must be a factor in (0, 1) and one above 1, but they are {etas}")
        self._initial_learning_rate = learning_rate
        self._limits = [float(lowest), float(highest)], [float(shrink), float(grow)]
        super().__init__(learning_rate, parameters, None, grad_clip, name, multi_precision=multi_precision)
        self._eager_limits = None if in_pir_mode() else self._limits_as_tensors()

    def _limits_as_tensors(self) -> list[Any]:
        return [tensor.to_tensor(pair, dtype="float64") for pair in self._limits]

    def _layout(self, parameter: Any, settings: Mapping[str, Any]) -> dict[str, Accumulator]:
        shape = parameter.shape
        return {"prevs": Accumulator(shape), "learning_rates": Accumulator(shape, self._initial_learning_rate)}

    def _update(self, state: State, gradient: Any, rate: Any, settings: Mapping[str, Any]) -> None:
        kept = state.accumulators["prevs"], state.accumulators["learning_rates"]
        limits = self._eager_limits if self._eager_limits and not in_pir_mode() else self._limits_as_tensors()
        _C_ops.rprop_(
            state.parameter, gradient, *kept, state.master, *(_core.beside(pair, gradient) for pair in limits)
        )
