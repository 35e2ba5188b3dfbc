"""Printing the progress of a run."""

import time

from piragua.hapi import ranks
from piragua.hapi.callbacks.base import Callback, Logs
from piragua.hapi.progressbar import ProgressBar


class _Pass:
    """One pass over the data."""

    def __init__(self, steps: int | None, metrics: list[str], verbose: int, log_freq: int) -> None:
        self._bar = ProgressBar(steps or None, verbose=verbose)
        self._metrics, self._verbose, self._log_freq = metrics, verbose, log_freq
        self._step = self._shown_step = self.samples = self._shown_samples = 0
        self._reading = self._computing = 0.0
        self._clock = time.perf_counter()

    def _lap(self) -> float:
        earlier, self._clock = self._clock, time.perf_counter()
        return self._clock - earlier

    def begin_batch(self) -> None:
        self._reading += self._lap()

    def end_batch(self, logs: Logs) -> None:
        self._computing += self._lap()
        self._step += 1
        self.samples += (logs or {}).get("batch_size", 1)
        if self._step % self._log_freq == 0:
            self.show(logs)

    def show(self, logs: Logs) -> None:
        steps = self._step - self._shown_step
        if not steps:
            return
        values = [(name, logs[name]) for name in self._metrics if logs and name in logs]
        if self._verbose == 3:
            rate = (self.samples - self._shown_samples) / (self._reading + self._computing)
            values.append(("avg_reader_cost", f"{self._reading / steps:.5f} sec"))
            values.append(("avg_batch_cost", f"{self._computing / steps:.5f} sec"))
            values.append(("ips", f"{rate:.5f} samples/sec"))
        self._bar.update(self._step, values)
        self._shown_step, self._shown_samples = self._step, self.samples
        self._reading = self._computing = 0.0


class ProgBarLogger(Callback):
    """Prints the loss and the metrics every `log_freq` steps.

    `verbose` is 0 for silence, 1 for a bar, 2 for lines, and 3 for lines with the time spent on reading and computing.
    """

    def __init__(self, log_freq: int = 1, verbose: int = 2) -> None:
        super().__init__()
        if log_freq < 1:
            raise ValueError(f"log_freq must be at least 1, not {log_freq}")
        self.log_freq, self.verbose = log_freq, verbose if ranks.is_first() else 0
        self._passes: dict[str, _Pass] = {}

    def _say(self, text: str) -> None:
        if self.verbose:
            print(text)

    def _begin(self, mode: str, settings: Logs, heading: str) -> None:
        settings = settings or {}
        self._say(heading)
        self._passes[mode] = _Pass(settings.get("steps"), settings.get("metrics", []), self.verbose, self.log_freq)

    def on_epoch_begin(self, epoch: int, logs: Logs = None) -> None:
        self._begin("train", self.params, f"Epoch {epoch + 1}/{self.params['epochs']}")

    def on_eval_begin(self, logs: Logs = None) -> None:
        self._begin("eval", logs, "Eval begin...")

    def on_predict_begin(self, logs: Logs = None) -> None:
        self._begin("predict", logs, "Predict begin...")

    def on_train_batch_begin(self, step: int, logs: Logs = None) -> None:
        self._passes["train"].begin_batch()

    def on_eval_batch_begin(self, step: int, logs: Logs = None) -> None:
        self._passes["eval"].begin_batch()

    def on_predict_batch_begin(self, step: int, logs: Logs = None) -> None:
        self._passes["predict"].begin_batch()

    def on_train_batch_end(self, step: int, logs: Logs = None) -> None:
        self._passes["train"].end_batch(logs)

    def on_eval_batch_end(self, step: int, logs: Logs = None) -> None:
        self._passes["eval"].end_batch(logs)

    def on_predict_batch_end(self, step: int, logs: Logs = None) -> None:
        self._passes["predict"].end_batch(logs)

    def on_epoch_end(self, epoch: int, logs: Logs = None) -> None:
        self._passes["train"].show(logs)

    def on_eval_end(self, logs: Logs = None) -> None:
        self._passes["eval"].show(logs)
        self._say(f"Eval samples: {self._passes['eval'].samples}")

    def on_predict_end(self, logs: Logs = None) -> None:
        self._passes["predict"].show(logs)
        self._say(f"Predict samples: {self._passes['predict'].samples}")
