"""The callbacks that act on the model: they save it, change its learning rate, or stop it."""

import math
import os
import warnings
from typing import Any

from piragua.hapi import ranks
from piragua.hapi.callbacks.base import Callback, Logs, number_in
from piragua.optimizer import lr


class ModelCheckpoint(Callback):
    """Saves to `save_dir`/EPOCH every `save_freq` epochs, and to `save_dir`/final at the end."""

    def __init__(self, save_freq: int = 1, save_dir: Any = None) -> None:
        super().__init__()
        self.save_freq, self.save_dir = save_freq, save_dir

    def _save(self, name: str) -> None:
        if self.model and self.save_dir:
            path = os.path.join(self.save_dir, name)
            self.model.save(path)
            if ranks.is_first():
                print(f"save checkpoint at {os.path.abspath(path)}")

    def on_epoch_end(self, epoch: int, logs: Logs = None) -> None:
        if epoch % self.save_freq == 0:
            self._save(str(epoch))

    def on_train_end(self, logs: Logs = None) -> None:
        self._save("final")


def _schedule_of(model: Any) -> lr.LRScheduler | None:
    rate = getattr(model._optimizer, "_learning_rate", None)
    return rate if isinstance(rate, lr.LRScheduler) else None


class LRScheduler(Callback):
    """Advances the optimizer's scheduler after each batch or after each epoch."""

    def __init__(self, by_step: bool = True, by_epoch: bool = False) -> None:
        super().__init__()
        if by_step and by_epoch:
            raise ValueError("the scheduler advances by_step or by_epoch, not both; pass by_step=False")
        self.by_step, self.by_epoch = by_step, by_epoch

    def on_train_batch_end(self, step: int, logs: Logs = None) -> None:
        if self.by_step and (schedule := _schedule_of(self.model)):
            schedule.step()

    def on_epoch_end(self, epoch: int, logs: Logs = None) -> None:
        if self.by_epoch and (schedule := _schedule_of(self.model)):
            schedule.step()


class _Watcher(Callback):
    """Follows one number of the evaluations. In "auto" mode larger is better if its name has "acc" in it."""

    def __init__(self, monitor: str, mode: str, min_delta: float, patience: int, verbose: int) -> None:
        super().__init__()
        if mode not in ("auto", "min", "max"):
            warnings.warn(f"mode must be 'auto', 'min' or 'max', so 'auto' is used for {mode!r}", stacklevel=3)
            mode = "auto"
        self.monitor, self.mode, self.min_delta = monitor, mode, min_delta
        self.patience, self.verbose = patience, verbose
        self._sign = 1 if mode == "max" or (mode == "auto" and "acc" in monitor) else -1
        self._worst = -self._sign * math.inf

    def _current(self, logs: Logs) -> Any:
        current = number_in(logs, self.monitor)
        if current is None:
            warnings.warn(f"{type(self).__name__} follows {self.monitor!r}, but has {list(logs or ())}", stacklevel=2)
        return current

    def _beats(self, current: float, best: float) -> bool:
        return self._sign * (current - best) > self.min_delta


class EarlyStopping(_Watcher):
    """Ends `fit` after `patience` evaluations in a row that are no better, by `min_delta`, than the best or `baseline`.

    With `save_best_model`, the best is kept as best_model in the `save_dir` of `fit`.
    """

    def __init__(
        self,
        monitor: str = "loss",
        mode: str = "auto",
        patience: int = 0,
        verbose: int = 1,
        min_delta: float = 0,
        baseline: float | None = None,
        save_best_model: bool = True,
    ) -> None:
        super().__init__(monitor, mode, abs(min_delta), patience, verbose)
        self.baseline, self.save_best_model = baseline, save_best_model
        self.save_dir: Any = None
        self._restart()

    def _restart(self) -> None:
        self.wait_epoch = self.stopped_epoch = 0
        self.best_value = self._worst if self.baseline is None else self.baseline

    def on_train_begin(self, logs: Logs = None) -> None:
        self._restart()

    def on_eval_end(self, logs: Logs = None) -> None:
        if (current := self._current(logs)) is None:
            return
        self.wait_epoch += 1
        self.stopped_epoch += 1
        if self._beats(current, self.best_value):
            self.best_value, self.wait_epoch = current, 0
            if self.save_best_model and self.save_dir is not None:
                self.model.save(os.path.join(self.save_dir, "best_model"))
        if self.wait_epoch >= self.patience:
            self.model.stop_training = True
            if self.verbose:
                print(f"Epoch {self.stopped_epoch}: Early stopping.")


class ReduceLROnPlateau(_Watcher):
    """Multiplies a constant learning rate by `factor` after `patience` evaluations without progress.

    The next `cooldown` evaluations are not counted, and the rate never falls below `min_lr`.
    """

    def __init__(
        self,
        monitor: str = "loss",
        factor: float = 0.1,
        patience: int = 10,
        verbose: int = 1,
        mode: str = "auto",
        min_delta: float = 1e-4,
        cooldown: int = 0,
        min_lr: float = 0,
    ) -> None:
        if factor >= 1:
            raise ValueError(f"factor must be less than 1, not {factor}")
        super().__init__(monitor, mode, min_delta, patience, verbose)
        self.factor, self.cooldown, self.min_lr = factor, cooldown, min_lr
        self._restart()

    def _restart(self) -> None:
        self.wait = self.cooldown_counter = self.epoch = 0
        self.best = self._worst

    def on_train_begin(self, logs: Logs = None) -> None:
        self._restart()

    def in_cooldown(self) -> bool:
        return self.cooldown_counter > 0

    def on_eval_end(self, logs: Logs = None) -> None:
        if (current := self._current(logs)) is None:
            return
        optimizer = self.model._optimizer
        if optimizer is None or _schedule_of(self.model):
            warnings.warn("ReduceLROnPlateau needs an optimizer whose learning rate is a float", stacklevel=2)
            return
        self.epoch += 1
        self.cooldown_counter = max(self.cooldown_counter - 1, 0)
        if self._beats(current, self.best):
            self.best, self.wait = current, 0
        elif not self.in_cooldown():
            self.wait += 1
            if self.wait >= self.patience and optimizer.get_lr() > self.min_lr:
                optimizer.set_lr(max(optimizer.get_lr() * self.factor, self.min_lr))
                self.cooldown_counter, self.wait = self.cooldown, 0
                if self.verbose:
                    print(f"Epoch {self.epoch}: the learning rate is now {optimizer.get_lr()}.")
