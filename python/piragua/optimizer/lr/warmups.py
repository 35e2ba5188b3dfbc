"""Rates that start low."""

import math
from typing import Any

from piragua.optimizer.lr._checks import (
    require_count,
    require_positive,
    require_type,
)
from piragua.optimizer.lr.scheduler import LRScheduler

__all__ = ["LinearLR", "LinearWarmup", "NoamDecay"]

_LATER_KEY = "LinearWarmup_LR"


class NoamDecay(LRScheduler):
    """Rises in a line for `warmup_steps` epochs, then falls as learning_rate / sqrt(d_model * epoch)."""

    def __init__(
        self, d_model: int, warmup_steps: int, learning_rate: float = 1.0, last_epoch: int = -1, verbose: bool = False
    ) -> None:
        require_positive("d_model", d_model)
        require_positive("warmup_steps", warmup_steps)
        self.d_model = d_model
        self.warmup_steps = warmup_steps
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        warmth = min(1, self.last_epoch / self.warmup_steps)
        return self.base_lr * warmth / math.sqrt(self.d_model * max(self.last_epoch, self.warmup_steps))


class LinearWarmup(LRScheduler):
    """Rises from `start_lr` towards `end_lr` for `warmup_steps` epochs, then follows `learning_rate` from its start."""

    def __init__(
        self,
        learning_rate: float | LRScheduler,
        warmup_steps: int,
        start_lr: float,
        end_lr: float,
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        require_type("learning_rate", learning_rate, float, int, LRScheduler)
        require_count("warmup_steps", warmup_steps, AssertionError)
        if not start_lr < end_lr:
            raise AssertionError(f"end_lr must be above start_lr, but they are {end_lr} and {start_lr}")
        self.learning_rate = learning_rate
        self.warmup_steps = warmup_steps
        self.start_lr = start_lr
        self.end_lr = end_lr
        super().__init__(start_lr, last_epoch, verbose)

    def get_lr(self) -> float:
        if self.last_epoch < self.warmup_steps:
            return self.start_lr + (self.end_lr - self.start_lr) * self.last_epoch / self.warmup_steps
        if not isinstance(self.learning_rate, LRScheduler):
            return self.learning_rate
        self.learning_rate.step(self.last_epoch - self.warmup_steps)
        return self.learning_rate()

    def state_dict(self) -> dict[str, Any]:
        later = {_LATER_KEY: self.learning_rate.state_dict()} if isinstance(self.learning_rate, LRScheduler) else {}
        return super().state_dict() | later

    def set_state_dict(self, state_dict: dict[str, Any]) -> None:
        own = dict(state_dict)
        if isinstance(self.learning_rate, LRScheduler):
            if _LATER_KEY not in own:
                raise KeyError(f"the state of LinearWarmup lacks {_LATER_KEY!r}, that of the schedule after it")
            self.learning_rate.set_state_dict(own.pop(_LATER_KEY))
        super().set_state_dict(own)


class LinearLR(LRScheduler):
    """learning_rate times a factor that goes in a line from `start_factor` to `end_factor` in `total_steps` epochs."""

    def __init__(
        self,
        learning_rate: float,
        total_steps: int,
        start_factor: float = 1 / 3,
        end_factor: float = 1.0,
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        if not 0 < start_factor <= 1:
            raise ValueError(f"start_factor must be in (0, 1], but it is {start_factor}")
        if not 0 <= end_factor <= 1:
            raise ValueError(f"end_factor must be in [0, 1], but it is {end_factor}")
        require_positive("total_steps", total_steps)
        self.total_steps = total_steps
        self.start_factor = start_factor
        self.end_factor = end_factor
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        progress = min(1, self.last_epoch / self.total_steps)
        return self.base_lr * (self.start_factor + (self.end_factor - self.start_factor) * progress)
