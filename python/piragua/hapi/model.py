"""`paddle.Model`: the loops of training, evaluation and prediction around a network."""

import functools
import inspect
import itertools
import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np

from piragua import io
from piragua.framework.mode import in_dynamic_mode
from piragua.hapi import checkpoints, ranks
from piragua.hapi.callbacks import CallbackList, EarlyStopping, config_callbacks
from piragua.hapi.model_summary import summary
from piragua.hapi.steps import EagerSteps, Precision, Results, StaticSteps
from piragua.metric import Metric
from piragua.nn.layer.layers import Layer
from piragua.static import InputSpec
from piragua.utils.nest import as_list, flatten


def _listed(given: Any) -> list[Any]:
    return [] if given is None else list(as_list(given))


def _argument_names(network: Layer) -> list[str]:
    parameters = inspect.signature(network.forward).parameters.values()
    return [each.name for each in parameters if each.kind <= each.POSITIONAL_OR_KEYWORD and each.name != "self"]


def _specs(given: Any, network: Layer) -> list[Any] | None:
    if given is None:
        return None
    specs = [given[name] for name in _argument_names(network)] if isinstance(given, dict) else _listed(given)
    for spec in specs:
        if not isinstance(spec, InputSpec):
            raise AssertionError(f"inputs and labels are described by InputSpecs, not by {type(spec).__name__}")
        if spec.name is None:
            raise ValueError(f"each InputSpec of a Model needs a name, and {spec} has none")
    return specs


def _batches(data: Any, batch_size: int, num_workers: int, shuffle: bool = False, drop_last: bool = False) -> Any:
    """A loader for a dataset. Anything else already yields batches."""
    if isinstance(data, io.IterableDataset):
        return io.DataLoader(data, batch_size=batch_size, drop_last=drop_last, num_workers=num_workers)
    if isinstance(data, io.Dataset):
        sampler = io.DistributedBatchSampler(data, batch_size, shuffle=shuffle, drop_last=drop_last)
        return io.DataLoader(data, batch_sampler=sampler, num_workers=num_workers)
    return data


def _step_count(batches: Any, limit: int | None = None) -> int | None:
    if limit is not None and limit <= 0:
        raise AssertionError(f"num_iters must be positive, not {limit}")
    try:
        return min(len(batches), limit or len(batches))
    except (TypeError, ValueError, RuntimeError):
        return None


