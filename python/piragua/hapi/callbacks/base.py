"""The events of a run, and a list of callbacks that hears them as one."""

import numbers
from collections.abc import Iterable, Iterator
from typing import Any

Logs = dict[str, Any] | None


def number_in(logs: Logs, name: str) -> Any:
    """The logged number of that name, the first if there are several, or None."""
    value = (logs or {}).get(name)
    if isinstance(value, list | tuple):
        return value[0]
    return value if isinstance(value, numbers.Number) else None


class Callback:
    """Override the events of interest. `model` is the `Model`, and `params` has the settings of the run.

    After a batch, `logs` holds "step", "batch_size", the batch's "loss" as a list, and each metric so far.
    """

    model: Any = None

    def __init__(self) -> None:
        self.params: dict[str, Any] = {}

    def set_params(self, params: dict[str, Any]) -> None:
        self.params = params

    def set_model(self, model: Any) -> None:
        self.model = model

    def on_train_begin(self, logs: Logs = None) -> None:
        """Before the first epoch of `fit`."""

    def on_train_end(self, logs: Logs = None) -> None:
        """After the last epoch, with its logs."""

    def on_eval_begin(self, logs: Logs = None) -> None:
        """`logs` has the number of "steps" and the names of the "metrics"."""

    def on_eval_end(self, logs: Logs = None) -> None:
        """With the logs of the last batch."""

    def on_predict_begin(self, logs: Logs = None) -> None:
        """`logs` has the number of "steps"."""

    def on_predict_end(self, logs: Logs = None) -> None:
        """With the logs of the last batch."""

    def on_epoch_begin(self, epoch: int, logs: Logs = None) -> None:
        """Epochs and steps count from 0."""

    def on_epoch_end(self, epoch: int, logs: Logs = None) -> None:
        """Before the epoch's evaluation."""

    def on_train_batch_begin(self, step: int, logs: Logs = None) -> None:
        """The batch has been read."""

    def on_train_batch_end(self, step: int, logs: Logs = None) -> None:
        """The parameters have been updated."""

    def on_eval_batch_begin(self, step: int, logs: Logs = None) -> None:
        """The batch has been read."""

    def on_eval_batch_end(self, step: int, logs: Logs = None) -> None:
        """The metrics have been updated."""

    def on_predict_batch_begin(self, step: int, logs: Logs = None) -> None:
        """The batch has been read."""

    def on_predict_batch_end(self, step: int, logs: Logs = None) -> None:
        """The outputs have been computed."""


class CallbackList:
    """Passes each event to its callbacks in order. A `mode` is "train", "eval" or "predict"."""

    def __init__(self, callbacks: Iterable[Callback]) -> None:
        self.callbacks = list(callbacks)

    def append(self, callback: Callback) -> None:
        self.callbacks.append(callback)

    def __iter__(self) -> Iterator[Callback]:
        return iter(self.callbacks)

    def _call(self, method: str, *arguments: Any) -> None:
        for callback in self.callbacks:
            getattr(callback, method)(*arguments)

    def set_params(self, params: dict[str, Any]) -> None:
        self._call("set_params", params)

    def set_model(self, model: Any) -> None:
        self._call("set_model", model)

    def on_begin(self, mode: str, logs: Logs = None) -> None:
        self._call(f"on_{mode}_begin", logs)

    def on_end(self, mode: str, logs: Logs = None) -> None:
        self._call(f"on_{mode}_end", logs)

    def on_epoch_begin(self, epoch: int | None = None, logs: Logs = None) -> None:
        self._call("on_epoch_begin", epoch, logs)

    def on_epoch_end(self, epoch: int | None = None, logs: Logs = None) -> None:
        self._call("on_epoch_end", epoch, logs)

    def on_batch_begin(self, mode: str, step: int | None = None, logs: Logs = None) -> None:
        self._call(f"on_{mode}_batch_begin", step, logs)

    def on_batch_end(self, mode: str, step: int | None = None, logs: Logs = None) -> None:
        self._call(f"on_{mode}_batch_end", step, logs)
