"""The callbacks that send the loss and the metrics to other packages."""

from typing import Any

from piragua.hapi import ranks
from piragua.hapi.callbacks.base import Callback, Logs, number_in
from piragua.utils.requirements import try_import


class _Dashboard(Callback):
    """Records each training batch by its step, and each evaluation by its epoch."""

    def __init__(self) -> None:
        super().__init__()
        self.epoch = self.train_step = 0
        self._fitting = False

    def _record(self, mode: str, position: int, numbers: dict[str, Any]) -> None:
        raise NotImplementedError

    def _close(self) -> None:
        raise NotImplementedError

    def _numbers(self, mode: str, logs: Logs) -> dict[str, Any]:
        found = {f"{mode}/{name}": number_in(logs, name) for name in self.params["metrics"]}
        return {tag: number for tag, number in found.items() if number is not None}

    def on_train_begin(self, logs: Logs = None) -> None:
        self._fitting, self.train_step = True, 0

    def on_epoch_begin(self, epoch: int, logs: Logs = None) -> None:
        self.epoch = epoch

    def on_train_batch_end(self, step: int, logs: Logs = None) -> None:
        self.train_step += 1
        if ranks.is_first():
            self._record("train", self.train_step, self._numbers("train", logs))

    def on_eval_end(self, logs: Logs = None) -> None:
        if ranks.is_first():
            self._record("eval", self.epoch, self._numbers("eval", logs))
        if not self._fitting:
            self._close()

    def on_train_end(self, logs: Logs = None) -> None:
        self._fitting = False
        self._close()


class VisualDL(_Dashboard):
    """Writes scalars to `log_dir` with the `visualdl` package."""

    def __init__(self, log_dir: str) -> None:
        super().__init__()
        self.log_dir = log_dir
        self.writer: Any = None

    def _record(self, mode: str, position: int, numbers: dict[str, Any]) -> None:
        if self.writer is None:
            self.writer = try_import("visualdl").LogWriter(self.log_dir)
        for tag, number in numbers.items():
            self.writer.add_scalar(tag=tag, step=position, value=number)

    def _close(self) -> None:
        if self.writer is not None:
            self.writer.close()
        self.writer = None


class WandbCallback(_Dashboard):
    """Logs to the current run of the `wandb` package, or to one that `wandb.init` makes of these arguments."""

    def __init__(
        self,
        project: str | None = None,
        entity: str | None = None,
        name: str | None = None,
        dir: str | None = None,
        mode: str | None = None,
        job_type: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__()
        self.wandb = try_import("wandb")
        self.wandb_args = dict(
            project=project, entity=entity, name=name, dir=dir, mode=mode, job_type=job_type, **kwargs
        )
        self._run = self._start()

    def _start(self) -> Any:
        run = self.wandb.run or self.wandb.init(**self.wandb_args)
        for tags, axis in (("train/*", "train/step"), ("eval/*", "epoch")):
            run.define_metric(axis)
            run.define_metric(tags, step_metric=axis)
        return run

    @property
    def run(self) -> Any:
        if self._run is None:
            self._run = self._start()
        return self._run

    def _record(self, mode: str, position: int, numbers: dict[str, Any]) -> None:
        self.run.log({"train/step" if mode == "train" else "epoch": position, **numbers})

    def _close(self) -> None:
        if self._run is not None:
            self._run.finish()
        self._run = None