class Model:
    """A network with the means to train it. It works in the mode in which it is made.

    `inputs` and `labels` are InputSpecs, which static mode needs. A batch is the inputs followed by the labels;
    without `inputs`, there is one input for each parameter of the network's `forward`.
    """

    def __init__(self, network: Layer, inputs: Any = None, labels: Any = None) -> None:
        if inputs is None and not in_dynamic_mode():
            raise TypeError("in static mode a Model needs `inputs`, a list of InputSpecs")
        self.network = network
        self.mode = "train"
        self.stop_training = False
        self._inputs, self._labels = _specs(inputs, network), _specs(labels, network)
        self._input_count = len(_argument_names(network) if self._inputs is None else self._inputs)
        self._optimizer: Any = None
        self._loss: Any = None
        self._metrics: list[Any] = []
        self._steps = EagerSteps(self) if in_dynamic_mode() else StaticSteps(self)

    def prepare(self, optimizer: Any = None, loss: Any = None, metrics: Any = None, amp_configs: Any = None) -> None:
        """`loss` and each metric's `compute` take the outputs followed by the labels. Several losses are added up.

        `amp_configs` is a level such as "O1", or a dict with "level" and options of `auto_cast` and `GradScaler`.
        """
        if loss is not None and not callable(loss):
            raise TypeError(f"loss must be a Layer or a function, not a {type(loss).__name__}")
        for metric in _listed(metrics):
            if not isinstance(metric, Metric):
                raise AssertionError(f"metrics must be Metrics, and a {type(metric).__name__} is none")
        precision = Precision.read(amp_configs)
        self._optimizer, self._loss, self._metrics = optimizer, loss, _listed(metrics)
        ranks.connect()
        self._steps.prepare(precision)

    def parameters(self, *args: Any, **kwargs: Any) -> list[Any]:
        return self.network.parameters(*args, **kwargs)

    def _step(self, mode: str, inputs: Any, labels: Any = None, update: bool = True) -> Results:
        self.mode = mode
        return self._steps.run(mode, _listed(inputs), _listed(labels), update)

    def _reported(self, results: Results) -> Any:
        scores = [metric.update(*each) for metric, each in zip(self._metrics, results.measures, strict=True)]
        return (results.losses, scores) if results.losses and scores else results.losses or scores

    def train_batch(self, inputs: Any, labels: Any = None, update: bool = True) -> Any:
        """Returns the losses as arrays, or (losses, metrics). Without `update` the gradients only accumulate."""
        if self._optimizer is None or self._loss is None:
            raise AssertionError("training needs an optimizer and a loss; give them to `prepare`")
        return self._reported(self._step("train", inputs, labels, update))

    def eval_batch(self, inputs: Any, labels: Any = None) -> Any:
        """Returns the losses, the metrics, or both, as far as there are any."""
        return self._reported(self._step("eval", inputs, labels))

    def predict_batch(self, inputs: Any) -> list[Any]:
        """Returns the outputs as arrays."""
        return self._step("test", inputs).outputs

    def _log_names(self) -> list[str]:
        names = [name for metric in self._metrics for name in as_list(metric.name())]
        return names if self._loss is None else ["loss", *names]

    def _log_values(self, reported: Any) -> list[Any]:
        values = [value for metric in self._metrics for value in as_list(metric.accumulate())]
        if self._loss is None:
            return values
        return [[float(np.sum(loss)) for loss in (reported[0] if self._metrics else reported)], *values]

    def _split(self, batch: Any, mode: str) -> tuple[list[Any], list[Any]]:
        parts = flatten(batch)
        # A `forward(*inputs)` does not say how many it takes.
        count = self._input_count or len(parts) - (mode != "predict" and len(parts) > 1)
        return parts[:count], parts[count:]

    def _shared_step(
        self, mode: str, shared: ranks.SharedPass, inputs: Any, labels: Any, logs: Any, predictions: list[Any]
    ) -> int:
        """Takes in the results of all ranks, and returns the number of their samples."""
        step = functools.partial(self._step, "test" if mode == "predict" else mode)
        sizes, results = shared.gather(step, inputs, [] if mode == "predict" else labels)
        if mode == "predict":
            predictions += [each.outputs for each in results]
        else:
            values = [self._log_values(self._reported(each)) for each in results]
            if self._loss is not None:
                values[-1][0] = np.average([each[0] for each in values], 0, sizes).tolist()
            logs.update(zip(self._log_names(), values[-1], strict=True))
        return sum(sizes)

    def _one_pass(
        self, mode: str, batches: Iterable[Any], callbacks: CallbackList, limit: int | None = None, group: int = 1
    ) -> tuple[dict[str, Any], list[Any]]:
        """Returns the last logs and the predictions. Training updates the parameters once in `group` batches."""
        logs: dict[str, Any] = {}
        predictions: list[Any] = []
        count = _step_count(batches, limit) or limit
        shared = None if mode == "train" else ranks.SharedPass.over(batches)
        try:
            for step, batch in enumerate(itertools.islice(batches, limit)):
                inputs, labels = self._split(batch, mode)
                callbacks.on_batch_begin(mode, step, logs)
                size = len(inputs[0])
                if shared is not None:
                    size = self._shared_step(mode, shared, inputs, labels, logs, predictions)
                elif mode == "predict":
                    predictions.append(self.predict_batch(inputs))
                else:
                    if mode == "train":
                        reported = self.train_batch(inputs, labels, (step + 1) % group == 0 or step + 1 == count)
                    else:
                        reported = self.eval_batch(inputs, labels)
                    logs.update(zip(self._log_names(), self._log_values(reported), strict=True))
                logs.update(step=step, batch_size=size)
                callbacks.on_batch_end(mode, step, logs)
        finally:
            for metric in self._metrics:
                metric.reset()
        if not logs:
            raise ValueError(f"the {mode} data gave no batch; it is empty, smaller than a whole batch, or used up")
        return logs, predictions

    def _evaluate(self, batches: Any, callbacks: CallbackList, limit: int | None = None) -> dict[str, Any]:
        callbacks.on_begin("eval", {"steps": _step_count(batches, limit), "metrics": self._log_names()})
        logs, _ = self._one_pass("eval", batches, callbacks, limit)
        callbacks.on_end("eval", logs)
        return logs

    def fit(
        self,
        train_data: Any = None,
        eval_data: Any = None,
        batch_size: Any = 1,
        epochs: int = 1,
        eval_freq: int = 1,
        log_freq: int = 10,
        save_dir: Any = None,
        save_freq: int = 1,
        verbose: int = 2,
        drop_last: bool = False,
        shuffle: bool = True,
        num_workers: int = 0,
        callbacks: Any = None,
        accumulate_grad_batches: int = 1,
        num_iters: int | None = None,
    ) -> None:
        """Trains for `epochs`, or for `num_iters` batches, and evaluates every `eval_freq` epochs.

        The data are Datasets, which are batched as the arguments say, or loaders. `batch_size` may be a pair, for
        training and for evaluation. With `save_dir`, a checkpoint is written every `save_freq` epochs and at the end.
        """
        if train_data is None:
            raise AssertionError("fit needs train_data")
        sizes = _listed(batch_size)
        if len(sizes) not in (1, 2):
            raise AssertionError(f"batch_size is one number, or one for training and one for evaluation, not {sizes}")
        training = _batches(train_data, sizes[0], num_workers, shuffle, drop_last)
        evaluation = _batches(eval_data, sizes[-1], num_workers)
        steps, left = _step_count(training, num_iters), num_iters
        if num_iters is not None and steps:
            epochs = -(-num_iters // steps)
        listeners = config_callbacks(
            callbacks, self, None, epochs, steps, log_freq, verbose, save_freq, save_dir, self._log_names()
        )
        if evaluation is None and any(isinstance(callback, EarlyStopping) for callback in listeners):
            warnings.warn("EarlyStopping needs eval_data", stacklevel=2)
        self.stop_training = False
        logs: dict[str, Any] = {}
        listeners.on_begin("train")
        for epoch in range(epochs):
            listeners.on_epoch_begin(epoch)
            logs, _ = self._one_pass("train", training, listeners, left, accumulate_grad_batches)
            listeners.on_epoch_end(epoch, logs)
            if evaluation is not None and epoch % eval_freq == 0:
                self._evaluate(evaluation, listeners)
            left = None if left is None else left - logs["step"] - 1
            if self.stop_training or left == 0:
                break
        listeners.on_end("train", logs)

    def evaluate(
        self,
        eval_data: Any,
        batch_size: int = 1,
        log_freq: int = 10,
        verbose: int = 2,
        num_workers: int = 0,
        callbacks: Any = None,
        num_iters: int | None = None,
    ) -> dict[str, Any]:
        """Returns each metric over all the data, and as "loss" the losses of the last batch."""
        names = self._log_names()
        listeners = config_callbacks(callbacks, self, log_freq=log_freq, verbose=verbose, metrics=names)
        logs = self._evaluate(_batches(eval_data, batch_size, num_workers), listeners, num_iters)
        return {name: logs[name] for name in names}

    def predict(
        self,
        test_data: Any,
        batch_size: int = 1,
        num_workers: int = 0,
        stack_outputs: bool = False,
        verbose: int = 1,
        callbacks: Any = None,
    ) -> list[Any]:
        """For each output of the network, a tuple of its batches, or with `stack_outputs` one array of them all."""
        batches = _batches(test_data, batch_size, num_workers)
        listeners = config_callbacks(callbacks, self, verbose=verbose)
        listeners.on_begin("predict", {"steps": _step_count(batches)})
        logs, predictions = self._one_pass("predict", batches, listeners)
        listeners.on_end("predict", logs)
        return [np.vstack(output) if stack_outputs else output for output in zip(*predictions, strict=True)]

    def save(self, path: Any, training: bool = True) -> None:
        """Writes `path`.pdparams and the optimizer's `path`.pdopt. Neither is replaced until both are whole.

        Without `training` it writes a model for inference, as `jit.save` does. Of several ranks, the first writes.
        """
        if training:
            checkpoints.save(path, self.network, self._optimizer, self._steps.scaler)
        elif ranks.is_first():
            self._steps.save_for_inference(path)

    def load(self, path: Any, skip_mismatch: bool = False, reset_optimizer: bool = False) -> None:
        """Reads what `save` wrote. A parameter that is missing or differs is an error, unless `skip_mismatch`.

        The optimizer's state is left out if one was skipped, or with `reset_optimizer`.
        """
        optimizer = None if reset_optimizer else self._optimizer
        checkpoints.load(path, self.network, optimizer, self._steps.scaler, skip_mismatch)
        if isinstance(self._steps, StaticSteps):
            self._steps.has_weights = True

    def summary(self, input_size: Any = None, dtype: Any = None) -> dict[str, int]:
        """`paddle.summary` of the network, by default on the model's `inputs`."""
        if input_size is None and self._inputs is None:
            raise AssertionError("summary needs input_size, or a Model that was given `inputs`")
        return summary(self.network, self._inputs if input_size is None else input_size, dtype)
