"""Progress as text."""

import datetime
import sys
import time
from collections.abc import Iterable
from typing import Any, TextIO

import numpy as np


def _shown(value: Any) -> str:
    if isinstance(value, list):
        return " ".join(map(_shown, value))
    if isinstance(value, float | np.floating | np.ndarray) and np.size(value) == 1:
        number = np.asarray(value).item()
        return format(number, ".4f" if abs(number) > 1e-3 else ".4e")
    return str(value)


def _duration(seconds: float) -> str:
    if seconds >= 1 or seconds == 0:
        return f"{seconds:.0f}s"
    return f"{seconds * 1e3:.0f}ms" if seconds >= 1e-3 else f"{seconds * 1e6:.0f}us"


class ProgressBar:
    """`verbose` 1 redraws a bar in place, and 2 or 3 writes a line for each update. `num` is None if it is unknown."""

    def __init__(
        self,
        num: int | None = None,
        width: int = 30,
        verbose: int = 1,
        start: bool = True,
        file: TextIO | None = None,
        name: str = "step",
    ) -> None:
        if num is not None and num <= 0:
            raise TypeError(f"a progress bar needs at least one step, not {num}")
        self._total, self._width, self._verbose, self._file, self.name = num, width, verbose, file, name
        self._started = time.perf_counter() if start else None
        self._drawn = 0

    def start(self) -> None:
        self._started = time.perf_counter()

    def update(self, current_num: int, values: Iterable[tuple[str, Any]] = ()) -> None:
        if not self._verbose:
            return
        total, now = self._total, time.perf_counter()
        if self._started is None:
            self._started = now
        pace = (now - self._started) / current_num if current_num else 0.0
        count = f"{current_num:{len(str(total))}}/{total}" if total else f"{current_num:3}"
        parts = [f"{self.name} {count}", *(f"{name}: {_shown(value)}" for name, value in values)]
        left = total - current_num if total and self._verbose == 1 else 0
        if total and self._verbose == 1:
            done = "=" * (self._width * current_num // total)
            parts[0] += f" [{(done[:-1] + '>' if done and left > 0 else done).ljust(self._width, '.')}]"
        if left > 0:
            parts.append(f"ETA: {datetime.timedelta(seconds=round(pace * left))}")
        line = " - ".join([*parts, f"{_duration(pace)}/{self.name}"])
        text = ("\r" + line.ljust(self._drawn)) if self._drawn else line
        self._drawn = len(line) if left > 0 else 0
        print(text, end="" if left > 0 else "\n", file=self._file or sys.stdout, flush=True)
