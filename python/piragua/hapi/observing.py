"""Running a network to look at it, and leaving it as it was."""

import contextlib
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from piragua.autograd.grad_mode import no_grad
from piragua.framework.random import get_rng_state, set_rng_state
from piragua.nn.layer.layers import Layer


@contextlib.contextmanager
def evaluating(network: Layer) -> Iterator[None]:
    """Evaluation mode inside the `with` block. Afterwards each layer has its own earlier mode."""
    modes = [(layer, layer.training) for layer in network.sublayers(include_self=True)]
    network.eval()
    try:
        yield
    finally:
        for layer, training in modes:
            layer.training = training


@contextlib.contextmanager
def observing(network: Layer, layers: Iterable[Layer], hook: Callable[[Any, Any, Any], None]) -> Iterator[None]:
    """Inside the `with` block `hook` follows each call of these layers, and nothing is learnt or drawn for good."""
    with contextlib.ExitStack() as restore, evaluating(network), no_grad():
        restore.callback(set_rng_state, get_rng_state())
        for layer in layers:
            restore.callback(layer.register_forward_post_hook(hook).remove)
        yield
