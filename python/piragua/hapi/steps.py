"""How a `Model` takes one step, in eager and in static mode."""

import contextlib
import dataclasses
import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

from piragua import amp, static, tensor
from piragua._core import DataType, Program, Tensor, Value
from piragua.autograd.grad_mode import set_grad_enabled
from piragua.device.current import making_beside
from piragua.framework.mode import appending_to, default_main_program, default_startup_program, program_guard
from piragua.hapi import ranks
from piragua.hapi.observing import evaluating
from piragua.utils.nest import as_list, flatten, map_structure, pack_sequence_as

_CAST_OPTIONS = ("custom_white_list", "custom_black_list")
_SCALER_OPTIONS = (
    "init_loss_scaling",
    "incr_ratio",
    "decr_ratio",
    "incr_every_n_steps",
    "decr_every_n_nan_or_inf",
    "use_dynamic_loss_scaling",
)


class Results(NamedTuple):
    """Predicting gives only outputs, and the other modes only the rest."""

    outputs: list[Any]
    losses: list[Any]
    # For each metric, what its `compute` gave.
    measures: list[list[Any]]


@dataclasses.dataclass
class Precision:
    """What `amp_configs` asks for."""

    level: str
    casting: dict[str, Any]
    scaling: dict[str, Any]

    @classmethod
    def read(cls, amp_configs: Any) -> "Precision":
        options = {"level": amp_configs or "O0"} if isinstance(amp_configs, str) or not amp_configs else amp_configs
        level = options.get("level", "O1")
        if level not in ("O0", "O1", "O2"):
            raise ValueError(f"the level of amp_configs must be 'O0', 'O1' or 'O2', not {level!r}")
        if unknown := [key for key in options if key not in ("level", *_CAST_OPTIONS, *_SCALER_OPTIONS)]:
            raise ValueError(f"amp_configs has no options named {unknown}")
        casting, scaling = ({k: options[k] for k in keys if k in options} for keys in (_CAST_OPTIONS, _SCALER_OPTIONS))
        return cls(level, casting, scaling)


def _array(item: Any) -> Any:
    if not isinstance(item, Tensor):
        return item
    return (item.astype("float32") if item.dtype is DataType.BFLOAT16 else item).numpy()


def _assess(model: Any, mode: str, outputs: list[Any], labels: list[Any]) -> Results:
    if mode == "test":
        return Results(outputs, [], [])
    losses = [] if model._loss is None else list(as_list(model._loss(*outputs, *labels)))
    return Results([], losses, [list(as_list(metric.compute(*outputs, *labels))) for metric in model._metrics])


def _total(losses: list[Any]) -> Any:
    return losses[0] if len(losses) == 1 else tensor.add_n(losses)


class EagerSteps:
    def __init__(self, model: Any) -> None:
        self._model = model
        self._precision = Precision.read(None)
        self.scaler: Any = None
        self._seen_inputs: list[Any] | None = None
        self._parallel: Any = None

    def prepare(self, precision: Precision) -> None:
        self._precision = precision
        self.scaler = None if precision.level == "O0" else amp.GradScaler(**precision.scaling)
        if self._model._optimizer is not None:
            self._parallel = ranks.parallel_network(self._model.network)

    def run(self, mode: str, inputs: list[Any], labels: list[Any], update: bool) -> Results:
        network, training = self._model.network, mode == "train"
        (network.train if training else network.eval)()
        with making_beside(*next(network.named_parameters(), ())):
            inputs, labels = ([x if x is None else tensor.to_tensor(x) for x in group] for group in (inputs, labels))
        if self._seen_inputs is None:
            self._seen_inputs = [x if x is None else static.InputSpec(x.shape, x.dtype) for x in inputs]
        casting: Any = contextlib.nullcontext()
        if training and self.scaler is not None:
            casting = amp.auto_cast(level=self._precision.level, **self._precision.casting)
        exchanging: Any = contextlib.nullcontext()
        if training and self._parallel is not None:
            network, exchanging = self._parallel, exchanging if update else self._parallel.no_sync()
        with set_grad_enabled(training), exchanging:
            with casting:
                outputs = list(as_list(network(*inputs)))
            results = _assess(self._model, mode, outputs, labels)
            if training:
                self._learn(_total(results.losses), update)
        return Results(*map_structure(_array, list(results)))

    def save_for_inference(self, path: Any) -> None:
        # Most models are never exported, and that package is slow to import.
        from piragua import jit

        if self._model._inputs is None:
            if self._seen_inputs is None:
                raise RuntimeError("saving for inference needs a Model that was given `inputs`, or has run a batch")
            warnings.warn("the Model has no `inputs`, so it is saved with the shapes of its first batch", stacklevel=3)
        with evaluating(self._model.network):
            jit.save(self._model.network, path, self._model._inputs or self._seen_inputs)

    def _learn(self, loss: Any, update: bool) -> None:
        optimizer = self._model._optimizer
        (loss if self.scaler is None else self.scaler.scale(loss)).backward()
        if not update:
            return
        if self.scaler is None:
            optimizer.step()
        else:
            self.scaler.step(optimizer)
            self.scaler.update()
        optimizer.clear_grad()
        self._model.network.clear_gradients()


