"""Predictors, their clones, and pools of them."""

import contextlib
import copy
import threading
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from piragua import _core
from piragua.inference.config import Config
from piragua.inference.handles import Tensor


class _ThreadLimit:
    """The process has one pool of threads, so a predictor's limit holds for all of it while that predictor runs."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._runs = self._usual = 0

    @contextlib.contextmanager
    def of(self, count: int) -> Iterator[None]:
        with self._lock:
            self._usual = self._usual if self._runs else _core.thread_count()
            self._runs += 1
            _core.set_thread_count(min(count, self._usual))
        try:
            yield
        finally:
            with self._lock:
                self._runs -= 1
                if not self._runs:
                    _core.set_thread_count(self._usual)


_thread_limit = _ThreadLimit()


def _handle(handles: dict[str, Tensor], name: str, kind: str) -> Tensor:
    if name not in handles:
        raise RuntimeError(f"the model has no {kind} named {name!r}; its {kind}s are {list(handles)}")
    return handles[name]


class Predictor:
    """Runs a saved model at any input size. Handles hold data, so each thread that uses them needs a clone."""

    def __init__(self, config: Config) -> None:
        if not isinstance(config, Config):
            raise TypeError(f"a predictor is made from a Config, not from {type(config).__name__}")
        self._threads = config._threads
        device = config._place()._device
        self._attach(_core.Predictor(config._read_model(), device))

    def _attach(self, engine: _core.Predictor) -> None:
        self._engine = engine
        self._output_names = [name for name, _, _ in engine.outputs()]
        self._inputs = {name: Tensor(name, dtype) for name, dtype, _ in engine.inputs()}
        self._outputs = {name: Tensor(name, dtype) for name, dtype, _ in engine.outputs()}

    def get_input_names(self) -> list[str]:
        return list(self._inputs)

    def get_output_names(self) -> list[str]:
        return list(self._output_names)

    def get_input_handle(self, name: str) -> Tensor:
        return _handle(self._inputs, name, "input")

    def get_output_handle(self, name: str) -> Tensor:
        return _handle(self._outputs, name, "output")

    def _feeds(self, inputs: Sequence[Any] | None) -> dict[str, _core.Tensor]:
        if inputs is None:
            return {name: handle._contents for name, handle in self._inputs.items() if handle._contents is not None}
        if not isinstance(inputs, list | tuple):
            raise TypeError(f"run takes a list of tensors, not {type(inputs).__name__}")
        if len(inputs) != len(self._inputs):
            raise ValueError(f"the model takes {list(self._inputs)}, but got {len(inputs)} inputs")
        tensors = [_core.from_numpy(each) if isinstance(each, np.ndarray) else each for each in inputs]
        return dict(zip(self._inputs, tensors, strict=True))

    def run(self, inputs: Sequence[Any] | None = None) -> list[_core.Tensor] | None:
        """Runs on what the input handles hold, or on a list of tensors, for which it returns the outputs."""
        feeds = self._feeds(inputs)
        with contextlib.nullcontext() if self._threads is None else _thread_limit.of(self._threads):
            outputs = self._engine.run(feeds)
        for name, contents in zip(self._output_names, outputs, strict=True):
            self._outputs[name]._hold(contents)
        return None if inputs is None else outputs

    def clone(self) -> "Predictor":
        """A predictor with handles of its own, which shares the weights and the compiled code."""
        twin = copy.copy(self)
        twin._attach(self._engine.clone())
        return twin

    def clear_intermediate_tensor(self) -> None:
        """A run has freed its intermediate tensors by the time it returns, so nothing is left to do."""

    def try_shrink_memory(self) -> int:
        """The bytes given back, which are none: a predictor keeps only its weights and what its handles hold."""
        return 0

    def register_output_hook(self, hook: Any) -> None:
        raise NotImplementedError("ops are fused into kernels, so a predictor cannot call a hook at each of them")

    register_input_hook = register_output_hook


def create_predictor(config: Config) -> Predictor:
    return Predictor(config)


class PredictorPool:
    """One predictor and its clones, for as many threads."""

    def __init__(self, config: Config, size: int = 1) -> None:
        if size < 1:
            raise ValueError(f"a pool needs at least one predictor, not {size}")
        first = Predictor(config)
        self._predictors = [first, *(first.clone() for _ in range(size - 1))]

    def retrieve(self, index: int) -> Predictor:
        if not 0 <= index < len(self._predictors):
            raise ValueError(f"the pool has {len(self._predictors)} predictors, so there is no number {index}")
        return self._predictors[index]
