"""Ends each backward pass that reaches a DataParallel's parameters by averaging their gradients over its group."""

import operator
import threading
import weakref
from collections.abc import Callable, Sequence
from typing import Any

from piragua import _core, tensor
from piragua.amp.auto_cast import casting_by
from piragua.autograd.backward_mode import BackwardHook
from piragua.autograd.grad_mode import no_grad
from piragua.distributed.gradients import GradientExchange, mean_gradients
from piragua.distributed.world import Group
from piragua.framework.tracing import current_trace


def _fail_if(trace: Any, condition: Any, problem: str) -> None:
    def build_side(is_true: bool) -> None:
        if is_true:
            _core.emit_failure(trace.program, problem)

    trace.program.branch(trace.read(condition), build_side, lambda _: [])


def average_in_trace(
    parameters: Sequence[Any], group: Group, bucket_mb: tuple[float, float], fills_unused: bool
) -> None:
    """Whether a gradient is None is settled when a step is traced, and only the run tells if other ranks have it."""
    with no_grad(), casting_by(None):
        gradients = [each.grad for each in parameters]
        present = [each is not None for each in gradients]
        sent = [
            tensor.zeros_like(each) if own is None else own for each, own in zip(parameters, gradients, strict=True)
        ]
        means, holders = mean_gradients(sent, group, *bucket_mb, present=present)
        for index, parameter in enumerate(parameters):
            if present[index] or fills_unused:
                parameter.grad = means[index]
            else:
                problem = f"only other ranks have a gradient for {parameter.name}; set find_unused_parameters=True"
                _fail_if(current_trace(), holders[index] > 0, problem)


class _Wish:
    """Whether backward is to average. A forward pass under `no_sync` says no, unless an earlier one is owed it."""

    def __init__(self) -> None:
        self.is_wanted, self.is_owed = True, False

    def note_forward(self, is_wanted: bool) -> None:
        self.is_wanted = self.is_owed = is_wanted or self.is_owed


class Averager:
    """A DataParallel's part in backward passes. The layer does not hold it, so it is neither copied nor guarded."""

    def __init__(self, parameters: list[Any], group: Group, bucket_mb: tuple[float, float]) -> None:
        self.parameters, self._group, self._bucket_mb = parameters, group, bucket_mb
        # A trace has its own wish, which takes effect when it runs.
        self.wish = _Wish()
        self._wish_in: weakref.WeakKeyDictionary[Any, _Wish] = weakref.WeakKeyDictionary()
        self._exchanged: list[Any] = []
        self._exchange: Any = None

    def note_forward(self, is_wanted: bool) -> None:
        if (trace := current_trace()) is None:
            self.wish.note_forward(is_wanted)
        else:
            self._wish_in.setdefault(trace, _Wish()).note_forward(is_wanted)
            trace.deferred.append((self.note_forward, [is_wanted], {}))

    def note_exchange(self) -> None:
        if (trace := current_trace()) is None:
            self.wish.is_owed = False
        else:
            self._wish_in.setdefault(trace, _Wish()).is_owed = False
            trace.deferred.append((self.note_exchange, [], {}))

    def _trained(self) -> list[Any]:
        return [each for each in self.parameters if not each.stop_gradient]

    def exchange(self) -> Any:
        """It is made again when parameters are frozen or thawed."""
        trained = self._trained()
        is_same = len(trained) == len(self._exchanged) and all(map(operator.is_, trained, self._exchanged))
        if self._exchange is None or not is_same:
            self._exchanged, self._exchange = trained, GradientExchange(trained, self._group, *self._bucket_mb)
        return self._exchange

    def finish_in(self, trace: Any, layer: Any, reached: set[int]) -> None:
        if not any(id(each) in reached for each in self.parameters):
            return
        for name in ("grad_need_sync", "find_unused_parameters"):
            trace.watcher.read_attribute(layer, name)
        if layer.grad_need_sync and self._wish_in.get(trace, self.wish).is_wanted:
            average_in_trace(self._trained(), self._group, self._bucket_mb, layer.find_unused_parameters)
            self.note_exchange()


class _Thread(threading.local):
    is_in_backward = False


_this_thread = _Thread()
# In the order of their making, which is the same on all ranks.
averagers: weakref.WeakKeyDictionary[Any, Averager] = weakref.WeakKeyDictionary()


def _run_eagerly(backward: Callable[[], Any]) -> None:
    wanted = [each for layer, each in list(averagers.items()) if each.wish.is_wanted and layer.grad_need_sync]
    exchanges = [each.exchange() for each in wanted]
    _this_thread.is_in_backward = True
    try:
        for exchange in exchanges:
            exchange.expect()
        backward()
        for averager, exchange in zip(wanted, exchanges, strict=True):
            if exchange.was_reached:
                averager.note_exchange()
                exchange.finish()
    finally:
        _this_thread.is_in_backward = False
        for exchange in exchanges:
            exchange.expect(False)


def _run_backward(backward: Callable[[], Any]) -> None:
    if (trace := current_trace()) is not None:
        reached = set(map(id, backward()))
        for layer, averager in list(averagers.items()):
            averager.finish_in(trace, layer, reached)
    elif _this_thread.is_in_backward:
        # A PyLayer's own pass is a part of the one that called it.
        backward()
    else:
        _run_eagerly(backward)


def enrol(layer: Any, averager: Averager) -> None:
    # An earlier wrapper of the same parameters may be garbage, which some ranks have collected and others have not.
    own = set(map(id, averager.parameters))
    for earlier in list(averagers.values()):
        earlier.wish.is_wanted &= own.isdisjoint(map(id, earlier.parameters))
    averagers[layer] = averager
    BackwardHook.run = _run_backward