class _Built(NamedTuple):
    program: Program
    feeds: list[str]
    results: Results


class StaticSteps:
    """One program for each mode. They share the parameters, which live in the scope."""

    scaler = None

    def __init__(self, model: Any) -> None:
        self._model = model
        self._origin: Any = default_main_program()
        self._startup = default_startup_program()
        self._executor = static.Executor()
        self._built: dict[str, _Built] = {}
        self.has_weights = False

    @contextlib.contextmanager
    def _keeping_weights(self) -> Iterator[None]:
        members = self._model.network.state_dict().values() if self.has_weights else ()
        present = set(static.global_scope().names())
        kept = [(member, member.get_value()) for member in members if member.name in present]
        yield
        for member, contents in kept:
            member.set_value(contents)
        self.has_weights = True

    def prepare(self, precision: Precision) -> None:
        if precision.level != "O0":
            raise NotImplementedError("amp_configs works in eager mode only")
        model = self._model
        modes = ["test", "eval"] + ["train"] * (model._optimizer is not None and model._loss is not None)
        self._built = {mode: self._build(mode) for mode in modes}
        with self._keeping_weights():
            self._executor.run(self._startup)

    def _build(self, mode: str) -> _Built:
        model, program = self._model, self._origin.clone()
        groups = [model._inputs, [] if mode == "test" else model._labels or []]
        with program_guard(program, self._startup), appending_to(program), evaluating(model.network):
            if mode == "train":
                model.network.train()
            inputs, labels = ([static.data(spec.name, spec.shape, spec.dtype) for spec in specs] for specs in groups)
            results = _assess(model, mode, list(as_list(model.network(*inputs))), labels)
            if mode == "train":
                ranks.parallel_optimizer(model._optimizer).minimize(_total(results.losses))
        return _Built(program, [value.name for value in inputs + labels], results)

    def _built_for(self, mode: str) -> _Built:
        if mode not in self._built:
            raise AssertionError("in static mode a Model needs `prepare` first")
        return self._built[mode]

    def save_for_inference(self, path: Any) -> None:
        program, names, results = self._built_for("test")
        feeds = [program.find(name) for name in names]
        static.save_inference_model(path, feeds, flatten(results.outputs), self._executor, program=program)

    def run(self, mode: str, inputs: list[Any], labels: list[Any], update: bool) -> Results:
        program, names, results = self._built_for(mode)
        if not update:
            raise AssertionError("gradients are accumulated over batches in eager mode only")
        if len(inputs + labels) != len(names):
            raise AssertionError(f"the model takes {names}, but the batch has {len(inputs + labels)} parts")
        leaves = flatten(list(results))
        feed, fetches = dict(zip(names, inputs + labels, strict=True)), [x for x in leaves if isinstance(x, Value)]
        fetched = iter(self._executor.run(program, feed, fetches, return_numpy=False))
        arrays = [_array(next(fetched)) if isinstance(leaf, Value) else leaf for leaf in leaves]
        return Results(*pack_sequence_as(list(results), arrays))
