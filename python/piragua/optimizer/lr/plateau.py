"""A rate that follows a metric."""

import numbers
from typing import Any

import numpy as np

from piragua._core import Tensor
from piragua.optimizer.lr._checks import (
    require_choice,
    require_rate,
    require_shrinking,
)
from piragua.optimizer.lr.scheduler import LRScheduler

__all__ = ["ReduceOnPlateau"]


def _as_number(metric: Any) -> float:
    if isinstance(metric, Tensor | np.ndarray):
        if any(size != 1 for size in metric.shape):
            raise AssertionError(f"the metric must have one element, but its shape is {list(metric.shape)}")
        return float(metric.item())
    if not isinstance(metric, numbers.Real):
        raise TypeError(f"the metric must be a number, a Tensor or an array, not {type(metric).__name__}")
    return float(metric)


class ReduceOnPlateau(LRScheduler):
    """Multiplies the rate by `factor` when a metric has not improved for more than `patience` epochs.

    It improves when it passes its best value, towards the "min" or "max" that `mode` names, by more than `threshold`:
    a share of that value ("rel") or an amount ("abs"). After a cut, `cooldown` epochs are not judged. The rate stays at
    or above `min_lr`, and a cut of at most `epsilon` is not made.
    """

    def __init__(
        self,
        learning_rate: float,
        mode: str = "min",
        factor: float = 0.1,
        patience: int = 10,
        threshold: float = 1e-4,
        threshold_mode: str = "rel",
        cooldown: int = 0,
        min_lr: float = 0,
        epsilon: float = 1e-8,
        verbose: bool = False,
    ) -> None:
        # The base's __init__ takes a step, for which there is no metric yet.
        self.mode, self.threshold_mode = mode.lower(), threshold_mode.lower()
        require_choice("mode", self.mode, ("min", "max"))
        require_choice("threshold_mode", self.threshold_mode, ("rel", "abs"))
        require_shrinking("factor", factor)
        require_rate("learning_rate", learning_rate)
        self.base_lr = self.last_lr = float(learning_rate)
        self.factor = factor
        self.patience = patience
        self.threshold = threshold
        self.cooldown = cooldown
        self.min_lr = min_lr
        self.epsilon = epsilon
        self.verbose = verbose
        self.best: float | None = None
        self.last_epoch = self.num_bad_epochs = self.cooldown_counter = 0

    def state_keys(self) -> None:
        self.keys = ["cooldown_counter", "best", "num_bad_epochs", "last_epoch", "last_lr"]

    def get_lr(self) -> float:
        return self.last_lr

    def _is_better(self, current: float, best: float) -> bool:
        margin = self.threshold * (best if self.threshold_mode == "rel" else 1)
        return current < best - margin if self.mode == "min" else current > best + margin

    def step(self, metrics: Any, epoch: int | None = None) -> None:  # type: ignore[override]
        """Ends an epoch that reached `metrics`."""
        current = _as_number(metrics)
        self.last_epoch = self.last_epoch + 1 if epoch is None else epoch
        if self.cooldown_counter > 0:
            self.cooldown_counter -= 1
            return
        improved = self.best is None or self._is_better(current, self.best)
        self.best, self.num_bad_epochs = (current, 0) if improved else (self.best, self.num_bad_epochs + 1)
        if self.num_bad_epochs <= self.patience:
            return
        self.num_bad_epochs, self.cooldown_counter = 0, self.cooldown
        lowered = max(self.min_lr, self.factor * self.last_lr)
        if self.last_lr - lowered > self.epsilon:
            self.last_lr = lowered
            self._report()
