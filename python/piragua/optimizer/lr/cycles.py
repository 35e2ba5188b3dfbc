"""Rates that fall and rise."""

import itertools
import math
from collections.abc import Callable

from piragua.optimizer.lr._checks import (
    require_choice,
    require_count,
    require_positive,
    require_rate,
    require_type,
)
from piragua.optimizer.lr.scheduler import LRScheduler

__all__ = ["CosineAnnealingDecay", "CosineAnnealingWarmRestarts", "CyclicLR", "OneCycleLR"]


def _along_cosine(start: float, end: float, progress: float) -> float:
    return end + (start - end) * (1 + math.cos(math.pi * progress)) / 2


def _along_line(start: float, end: float, progress: float) -> float:
    return start + (end - start) * progress


class CosineAnnealingDecay(LRScheduler):
    """Falls to `eta_min` along half a cosine wave of `T_max` epochs, and goes on along the wave."""

    def __init__(
        self, learning_rate: float, T_max: int, eta_min: float = 0, last_epoch: int = -1, verbose: bool = False
    ) -> None:
        require_type("T_max", T_max, int)
        require_type("eta_min", eta_min, float, int)
        require_positive("T_max", T_max, AssertionError)
        self.T_max = T_max
        self.eta_min = float(eta_min)
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        return _along_cosine(self.base_lr, self.eta_min, self.last_epoch / self.T_max)


class CosineAnnealingWarmRestarts(LRScheduler):
    """Falls towards `eta_min` along half a cosine wave, and starts again.

    The first wave takes `T_0` epochs, and each later one `T_mult` times as many as the one before.
    """

    def __init__(
        self,
        learning_rate: float,
        T_0: int,
        T_mult: int = 1,
        eta_min: float = 0,
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        require_count("T_0", T_0)
        require_count("T_mult", T_mult)
        self.T_0 = self.T_i = T_0
        self.T_mult = T_mult
        self.T_cur: float = 0
        self.eta_min = eta_min
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        return _along_cosine(self.base_lr, self.eta_min, self.T_cur / self.T_i)

    def step(self, epoch: float | None = None) -> None:
        """`epoch` may have a fraction."""
        if epoch is None:
            epoch = max(0, self.last_epoch + 1 + self.T_cur % 1)
        require_rate("epoch", float(epoch))
        self.T_cur, self.T_i = epoch % self.T_0 if self.T_mult == 1 else epoch, self.T_0
        while self.T_cur >= self.T_i:
            self.T_cur, self.T_i = self.T_cur - self.T_i, self.T_i * self.T_mult
        super().step(math.floor(epoch))


class OneCycleLR(LRScheduler):
    """One rise to `max_learning_rate` and one fall to `end_learning_rate`, in `total_steps` steps.

    The rise starts at max_learning_rate / divide_factor, and takes the share `phase_pct` of the steps. With
    `three_phase` the rate first falls back as fast as it rose. `anneal_strategy` is "cos" or "linear".
    """

    def __init__(
        self,
        max_learning_rate: float,
        total_steps: int,
        divide_factor: float = 25.0,
        end_learning_rate: float = 0.0001,
        phase_pct: float = 0.3,
        anneal_strategy: str = "cos",
        three_phase: bool = False,
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        require_rate("max_learning_rate", max_learning_rate)
        require_rate("end_learning_rate", end_learning_rate)
        require_type("total_steps", total_steps, int)
        require_positive("total_steps", total_steps)
        require_type("phase_pct", phase_pct, float)
        if not 0 <= phase_pct <= 1 or (three_phase and phase_pct >= 0.5):
            raise ValueError(f"phase_pct must be in [0, 1], and below 0.5 with three_phase, but it is {phase_pct}")
        require_type("divide_factor", divide_factor, float, int)
        require_positive("divide_factor", divide_factor)
        curves = {"cos": _along_cosine, "linear": _along_line}
        require_choice("anneal_strategy", anneal_strategy, curves)
        self.total_steps = total_steps
        self.anneal_func = curves[anneal_strategy]
        first_rate, peak = max_learning_rate / divide_factor, phase_pct * total_steps - 1
        back = [(2 * peak, first_rate)] if three_phase else []
        # The (step, rate) at which the phases meet.
        self._corners = [(0, first_rate), (peak, max_learning_rate), *back, (total_steps - 1, end_learning_rate)]
        super().__init__(first_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        step, phases = self.last_epoch, list(itertools.pairwise(self._corners))
        if step > self.total_steps:
            raise ValueError(f"this is step {step} of a schedule whose total_steps is {self.total_steps}")
        (start, start_rate), (end, end_rate) = next((phase for phase in phases if step <= phase[1][0]), phases[-1])
        return self.anneal_func(start_rate, end_rate, 1 if start == end else (step - start) / (end - start))


class CyclicLR(LRScheduler):
    """Goes up to `max_learning_rate` and back in straight lines, again and again.

    The height stays ("triangular"), halves with each cycle ("triangular2") or shrinks by `exp_gamma` with each step
    ("exp_range"). Or `scale_fn` scales it, given the "cycle" or "iterations" that `scale_mode` names.
    """

    def __init__(
        self,
        base_learning_rate: float,
        max_learning_rate: float,
        step_size_up: int,
        step_size_down: int | None = None,
        mode: str = "triangular",
        exp_gamma: float = 1.0,
        scale_fn: Callable[[float], float] | None = None,
        scale_mode: str = "cycle",
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        require_rate("max_learning_rate", max_learning_rate)
        step_size_down = step_size_up if step_size_down is None else step_size_down
        for name, size in (("step_size_up", step_size_up), ("step_size_down", step_size_down)):
            require_type(name, size, int)
            require_positive(name, size)
        require_type("exp_gamma", exp_gamma, float)
        require_choice("scale_mode", scale_mode, ("cycle", "iterations"))
        if scale_fn is None:
            require_choice("mode", mode, ("triangular", "triangular2", "exp_range"))
            scale_fn, scale_mode = self._scale_of_mode, "iterations" if mode == "exp_range" else "cycle"
        self.max_lr = float(max_learning_rate)
        self.mode = mode
        self.gamma = exp_gamma
        self.scale_fn = scale_fn
        self.scale_mode = scale_mode
        self._up, self._down = step_size_up, step_size_down
        super().__init__(base_learning_rate, last_epoch, verbose)

    def _scale_of_mode(self, count: float) -> float:
        if self.mode == "triangular":
            return 1.0
        return math.pow(self.gamma, count) if self.mode == "exp_range" else math.pow(0.5, count - 1)

    def get_lr(self) -> float:
        finished, position = divmod(self.last_epoch, self._up + self._down)
        height = min(position / self._up, 1 - (position - self._up) / self._down)
        scale = self.scale_fn(finished + 1.0 if self.scale_mode == "cycle" else self.last_epoch)
        return self.base_lr + (self.max_lr - self.base_lr) * height * scale
