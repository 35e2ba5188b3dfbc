"""Averages of the parameters over a window of steps."""

import contextlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from piragua import _C_ops, tensor
from piragua._core import DataType, Program
from piragua.autograd.grad_mode import no_grad
from piragua.framework import mode
from piragua.framework.program import parameters_of
from piragua.optimizer.optimizer import Optimizer
from piragua.optimizer.state import Accumulator, State
from piragua.static.lasting import in_current_program, overwrite, program_of

_SUMS = ("sum_1", "sum_2", "sum_3")
_COUNTS = ("num_accumulates", "old_num_accumulates", "num_updates")


class ModelAverage(Optimizer):
    """Averages the parameters over the window of steps that is filling and the one before it.

    A window takes the share `average_window_rate` of all steps so far, within the two limits. In static mode, make it
    after the optimizer's `minimize`: it appends its ops at once.
    """

    type = "average_accumulates"

    def __init__(
        self,
        average_window_rate: float,
        parameters: Iterable[Any] | None = None,
        min_average_window: int = 10000,
        max_average_window: int = 10000,
        name: str | None = None,
    ) -> None:
        if min_average_window > max_average_window:
            raise ValueError(f"min_average_window {min_average_window} exceeds max_average_window {max_average_window}")
        super().__init__(0.0, parameters, name=name)
        self.average_window = average_window_rate
        self.min_average_window = min_average_window
        self.max_average_window = max_average_window
        self.apply_program: Program | None = None
        self.restore_program: Program | None = None
        if mode.in_pir_mode():
            program = mode.default_main_program()
            with mode.appending_to(program, role="optimize"), no_grad():
                for parameter in self._parameter_list or parameters_of(program):
                    self._update(self._state_of(parameter), None, None, self._defaults)
            self.apply_program, self.restore_program = program_of(self._swap_in), program_of(self._swap_out)

    def _regularized(self, parameter: Any, gradient: Any) -> Any:
        return gradient

    def _layout(self, parameter: Any, settings: Mapping[str, Any]) -> dict[str, Accumulator]:
        counts = dict.fromkeys(_COUNTS, Accumulator([1], 0, DataType.INT64))
        return dict.fromkeys([*_SUMS, "restore"], Accumulator(parameter.shape)) | counts

    def _update(self, state: State, gradient: Any, rate: Any, settings: Mapping[str, Any]) -> None:
        kept = [state.accumulators[kind] for kind in (*_SUMS, *_COUNTS)]
        window = self.average_window, self.max_average_window, self.min_average_window
        _C_ops.average_accumulates_(state.parameter, *kept, *window)

    def minimize(  # type: ignore[override]
        self, loss: Any, startup_program: Any = None, parameters: Any = None, no_grad_set: Any = None
    ) -> None:
        """In eager mode, the same as `step`. A static program has the ops already."""
        if mode.in_dynamic_mode():
            self.step()

    def _swap_in(self) -> None:
        for state in self._states.values():
            parameter = in_current_program(state.parameter)
            kept = {kind: in_current_program(each) for kind, each in state.accumulators.items()}
            total = kept["sum_1"] + kept["sum_2"] + kept["sum_3"]
            count = (kept["num_accumulates"] + kept["old_num_accumulates"])[0].astype(total.dtype)
            overwrite(kept["restore"], parameter)
            overwrite(parameter, tensor.where(count > 0, total / count, kept["restore"]))

    def _swap_out(self) -> None:
        for state in self._states.values():
            overwrite(in_current_program(state.parameter), in_current_program(state.accumulators["restore"]))

    def _swap(self, swap: Callable[[], None], program: Program | None, executor: Any) -> None:
        if program is None:
            with no_grad():
                swap()
        elif executor is None:
            raise RuntimeError("the parameters of a static program are swapped by an executor, but none was given")
        else:
            executor.run(program)

    @contextlib.contextmanager
    def apply(self, executor: Any = None, need_restore: bool = True) -> Iterator[None]:
        """The parameters hold their averages inside the `with` block, and without `need_restore` until `restore`."""
        self._swap(self._swap_in, self.apply_program, executor)
        try:
            yield
        finally:
            if need_restore:
                self.restore(executor)

    def restore(self, executor: Any = None) -> None:
        self._swap(self._swap_out, self.restore_program, executor)
