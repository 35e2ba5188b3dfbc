"""Data parallelism in a static program."""

from typing import Any

from piragua import _C_ops
from piragua._core import Operation, Program, Value
from piragua.distributed import differentiable
from piragua.distributed.gradients import mean_gradients
from piragua.framework import mode
from piragua.framework.program import parameters_of
from piragua.optimizer.optimizer import Optimizer, Pairs
from piragua.static.lasting import in_current_program


class AveragingOptimizer:
    """An optimizer whose gradients are the means over all ranks. The startup program gives all the first's weights."""

    def __init__(self, optimizer: Optimizer, bucket_mb: tuple[float, float] = (25, 1)) -> None:
        self._optimizer, self._bucket_mb = optimizer, bucket_mb

    def __getattr__(self, name: str) -> Any:
        return getattr(self._optimizer if name != "_optimizer" else None, name)

    def backward(self, loss: Value, startup_program: Program | None = None, *args: Any, **kwargs: Any) -> Pairs:
        pairs = self._optimizer.backward(loss, startup_program, *args, **kwargs)
        with mode.in_startup_program(startup_program):
            for parameter in parameters_of(loss.program):
                _C_ops.set_parameter(differentiable.broadcast(in_current_program(parameter), 0), parameter.name)
        with mode.appending_to(loss.program, role="backward"):
            means, _ = mean_gradients([gradient for _, gradient in pairs], None, *self._bucket_mb)
        return [(parameter, mean) for (parameter, _), mean in zip(pairs, means, strict=True)]

    def minimize(
        self,
        loss: Value,
        startup_program: Program | None = None,
        parameter_list: Any = None,
        no_grad_set: Any = None,
        *,
        parameters: Any = None,
    ) -> tuple[list[Operation], Pairs]:
        """Paddle's fleet says `parameter_list`, and its optimizers `parameters`."""
        pairs = self.backward(
            loss, startup_program, parameters if parameter_list is None else parameter_list, no_grad_set
        )
        return self._optimizer._apply_optimize(loss, startup_program, pairs), pairs
