"""Rates that fall."""

import bisect
import itertools
import math
from collections.abc import Callable, Sequence

from piragua.optimizer.lr._checks import (
    require_callable,
    require_count,
    require_positive,
    require_shrinking,
    require_type,
)
from piragua.optimizer.lr.scheduler import LRScheduler

__all__ = [
    "ExponentialDecay",
    "InverseTimeDecay",
    "LambdaDecay",
    "MultiStepDecay",
    "MultiplicativeDecay",
    "NaturalExpDecay",
    "PiecewiseDecay",
    "PolynomialDecay",
    "StepDecay",
]


class StepDecay(LRScheduler):
    """Multiplies the rate by `gamma` after every `step_size` epochs."""

    def __init__(
        self, learning_rate: float, step_size: int, gamma: float = 0.1, last_epoch: int = -1, verbose: bool = False
    ) -> None:
        require_type("step_size", step_size, int)
        require_shrinking("gamma", gamma)
        require_count("step_size", step_size, AssertionError)
        self.step_size = step_size
        self.gamma = gamma
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        return self.base_lr * self.gamma ** (self.last_epoch // self.step_size)


class MultiStepDecay(LRScheduler):
    """Multiplies the rate by `gamma` at each of the epochs in `milestones`."""

    def __init__(
        self,
        learning_rate: float,
        milestones: Sequence[int],
        gamma: float = 0.1,
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        require_type("milestones", milestones, list, tuple)
        if any(earlier >= later for earlier, later in itertools.pairwise(milestones)):
            raise ValueError(f"milestones must rise, but they are {milestones}")
        require_shrinking("gamma", gamma)
        self.milestones = milestones
        self.gamma = gamma
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        return self.base_lr * self.gamma ** bisect.bisect_right(self.milestones, self.last_epoch)


class PiecewiseDecay(LRScheduler):
    """values[i] until the epoch boundaries[i], and the last value from the last boundary on."""

    def __init__(
        self, boundaries: Sequence[int], values: Sequence[float], last_epoch: int = -1, verbose: bool = False
    ) -> None:
        if not 0 < len(boundaries) < len(values):
            raise ValueError(
                f"it takes one or more boundaries and one value more, not {len(boundaries)} and {len(values)}"
            )
        self.boundaries = boundaries
        self.values = values
        super().__init__(last_epoch=last_epoch, verbose=verbose)

    def get_lr(self) -> float:
        pieces = zip(self.boundaries, self.values, strict=False)
        return next((value for end, value in pieces if self.last_epoch < end), self.values[-1])


class ExponentialDecay(LRScheduler):
    """learning_rate * gamma ** epoch."""

    def __init__(self, learning_rate: float, gamma: float, last_epoch: int = -1, verbose: bool = False) -> None:
        require_positive("gamma", gamma, AssertionError)
        require_shrinking("gamma", gamma, AssertionError)
        self.gamma = gamma
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        return self.base_lr * math.pow(self.gamma, self.last_epoch)


class NaturalExpDecay(LRScheduler):
    """learning_rate * exp(-gamma * epoch)."""

    def __init__(self, learning_rate: float, gamma: float, last_epoch: int = -1, verbose: bool = False) -> None:
        require_positive("gamma", gamma, AssertionError)
        self.gamma = gamma
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        return self.base_lr * math.exp(-self.gamma * self.last_epoch)


class InverseTimeDecay(LRScheduler):
    """learning_rate / (1 + gamma * epoch)."""

    def __init__(self, learning_rate: float, gamma: float, last_epoch: int = -1, verbose: bool = False) -> None:
        self.gamma = gamma
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        return self.base_lr / (1 + self.gamma * self.last_epoch)


class PolynomialDecay(LRScheduler):
    """Falls to `end_lr` over `decay_steps` epochs, as the remaining share of them to the `power`.

    With `cycle` the span then grows by `decay_steps` whenever it is passed.
    """

    def __init__(
        self,
        learning_rate: float,
        decay_steps: int,
        end_lr: float = 0.0001,
        power: float = 1.0,
        cycle: bool = False,
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        require_count("decay_steps", decay_steps, AssertionError)
        require_positive("power", power, AssertionError)
        self.decay_steps = decay_steps
        self.end_lr = end_lr
        self.power = power
        self.cycle = cycle
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        spans = max(1, math.ceil(self.last_epoch / self.decay_steps)) if self.cycle else 1
        remaining = max(0.0, 1 - self.last_epoch / (spans * self.decay_steps))
        return self.end_lr + (self.base_lr - self.end_lr) * math.pow(remaining, self.power)


class LambdaDecay(LRScheduler):
    """learning_rate * lr_lambda(epoch)."""

    def __init__(
        self, learning_rate: float, lr_lambda: Callable[[int], float], last_epoch: int = -1, verbose: bool = False
    ) -> None:
        require_callable("lr_lambda", lr_lambda)
        self.lr_lambda = lr_lambda
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        return self.base_lr * self.lr_lambda(self.last_epoch)


class MultiplicativeDecay(LRScheduler):
    """Multiplies the rate by lr_lambda(epoch) at each epoch from 1 on."""

    def __init__(
        self, learning_rate: float, lr_lambda: Callable[[int], float], last_epoch: int = -1, verbose: bool = False
    ) -> None:
        require_callable("lr_lambda", lr_lambda)
        self.lr_lambda = lr_lambda
        # The product up to an epoch, so that a step does not go over all the earlier ones.
        self._product = (0, 1.0)
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        reached, product = self._product if self._product[0] <= self.last_epoch else (0, 1.0)
        product = math.prod(map(self.lr_lambda, range(reached + 1, self.last_epoch + 1)), start=product)
        self._product = (max(self.last_epoch, 0), product)
        return self.base_lr * product
