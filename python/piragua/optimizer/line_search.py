"""A search along a line for a step that meets the strong Wolfe conditions (Nocedal and Wright, section 3.5)."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

_SUFFICIENT_DECREASE = 1e-4
_CURVATURE = 0.9
_MOST_TRIALS = 25
_SMALLEST_MOVE = 1e-9


class Trial(NamedTuple):
    """The loss at a step along the line, its gradient, and its slope along the line."""

    step: float
    loss: float
    gradient: Any
    slope: float


def _cubic_minimum(a: Trial, b: Trial, lowest: float, highest: float) -> float:
    """Where the cubic through two trials is least, within the limits. The middle, if the cubic does not tell."""
    left, right = (a, b) if a.step <= b.step else (b, a)
    width = right.step - left.step
    if width > 0:
        bend = left.slope + right.slope - 3 * (right.loss - left.loss) / width
        discriminant = bend * bend - left.slope * right.slope
        if 0 <= discriminant < math.inf:
            root = math.sqrt(discriminant)
            if divisor := right.slope - left.slope + 2 * root:
                return min(max(right.step - width * (right.slope + root - bend) / divisor, lowest), highest)
    return (lowest + highest) / 2


class WolfeSearch:
    """`probe` evaluates a step. `reach` is how far a step of 1 moves the element that moves most."""

    def __init__(self, probe: Callable[[float], Trial], origin: Trial, reach: float) -> None:
        self._probe = probe
        self._origin = origin
        self._reach = reach
        self.trials = 0

    def _try(self, step: float) -> Trial:
        self.trials += 1
        return self._probe(step)

    def _descends(self, trial: Trial) -> bool:
        """False for a loss that is NaN, so that the search backs away from it."""
        return trial.loss <= self._origin.loss + _SUFFICIENT_DECREASE * trial.step * self._origin.slope

    def _is_flat(self, trial: Trial) -> bool:
        return abs(trial.slope) <= -_CURVATURE * self._origin.slope

    def run(self, first_step: float) -> Trial:
        """Lengthens the step until it is acceptable, or has passed one that is."""
        previous, trial = self._origin, self._try(first_step)
        while self.trials <= _MOST_TRIALS:
            if not self._descends(trial) or (self.trials > 2 and trial.loss >= previous.loss):
                return self._narrow(previous, trial)
            if self._is_flat(trial):
                return trial
            if trial.slope >= 0:
                return self._narrow(previous, trial)
            limits = trial.step + (trial.step - previous.step) / 100, 10 * trial.step
            previous, trial = trial, self._try(_cubic_minimum(previous, trial, *limits))
        return trial if trial.loss < self._origin.loss else self._origin

    def _narrow(self, best: Trial, other: Trial) -> Trial:
        """Shrinks an interval that holds an acceptable step."""
        if other.loss < best.loss:
            best, other = other, best
        was_near_an_end = False
        while self.trials <= _MOST_TRIALS and abs(other.step - best.step) * self._reach >= _SMALLEST_MOVE:
            lowest, highest = sorted((best.step, other.step))
            step, margin = _cubic_minimum(best, other, lowest, highest), (highest - lowest) / 10
            inner = min(max(step, lowest + margin), highest - margin)
            # A step near an end gains little, so there are never two in a row.
            was_near_an_end = step != inner and lowest < step < highest and not was_near_an_end
            trial = self._try(step if was_near_an_end else inner)
            if not self._descends(trial) or trial.loss >= best.loss:
                other = trial
            elif self._is_flat(trial):
                return trial
            else:
                best, other = trial, best if trial.slope * (other.step - best.step) >= 0 else other
        return best
